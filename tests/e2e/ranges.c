/* The `ranges` job, against a serial scan and against matching each record alone. */
#include "support/crash.h"
#include "support/one_step.h"
#include "support/support.h"

#include <string.h>

#define BYTES(text) ((batchrun_slice){text, sizeof(text) - 1})
#define RANGES(...) RUN("jobs.yaml", "ranges", "input=in", "output=out", "--fresh", __VA_ARGS__)

typedef struct {
    const char *typed;
    batchrun_slice bytes;
} delimiter;

static void assert_counts(outcome ended, size_t read, size_t written)
{
    assert_string_equal(report_counters(report_parse(assert_exit(ended, 0).out)),
                        text_format("copy COMPLETED read=%zu filtered=%zu skipped=0 written=%zu\n",
                                    read, read - written, written));
}

/* The records that hold `wanted`, each with its delimiter, by a scan of one byte at a time. */
static batchrun_slice scan(batchrun_slice text, batchrun_slice end, char wanted, size_t counts[2])
{
    char *const out = arena_bytes(test_pool(), text.size + end.size);
    size_t size = 0;
    for (size_t start = 0, at = 0; start < text.size; start = at += end.size) {
        while (at < text.size &&
               (at + end.size > text.size || memcmp(text.data + at, end.data, end.size) != 0))
            at++;
        counts[0]++;
        if (wanted && !memchr(text.data + start, wanted, at - start))
            continue;
        counts[1]++;
        memcpy(mempcpy(out + size, text.data + start, at - start), end.data, end.size);
        size += at - start + end.size;
    }
    return (batchrun_slice){out, size};
}

static void assert_serial_result(batchrun_slice text, delimiter end, size_t range_size, char wanted)
{
    size_t counts[2] = {0};
    const batchrun_slice expected = scan(text, end.bytes, wanted, counts);
    write_bytes("in", text);
    assert_counts(RANGES(text_format("delimiter=%s", end.typed), text_format("match=%.1s", &wanted),
                         text_format("range_size=%zu", range_size), "--json", "--threads=3"),
                  counts[0], counts[1]);
    assert_file_bytes("out", expected);
}

TEST(it_runs_without_parameters)
{
    jobs_copy_built_in();
    assert_exit(RUN("jobs.yaml", "ranges"), 0);
    assert_same_files("out/records.txt", "jobs/ranges/sample.txt");
}

TEST(every_range_size_gives_the_serial_result)
{
    const delimiter ends[] = {{"\\n", BYTES("\n")}, {"\\r\\n", BYTES("\r\n")}, {"||", BYTES("||")}};
    const batchrun_slice text = BYTES("\xEF\xBB\xBF|||a\r\n\n\r\r\n\r\n|||||\xFF||\0a|");
    jobs_copy_built_in();
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        for (size_t size = 1; size <= text.size; size++)
            assert_serial_result(text, ends[i], size, 0);
}

TEST(random_bytes_and_delimiters_give_the_serial_result)
{
    const delimiter ends[] = {{"\\0", BYTES("\0")},        {"\\x1e", BYTES("\x1e")},
                              {"aba", BYTES("aba")},       {"aaa", BYTES("aaa")},
                              {"\\0\\000", BYTES("\0\0")}, {"\\t\\\\", BYTES("\t\\")},
                              {"abaab", BYTES("abaab")},   {"\n", BYTES("\n")}};
    static const char alphabet[] = "aaaaabbb\0\0\x1e\t\\\n\xC3";
    random_source dice = {1};
    jobs_copy_built_in();
    for (size_t i = 0; i < 6 * COUNT_OF(ends); i++) {
        char text[400];
        const size_t size = i ? random_below(&dice, sizeof text) : 0;
        for (size_t j = 0; j < size; j++)
            text[j] = RANDOM_PICK(&dice, alphabet);
        assert_serial_result((batchrun_slice){text, size}, ends[i / 6],
                             1 + random_below(&dice, i % 3 ? 9 : 500), i % 2 ? 'b' : 0);
    }
}

TEST(a_record_spans_many_ranges_up_to_its_limit)
{
    jobs_copy_built_in();
    write_text("in",
               text_format("a\n%s\nb\n%s\n", text_repeat("x", 90000), text_repeat("y", 99000)));
    assert_exit(RANGES("range_size=100"), 0);
    assert_same_files("out", "in");
    assert_exit_saying(RANGES("range_size=100", "max_record=80000"), 1, "in:2: byte 2");
}

TEST(the_null_device_only_counts)
{
    jobs_copy_built_in();
    write_text("in", "a\n\nab\nb");
    assert_counts(RUN("jobs.yaml", "ranges", "input=in", "output=/dev/null", "match=b", "--json"),
                  4, 2);
    const outcome shown =
        RUN_WITH((launch){.terminal = true}, "jobs.yaml", "ranges", "input=in", "output=/dev/null");
    assert_contains(shown.err, "read 4");
}

