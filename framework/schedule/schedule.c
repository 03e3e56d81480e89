/* What a schedule does next follows from one stored record, whatever has happened before.
 *
 * The record's position says that every fire time up to it is settled: dropped, or tied to an
 * instance by the transaction that claimed it. The position never goes back, so no fire time is
 * started twice. The record names that instance, and the schedule does not move on from one that
 * was interrupted, so none is lost. */
#include "schedule/schedule.h"

#include "base/calendar.h"
#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

static bool refuse(const node *value, const error *cause, diagnostics *found)
{
    return diagnostics_add(found, value->place, cause->hint, "%s", cause->message);
}

bool schedule_load(arena *pool, const job_spec *job, schedule *loaded, diagnostics *found)
{
    const schedule_spec *const spec = job->schedule;
    const node *const rule = spec->cron ?: spec->every;
    const char *const zone = spec->timezone ? arena_text(pool, spec->timezone->text) : NULL;
    *loaded = (schedule){.job = arena_text(pool, job->name),
                         .catch_up = (catch_up_policy)spec->catch_up,
                         .scans = job->each != NULL,
                         .ordered = job->dated,
                         .track = "",
                         .end = NEVER};
    error err;
    const bool parsed =
        timetable_parse(arena_format(pool, "%s%s", spec->cron ? "" : "every ", rule->text), zone,
                        &loaded->times, &err) ||
        refuse(rule, &err, found);
    if (zone && !timetable_check_zone(zone, &err))
        return refuse(spec->timezone, &err, found);
    if (!parsed || timetable_next(&loaded->times, clock_calendar_now()) != NEVER)
        return parsed;
    return diagnostics_add(found, rule->place, "check that its months have such a day and time",
                           "the schedule %s never fires",
                           diagnostic_quote(found->pool, rule->text));
}

static bool read_bound(const schedule *plan, const char *option, const char *text, int64_t *instant,
                       error *err)
{
    if (timetable_parse_instant(&plan->times, text, instant))
        return true;
    error_set(err, ERROR_USAGE, "%s: \"%s\" is not a date", option, text);
    return error_hint(err, "write it as 2027-01-31, or as 2027-01-31T18:00");
}

/* Where the clocks go back at midnight, the last hour of a day comes twice. */
static int64_t end_of_day(arena *pool, const schedule *plan, int64_t within)
{
    const calendar_day next = calendar_add_days(calendar_day_at(within, plan->times.timezone), 1);
    int64_t midnight = NEVER;
    timetable_parse_instant(&plan->times, calendar_format(pool, next, "%F"), &midnight);
    return midnight - 1;
}

bool schedule_make_backfill(arena *pool, schedule *plan, const char *from, const char *to,
                            error *err)
{
    if (!read_bound(plan, "--from", from, &plan->start, err) ||
        !read_bound(plan, "--to", to, &plan->end, err))
        return false;
    if (!strchr(to, ':'))
        plan->end = end_of_day(pool, plan, plan->end);
    plan->catch_up = CATCH_UP_ALL;
    plan->ordered = true;
    plan->track = arena_format(pool, "%" PRId64 "..%" PRId64, plan->start, plan->end);
    const int64_t first = timetable_next(&plan->times, plan->start - 1);
    if (first <= plan->end && first <= clock_calendar_now())
        return true;
    error_set(err, ERROR_USAGE, "%s has had no fire time from %s to %s", plan->job, from, to);
    return error_hint(err, "`batchrun next` with --after shows its fire times");
}

static const char *zone_name(const schedule *plan)
{
    return plan->times.timezone ?: "";
}

/* Other times have no backlog of their own, but take over from the first that was still due. */
static int64_t position_after_change(const schedule_record *record, int64_t now)
{
    timetable old;
    error retired;
    const int64_t due =
        timetable_parse(record->rule, *record->timezone ? record->timezone : NULL, &old, &retired)
            ? timetable_next(&old, record->position)
            : NEVER;
    if (due <= now)
        return due - 1;
    return record->position > now ? record->position : now;
}

bool schedule_adopt(const schedule *plan, const schedule_record *record, int64_t now,
                    schedule_change *change)
{
    *change = (schedule_change){.job = plan->job,
                                .track = plan->track,
                                .rule = plan->times.rule,
                                .timezone = zone_name(plan),
                                .from = record ? record->position : INT64_MIN,
                                .to = *plan->track ? plan->start - 1 : now};
    if (!record)
        return true;
    const bool same =
        !strcmp(record->rule, change->rule) && !strcmp(record->timezone, change->timezone);
    change->to = same || *plan->track ? record->position : position_after_change(record, now);
    return !same;
}

int64_t schedule_first_unsettled(const schedule *plan, const schedule_record *record, int64_t now)
{
    schedule_change change;
    schedule_adopt(plan, record, now, &change);
    const int64_t next = timetable_next(&plan->times, change.to);
    return next <= plan->end ? next : NEVER;
}

static schedule_move run_move(const schedule *plan, const schedule_record *record, int64_t time,
                              int64_t resumes)
{
    return (schedule_move){.kind = record->running ? MOVE_WAIT : MOVE_RUN,
                           .firing = {.track = plan->track, .time = time, .resumes = resumes}};
}

static schedule_move drop_move(const schedule_record *record, int64_t count, int64_t last)
{
    return (schedule_move){.kind = MOVE_DROP,
                           .change = {.job = record->job,
                                      .track = record->track,
                                      .rule = record->rule,
                                      .timezone = record->timezone,
                                      .from = record->position,
                                      .to = last,
                                      .dropped = count}};
}

/* Something else that the scheduler started after the fire time came, such as a resume, did not
 * make it miss that time. */
static bool was_missed(const schedule_record *record, int64_t time, int64_t seen)
{
    return time < seen - SCHEDULE_GRACE ||
           (record->busy_from < time && (record->running || time <= record->busy_until));
}

static schedule_move catch_up(const schedule *plan, const schedule_record *record, int64_t seen,
                              int64_t now)
{
    const fire_times due = timetable_between(&plan->times, record->position, now);
    if (plan->catch_up == CATCH_UP_NONE && was_missed(record, due.last, seen))
        return drop_move(record, due.count, due.last);
    return due.count > 1 ? drop_move(record, due.count - 1, due.last_but_one)
                         : run_move(plan, record, due.last, 0);
}

schedule_move schedule_decide(const schedule *plan, const schedule_record *record, int64_t seen,
                              int64_t now)
{
    if (record->unfinished && (!record->failed || plan->ordered)) {
        const int64_t retry =
            record->failed && !*plan->track ? timetable_next(&plan->times, record->tried) : now;
        return retry <= now ? run_move(plan, record, record->fired, record->unfinished)
                            : (schedule_move){.kind = MOVE_SLEEP, .time = retry};
    }
    const int64_t next = timetable_next(&plan->times, record->position);
    if (next > now || next > plan->end)
        return (schedule_move){.kind = MOVE_SLEEP, .time = next <= plan->end ? next : NEVER};
    return plan->catch_up == CATCH_UP_ALL ? run_move(plan, record, next, 0)
                                          : catch_up(plan, record, seen, now);
}
