/* Bad records, rejects and expectations. */
#include "support/one_step.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <string.h>

#define NUMBERS "type: csv, path: in.csv, columns: {n: int}"
#define TO_CSV "type: csv, path: out.csv"
#define SKIP(limit) "skip: {limit: " #limit ", rejects: rejects.jsonl}"

static outcome resume(const char *reader, const char *writer, const char *more)
{
    one_step_write(reader, writer, more);
    return RUN("job.yaml", "step");
}

/* Each reject's line and raw text, as in "3:x 5:y ". */
static const char *rejected(void)
{
    const char *list = "";
    char *rest = arena_text(test_pool(), read_text("rejects.jsonl"));
    for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
        const json_t *const reject = report_parse(line);
        list = text_format("%s%d:%s ", list, (int)report_number(reject, "line"),
                           report_text(reject, "raw"));
    }
    return list;
}

TEST(a_reject_has_its_file_line_reason_and_text)
{
    write_text("in.csv", "n,note\n1,\"two\nlines\"\n12x,\"a\nb\"\n3,\n");
    assert_exit_saying(resume(NUMBERS, TO_CSV, SKIP(1)), 0, "skipped 1 bad record;",
                       "rejects.jsonl");
    const json_t *const reject = report_parse(read_text("rejects.jsonl"));
    assert_contains(report_text(reject, "file"), "in.csv");
    assert_contains(report_text(reject, "reason"), "column \"n\": \"12x\" is not an int");
    assert_string_equal(rejected(), "4:12x,\"a\nb\" ");
}

TEST(a_skipped_record_still_names_its_cure)
{
    write_text("in.csv", "n;day\n1.234,5;\n;03/04/2027\n");
    assert_exit(
        resume("type: csv, path: in.csv, columns: {n: decimal, day: date}", TO_CSV, SKIP(2)), 0);
    assert_contains(report_text(report_parse(run_shell("head -1 rejects.jsonl").out), "hint"),
                    "`thousands: \".\"` and `decimal: \",\"`");
    assert_contains(read_text("rejects.jsonl"), "`date_format`");
    assert_exit_saying(RUN("preview", "job.yaml", "step"), 0, "`thousands", "`date_format`");
}

TEST(any_text_survives_in_a_reject)
{
    write_text("in.csv", "n\n\\n\"\né\t\x01\n");
    assert_exit(resume(NUMBERS, TO_CSV, SKIP(2)), 0);
    assert_string_equal(rejected(), "2:\\n\" 3:é\t\x01 ");
}

TEST(without_a_limit_the_first_bad_record_fails_the_step)
{
    write_text("in.csv", "n\n1\nx\ny\n");
    write_text("out.csv", "old");
    assert_exit_saying(resume(NUMBERS, TO_CSV, "chunk: 1"), 1, "in.csv:3:", "skip.limit");
    assert_file_text("out.csv", "old");
    write_text("in.csv", "n\n1\n2\n3\n");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_file_text("out.csv", "n\n1\n2\n3\n");
}

TEST(rejects_are_in_source_order_whichever_component_refuses)
{
    sqlite_file_run("a.db", "CREATE TABLE t (n CHECK (n != 1))");
    write_text("in.csv", "n\n1\n2\nx\n4\n2\n1\n");
    assert_exit(resume(NUMBERS, "type: sqlite, database: a.db, table: t",
                       SKIP(5) ", processors: [{type: validate, rules: {two: n != 2}}]"),
                0);
    assert_string_equal(rejected(), "2:1 3:2 4:x 6:2 7:1 ");
    assert_counters("job.yaml", "step", "only COMPLETED read=6 filtered=0 skipped=5 written=1\n");
}

TEST(a_failed_step_publishes_its_rejects_and_a_resume_lists_each_once)
{
    write_text("in.csv", "n\n1\nx\n3\n4\ny\n6\nz\n");
    for (int run = 0; run < 2; run++) {
        assert_exit_saying(resume(NUMBERS, TO_CSV, "chunk: 2, " SKIP(1)), 1,
                           "in.csv:6:", "skip.limit (1)");
        assert_string_equal(rejected(), "3:x 6:y ");
        assert_counters("job.yaml", "step", "only FAILED read=4 filtered=0 skipped=1 written=3\n");
        assert_false(file_exists("out.csv"));
    }
    assert_exit(resume(NUMBERS, TO_CSV, "chunk: 2, " SKIP(3)), 0);
    assert_string_equal(rejected(), "3:x 6:y 8:z ");
    assert_file_text("out.csv", "n\n1\n3\n4\n6\n");
    assert_counters("job.yaml", "step", "only COMPLETED read=7 filtered=0 skipped=3 written=4\n");
    assert_only_files(LIST("in.csv", "job.yaml", "out.csv", "rejects.jsonl"));
}

TEST(a_repaired_line_leaves_the_rejects)
{
    write_text("in.csv", "n\nx\n2\ny\n4\n");
    assert_exit(resume(NUMBERS, TO_CSV, "chunk: 2, " SKIP(1)), 1);
    write_text("in.csv", "n\nx\n2\n3\n4\n");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_string_equal(rejected(), "2:x ");
    write_text("in.csv", "n\n1\n");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_file_text("rejects.jsonl", "");
}

