/* The figures of each step. */
#include "support/support.h"

TEST(each_step_shows_the_time_and_memory_of_its_own_programs)
{
    write_text("jobs.yaml",
               "jobs: {j: {steps: [{name: heavy, tasklet: {type: command, shell: '"
               "dd if=/dev/zero of=/dev/null bs=300M count=1; (ulimit -t 1; exec yes >/dev/null); :"
               "'}}, {name: light, tasklet: {type: command, run: [sleep, '0.1']}}]}}");
    assert_exit(RUN("jobs.yaml", "j"), 0);
    const json_t *const report = json_array_get(report_history("jobs.yaml", "j"), 0);
    const json_t *const heavy = report_step(report, "heavy");
    const json_t *const light = report_step(report, "light");
    assert_true(report_number(heavy, "cpu_ms") > 500); /* the limit counts in clock ticks */
    assert_in_range(report_number(light, "cpu_ms"), 0, 500);
    assert_in_range(report_number(heavy, "peak_memory"), 300 * MIB, 400 * MIB);
    assert_in_range(report_number(light, "peak_memory"), MIB, 200 * MIB);
    assert_contains(RUN("status", "jobs.yaml", "j").out, ", peak 30");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_step_shows_the_time_and_memory_of_its_own_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
