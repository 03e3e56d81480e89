/* Queues under kills. */
#include "support/queue_crowd.h"
#include "support/queue_jobs.h"
#include "support/sqlite_file.h"

#define FILL                                                                                       \
    "{name: fill, chunk: %d, checkpoint: chunk, reader: {type: jsonl, path: in},"                  \
    " writer: {type: queue, queue: q}}"

/* A drain that is killed again and again runs its items in ever smaller company. */
#define SOURCE "reader: {type: queue, queue: q, crashes: 1000}"

static crash_job set_up(int count, int chunk, const char *rest)
{
    static const char *const arguments[] = {"jobs.yaml", "j", NULL};
    static const char *const outputs[] = {"out", NULL};
    write_notifications("in", (size_t)count, (size_t)count / 2);
    write_text("jobs.yaml", text_format("jobs: {j: {steps: [" FILL ", {name: drain, chunk: %d,"
                                        " checkpoint: chunk, " SOURCE ", %s]}}",
                                        chunk, chunk, rest));
    return (crash_job){arguments, outputs};
}

/* An add that was stored twice would show among the coalesced. */
static void check_result(int count)
{
    assert_exit(run_shell("tail -n %d in | cmp - out", count / 2), 0);
    assert_counts("q",
                  text_format("waiting 0, running 0, retrying 0, dead 0, coalesced %d", count / 2));
}

TEST(through_a_queue_into_a_file_each_item_comes_once)
{
    crash_at_every_call(set_up(4, 4, "writer: {type: jsonl, path: out}}"), FAULT_KILL);
    check_result(4);
}

TEST(through_a_queue_into_a_table_each_item_comes_once)
{
    sqlite_file_run("a.db", "CREATE TABLE t (key TEXT, n INT)");
    crash_at_random(set_up(200, 20,
                           "writer: {type: sqlite, database: a.db, table: t}},"
                           " {name: export, reader: {type: sqlite, database: a.db, table: t},"
                           " writer: {type: jsonl, path: out}}"),
                    25, 6);
    check_result(200);
}

TEST(with_producers_and_drainers_killed_at_random_each_key_ends_with_its_newest_payload)
{
    copy_file(project_path("jobs.yaml"), "jobs.yaml");
    queue_crowd_run();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(through_a_queue_into_a_file_each_item_comes_once),
        SCRATCH_TEST(through_a_queue_into_a_table_each_item_comes_once),
        SCRATCH_TEST(
            with_producers_and_drainers_killed_at_random_each_key_ends_with_its_newest_payload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
