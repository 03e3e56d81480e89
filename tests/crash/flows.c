/* A job with a parallel group, a nested job and a failure route, under kills and failing calls.
 *
 * Each command appends a line to its step's file whenever it starts, so a step that `status` has
 * shown as completed must never add another. Rows in the database must come exactly once. */
#include "base/clock.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>

#define JOBS                                                                                       \
    "x-mark: &mark {type: command, shell: 'echo >>$(echo $BATCHRUN_STEP | tr / _).ran'}\n"         \
    "jobs:\n"                                                                                      \
    "  j:\n"                                                                                       \
    "    steps:\n"                                                                                 \
    "    - {name: first, tasklet: *mark}\n"                                                        \
    "    - name: group\n"                                                                          \
    "      parallel:\n"                                                                            \
    "      - {name: copy, reader: {type: lines, path: in.csv}, writer: {type: lines, path: "       \
    "out}}\n"                                                                                      \
    "      - {name: side, tasklet: *mark}\n"                                                       \
    "      - {name: inner, job: k, params: {table: t}}\n"                                          \
    "    - {name: risky, tasklet: {type: command, run: 'false'}, on: {FAILED: mend, '*': end}}\n"  \
    "    - name: mend\n"                                                                           \
    "      tasklet: {type: sql, database: d.db, sql: 'insert into t values (9)'}\n"                \
    "    - {name: last, tasklet: *mark, when: steps.copy.written = 4}\n"                           \
    "  k:\n"                                                                                       \
    "    params: {table: {}}\n"                                                                    \
    "    steps:\n"                                                                                 \
    "    - {name: before, tasklet: *mark}\n"                                                       \
    "    - name: load\n"                                                                           \
    "      reader: {type: csv, path: in.csv}\n"                                                    \
    "      writer: {type: sqlite, database: d.db, table: '${table}'}\n"                            \
    "      chunk: 2\n"                                                                             \
    "      checkpoint: chunk\n"
#define INPUT "n\n1\n2\n3\n"

static const char *const marking[][2] = {{"first", "first.ran"},
                                         {"side", "side.ran"},
                                         {"inner/before", "inner_before.ran"},
                                         {"last", "last.ran"}};

/* For each of those: how often it had started when it was first seen completed; or 0. */
typedef struct {
    uint64_t starts[COUNT_OF(marking)];
} completions;

static completions start_over(void)
{
    for (const char *const *path = list_files("."); *path; path++)
        remove_tree(*path);
    write_text("jobs.yaml", JOBS);
    write_text("in.csv", INPUT);
    return (completions){0};
}

/* Returns whether the job has completed. */
static bool check_no_repeats(completions *seen)
{
    const json_t *const report = report_status("jobs.yaml", "j");
    for (size_t i = 0; i < COUNT_OF(marking); i++) {
        if (seen->starts[i])
            assert_int_equal(size_of_file(marking[i][1]), seen->starts[i]);
        else if (report_has_status(report_step(report, marking[i][0]), "COMPLETED"))
            seen->starts[i] = size_of_file(marking[i][1]);
    }
    return report_has_status(report, "COMPLETED");
}

static void finish_and_check(completions *seen)
{
    if (!check_no_repeats(seen)) {
        const outcome ended = RUN_WITH(fault_launch((fault){0}), "jobs.yaml", "j");
        assert_int_equal(text_count(assert_exit(ended, 0).err, "changed"), 0);
        assert_true(check_no_repeats(seen));
    }
    assert_file_text("out", INPUT);
    assert_rows("d.db", "select n from t order by rowid", "1\n2\n3\n9\n");
    assert_rows("d.db", "select name from sqlite_schema", "t\n");
    assert_only_files(LIST("jobs.yaml", "in.csv", "out", "d.db", "d.db-journal", "first.ran",
                           "side.ran", "inner_before.ran", "last.ran"));
    assert_true(seen->starts[COUNT_OF(marking) - 1] > 0);
}

static void spoil_every_call(fault_kind kind, const char *call)
{
    unsigned at = 1;
    for (bool struck = true; struck; at += SANITIZED ? 11 : 1) {
        completions seen = start_over();
        /* The commands inherit the fault, so their *.ran files are left out. So are journals: until
         * a database itself is written, a kill is the same as one before its commit. */
        RUN_WITH(fault_launch((fault){kind, at, call, "*[!nl]", .brief = true}), "jobs.yaml", "j");
        struck = fault_struck();
        finish_and_check(&seen);
    }
    assert_true(at > 20);
}

TEST(a_kill_at_any_call_repeats_no_completed_step)
{
    spoil_every_call(FAULT_KILL, NULL);
}

TEST(a_sync_that_fails_repeats_no_completed_step)
{
    spoil_every_call(FAULT_EIO, "sync");
}

TEST(kills_at_random_instants_repeat_no_completed_step)
{
    start_over();
    const int64_t start = clock_steady();
    assert_exit(RUN("jobs.yaml", "j"), 0);
    const size_t duration = (size_t)(clock_steady() - start);
    random_source dice = {4};
    for (int round = 0; round < (SANITIZED ? 4 : 20); round++) {
        completions seen = start_over();
        for (int kills = 0; kills < 4 && !check_no_repeats(&seen); kills++) {
            process *const running = START("jobs.yaml", "j");
            process_ends_within(running, (int64_t)random_below(&dice, duration * 2 / 3));
            process_kill(running, SIGKILL);
        }
        finish_and_check(&seen);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_kill_at_any_call_repeats_no_completed_step),
        SCRATCH_TEST(a_sync_that_fails_repeats_no_completed_step),
        SCRATCH_TEST(kills_at_random_instants_repeat_no_completed_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
