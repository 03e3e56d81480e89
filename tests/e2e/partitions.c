/* Partitions and the workers that take them. */
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>

#define STATE ".batchrun/state.db"
#define ALL_LINES "a\nb\nc\nd\n"

/* Each chunk is noted in `seen`. One waits while `hold-X` exists, and fails if `bad-X` does. */
#define STEP(partition, rest)                                                                      \
    "{name: copy, partition: {count: 4, " partition "}, reader: {type: lines, path: 'in/*'},"      \
    " processors: [{type: command, run: [sh, pass.sh]}], writer: {type: lines, path: "             \
    "out.txt}" rest "}"
#define JOB(steps) "jobs:\n  j:\n    steps: [" steps "]\n"
#define BY_WORKERS "by: files, launch: none"

static void set_up(const char *job)
{
    write_text("jobs.yaml", job);
    write_text("pass.sh", "x=$(cat); echo $x >>seen\n"
                          "while [ -e hold-$x ]; do sleep 0.02; done\n"
                          "[ ! -e bad-$x ] && echo $x\n");
    write_text("seen", "");
    for (const char *const *name = LIST("a", "b", "c", "d"); *name; name++)
        write_text(text_format("in/%s", *name), text_format("%s\n", *name));
}

static size_t times_seen(const char *line)
{
    return text_count(read_text("seen"), line);
}

static size_t count_partitions(const char *condition)
{
    if (!report_status("jobs.yaml", "j"))
        return 0;
    return text_count(sqlite_file_run(STATE, text_format("PRAGMA busy_timeout = 60000;"
                                                         "SELECT 'x' FROM partitions WHERE %s",
                                                         condition)),
                      "x");
}

static process *start_coordinator(const char *const *settings)
{
    process *const run = start_batchrun((launch){0}, list_join(LIST("jobs.yaml", "j"), settings));
    WAIT_UNTIL(count_partitions("open"));
    return run;
}

TEST(only_unfinished_partitions_run_again)
{
    const char *const jobs[] = {JOB(STEP("by: files", "")), JOB(STEP("by: ranges", ""))};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        set_up(jobs[i]);
        write_text("bad-b", "");
        assert_exit_saying(RUN("jobs.yaml", "j"), 1, "j/copy");
        assert_false(file_exists("out.txt"));
        assert_counters("jobs.yaml", "j", "copy FAILED read=3 ");
        remove_tree("bad-b");
        write_text("seen", "");
        assert_exit(RUN("jobs.yaml", "j"), 0);
        assert_file_text("seen", "b\n");
        assert_file_text("out.txt", ALL_LINES);
        assert_int_equal(count_partitions("1"), 0);
        remove_tree("out.txt");
    }
}

TEST(work_on_a_changed_input_or_in_a_damaged_spool_is_redone)
{
    const char *const jobs[] = {JOB(STEP("by: files", "")), JOB(STEP("by: ranges", ""))};
    const struct {
        const char *change, *notice, *result;
    } cases[] = {
        {"echo x >in/d", "input has changed", "a\nb\nc\nx\n"},
        {"echo e >in/e", "input has changed", "a\nb\nc\nd\ne\n"},
        {"rm in/b", "input has changed", "a\nc\nd\n"},
        {"rm .batchrun/work-*/part-*", "is not as it was left", ALL_LINES},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        remove_tree("in");
        set_up(jobs[i % 2]);
        write_text("bad-b", "");
        assert_exit(RUN("jobs.yaml", "j"), 1);
        assert_exit(run_shell("rm bad-b; %s", cases[i / 2].change), 0);
        assert_exit_saying(RUN("jobs.yaml", "j"), 0, cases[i / 2].notice);
        assert_file_text("out.txt", cases[i / 2].result);
    }
}

TEST(a_repair_in_the_last_range_spares_the_other_partitions)
{
    set_up(JOB(STEP("by: ranges", "")));
    write_text("bad-d", "");
    assert_exit(RUN("jobs.yaml", "j"), 1);
    write_text("in/d", "x\n");
    write_text("seen", "");
    assert_exit(RUN("jobs.yaml", "j"), 0);
    assert_file_text("seen", "x\n");
    assert_file_text("out.txt", "a\nb\nc\nx\n");
}

TEST(a_worker_notices_that_its_range_has_changed_since_the_plan)
{
    set_up(JOB(STEP("by: ranges, launch: none", "")));
    process *const run = start_coordinator(NULL);
    write_text("in/c", "x\n");
    assert_exit_saying(RUN("worker", "jobs.yaml", "--once"), 1, "input has changed");
    assert_exit_saying(process_wait(run), 1, "input has changed");
    assert_false(file_exists("out.txt"));
}

TEST(a_worker_with_another_definition_leaves_the_work_for_others)
{
    set_up(JOB(STEP(BY_WORKERS, "")));
    process *const run = start_coordinator(NULL);
    assert_exit(run_shell("sed -i.kept 's/pass.sh/other.sh/' jobs.yaml"), 0);
    assert_exit_saying(RUN("worker", "jobs.yaml", "--once"), 1, "j/copy", "differs");
    assert_int_equal(count_partitions("status = 'PENDING'"), 4);
    copy_file("jobs.yaml.kept", "jobs.yaml");
    assert_exit_saying(RUN("worker", "jobs.yaml", "--once", "-v"), 0, "partition 4 completed");
    assert_exit(process_wait(run), 0);
    assert_file_text("out.txt", ALL_LINES);
}

