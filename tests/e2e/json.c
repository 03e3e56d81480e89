/* The jsonl and json readers and writers, through the real program. */
#include "support/support.h"

#include <stdio.h>
#include <string.h>

#define BOM "\xEF\xBB\xBF"
#define SKIP "skip: {limit: 100, rejects: rejects.jsonl}"

/* Each part is what stands after `type:`, and is jsonl if NULL. */
typedef struct {
    const char *reader, *writer;
    const char *step, *path;
} job;

static void write_job(job how)
{
    remove_tree(".batchrun");
    remove_tree("out");
    write_text("job.yaml", text_format("jobs:\n  copy:\n    steps:\n      - name: copy\n"
                                       "        reader: {path: '%s', type: %s}\n"
                                       "        writer: {path: out, type: %s}\n        %s\n",
                                       how.path ?: "in", how.reader ?: "jsonl",
                                       how.writer ?: "jsonl", how.step ?: ""));
}

static outcome run_in_ranges(job how, size_t size)
{
    write_job(how);
    return RUN_WITH((launch){.environment = LIST(text_format("BATCHRUN_RANGE_SIZE=%zu", size))},
                    "job.yaml", "copy");
}

static outcome run(job how, const char *input)
{
    write_job(how);
    write_text("in", input);
    return RUN("job.yaml", "copy");
}

static void assert_gives(job how, const char *input, const char *expected)
{
    assert_exit(run(how, input), 0);
    assert_file_text("out", expected);
    assert_exit(run_in_ranges(how, 1), 0);
    assert_file_text("out", expected);
}

#define assert_fails(type, input, ...)                                                             \
    do {                                                                                           \
        assert_exit_saying(run((job){type, .step = SKIP}, input), 1, __VA_ARGS__);                 \
        assert_false(file_exists("out"));                                                          \
    } while (0)

