/* A load with bad rows, killed anywhere, leaves every row and every reject exactly once. The
 * harness compares files, so each job ends by exporting its tables. */
#include "base/buffer.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define TABLE "CREATE TABLE t (id INT, n INT CHECK (n)%s);"
#define WRITER(database, rest) "{type: sqlite, database: " database ", " rest "}"
#define SEVERAL                                                                                    \
    WRITER("a.db", "table: t")                                                                     \
    ", " WRITER("b.db", "table: t, mode: replace, where: n") ", {type: csv, path: c.csv, where: "  \
                                                             "n}"
#define IN_STEP "chunk: 3, checkpoint: chunk" /* so that no commit is in the background */
#define EXPORT(name)                                                                               \
    "      - {name: export-" name ", reader: {type: sqlite, database: " name ".db, table: t},"     \
    " writer: {type: csv, path: " name ".csv}}\n"

typedef struct {
    const char *writers;
    const char *key; /* added to the table's definition */
    bool replaces, several, expects;
} scenario;

static const scenario scenarios[] = {
    {.writers = WRITER("a.db", "table: t"), ""},
    {.writers = WRITER("a.db", "table: t, mode: upsert, key: id"), ", UNIQUE (id)"},
    {.writers = WRITER("a.db", "table: t, mode: replace"), "", .replaces = true},
    {.writers = WRITER("a.db", "sql: 'INSERT INTO t VALUES (:id, 1); "
                               "UPDATE t SET n = :n WHERE rowid = last_insert_rowid()'"),
     ""},
    {.writers = SEVERAL, "", .several = true},
    {.writers = SEVERAL, "", .several = true, .expects = true},
};

/* Of each seven rows, the reader refuses one and the table another. Returns the good ones. */
static const char *write_feed(unsigned rows, size_t *bad)
{
    buffer feed = {0}, good = {0};
    buffer_add(&feed, "id,n\n", 5);
    for (unsigned id = 1; id <= rows; id++) {
        const char *const n = id % 7 == 2 ? "x" : id % 7 == 4 ? "0" : "1";
        const char *const line = text_format("%u,%s\n", id, n);
        buffer_add_text(&feed, line);
        buffer_add(&good, line, *n == '1' ? strlen(line) : 0);
        *bad += *n != '1';
    }
    write_bytes("in.csv", buffer_slice(&feed));
    const char *const expected = arena_copy(test_pool(), good.data, good.size);
    buffer_free(&feed);
    buffer_free(&good);
    return expected;
}

/* A step that fails publishes its rejects so far, which the harness would take for a torn file. */
static crash_job set_up(const scenario *with, const char *pace, bool may_fail)
{
    for (const char *const *path = list_files("."); *path; path++)
        if (strcmp(*path, "in.csv") != 0)
            remove_tree(*path);
    sqlite_file_run("a.db", text_format(TABLE "INSERT INTO t VALUES (0, 1)", with->key));
    write_text("b.db", "");
    write_text("jobs.yaml",
               text_format("jobs:\n  load:\n    steps:\n"
                           "      - {name: import, %s, writers: [%s],%s"
                           " reader: {type: csv, path: in.csv, columns: {id: int, n: int}},"
                           " skip: {limit: 100000, rejects: rejects.jsonl}}\n" EXPORT("a") "%s",
                           pace, with->writers, with->expects ? " expect: {min_read: 1}," : "",
                           with->several ? EXPORT("b") : ""));
    static const char *const arguments[] = {"jobs.yaml", "load", NULL};
    static const char *const outputs[] = {"b.csv", "c.csv", "a.csv", "rejects.jsonl", NULL};
    if (may_fail)
        write_text("rejects.jsonl", "");
    static const char *const export_only[] = {"a.csv", NULL};
    return (crash_job){arguments, may_fail ? export_only : with->several ? outputs : outputs + 2};
}

static void check_outputs(const scenario *with, const char *good, size_t bad)
{
    assert_file_text("a.csv", text_format("id,n\n%s%s", with->replaces ? "" : "0,1\n", good));
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), bad);
    assert_rows("a.db", "SELECT name FROM sqlite_master WHERE name LIKE 'batchrun%'", "");
    if (with->several) {
        assert_file_text("b.csv", text_format("id,n\n%s", good));
        assert_same_files("c.csv", "b.csv");
    }
}

/* Most calls are SQLite's writes of pages, all alike to a resume, so a sample of them will do. What
 * a resume finds changes from one sync to the next. */
static void spoil_calls(const scenario *with, fault_kind kind)
{
    size_t bad = 0;
    const char *const good = write_feed(6, &bad);
    crash_at_some_calls(set_up(with, IN_STEP, kind != FAULT_KILL), kind, "sync", 1);
    check_outputs(with, good, bad);
    crash_at_some_calls(set_up(with, IN_STEP, kind != FAULT_KILL), kind, NULL, 17);
    check_outputs(with, good, bad);
}

TEST(a_load_survives_a_kill_at_every_sync)
{
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        spoil_calls(&scenarios[i], FAULT_KILL);
}

TEST(a_load_survives_a_full_disk_and_an_error_at_every_sync)
{
    spoil_calls(&scenarios[0], FAULT_FULL);
    spoil_calls(&scenarios[2], FAULT_EIO);
}

TEST(a_load_survives_kills_at_random_instants)
{
    size_t bad = 0;
    const char *const good = write_feed(5000, &bad);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        crash_at_random(set_up(&scenarios[i], "chunk: 500, checkpoint: 1ms", false), 12, i + 1);
        check_outputs(&scenarios[i], good, bad);
    }
}

TEST(a_script_runs_once_despite_a_kill_at_every_sync)
{
    sqlite_file_run("a.db", "CREATE TABLE t (n); INSERT INTO t VALUES (0)");
    write_text("jobs.yaml", "jobs:\n  add:\n    steps:\n      - {name: add, tasklet: {type: sql, "
                            "database: a.db, sql: UPDATE t SET n = n + 1}}\n" EXPORT("a"));
    crash_at_some_calls((crash_job){LIST("jobs.yaml", "add"), LIST("a.csv")}, FAULT_KILL, "sync",
                        1);
    assert_file_text("a.csv", "n\n1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_load_survives_a_kill_at_every_sync),
        SCRATCH_TEST(a_load_survives_a_full_disk_and_an_error_at_every_sync),
        SCRATCH_TEST(a_load_survives_kills_at_random_instants),
        SCRATCH_TEST(a_script_runs_once_despite_a_kill_at_every_sync),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
