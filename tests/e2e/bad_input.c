/* Every failure names its place and cure, keeps the last good output, and can be resumed. */
#include "support/sqlite_file.h"
#include "support/support.h"
#include "support/word_oracle.h"

#include <sys/stat.h>

#define STATE ".batchrun/state.db"
#define COPY "test.yaml", "copy", "output=result/out.txt"
#define SORT "test.yaml", "sort", "output=result/out.txt"

static const launch unprivileged = {.unprivileged = true};

static batchrun_slice prepare(void)
{
    jobs_copy_test_file();
    write_text("result/out.txt", "old\n");
    return prose_write("in.txt", (prose_shape){.seed = 13, .size = 400 * KIB});
}

static void check_failure(outcome ended, const char *place, const char *cause)
{
    assert_exit_saying(ended, 1, "batchrun: ", place, cause, "hint: ");
    assert_file_text("result/out.txt", "old\n");
}

static void check_result(outcome ended, batchrun_slice expected)
{
    assert_exit(ended, 0);
    assert_file_bytes("result/out.txt", expected);
    assert_only_files(LIST("test.yaml", "in.txt", "result/out.txt"));
}

static batchrun_slice counted(batchrun_slice text)
{
    return word_oracle(text, (word_settings){.counts = true});
}

TEST(a_missing_input_is_named_and_read_once_it_is_there)
{
    const batchrun_slice text = prepare();
    remove_tree("in.txt");
    check_failure(RUN(COPY), "in.txt", "No such file");
    write_bytes("in.txt", text);
    check_result(RUN(COPY), text);
}

TEST(an_unreadable_input_is_named_and_read_once_it_may_be)
{
    const batchrun_slice text = prepare();
    MUST(chmod("in.txt", 0) == 0);
    check_failure(RUN_WITH(unprivileged, COPY), "in.txt", "Permission denied");
    MUST(chmod("in.txt", 0644) == 0);
    check_result(RUN_WITH(unprivileged, COPY), text);
}

TEST(a_folder_in_place_of_a_file_is_refused)
{
    prepare();
    check_failure(RUN(COPY, "input=result"), "result", "folder");
    check_failure(RUN("test.yaml", "copy", "output=result"), "result", "folder");
}

TEST(a_bad_byte_is_repaired_and_the_run_goes_on)
{
    const batchrun_slice good = prepare();
    const char *const place = text_format("in.txt:%zu", text_count(good.data, "\n") + 1);
    append_text("in.txt", "caf\xe9\n");
    check_failure(RUN(COPY), place, text_format("byte %zu", good.size + 3));
    assert_true(report_number(report_step(report_status("test.yaml", "copy"), "copy"), "read") > 0);

    write_text("in.txt", text_format("%scafé\n", good.data));
    const outcome resumed = RUN(COPY);
    check_result(resumed, read_bytes("in.txt"));
    assert_string_equal(resumed.err, "");
    assert_int_equal(report_number(report_status("test.yaml", "copy"), "instance"), 1);
}

TEST(a_full_disk_under_the_output_keeps_the_old_one)
{
    const batchrun_slice text = prepare();
    const fault full = {FAULT_FULL, .at = 3, .call = "write", .path = "*/result/*"};
    check_failure(RUN_WITH(fault_launch(full), COPY), "out.txt", "No space left");
    assert_status("test.yaml", "copy", "FAILED");
    check_result(RUN(COPY), text);
}

TEST(a_full_disk_under_the_work_files_names_their_folder)
{
    const batchrun_slice text = prepare();
    const fault full = {FAULT_FULL, .at = 3, .call = "write", .path = "*/.batchrun/*/*"};
    check_failure(RUN_WITH(fault_launch(full), SORT), ".batchrun", "No space left");
    check_result(RUN(SORT), counted(text));
}

TEST(a_limit_on_file_size_fails_the_run_until_it_is_lifted)
{
    const batchrun_slice text = prepare();
    check_failure(RUN_WITH((launch){.max_file_size = 200 * KIB}, COPY), "out.txt", "too large");
    check_result(RUN(COPY), text);
}

