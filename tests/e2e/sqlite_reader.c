/* The sqlite reader: paging by key, bad values and the high-water mark. */
#include "support/sqlite_file.h"
#include "support/support.h"

#define DB "shop.db"
#define TO_CSV "writer: {type: csv, path: 'out-${instance}.csv'}"

static outcome export(const char *reader, const char *rest)
{
    write_text("jobs.yaml",
               text_format("jobs:\n  export:\n    params: {least: {type: int, default: 0}}\n"
                           "    steps:\n      - {name: read, reader: {type: sqlite, database: " DB
                           ", %s}, %s}\n",
                           reader, rest));
    return RUN("jobs.yaml", "export");
}

TEST(a_table_is_read_in_the_order_of_its_rowid)
{
    sqlite_file_run(DB, "CREATE TABLE t (n, s)");
    assert_exit(export("table: t", TO_CSV), 0);
    assert_file_text("out-1.csv", "n,s\n");
    sqlite_file_run(DB, "INSERT INTO t VALUES (3, 'é'), (0.1, '00501'), (NULL, 'a,b')");
    assert_exit(export("table: t", "chunk: 2, " TO_CSV), 0);
    assert_file_text("out-2.csv", "n,s\n3,é\n0.1,00501\n,\"a,b\"\n");
}

TEST(keys_of_every_type_that_tie_give_every_row_once)
{
    static const char *const keys[] = {"1",
                                       "1.0",
                                       "2",
                                       "-7",
                                       "0.1",
                                       "1e300",
                                       "9e999",
                                       "-9e999",
                                       "''",
                                       "'a'",
                                       "'A'",
                                       "'a '",
                                       "'it''s'",
                                       "''''",
                                       "', '",
                                       "x''",
                                       "x'00ff'",
                                       "CAST(x'ff' AS TEXT)",
                                       "CAST(x'610062' AS TEXT)",
                                       "9007199254740993",
                                       "9007199254740992"};
    static const char *const collations[] = {"BINARY", "NOCASE", "RTRIM"};
    random_source dice = {3};
    for (unsigned round = 1; round <= 6; round++) {
        const char *sql = text_format(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id, a COLLATE %s, b);", collations[round % 3]);
        for (unsigned id = 0; id < 120; id++)
            sql = text_format("%sINSERT INTO t VALUES (%u, %s, %s);", sql, id,
                              RANDOM_PICK(&dice, keys), RANDOM_PICK(&dice, keys));
        sqlite_file_run(DB, sql);
        const char *const key = round % 2 ? "a" : "a, b";
        assert_exit(export(text_format("query: 'SELECT id, a, b FROM t', key: [%s]", key),
                           text_format("chunk: %u, skip: {limit: 120, rejects: bad.jsonl}, writer: "
                                       "{type: csv, path: out.csv, fields: [id]}",
                                       round)),
                    0);
#define FIT(x) "typeof(" x ") != 'blob' AND hex(" x ") != 'FF' AND " x " NOT IN (9e999, -9e999)"
        const char *const good = sqlite_file_run(
            DB, text_format("SELECT id FROM t WHERE " FIT("a") " AND " FIT("b") " ORDER BY %s, id",
                            key));
        assert_file_text("out.csv", text_format("id\n%s", good));
        assert_int_equal(text_count(read_text("bad.jsonl"), "\n"), 120 - text_count(good, "\n"));
    }
}

TEST(a_job_may_update_the_column_that_it_filters_on)
{
    sqlite_file_run(DB, "CREATE TABLE t (id, k, done DEFAULT 0);"
                        "INSERT INTO t (id, k) VALUES (1, 1), (2, 2), (3, 2), (4, 3), (5, 4)");
    assert_exit(
        export("query: 'SELECT id, k FROM t WHERE NOT done AND id > :least; -- end', key: k",
               "chunk: 2, writer: {type: sqlite, database: " DB
               ", sql: 'UPDATE t SET done = done + 1 WHERE id = :id'}"),
        0);
    assert_rows(DB, "SELECT done FROM t", "1\n1\n1\n1\n1\n");
}

TEST(rows_that_the_job_adds_are_not_read)
{
    sqlite_file_run(DB, "CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3)");
    assert_exit(export("table: t", "chunk: 1, writer: {type: sqlite, database: " DB ", table: t}"),
                0);
    assert_rows(DB, "SELECT n FROM t", "1\n2\n3\n1\n2\n3\n");
}

TEST(a_bad_value_names_its_key_and_a_resume_goes_on_from_there)
{
    sqlite_file_run(DB,
                    "CREATE TABLE t (id, s); INSERT INTO t VALUES (1, 'a'), (2, x'00'), (3, 'c')");
    assert_exit_saying(export("table: t, key: id", "chunk: 1, " TO_CSV), 1, "id = 2",
                       "column \"s\" holds a blob");
    sqlite_file_run(DB, "UPDATE t SET s = 'b' WHERE id = 2; INSERT INTO t VALUES (4, 'late')");
    assert_exit(RUN("jobs.yaml", "export"), 0);
    assert_file_text("out-1.csv", "id,s\n1,a\n2,b\n3,c\n");
}

