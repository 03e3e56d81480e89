/* Random expressions over edge values must give what plain SQLite gives for a row of a table. */

#include "base/buffer.h"
#include "support/support.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>

#define ROWS 300
#define EXPRESSIONS_PER_FILE 25
#define FILES (SANITIZED ? 2 : 8)

static const char *const integers[] = {"0",
                                       "1",
                                       "-1",
                                       "2",
                                       "3",
                                       "5",
                                       "-7",
                                       "10",
                                       "100",
                                       "2147483648",
                                       "4294967298",
                                       "3037000500",
                                       "9007199254740992",
                                       "9007199254740993",
                                       "9223372036854775807",
                                       "-9223372036854775808"};
static const char *const decimals[] = {"0",
                                       "0.0",
                                       "1",
                                       "0.5",
                                       "-0.5",
                                       "1.5",
                                       "2.5",
                                       "0.125",
                                       "2.675",
                                       "1.005",
                                       "-0.001",
                                       "10.00",
                                       "0.49999999999999",
                                       "99999999999.995",
                                       "4503599627370497",
                                       "9007199254740992",
                                       "1e300"};
static const char *const texts[] = {"",          " ",
                                    "a",         "A",
                                    "ab",        " ab ",
                                    "paid",      "Paid",
                                    "paid ",     "10",
                                    "5",         "1.5x",
                                    "%",         "a_",
                                    "*a*",       "é",
                                    "Éa",        "日本語",
                                    "abcdefgh",  "abcdefghi",
                                    "abcdefghj", "abcdefghijklmnopq",
                                    "@[`{"};

static const char *random_cell(random_source *dice, char type)
{
    if (random_below(dice, 10) == 0)
        return NULL;
    const bool edge = random_below(dice, 3) == 0;
    if (type == 't')
        return RANDOM_PICK(dice, texts);
    if (type == 'i')
        return edge ? RANDOM_PICK(dice, integers)
                    : text_format("%d", (int)random_below(dice, 30) - 9);
    return edge ? RANDOM_PICK(dice, decimals)
                : text_format("%d.%0*zu", (int)random_below(dice, 2000) - 500,
                              2 + (int)random_below(dice, 2), random_below(dice, 1000));
}

/* In a form, N is a number, T is text and M is either, hidden from the check of types. Many forms
 * have no brackets, to try precedence. */
static const char *const number_forms[] = {"N + N",
                                           "N - N",
                                           "N * N",
                                           "N / N",
                                           "N % N",
                                           "(N)",
                                           "- N",
                                           "abs(N)",
                                           "round(N)",
                                           "round(N, 2)",
                                           "round(N * N, 2)",
                                           "round(N, N)",
                                           "N = N",
                                           "N != N",
                                           "N < N",
                                           "N <= N",
                                           "N > N",
                                           "N >= N",
                                           "(T = T)",
                                           "(T <> T)",
                                           "(T < T)",
                                           "(T >= T)",
                                           "N and N",
                                           "N or N",
                                           "not N",
                                           "N is null",
                                           "N is not N",
                                           "N notnull",
                                           "N not null",
                                           "(T is T)",
                                           "(T isnull)",
                                           "N is true",
                                           "N is not (false)",
                                           "N in (N, N)",
                                           "N not in (1, 2.5, null)",
                                           "(T in (T, 'paid', T))",
                                           "N between (N) and N",
                                           "N not between 1 and N",
                                           "(T between T and T)",
                                           "length(T)",
                                           "case when N then N when N then N end",
                                           "case N when N then N else N end",
                                           "iif(N, N, N)",
                                           "coalesce(N, N, N)",
                                           "ifnull(N, N)",
                                           "nullif(N, N)",
                                           "(T like T)",
                                           "(T not like '%a%')",
                                           "(T glob T)",
                                           "(M < M)",
                                           "(M + M)",
                                           "length(M)",
                                           "max(N, N)",
                                           "N & N",
                                           "(M and M)"};
