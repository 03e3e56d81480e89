/* What a second run makes of an interrupted one, and of all that may change between the two. */
#include "support/support.h"
#include "support/word_oracle.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define COPY "test.yaml", "copy", "output=result/out.txt"
#define SORT "test.yaml", "sort", "output=result/out.txt"
#define STAGED "*/result/*"
#define WORK "*/.batchrun/*/*"

static const prose_shape shape = {.seed = 14, .size = MIB, .vocabulary = 50000};
static const fault mid_copy = {FAULT_KILL, .at = 4, .call = "sync", .path = STAGED};
static const fault mid_split = {FAULT_KILL, .at = 12, .call = "sync", .path = WORK};
static const fault mid_merge = {FAULT_KILL, .at = 1, .call = "write", .path = STAGED};

static batchrun_slice prepare(void)
{
    jobs_copy_test_file();
    write_text("result/out.txt", "old\n");
    return prose_write("in.txt", shape);
}

static const json_t *check_unfinished(const char *job, const char *status)
{
    const json_t *const report = report_status("test.yaml", job);
    assert_string_equal(report_text(report, "status"), status);
    assert_true(report_number(report_first_step(report), "read") > 0);
    assert_exit(RUN("status", "test.yaml"), 1);
    assert_file_text("result/out.txt", "old\n");
    return report;
}

static void interrupt(fault planned, const char *const *arguments)
{
    assert_int_equal(run_batchrun(fault_launch(planned), arguments).signal, SIGKILL);
    check_unfinished(arguments[1], "FAILED");
}

static void check_result(const char *job, batchrun_slice text)
{
    const bool sorts = strcmp(job, "sort") == 0;
    assert_file_bytes("result/out.txt",
                      sorts ? word_oracle(text, (word_settings){.counts = true}) : text);
    const json_t *const step =
        report_step(report_status("test.yaml", job), sorts ? "split" : "copy");
    assert_int_equal(report_number(step, "read"), text_count(text.data, "\n"));
    assert_only_files(LIST("test.yaml", "in.txt", "result/out.txt"));
}

static void check_resumed(const char *const *arguments)
{
    assert_string_equal(assert_exit(run_batchrun((launch){0}, arguments), 0).err, "");
    check_result(arguments[1], read_bytes("in.txt"));
    assert_int_equal(report_number(report_status("test.yaml", arguments[1]), "instance"), 1);
}

static void check_redone_with_a_notice(const char *const *arguments)
{
    assert_exit_saying(run_batchrun((launch){0}, arguments), 0, "batchrun: ");
    check_result(arguments[1], read_bytes("in.txt"));
}

static const char *largest_file(const char *folder, const char *but_not)
{
    const char *largest = NULL;
    for (const char *const *path = list_files(folder); *path; path++)
        if (!strstr(*path, but_not) && (!largest || size_of_file(*path) > size_of_file(largest)))
            largest = *path;
    assert_non_null(largest);
    return largest;
}

/* The hardest change to notice: one byte, in the same file, with its size and time as they were. */
static void change_input_quietly(void)
{
    struct stat before;
    MUST(stat("in.txt", &before) == 0);
    damage_file("in.txt", 20000);
    MUST(utimensat(AT_FDCWD, "in.txt", (struct timespec[]){before.st_atim, before.st_mtim}, 0) ==
         0);
}

TEST(a_resume_goes_on_from_the_checkpoint)
{
    prepare();
    interrupt(mid_copy, LIST(COPY));
    const json_t *const first = report_step(report_status("test.yaml", "copy"), "copy");
    interrupt(mid_copy, LIST(COPY));
    const json_t *const second = report_step(report_status("test.yaml", "copy"), "copy");
    assert_true(report_number(second, "read") > report_number(first, "read"));
    check_resumed(LIST(COPY));
    assert_int_equal(json_array_size(report_history("test.yaml", "copy")), 3);
}

TEST(a_completed_step_is_passed_over)
{
    prepare();
    interrupt(mid_merge, LIST(SORT));
    const char *const run = largest_file(".batchrun", "state.db");
    const batchrun_slice before = read_bytes(run);
    interrupt(mid_merge, LIST(SORT));
    assert_file_bytes(run, before);
    check_resumed(LIST(SORT));
}