TEST(lines_that_end_with_a_bare_return_are_numbered_across_a_resume)
{
    write_text("in.csv", "n\r1\rx\r3\r4\ry\r");
    assert_exit_saying(resume(NUMBERS, TO_CSV, "chunk: 2, " SKIP(1)), 1, "in.csv:6:");
    assert_exit(resume(NUMBERS, TO_CSV, SKIP(2)), 0);
    assert_string_equal(rejected(), "3:x 6:y ");
    one_step_expect(NUMBERS, "{'n':1}\n{'n':3}\n{'n':4}\n");
    assert_string_equal(rejected(), "3:x 6:y ");
    write_text("in.json", "[\r{\"n\":1},\r{\"n\":\"x\"}\r]\r");
    assert_contains(one_step_expect("type: json, path: in.json, columns: {n: int}", "{'n':1}\n"),
                    "\"line\":3,");
    write_text("in.xml", "<a>\r<b n='1'/>\r<b n='x'/>\r</a>\r");
    assert_contains(
        one_step_expect("type: xml, path: in.xml, element: b, columns: {n: int}", "{'n':1}\n"),
        "\"line\":3,");
}

TEST(each_file_of_a_pattern_has_its_own_line_end)
{
    write_text("a.csv", "n\r1\rx\r");
    write_text("b.csv", "n\r\n2\r\n3\r\ny\r\n");
    one_step_expect("type: csv, path: '?.csv', columns: {n: int}", "{'n':1}\n{'n':2}\n{'n':3}\n");
    assert_string_equal(rejected(), "3:x 4:y ");
}

TEST(an_unmet_expectation_publishes_nothing_until_the_input_is_corrected)
{
    static const struct {
        const char *expect, *wrong;
    } cases[] = {{"min_read: 1", "n\n"},
                 {"max_read: 2", "n\n1\n2\n3\n"},
                 {"min_written: 2", "n\n1\n0\n"},
                 {"max_written: 2", "n\n1\n2\n3\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("out.csv", "old");
        write_text("in.csv", cases[i].wrong);
        const char *const more =
            text_format("expect: {%s}, processors: [{type: filter, where: n}]", cases[i].expect);
        assert_exit_saying(resume(NUMBERS, TO_CSV, more), 1, "expect.");
        assert_exit_saying(RUN("job.yaml", "step"), 1, "expect.");
        assert_file_text("out.csv", "old");
        write_text("in.csv", "n\n1\n2\n");
        assert_exit(RUN("job.yaml", "step"), 0);
        assert_file_text("out.csv", "n\n1\n2\n");
    }
}

TEST(a_lookup_may_be_a_full_text_table)
{
    sqlite_file_run("a.db", "CREATE VIRTUAL TABLE f USING fts5(a); INSERT INTO f VALUES ('b c')");
    write_text("in.txt", "a\nb\n");
    one_step_write("type: lines, path: in.txt", "type: lines, path: out.txt",
                   "processors: [{type: filter, lookup: a.db, "
                   "where: exists (select 1 from f where f match line)}]");
    assert_exit(RUN_WITH((launch){.environment = LIST("MALLOC_PERTURB_=165")}, "job.yaml", "step"),
                0);
    assert_file_text("out.txt", "b\n");
}

TEST(a_chunk_full_of_rejects_takes_little_memory)
{
    if (SANITIZED)
        test_skip("a sanitizer's own memory hides the program's");
    write_text("in.csv", text_format("n\n%s", text_repeat("x\n", 200000)));
    one_step_write(NUMBERS, TO_CSV, "threads: 1, chunk: 200000, " SKIP(200000));
    const outcome ended = RUN_WITH((launch){.measure_memory = true}, "job.yaml", "step");
    assert_in_range(assert_exit(ended, 0).peak_memory, MIB, 28 * MIB);
    assert_string_equal(run_shell("cut -d, -f2 rejects.jsonl | uniq | wc -l").out, "200000\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_reject_has_its_file_line_reason_and_text),
        SCRATCH_TEST(a_skipped_record_still_names_its_cure),
        SCRATCH_TEST(any_text_survives_in_a_reject),
        SCRATCH_TEST(without_a_limit_the_first_bad_record_fails_the_step),
        SCRATCH_TEST(rejects_are_in_source_order_whichever_component_refuses),
        SCRATCH_TEST(a_failed_step_publishes_its_rejects_and_a_resume_lists_each_once),
        SCRATCH_TEST(a_repaired_line_leaves_the_rejects),
        SCRATCH_TEST(lines_that_end_with_a_bare_return_are_numbered_across_a_resume),
        SCRATCH_TEST(each_file_of_a_pattern_has_its_own_line_end),
        SCRATCH_TEST(an_unmet_expectation_publishes_nothing_until_the_input_is_corrected),
        SCRATCH_TEST(a_lookup_may_be_a_full_text_table),
        SCRATCH_TEST(a_chunk_full_of_rejects_takes_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
