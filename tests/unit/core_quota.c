/* The CPU quota of a control group. */
#include "base/resources.h"
#include "support/support.h"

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
        SCRATCH_TEST(the_least_quota_of_a_group_and_its_ancestors_counts),
        SCRATCH_TEST(a_quota_of_the_first_version_counts_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
