#include "cli/schedule_report.h"

#include "base/clock.h"
#include "cli/format.h"
#include "schedule/schedule.h"

bool schedule_report_expect(invocation *call)
{
    return call->job->schedule || diagnostics_add(&call->found, call->job->node->place,
                                                  "give it a key such as schedule: \"30 2 * * *\"",
                                                  "job %s has no schedule", call->job->name);
}

const char *schedule_report_definition(arena *pool, const job_spec *job)
{
    const schedule_spec *const spec = job->schedule;
    if (!spec)
        return NULL;
    return arena_format(pool, "%s%s, %s, catch_up %s", spec->cron ? "" : "every ",
                        (spec->cron ?: spec->every)->text,
                        spec->timezone ? spec->timezone->text : "local time",
                        catch_up_names[spec->catch_up]);
}

static json_t *text_of(const node *value)
{
    return json_from_text(value ? value->text : NULL);
}

json_t *schedule_report_definition_json(const job_spec *job)
{
    const schedule_spec *const spec = job->schedule;
    return spec ? json_pack("{so so so ss}", "cron", text_of(spec->cron), "every",
                            text_of(spec->every), "timezone", text_of(spec->timezone), "catch_up",
                            catch_up_names[spec->catch_up])
                : json_null();
}

bool schedule_report_standing(arena *pool, repository *store, const job_spec *job,
                              schedule_standing *standing, error *err)
{
    *standing = (schedule_standing){0};
    schedule plan;
    if (!job->schedule || !schedule_load(pool, job, &plan, &(diagnostics){.pool = pool}))
        return true;
    schedule_record *record = NULL;
    size_t count = 0;
    if (!repository_schedules(store, job->file->name, job->name, "", pool, &record, &count, err))
        return false;
    const int64_t now = clock_calendar_now();
    const int64_t next = schedule_first_unsettled(&plan, count ? record : NULL, now);
    standing->next = next == NEVER ? NULL : timetable_format(pool, &plan.times, next);
    standing->overdue = next < now - SCHEDULE_GRACE;
    standing->dropped = count ? record->dropped : 0;
    if (standing->dropped)
        standing->last_dropped = timetable_format(pool, &plan.times, record->last_dropped);
    return true;
}

const char *schedule_report_text(arena *pool, const schedule_standing *standing)
{
    if (!standing->next)
        return NULL;
    const char *const next =
        arena_format(pool, "next run %s%s", standing->next, standing->overdue ? " (overdue)" : "");
    if (!standing->dropped)
        return next;
    return arena_format(pool, "%s; dropped %s fire time%s, the last %s", next,
                        format_count(pool, (uint64_t)standing->dropped),
                        standing->dropped == 1 ? "" : "s", standing->last_dropped);
}

json_t *schedule_report_json(const schedule_standing *standing)
{
    return json_pack("{so sb sI so}", "next", json_from_text(standing->next), "overdue",
                     standing->overdue, "dropped", (json_int_t)standing->dropped, "last_dropped",
                     json_from_text(standing->last_dropped));
}
