/* The fixed reader and writer. */
#include "base/buffer.h"
#include "support/one_step.h"
#include "support/support.h"

#define FROM "type: fixed, path: in.txt, "
#define TO "type: fixed, path: out.txt, "
#define JSON_IN "type: jsonl, path: in.jsonl"
#define JSON_OUT "type: jsonl, path: out.jsonl"
#define ITEMS "columns: {code: 1-4, count: 5-7 int, note: 8-12}"
#define ORDERS                                                                                     \
    "layouts: [{name: head, prefix: H, columns: {id: 2-3 int}},"                                   \
    "{name: items, prefix: I, repeats: true, columns: {sku: 2-3, count: 4-5 int}}]"

static void assert_rejects(const char *rejects, const char *const *parts)
{
    assert_int_equal(text_count(rejects, "\n"), list_length(parts));
    for (; *parts; parts++) {
        const char *const end = strchr(rejects, '\n');
        assert_contains(arena_copy(test_pool(), rejects, (size_t)(end - rejects)), *parts);
        rejects = end + 1;
    }
}

static void assert_refused(const char *reader, const char *writer, const char *part)
{
    assert_exit_saying(one_step_run(reader, writer, "", 0), 2, part);
}

TEST(columns_are_cut_by_characters_trimmed_and_typed)
{
    write_text("in.txt", "ab  007 x  rest of it \nÄ€𝄞d -2é   ü\nz\n");
    assert_rejects(one_step_expect(
                       FROM "columns: {count: 5-7 int, code: 1-4, first: 1, note: 8-11, rest: 12-}",
                       "{'count':7,'code':'ab','first':'a','note':'x','rest':'rest of it'}\n"
                       "{'count':-2,'code':'Ä€𝄞d','first':'Ä','note':'é','rest':'ü'}\n"
                       "{'count':null,'code':'z','first':'z','note':'','rest':''}\n"),
                   (const char *const[]){NULL});
}

TEST(what_is_no_record_is_passed_over)
{
    const char *const expected =
        "{'code':'a','count':1,'note':'x'}\n{'code':'b','count':2,'note':''}\n";
    const char *const *const files =
        LIST("\xEF\xBB\xBF# c\r\na     1x\r\n\r\n  \t\r\nb     2\r\n\x1A",
             "a     1x        \n#\nb     2\x1A");
    for (size_t i = 0; files[i]; i++) {
        write_text("in.txt", files[i]);
        assert_string_equal(one_step_expect(FROM ITEMS ", comment: '#'", expected), "");
    }
    write_text("1.txt", "Title\n\na     1x\n");
    write_text("2.txt", "Title");
    write_text("3.txt", "Title\nCODECNT\nb     2");
    assert_string_equal(
        one_step_expect("type: fixed, path: '[123].txt', skip_lines: 2, " ITEMS, expected), "");
}

TEST(spelling_options_and_encoding_apply)
{
    write_text("in.txt", "\xE4 1.234,5 03/04/2027\n-       - -\n");
    one_step_expect(
        FROM "columns: {name: 1, sum: 2-9 decimal, day: 11- date}, encoding: latin1, "
             "decimal: ',', thousands: ., date_format: '%d/%m/%Y', 'null': '-'",
        "{'name':'ä','sum':1234.5,'day':'2027-04-03'}\n{'name':null,'sum':null,'day':null}\n");
}

TEST(a_line_that_does_not_fit_is_one_bad_record)
{
    write_text("in.txt", "a   12\nb     1hello!\nc    x2\nd     4\ne     5\rf     6\n");
    assert_rejects(one_step_expect(FROM ITEMS, "{'code':'d','count':4,'note':''}\n"),
                   LIST("is cut short", "after the last column", "x2", "carriage return"));
    assert_exit_saying(one_step_run(FROM ITEMS, JSON_OUT, "", 0), 1, "in.txt:1", "\"count\"",
                       "\"12\"");
    write_text("in.txt", "a     1x    \nb     2x\n");
    assert_rejects(
        one_step_expect(FROM ITEMS ", strict: true", "{'code':'a','count':1,'note':'x'}\n"),
        LIST("is cut short"));
}

TEST(a_carriage_return_alone_never_hides_a_record)
{
    write_text("in.txt", "a     1\rb\n#\rc     3\nd     4\r\n");
    assert_rejects(
        one_step_expect(FROM ITEMS ", comment: '#'", "{'code':'d','count':4,'note':''}\n"),
        LIST("carriage return", "carriage return"));
    write_text("in.txt", "Title\ra     1\rb     2\r");
    assert_exit_saying(one_step_run(FROM ITEMS ", skip_lines: 1", JSON_OUT, "", 0), 1,
                       "carriage return");
}