TEST(a_merge_goes_on_from_its_checkpoint)
{
    prepare();
    prose_write("in.txt", (prose_shape){.seed = 16, .size = 3 * MIB});
    const fault after_a_checkpoint = {FAULT_KILL, .at = 2, .call = "sync", .path = STAGED};
    int64_t written = 0;
    for (int round = 0; round < 2; round++) {
        interrupt(after_a_checkpoint, LIST(SORT, "chunk=100000", "--threads", "1"));
        const json_t *const merge = report_step(report_status("test.yaml", "sort"), "merge");
        assert_true(report_number(merge, "written") > written);
        written = report_number(merge, "written");
    }
    check_resumed(LIST(SORT));
}

TEST(tuning_may_change_between_runs)
{
    prepare();
    interrupt(mid_split, LIST(SORT, "memory=1GiB", "--threads", "4"));
    check_resumed(LIST(SORT, "memory=16MiB", "chunk=5000", "checkpoint=1s", "--threads", "1"));
}

TEST(an_input_may_grow_or_be_restored_from_a_copy)
{
    const batchrun_slice text = prepare();
    interrupt(mid_copy, LIST(COPY));
    remove_tree("in.txt");
    write_text("in.txt", text_format("%sone more\n", text.data));
    check_resumed(LIST(COPY));
}

TEST(a_changed_input_never_mixes_with_the_old_one)
{
    const fault moments[] = {mid_copy, mid_split, mid_merge};
    for (size_t i = 0; i < COUNT_OF(moments); i++) {
        const char *const *const arguments = i == 0 ? LIST(COPY) : LIST(SORT);
        prepare();
        interrupt(moments[i], arguments);
        change_input_quietly();
        check_redone_with_a_notice(arguments);
    }
}

TEST(an_input_shorter_than_the_checkpoint_is_read_anew)
{
    prepare();
    interrupt(mid_split, LIST(SORT));
    write_text("in.txt", "all new\n");
    check_redone_with_a_notice(LIST(SORT));
}

TEST(an_input_that_grew_after_its_step_completed_is_not_cut_off)
{
    prepare();
    interrupt(mid_merge, LIST(SORT));
    append_text("in.txt", "latecomer\n");
    assert_exit(RUN(SORT), 0);
    check_result("sort", read_bytes("in.txt"));
}

TEST(a_changed_definition_redoes_the_step)
{
    const batchrun_slice text = prepare();
    interrupt(mid_split, LIST(SORT));
    assert_exit(run_shell("sed -i 's/type: words/type: words, case: keep/' test.yaml"), 0);
    assert_exit_saying(RUN(SORT), 0, "batchrun: ");
    assert_file_bytes("result/out.txt",
                      word_oracle(text, (word_settings){.counts = true, .keep_case = true}));
}

TEST(a_damaged_or_missing_staging_file_is_written_anew)
{
    prepare();
    interrupt(mid_copy, LIST(COPY));
    damage_file(largest_file("result", "result/out.txt"), 100);
    check_redone_with_a_notice(LIST(COPY));
    prepare();
    interrupt(mid_copy, LIST(COPY));
    remove_tree(largest_file("result", "result/out.txt"));
    check_redone_with_a_notice(LIST(COPY));
}

TEST(a_damaged_or_missing_work_file_is_made_anew)
{
    prepare();
    interrupt(mid_merge, LIST(SORT));
    const char *const run = largest_file(".batchrun", "state.db");
    damage_file(run, size_of_file(run) / 2);
    check_redone_with_a_notice(LIST(SORT));
    prepare();
    interrupt(mid_merge, LIST(SORT));
    remove_tree(largest_file(".batchrun", "state.db"));
    check_redone_with_a_notice(LIST(SORT));
}

TEST(a_stream_is_read_again_and_checked)
{
    const batchrun_slice text = prepare();
    const char *const *const arguments = LIST(COPY, "input=-");
    launch how = fault_launch(mid_copy);
    how.input = text.data;
    assert_int_equal(run_batchrun(how, arguments).signal, SIGKILL);
    assert_exit(run_batchrun((launch){.input = text.data}, arguments), 0);
    check_result("copy", text);

    assert_int_equal(run_batchrun(how, arguments).signal, SIGKILL);
    const launch other = {.input = text_format("another %s", text.data)};
    const outcome changed = run_batchrun(other, arguments);
    /* What was read to check a pipe cannot be read again, so the run may have to refuse. */
    if (changed.exit_code != 0) {
        assert_exit_saying(changed, 2, "hint: ");
        assert_file_bytes("result/out.txt", text);
        assert_exit(run_batchrun(other, list_join(arguments, LIST("--fresh"))), 0);
    }
    check_result("copy", text_slice(other.input));
}