TEST(lines_as_people_save_them_read_as_the_clean_file)
{
    static const char *const files[] = {
        BOM "{\"a\":1}\n{\"a\":2}\n",
        "{\"a\":1}\r\n\r\n{\"a\":2}\r\n",
        "\n \n{\"a\":1}\n\t\n{\"a\":2}",
        " { \"a\" : 1 } \n{\"\\u0061\":\t2}\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_gives((job){0}, files[i], "{\"a\":1}\n{\"a\":2}\n");
    assert_gives((job){0}, "", "");
}

TEST(values_keep_their_spelling_and_records_their_own_keys)
{
    const char *const text =
        "{\"a\":1.50,\"b\":-0,\"c\":1E+400,\"d\":123456789012345678901234567890}\n{}\n"
        "{\"b\":true,\"a\":null,\"n\":{\"x\": [1, \"\\u00e9\"]}}\n"
        "{\"\":\"\\\"\\\\\\n\\u0000\\u001f é\",\"q\\\"\":false}\n";
    assert_gives((job){0}, text, text);
    assert_gives((job){0}, "{\"a\":\"\\u00e9\\/\\ud83d\\ude00\"}", "{\"a\":\"é/😀\"}\n");
}

TEST(paths_are_hidden_fields_and_a_literal_key_wins)
{
    const char *const text =
        "{\"user\":{\"x\":[{}],\"name\":\"a\\n\"},\"items\":[{\"id\":\"07\"}]}\n"
        "{\"user\":{\"name\":\"b\"},\"user.name\":\"c\",\"items\":[]}\n"
        "{\"user\":7}\n";
    const char *const reader = "jsonl, columns: {user.name: text, items.0.id: int}";
    assert_gives((job){.reader = reader}, text, text);
    assert_gives((job){reader, .writer = "jsonl, fields: [user.name, items.0.id]"}, text,
                 "{\"user.name\":\"a\\n\",\"items.0.id\":7}\n"
                 "{\"user.name\":\"c\",\"items.0.id\":null}\n"
                 "{\"user.name\":null,\"items.0.id\":null}\n");
}

TEST(a_path_that_is_not_declared_must_be_there)
{
    assert_gives((job){.writer = "jsonl, fields: [u.n]", .step = SKIP},
                 "{\"u\":{\"n\":1}}\n{\"u\":{}}\n{\"u\":{\"n\":[2]}}\n",
                 "{\"u.n\":1}\n{\"u.n\":[2]}\n");
    assert_counters("job.yaml", "copy", "read=3 filtered=0 skipped=1 written=2");
}

TEST(declared_keys_match_loosely_unless_that_is_ambiguous)
{
    const job how = {.reader = "jsonl, columns: {unit_price: decimal}, 'null': NA"};
    assert_gives(how,
                 "{\"Unit Price\":\".5\",\"x\":\"NA\"}\n{\"UNIT_PRICE\":\"a\",\"unit_price\":1}\n",
                 "{\"unit_price\":0.5,\"x\":null}\n{\"UNIT_PRICE\":\"a\",\"unit_price\":1}\n");
    assert_exit_saying(run(how, "{\"Unit Price\":1,\"UNIT_PRICE\":2}\n"), 1, "in:1", "two keys");
    assert_exit_saying(run(how, "\n{\"unit_price\":\"12x\"}\n"), 1, "in:2", "unit_price", "12x");
}

TEST(a_bad_record_says_why_and_spares_its_neighbours)
{
    static const char *const cases[][2] = {
        {"{\"a\":01}", "column \"a\": a number cannot have a leading zero"},
        {"{\"a\":NaN}", "column \"a\": expected a value, at \"NaN}\""},
        {"{\"a\":\"\\x\"}", "not an escape"},
        {"{\"a\":\"\\ud800\"}", "surrogate"},
        {"{\"a\":\"\t\"}", "control character"},
        {"{\"a\":1,\"\\u0061\":2}", "twice: \"a\""},
        {"{\"a\":{\"b\":1,\"b\":2}}", "twice: \"b\""},
        {"{\"a\":1,}", "expected a key"},
        {"{\"\\u0000\":1}", "cannot hold"},
        {"7", "expected an object"},
    };
    const char *const good = "{\"a\":1}\n{\"a\":2}\n";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const lines = text_format("{\"a\":1}\n%s\n{\"a\":2}\n", cases[i][0]);
        assert_exit_saying(run((job){0}, lines), 1, "in:2", cases[i][1]);
        assert_exit(run((job){.step = SKIP}, lines), 0);
        assert_file_text("out", good);
        assert_gives((job){"json", .step = SKIP},
                     text_format("[{\"a\":1},\n%s,{\"a\":2}]", cases[i][0]), good);
        assert_counters("job.yaml", "copy", "read=3 filtered=0 skipped=1 written=2");
    }
}

static const char *with_keys(size_t count, const char *last)
{
    char *const text = ARENA_NEW(test_pool(), char, 16 * count + 64);
    char *at = stpcpy(text, "{");
    for (size_t i = 1; i < count; i++)
        at += sprintf(at, "\"k%zu\":1,", i);
    return text_format("%s\"%s\":1}\n", text, last);
}

TEST(a_repeated_key_is_found_among_many)
{
    assert_exit(run((job){0}, with_keys(1000, "last")), 0);
    assert_same_files("out", "in");
    assert_exit_saying(run((job){0}, with_keys(1000, "k500")), 1, "twice: \"k500\"");
}

TEST(the_wrong_reader_names_the_right_one)
{
    assert_fails("jsonl", "[{\"a\":1},{\"a\":2}]", "reader `json`");
    assert_fails("jsonl", BOM "[\r\n  {\r\n    \"a\": 1\r\n  }\r\n]", "reader `json`");
    assert_fails("jsonl", "{\n  \"a\": 1\n}\n", "reader `json`");
    assert_fails("json", "{\"a\":1}\n{\"a\":2}\n", "reader `jsonl`", "`pointer`");
    assert_fails("json", "// note\n[]", "starts with [ or {");
    assert_fails("jsonl", "{\"a\":1}\r{\"a\":2}\r", "carriage returns");
    assert_exit_saying(run((job){0}, "{\"d\": [\n{\"a\":1}\n]}\n"), 1, "reader `json`");
}

