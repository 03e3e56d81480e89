/* The map processor's parser and vector operators, against a table in plain SQLite. */
#include "components/components.h"
#include "fuzz/reading.h"

#include <math.h>
#include <sqlite3.h>

/* What is slow, differs from one call to the next, or exists on only one of the two sides. */
#define PASSED_OVER                                                                                \
    "(?i)select|values|random|blob|printf|format|load_|current_|date|time|julian|epoch|changes|"   \
    "rowid|oid|fts|sqlite_|json|->|regexp|_file|_line|record"

static const char rows[] =
    "[{\"i\":7,\"j\":2,\"x\":2.5,\"s\":\"Pear \",\"t\":\"p%\"},"
    "{\"i\":-9223372036854775808,\"j\":-1,\"x\":-0.125,\"s\":\"\",\"t\":\"_\"},"
    "{\"i\":9007199254740993,\"j\":0,\"x\":1e300,\"s\":\"é字a\",\"t\":\"12\"},"
    "{\"i\":null,\"j\":3,\"x\":null,\"s\":null,\"t\":\"[a-z]*\"},"
    "{\"i\":0,\"j\":null,\"x\":10.0,\"s\":\" 1.5e1x\",\"t\":null}]";

static sqlite3 *open_table(void)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    const char *const script = text_format(
        "CREATE TABLE r(i INTEGER, j INTEGER, x REAL, s TEXT, t TEXT); INSERT INTO r SELECT "
        "value->>'i', value->>'j', value->>'x', value->>'s', value->>'t' FROM json_each('%s')",
        rows);
    assert_int_equal(sqlite3_exec(db, script, NULL, NULL, NULL), SQLITE_OK);
    return db;
}

/* NULL for a value that makes a bad record. */
static json_t *value_of(sqlite3_stmt *row)
{
    switch (sqlite3_column_type(row, 0)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, 0));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(row, 0));
    case SQLITE_TEXT: {
        const char *const text = (const char *)sqlite3_column_text(row, 0);
        return json_stringn(text, (size_t)sqlite3_column_bytes(row, 0));
    }
    default:
        return NULL;
    }
}

static void compare_with_sqlite(reading found, const char *text)
{
    sqlite3 *const db = open_table();
    sqlite3_stmt *row = NULL;
    const char *const query = text_format("SELECT (%s\n) FROM r WHERE rowid = ?", text);
    if (sqlite3_prepare_v2(db, query, -1, &row, NULL) != SQLITE_OK)
        FAIL("SQLite refuses %s: %s", text, sqlite3_errmsg(db));
    json_t *const records = json_loads(found.records.data, JSON_ALLOW_NUL, NULL);
    size_t kept = 0;
    for (size_t number = 1; number <= text_count(rows, "{"); number++) {
        sqlite3_bind_int64(row, 1, (int64_t)number);
        json_t *const expected = sqlite3_step(row) == SQLITE_ROW ? value_of(row) : NULL;
        if (expected &&
            !json_equal(json_object_get(json_array_get(records, kept++), "v"), expected))
            FAIL("%s is %s in row %zu, but the records are %s", text,
                 json_dumps(expected, JSON_ENCODE_ANY), number, found.records.data);
        json_decref(expected);
        sqlite3_reset(row);
    }
    assert_int_equal(json_array_size(records), kept);
    json_decref(records);
    sqlite3_finalize(row);
    sqlite3_close(db);
}

static void run(fuzz_input input)
{
    const char *const text = input.text.data;
    if (!fuzz_is_text(input.text) || fuzz_matches(PASSED_OVER "|[\\x{85}\\x{2028}\\x{2029}]", text))
        return;
    json_t *const options = json_pack("{s{ss}}", "fields", "v", text);
    char *const yaml = json_dumps(options, 0);
    const reading_setup setup = {
        {&json_reader, "{path: in, columns: {i: int, j: int, x: decimal, s: text, t: text}}"},
        .processor = {&map_processor, arena_text(test_pool(), yaml)}};
    free(yaml);
    json_decref(options);
    const reading found = reading_of(setup, text_slice(rows));
    if (found.error && !found.refused)
        FAIL("%s passes the check, and then fails: %s", text, found.error);
    if (!found.refused)
        compare_with_sqlite(found, text);
}

const fuzz_target expression_target = {
    "expression", run,
    LIST("00i + j * 2 - x / 4 % 3", "00i / j >= 1.5e0 and not s like t or x is null",
         "00case when i between -1 and 0x10 then 'a''b' else upper(trim(s)) || lower(t) end",
         "00coalesce(nullif(j, 0), abs(-i), round(x * 1.19, 2))",
         "00iif(s glob t, length(substr(s, -2, j)), ifnull(\"i\", 9223372036854775807))",
         "00j not in (1, 2.0, null) is not true /* note */", "00case j when 2 then +x else ~i end",
         "00cast(s as real) <> i << 1 -- note", "00s collate nocase == 'PEAR ' notnull",
         "00s not like '%a\\_' escape '\\' and [t] < `s`", "00i +\xEF\xBB\xBF$3")};