TEST(a_failed_sync_fails_the_run)
{
    const batchrun_slice text = prepare();
    const fault broken = {FAULT_EIO, .at = 2, .call = "sync", .path = "*/result/*"};
    check_failure(RUN_WITH(fault_launch(broken), COPY), "out.txt", "Input/output error");
    check_result(RUN(COPY), text);
}

TEST(a_full_standard_output_fails_the_command)
{
    prepare();
    assert_exit_saying(run_shell("batchrun test.yaml sort output=- >/dev/full"), 1, "No space");
    assert_exit_saying(run_shell("batchrun history test.yaml >/dev/full"), 1, "No space");
}

TEST(a_read_only_output_folder_is_named)
{
    const batchrun_slice text = prepare();
    MUST(chmod("result", 0555) == 0);
    check_failure(RUN_WITH(unprivileged, SORT), "result", "Permission denied");
    MUST(chmod("result", 0755) == 0);
    check_result(RUN_WITH(unprivileged, SORT), counted(text));
}

TEST(a_read_only_job_folder_names_the_option_for_the_state)
{
    const batchrun_slice text = prepare();
    MUST(chmod(".", 0555) == 0);
    check_failure(RUN_WITH(unprivileged, COPY), ".batchrun", "--state");
    MUST(chmod(".", 0755) == 0);
    check_result(RUN_WITH(unprivileged, COPY), text);
}

static void check_state_is_refused_untouched(const char *cause)
{
    const batchrun_slice before = read_bytes(STATE);
    const outcome attempts[] = {RUN(COPY), RUN("status", "test.yaml"), RUN("history", "test.yaml")};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        assert_in_range(attempts[i].exit_code, 1, 2);
        assert_exit_saying(attempts[i], attempts[i].exit_code, "state.db", cause, "hint: ");
    }
    assert_file_bytes(STATE, before);
    assert_file_text("result/out.txt", "old\n");
}

TEST(a_state_file_that_is_no_database_is_refused_untouched)
{
    const batchrun_slice text = prepare();
    write_bytes(STATE, text);
    check_state_is_refused_untouched("damaged");
    remove_tree(STATE);
    check_result(RUN(COPY), text);
}

TEST(a_state_file_that_was_cut_short_is_refused_untouched)
{
    prepare();
    assert_exit(RUN("test.yaml", "copy", "output=other.txt"), 0);
    write_bytes(STATE, (batchrun_slice){read_text(STATE), size_of_file(STATE) / 2});
    check_state_is_refused_untouched("damaged");
}

TEST(a_state_file_from_a_newer_version_is_refused_untouched)
{
    prepare();
    assert_exit(RUN("test.yaml", "copy", "output=other.txt"), 0);
    sqlite_file_run(STATE, "PRAGMA user_version = 9999");
    check_state_is_refused_untouched("newer");
    assert_exit(RUN(COPY), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_missing_input_is_named_and_read_once_it_is_there),
        SCRATCH_TEST(an_unreadable_input_is_named_and_read_once_it_may_be),
        SCRATCH_TEST(a_folder_in_place_of_a_file_is_refused),
        SCRATCH_TEST(a_bad_byte_is_repaired_and_the_run_goes_on),
        SCRATCH_TEST(a_full_disk_under_the_output_keeps_the_old_one),
        SCRATCH_TEST(a_full_disk_under_the_work_files_names_their_folder),
        SCRATCH_TEST(a_limit_on_file_size_fails_the_run_until_it_is_lifted),
        SCRATCH_TEST(a_failed_sync_fails_the_run),
        SCRATCH_TEST(a_full_standard_output_fails_the_command),
        SCRATCH_TEST(a_read_only_output_folder_is_named),
        SCRATCH_TEST(a_read_only_job_folder_names_the_option_for_the_state),
        SCRATCH_TEST(a_state_file_that_is_no_database_is_refused_untouched),
        SCRATCH_TEST(a_state_file_that_was_cut_short_is_refused_untouched),
        SCRATCH_TEST(a_state_file_from_a_newer_version_is_refused_untouched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
