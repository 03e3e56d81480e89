/* The sqlite writer: tables, types, modes, bad rows and locks. */
#include "base/clock.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <unistd.h>

#define DB "shop.db"
#define TABLES "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"
#define SKIP(limit) "skip: {limit: " #limit ", rejects: rejects.jsonl}"

static void write_step(const char *columns, const char *rest)
{
    write_text("jobs.yaml", text_format("jobs:\n  load:\n    params: {tag: {default: \"it's\"}}\n"
                                        "    steps:\n      - {name: import, reader: {type: csv, "
                                        "path: in.csv, columns: {%s}}, %s}\n",
                                        columns, rest));
}

static void write_job(const char *writer, const char *rest)
{
    write_step("id: int",
               text_format("writer: {type: sqlite, database: " DB ", %s}, %s", writer, rest));
}

static outcome load(const char *csv)
{
    write_text("in.csv", csv);
    return RUN("jobs.yaml", "load");
}

TEST(a_missing_folder_database_and_table_are_created)
{
    write_step("id: int, price: decimal, paid: bool, day: date",
               "writer: {type: sqlite, database: a/b/new.db, table: 'my \"t\"', key: id}");
    assert_exit(load("id,order,price,paid,day\n7,00501,1.50,true,2027-01-02\n"), 0);
    assert_rows("a/b/new.db", "SELECT name, type, pk FROM pragma_table_info('my \"t\"')",
                "id|INTEGER|1\norder|TEXT|0\nprice|REAL|0\npaid|INTEGER|0\nday|TEXT|0\n");
    assert_rows("a/b/new.db", "SELECT * FROM 'my \"t\"'", "7|00501|1.5|1|2027-01-02\n");
    assert_rows("a/b/new.db", TABLES, "my \"t\"\n");
}

TEST(columns_are_matched_by_name_and_the_journal_mode_stays)
{
    sqlite_file_run(DB, "PRAGMA journal_mode = WAL; CREATE TABLE t (Name, extra DEFAULT 9, id)");
    write_job("table: t", "");
    assert_exit(load("id,name\n1,a\n"), 0);
    assert_rows(DB, "SELECT * FROM t; PRAGMA journal_mode", "a|9|1\nwal\n");
    assert_exit_saying(load("id,nmae\n1,a\n"), 1, "has no column \"nmae\"", "Name, extra, id");
}

TEST(a_value_that_sqlite_would_change_is_a_bad_record)
{
    sqlite_file_run(DB, "CREATE TABLE t (id REAL, price REAL, exact TEXT, zip INTEGER)");
    write_step("id: int, price: decimal, exact: decimal",
               "writer: {type: sqlite, database: " DB ", table: t}, " SKIP(9));
    assert_exit(load("id,price,exact,zip\n1,0.1,12345678901234567890.10,501\n"
                     "2,12345678901234567890.10,1,1\n9007199254740993,1,1,1\n4,1,1,00501\n"
                     "5,1,1,12345678901234567891\n"),
                0);
    assert_rows(DB, "SELECT * FROM t", "1.0|0.1|12345678901234567890.10|501\n");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "would lose"), 4);
}

TEST(the_last_row_of_a_key_wins_an_upsert)
{
    write_job("table: t, mode: upsert, key: id", SKIP(1));
    assert_exit(load("id,name\n1,a\n2,b\n1,c\n"), 0);
    assert_exit(load("id,name\n2,d\n,no key\n3,e\n"), 0);
    assert_rows(DB, "SELECT * FROM t", "1|c\n2|d\n3|e\n");
}

TEST(a_key_that_is_wholly_blank_is_a_bad_record)
{
    const char *const csv = "id,shop,item\n1,a,\n2,,\n3,,b\n4, ,\n";
    write_job("table: one, mode: upsert, key: shop", SKIP(3));
    assert_exit(load(csv), 0);
    write_job("table: two, mode: upsert, key: [shop, item]", SKIP(2));
    assert_exit(load(csv), 0);
    assert_rows(DB, "SELECT id FROM one; SELECT id FROM two ORDER BY id", "1\n1\n3\n");
    write_job("table: one, mode: upsert, key: shop", "");
    assert_exit_saying(load(csv), 1, "in.csv:3", "column \"shop\": a key cannot be blank");
}