TEST(a_pointer_finds_its_array_and_no_other)
{
    const char *const text =
        BOM "{\"x\":{\"a/b\":[[{\"no\":1}]]},\r\n \"a/b\": [[{\"no\":2}], {\"~\": [\n"
            "  {\"k\": {\n   \"s\": \"a b\",\n   \"t\": [ 1 ]\n  }}\n ]}], \"~\": []}\n";
    assert_gives((job){.reader = "json, pointer: /a~1b/1/~0"}, text,
                 "{\"k\":{\"s\":\"a b\",\"t\":[1]}}\n");
    assert_fails("json, pointer: /a~1b/2", text, "nothing at `pointer`");
    assert_fails("json, pointer: /x", text, "is not an array");
    assert_fails("json, pointer: /a", "{\"a\":[],\"a\":[]}", "twice");
    assert_exit_saying(run((job){.reader = "json, pointer: a.b"}, text), 2, "not a JSON pointer");
}

TEST(a_document_that_is_cut_off_anywhere_fails)
{
    const char *const text = "{\"d\":[{\"a\":\"x\"}, {\"a\":2}],\"e\":\"\\n\"}";
    for (int size = 0; text[size]; size++) {
        assert_fails("json, pointer: /d", text_format("%.*s", size, text), "in:1");
        assert_exit(run_in_ranges((job){"json, pointer: /d", .step = SKIP}, 1), 1);
    }
    assert_fails("json", "[{\"a\":1},{\"a\"", "cut off");
}

TEST(an_element_whose_end_is_not_certain_is_never_skipped)
{
    assert_fails("json", "[{\"a\":1,{\"a\":2},{\"a\":3}},{\"a\":4}]", "cannot be skipped");
    assert_fails("json", "[{\"a\":\"x},{\"a\":\"y},{\"a\":4}]", "cannot be skipped");
    assert_fails("json", "[\n{\"a\":\"x},\n{\"a\":2},\n{\"a\":3}\n]", "in:2", "not closed");
    assert_fails("json", "[{\"a\":1}{\"a\":2}]", "expected a comma");
    assert_fails("json", "[{\"a\":1},]", "end with a comma");
}

TEST(each_file_of_a_pattern_is_a_document)
{
    write_text("in1", BOM "[{\"a\":1}]");
    write_text("in2", "[]");
    assert_gives((job){"json", "json", .path = "in*"}, "[{\"a\":0}]",
                 "[\n{\"a\":0},\n{\"a\":1}\n]\n");
    assert_gives((job){"json", .writer = "json"}, "[ ]", "[]\n");
}

TEST(a_key_first_seen_late_is_never_dropped_from_a_table)
{
    const char *const text =
        text_format("%s{\"a\":1,\"late\":2}\n", text_repeat("{\"a\":1}\n", 49999));
    assert_exit_saying(run((job){.writer = "csv"}, text), 1, "in:50000", "late");
}

TEST(decimals_from_other_formats_become_valid_numbers)
{
    assert_gives((job){.reader = "csv, columns: {a: decimal}"}, "a\n.5\n4.\n+3\n",
                 "{\"a\":0.5}\n{\"a\":4}\n{\"a\":3}\n");
}

TEST(what_surrounds_the_array_may_be_longer_than_any_record)
{
    const char *const filler = text_repeat("é\\n😀 ", 3000);
    const char *const numbers = text_repeat("[1.5,{}],", 3000);
    assert_exit(run((job){.reader = "json, pointer: /d, max_record: 64"},
                    text_format("{\"s\":\"%s\",\"d\":[{\"a\":1}],\"n\":[%s0]}", filler, numbers)),
                0);
    assert_file_text("out", "{\"a\":1}\n");
}

/* Writes a document to `in`, with records of several shapes and some bad ones. Returns the good
 * ones as JSON Lines. */