static const char *const text_forms[] = {"T || T",
                                         "(T || (N))",
                                         "lower(T)",
                                         "upper(T)",
                                         "trim(T)",
                                         "substr(T, N)",
                                         "substr(T, N, N)",
                                         "substr(T, 2, 3)",
                                         "coalesce(T, T)",
                                         "nullif(T, T)",
                                         "case T when T then T else T end",
                                         "upper(M)",
                                         "replace(T, 'a', T)",
                                         "(T collate nocase)"};

static void add_leaf(random_source *dice, buffer *out, char type)
{
    static const char *const number_fields[] = {"i", "j", "d", "e", "i", "d", "b", "true", ":five"};
    if (random_below(dice, 3) > 0) {
        buffer_add_text(out, type == 'N'             ? RANDOM_PICK(dice, number_fields)
                             : random_below(dice, 2) ? "s"
                                                     : "t");
        return;
    }
    const char *const cell = random_cell(dice, type == 'T'             ? 't'
                                               : random_below(dice, 2) ? 'i'
                                                                       : 'd');
    buffer_add_text(out, !cell ? "null" : type == 'T' ? text_format("'%s'", cell) : cell);
}

static void add_expression(random_source *dice, buffer *out, char type, size_t depth)
{
    if (depth == 0 && type != 'M') {
        add_leaf(dice, out, type);
        return;
    }
    const char *form = type == 'M'   ? "iif(j > 5, N, coalesce(T, 0))"
                       : type == 'N' ? RANDOM_PICK(dice, number_forms)
                                     : RANDOM_PICK(dice, text_forms);
    for (; *form; form++)
        if (strchr("NTM", *form))
            add_expression(dice, out, *form, depth ? random_below(dice, depth) : 0);
        else
            buffer_add(out, form, 1);
}

static const char *random_expression(random_source *dice, char type)
{
    buffer out = {0};
    add_expression(dice, &out, type, 1 + random_below(dice, 4));
    const char *const text = arena_copy(test_pool(), out.data, out.size);
    buffer_free(&out);
    return text;
}

static const char *field_against_constant(random_source *dice)
{
    static const char *const operators[] = {"=", "!=", "<", "<=", ">", ">="};
    if (random_below(dice, 2))
        return text_format("i %s %zu", RANDOM_PICK(dice, operators), random_below(dice, 12));
    return text_format("s %s '%s'", operators[random_below(dice, 3)], RANDOM_PICK(dice, texts));
}

static void close_oracle(void *oracle)
{
    sqlite3_close(oracle);
}

