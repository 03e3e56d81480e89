#include "repository/report_json.h"

#include "base/calendar.h"
#include "base/clock.h"

static json_t *json_from_instant(arena *pool, int64_t wall)
{
    return wall ? json_string(calendar_format_instant(pool, wall)) : json_null();
}

static void set_text(json_t *object, const char *name, const char *value)
{
    json_t *const key = json_from_text(name);
    json_object_set_new(object, json_string_value(key), json_from_text(value));
    json_decref(key);
}

static json_t *step_json(arena *pool, const step_report *step)
{
    const step_counters *const counters = &step->counters;
    const bool measured = step->used.peak_memory != 0;
    json_t *const results = json_object();
    for (size_t i = 0; i < step->results.count; i++)
        set_text(results, step->results.items[i].key, step->results.items[i].value);
    return json_pack(
        "{so ss sI sI sI sI so so so so so}", "name", json_from_text(step->name), "status",
        run_status_name(step->status), "read", (json_int_t)counters->read, "filtered",
        (json_int_t)counters->filtered, "skipped", (json_int_t)counters->skipped, "written",
        (json_int_t)counters->written, "started", json_from_instant(pool, step->started), "ended",
        json_from_instant(pool, step->ended), "cpu_ms",
        measured ? json_integer(step->used.cpu_time / MILLISECOND) : json_null(), "peak_memory",
        measured ? json_integer((json_int_t)step->used.peak_memory) : json_null(), "results",
        results);
}

json_t *report_json(const execution_report *report)
{
    arena pool = {0};
    json_t *const params = json_object();
    for (size_t i = 0; i < report->param_count; i++)
        set_text(params, report->params[i].name, report->params[i].value);
    json_t *const steps = json_array();
    for (size_t i = 0; i < report->step_count; i++)
        json_array_append_new(steps, step_json(&pool, &report->steps[i]));
    json_t *const object =
        json_pack("{so sI sI ss so so}", "job", json_from_text(report->job), "instance",
                  (json_int_t)report->instance, "execution", (json_int_t)report->execution,
                  "status", run_status_name(report->status), "params", params, "steps", steps);
    json_object_set_new(object, "instance_status",
                        json_string(run_status_name(report->instance_status)));
    json_object_set_new(object, "killed", json_boolean(report->killed));
    json_object_set_new(object, "started", json_from_instant(&pool, report->started));
    json_object_set_new(object, "ended", json_from_instant(&pool, report->ended));
    json_object_set_new(object, "message", json_from_text(report->message));
    json_object_set_new(object, "hint", json_from_text(report->hint));
    arena_free(&pool);
    return object;
}
