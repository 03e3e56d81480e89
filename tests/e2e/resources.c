/* The figures of each step, and the CPU quota. */
#include "base/resources.h"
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

TEST(the_least_quota_of_a_group_and_its_ancestors_counts)
{
    assert_int_equal(resources_core_quota("."), 0);
    write_text("proc/self/cgroup", "0::/a/b\n");
    write_text("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    assert_int_equal(resources_core_quota("."), 0);
    write_text("sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(resources_core_quota("."), 8);
    write_text("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    assert_int_equal(resources_core_quota("."), 3);
}

TEST(a_quota_of_the_first_version_counts_too)
{
    write_text("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/a\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write_text("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n");
    write_text("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n");
    assert_int_equal(resources_core_quota("."), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_step_shows_the_time_and_memory_of_its_own_programs),
        SCRATCH_TEST(the_least_quota_of_a_group_and_its_ancestors_counts),
        SCRATCH_TEST(a_quota_of_the_first_version_counts_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
