#include "support/gated_jobs.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

static const char jobs[] =
    "x-job: &job\n"
    "  workdir: ${workdir}\n"
    "  params:\n"
    "    input: {type: path, default: 'in-*.csv'}\n"
    "    output: {type: path, default: shared}\n"
    "    workdir: {type: path, default: ''}\n"
    "    count: {type: int, default: 2}\n"
    "    launch: {default: none}\n"
    "x-step: &step\n"
    "  name: first\n"
    "  partition: {count: '${count}', launch: '${launch}'}\n"
    "  threads: 1\n"
    "  chunk: 2000\n"
    "  checkpoint: chunk\n"
    "  retry: {attempts: 1000, delay: 20ms, max_delay: 500ms}\n"
    "  reader: {type: csv, path: '${input}', columns: {id: int}}\n"
    "x-gate: &gate\n"
    "  type: command\n"
    "  shell: |\n"
    "    records=$(cat)\n"
    "    for gate in \"$TEST_GATES\"/closed.*; do\n"
    "      case $records in *\"item ${gate##*.},\"*)\n"
    "        echo $PPID >\"$gate-$$\" && mv \"$gate-$$\" \"$TEST_GATES/at.${gate##*.}\"\n"
    "        while [ -e \"$gate\" ]; do sleep 0.02; done\n"
    "      esac\n"
    "    done\n"
    "    printf '%s\\n' \"$records\"\n"
    "jobs:\n"
    "  load:\n"
    "    <<: *job\n"
    "    steps:\n"
    "      - <<: *step\n"
    "        processors: [*gate]\n"
    "        writer: {type: postgres, database: '${env.TEST_DATABASE}', table: '${output:name}'}\n"
    "  convert:\n"
    "    <<: *job\n"
    "    steps:\n"
    "      - {<<: *step, processors: [*gate], writer: {type: jsonl, path: '${output}'}}\n"
    "  sort:\n"
    "    <<: *job\n"
    "    steps:\n"
    "      - <<: *step\n"
    "        reader: {type: lines, path: '${input}'}\n"
    "        processors: [*gate, words]\n"
    "        writer: {type: sorted-runs, counts: true}\n"
    "      - name: merge\n"
    "        partition: {by: keys, count: '${count}', launch: '${launch}'}\n"
    "        tasklet: {type: merge-runs, from: first, path: '${output}'}\n";

void gated_jobs_write(const postgres_server *server)
{
    const char *const url = postgres_server_url(server);
    write_text("jobs.yaml", text_format("%sstate: %s\n", jobs, url));
    test_setenv("TEST_DATABASE", url);
    test_setenv("TEST_GATES", scratch_path("gates"));
    assert_exit(run_shell("seq 20000 | sed 's/.*/&,\"item &, boxed\"/' |"
                          " split -l 10000 --filter='{ echo id,item; cat; } >$FILE.csv' - in-"),
                0);
    assert_exit(RUN("worker", "jobs.yaml", "--once"), 0); /* makes the tables */
}

void gated_jobs_check(const postgres_server *server, const char *job)
{
    const char *const alone = text_format("%s_alone", job);
    if (!file_exists(alone))
        assert_exit(RUN("jobs.yaml", job, "count=1", text_format("output=%s", alone)), 0);
    if (strcmp(job, "load") != 0) {
        assert_same_files("shared", alone);
        remove_tree("shared");
        return;
    }
    write_text(alone, "is a table");
    assert_postgres_rows(server,
                         "SELECT count(*) FROM shared; TABLE load_alone EXCEPT TABLE shared;"
                         "TABLE batchrun_positions; DROP TABLE shared",
                         "20000\n");
}

void gated_jobs_await_holders(const postgres_server *server, unsigned count)
{
    const char *const query = "SELECT count(*) FROM batchrun.sessions WHERE names != '{}'"
                              " AND id IN (SELECT classid::bigint << 32 | objid::bigint"
                              " FROM pg_locks WHERE locktype = 'advisory')";
    WAIT_UNTIL(strtoul(postgres_server_run(server, query), NULL, 10) == count);
}

void gate_close(unsigned record)
{
    remove_tree(text_format("gates/at.%u", record));
    write_text(text_format("gates/closed.%u", record), "");
}

pid_t gate_await(unsigned record)
{
    const char *const arrival = text_format("gates/at.%u", record);
    WAIT_UNTIL(file_exists(arrival));
    const long id = strtol(read_text(arrival), NULL, 10);
    assert_true(id > 1);
    remove_tree(arrival);
    return (pid_t)id;
}

void gate_open(unsigned record)
{
    remove_tree(text_format("gates/closed.%u", record));
}