TEST(the_longest_prefix_chooses_the_layout)
{
    write_text("in.txt", "A12\nAB34x\nQ\nZ anything\n");
    assert_rejects(one_step_expect(FROM "layout_field: kind, layouts: ["
                                        "{name: a, prefix: A, columns: {n: 2-3 int}},"
                                        "{name: ab, prefix: AB, columns: {n: 3-4 int, t: 5}},"
                                        "{name: z, prefix: Z}]",
                                   "{'kind':'a','n':12,'t':null}\n{'kind':'ab','n':34,'t':'x'}\n"
                                   "{'kind':'z','n':null,'t':null}\n"),
                   LIST("no layout"));
}

TEST(delimited_lines_between_markers_make_one_record)
{
    write_text("in.txt", "BEGIN\nP,ann\nS,1,a,b\nEND\n"
                         "stray\n"
                         "BEGIN\nP,cut off\n"
                         "BEGIN\nP,a\nP,b\nEND\n"
                         "BEGIN\nP,a,b\nEND\n"
                         "BEGIN\nP\nEND\n"
                         "BEGIN\nX\nEND\n"
                         "BEGIN\n\nP,bob\nEND\n"
                         "BEGIN\n");
    assert_rejects(
        one_step_expect(FROM
                        "first_line: BEGIN, last_line: END, layouts: ["
                        "{name: person, prefix: P, delimiter: ',', columns: {name: 2}},"
                        "{name: sum, prefix: S, delimiter: ',', columns: {n: 2 int, rest: 3-}}]",
                        "{'name':'ann','n':1,'rest':'a,b'}\n{'name':'bob','n':null,'rest':null}\n"),
        LIST("in no record", "no last line", "second line", "after the last column",
             "only 1 fields", "no layout", "no last line"));
}

TEST(lines_that_repeat_make_an_array)
{
    write_text("in.txt", "H01\nIa\"02\nIcd 3\nH02\nH03\nIab x\nIab y\nH04\nIef 1");
    assert_rejects(
        one_step_expect(FROM "first_line: H, " ORDERS,
                        "{'id':1,'items':[{'sku':'a\\'','count':2},{'sku':'cd','count':3}]}\n"
                        "{'id':2,'items':[]}\n{'id':4,'items':[{'sku':'ef','count':1}]}\n"),
        LIST("\"line\":5"));
}

TEST(a_file_that_ends_before_a_last_line_fails)
{
    write_text("in.txt", "Iab 1\nH01\nH02\n");
    one_step_expect(FROM "last_line: H, " ORDERS,
                    "{'id':1,'items':[{'sku':'ab','count':1}]}\n{'id':2,'items':[]}\n");
    append_text("in.txt", "Iab 1\n");
    assert_exit_saying(one_step_run(FROM "last_line: H, " ORDERS, JSON_OUT, ONE_STEP_SKIPPING, 0),
                       1, "in.txt:4", "ends before");
}

TEST(wrong_options_are_refused)
{
    assert_refused(FROM "strict: true", JSON_OUT, "either `columns` or `layouts`");
    for (const char *const *range = LIST("0-3", "5-4", "int", "1-3int", "''"); *range; range++)
        assert_refused(text_format(FROM "columns: {a: %s}", *range), JSON_OUT, "range");
    assert_refused(FROM "columns: {a: 1-99999999999}", JSON_OUT, "at most");
    assert_refused(FROM "columns: {a: 1-2 colour}", JSON_OUT, "colour");
    assert_refused(FROM ITEMS ", first_line: H", JSON_OUT, "need `layouts`");
    assert_refused(FROM ORDERS, JSON_OUT, "repeats");
    assert_refused(FROM "layouts: [{name: a}, {name: b}]", JSON_OUT, "same prefix");
    assert_refused(FROM "layouts: [{name: a, columns: {layout: 1}}]", JSON_OUT, "layout_field");
    assert_refused(
        FROM "layouts: [{name: a, columns: {n: 1}}, {name: b, prefix: B, columns: {n: 1 int}}]",
        JSON_OUT, "different types");
    assert_refused(FROM ITEMS, TO "columns: {code: 1-4, note: 4-6}", "overlap");
    assert_refused(FROM ITEMS, TO "columns: {cod: 1-4}", "code");
}