TEST(a_failed_chunk_is_undone_and_the_resume_adds_the_rest)
{
    sqlite_file_run(DB,
                    "CREATE TABLE t (id); CREATE TABLE closed (id); INSERT INTO closed VALUES (4);"
                    "CREATE TRIGGER guard AFTER INSERT ON t WHEN new.id IN closed "
                    "BEGIN SELECT raise(FAIL, 'closed'); END");
    write_job("table: t", "chunk: 2");
    assert_exit_saying(load("id\n1\n2\n3\n4\n5\n"), 1, "in.csv:5", "closed");
    assert_rows(DB, "SELECT * FROM t; DELETE FROM closed", "1\n2\n");
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_rows(DB, "SELECT * FROM t", "1\n2\n3\n4\n5\n");
}

TEST(the_skip_limit_counts_reader_and_writer_alike)
{
    sqlite_file_run(DB, "CREATE TABLE t (id CHECK (id != 4))");
    write_job("table: t", "chunk: 2, " SKIP(1));
    assert_exit(load("id\n1\n2\nx\n4\ny\n6\n"), 1);
    assert_rows(DB, "SELECT * FROM t", "1\n2\n");
    write_job("table: t", "chunk: 2, " SKIP(3));
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_rows(DB, "SELECT * FROM t", "1\n2\n6\n");
    assert_counters("jobs.yaml", "load", "COMPLETED read=6 filtered=0 skipped=3 written=3");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), 3);
    assert_contains(read_text("rejects.jsonl"), "is \\\"4\\\": CHECK constraint failed");
}

TEST(the_statements_of_a_record_succeed_or_fail_together)
{
    sqlite_file_run(DB, "CREATE TABLE a (id, tag); CREATE TABLE b (id CHECK (id IN (1, 4)))");
    write_job("sql: \"INSERT INTO a VALUES (:id, :tag); INSERT INTO b VALUES (:id) -- :no\"",
              SKIP(2));
    assert_exit(load("id\n1\n2\n3\n4\n"), 0);
    assert_rows(DB, "SELECT * FROM a; SELECT * FROM b", "1|it's\n4|it's\n1\n4\n");
    assert_exit_saying(load("id,tag\n1,x\n"), 1, ":tag is both a field and a parameter");
    write_job("sql: INSERT INTO b VALUES (1)", "");
    assert_exit(load("id\n7\n8\n"), 0);
    assert_rows(DB, "SELECT count(*) FROM b", "4\n");
}

/* Each definition refuses the rows whose `n` is 0, in a way of its own. */
TEST(bad_rows_are_isolated_whatever_refuses_them)
{
    static const char *const definitions[] = {
        "CREATE TABLE t (id, n INT CHECK (n))",
        "CREATE TABLE t (id, n INT); CREATE UNIQUE INDEX u ON t (n) WHERE n = 0;"
        "INSERT INTO t VALUES (0, 0)",
        "CREATE TABLE t (id, n INT, g AS (nullif(n, 0)) NOT NULL ON CONFLICT ROLLBACK)",
        "CREATE TABLE t (id, n INT, g AS (nullif(n, 0)) NOT NULL ON CONFLICT FAIL)",
        "CREATE TABLE t (id, n INT REFERENCES p)",
        "CREATE TABLE t (id, n INT REFERENCES p DEFERRABLE INITIALLY DEFERRED)",
        "CREATE TABLE t (id, n INT); CREATE TRIGGER g AFTER INSERT ON t BEGIN "
        "INSERT OR IGNORE INTO p VALUES (1); SELECT raise(FAIL, 'zero') WHERE NOT new.n; END",
    };
    random_source dice = {7};
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        remove_tree(DB);
        sqlite_file_run(DB, "CREATE TABLE p (n INTEGER PRIMARY KEY); INSERT INTO p VALUES (1)");
        sqlite_file_run(DB, definitions[i]);
        const char *csv = "id,n\n", *expected = "";
        size_t bad = 0;
        for (unsigned id = 1; id <= 1000; id++) {
            const bool good = id != 500 && random_below(&dice, i % 2 ? 8 : 400);
            csv = text_format("%s%u,%d\n", csv, id, good);
            expected = good ? text_format("%s%u\n", expected, id) : expected;
            bad += !good;
        }
        write_job("table: t", SKIP(1000));
        assert_exit(load(csv), 0);
        assert_rows(DB, "SELECT id FROM t WHERE id", expected);
        assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), bad);
    }
}

