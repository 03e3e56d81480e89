/* Partitioned steps survive the death of the coordinator and of workers. */
#include "base/clock.h"
#include "support/random.h"
#include "support/support.h"

#include <string.h>

#define PARTITION "partition: {by: %s, count: 3, launch: %s}, checkpoint: chunk"

/* A load into two databases and a file, and a sort of what was loaded. */
static void write_job(const char *by, const char *launch_by, unsigned chunk)
{
    write_text(
        "jobs.yaml",
        text_format(
            "jobs:\n  j:\n    steps:\n"
            "      - {name: load, " PARTITION ", chunk: %u,\n"
            "         reader: {type: csv, path: 'in/*', columns: {id: int}},\n"
            "         writers: [{type: sqlite, database: a.db, table: t},\n"
            "           {type: sqlite, database: b.db, table: t}, {type: csv, path: c.csv}],\n"
            "         skip: {limit: 100000, rejects: rejects.jsonl}}\n"
            "      - {name: export, reader: {type: sqlite, database: a.db, table: t},\n"
            "         writer: {type: csv, path: a.csv}}\n"
            "      - {name: split, " PARTITION ", chunk: %u, writer: {type: sorted-runs,\n"
            "         counts: true}, reader: {type: sqlite, database: b.db, table: t}}\n"
            "      - {name: merge, " PARTITION ",\n"
            "         tasklet: {type: merge-runs, from: split, path: b.txt}}\n",
            by, launch_by, chunk, "keys", launch_by, chunk, "keys", launch_by));
    write_text("a.db", "");
    write_text("b.db", "");
}

typedef struct {
    const char *table, *sorted;
    size_t bad;
} expected_results;

/* The ids have one length, so their order as texts is that of the input. */
static expected_results write_input(unsigned rows_per_file)
{
    expected_results expected = {"id\n", "", 0};
    for (unsigned file = 1; file <= 3; file++) {
        const char *feed = "id\n";
        for (unsigned id = file * 1000; id < file * 1000 + rows_per_file; id++) {
            feed = text_format("%s%u%s\n", feed, id, id % 7 ? "" : "x");
            expected.bad += id % 7 == 0;
            if (id % 7 == 0)
                continue;
            expected.table = text_format("%s%u\n", expected.table, id);
            expected.sorted = text_format("%s%u\t1\n", expected.sorted, id);
        }
        write_text(text_format("in/%u", file), feed);
    }
    return expected;
}

static void assert_results(expected_results expected)
{
    assert_file_text("a.csv", expected.table);
    assert_file_text("c.csv", expected.table);
    assert_file_text("b.txt", expected.sorted);
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), expected.bad);
}

#define JOB ((crash_job){LIST("jobs.yaml", "j"), LIST("a.csv", "b.txt", "c.csv", "rejects.jsonl")})

TEST(a_run_that_is_killed_at_random_gives_the_same_results)
{
    const expected_results expected = write_input(60);
    write_job("ranges", "local", 10);
    crash_at_random(JOB, 40, 1);
    assert_results(expected);
}

TEST(a_run_that_dies_inside_a_call_gives_the_same_results)
{
    const expected_results expected = write_input(8);
    write_job("files", "local", 5);
    crash_at_some_calls(JOB, FAULT_KILL, NULL, 67);
    assert_results(expected);
}

/* The spools of a step with several writers stay until the job tidies up. */
TEST(a_run_that_dies_while_it_removes_its_work_files_gives_the_same_results)
{
    const expected_results expected = write_input(8);
    write_job("files", "local", 5);
    crash_at_some_calls(JOB, FAULT_KILL, "unlink", 1);
    assert_results(expected);
}

/* Returns how many blows fell before the job completed. */
static unsigned run_under_blows(random_source *dice)
{
    process *run = START("jobs.yaml", "j");
    process *workers[] = {START("worker", "jobs.yaml"), START("worker", "jobs.yaml")};
    unsigned blows = 0;
    for (; blows < 60 && !process_ends_within(run, (int64_t)random_below(dice, 80) * MILLISECOND);
         blows++) {
        process **const victim = &workers[random_below(dice, COUNT_OF(workers))];
        const size_t blow = random_below(dice, 5);
        if (blow == 0) {
            process_signal(*victim, SIGSTOP);
            clock_sleep(20 * MILLISECOND);
            process_signal(*victim, SIGCONT);
        } else if (blow < 4) {
            assert_string_equal(process_kill(*victim, blow == 1 ? SIGTERM : SIGKILL).err, "");
            *victim = START("worker", "jobs.yaml");
        } else {
            process_signal(run, SIGKILL);
            WAIT_UNTIL(process_ends_within(run, 0));
            if (report_has_status(report_status("jobs.yaml", "j"), "COMPLETED"))
                break;
            run = START("jobs.yaml", "j");
        }
    }
    assert_null(strstr(process_wait(run).err, "changed"));
    assert_status("jobs.yaml", "j", "COMPLETED");
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        process_kill(workers[i], SIGKILL);
    return blows;
}

TEST(workers_and_the_coordinator_may_die_or_pause_at_any_time)
{
    const expected_results expected = write_input(300);
    random_source dice = {2};
    for (unsigned blows = 0; blows <= 3;) {
        remove_tree(".batchrun");
        write_job("ranges", "none", 10);
        blows += run_under_blows(&dice);
        assert_results(expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_run_that_is_killed_at_random_gives_the_same_results),
        SCRATCH_TEST(a_run_that_dies_inside_a_call_gives_the_same_results),
        SCRATCH_TEST(a_run_that_dies_while_it_removes_its_work_files_gives_the_same_results),
        SCRATCH_TEST(workers_and_the_coordinator_may_die_or_pause_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
