/* SIGKILL at random instants, again and again, until the job is done. */
#include "support/support.h"
#include "support/word_oracle.h"

TEST(a_sort_that_spills_survives_200_kills)
{
    jobs_copy_test_file();
    write_text("out.txt", "old\n");
    const prose_shape shape = {
        .seed = 20, .size = (SANITIZED ? 1 : 6) * MIB, .vocabulary = 1000000, .unicode = true};
    const batchrun_slice text = prose_write("in.txt", shape);
    crash_at_random((crash_job){LIST("test.yaml", "sort", "checkpoint=5ms"), LIST("out.txt")}, 200,
                    1);
    assert_file_bytes("out.txt", word_oracle(text, (word_settings){.counts = true}));
}

TEST(a_copy_survives_100_kills)
{
    jobs_copy_test_file();
    const batchrun_slice text = prose_write("in.txt", (prose_shape){.seed = 21, .size = 8 * MIB});
    const crash_job job = {LIST("test.yaml", "copy", "checkpoint=2ms", "--threads", "4"),
                           LIST("out.txt")};
    crash_at_random(job, 100, 2);
    assert_file_bytes("out.txt", text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_sort_that_spills_survives_200_kills),
        SCRATCH_TEST(a_copy_survives_100_kills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