TEST(a_strict_table_refuses_one_row_of_a_bulk)
{
    sqlite_file_run(DB, "CREATE TABLE t (id INT, n INT) STRICT");
    write_job("table: t", SKIP(1));
    const char *const good = text_repeat("1,2\n", 300);
    assert_exit(load(text_format("id,n\n%s1,two\n%s", good, good)), 0);
    assert_rows(DB, "SELECT count(*), sum(n) FROM t", "600|1200\n");
}

TEST(a_trigger_that_rolls_back_loses_nothing)
{
    sqlite_file_run(DB, "CREATE TABLE t (id); CREATE TRIGGER guard BEFORE INSERT ON t WHEN "
                        "new.id = 4 BEGIN SELECT raise(ROLLBACK, 'not four'); END");
    write_job("table: t", "chunk: 2, " SKIP(1));
    assert_exit_saying(load("id\n1\n2\n3\n4\n5\n"), 1, "not four", "ABORT");
    sqlite_file_run(DB, "DROP TRIGGER guard");
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_rows(DB, "SELECT * FROM t", "1\n2\n3\n4\n5\n");
}

TEST(replace_keeps_the_old_rows_until_the_end_and_the_definitions_for_good)
{
    sqlite_file_run(
        DB, "CREATE TABLE t (id INTEGER PRIMARY KEY CHECK (t.id < 9), name, boss INT "
            "REFERENCES t); CREATE UNIQUE INDEX names ON t (lower(name));"
            "CREATE VIEW v AS SELECT id, name FROM t; CREATE VIRTUAL TABLE f USING fts5 (name);"
            "CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO f VALUES (new.name); END;"
            "CREATE TABLE child (id REFERENCES t); INSERT INTO t VALUES (1, 'old', NULL);"
            "INSERT INTO child VALUES (1)");
    const char *const definitions = sqlite_file_run(DB, "SELECT sql FROM sqlite_master");
    write_job("table: t, mode: replace", "chunk: 1");
    assert_exit(load("id,name,boss\n2,a,2\n1,b,2\n3,A,1\n9,c,1\n"), 1);
    assert_rows(DB, "SELECT * FROM v", "1|old\n");
    write_job("table: t, mode: replace", "chunk: 1, " SKIP(2));
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_rows(DB, "SELECT * FROM v ORDER BY id; SELECT count(*) FROM f", "1|b\n2|a\n3\n");
    assert_rows(DB, "SELECT sql FROM sqlite_master", definitions);
    assert_exit_saying(load("id,name,boss\n2,a,2\n"), 1, "FOREIGN KEY");
    assert_rows(DB, "SELECT * FROM v ORDER BY id", "1|b\n2|a\n");
    write_text("in.csv", "id,name,boss\n1,c,1\n");
    assert_exit(RUN("jobs.yaml", "load", "--fresh"), 0);
    assert_rows(DB, "SELECT * FROM v", "1|c\n");
    assert_rows(DB, "SELECT sql FROM sqlite_master", definitions);
}

