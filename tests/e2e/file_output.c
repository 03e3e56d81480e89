/* What all file writers share: their columns, and rolling over to numbered files. */
#include "support/one_step.h"
#include "support/support.h"

#define CSV_INPUT "type: csv, path: in.csv, columns: {n: int}"
#define JSON_INPUT "type: jsonl, path: in.jsonl"

/* A header, and the rows from `first` to `last`. */
static const char *table(int first, int last)
{
    const char *text = "n\n";
    for (int i = first; i <= last; i++)
        text = text_format("%s%d\n", text, i);
    return text;
}

static void roll(int rows, const char *writer)
{
    write_text("in.csv", table(1, rows));
    assert_exit(one_step_run(CSV_INPUT, writer, "chunk: 3", 0), 0);
}

TEST(each_file_has_its_own_head_and_foot)
{
    roll(5, "type: json, path: 'out/{n}.json', roll: 2");
    assert_int_equal(list_length(list_files("out")), 3);
    assert_true(json_equal(report_parse(read_text("out/00002.json")),
                           report_parse("[{\"n\": 3}, {\"n\": 4}]")));
    assert_true(
        json_equal(report_parse(read_text("out/00003.json")), report_parse("[{\"n\": 5}]")));
}

TEST(a_shorter_run_leaves_no_empty_file_and_none_of_the_longer_one)
{
    const char *const writer = "type: csv, path: out/part.csv, roll: 2";
    roll(9, writer);
    assert_int_equal(list_length(list_files("out")), 5);
    roll(4, writer);
    assert_int_equal(list_length(list_files("out")), 2);
    assert_file_text("out/part-00002.csv", "n\n3\n4\n");
    roll(0, writer);
    assert_int_equal(list_length(list_files("out")), 1);
    assert_file_text("out/part-00001.csv", "n\n");
}

TEST(a_failure_at_row_325_resumes_in_the_fourth_file)
{
    write_text("in.csv", text_format("%sbad\n%s", table(1, 324), table(326, 450) + 2));
    one_step_write(CSV_INPUT, "type: csv, path: out.csv, roll: 100", "chunk: 10");
    assert_exit_saying(RUN("job.yaml", "step"), 1, "in.csv:326");
    assert_false(file_exists("out-00001.csv"));
    assert_counters("job.yaml", "step", "written=320");
    write_text("in.csv", table(1, 450));
    assert_string_equal(assert_exit(RUN("job.yaml", "step"), 0).err, "");
    for (int i = 0; i < 5; i++)
        assert_file_text(text_format("out-%05d.csv", i + 1),
                         table(100 * i + 1, i < 4 ? 100 * i + 100 : 450));
}

TEST(rolling_survives_a_kill_at_every_call)
{
    write_text("in.csv", table(1, 7));
    write_text("out-00001.csv", "old\n");
    one_step_write(CSV_INPUT, "type: csv, path: out.csv, roll: 3", "chunk: 2, checkpoint: chunk");
    crash_at_every_call((crash_job){LIST("job.yaml", "step"),
                                    LIST("out-00001.csv", "out-00002.csv", "out-00003.csv")},
                        FAULT_KILL);
    assert_file_text("out-00002.csv", table(4, 6));
}

TEST(more_files_than_descriptors_can_be_written)
{
    write_text("in.csv", table(1, 100));
    one_step_write(CSV_INPUT, "type: lines, path: out/part, roll: 1", "chunk: 50");
    assert_exit(RUN_WITH((launch){.max_descriptors = 40}, "job.yaml", "step"), 0);
    assert_file_text("out/part-00100", "100\n");
}

TEST(standard_output_cannot_roll)
{
    one_step_write(CSV_INPUT, "type: csv, path: '-', roll: 2", "chunk: 3");
    assert_exit_saying(RUN("check", "job.yaml"), 2, "roll", "standard output");
}

TEST(the_first_record_names_the_columns_at_any_thread_count)
{
    write_text("in.jsonl", text_format("{\"b\":1,\"a\":2}\n%s{\"c\":5}\n{\"a\":6}\n",
                                       text_repeat("{\"a\":3,\"b\":4}\n", 300)));
    for (int threads = 1; threads <= 8; threads++) {
        const char *const more = text_format("threads: %d, " ONE_STEP_SKIPPING, threads);
        assert_exit(one_step_run(JSON_INPUT, "type: csv, path: out.csv", more, 16), 0);
        assert_file_text("out.csv", text_format("b,a\n1,2\n%s,6\n", text_repeat("4,3\n", 300)));
        assert_contains(read_text("rejects.jsonl"), "field \\\"c\\\"");
    }
}

TEST(the_columns_outlast_a_restart)
{
    write_text("in.jsonl", "{\"b\":1,\"a\":2}\nbroken\n");
    one_step_write(JSON_INPUT, "type: csv, path: out.csv", "chunk: 1");
    assert_exit(RUN("job.yaml", "step"), 1);
    write_text("in.jsonl", "{\"b\":1,\"a\":2}\n{\"a\":3,\"b\":4}\n");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_file_text("out.csv", "b,a\n1,2\n4,3\n");
}

TEST(no_records_give_the_known_names_or_none)
{
    write_text("in.csv", "y,x\n");
    assert_exit(one_step_run("type: csv, path: in.csv", "type: csv, path: out.csv", "chunk: 1", 0),
                0);
    assert_file_text("out.csv", "y,x\n");
    write_text("in.jsonl", "");
    assert_exit(one_step_run(JSON_INPUT, "type: csv, path: out.csv", "chunk: 1", 0), 0);
    assert_file_text("out.csv", "");
}

TEST(a_line_is_one_field_of_any_kind)
{
    write_text("in.jsonl", "{\"a\":1.50,\"b\":0}\n{\"a\":null}\n{\"a\":true}\n{\"a\":[1]}\n");
    assert_exit(one_step_run(JSON_INPUT, "type: lines, path: out, field: a", "chunk: 9", 0), 0);
    assert_file_text("out", "1.50\n\ntrue\n[1]\n");
    assert_exit_saying(one_step_run(JSON_INPUT, "type: lines, path: out", "chunk: 9", 0), 2,
                       "`field`");
    one_step_write("type: lines, path: in.jsonl", "type: lines, path: out, field: lime",
                   "chunk: 9");
    assert_exit_saying(RUN("check", "job.yaml"), 2, "did you mean \"line\"");
}

TEST(discard_counts_and_writes_nothing)
{
    write_text("in.txt", "a\n\nb");
    assert_exit(one_step_run("type: lines, path: in.txt", "type: discard", "chunk: 2", 0), 0);
    assert_counters("job.yaml", "step", "read=3 filtered=0 skipped=0 written=3");
    assert_only_files(LIST("job.yaml", "in.txt"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_file_has_its_own_head_and_foot),
        SCRATCH_TEST(a_shorter_run_leaves_no_empty_file_and_none_of_the_longer_one),
        SCRATCH_TEST(a_failure_at_row_325_resumes_in_the_fourth_file),
        SCRATCH_TEST(rolling_survives_a_kill_at_every_call),
        SCRATCH_TEST(more_files_than_descriptors_can_be_written),
        SCRATCH_TEST(standard_output_cannot_roll),
        SCRATCH_TEST(the_first_record_names_the_columns_at_any_thread_count),
        SCRATCH_TEST(the_columns_outlast_a_restart),
        SCRATCH_TEST(no_records_give_the_known_names_or_none),
        SCRATCH_TEST(a_line_is_one_field_of_any_kind),
        SCRATCH_TEST(discard_counts_and_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
