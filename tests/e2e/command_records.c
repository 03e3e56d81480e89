/* The `command` processor and writer. */
#include "support/one_step.h"
#include "support/support.h"

#define LINES_IN "type: lines, path: in"
#define LINES_OUT "type: lines, path: out"
#define CSV_IN "type: csv, path: in, columns: {n: int}"

static outcome pipe_lines(const char *options, const char *more, size_t range_size)
{
    return one_step_run(LINES_IN, LINES_OUT,
                        text_format("processors: [{type: command, %s}], %s", options, more),
                        range_size);
}

TEST(chunks_give_what_the_program_gives_for_the_whole)
{
    prose_write("in", (prose_shape){.seed = 1, .size = 9 * MIB, .vocabulary = 999});
    assert_exit(run_shell("tr a-z A-Z <in >expected"), 0);
    assert_exit(pipe_lines("run: [tr, a-z, A-Z]", "threads: 3", 0), 0);
    assert_same_files("out", "expected");
    assert_exit(pipe_lines("shell: 'tee /dev/stderr | tr a-z A-Z'", "threads: 4", 300000), 0);
    assert_same_files("out", "expected");
}

TEST(missing_records_count_as_filtered)
{
    write_text("in", "ab\nb\nc\nd\na");
    assert_exit_saying(pipe_lines("run: [grep, a]", "chunk: 2", 0), 1, "code 1", "`ok`");
    assert_exit(pipe_lines("run: [grep, a], ok: 1", "chunk: 2", 0), 0);
    assert_file_text("out", "ab\na\n");
    assert_counters("job.yaml", "step", "read=5 filtered=3 skipped=0 written=2");
}

TEST(a_program_need_not_read_its_input)
{
    write_text("in", text_repeat("a line\n", 300000));
    assert_exit(pipe_lines("run: [head, -n, 1]", "", 0), 0);
    assert_file_text("out", "a line\n");
}

TEST(a_retried_chunk_comes_once)
{
    write_text("in", "a\nb\nc\n");
    assert_exit(pipe_lines("shell: 'cat; [ -e tried ] || { touch tried; exit 1; }'",
                           "chunk: 2, threads: 1, retry: {attempts: 2, delay: 1ms}", 0),
                0);
    assert_file_text("out", "a\nb\nc\n");
}

TEST(several_fields_travel_as_json_and_the_output_is_validated)
{
    write_text("in", "n,t\n1,\"x\ny\"\n2,broken\n3,latin\n4,z\n");
    write_text("edit", "s/.*broken.*/{oops/; s/latin/\xE9/; s/}$/,\"m\":7}/");
    assert_exit(one_step_run(CSV_IN, "type: jsonl, path: out",
                             ONE_STEP_SKIPPING
                             ", processors: [{type: command, run: [sed, -f, edit],"
                             " env: {LC_ALL: C}, columns: {m: int, n: int}},"
                             " {type: filter, where: m + n = 8}]",
                             0),
                0);
    assert_file_text("out", "{\"n\":1,\"t\":\"x\\ny\",\"m\":7}\n");
    assert_counters("job.yaml", "step", "read=4 filtered=1 skipped=2 written=1");
    assert_contains(read_text("rejects.jsonl"), "{oops");
    assert_contains(read_text("rejects.jsonl"), "not UTF-8");
}

TEST(a_value_with_a_line_feed_is_never_sent_as_two_lines)
{
    write_text("in", "n,t\n1,\"x\ny\"\n2,z\n");
    assert_exit(
        one_step_run(CSV_IN, "type: command, shell: cat >>got, field: t", ONE_STEP_SKIPPING, 0), 0);
    assert_file_text("got", "z\n");
    assert_counters("job.yaml", "step", "read=2 filtered=0 skipped=1 written=1");
}

TEST(a_preview_runs_the_processor_but_not_the_writer)
{
    write_text("in", "abc\n");
    one_step_write(LINES_IN, "type: command, shell: cat >got",
                   "processors: [{type: command, run: rev}]");
    assert_contains(assert_exit(RUN("preview", "job.yaml", "step"), 0).out, "cba");
    assert_false(file_exists("got"));
}

TEST(a_piped_step_survives_kills)
{
    prose_write("in", (prose_shape){.seed = 2, .size = 20000});
    one_step_write(LINES_IN, LINES_OUT,
                   "chunk: 40, checkpoint: chunk, processors: [{type: command, run: cat}]");
    crash_at_random((crash_job){LIST("job.yaml", "step"), LIST("out")}, 20, 1);
    assert_same_files("out", "in");
}

