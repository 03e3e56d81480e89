/* The drainer on a SQLite storage. An acknowledgement waits for an exchange, which sets the order.
 */
#include "queue/drainer.h"
#include "queue/sqlite_storage.h"
#include "support/support.h"

static void close_storage(void *storage)
{
    queue_storage_close(storage);
}

static void close_drainer(void *feed)
{
    drainer_close(feed);
}

/* So that what is leased counts as running, though no lock is held. */
static bool is_alive(queue_storage *storage, int64_t owner, bool *alive, error *err)
{
    (void)storage, (void)owner, (void)err;
    *alive = true;
    return true;
}

static queue open_queue(void)
{
    queue_storage *storage = NULL;
    error err;
    assert_true(queue_storage_open(scratch_path("state.db"), true, &storage, &err));
    test_defer(close_storage, storage);
    queue_storage_operations *const operations =
        ARENA_NEW(test_pool(), queue_storage_operations, 1);
    *operations = *storage->operations;
    operations->is_alive = is_alive;
    storage->operations = operations;
    return queue_named(storage, "q");
}

static void add(queue *line, const char *key)
{
    queue_batch batch = {0};
    error err;
    queue_batch_add(&batch, text_slice(key), text_slice("payload"));
    assert_true(queue_begin(line, &err) && queue_end(line, queue_add(line, &batch, &err), &err));
    queue_batch_free(&batch);
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

/* A parcel is reported as done at once. */
static drainer_answer take(drainer *feed)
{
    drainer_answer answer = DRAINER_STOPPED;
    parcel *taken = NULL;
    error err;
    assert_true(drainer_take(feed, 1, &answer, &taken, &err));
    if (taken)
        drainer_report(feed, taken);
    return answer;
}

TEST(an_item_that_arrives_after_the_end_is_left_for_the_next_run)
{
    queue producer = open_queue();
    add(&producer, "early");
    error err;
    drainer *const feed = drainer_open(&(drainer_settings){.source = open_queue(),
                                                           .owner = queue_owner_new(),
                                                           .workers = 2,
                                                           .acknowledgement = BATCHRUN_AT_SETTLE,
                                                           .stopping = never},
                                       &err);
    assert_non_null(feed);
    test_defer(close_drainer, feed);
    assert_int_equal(take(feed), DRAINER_PARCEL);
    assert_int_equal(take(feed), DRAINER_ENDED);

    add(&producer, "late");
    assert_true(drainer_acknowledge(feed, 1, &err));
    assert_int_equal(take(feed), DRAINER_ENDED);
    queue_counts counts = {0};
    assert_true(queue_begin_reading(&producer, &err) &&
                queue_end(&producer, queue_count(&producer, &counts, &err), &err));
    assert_int_equal(counts.waiting, 1);
    assert_int_equal(counts.running, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_item_that_arrives_after_the_end_is_left_for_the_next_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
