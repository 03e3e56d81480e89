/* Schedulers among other processes: runs by hand, other schedulers, editors and signals. */
#include "base/clock.h"
#include "support/schedule_job.h"

#define NOTED(text) file_holds("ran.txt", text_slice(text))

static process *start_daemon(const char *now)
{
    return START_WITH(schedule_job_at(now), "schedule", "jobs.yaml");
}

static void write_daily(const char *catch_up, const char *params)
{
    schedule_job_write(text_format("{cron: '@daily', catch_up: %s}", catch_up), params,
                       SCHEDULE_JOB_NOTE);
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
}

TEST(two_schedulers_killed_at_random_complete_each_fire_time_once)
{
    schedule_job_race("state.db");
}

TEST(sigterm_checkpoints_the_run_and_it_resumes_before_any_other)
{
    write_daily("latest", SCHEDULE_JOB_UNDATED);
    write_text("hold-02", "");
    process *const daemon = start_daemon("2027-01-01T23:59:59.7Z");
    WAIT_UNTIL(NOTED("02 "));
    assert_int_equal(process_kill(daemon, SIGTERM).signal, SIGTERM);
    assert_status("jobs.yaml", "job", "STOPPED");
    remove_tree("hold-02");
    assert_exit(schedule_job_once("2027-01-05T12:00Z"), 0);
    assert_file_text("ran.txt", "02 02 05 ");
}

static process *start_backfill(void)
{
    return START("schedule", "jobs.yaml", "job", "--from", "2020-01-01", "--to", "2020-01-03");
}

TEST(a_killed_backfill_resumes_at_the_same_fire_time)
{
    schedule_job_write("'@daily'", SCHEDULE_JOB_UNDATED, SCHEDULE_JOB_NOTE);
    write_text("hold-02", "");
    process *const first = start_backfill();
    WAIT_UNTIL(NOTED("01 02 "));
    process_kill(first, SIGKILL);
    schedule_job_await_death();
    process *const second = start_backfill();
    WAIT_UNTIL(NOTED("01 02 02 "));
    remove_tree("hold-02");
    assert_exit(process_wait(second), 0);
    assert_file_text("ran.txt", "01 02 02 03 ");
}

TEST(a_run_that_was_asked_to_stop_waits_for_the_next_fire_time)
{
    write_daily("all", SCHEDULE_JOB_DATED);
    write_text("hold-02", "");
    process *const once =
        START_WITH(schedule_job_at("2027-01-02T12:00Z"), "schedule", "jobs.yaml", "--once");
    WAIT_UNTIL(NOTED("02 "));
    assert_exit(RUN("stop", "jobs.yaml", "job"), 0);
    assert_exit(process_wait(once), 4);
    remove_tree("hold-02");
    assert_exit(schedule_job_once("2027-01-02T13:00Z"), 0);
    assert_file_text("ran.txt", "02 ");
    assert_exit(schedule_job_once("2027-01-03T00:00Z"), 0);
    assert_file_text("ran.txt", "02 02 03 ");
}

TEST(a_run_whose_process_is_killed_is_resumed_by_the_same_scheduler)
{
    schedule_job_write("'@daily'", SCHEDULE_JOB_DATED,
                       SCHEDULE_JOB_NOTE "; [ -e killed ] || { touch killed; kill -9 $PPID; }");
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    process *const daemon = start_daemon("2027-01-02T12:00Z");
    WAIT_UNTIL(schedule_job_completions() == 1);
    assert_contains(process_kill(daemon, SIGTERM).err, "signal 9");
    assert_file_text("ran.txt", "02 02 ");
}