TEST(a_command_gets_and_gives_the_delimiter)
{
    jobs_copy_built_in();
    write_bytes("in", BYTES("a\r\nb\0\xFFz\0\0c"));
    assert_counts(RANGES("delimiter=\\0", "range_size=2", "--json", "match=^(?!$)",
                         "command=tr a-y A-Y | head -c -1"),
                  4, 3);
    assert_file_bytes("out", BYTES("A\r\nB\0\xFFz\0C\0"));
}

TEST(the_earliest_failure_is_reported)
{
    jobs_copy_built_in();
    write_text("in", "3\n4\n5\n6\n");
    write_text("out", "old");
    assert_exit_saying(RANGES("range_size=2", "--threads=4",
                              "command=read n; [ $n != 3 ] || sleep 0.3; echo at-$n >&2; exit $n"),
                       1, "at-3");
    assert_file_text("out", "old");
}

TEST(wrong_parameters_are_refused)
{
    jobs_copy_built_in();
    write_text("in", "a\n");
    assert_exit_saying(RANGES("delimiter="), 2, "from 1 to 256 bytes");
    assert_exit_saying(RANGES("delimiter=\\q"), 2, "unknown escape");
    assert_exit_saying(RANGES("delimiter=\\x1"), 2, "unknown escape");
    assert_exit_saying(RANGES("range_size=0"), 2, "range_size");
    assert_exit_saying(RANGES("match=a("), 2, "closing parenthesis");
    assert_exit_saying(one_step_run("type: bytes, path: in", "type: csv, path: out", "", 0), 2,
                       "csv needs text");
}

TEST(an_invalid_byte_is_one_character)
{
    jobs_copy_built_in();
    write_text("in", "caf\xE9\ncafé\ncaf1\ncaf\xE9\xE9\n");
    assert_exit(RANGES("match=^caf\\D$"), 0);
    assert_file_text("out", "caf\xE9\ncafé\n");
    assert_contains(RUN("preview", "jobs.yaml", "ranges", "input=in").out, "caf\xEF\xBF\xBD\ncafé");
}

TEST(a_processor_is_switched_off_by_when)
{
    write_text("in", "a\r\nb\r\r\nc\r");
    assert_exit(one_step_run("type: lines, path: in", "type: lines, path: out",
                             "processors: [{type: match, pattern: x, when: 1 = 2},"
                             " {type: match, pattern: c, invert: true, when: 1 = 1}]",
                             0),
                0);
    assert_file_text("out", "a\nb\r\n");
    assert_exit_saying(one_step_run("type: lines, path: in", "type: lines, path: out",
                                    "processors: [{type: match, pattern: x, when: ':nope'}]", 0),
                       2, "nope");
}

TEST(kills_change_no_byte_of_what_is_kept)
{
    prose_write("in", (prose_shape){.seed = 1, .size = 300000, .vocabulary = 500});
    one_step_write("type: bytes, path: in, delimiter: ' ', range_size: 10000",
                   "type: lines, path: out",
                   "checkpoint: chunk, processors: [{type: match, pattern: 'a.e'}]");
    crash_at_random((crash_job){LIST("job.yaml", "step"), LIST("out")}, 15, 1);
    assert_exit(run_shell("tr ' ' '\\0' <in | grep -zP a.e | tr '\\0' ' ' | cmp - out"), 0);
}

TEST(the_hint_for_a_silent_exit_code_can_be_followed_on_the_command_line)
{
    jobs_copy_built_in();
    const outcome ended = RUN("jobs.yaml", "ranges", "command=grep no-such-word");
    assert_exit_saying(ended, 1, "end the shell text with: || [ $? = 1 ]");
    assert_exit(RUN("jobs.yaml", "ranges", "command=grep no-such-word || [ $? = 1 ]"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(it_runs_without_parameters),
        SCRATCH_TEST(every_range_size_gives_the_serial_result),
        SCRATCH_TEST(random_bytes_and_delimiters_give_the_serial_result),
        SCRATCH_TEST(a_record_spans_many_ranges_up_to_its_limit),
        SCRATCH_TEST(the_null_device_only_counts),
        SCRATCH_TEST(a_command_gets_and_gives_the_delimiter),
        SCRATCH_TEST(the_earliest_failure_is_reported),
        SCRATCH_TEST(wrong_parameters_are_refused),
        SCRATCH_TEST(an_invalid_byte_is_one_character),
        SCRATCH_TEST(a_processor_is_switched_off_by_when),
        SCRATCH_TEST(kills_change_no_byte_of_what_is_kept),
        SCRATCH_TEST(the_hint_for_a_silent_exit_code_can_be_followed_on_the_command_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
