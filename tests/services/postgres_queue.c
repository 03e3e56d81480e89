/* Queues on PostgreSQL. */
#include "base/clock.h"
#include "support/postgres_server.h"
#include "support/queue_crowd.h"
#include "support/queue_jobs.h"

#include <string.h>

#define QUEUE "notifications"
#define DRAIN "jobs.yaml", "coalesce", "input=/dev/null"
#define ENQUEUE(...) assert_exit(RUN("enqueue", "jobs.yaml", QUEUE, __VA_ARGS__), 0)
#define LOGGED(text) file_holds("log", text_slice(text))

static postgres_server *set_up(void)
{
    postgres_server *const server = postgres_server_start();
    copy_file(project_path("jobs.yaml"), "jobs.yaml");
    append_text("jobs.yaml", text_format("\nstate: %s\n", postgres_server_url(server)));
    write_text("log", "");
    return server;
}

TEST(with_producers_and_drainers_killed_at_random_each_key_ends_with_its_newest_payload)
{
    set_up();
    queue_crowd_run();
}

TEST(batches_keep_the_newest_payloads_in_order)
{
    postgres_server *const server = postgres_server_start();
    write_notifications("in", 40000, 20000);
    write_text(
        "jobs.yaml",
        text_format(
            "state: %s\njobs: {j: {steps: [{name: fill, chunk: 5000, checkpoint: chunk,"
            " reader: {type: jsonl, path: in}, writer: {type: queue, queue: q}},"
            " {name: drain, reader: {type: queue, queue: q}, writer: {type: jsonl, path: out}}]}}",
            postgres_server_url(server)));
    assert_exit(RUN("jobs.yaml", "j"), 0);
    assert_exit(run_shell("tail -n 20000 in | cmp - out"), 0);
    assert_counts("q", "waiting 0, running 0, retrying 0, dead 0, coalesced 20,000");
}

TEST(long_keys_stay_apart_and_dead_items_keep_their_errors)
{
    set_up();
    const char *const stem = text_repeat("k", 4000);
    ENQUEUE(text_format("%s1", stem), "old");
    ENQUEUE(text_format("%s2", stem), "bad");
    ENQUEUE(text_format("%s1", stem), "café");
    assert_exit(RUN(DRAIN, "workers=1", "attempts=2", "delay=1ms",
                    "handler=read p; echo $p >>log; [ $p != bad ] || exit 7"),
                1);
    assert_file_text("log", "café\nbad\nbad\n");
    assert_contains(RUN("queue", "jobs.yaml", QUEUE, "dead").out, " 7");
    assert_exit(RUN("queue", "jobs.yaml", QUEUE, "retry"), 0);
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 0, coalesced 1");
    assert_exit(RUN(DRAIN, "handler=exit 65"), 1);
    ENQUEUE("other");
    assert_contains(RUN("queue", "jobs.yaml", QUEUE, "discard").out, "discarded 1 dead item");
    assert_string_equal(RUN("queue", "jobs.yaml", QUEUE, "dead").out, "");
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 0, coalesced 1");
}

TEST(a_follower_keeps_its_item_through_a_restart_and_hears_of_later_adds)
{
    postgres_server *const server = set_up();
    const char *const handler =
        "handler=echo $BATCHRUN_KEY >>log; while [ -e hold ]; do sleep 0.01; done";
    write_text("hold", "");
    ENQUEUE("a");
    process *const follower = START(DRAIN, "follow=true", "workers=1", handler);
    WAIT_UNTIL(LOGGED("a\n"));
    postgres_server_restart(server);
    assert_exit(RUN(DRAIN, handler), 0);
    remove_tree("hold");
    WAIT_UNTIL(!queue_figure(QUEUE, "running"));
    assert_false(process_ends_within(follower, 300 * MILLISECOND));
    ENQUEUE("b");
    WAIT_UNTIL(LOGGED("a\nb\n"));
    assert_exit(RUN("stop", "jobs.yaml", "coalesce"), 0);
    assert_exit(process_wait(follower), 4);
}

TEST(a_drainer_that_outlives_its_lease_cannot_touch_a_newer_item)
{
    set_up();
    ENQUEUE("a", "1");
    process *const old = START_WITH((launch){.environment = LIST("BATCHRUN_LEASE=1s")}, DRAIN,
                                    "workers=1", "handler=kill -STOP $PPID; exit 1");
    WAIT_UNTIL(process_is_paused(old));
    WAIT_UNTIL(queue_figure(QUEUE, "waiting") == 1);
    assert_exit(RUN(DRAIN, "handler=cat >>log"), 0);
    ENQUEUE("a", "2");
    process_signal(old, SIGCONT);
    assert_exit_saying(process_wait(old), 1, "paused or cut off");
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 0, coalesced 0");
    assert_exit(RUN(DRAIN, "handler=cat >>log"), 0);
    assert_file_text("log", "1\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(
            with_producers_and_drainers_killed_at_random_each_key_ends_with_its_newest_payload),
        SCRATCH_TEST(batches_keep_the_newest_payloads_in_order),
        SCRATCH_TEST(long_keys_stay_apart_and_dead_items_keep_their_errors),
        SCRATCH_TEST(a_follower_keeps_its_item_through_a_restart_and_hears_of_later_adds),
        SCRATCH_TEST(a_drainer_that_outlives_its_lease_cannot_touch_a_newer_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