TEST(a_run_by_hand_is_refused_during_a_scheduled_one_whatever_its_values)
{
    write_daily("all", SCHEDULE_JOB_UNDATED ", shop: {default: north}");
    write_text("hold-02", "");
    process *const daemon = start_daemon("2027-01-02T12:00Z");
    WAIT_UNTIL(NOTED("02 "));
    assert_exit_saying(RUN("jobs.yaml", "job", "shop=south"), 3, "never overlap");
    remove_tree("hold-02");
    WAIT_UNTIL(schedule_job_completions() == 1);
    process_kill(daemon, SIGTERM);
    assert_exit(RUN("status", "jobs.yaml"), 0);
    assert_rows(".batchrun/state.db", "select count(*) from instances", "1\n");
}

static process *start_held_by_hand(const char *now)
{
    write_text("hold-20", "");
    process *const by_hand = START_WITH(schedule_job_at(now), "jobs.yaml", "job", "day=2026-12-20");
    WAIT_UNTIL(NOTED("20 "));
    return by_hand;
}

TEST(a_fire_time_during_a_run_by_hand_is_caught_up_after_it)
{
    write_daily("all", SCHEDULE_JOB_DATED);
    process *const by_hand = start_held_by_hand("2027-01-01T23:00Z");
    process *const daemon = start_daemon("2027-01-02T00:00Z");
    assert_string_equal(assert_exit(schedule_job_once("2027-01-02T00:00Z"), 0).err, "");
    assert_file_text("ran.txt", "20 ");
    remove_tree("hold-20");
    assert_exit(process_wait(by_hand), 0);
    WAIT_UNTIL(NOTED("20 02 "));
    process_kill(daemon, SIGTERM);
}

/* Starts it `lead` seconds before. Returns false if that was too short for it to begin in time. */
static bool run_by_hand_over_midnight(int lead)
{
    remove_tree(".batchrun");
    write_daily("none", SCHEDULE_JOB_DATED);
    const int64_t start = clock_steady();
    process *const by_hand = start_held_by_hand(text_format("2027-01-01T23:59:%02dZ", 60 - lead));
    const bool in_time = clock_steady() - start < lead * SECOND;
    clock_sleep(lead * SECOND);
    remove_tree("hold-20");
    assert_exit(process_wait(by_hand), 0);
    return in_time;
}

TEST(with_catch_up_none_a_fire_time_during_a_run_is_dropped_even_if_seen_after_it)
{
    int lead = 1;
    while (!run_by_hand_over_midnight(lead))
        lead *= 2;
    assert_exit(schedule_job_once("2027-01-02T00:00:10Z"), 0);
    assert_file_text("ran.txt", "20 ");
    assert_contains(RUN("status", "jobs.yaml", "job").out, "dropped 1 fire time,");
}

TEST(no_more_jobs_run_at_once_than_the_limit)
{
    write_text("jobs.yaml", "jobs:\n");
    for (int i = 0; i < 5; i++)
        append_text("jobs.yaml",
                    text_format("  job%d:\n    schedule: '@daily'\n    steps: [{name: a, tasklet:"
                                " {type: command, shell: 'echo >> began;"
                                " until [ -e go ]; do sleep 0.01; done'}}]\n",
                                i));
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    process *const once = START_WITH(schedule_job_at("2027-01-02T12:00Z"), "schedule", "jobs.yaml",
                                     "--once", "--jobs", "2");
    WAIT_UNTIL(file_exists("began") && size_of_file("began") >= 2);
    assert_false(process_ends_within(once, 300 * MILLISECOND));
    assert_int_equal(size_of_file("began"), 2);
    write_text("go", "");
    assert_exit(process_wait(once), 0);
    assert_int_equal(size_of_file("began"), 5);
}

static size_t count_in(const char *path, const char *part)
{
    return file_exists(path) ? text_count(read_text(path), part) : 0;
}

