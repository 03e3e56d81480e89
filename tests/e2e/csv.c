/* The csv reader and writer, by example. */
#include "support/support.h"

#define BOM "\xEF\xBB\xBF"
#define SKIP "skip: {limit: 10, rejects: rejects.jsonl}"

typedef struct {
    const char *reader, *writer, *step; /* more options for each */
    const char *path, *format;          /* in.csv and csv if NULL */
} job;

static void write_job(job how)
{
    write_text("job.yaml", text_format("jobs:\n  copy:\n    steps:\n      - name: copy\n"
                                       "        reader: {type: csv, path: '%s', %s}\n"
                                       "        writer: {type: %s, path: out, %s}\n        %s\n",
                                       how.path ?: "in.csv", how.reader ?: "", how.format ?: "csv",
                                       how.writer ?: "", how.step ?: ""));
}

static outcome run(job how, const char *input)
{
    remove_tree(".batchrun");
    write_job(how);
    write_text("in.csv", input);
    return RUN("job.yaml", "copy");
}

/* The result must be the same if every byte is a range of its own. */
static void assert_gives(job how, const char *input, const char *expected)
{
    assert_exit(run(how, input), 0);
    assert_file_text("out", expected);
    remove_tree("out");
    assert_exit(
        RUN_WITH((launch){.environment = LIST("BATCHRUN_RANGE_SIZE=1")}, "job.yaml", "copy"), 0);
    assert_file_text("out", expected);
}

static void assert_reads(const char *options, const char *input, const char *expected)
{
    assert_gives((job){.reader = options}, input, expected);
}

#define assert_fails(options, input, ...)                                                          \
    assert_exit_saying(run((job){.reader = (options)}, input), 1, __VA_ARGS__)