TEST(an_incremental_reader_gives_only_what_is_new)
{
    const char *const reader =
        "query: 'SELECT * FROM t WHERE n > :least', key: day, incremental: true";
    sqlite_file_run(DB, "CREATE TABLE t (day, n); INSERT INTO t VALUES ('01-02', 1), ('01-02', 2)");
    assert_exit(export(reader, TO_CSV), 0);
    assert_exit(export(reader, TO_CSV), 0);
    sqlite_file_run(DB, "INSERT INTO t VALUES ('01-03', 3)");
    assert_exit(export(reader, TO_CSV), 0);
    assert_contains(RUN("status", "jobs.yaml", "export").out, "'01-03'");
    assert_exit(RUN("jobs.yaml", "export", "least=1"), 0);
    assert_file_text("out-1.csv", "day,n\n01-02,1\n01-02,2\n");
    assert_file_text("out-2.csv", "day,n\n");
    assert_file_text("out-3.csv", "day,n\n01-03,3\n");
    assert_file_text("out-4.csv", "day,n\n01-02,2\n01-03,3\n");
    assert_exit(export(reader, "writer: {type: csv, path: same.csv}"), 2);
}

TEST(what_cannot_be_paged_is_refused)
{
    assert_exit_saying(export("table: t", TO_CSV), 1, "does not exist");
    assert_false(file_exists(DB));
    sqlite_file_run(DB, "CREATE TABLE t (k, s); INSERT INTO t VALUES (1, 1), (NULL, 2)");
    assert_exit_saying(export("table: t, key: k", TO_CSV), 1, "\"k\" is NULL");
    assert_exit_saying(export("table: t, key: kk", TO_CSV), 1, "no such column", "kk");
    assert_exit_saying(export("query: SELECT * FROM t", TO_CSV), 2, "needs a key");
    sqlite_file_run(DB,
                    "DELETE FROM t; WITH n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 100)"
                    "INSERT INTO t SELECT 7, hex(zeroblob(50000)) FROM n");
    assert_exit_saying(export("table: t, key: k", TO_CSV), 1, "have the key 7");
}

TEST(a_table_that_leaves_no_room_for_its_key_is_refused_as_too_wide)
{
    sqlite_file_run(DB,
                    text_format("CREATE TABLE t AS SELECT 0%s", run_shell("seq -f ,%%g 1999").out));
    assert_exit_saying(export("table: t", TO_CSV), 1, "2000 columns", "selects fewer columns");
}

TEST(a_source_without_a_rowid_is_refused_and_never_taken_for_empty)
{
    sqlite_file_run(DB, "CREATE TABLE t (n PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES (1);"
                        "CREATE TABLE u AS SELECT * FROM t; CREATE VIEW v AS SELECT * FROM u");
    for (const char *const *source = LIST("table: t", "table: v", "table: v, key: [n, rowid]",
                                          "query: SELECT n FROM u, key: rowid");
         *source; source++) {
        remove_tree(".batchrun");
        assert_exit_saying(export(*source, TO_CSV), 1, "rowid exists only for most tables");
    }
}

TEST(a_table_that_was_made_anew_below_the_mark_fails_until_the_mark_is_dropped)
{
    for (const char *const *rest = LIST(TO_CSV, TO_CSV ", partition: {by: keys, count: 2}"); *rest;
         rest++) {
        remove_tree(".batchrun");
        assert_exit(run_shell("rm -f out-*.csv"), 0);
        sqlite_file_run(DB, "DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER PRIMARY KEY); "
                            "INSERT INTO t VALUES (70)");
        assert_exit(export("table: t, incremental: true", *rest), 0);
        sqlite_file_run(DB, "DELETE FROM t");
        assert_exit(RUN("jobs.yaml", "export"), 0);
        sqlite_file_run(DB, "INSERT INTO t VALUES (1), (9)");
        assert_exit_saying(RUN("jobs.yaml", "export"), 1, "greatest key is 9", "mark 70",
                           "--fresh --force");
        assert_exit(RUN("jobs.yaml", "export", "--fresh"), 1);
        for (const char *const *expected = LIST("id\n1\n9\n", "id\n", "id\n10\n"); *expected;
             expected++) {
            if (!expected[1])
                sqlite_file_run(DB, "INSERT INTO t VALUES (10)");
            const json_t *const report = report_parse(
                assert_exit(RUN("jobs.yaml", "export", "--fresh", "--force", "--json"), 0).out);
            assert_file_text(text_format("out-%d.csv", (int)report_number(report, "instance")),
                             *expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_table_is_read_in_the_order_of_its_rowid),
        SCRATCH_TEST(keys_of_every_type_that_tie_give_every_row_once),
        SCRATCH_TEST(a_job_may_update_the_column_that_it_filters_on),
        SCRATCH_TEST(rows_that_the_job_adds_are_not_read),
        SCRATCH_TEST(a_bad_value_names_its_key_and_a_resume_goes_on_from_there),
        SCRATCH_TEST(an_incremental_reader_gives_only_what_is_new),
        SCRATCH_TEST(what_cannot_be_paged_is_refused),
        SCRATCH_TEST(a_table_that_leaves_no_room_for_its_key_is_refused_as_too_wide),
        SCRATCH_TEST(a_source_without_a_rowid_is_refused_and_never_taken_for_empty),
        SCRATCH_TEST(a_table_that_was_made_anew_below_the_mark_fails_until_the_mark_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
