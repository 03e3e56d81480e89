/* Schedulers that share a PostgreSQL database. */
#include "support/postgres_server.h"
#include "support/schedule_job.h"

TEST(two_schedulers_killed_at_random_complete_each_fire_time_once)
{
    schedule_job_race(postgres_server_url(postgres_server_start()));
}

TEST(the_password_is_not_on_the_command_line_of_a_scheduled_run)
{
    schedule_job_write("{cron: '@daily'}", SCHEDULE_JOB_DATED,
                       "xargs -0 </proc/$PPID/cmdline >ran.txt");
    append_text("jobs.yaml",
                text_format("state: %s\n", postgres_server_url(postgres_server_start())));
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    assert_exit(schedule_job_once("2027-01-02T00:00:01Z"), 0);
    assert_contains(read_text("ran.txt"), "jobs.yaml");
    assert_null(strstr(read_text("ran.txt"), POSTGRES_PASSWORD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(two_schedulers_killed_at_random_complete_each_fire_time_once),
        SCRATCH_TEST(the_password_is_not_on_the_command_line_of_a_scheduled_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