TEST(replace_does_not_cascade_into_another_table)
{
    sqlite_file_run(DB, "CREATE TABLE t (id PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE "
                        "child (id REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1)");
    write_job("table: t, mode: replace", "");
    assert_exit_saying(load("id\n1\n"), 1, "ON DELETE CASCADE", "upsert");
    assert_rows(DB, "SELECT * FROM child", "1\n");
}

TEST(an_empty_feed_empties_a_table_unless_rows_are_expected)
{
    write_job("table: t, mode: replace", "");
    assert_exit(load("id,name\n1,a\n"), 0);
    write_job("table: t, mode: replace", "expect: {min_read: 1}");
    assert_exit(load("id,name\n"), 1);
    assert_rows(DB, "SELECT * FROM t", "1|a\n");
    write_job("table: t, mode: replace", "");
    assert_exit(RUN("jobs.yaml", "load"), 0);
    assert_rows(DB, "SELECT * FROM t; " TABLES, "t\n");
}

TEST(an_old_position_never_passes_over_rows)
{
    write_job("table: t, mode: upsert, key: id", "chunk: 1");
    assert_exit(load("id\n1\n2\nx\n"), 1);
    remove_tree(".batchrun");
    assert_exit(load("id\n3\n4\n5\n"), 0);
    assert_rows(DB, "SELECT * FROM t", "1\n2\n3\n4\n5\n");
}

TEST(two_writers_share_one_file_under_two_names)
{
    MUST(symlink(".", "here") == 0);
    write_step("id: int", "chunk: 2, writers: [{type: sqlite, database: " DB ", table: odd, "
                          "where: id % 2}, {type: sqlite, database: here/" DB ", table: t}]");
    assert_exit(load("id\n1\n2\n3\n"), 0);
    assert_rows(DB, "SELECT * FROM odd; SELECT * FROM t; " TABLES, "1\n3\n1\n2\n3\nodd\nt\n");
}

TEST(a_lock_is_waited_for_and_then_is_transient)
{
    sqlite3 *const holder = sqlite_file_hold(DB, "CREATE TABLE t (id); BEGIN IMMEDIATE");
    write_job("table: t, lock_timeout: 10ms", "");
    assert_exit_saying(load("id\n1\n"), 1, "locked by another program");
    write_job("table: t", "");
    process *running = START("jobs.yaml", "load");
    assert_false(process_ends_within(running, 300 * MILLISECOND));
    assert_int_equal(process_kill(running, SIGTERM).signal, SIGTERM);
    write_job("table: t, lock_timeout: 10ms", "retry: {attempts: 1000, delay: 10ms}");
    running = START("jobs.yaml", "load");
    assert_false(process_ends_within(running, 200 * MILLISECOND));
    sqlite3_close(holder);
    assert_exit(process_wait(running), 0);
    assert_rows(DB, "SELECT * FROM t", "1\n");
}

TEST(a_reader_that_never_leaves_does_not_make_the_cache_grow)
{
    sqlite3 *const holder = sqlite_file_hold(DB, "CREATE TABLE t (id, s); BEGIN; SELECT * FROM t");
    write_job("table: t, lock_timeout: 10ms", "expect: {min_read: 1}");
    const char *const row = text_format("1,%s\n", text_repeat("x", 1000));
    write_text("in.csv", text_format("id,s\n%s", text_repeat(row, 50000)));
    const outcome ended = RUN_WITH((launch){.measure_memory = true}, "jobs.yaml", "load");
    sqlite3_close(holder);
    assert_exit_saying(ended, 1, "locked by another program");
    if (!SANITIZED)
        assert_in_range(ended.peak_memory, 1, 40 * MIB);
}

