/* How a result replaces what was there, for a chunk step's writer and for a tasklet alike. */
#include "support/support.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name, *result;
} jobs[] = {{"copy", "b a\n"}, {"sort", "a\t1\nb\t1\n"}};

static void prepare(void)
{
    jobs_copy_test_file();
    write_text("in.txt", "b a\n");
}

static mode_t mode_of(const char *path)
{
    struct stat found;
    MUST(lstat(path, &found) == 0);
    return found.st_mode;
}

TEST(missing_folders_are_made)
{
    prepare();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        remove_tree("new");
        assert_exit(RUN("test.yaml", jobs[i].name, "output=new/deep/out.txt"), 0);
        assert_file_text("new/deep/out.txt", jobs[i].result);
    }
}

TEST(a_dash_is_standard_output)
{
    prepare();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const outcome ended = run_shell("batchrun test.yaml %s output=- | cat", jobs[i].name);
        assert_string_equal(assert_exit(ended, 0).out, jobs[i].result);
    }
    assert_only_files(LIST("test.yaml", "in.txt"));
}

TEST(standard_output_opened_for_appending_keeps_what_it_holds)
{
    prepare();
    write_text("log.txt", "earlier\n");
    assert_exit(run_shell("batchrun test.yaml copy output=- >>log.txt"), 0);
    assert_file_text("log.txt", "earlier\nb a\n");
}

/* Without privileges, so that a fault here cannot replace the machine's device. */
TEST(a_device_stays_a_device)
{
    prepare();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        const launch how = {.unprivileged = true};
        assert_exit(RUN_WITH(how, "test.yaml", jobs[i].name, "output=/dev/null"), 0);
        assert_true(S_ISCHR(mode_of("/dev/null")));
    }
}

TEST(a_named_pipe_is_written_directly)
{
    prepare();
    MUST(mkfifo("pipe", 0600) == 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        process *const reader = process_start((launch){0}, LIST("cat", "pipe"));
        assert_exit(RUN("test.yaml", jobs[i].name, "output=pipe"), 0);
        assert_true(S_ISFIFO(mode_of("pipe")));
        assert_string_equal(process_wait(reader).out, jobs[i].result);
    }
}

TEST(a_reader_that_leaves_early_does_not_hang_or_complete_the_job)
{
    jobs_copy_test_file();
    write_text("in.txt", text_repeat("a line of text\n", 200000));
    const outcome ended = run_shell("batchrun test.yaml copy output=- checkpoint=1s | head -n 1");
    assert_string_equal(ended.out, "a line of text\n");
    assert_int_not_equal(ended.exit_code, 0);
    assert_status("test.yaml", "copy", "FAILED");
}

TEST(the_old_mode_is_kept)
{
    prepare();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        write_text("out.txt", "old\n");
        MUST(chmod("out.txt", 0600) == 0);
        assert_exit(RUN("test.yaml", jobs[i].name), 0);
        assert_file_text("out.txt", jobs[i].result);
        assert_int_equal(mode_of("out.txt") & 07777, 0600);
    }
}

TEST(a_private_output_is_private_while_it_is_staged)
{
    prepare();
    write_text("private/out.txt", "old\n");
    MUST(chmod("private/out.txt", 0600) == 0);
    fault_start_paused((fault){FAULT_PAUSE, .at = 1, .call = "write", .path = "*/private/*"},
                       LIST("test.yaml", "copy", "output=private/out.txt"));
    const char *const *const files = list_files("private");
    assert_int_equal(list_length(files), 2);
    assert_int_equal((mode_of(files[0]) | mode_of(files[1])) & 077, 0);
}

TEST(a_new_output_follows_the_umask)
{
    prepare();
    assert_exit(run_shell("umask 027; batchrun test.yaml copy"), 0);
    assert_int_equal(mode_of("out.txt") & 07777, 0640);
}

TEST(a_symbolic_link_is_followed_even_to_a_missing_file)
{
    prepare();
    write_text("real/other.txt", "");
    MUST(symlink("real/target.txt", "out.txt") == 0);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        assert_exit(RUN("test.yaml", jobs[i].name), 0);
        assert_true(S_ISLNK(mode_of("out.txt")));
        assert_file_text("real/target.txt", jobs[i].result);
    }
}

TEST(the_output_may_be_the_input)
{
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        prepare();
        assert_exit(RUN("test.yaml", jobs[i].name, "output=in.txt"), 0);
        assert_file_text("in.txt", jobs[i].result);
    }
}

TEST(a_name_of_the_greatest_length_can_be_staged)
{
    prepare();
    const char *const name = text_repeat("n", 255);
    assert_exit(RUN("test.yaml", "copy", text_format("output=%s", name)), 0);
    assert_file_text(name, "b a\n");
}

TEST(the_state_file_is_never_replaced)
{
    prepare();
    const outcome ended = RUN("test.yaml", "copy", "output=.batchrun/state.db");
    assert_in_range(ended.exit_code, 1, 2);
    assert_contains(ended.err, "state.db");
    assert_exit(RUN("history", "test.yaml"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(missing_folders_are_made),
        SCRATCH_TEST(a_dash_is_standard_output),
        SCRATCH_TEST(standard_output_opened_for_appending_keeps_what_it_holds),
        SCRATCH_TEST(a_device_stays_a_device),
        SCRATCH_TEST(a_named_pipe_is_written_directly),
        SCRATCH_TEST(a_reader_that_leaves_early_does_not_hang_or_complete_the_job),
        SCRATCH_TEST(the_old_mode_is_kept),
        SCRATCH_TEST(a_private_output_is_private_while_it_is_staged),
        SCRATCH_TEST(a_new_output_follows_the_umask),
        SCRATCH_TEST(a_symbolic_link_is_followed_even_to_a_missing_file),
        SCRATCH_TEST(the_output_may_be_the_input),
        SCRATCH_TEST(a_name_of_the_greatest_length_can_be_staged),
        SCRATCH_TEST(the_state_file_is_never_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
