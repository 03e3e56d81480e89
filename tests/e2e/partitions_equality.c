/* Whatever the reader, the writer and the count, a partitioned step gives the outputs, rejects and
 * counters of the same step without partitions. */
#include "base/buffer.h"
#include "support/random.h"
#include "support/sqlite_file.h"
#include "support/support.h"

typedef struct {
    const char *reader;
    const char *head;
    const char *row[4]; /* around its id, its n and its note */
    const char *between, *tail;
    const char *const *notes;
} format;

#define COLUMNS "columns: {id: int, n: int, note: text}"
static const char *const plain[] = {"a", "né", "long note", "b", NULL};
static const char *const quoted[] = {"a", "\"x,\n\"\"y\"\"\n7,7,z\"", "\"\"", "é", NULL};

static const format formats[] = {
    {"type: csv, " COLUMNS, "id,n,note\n", {"", ",", ",", ""}, "\n", "\n", quoted},
    {"type: csv, " COLUMNS, "\xef\xbb\xbfid;n;note\r\n", {"", ";", ";", ""}, "\r\n", "", plain},
    {"type: csv, " COLUMNS, "id,n,note\r", {"", ",", ",", ""}, "\r", "\r", plain},
    {"type: csv, trailer: {prefix: END}, " COLUMNS,
     "id,n,note\n",
     {"", ",", ",", ""},
     "\n",
     "\nEND,400\n",
     quoted},
    {"type: jsonl, " COLUMNS,
     "",
     {"{\"id\": ", ", \"n\": \"", "\", \"note\": \"", "\"}"},
     "\n",
     "\n",
     plain},
    {"type: json, " COLUMNS,
     "[",
     {"{\"id\": ", ", \"n\": \"", "\",\n \"note\": \"", "\"}"},
     ",",
     "]",
     plain},
    {"type: xml, element: r, " COLUMNS,
     "<?xml version=\"1.0\"?>\n<all>",
     {"<r><id>", "</id><n>", "</n>\n<note>", "</note></r>"},
     "\n",
     "</all>\n",
     plain},
    {"type: fixed, columns: {id: 1-3 int, n: 5 int, note: 6-}",
     "",
     {"", " ", "", ""},
     "\n",
     "\n",
     plain},
};

enum { ROWS = 400 };

/* The reader refuses an n of x, the filter drops 1, and the table refuses 0. */
static void write_feed(const char *path, const format *as, random_source *dice)
{
    static const char *const numbers[] = {"x", "0", "1", "2", "3", "4", "5", "6", "7", "8"};
    buffer feed = {0};
    buffer_add_text(&feed, as->head);
    for (unsigned id = 101; id <= 100 + ROWS; id++) {
        const char *const n = RANDOM_PICK(dice, numbers);
        const char *const note = as->notes[random_below(dice, list_length(as->notes))];
        buffer_add_text(&feed, text_format("%s%u%s%s%s%s%s", as->row[0], id, as->row[1], n,
                                           as->row[2], note, as->row[3]));
        buffer_add_text(&feed, id < 100 + ROWS ? as->between : as->tail);
    }
    write_bytes(path, buffer_slice(&feed));
    buffer_free(&feed);
}

static void write_job(const char *reader, const char *by, const char *limit)
{
    write_text("jobs.yaml",
               text_format("jobs:\n  load:\n    params: {count: {type: int}}\n    steps:\n"
                           "      - name: import\n"
                           "        partition: {by: %s, count: '${count}'}\n"
                           "        reader: {%s}\n"
                           "        processors:\n"
                           "          - {type: filter, where: n <> 1}\n"
                           "          - {type: map, fields: {half: id / 2.0, shout: upper(note)}}\n"
                           "        writers:\n"
                           "          - {type: sqlite, database: out.db, table: t}\n"
                           "          - {type: csv, path: out.csv}\n"
                           "          - {type: jsonl, path: out.jsonl, where: n > 5}\n"
                           "        skip: {limit: %s, rejects: rejects.jsonl}\n",
                           by, reader, limit));
}

static void reset_outputs(void)
{
    for (const char *const *path =
             LIST(".batchrun", "out.db", "out.csv", "out.jsonl", "rejects.jsonl");
         *path; path++)
        remove_tree(*path);
    sqlite_file_run("out.db", "CREATE TABLE t (id, n CHECK (n <> 0), note, half, shout)");
}

static const char *all_results(size_t count)
{
    reset_outputs();
    const outcome ended =
        assert_exit(RUN("jobs.yaml", "load", text_format("count=%zu", count), "--json"), 0);
    return text_format("%s%s%s%s%s", report_counters(report_parse(ended.out)),
                       read_text("rejects.jsonl"), read_text("out.csv"), read_text("out.jsonl"),
                       sqlite_file_run("out.db", "SELECT * FROM t ORDER BY rowid"));
}

static void assert_equal_in_partitions(size_t count, unsigned rows)
{
    const char *const expected = all_results(1);
    assert_contains(expected, text_format("read=%u ", rows));
    assert_contains(expected, "CHECK");
    assert_same_bytes(text_slice(all_results(count)), text_slice(expected));
}

TEST(ranges_of_every_format_give_the_same_results)
{
    random_source dice = {9};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        write_feed("in/1", &formats[i], &dice);
        write_feed("in/2", &formats[i], &dice);
        write_job(text_format("path: 'in/*', %s", formats[i].reader), "ranges", "1000");
        assert_equal_in_partitions(3 + random_below(&dice, 14), 2 * ROWS);
    }
}