TEST(workers_outlive_the_coordinator_and_a_resume_spares_their_files)
{
    set_up(JOB(STEP(BY_WORKERS, "")));
    write_text("hold-b", "");
    process_kill(start_coordinator(NULL), SIGKILL);
    process *const worker = START("worker", "jobs.yaml");
    WAIT_UNTIL(times_seen("b"));
    process *const run = START("jobs.yaml", "j");
    WAIT_UNTIL(report_number(report_status("jobs.yaml", "j"), "execution") == 2 &&
               strstr(report_counters(report_status("jobs.yaml", "j")), "STARTED read=1 "));
    remove_tree("hold-b");
    assert_string_equal(assert_exit(process_wait(run), 0).err, "");
    assert_file_text("seen", ALL_LINES);
    assert_file_text("out.txt", ALL_LINES);
    assert_int_equal(process_kill(worker, SIGTERM).signal, SIGTERM);
}

TEST(the_partition_of_a_dead_worker_goes_to_another)
{
    set_up(JOB(STEP(BY_WORKERS, "")));
    write_text("hold-b", "");
    process *const run = start_coordinator(NULL);
    process *const first = START("worker", "jobs.yaml");
    WAIT_UNTIL(times_seen("b"));
    process *const second = START("worker", "jobs.yaml", "--once");
    WAIT_UNTIL(times_seen("d"));
    process_kill(first, SIGKILL);
    WAIT_UNTIL(times_seen("b") == 2);
    remove_tree("hold-b");
    assert_exit(process_wait(second), 0);
    assert_exit(process_wait(run), 0);
    assert_file_text("out.txt", ALL_LINES);
}

TEST(a_stop_reaches_the_workers)
{
    set_up(JOB(STEP(BY_WORKERS, "")));
    write_text("hold-b", "");
    process *const run = start_coordinator(NULL);
    process *const worker = START("worker", "jobs.yaml", "--once");
    WAIT_UNTIL(times_seen("b"));
    assert_exit(RUN("stop", "jobs.yaml", "j"), 0);
    assert_exit(process_wait(run), 4);
    assert_exit(process_wait(worker), 0);
    assert_file_text("seen", "a\nb\n");
    assert_int_equal(count_partitions("status = 'PENDING'"), 3);
    assert_exit(RUN("abandon", "jobs.yaml", "j"), 0);
    assert_int_equal(count_partitions("1"), 0);
}

TEST(a_worker_binds_a_nested_step_with_the_runs_values_and_its_own_secrets)
{
    set_up("jobs:\n"
           "  j:\n"
           "    params: {tag: {type: text}, key: {type: text, secret: true}}\n"
           "    steps:\n"
           "      - {name: count, reader: {type: lines, path: 'in/*'}, writer: discard}\n"
           "      - name: group\n"
           "        parallel:\n"
           "          - {name: call, job: inner, params: {tag: '${tag}${steps.count.read}'}}\n"
           "  inner:\n"
           "    params: {tag: {type: text}}\n"
           "    steps:\n"
           "      - name: copy\n"
           "        partition: {count: 2, launch: none}\n"
           "        reader: {type: lines, path: 'in/*'}\n"
           "        processors: [{type: map, fields: {line: ':tag || line'}}]\n"
           "        writer: {type: lines, path: out.txt}\n");
    process *const run = start_coordinator(LIST("tag=t", "key=hidden"));
    assert_exit_saying(RUN("worker", "jobs.yaml", "--once"), 1, "parameter key");
    assert_exit(RUN("worker", "jobs.yaml", "--once", "key=hidden", "tag=other"), 0);
    assert_exit(process_wait(run), 0);
    assert_file_text("out.txt", "t4a\nt4b\nt4c\nt4d\n");
}

TEST(what_cannot_be_partitioned_is_refused)
{
    const char *const cases[][2] = {
        {"{count: 2}, tasklet: {type: command, run: [id]}", "command tasklet cannot be"},
        {"{count: 2, by: keys}, reader: {type: lines, path: x}, writer: discard", "by keys"},
        {"{count: 2}, reader: {type: sqlite, database: x, table: t}, writer: discard", "by: keys"},
        {"{count: 2}, reader: {type: lines, path: '-'}, writer: discard", "read only once"},
        {"{count: 10001}, reader: {type: lines, path: x}, writer: discard", "at most 10000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("jobs.yaml", text_format(JOB("{name: s, partition: %s}"), cases[i][0]));
        assert_exit_saying(RUN("jobs.yaml", "j"), 2, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_unfinished_partitions_run_again),
        SCRATCH_TEST(work_on_a_changed_input_or_in_a_damaged_spool_is_redone),
        SCRATCH_TEST(a_repair_in_the_last_range_spares_the_other_partitions),
        SCRATCH_TEST(a_worker_notices_that_its_range_has_changed_since_the_plan),
        SCRATCH_TEST(a_worker_with_another_definition_leaves_the_work_for_others),
        SCRATCH_TEST(workers_outlive_the_coordinator_and_a_resume_spares_their_files),
        SCRATCH_TEST(the_partition_of_a_dead_worker_goes_to_another),
        SCRATCH_TEST(a_stop_reaches_the_workers),
        SCRATCH_TEST(a_worker_binds_a_nested_step_with_the_runs_values_and_its_own_secrets),
        SCRATCH_TEST(what_cannot_be_partitioned_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
