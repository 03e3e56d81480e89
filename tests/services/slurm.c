/* `launch: slurm` on a real Slurm of one node, which each test starts and ends. Most keep the state
 * in PostgreSQL, as a cluster would. */
#include "support/gated_jobs.h"
#include "support/postgres_server.h"
#include "support/services.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOKEN "token=open $(sesame) 'now'"

static const char *queued(void)
{
    return assert_exit(run_shell("squeue --noheader --array --format=%%i"), 0).out;
}

/* Slurm's tasks are no children of the test, so they would outlive it. */
static void empty_queue(void *unused)
{
    (void)unused;
    run_shell("scancel --user=root; while [ -n \"$(squeue -h)\" ]; do sleep 0.1; done");
}

static void write_configuration(unsigned controller, unsigned node)
{
    const char *const here = scratch_path(".");
    const char *const host = assert_exit(run_shell("printf %%s \"$(hostname -s)\""), 0).out;
    write_text("slurm.conf",
               text_format("ClusterName=test\nSlurmUser=root\nSlurmctldHost=%s(127.0.0.1)\n"
                           "SlurmctldPort=%u\nSlurmdPort=%u\n"
                           "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n"
                           "ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n"
                           "MpiDefault=none\nSelectType=select/cons_tres\n"
                           "SelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\n"
                           "SchedulerParameters=batch_sched_delay=0\nMessageTimeout=60\n"
                           "NodeName=%s NodeAddr=127.0.0.1 CPUs=4\n"
                           "PartitionName=main Nodes=ALL Default=YES\n"
                           "AuthInfo=socket=%s/munge.sock\nStateSaveLocation=%s/slurm\n"
                           "SlurmdSpoolDir=%s/spool\nSlurmctldPidFile=%s/slurmctld.pid\n"
                           "SlurmdPidFile=%s/slurmd.pid\n",
                           host, controller, node, host, here, here, here, here, here));
    MUST(mkdir("slurm", 0700) == 0 && mkdir("spool", 0755) == 0);
    test_setenv("SLURM_CONF", scratch_path("slurm.conf"));
}

static void start_slurm(void)
{
    if (geteuid() != 0)
        test_skip("slurmd needs root");
    service_program("sbatch");
    assert_exit(run_shell("%s -c -k munge.key", service_program("mungekey")), 0);
    process_start((launch){0},
                  LIST(service_program("munged"), "-F", "-f", "--key-file",
                       scratch_path("munge.key"), "--socket", scratch_path("munge.sock"),
                       "--pid-file", scratch_path("munged.pid"), "--seed-file",
                       scratch_path("munge.seed")));
    WAIT_UNTIL(file_exists("munge.sock"));
    const unsigned controller = service_free_port();
    unsigned node = controller;
    while (node == controller)
        node = service_free_port();
    write_configuration(controller, node);
    service_start(LIST("slurmctld", "-D"), controller);
    service_start(LIST("slurmd", "-D"), node);
    WAIT_UNTIL(!strcmp(run_shell("sinfo --noheader --format=%%T").out, "idle\n"));
    test_defer(empty_queue, NULL);
}

/* Each worker writes its process id to at.TASK, and waits until the file `go` exists. */
static void write_jobs(void)
{
    write_text("jobs.yaml",
               "x-params: &params\n"
               "  count: {type: int, default: 4, identifying: false}\n"
               "  option: {default: --time=5, identifying: false}\n"
               "  token: {secret: true}\n"
               "  output: {type: path, default: shared}\n"
               "x-partition: &partition\n"
               "  {count: '${count}', launch: slurm, workers: 2, sbatch: ['${option}']}\n"
               "x-gate: &gate\n"
               "  type: command\n"
               "  shell: |\n"
               "    printf %s \"$token\" >token.$$ && mv token.$$ token\n"
               "    echo $SLURM_TASK_PID >pid.$$ && mv pid.$$ at.$SLURM_ARRAY_TASK_ID\n"
               "    until [ -e go ]; do sleep 0.05; done; cat\n"
               "jobs:\n"
               "  load:\n"
               "    params: *params\n"
               "    steps:\n"
               "      - name: import\n"
               "        partition: *partition\n"
               "        reader: {type: csv, path: in.csv}\n"
               "        processors: [*gate]\n"
               "        writer: {type: sqlite, database: '${output}', table: orders}\n"
               "  copy:\n"
               "    params: {<<: *params, url: {default: ''}}\n"
               "    steps:\n"
               "      - name: import\n"
               "        partition: *partition\n"
               "        reader: {type: csv, path: in.csv, columns: {id: int}}\n"
               "        processors: [*gate]\n"
               "        writer: {type: postgres, database: '${url}', table: '${output:name}'}\n"
               "  sort:\n"
               "    params: *params\n"
               "    steps:\n"
               "      - name: split\n"
               "        partition: *partition\n"
               "        reader: {type: lines, path: in.csv}\n"
               "        processors: [*gate, words]\n"
               "        writer: sorted-runs\n"
               "      - name: merge\n"
               "        tasklet: {type: merge-runs, from: split, path: '${output}'}\n");
    assert_exit(run_shell("{ echo id,item; seq 40000 | sed 's/.*/&,\"item &, boxed\"/'; } >in.csv"),
                0);
}

