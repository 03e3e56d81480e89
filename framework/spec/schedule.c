#include "spec/schedule.h"

#include "base/clock.h"
#include "spec/grammar.h"

const char *const catch_up_names[] = {"none", "latest", "all", NULL};

const batchrun_option schedule_options[] = {
    {"cron", OPTION_LITERAL, offsetof(schedule_spec, cron), .required = false},
    {"every", OPTION_LITERAL, offsetof(schedule_spec, every), .required = false},
    {"timezone", OPTION_LITERAL, offsetof(schedule_spec, timezone), .required = false},
    {"catch_up", BATCHRUN_CHOICE, offsetof(schedule_spec, catch_up), .choices = catch_up_names},
    {"params", OPTION_NODE, offsetof(schedule_spec, params), .required = false},
    {0},
};

static void check_param(arena *pool, const job_spec *job, node_entry entry, diagnostics *found)
{
    binder bind = binder_for_job(pool, job, NULL, found);
    bind.visible_params = 0;
    bind.has_instance = false;
    const char *const text = binder_text(&bind, entry.value, entry.key->text);
    const char *const word = arena_format(pool, "%s=%s", entry.key->text, text ?: "");
    const param_origin origin = {.here = job->file->folder, .now = clock_calendar_now()};
    diagnostics unplaced = {.pool = pool};
    param_values values = NULL;
    if (!spec_given_params(pool, job, (batchrun_list){&word, 1}, origin, &values, &unplaced))
        diagnostics_add(found, entry.key->place, unplaced.first->hint, "%s",
                        unplaced.first->message);
}

static void check_params(arena *pool, const job_spec *job, const schedule_spec *schedule,
                         diagnostics *found)
{
    const node *const given = schedule->params;
    if (given && !node_expect(given, NODE_MAPPING, "params", found))
        return;
    for (size_t i = 0; given && i < given->count; i++)
        check_param(pool, job, given->entries[i], found);
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        if (!param->fallback_node && !param->file_node && param != job->each &&
            !(given && node_get(given, param->name)))
            diagnostics_add(found, schedule->place,
                            "give it under the schedule's params, or give it a default",
                            "the schedule has no value for the parameter %s", param->name);
    }
}

const schedule_spec *spec_load_schedule(arena *pool, const job_spec *job, const node *declared,
                                        diagnostics *found)
{
    const size_t mistakes = found->count;
    schedule_spec *const schedule = ARENA_NEW(pool, schedule_spec, 1);
    *schedule = (schedule_spec){.catch_up = job->dated ? CATCH_UP_ALL : CATCH_UP_LATEST,
                                .place = declared->place};
    binder literal = {.pool = pool, .found = found, .file = job->file, .verbatim = true};
    if (declared->kind == NODE_SCALAR)
        schedule->cron = declared;
    else
        options_bind(&literal, (option_table){"a schedule", schedule_options, NULL}, declared,
                     schedule);
    if (found->count == mistakes && !schedule->cron == !schedule->every)
        diagnostics_add(found, declared->place, "write cron: \"30 2 * * *\", or every: 10m",
                        "a schedule needs exactly one of \"cron\" and \"every\"");
    if (!mistakes)
        check_params(pool, job, schedule, found);
    return schedule;
}

const char *spec_timezone(const job_spec *job)
{
    return job->schedule && job->schedule->timezone ? job->schedule->timezone->text : NULL;
}

bool spec_schedule_arguments(arena *pool, const job_spec *job, batchrun_list *arguments,
                             diagnostics *found)
{
    const size_t mistakes = found->count;
    const node *const given = job->schedule->params;
    const size_t count = given ? given->count : 0;
    const char **const words = ARENA_NEW(pool, const char *, count);
    binder bind = binder_for_job(pool, job, &(bind_scope){0}, found);
    bind.checking = false;
    for (size_t i = 0; i < count; i++) {
        const char *const name = given->entries[i].key->text;
        const char *const text = binder_text(&bind, given->entries[i].value, name);
        words[i] = arena_format(pool, "%s=%s", name, text ?: "");
    }
    *arguments = (batchrun_list){words, count};
    return found->count == mistakes;
}