TEST(a_changed_file_is_reloaded_and_a_broken_one_leaves_the_old_in_force)
{
    schedule_job_write("'@yearly'", "", "echo never >> ran.txt");
    process *const daemon =
        process_start(schedule_job_at("2027-01-02T12:00Z"),
                      LIST("sh", "-c", "exec batchrun schedule jobs.yaml 2> errors.txt"));
    WAIT_UNTIL(file_exists(".batchrun/state.db"));
    schedule_job_write("{every: 1s}", "", "echo old >> ran.txt");
    WAIT_UNTIL(count_in("ran.txt", "old"));

    /* It may have seen the file while that was empty. */
    const size_t refusals = count_in("errors.txt", "stays in force");
    const size_t mistakes = count_in("errors.txt", "jobs.yaml:");
    assert_exit(run_shell("sed s/old/new/ jobs.yaml > new.yaml"), 0);
    append_text("jobs.yaml", "  [broken\n");
    WAIT_UNTIL(count_in("errors.txt", "stays in force") > refusals);
    const size_t before = count_in("ran.txt", "old");
    WAIT_UNTIL(count_in("ran.txt", "old") > before + 1);
    assert_int_equal(count_in("errors.txt", "jobs.yaml:"), mistakes + 1);

    assert_exit(run_shell("mv new.yaml jobs.yaml"), 0);
    WAIT_UNTIL(count_in("ran.txt", "new"));
    const size_t reloads = count_in("errors.txt", "batchrun: reloaded");
    process_signal(daemon, SIGHUP);
    WAIT_UNTIL(count_in("errors.txt", "batchrun: reloaded") > reloads);
    assert_int_equal(process_kill(daemon, SIGINT).signal, SIGINT);
}

static process *start_as_cron_does(const char *now, const char *words)
{
    return process_start((launch){.folder = "/"},
                         LIST("env", "-i", "PATH=/usr/bin:/bin", "HOME=/nonexistent",
                              text_format("BATCHRUN_NOW=%s", now), "/bin/sh", "-c",
                              text_format("exec '%s' %s", build_path("batchrun"), words)));
}

TEST(a_job_runs_and_resumes_silently_in_the_bare_environment_of_cron)
{
    const char *const file = scratch_path("jobs.yaml");
    const char *const *const lines =
        LIST(text_format("schedule '%s' --once", file), text_format("'%s' job", file));
    for (const char *const *line = lines; *line; line++) {
        remove_tree(".batchrun");
        write_daily("all", SCHEDULE_JOB_DATED);
        write_text("hold-02", "");
        process *const first = start_as_cron_does("2027-01-02T12:00", *line);
        WAIT_UNTIL(NOTED("02 "));
        process_kill(first, SIGKILL);
        schedule_job_await_death();
        remove_tree("hold-02");
        /* A scheduler does nothing while the killed run's programs are still there. */
        outcome ended;
        WAIT_UNTIL(
            (ended = process_wait(start_as_cron_does("2027-01-03T12:00", *line))).exit_code ||
            !NOTED("02 "));
        assert_exit(ended, 0);
        assert_string_equal(ended.out, "");
        assert_string_equal(ended.err, "");
        assert_file_text("ran.txt", "02 02 03 ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(two_schedulers_killed_at_random_complete_each_fire_time_once),
        SCRATCH_TEST(sigterm_checkpoints_the_run_and_it_resumes_before_any_other),
        SCRATCH_TEST(a_killed_backfill_resumes_at_the_same_fire_time),
        SCRATCH_TEST(a_run_that_was_asked_to_stop_waits_for_the_next_fire_time),
        SCRATCH_TEST(a_run_whose_process_is_killed_is_resumed_by_the_same_scheduler),
        SCRATCH_TEST(a_run_by_hand_is_refused_during_a_scheduled_one_whatever_its_values),
        SCRATCH_TEST(a_fire_time_during_a_run_by_hand_is_caught_up_after_it),
        SCRATCH_TEST(with_catch_up_none_a_fire_time_during_a_run_is_dropped_even_if_seen_after_it),
        SCRATCH_TEST(no_more_jobs_run_at_once_than_the_limit),
        SCRATCH_TEST(a_changed_file_is_reloaded_and_a_broken_one_leaves_the_old_in_force),
        SCRATCH_TEST(a_job_runs_and_resumes_silently_in_the_bare_environment_of_cron),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