static const postgres_server *start_cluster(void)
{
    const postgres_server *const server = postgres_server_start();
    start_slurm();
    write_jobs();
    append_text("jobs.yaml", text_format("state: %s\n", postgres_server_url(server)));
    return server;
}

static void run_alone(const char *job)
{
    write_text("go", "");
    assert_exit(RUN("jobs.yaml", job, "token=none", "count=1", "output=alone"), 0);
    MUST(unlink("go") == 0);
}

static process *start_until_workers_wait(const char *const *words)
{
    remove_tree("at.0");
    remove_tree("at.1");
    process *const running =
        start_batchrun((launch){0}, list_join(LIST("jobs.yaml"), list_join(words, LIST(TOKEN))));
    WAIT_UNTIL((file_exists("at.0") && file_exists("at.1")) || process_ends_within(running, 0));
    if (process_ends_within(running, 0))
        FAIL("the run has ended: %s", process_wait(running).err);
    return running;
}

static pid_t worker_at(const char *gate)
{
    const long id = strtol(read_text(gate), NULL, 10);
    assert_true(id > 1);
    return (pid_t)id;
}

/* What other users can see. */
static const char *shown_of(pid_t worker)
{
    return assert_exit(run_shell("scontrol show job; tr '\\0' ' ' </proc/%d/cmdline", worker), 0)
        .out;
}

static void assert_same_rows(void)
{
    const char *const query = "select id, item from orders order by cast(id as integer)";
    assert_int_equal(text_count(sqlite_file_run("alone", query), "\n"), 40000);
    assert_string_equal(sqlite_file_run("shared", query), sqlite_file_run("alone", query));
}

TEST(the_built_in_jobs_give_the_results_of_one_process)
{
    const char *const shared = text_format("--state=%s", postgres_server_url(start_cluster()));
    const char *const folder = "it's 100%j $(here)";
    const char *const file = text_format("%s/jobs.yaml", folder);
    copy_file(project_path("jobs.yaml"), file);
    for (const char *const *job = LIST("wordsort", "ranges"); *job; job++) {
        assert_exit(RUN(file, *job, "input=in.csv", "output=alone"), 0);
        assert_exit(RUN(file, *job, "input=in.csv", "output=shared", "partitions=3", "launch=slurm",
                        shared),
                    0);
        assert_same_files("shared", "alone");
    }
    WAIT_UNTIL(!*queued());
    assert_string_equal(run_shell("squeue -h --states=all --format=%%F | sort -u | wc -l").out,
                        "3\n");
}

TEST(a_load_and_a_sort_outlive_a_killed_worker_and_keep_their_secret)
{
    start_cluster();
    for (const char *const *job = LIST("load", "sort"); *job; job++) {
        assert_exit(run_shell("rm -f go alone shared"), 0);
        run_alone(*job);
        process *const running = start_until_workers_wait(LIST(*job));
        assert_string_equal(read_text("token"), strchr(TOKEN, '=') + 1);
        const char *const shown = shown_of(worker_at("at.0"));
        assert_contains(shown, "jobs.yaml --once");
        assert_contains(shown, "TimeLimit=00:05:00");
        assert_null(strstr(shown, "sesame"));
        MUST(kill(worker_at("at.0"), SIGKILL) == 0);
        write_text("go", "");
        assert_exit(process_wait(running), 0);
        if (!strcmp(*job, "load"))
            assert_same_rows();
        else
            assert_same_files("shared", "alone");
        WAIT_UNTIL(!*queued());
    }
}

