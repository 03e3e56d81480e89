/* Each call that changes a file, in turn, is killed, fails or falls short. */
#include "support/support.h"

#define TEXT "pear apple\nfig\napple\nplum fig\napple\n"
#define COUNTS "apple\t3\nfig\t2\npear\t1\nplum\t1\n"

static void check_job(const char *job, const char *output, fault_kind kind, const char *expected)
{
    remove_tree(".batchrun");
    jobs_copy_test_file();
    write_text(output, "old\n");
    write_text("in.txt", TEXT);
    const char *const *const arguments =
        LIST("test.yaml", job, text_format("output=%s", output), "chunk=3");
    crash_at_every_call((crash_job){arguments, LIST(output)}, kind);
    assert_file_text(output, expected);
}

static void check_both_jobs(fault_kind kind)
{
    check_job("copy", "out.txt", kind, TEXT);
    check_job("sort", "out.txt", kind, COUNTS);
}

TEST(a_kill_at_any_call_is_survived)
{
    check_both_jobs(FAULT_KILL);
}

TEST(a_disk_that_fills_at_any_call_is_survived)
{
    check_both_jobs(FAULT_FULL);
}

TEST(an_error_from_any_call_is_survived)
{
    check_both_jobs(FAULT_EIO);
}

TEST(a_short_write_changes_nothing)
{
    check_both_jobs(FAULT_SHORT);
}

/* Counting the counts would give other words. */
TEST(an_output_that_replaced_its_input_is_not_processed_again)
{
    check_job("sort", "in.txt", FAULT_KILL, COUNTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_kill_at_any_call_is_survived),
        SCRATCH_TEST(a_disk_that_fills_at_any_call_is_survived),
        SCRATCH_TEST(an_error_from_any_call_is_survived),
        SCRATCH_TEST(a_short_write_changes_nothing),
        SCRATCH_TEST(an_output_that_replaced_its_input_is_not_processed_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