TEST(standard_output_is_written_whole_again)
{
    prepare();
    const batchrun_slice text = prose_write("in.txt", (prose_shape){.seed = 15, .size = 2 * MIB});
    MUST(mkfifo("pipe", 0600) == 0);
    process *const running =
        process_start((launch){0}, LIST("sh", "-c", "exec batchrun test.yaml copy output=- >pipe"));
    /* The reader takes a part and then holds the pipe open, so the run cannot end by itself. */
    process_start((launch){0}, LIST("sh", "-c",
                                    "exec <pipe; head -c 300000 >part; mv part taken; "
                                    "exec sleep 60"));
    WAIT_UNTIL(file_exists("taken"));
    assert_int_equal(size_of_file("taken"), 300000);
    assert_int_equal(process_kill(running, SIGKILL).signal, SIGKILL);
    const outcome again = assert_exit(RUN("test.yaml", "copy", "output=-"), 0);
    assert_same_bytes(text_slice(again.out), text);
}

TEST(fresh_starts_over_and_removes_the_old_files)
{
    prepare();
    interrupt(mid_split, LIST(SORT));
    interrupt(mid_split, LIST(SORT));
    const json_t *const far = report_step(report_status("test.yaml", "sort"), "split");
    interrupt(mid_split, LIST(SORT, "--fresh"));
    const json_t *const anew = report_step(report_status("test.yaml", "sort"), "split");
    assert_true(report_number(anew, "read") < report_number(far, "read"));
    assert_exit(RUN(SORT, "--fresh"), 0);
    check_result("sort", read_bytes("in.txt"));
    assert_exit(RUN("status", "test.yaml"), 0);
}

static void stop_by_signal(int signal, fault moment, const char *const *arguments)
{
    prepare();
    moment.kind = FAULT_PAUSE;
    process *const running = fault_start_paused(moment, arguments);
    process_signal(running, signal);
    assert_int_equal(process_kill(running, SIGCONT).signal, signal);
    check_unfinished(arguments[1], "STOPPED");
    check_resumed(arguments);
}

TEST(sigterm_checkpoints_and_ends_by_that_signal)
{
    stop_by_signal(SIGTERM, mid_copy, LIST(COPY));
}

TEST(sigint_checkpoints_and_ends_by_that_signal)
{
    stop_by_signal(SIGINT, mid_split, LIST(SORT));
}

TEST(a_signal_ends_a_run_that_waits_for_its_input)
{
    prepare();
    process *const running = START_WITH((launch){.open_input = true}, SORT, "input=-");
    WAIT_UNTIL(report_status("test.yaml", "sort"));
    assert_int_equal(process_kill(running, SIGINT).signal, SIGINT);
    assert_status("test.yaml", "sort", "STOPPED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_resume_goes_on_from_the_checkpoint),
        SCRATCH_TEST(a_completed_step_is_passed_over),
        SCRATCH_TEST(a_merge_goes_on_from_its_checkpoint),
        SCRATCH_TEST(tuning_may_change_between_runs),
        SCRATCH_TEST(an_input_may_grow_or_be_restored_from_a_copy),
        SCRATCH_TEST(a_changed_input_never_mixes_with_the_old_one),
        SCRATCH_TEST(an_input_shorter_than_the_checkpoint_is_read_anew),
        SCRATCH_TEST(an_input_that_grew_after_its_step_completed_is_not_cut_off),
        SCRATCH_TEST(a_changed_definition_redoes_the_step),
        SCRATCH_TEST(a_damaged_or_missing_staging_file_is_written_anew),
        SCRATCH_TEST(a_damaged_or_missing_work_file_is_made_anew),
        SCRATCH_TEST(a_stream_is_read_again_and_checked),
        SCRATCH_TEST(standard_output_is_written_whole_again),
        SCRATCH_TEST(fresh_starts_over_and_removes_the_old_files),
        SCRATCH_TEST(sigterm_checkpoints_and_ends_by_that_signal),
        SCRATCH_TEST(sigint_checkpoints_and_ends_by_that_signal),
        SCRATCH_TEST(a_signal_ends_a_run_that_waits_for_its_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