TEST(the_password_of_a_database_stays_off_the_command_line)
{
    const postgres_server *const server = start_cluster();
    const char *const url = text_format("url=%s", postgres_server_url(server));
    process *const running = start_until_workers_wait(LIST("copy", url));
    assert_null(strstr(shown_of(worker_at("at.1")), POSTGRES_PASSWORD));
    write_text("go", "");
    assert_exit(process_wait(running), 0);
    assert_postgres_rows(server, "select count(distinct id) from shared", "40000\n");
}

/* A run whose two workers each wait at a gate, with checkpoints behind them. */
typedef struct {
    postgres_server *server;
    const char *job, *lease;
    process *run;
    pid_t workers[2];
} scene;

static void start_until_gates(scene *at)
{
    at->run =
        START_WITH((launch){.environment = LIST(at->lease)}, "jobs.yaml", at->job, "launch=slurm");
    at->workers[0] = gate_await(GATE_EARLY);
    at->workers[1] = gate_await(GATE_OTHER_PARTITION);
}

static void kill_worker(scene *at)
{
    MUST(kill(at->workers[0], SIGKILL) == 0);
}

/* It goes on while its successor is in the middle of the same partition. */
static void pause_worker_past_its_lease(scene *at)
{
    MUST(kill(at->workers[0], SIGSTOP) == 0);
    gate_close(GATE_LATE);
    gate_open(GATE_EARLY);
    gate_open(GATE_OTHER_PARTITION);
    assert_int_equal(gate_await(GATE_LATE), at->workers[1]);
    MUST(kill(at->workers[0], SIGCONT) == 0);
    gated_jobs_await_holders(at->server, 2);
    gate_open(GATE_LATE);
}

static void kill_coordinator(scene *at)
{
    process_kill(at->run, SIGKILL);
    gated_jobs_await_holders(at->server, 2);
    const pid_t orphan = at->workers[0];
    start_until_gates(at);
    WAIT_UNTIL(kill(orphan, 0) != 0);
}

/* The workers come to their next commits while it is away. */
static void restart_server(scene *at)
{
    postgres_server_halt(at->server);
    gate_open(GATE_EARLY);
    gate_open(GATE_OTHER_PARTITION);
    postgres_server_restart(at->server);
}

TEST(a_partitioned_load_and_sort_give_the_results_of_one_process_whatever_befalls_them)
{
    static const struct {
        const char *name;
        void (*strike)(scene *);
    } mishaps[] = {{"a killed worker", kill_worker},
                   {"a paused worker", pause_worker_past_its_lease},
                   {"a killed coordinator", kill_coordinator},
                   {"a restart of PostgreSQL", restart_server}};
    scene at = {.server = postgres_server_start()};
    start_slurm();
    gated_jobs_write(at.server);
    for (size_t i = 0; i < 2 * COUNT_OF(mishaps); i++) {
        at.job = i % 2 ? "sort" : "load";
        at.lease = mishaps[i / 2].strike == pause_worker_past_its_lease ? "BATCHRUN_LEASE=5s"
                                                                        : "BATCHRUN_LEASE=5m";
        print_message("%s with %s\n", at.job, mishaps[i / 2].name);
        gate_close(GATE_EARLY);
        gate_close(GATE_OTHER_PARTITION);
        start_until_gates(&at);
        mishaps[i / 2].strike(&at);
        gate_open(GATE_EARLY);
        gate_open(GATE_OTHER_PARTITION);
        assert_exit(process_wait(at.run), 0);
        gated_jobs_check(at.server, at.job);
        WAIT_UNTIL(!*queued());
    }
}

TEST(a_dead_array_and_a_stop_both_leave_a_run_that_resumes)
{
    start_cluster();
    run_alone("load");
    process *running = start_until_workers_wait(LIST("load"));
    MUST(kill(worker_at("at.0"), SIGKILL) == 0 && kill(worker_at("at.1"), SIGKILL) == 0);
    assert_exit_saying(process_wait(running), 1, "Slurm array", "unfinished", "same command");

    running = start_until_workers_wait(LIST("load"));
    assert_exit(RUN("stop", "jobs.yaml", "load"), 0);
    assert_exit(process_wait(running), 4);
    WAIT_UNTIL(!*queued());

    write_text("go", "");
    assert_exit(RUN("jobs.yaml", "load", TOKEN), 0);
    assert_same_rows();
}