/* Writes in.csv, and returns a database with the same rows. */
static sqlite3 *make_rows(random_source *dice)
{
    sqlite3 *oracle = NULL;
    sqlite3_stmt *insert = NULL;
    sqlite3_open(":memory:", &oracle);
    test_defer(close_oracle, oracle);
    sqlite3_exec(oracle,
                 "create table r (i integer, j integer, d real, e real, s text, t text, b integer)",
                 NULL, NULL, NULL);
    sqlite3_prepare_v2(oracle, "insert into r values (?, ?, ?, ?, ?, ?, ?)", -1, &insert, NULL);
    write_text("in.csv", "id,i,j,d,e,s,t,b\n");
    for (int row = 1; row <= ROWS; row++) {
        const char *line = text_format("%d", row);
        for (int column = 1; column <= 6; column++) {
            const char type = " iiddtt"[column];
            const char *const cell = random_cell(dice, type);
            line = text_format("%s,%s", line, cell ? cell : "NA");
            if (cell && type == 'd')
                sqlite3_bind_double(insert, column, strtod(cell, NULL));
            else
                sqlite3_bind_text(insert, column, cell, -1, SQLITE_STATIC);
        }
        sqlite3_bind_int(insert, 7, row % 2);
        append_text("in.csv", text_format("%s,%s\n", line, row % 2 ? "true" : "false"));
        assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    return oracle;
}

static bool same_value(sqlite3_stmt *row, const json_t *found)
{
    switch (sqlite3_column_type(row, 0)) {
    case SQLITE_NULL:
        return json_is_null(found);
    case SQLITE_INTEGER:
        return json_is_integer(found) && json_integer_value(found) == sqlite3_column_int64(row, 0);
    case SQLITE_FLOAT:
        return json_is_real(found) && json_real_value(found) == sqlite3_column_double(row, 0);
    default:
        return json_is_string(found) &&
               strcmp(json_string_value(found), (const char *)sqlite3_column_text(row, 0)) == 0;
    }
}

/* Checks the records that step `number` wrote. A row for which SQLite fails must be rejected. */
static void compare(sqlite3 *oracle, const char *text, bool filter, size_t number, json_t *report)
{
    const char *const sql = filter ? text_format("select case when (%s) then 1 end", text)
                                   : text_format("select (%s)", text);
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(oracle, text_format("%s from r where rowid = :row", sql), -1, &query, NULL);
    sqlite3_bind_int(query, sqlite3_bind_parameter_index(query, ":five"), 5);
    const char *line = read_text(text_format("out%zu.jsonl", number));
    int64_t failures = 0;
    for (int row = 1; row <= ROWS; row++, sqlite3_reset(query)) {
        sqlite3_bind_int(query, sqlite3_bind_parameter_index(query, ":row"), row);
        const bool failed =
            sqlite3_step(query) != SQLITE_ROW || (sqlite3_column_type(query, 0) == SQLITE_FLOAT &&
                                                  !isfinite(sqlite3_column_double(query, 0)));
        failures += failed;
        if (failed || (filter && !sqlite3_column_int(query, 0)))
            continue;
        const size_t size = strcspn(line, "\n");
        json_t *const record = json_loadb(line, size, 0, NULL);
        if (json_integer_value(json_object_get(record, "id")) != row ||
            (!filter && !same_value(query, json_object_get(record, "x"))))
            FAIL("%s: for row %d SQLite gives %s, but found %.*s", text, row,
                 sqlite3_column_text(query, 0), (int)size, line);
        json_decref(record);
        line += size + 1;
    }
    sqlite3_finalize(query);
    if (*line ||
        failures != report_number(report_step(report, text_format("s%zu", number)), "skipped"))
        FAIL("%s: other rows were kept or rejected than by SQLite", text);
}

static void try_expressions(uint64_t seed, bool filter)
{
    random_source dice = {seed};
    sqlite3 *const oracle = make_rows(&dice);
    const char *expressions[EXPRESSIONS_PER_FILE];
    write_text("jobs.yaml",
               "jobs:\n  j:\n    params: {five: {type: int, default: 5}}\n    steps:\n");
    for (size_t i = 0; i < EXPRESSIONS_PER_FILE; i++) {
        const char *text = random_expression(&dice, filter || random_below(&dice, 4) ? 'N' : 'T');
        if (filter && i % 2)
            text = text_format("%s and %s", field_against_constant(&dice), text);
        if (filter && i % 5 == 0)
            text = field_against_constant(&dice);
        /* A bare field keeps its spelling, which SQLite does not know. */
        expressions[i] = text = filter ? text : text_format("ifnull(%s, null)", text);
        append_text(
            "jobs.yaml",
            text_format(
                "    - name: s%zu\n"
                "      reader: {type: csv, path: in.csv, 'null': NA, columns: {id: int, i: int,"
                " j: int, d: decimal, e: decimal, s: text, t: text, b: bool}}\n"
                "      processors: [{type: %s: \"%s\"%s}]\n"
                "      writer: {type: jsonl, path: out%zu.jsonl}\n"
                "      skip: {limit: 1000}\n",
                i, filter ? "filter, where" : "map, fields: {x", text, filter ? "" : "}", i));
    }
    json_t *const report = report_parse(assert_exit(RUN("jobs.yaml", "j", "--json"), 0).out);
    for (size_t i = 0; i < EXPRESSIONS_PER_FILE; i++)
        compare(oracle, expressions[i], filter, i, report);
}

TEST(mapped_values_equal_those_of_sqlite)
{
    for (uint64_t seed = 0; seed < FILES; seed++)
        try_expressions(seed, false);
}

TEST(a_filter_keeps_the_rows_that_sqlite_keeps)
{
    for (uint64_t seed = 0; seed < FILES; seed++)
        try_expressions(1000 + seed, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(mapped_values_equal_those_of_sqlite),
        SCRATCH_TEST(a_filter_keeps_the_rows_that_sqlite_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