TEST(files_as_people_save_them_read_as_the_clean_file)
{
    static const char *const files[] = {
        BOM "\"a\",\"b\"\n1,x\n2,y\n",
        BOM BOM "a,b\n1,x\n2,y\n",
        "a,b\n1,x\n2,\"y\"",
        "a,b,\n1,x,\n2,y,\n",
        "a,b\r\n1,\"x\"\r\n2,y\r\n",
        "a,b\r1,\"x\"\r2,y\r",
        "a,b\r\r\n1,x\r\r\n2,y\r\r\n",
        "\n\na,b\n\n1,x\n,\n \r\n2,y\n,,,\n\x1A",
        "a;b\n1;x\n2;y\n",
        "a\tb\n1\tx\n2\ty\n",
        "a|b\n1|x\n2|y\n",
        BOM "sep=;\r\na;b\r\n1;x\r\n2;y\r\n",
        "a, b \n\"1\" ,x\n2,y\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_reads("", files[i], "a,b\n1,x\n2,y\n");
}

TEST(a_quote_inside_a_field_or_a_comment_is_text)
{
    assert_reads("", "a,b,c\n7,12\" pipe,3\n8,\"x\ny\",4\n",
                 "a,b,c\n7,\"12\"\" pipe\",3\n8,\"x\ny\",4\n");
    assert_reads("comment: '#'", "# \"top\na,b\n#,\"open\n1,\"x\n#y\"\n#\"", "a,b\n1,\"x\n#y\"\n");
}

TEST(a_header_with_spaces_after_its_delimiters_sets_that_style)
{
    assert_reads("", "a, \"b c\"\n1, \"x,\n\"\"y\"\n2,z\n3,  w\n",
                 "a,b c\n1,\"x,\n\"\"y\"\n2,z\n3, w\n");
    assert_reads("", "a,b\n1, x\n", "a,b\n1, x\n");
}

TEST(the_options_set_the_dialect)
{
    assert_reads("quote: ''", "a,b\n\"1,2\n", "a,b\n\"\"\"1\",2\n");
    assert_reads("quote: \"'\", delimiter: ':'", "a:b\n'x:''y':2\n", "a,b\nx:'y,2\n");
    assert_reads("delimiter: \\t", "a,b\tc\n1\t2\n", "\"a,b\",c\n1,2\n");
    assert_reads("skip_lines: 2", "\"x\r\n\r\na,b\n1,2\n", "a,b\n1,2\n");
    assert_reads("header: false, columns: {x: int, y: text}", "1;a,b,c\n", "x,y\n1,\"a,b,c\"\n");
    assert_reads("header: false", BOM "1,2\n", "column_1,column_2\n1,2\n");
    assert_exit_saying(run((job){.reader = "delimiter: tabs"}, ""), 2, "\"tabs\"", "tab,");
}

TEST(a_late_quoted_comma_is_read)
{
    const char *const text = text_format("a,b\n%s2,\"x,y\"\n3,z\n", text_repeat("1,x\n", 20500));
    assert_exit(run((job){0}, text), 0);
    assert_file_text("out", text);
}

TEST(declared_columns_are_typed)
{
    assert_gives((job){.reader = "columns: {n: int, d: decimal}", .format = "jsonl"},
                 "n,zip,d\n008,00501,.5\n010,,4.\n,x,+3\n",
                 "{\"n\":8,\"zip\":\"00501\",\"d\":0.5}\n{\"n\":10,\"zip\":\"\",\"d\":4}\n"
                 "{\"n\":null,\"zip\":\"x\",\"d\":3}\n");
    assert_fails("columns: {n: int}", "n,x\n1,\"a\nb\"\n12x,c\n", "in.csv:4", "\"n\"", "\"12x\"");
}

TEST(an_ambiguous_spelling_names_its_option)
{
    assert_fails("columns: {d: decimal}", "d;x\n1.234,5;a\n", "1.234,5", "decimal");
    assert_fails("columns: {d: date}", "d\n03/04/2027\n", "03/04/2027", "date_format");
    assert_fails("", "a,b;c\n1,2;3\n", "in.csv:1", "`delimiter`");
    assert_reads("columns: {d: decimal}, decimal: ',', thousands: '.'", "d;x\n1.234,5;a\n",
                 "d,x\n1234.5,a\n");
}

TEST(files_of_one_pattern_align_by_name)
{
    write_text("in2.csv", "y;x\r4;3\r");
    write_text("in3.csv", "");
    assert_gives((job){.path = "in*.csv"}, "x,y\n1,2\n", "x,y\n1,2\n3,4\n");
}

TEST(declared_columns_find_the_header)
{
    assert_reads("columns: {id: int, price: decimal}",
                 "Prices, \"all\"\n\nas of today;;\nID;Price ;note\n1;2.50;x\n",
                 "id,price,note\n1,2.50,x\n");
    assert_reads("columns: {a: int}", "A,a\nx,01\n", "A,a\nx,1\n");
    assert_fails("columns: {id: int, price: int}", "Title\nid,prize\n1,2\n", "in.csv:2",
                 "no column \"price\"", "\"prize\"");
    assert_fails("columns: {a: int}", "a,a\n1,2\n", "2 columns that could be \"a\"");
}

TEST(a_title_without_columns_names_the_cure)
{
    assert_fails("", "Report\n\na,b\n1,2\n", "in.csv:1", "\"Report\"", "skip_lines: 2");
    assert_fails("", "Report,,\na,b,c\n1,2,3\n", "skip_lines: 1");
    assert_fails("", "Report, 2027\nby us\na;b;c\n1;2;3\n", "skip_lines: 2");
}

TEST(duplicate_and_unnamed_columns_get_names)
{
    assert_reads("", ",a,a,a_2,a\n1,2,3,4,5\n", "column_1,a,a_3,a_2,a_4\n1,2,3,4,5\n");
    assert_fails("", "a,b,\n1,2,\n3,4,lost\n", "in.csv:3", "\"lost\"");
}

TEST(a_header_alone_gives_a_header)
{
    assert_reads("", "a,b", "a,b\n");
    assert_reads("", "", "");
}

TEST(a_bad_record_leaves_its_neighbours_whole)
{
    const char *const good = text_repeat("1,x\n", 100000);
    const char *const bad = text_format("2,y,z\n3\n\"4\"4,w\n5%s\n", text_repeat(",", 100000));
    assert_exit(run((job){.step = SKIP}, text_format("a,b\n%s%s6,v\n", good, bad)), 0);
    assert_file_text("out", text_format("a,b\n%s6,v\n", good));
    assert_counters("job.yaml", "copy", "read=100005 filtered=0 skipped=4 written=100001");
    assert_contains(read_text("rejects.jsonl"), "100002");
    assert_fails("", "a,b\n1,\"x\"y\"\n", "in.csv:2", "column \"b\"", "closing quote");
    assert_fails("", BOM "a,b\n1,2\n" BOM "a,b\n3,4\n", "in.csv:3", "byte order mark");
    assert_fails("", "a,b\n1,2\n3\n", "in.csv:3", "column \"b\" is missing");
}

TEST(a_stray_quote_is_never_one_skip)
{
    const job lenient = {.step = SKIP};
    assert_exit_saying(run(lenient, "a,b\n1,2\n3,\"x\n4,5\n"), 1, "in.csv:3", "inside a quoted");
    assert_exit_saying(run(lenient, "a,b\n1,\"x\n2,y\n3,\"z\"\n"), 1, "in.csv:2", "skipped");
    assert_exit_saying(run(lenient, "a,b\n1,\"x\n2,y\n3\",z\n"), 1, "in.csv:2", "skipped");
    assert_exit_saying(run(lenient, "a,b\n1,x\r2,y\r3,z\r"), 1, "carriage return");
    assert_false(file_exists("out"));
}

TEST(the_trailer_is_checked_and_left_out)
{
    const char *const prefix = "trailer: {prefix: T}";
    assert_reads(prefix, "a,b\nTom,1\n\nT,2\nT,002\n\n", "a,b\nTom,1\nT,2\n");
    assert_gives((job){.reader = prefix, .step = "chunk: 2"}, "a\n1\n2\n3\nT3", "a\n1\n2\n3\n");
    assert_reads("trailer: {pattern: '^END,\\d+,(\\d+)'}", "a\nEND,2027,0\n", "a\n");
    assert_fails(prefix, "a,b\n1,2\nT,2\n", "in.csv:3", "counts 2 records", "has 1");
    assert_fails(prefix, "a,b\n1,2\n", "trailer is missing");
    assert_fails(prefix, "a,b\n", "trailer is missing");
    assert_fails(prefix, "", "trailer is missing");
}

TEST(the_writer_keeps_records_that_would_look_blank)
{
    assert_reads("", "a\n\"\"\n\" \"\n\"x;y\"\n", "a\n\"\"\n\" \"\n\"x;y\"\n");
    assert_reads("", "a,b\n\"\",\"\"\n", "a,b\n\"\",\n");
    assert_gives((job){.writer = "header: false"}, "a,b\n\"" BOM "x\",y\n", "\"" BOM "x\",y\n");
}

TEST(the_writer_follows_its_options)
{
    assert_gives((job){.reader = "columns: {n: int}",
                       .writer = "delimiter: tab, line_end: crlf, 'null': NA, fields: [t, n]"},
                 "n,t,u\n,\"a,b\",x\n", "t\tn\r\na,b\tNA\r\n");
    assert_gives((job){.writer = "spreadsheet: true"}, "=a,b\n@x,-1.5\n\"+1,a\",-2+3\n",
                 BOM "'=a,b\n'@x,-1.5\n\"'+1,a\",'-2+3\n");
}

TEST(a_killed_copy_resumes_with_the_header_and_the_count)
{
    const char *const rows = text_repeat("1;\"x\ny\"\n", 40);
    write_text("in1.csv", text_format("a;b\n%sT40\n", rows));
    write_text("in2.csv", "b,a\rz,2\rT1\r");
    write_job((job){.path = "in*.csv",
                    .reader = "columns: {a: int}, trailer: {prefix: T}",
                    .step = "chunk: 9\n        checkpoint: chunk"});
    crash_at_every_call((crash_job){LIST("job.yaml", "copy"), LIST("out")}, FAULT_KILL);
    assert_file_text("out", text_format("a,b\n%s2,z\n", text_repeat("1,\"x\ny\"\n", 40)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(files_as_people_save_them_read_as_the_clean_file),
        SCRATCH_TEST(a_quote_inside_a_field_or_a_comment_is_text),
        SCRATCH_TEST(a_header_with_spaces_after_its_delimiters_sets_that_style),
        SCRATCH_TEST(the_options_set_the_dialect),
        SCRATCH_TEST(a_late_quoted_comma_is_read),
        SCRATCH_TEST(declared_columns_are_typed),
        SCRATCH_TEST(an_ambiguous_spelling_names_its_option),
        SCRATCH_TEST(files_of_one_pattern_align_by_name),
        SCRATCH_TEST(declared_columns_find_the_header),
        SCRATCH_TEST(a_title_without_columns_names_the_cure),
        SCRATCH_TEST(duplicate_and_unnamed_columns_get_names),
        SCRATCH_TEST(a_header_alone_gives_a_header),
        SCRATCH_TEST(a_bad_record_leaves_its_neighbours_whole),
        SCRATCH_TEST(a_stray_quote_is_never_one_skip),
        SCRATCH_TEST(the_trailer_is_checked_and_left_out),
        SCRATCH_TEST(the_writer_keeps_records_that_would_look_blank),
        SCRATCH_TEST(the_writer_follows_its_options),
        SCRATCH_TEST(a_killed_copy_resumes_with_the_header_and_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
