#include "support/report.h"

#include "support/process.h"

#include <inttypes.h>
#include <string.h>

static void release(void *value)
{
    json_decref(value);
}

json_t *report_parse(const char *text)
{
    json_error_t problem;
    json_t *const value = json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        FAIL("not JSON (%s):\n%s", problem.text, text);
    test_defer(release, value);
    return value;
}

json_t *report_status(const char *file, const char *job)
{
    const outcome ended = RUN("status", file, job, "--json");
    if (ended.exit_code != 1)
        assert_exit(ended, 0);
    json_t *const report = report_parse(ended.out);
    return json_is_integer(json_object_get(report, "execution")) ? report : NULL;
}

json_t *report_history(const char *file, const char *job)
{
    json_t *const history = report_parse(assert_exit(RUN("history", file, job, "--json"), 0).out);
    assert_true(json_is_array(history));
    return history;
}

const char *report_text(const json_t *object, const char *key)
{
    const char *const text = json_string_value(json_object_get(object, key));
    if (!text)
        FAIL("the report has no text \"%s\"", key);
    return text;
}

int64_t report_number(const json_t *object, const char *key)
{
    const json_t *const number = json_object_get(object, key);
    if (!json_is_integer(number))
        FAIL("the report has no number \"%s\"", key);
    return json_integer_value(number);
}

json_t *report_step(const json_t *report, const char *name)
{
    const json_t *const steps = json_object_get(report, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (strcmp(report_text(json_array_get(steps, i), "name"), name) == 0)
            return json_array_get(steps, i);
    return NULL;
}

json_t *report_first_step(const json_t *report)
{
    return json_array_get(json_object_get(report, "steps"), 0);
}

const char *report_result(const json_t *report, const char *step, const char *key)
{
    return report_text(json_object_get(report_step(report, step), "results"), key);
}

bool report_has_status(const json_t *report, const char *status)
{
    return report && strcmp(report_text(report, "status"), status) == 0;
}

int64_t report_records_read(const char *file, const char *job)
{
    const json_t *const first = report_first_step(report_status(file, job));
    return first ? report_number(first, "read") : 0;
}

const char *report_counters(const json_t *report)
{
    const json_t *const steps = json_object_get(report, "steps");
    assert_true(json_array_size(steps) > 0);
    const char *lines = "";
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *const step = json_array_get(steps, i);
        lines =
            text_format("%s%s %s", lines, report_text(step, "name"), report_text(step, "status"));
        for (const char *const *key = LIST("read", "filtered", "skipped", "written"); *key; key++)
            lines = text_format("%s %s=%" PRId64, lines, *key, report_number(step, *key));
        lines = text_format("%s\n", lines);
    }
    return lines;
}
