/* An output that is large enough to be written behind the workers, under kills and failed writes.
 */
#include "base/buffer.h"
#include "support/one_step.h"
#include "support/support.h"

#include <stdio.h>

/* Large enough to be written from a thread of its own, and to go round that thread's ring. */
static crash_job set_up_large_copy(void)
{
    buffer text = {0};
    for (unsigned i = 0; text.size < 11 * MIB; i++)
        text.size += (size_t)sprintf(buffer_reserve(&text, 1000), "%0*u\n", 1 + (int)(i % 900), i);
    write_bytes("in.txt", buffer_slice(&text));
    buffer_free(&text);
    one_step_write("type: lines, path: in.txt", "type: lines, path: out.txt", "checkpoint: 2ms");
    static const char *const arguments[] = {"job.yaml", "step", NULL};
    static const char *const outputs[] = {"out.txt", NULL};
    return (crash_job){arguments, outputs};
}

TEST(a_large_output_survives_kills)
{
    crash_at_random(set_up_large_copy(), 42, 1);
    assert_same_files("out.txt", "in.txt");
}

TEST(a_large_output_survives_any_failed_write)
{
    const crash_job job = set_up_large_copy();
    static const fault_kind kinds[] = {FAULT_SHORT, FAULT_FULL, FAULT_EIO};
    one_step_write("type: lines, path: in.txt", "type: lines, path: out.txt", "checkpoint: 1h");
    /* The first 16 or 17 writes are the workers' own. */
    for (unsigned at = 17; at <= 22; at++) {
        const fault planned = {kinds[at % 3], at, .call = "write", .path = "*/.batchrun-*"};
        write_text("out.txt", "old");
        const outcome ended = run_batchrun(fault_launch(planned), job.arguments);
        assert_true(fault_struck());
        if (planned.kind != FAULT_SHORT) {
            assert_exit_saying(ended, 1, "cannot write", "out.txt");
            assert_file_text("out.txt", "old");
            assert_exit(RUN("job.yaml", "step"), 0);
        }
        assert_same_files("out.txt", "in.txt");
    }
    assert_exit_saying(run_batchrun((launch){.max_file_size = 7 * MIB + 5}, job.arguments), 1,
                       "out.txt");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_same_files("out.txt", "in.txt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_large_output_survives_kills),
        SCRATCH_TEST(a_large_output_survives_any_failed_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
