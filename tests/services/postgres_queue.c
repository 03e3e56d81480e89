/* Queues on PostgreSQL. */
#include "base/clock.h"
#include "modules/postgres/repository_queues.h"
#include "queue/queue.h"
#include "queue/sqlite_storage.h"
#include "support/postgres_server.h"
#include "support/queue_crowd.h"
#include "support/queue_jobs.h"

#include <string.h>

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
    WAIT_UNTIL(report_has_status(report_status("jobs.yaml", "coalesce"), "FAILED"));
    assert_exit(RUN(DRAIN, "handler=cat >>log"), 0);
    ENQUEUE("a", "2");
    process_signal(old, SIGCONT);
    assert_exit_saying(process_wait(old), 1, "paused or cut off");
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 0, coalesced 0");
    assert_exit(RUN(DRAIN, "handler=cat >>log"), 0);
    assert_file_text("log", "1\n2\n");
}

typedef struct {
    queue line;
    queue_holder holder;
    error err;
} taker;

static void close_taker(void *self)
{
    arena_free(&((taker *)self)->line.pool);
    queue_storage_close(((taker *)self)->line.storage);
}

static taker *open_taker(const postgres_server *server)
{
    taker *const self = ARENA_NEW(test_pool(), taker, 1);
    queue_storage *storage = NULL;
    MUST(postgres_queues_open(postgres_server_url(server), true, &storage, &self->err));
    *self = (taker){queue_named(storage, QUEUE), .holder = {.owner = queue_owner_new()}};
    test_defer(close_taker, self);
    return self;
}

/* Gives the key, or "". */
static const char *take_one(taker *self)
{
    queue_lease lease;
    queue_items taken;
    MUST(queue_take(&self->line, &self->holder, 1, MIB, test_pool(), &lease, &taken, &self->err));
    return taken.count ? arena_copy(test_pool(), taken.items->key.data, taken.items->key.size) : "";
}

static bool complete_all(taker *self)
{
    return queue_complete(&self->line, &self->holder, 0, INT64_MAX, &(bool){false}, &self->err);
}

/* With one thread, a wait for the other's lock would never end. */
TEST(a_taker_in_the_middle_of_a_claim_keeps_no_other_from_claiming_and_completing)
{
    const postgres_server *const server = set_up();
    for (const char *const *key = LIST("a", "b", "c", "d"); *key; key++)
        ENQUEUE(*key);
    taker *const slow = open_taker(server), *const quick = open_taker(server);
    error err;
    MUST(queue_begin(&slow->line, &err) &&
         queue_end(&slow->line, queue_stock(&slow->line, 3, 1, MIB, &err), &err));
    assert_counts(QUEUE, "waiting 4, running 0, retrying 0, dead 0, coalesced 0");

    MUST(queue_begin_side_by_side(&slow->line, &err));
    assert_string_equal(take_one(slow), "a");
    MUST(queue_begin_side_by_side(&quick->line, &err));
    assert_string_equal(take_one(quick), "b");
    MUST(complete_all(quick));
    assert_string_equal(take_one(quick), "c");
    assert_string_equal(take_one(quick), "");
    MUST(queue_end(&quick->line, true, &err) && queue_end(&slow->line, true, &err));

    ENQUEUE("c", "newer");
    MUST(queue_begin_side_by_side(&quick->line, &err) && complete_all(quick));
    assert_false(queue_end(&quick->line, true, &err));
    assert_true(quick->line.needs_turn);
    assert_counts(QUEUE, "waiting 3, running 0, retrying 0, dead 0, coalesced 0");
}

/* The first holds one item throughout, so the others always have company. A trigger notes in which
 * mode the queue was locked for each lease. */
TEST(drainers_that_share_a_queue_claim_side_by_side_and_run_each_item_once)
{
    const postgres_server *const server = set_up();
    const char *const handler = "handler=while [ -e $BATCHRUN_KEY ]; do sleep 0.02; done;"
                                " [ $BATCHRUN_KEY$BATCHRUN_ATTEMPT != 501 ] && cat >>log";
    write_text("hold", "");
    ENQUEUE("hold", "0");
    process *const first = START(DRAIN, "workers=1", handler);
    WAIT_UNTIL(queue_figure(QUEUE, "running"));
    postgres_server_run(
        server, "CREATE TABLE modes (mode text); CREATE FUNCTION note() RETURNS trigger"
                " LANGUAGE plpgsql AS $$BEGIN INSERT INTO public.modes SELECT mode FROM pg_locks"
                " WHERE pid = pg_backend_pid() AND objsubid = 2; RETURN NULL; END$$;"
                "CREATE TRIGGER note AFTER INSERT ON batchrun.leases FOR EACH ROW"
                " WHEN (NEW.owner != 0) EXECUTE FUNCTION note()");
    assert_exit(run_shell("seq 200 | sed 's/.*/{\"key\":\"&\"}/' | tee in |"
                          " batchrun enqueue jobs.yaml " QUEUE " -"),
                0);
    process *others[3];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i] = START(DRAIN, "workers=1", "delay=1ms", handler);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_exit(process_wait(others[i]), 0);
    assert_exit(run_shell("diff <(sort in) <(sort log) >&2"), 0);
    assert_counts(QUEUE, "waiting 0, running 1, retrying 0, dead 0, coalesced 0");
    assert_postgres_rows(server, "SELECT count(*) > 50 FROM modes WHERE mode = 'ShareLock'", "t\n");
    remove_tree("hold");
    assert_exit(process_wait(first), 0);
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
        SCRATCH_TEST(a_taker_in_the_middle_of_a_claim_keeps_no_other_from_claiming_and_completing),
        SCRATCH_TEST(drainers_that_share_a_queue_claim_side_by_side_and_run_each_item_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