TEST(the_state_file_and_other_files_are_refused)
{
    write_step("id: int", "writer: {type: sqlite, database: .batchrun/state.db, table: t}");
    assert_contains(load("id\n1\n").err, "state file");
    remove_tree(".batchrun");
    write_text(DB, text_repeat("not a database\n", 100));
    write_job("table: t", "");
    assert_contains(load("id\n1\n").err, "not a SQLite database");
    assert_file_text(DB, text_repeat("not a database\n", 100));
}

TEST(wrong_options_are_refused_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"table: t, mode: upsert", "needs a key"},
        {"table: t, sql: SELECT 1", "exactly one of"},
        {"table: t, key: id, fields: [name]", "not among the fields"},
        {"sql: INSERT INTO t VALUS (:id)", "syntax error"},
        {"sql: DELETE FROM t; COMMIT", "transaction"},
        {"sql: 'INSERT INTO t VALUES (?)'", ":name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_job(cases[i][0], "");
        assert_exit_saying(load("id\n1\n"), 2, cases[i][1]);
    }
    assert_false(file_exists(DB));
}

TEST(a_replacement_keeps_checks_that_use_our_functions_or_double_quotes)
{
    write_text("make.yaml",
               "jobs: {make: {steps: [{name: s, tasklet: {type: sql, database: " DB ", sql: "
               "\"CREATE TABLE t (id, s CHECK (s REGEXP '^a') CHECK (s != \\\"ax\\\"))\"}}]}}");
    assert_exit(RUN("make.yaml", "make"), 0);
    write_job("table: t, mode: replace", SKIP(2));
    assert_exit(load("id,s\n1,ab\n2,b\n3,ax\n"), 0);
    assert_rows(DB, "SELECT * FROM t", "1|ab\n");
}

TEST(a_trigger_with_text_in_double_quotes_is_named)
{
    sqlite_file_run(DB, "CREATE TABLE t (id); CREATE TABLE log (m); CREATE TRIGGER note AFTER "
                        "INSERT ON t BEGIN INSERT INTO log VALUES (\"it's new\"); END");
    write_job("table: t", "");
    assert_exit_saying(load("id\n1\n"), 1, "the trigger note has \"it's new\"", "single quotes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_missing_folder_database_and_table_are_created),
        SCRATCH_TEST(columns_are_matched_by_name_and_the_journal_mode_stays),
        SCRATCH_TEST(a_value_that_sqlite_would_change_is_a_bad_record),
        SCRATCH_TEST(the_last_row_of_a_key_wins_an_upsert),
        SCRATCH_TEST(a_key_that_is_wholly_blank_is_a_bad_record),
        SCRATCH_TEST(a_failed_chunk_is_undone_and_the_resume_adds_the_rest),
        SCRATCH_TEST(the_skip_limit_counts_reader_and_writer_alike),
        SCRATCH_TEST(the_statements_of_a_record_succeed_or_fail_together),
        SCRATCH_TEST(bad_rows_are_isolated_whatever_refuses_them),
        SCRATCH_TEST(a_strict_table_refuses_one_row_of_a_bulk),
        SCRATCH_TEST(a_trigger_that_rolls_back_loses_nothing),
        SCRATCH_TEST(replace_keeps_the_old_rows_until_the_end_and_the_definitions_for_good),
        SCRATCH_TEST(replace_does_not_cascade_into_another_table),
        SCRATCH_TEST(an_empty_feed_empties_a_table_unless_rows_are_expected),

        SCRATCH_TEST(an_old_position_never_passes_over_rows),
        SCRATCH_TEST(two_writers_share_one_file_under_two_names),
        SCRATCH_TEST(a_lock_is_waited_for_and_then_is_transient),
        SCRATCH_TEST(a_reader_that_never_leaves_does_not_make_the_cache_grow),
        SCRATCH_TEST(the_state_file_and_other_files_are_refused),
        SCRATCH_TEST(wrong_options_are_refused_before_anything_runs),
        SCRATCH_TEST(a_replacement_keeps_checks_that_use_our_functions_or_double_quotes),
        SCRATCH_TEST(a_trigger_with_text_in_double_quotes_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