TEST(the_writer_pads_aligns_and_never_cuts)
{
    write_text("in.jsonl", "{\"a\":\"é€\",\"b\":-1.5,\"c\":\"7\",\"d\":\"ü end\"}\n"
                           "{\"a\":\"toolong\",\"b\":1,\"c\":1,\"d\":1}\n"
                           "{\"a\":\"x\",\"b\":1,\"c\":1,\"d\":\"x\\ny\"}\n"
                           "{\"a\":12,\"b\":null,\"c\":null,\"d\":null}\n");
    assert_exit(one_step_run(JSON_IN, TO "columns: {b: 6-10, a: 1-4 text, c: 11-13 int, d: 15-}",
                             ONE_STEP_SKIPPING, 0),
                0);
    assert_file_text("out.txt", "é€    -1.5  7 ü end\n12            \n");
    assert_rejects(read_text("rejects.jsonl"), LIST("7 characters, and 4 fit", "line end"));
}

static const char *random_word(random_source *dice, size_t most)
{
    static const char *const letters[] = {"a", "Z", "0", ",", "#", "é", "€", "𝄞"};
    const char *word = "";
    for (size_t left = random_below(dice, most + 1); left; left--)
        word = text_format("%s%s", word, RANDOM_PICK(dice, letters));
    return word;
}

TEST(what_is_written_is_read_back_however_the_work_is_split)
{
    const char *const columns = "columns: {a: 1-9, n: 10-16 int, b: 17-19, c: 20-}";
    random_source dice = {3};
    buffer records = {0};
    for (int i = 0; i < 1500; i++) {
        const char *const a = random_word(&dice, 9), *const b = random_word(&dice, 3);
        const char *const c = random_word(&dice, 20);
        const char *const line = text_format("{\"a\":\"%s\",\"n\":%d,\"b\":\"%s\",\"c\":\"%s\"}\n",
                                             a, (int)random_below(&dice, 1999999) - 999999, b, c);
        buffer_add_text(&records, line);
    }
    write_bytes("in.jsonl", buffer_slice(&records));
    buffer_free(&records);
    for (size_t i = 0; i < 6; i++) {
        const size_t range = i ? 1 + random_below(&dice, 400) : 0;
        const char *const more =
            text_format("threads: %zu%s", 1 + i % 3, i % 2 ? ", chunk: 13" : "");
        assert_exit(one_step_run(JSON_IN, text_format(TO "%s", columns), more, range), 0);
        if (!i)
            copy_file("out.txt", "in.txt");
        assert_same_files("out.txt", "in.txt");
        assert_exit(one_step_run(text_format(FROM "%s", columns), JSON_OUT, more, range), 0);
        assert_same_files("out.jsonl", "in.jsonl");
    }
}

TEST(kills_change_nothing)
{
    write_text("in.txt",
               text_format("title\n%s", text_repeat("H01\nIab 1\nH02\nIab x\nH03\n", 200)));
    one_step_write(FROM "skip_lines: 1, first_line: H, " ORDERS, TO "columns: {id: 1-3, items: 5-}",
                   ONE_STEP_SKIPPING ", chunk: 50, checkpoint: chunk");
    crash_at_random((crash_job){LIST("job.yaml", "step", "-q"), LIST("out.txt", "rejects.jsonl")},
                    15, 1);
    assert_file_text("out.txt", text_repeat("  1 [{\"sku\":\"ab\",\"count\":1}]\n  3 []\n", 200));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(columns_are_cut_by_characters_trimmed_and_typed),
        SCRATCH_TEST(what_is_no_record_is_passed_over),
        SCRATCH_TEST(spelling_options_and_encoding_apply),
        SCRATCH_TEST(a_line_that_does_not_fit_is_one_bad_record),
        SCRATCH_TEST(a_carriage_return_alone_never_hides_a_record),
        SCRATCH_TEST(the_longest_prefix_chooses_the_layout),
        SCRATCH_TEST(delimited_lines_between_markers_make_one_record),
        SCRATCH_TEST(lines_that_repeat_make_an_array),
        SCRATCH_TEST(a_file_that_ends_before_a_last_line_fails),
        SCRATCH_TEST(wrong_options_are_refused),
        SCRATCH_TEST(the_writer_pads_aligns_and_never_cuts),
        SCRATCH_TEST(what_is_written_is_read_back_however_the_work_is_split),
        SCRATCH_TEST(kills_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