TEST(a_held_array_is_cancelled_by_a_resume_and_by_a_signal)
{
    start_slurm();
    write_jobs();
    run_alone("load");
    write_text("go", "");
    process *running = START("jobs.yaml", "load", "token=hush", "option=--hold");
    WAIT_UNTIL(text_count(queued(), "\n") == 2);
    const char *const orphans = queued();
    process_kill(running, SIGKILL);

    /* A user's own filters must not hide the array. */
    running = start_batchrun(
        (launch){.environment = LIST("SQUEUE_STATES=running", "SCANCEL_STATE=RUNNING")},
        LIST("jobs.yaml", "load", "token=hush", "option=--hold"));
    WAIT_UNTIL(strcmp(queued(), orphans) != 0 && *queued());
    assert_int_equal(text_count(queued(), "\n"), 2);
    assert_int_equal(process_kill(running, SIGTERM).signal, SIGTERM);
    assert_string_equal(queued(), "");

    assert_exit_saying(RUN("jobs.yaml", "load", "token=hush", "option=--partition=absent"), 1,
                       "sbatch failed", "invalid partition");
    assert_exit_saying(RUN("jobs.yaml", "load", "token=hush", "option=--array=0-9"), 1,
                       "cannot have --array");
    assert_exit_saying(RUN("jobs.yaml", "load", "token=hush", "option=--cluster=far"), 1,
                       "cannot have --clusters");
    assert_exit_saying(RUN_WITH(((launch){.environment = LIST("SBATCH_WAIT=1")}), "jobs.yaml",
                                "load", "token=hush"),
                       1, "SBATCH_WAIT");
    assert_exit_saying(RUN("jobs.yaml", "load", "token=hush", "option=other.sh"), 1, "long option");
    assert_exit(RUN("jobs.yaml", "load", "token=hush"), 0);
    assert_same_rows();
}

TEST(a_machine_without_slurm_is_told_so)
{
    write_jobs();
    assert_exit_saying(
        run_shell("PATH=/nonexistent '%s' jobs.yaml load token=hush", build_path("batchrun")), 1,
        "needs sbatch, squeue and scancel");
}

TEST(more_partitions_than_an_array_can_hold_share_its_workers)
{
    start_slurm();
    write_jobs();
    assert_exit(run_shell("sed -i 's/ workers: 2,//' jobs.yaml"), 0);
    process *const running =
        START("jobs.yaml", "load", "token=hush", "option=--hold", "count=1002");
    WAIT_UNTIL(*queued() || process_ends_within(running, 0));
    assert_int_equal(text_count(queued(), "\n"), 1000);
    assert_int_equal(process_kill(running, SIGTERM).signal, SIGTERM);
}

TEST(workers_that_are_requeued_fail_no_partition)
{
    start_slurm();
    write_jobs();
    process *const running = start_until_workers_wait(LIST("load"));
    assert_exit(run_shell("scontrol requeue $(squeue -h --format=%%F | sort -u)"), 0);
    WAIT_UNTIL(!*run_shell("squeue -h --states=running,completing").out);
    /* Slurm would wait two minutes before it started them again. */
    assert_exit(run_shell("scancel --user=root"), 0);
    assert_exit_saying(process_wait(running), 1, "Slurm array", "partitions are unfinished");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_built_in_jobs_give_the_results_of_one_process),
        SCRATCH_TEST(a_load_and_a_sort_outlive_a_killed_worker_and_keep_their_secret),
        SCRATCH_TEST(the_password_of_a_database_stays_off_the_command_line),
        SCRATCH_TEST(
            a_partitioned_load_and_sort_give_the_results_of_one_process_whatever_befalls_them),
        SCRATCH_TEST(a_dead_array_and_a_stop_both_leave_a_run_that_resumes),

        SCRATCH_TEST(a_held_array_is_cancelled_by_a_resume_and_by_a_signal),
        SCRATCH_TEST(a_machine_without_slurm_is_told_so),
        SCRATCH_TEST(more_partitions_than_an_array_can_hold_share_its_workers),
        SCRATCH_TEST(workers_that_are_requeued_fail_no_partition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
