#include "support/schedule_job.h"

#include "base/clock.h"

void schedule_job_write(const char *schedule, const char *params, const char *shell)
{
    write_text("ran.txt", "");
    write_text("jobs.yaml", text_format("jobs:\n  job:\n    schedule: %s\n    params: {%s}\n"
                                        "    steps:\n      - name: work\n        tasklet:\n"
                                        "          type: command\n          shell: |\n"
                                        "            %s\n",
                                        schedule, params, shell));
}

launch schedule_job_at(const char *now)
{
    return launch_with((launch){0}, text_format("BATCHRUN_NOW=%s", now));
}

outcome schedule_job_once(const char *now)
{
    return RUN_WITH(schedule_job_at(now), "schedule", "jobs.yaml", "--once");
}

size_t schedule_job_completions(void)
{
    const json_t *const history = report_history("jobs.yaml", "job");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(history); i++)
        count += !strcmp(report_text(json_array_get(history, i), "status"), "COMPLETED");
    return count;
}

void schedule_job_await_death(void)
{
    WAIT_UNTIL(report_has_status(report_status("jobs.yaml", "job"), "FAILED"));
}

/* The database is locked, so that this kill is sure to come during a run. */
static void kill_during_first_run(const char *now)
{
    sqlite3 *const holder = sqlite_file_hold("out.db", "BEGIN IMMEDIATE");
    process *const daemon = START_WITH(schedule_job_at(now), "schedule", "jobs.yaml");
    WAIT_UNTIL(report_status("jobs.yaml", "job"));
    process_kill(daemon, SIGKILL);
    schedule_job_await_death();
    sqlite3_close(holder);
}

void schedule_job_race(const char *state)
{
    enum { DAYS = 59 };
    /* Undated, so that only the fire time's own key can keep a run from being repeated. */
    write_text("jobs.yaml",
               "jobs:\n  job:\n    schedule: {cron: '@daily', catch_up: all}\n"
               "    params: {" SCHEDULE_JOB_UNDATED "}\n    steps:\n      - name: load\n"
               "        reader: {type: lines, path: in.txt}\n"
               "        processors: [{type: map, fields: {day: ':day'}}]\n"
               "        writer: {type: sqlite, database: out.db, table: runs}\n");
    append_text("jobs.yaml", text_format("state: %s\n", state));
    write_text("in.txt", "x\n");
    sqlite_file_run("out.db", "create table runs (line, day)");
    assert_exit(schedule_job_once("2027-01-01T12:00Z"), 0);
    const char *const now = "2027-03-01T12:00Z";
    kill_during_first_run(now);
    random_source dice = {11};
    process *pair[2] = {START_WITH(schedule_job_at(now), "schedule", "jobs.yaml"),
                        START_WITH(schedule_job_at(now), "schedule", "jobs.yaml")};
    for (int kills = 0; kills < 10 || schedule_job_completions() < DAYS; kills++) {
        assert_in_range(kills, 0, 2000);
        clock_sleep((int64_t)random_below(&dice, (size_t)(20 + kills) * MILLISECOND));
        process **const victim = &RANDOM_PICK(&dice, pair);
        assert_int_equal(process_kill(*victim, SIGKILL).signal, SIGKILL);
        *victim = START_WITH(schedule_job_at(now), "schedule", "jobs.yaml");
    }
    process_kill(pair[0], SIGKILL);
    process_kill(pair[1], SIGKILL);
    assert_exit(schedule_job_once(now), 0);
    assert_int_equal(schedule_job_completions(), DAYS);
    assert_true(json_array_size(report_history("jobs.yaml", "job")) > DAYS); /* some kills hit */
    assert_rows("out.db",
                "select count(*), count(distinct day), min(day), max(day) from runs;"
                "select count(*) from runs a join runs b on a.rowid < b.rowid and a.day > b.day",
                "59|59|2027-01-02|2027-03-01\n0\n");
}
