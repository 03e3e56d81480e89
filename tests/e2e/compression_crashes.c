/* Compressed inputs and outputs under crashes. */
#include "support/crash.h"
#include "support/one_step.h"
#include "support/support.h"

/* The output is a little over one batch, so checkpoints fall before and after one is written. */
static crash_job prepare(const char *output, const char *range_size)
{
    assert_exit(run_shell("seq -f %%0100g 26000 >plain && gzip -1 <plain >in"), 0);
    one_step_write(text_format("type: bytes, path: in, range_size: %s", range_size),
                   text_format("type: lines, path: %s", output), "checkpoint: chunk");
    return (crash_job){list_join(LIST("job.yaml", "step"), NULL), list_join(LIST(output), NULL)};
}

TEST(gzip_survives_a_kill_at_every_call)
{
    crash_at_every_call(prepare("out.gz", "1200000"), FAULT_KILL);
    assert_exit(run_shell("gzip -dc out.gz | cmp - plain"), 0);
}

TEST(zstd_survives_a_full_disk_at_every_call)
{
    crash_at_every_call(prepare("out.zst", "1200000"), FAULT_FULL);
    assert_exit(run_shell("zstd -dc out.zst | cmp - plain"), 0);
}

TEST(random_kills_change_nothing)
{
    crash_at_random(prepare("out.zst", "100000"), 20, 1);
    assert_exit(run_shell("zstd -dc out.zst | cmp - plain"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(gzip_survives_a_kill_at_every_call),
        SCRATCH_TEST(zstd_survives_a_full_disk_at_every_call),
        SCRATCH_TEST(random_kills_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
