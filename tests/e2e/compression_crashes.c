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

TEST(zstd_survives_a_kill_at_every_call)
{
    crash_at_every_call(prepare("out.zst", "1200000"), FAULT_KILL);
    assert_exit(run_shell("zstd -dc out.zst | cmp - plain"), 0);
}

/* One of these kills comes when the tail has given way to the next batch, before its checkpoint. */
TEST(pending_bytes_come_back_from_the_tail_or_the_frames)
{
    const crash_job job = prepare("out.gz", "1200000");
    unsigned kills = 0;
    for (;; kills++) {
        const fault planned = {FAULT_KILL, .at = kills + 1, .path = "*-tail"};
        run_batchrun(fault_launch(planned), job.arguments);
        if (!fault_struck())
            break;
        assert_string_equal(assert_exit(run_batchrun((launch){0}, job.arguments), 0).err, "");
        assert_exit(run_shell("gzip -dc out.gz | cmp - plain && rm out.gz"), 0);
    }
    assert_true(kills >= 4);
}

TEST(random_kills_change_nothing)
{
    crash_at_random(prepare("out.zst", "100000"), 20, 1);
    assert_exit(run_shell("zstd -dc out.zst | cmp - plain"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(zstd_survives_a_kill_at_every_call),
        SCRATCH_TEST(pending_bytes_come_back_from_the_tail_or_the_frames),
        SCRATCH_TEST(random_kills_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
