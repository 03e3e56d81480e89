/* State files that are missing, old, new, foreign, damaged, locked or full. */

#include "queue/sqlite_storage.h"
#include "repository/migration.h"
#include "repository/sqlite_backend.h"
#include "repository_fixture.h"

#include <sys/resource.h>
#include <unistd.h>

static void make_state(void)
{
    error err;
    repository *const store = repository_open(scratch_path(STATE), REPOSITORY_WRITE, &err);
    OK(store);
    finish(store, claim_day(store, "mon"), STATUS_FAILED);
    repository_close(store);
}

static void assert_refused_untouched(const char *path, const char *reason)
{
    const batchrun_slice before = read_bytes(path);
    for (int writing = 0; writing < 2; writing++) {
        error err;
        claim held;
        repository *const store =
            repository_open(scratch_path(path), writing ? REPOSITORY_WRITE : REPOSITORY_READ, &err);
        const char *text = "";
        if (store && writing)
            assert_false(try_claim(store, "mon", &held, &err));
        else if (store)
            assert_false(repository_executions(store, &(execution_filter){.file = "jobs.yaml"},
                                               describe_report, (void *)&text, &err));
        repository_close(store);
        assert_int_equal(err.class, ERROR_USAGE);
        assert_contains(err.message, path);
        assert_contains(err.message, reason);
        assert_true(err.hint[0]);
        assert_file_bytes(path, before);
    }
}

TEST(reading_makes_no_file_and_fills_no_empty_one)
{
    assert_string_equal(DESCRIBE(open_state(REPOSITORY_READ), 0), "");
    assert_false(file_exists("state"));
    write_text(STATE, "");
    assert_string_equal(DESCRIBE(open_state(REPOSITORY_READ), 0), "");
    assert_int_equal(size_of_file(STATE), 0);
}

TEST(own_files_are_all_the_files_that_it_makes)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    claim_day(store, "mon");
    assert_string_equal(store->folder, scratch_path("state"));
    error err;
    queue_storage *queues = NULL;
    OK(queue_storage_open(scratch_path(STATE), true, &queues, &err));
    queue_storage_close(queues);
    size_t count = 0;
    for (const char *const *name = list_files("state"); *name; name++)
        count++;
    assert_int_equal(store->own_files.count, count);
    for (size_t i = 0; i < count; i++)
        assert_true(file_exists(store->own_files.items[i]));
}

TEST(a_newer_file_is_refused_untouched)
{
    make_state();
    run_sql(STATE, "PRAGMA user_version = 9999");
    assert_refused_untouched(STATE, "newer");
}

TEST(another_programs_database_is_refused_untouched)
{
    run_sql("shop.db", "PRAGMA journal_mode = WAL; CREATE TABLE orders (id)");
    assert_refused_untouched("shop.db", "another program");
    run_sql("map.db", "PRAGMA application_id = 7; PRAGMA user_version = 1");
    assert_refused_untouched("map.db", "another program");
    assert_false(file_exists("shop.db.lock"));
}

TEST(a_damaged_file_is_refused_untouched)
{
    write_text("notes.txt", "jobs: {}\n");
    assert_refused_untouched("notes.txt", "damaged");
    write_text("byte.txt", "x");
    assert_refused_untouched("byte.txt", "damaged");
    make_state();
    const batchrun_slice sound = read_bytes(STATE);
    write_bytes("cut.db", (batchrun_slice){sound.data, sound.size / 2});
    assert_refused_untouched("cut.db", "damaged");
    char *const wiped = arena_copy(test_pool(), sound.data, sound.size);
    memset(wiped + 4096, 'x', sound.size - 4096);
    write_bytes("wiped.db", (batchrun_slice){wiped, sound.size});
    assert_refused_untouched("wiped.db", "damaged");
}

TEST(a_folder_is_no_state_file)
{
    error err;
    assert_null(repository_open(scratch_path("."), REPOSITORY_WRITE, &err));
    assert_int_equal(err.class, ERROR_USAGE);
    assert_contains(err.message, "not a regular file");
}

TEST(a_lock_that_outlasts_patience_is_transient)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    sqlite_backend_of(store->db)->db.patience = 5 * MILLISECOND;
    error err;
    claim held;
    database other;
    OK(database_open(&other, scratch_path(STATE), false, &err) &&
       database_begin_write(&other, &err));
    assert_false(try_claim(store, "mon", &held, &err));
    assert_int_equal(err.class, ERROR_TRANSIENT);
    database_close(&other);
    assert_int_equal(claim_day(store, "mon").token, 1);
}

TEST(a_checkpoint_that_does_not_fit_names_the_cause_and_keeps_the_last)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    save(store, &held, "one", STATUS_STARTED, 1);
    const step_record large = {
        "one", STATUS_STARTED, {.read = 2}, .checkpoint = text_slice(text_repeat("x", 200000))};
    struct rlimit usual;
    MUST(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max}) == 0);
    error err;
    const bool saved = repository_checkpoint(store, &held, &large, 1, &err);
    MUST(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_false(saved);
    assert_contains(err.hint, "ulimit -f");
    finish(store, held, STATUS_FAILED);
    assert_string_equal(DESCRIBE(store, 0), "1/1 FAILED one:FAILED:1\n");
}

TEST(a_state_file_that_is_deleted_in_use_fails_the_next_write)
{
    repository *const store = open_state(REPOSITORY_WRITE);
    const claim held = claim_day(store, "mon");
    MUST(unlink(STATE) == 0);
    error err;
    assert_false(try_save(store, &held, "one", STATUS_STARTED, 1, &err));
    assert_contains(err.message, "moved or deleted");
}

static bool migrate_to(size_t version, error *err)
{
    static const char *const migrations[] = {
        "CREATE TABLE t (a); INSERT INTO t VALUES (20)",
        "ALTER TABLE t ADD b; UPDATE t SET b = a + 1",
        "UPDATE t SET b = b * 2",
        "UPDATE t SET b = 0",
        "UPDATE missing SET b = 0",
    };
    database db;
    const bool migrated =
        database_open(&db, scratch_path("m.db"), true, err) &&
        schema_migrate(&db, &(database_schema){77, migrations, version, "test"}, err);
    database_close(&db);
    return migrated;
}

TEST(migrations_apply_in_order_once_each_and_all_or_none)
{
    error err;
    OK(migrate_to(1, &err) && migrate_to(3, &err) && migrate_to(3, &err));
    assert_false(migrate_to(5, &err));
    assert_contains(err.message, "missing");
    assert_false(migrate_to(2, &err));
    assert_contains(err.message, "newer");
    assert_int_equal(ask_sql("m.db", "SELECT sum(b) FROM t"), 42);
    assert_int_equal(ask_sql("m.db", "PRAGMA user_version"), 3);
    assert_int_equal(ask_sql("m.db", "PRAGMA application_id"), 77);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(reading_makes_no_file_and_fills_no_empty_one),
        SCRATCH_TEST(own_files_are_all_the_files_that_it_makes),
        SCRATCH_TEST(a_newer_file_is_refused_untouched),
        SCRATCH_TEST(another_programs_database_is_refused_untouched),
        SCRATCH_TEST(a_damaged_file_is_refused_untouched),
        SCRATCH_TEST(a_folder_is_no_state_file),
        SCRATCH_TEST(a_lock_that_outlasts_patience_is_transient),
        SCRATCH_TEST(a_checkpoint_that_does_not_fit_names_the_cause_and_keeps_the_last),
        SCRATCH_TEST(a_state_file_that_is_deleted_in_use_fails_the_next_write),
        SCRATCH_TEST(migrations_apply_in_order_once_each_and_all_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