TEST(files_are_dealt_whole_and_so_are_compressed_ones_under_ranges)
{
    random_source dice = {10};
    for (unsigned i = 0; i < 5; i++)
        write_feed(text_format("in/%u", i), &formats[0], &dice);
    write_job(text_format("path: 'in/*', %s", formats[0].reader), "files", "1000");
    assert_equal_in_partitions(3, 5 * ROWS);
    assert_exit(run_shell("gzip in/2"), 0);
    write_job(text_format("path: 'in/*', %s", formats[0].reader), "ranges", "1000");
    assert_equal_in_partitions(9, 5 * ROWS);
}

TEST(keys_that_tie_stay_together)
{
    sqlite_file_run("in.db", "CREATE TABLE s AS WITH RECURSIVE c(i) AS"
                             " (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 300)"
                             " SELECT i / 40 AS id, i % 10 AS n, 'r' || i AS note FROM c");
    write_job("type: sqlite, database: in.db, table: s", "keys", "1000");
    assert_equal_in_partitions(7, 300);
    write_job("type: sqlite, database: in.db, table: s, key: id", "keys", "1000");
    assert_equal_in_partitions(20, 300);
}

TEST(an_incremental_reader_carries_its_mark_over)
{
    write_text("jobs.yaml",
               "jobs:\n  new:\n    steps:\n"
               "      - {name: s, partition: {by: keys, count: 4},"
               " writer: {type: csv, path: '${instance}.csv'},"
               " reader: {type: sqlite, database: in.db, table: s, incremental: true}}\n");
    const char *const additions[] = {"CREATE TABLE s (n); INSERT INTO s VALUES (1), (2)", "",
                                     "INSERT INTO s VALUES (3), (4), (5), (6), (7)", ""};
    const char *const expected[] = {"n\n1\n2\n", "n\n", "n\n3\n4\n5\n6\n7\n", "n\n"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        sqlite_file_run("in.db", additions[i]);
        assert_exit(RUN("jobs.yaml", "new"), 0);
        assert_file_text(text_format("%zu.csv", i + 1), expected[i]);
    }
}

TEST(the_skip_limit_holds_for_all_partitions_together)
{
    write_feed("in", &formats[0], &(random_source){11});
    write_job(text_format("path: in, %s", formats[0].reader), "ranges", "30");
    reset_outputs();
    const outcome whole = assert_exit_saying(RUN("jobs.yaml", "load", "count=1"), 1, "skip.limit");
    const char *const rejects = read_text("rejects.jsonl");
    reset_outputs();
    assert_string_equal(assert_exit(RUN("jobs.yaml", "load", "count=8"), 1).err, whole.err);
    assert_file_text("rejects.jsonl", rejects);
    assert_rows("out.db", "SELECT count(*) FROM t", "0\n");

    write_job(text_format("path: in, %s", formats[0].reader), "ranges", "1000");
    assert_exit(RUN("jobs.yaml", "load", "count=8"), 0);
    const char *const resumed = read_text("out.csv");
    all_results(1);
    assert_file_text("out.csv", resumed);
}

static const char *built_in_results(const char *const *arguments, size_t count)
{
    const char *const *const common = LIST("input=in.txt", "output=out.txt", "--state", "state.db",
                                           "--json", text_format("partitions=%zu", count));
    const outcome ended =
        assert_exit(run_batchrun((launch){0}, list_join(LIST(project_path("jobs.yaml")),
                                                        list_join(arguments, common))),
                    0);
    return text_format("%s%s", report_counters(report_parse(ended.out)), read_text("out.txt"));
}

static void assert_built_in_is_equal(const char *const *arguments, size_t count)
{
    const char *const expected = built_in_results(arguments, 1);
    assert_same_bytes(text_slice(built_in_results(arguments, count)), text_slice(expected));
}

static void write_words(size_t count, const char *line_end)
{
    random_source dice = {count};
    buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t word = random_below(&dice, count / 2 + 1);
        const size_t stem = word % 997 == 1 ? 1500 : word % 3 ? word % 4 : 20;
        buffer_add_text(&text, text_repeat(word % 2 ? "é" : "w", stem));
        buffer_add_text(&text, text_format("%zx%s", word, i % 9 ? " " : line_end));
    }
    write_bytes("in.txt", buffer_slice(&text));
    buffer_free(&text);
}

/* The last has more runs than one pass can merge. */
TEST(wordsort_gives_the_same_words)
{
    write_text("in.txt", "");
    assert_built_in_is_equal(LIST("wordsort"), 4);
    write_text("in.txt", "b a b");
    assert_built_in_is_equal(LIST("wordsort", "counts=true"), 4);
    write_words(60000, " ");
    assert_built_in_is_equal(LIST("wordsort", "counts=true", "order=dictionary"), 5);
    write_words(60000, "\n");
    assert_built_in_is_equal(LIST("wordsort", "memory=16MiB"), 3);
    assert_built_in_is_equal(LIST("wordsort", "counts=true"), 135);
}

TEST(ranges_gives_the_same_records)
{
    write_words(3000, "||");
    assert_built_in_is_equal(LIST("ranges", "delimiter=||", "range_size=50"), 6);
    assert_built_in_is_equal(LIST("ranges", "delimiter= ", "match=^w"), 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(ranges_of_every_format_give_the_same_results),
        SCRATCH_TEST(files_are_dealt_whole_and_so_are_compressed_ones_under_ranges),
        SCRATCH_TEST(keys_that_tie_stay_together),
        SCRATCH_TEST(an_incremental_reader_carries_its_mark_over),
        SCRATCH_TEST(the_skip_limit_holds_for_all_partitions_together),
        SCRATCH_TEST(wordsort_gives_the_same_words),
        SCRATCH_TEST(ranges_gives_the_same_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