/* Logs each batch as one line: its key and its records. */
#define LOGGER "type: command, run: [sh, logger], batch: %zu"

static void write_logger(const char *then)
{
    remove_tree("log");
    remove_tree("once");
    write_text("logger",
               text_format("got=$(tr '\\n' ' '); echo \"$BATCHRUN_IDEMPOTENCY_KEY $got\" >>log\n%s",
                           then));
}

static void assert_logged_once(size_t records, size_t batch)
{
    assert_exit(
        run_shell(
            "awk '!seen[$0]++' log >distinct; [ -z \"$(cut -d' ' -f1 distinct | sort | uniq -d)\" ]"
            " && cut -d' ' -f2- distinct | sed 's/ $//' | cmp - <(seq %zu | xargs -n %zu)",
            records, batch),
        0);
}

TEST(batches_do_not_depend_on_chunks_or_threads)
{
    random_source dice = {3};
    for (int round = 0; round < 12; round++) {
        const size_t records = 1 + random_below(&dice, 40);
        const size_t batch = 1 + random_below(&dice, 12);
        assert_exit(run_shell("seq %zu >in", records), 0);
        write_logger("");
        assert_exit(one_step_run(LINES_IN, text_format(LOGGER, batch),
                                 text_format("threads: 3, chunk: %zu", 1 + random_below(&dice, 20)),
                                 random_below(&dice, 50)),
                    0);
        assert_logged_once(records, batch);
        assert_same_files("log", "distinct");
    }
}

TEST(a_batch_that_is_sent_again_has_the_same_records_and_key)
{
    static const char *const mishaps[] = {"exit 1", "kill -9 $PPID; sleep 600"};
    static const char *const settings[] = {"chunk: 3, checkpoint: chunk", "threads: 1"};
    static const char *const victims[] = {"1", "9", "21"};
    assert_exit(run_shell("seq 22 >in"), 0);
    for (size_t i = 0; i < 12; i++) {
        write_logger(text_format("case $got in '%s '*) if mkdir once; then %s; fi; esac",
                                 victims[i % 3], mishaps[i / 3 % 2]));
        one_step_write(LINES_IN, text_format(LOGGER, (size_t)4), settings[i / 6]);
        assert_int_not_equal(RUN("job.yaml", "step").exit_code, 0);
        assert_exit(RUN("job.yaml", "step", "--threads", "3"), 0);
        assert_logged_once(22, 4);
        assert_counters("job.yaml", "step", "read=22 filtered=0 skipped=0 written=22");
    }
}

TEST(a_retry_sends_only_the_batch_that_failed)
{
    write_text("in", "1\n2\n3\n4\n5\n");
    assert_exit(one_step_run(LINES_IN,
                             "type: command, batch: 2, shell: 'got=$(xargs); echo $got >>log;"
                             " [ \"$got\" = \"1 2\" ] || ! mkdir \"$got\"'",
                             "retry: {attempts: 2, delay: 1ms}", 0),
                0);
    assert_file_text("log", "1 2\n3 4\n3 4\n5\n5\n");
}

TEST(large_records_end_a_batch_early_and_no_records_send_none)
{
    const char *const writer = "type: command, shell: wc -l >>log";
    write_text("in", "");
    assert_exit(one_step_run(LINES_IN, writer, "", 0), 0);
    assert_false(file_exists("log"));
    write_text("in", text_repeat(text_format("%s\n", text_repeat("x", MIB)), 6));
    assert_exit(one_step_run(LINES_IN, writer, "", 0), 0);
    assert_file_text("log", "4\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(chunks_give_what_the_program_gives_for_the_whole),
        SCRATCH_TEST(missing_records_count_as_filtered),
        SCRATCH_TEST(a_program_need_not_read_its_input),
        SCRATCH_TEST(a_retried_chunk_comes_once),
        SCRATCH_TEST(several_fields_travel_as_json_and_the_output_is_validated),
        SCRATCH_TEST(a_value_with_a_line_feed_is_never_sent_as_two_lines),
        SCRATCH_TEST(a_preview_runs_the_processor_but_not_the_writer),
        SCRATCH_TEST(a_piped_step_survives_kills),
        SCRATCH_TEST(batches_do_not_depend_on_chunks_or_threads),
        SCRATCH_TEST(a_batch_that_is_sent_again_has_the_same_records_and_key),
        SCRATCH_TEST(a_retry_sends_only_the_batch_that_failed),
        SCRATCH_TEST(large_records_end_a_batch_early_and_no_records_send_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