static const char *write_feed(size_t count)
{
    static const char *const notes[] = {"\"\"", "\"]},{\\\"\"", "\"\\\\\"", "\"é😀\\n\"",
                                        "[{\"k\":[]}]"};
    random_source dice = {7};
    const char *records = "";
    const char *expected = "";
    for (size_t i = 0; i < count; i++) {
        const char *const record =
            text_format("{\"id\":%s%zu,\"n%zu\":%s}", i % 17 == 5 ? "0" : "", i,
                        random_below(&dice, 2), RANDOM_PICK(&dice, notes));
        records = text_format("%s%s%s", records, i ? ",\n  " : "", record);
        expected = i % 17 == 5 ? expected : text_format("%s%s\n", expected, record);
    }
    write_text("in",
               text_format("{\"x\":\"é\\ud83d\\ude00\",\"d\":[7,[%s]],\"y\":[1,22]}\n", records));
    return expected;
}

TEST(ranges_chunks_threads_and_pipes_change_no_byte)
{
    const char *const expected = write_feed(200);
    job how = {"json, pointer: /d/1", .step = SKIP};
    assert_exit(run_in_ranges(how, MIB), 0);
    const char *const rejects = read_text("rejects.jsonl");
    assert_int_equal(text_count(rejects, "\n"), 12);
    for (size_t size = 1; size < 3000; size += size / 2 + 1) {
        how.step = text_format(SKIP "\n        threads: %zu%s", size % 4 + 1,
                               size % 3 ? "" : text_format("\n        chunk: %zu", size % 7 + 1));
        assert_exit(run_in_ranges(how, size), 0);
        assert_file_text("out", expected);
        assert_file_text("rejects.jsonl", rejects);
    }
    how.path = "-";
    write_job(how);
    assert_exit(run_shell("dd if=in bs=7 status=none | batchrun job.yaml copy"), 0);
    assert_file_text("out", expected);
}

TEST(kills_in_mid_array_change_no_byte)
{
    const char *const expected = write_feed(40);
    const char *const step = SKIP "\n        chunk: 9\n        checkpoint: chunk";
    const crash_job crashing = {LIST("job.yaml", "copy"), LIST("out")};
    write_job((job){"json, pointer: /d/1", "json", .step = step});
    crash_at_every_call((crash_job){crashing.arguments, LIST("out", "rejects.jsonl")}, FAULT_KILL);
    assert_exit(run((job){.reader = "json"}, read_text("out")), 0);
    assert_file_text("out", expected);
    remove_tree("rejects.jsonl");
    write_text("in", expected);
    write_job((job){.step = "chunk: 9\n        checkpoint: chunk"});
    crash_at_every_call(crashing, FAULT_KILL);
    assert_file_text("out", expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(lines_as_people_save_them_read_as_the_clean_file),
        SCRATCH_TEST(values_keep_their_spelling_and_records_their_own_keys),
        SCRATCH_TEST(paths_are_hidden_fields_and_a_literal_key_wins),
        SCRATCH_TEST(a_path_that_is_not_declared_must_be_there),
        SCRATCH_TEST(declared_keys_match_loosely_unless_that_is_ambiguous),
        SCRATCH_TEST(a_bad_record_says_why_and_spares_its_neighbours),
        SCRATCH_TEST(a_repeated_key_is_found_among_many),
        SCRATCH_TEST(the_wrong_reader_names_the_right_one),
        SCRATCH_TEST(a_pointer_finds_its_array_and_no_other),
        SCRATCH_TEST(a_document_that_is_cut_off_anywhere_fails),
        SCRATCH_TEST(an_element_whose_end_is_not_certain_is_never_skipped),
        SCRATCH_TEST(each_file_of_a_pattern_is_a_document),
        SCRATCH_TEST(a_key_first_seen_late_is_never_dropped_from_a_table),
        SCRATCH_TEST(decimals_from_other_formats_become_valid_numbers),
        SCRATCH_TEST(what_surrounds_the_array_may_be_longer_than_any_record),
        SCRATCH_TEST(ranges_chunks_threads_and_pipes_change_no_byte),
        SCRATCH_TEST(kills_in_mid_array_change_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
