#include "cli/report.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/format.h"

#include <inttypes.h>

const char *report_outcome(const execution_report *report)
{
    return report->killed ? "FAILED (killed)" : run_status_name(report->status);
}

static const char *counter_if_any(arena *pool, const char *name, uint64_t count)
{
    return count ? arena_format(pool, "%s %s, ", name, format_count(pool, count)) : "";
}

const char *report_totals(arena *pool, const step_counters *counters)
{
    return arena_format(pool, "read %s, %s%swritten %s", format_count(pool, counters->read),
                        counter_if_any(pool, "filtered", counters->filtered),
                        counter_if_any(pool, "skipped", counters->skipped),
                        format_count(pool, counters->written));
}

const char *report_shell_word(arena *pool, const char *text)
{
    if (!strpbrk(text, " \t\n!\"#$&'()*;<>?[\\]`{|}~"))
        return text;
    buffer out = {0};
    buffer_add(&out, "'", 1);
    for (; *text; text++)
        if (*text == '\'')
            buffer_add(&out, "'\\''", 4);
        else
            buffer_add(&out, text, 1);
    buffer_add(&out, "'", 1);
    return buffer_keep(&out, pool);
}

static const char *spell_params(arena *pool, const execution_report *report, bool all)
{
    buffer words = {0};
    for (size_t i = 0; i < report->param_count; i++) {
        const stored_param *const param = &report->params[i];
        if (!param->value[0] || !(all || param->identifying))
            continue;
        if (words.size)
            buffer_add(&words, " ", 1);
        buffer_add_text(&words, arena_format(pool, "%s=%s", report_shell_word(pool, param->name),
                                             report_shell_word(pool, param->value)));
    }
    return buffer_keep(&words, pool);
}

const char *report_identity(arena *pool, const execution_report *report)
{
    return spell_params(pool, report, false);
}

const char *report_instance(arena *pool, const execution_report *report)
{
    const char *const values = report_identity(pool, report);
    return arena_format(pool, "instance %" PRId64 "%s%s%s", report->instance, *values ? " (" : "",
                        values, *values ? ")" : "");
}

/* The lines of a text, such as a program's last output, stand one below the other. */
static void print_labelled(output *out, size_t indent, const char *label, const char *text)
{
    int size = (int)strcspn(text, "\n");
    output_line(out, "%*s%s: %.*s", (int)indent, "", label, size, text);
    while (text[size] && text[size + 1]) {
        text += size + 1;
        size = (int)strcspn(text, "\n");
        output_line(out, "%*s%.*s", (int)(indent + strlen(label) + 2), "", size, text);
    }
}

static const char *time_taken(arena *pool, run_status status, int64_t started, int64_t ended)
{
    if (started && ended)
        return arena_format(pool, ", took %s", format_duration(pool, ended - started));
    if (started && status == STATUS_STARTED)
        return arena_format(pool, ", running for %s",
                            format_duration(pool, clock_wall() - started));
    return "";
}

static bool repeats_cause(const execution_report *report, const step_result *result)
{
    return !strcmp(result->key, "hint") ||
           (!strcmp(result->key, "exit_code") && !strcmp(result->value, "0")) ||
           (!strcmp(result->key, "error") && report->message &&
            strstr(report->message, result->value));
}

static const char *resources_used(arena *pool, resource_use used)
{
    return used.peak_memory
               ? arena_format(pool, ", CPU %s, peak %s", format_duration(pool, used.cpu_time),
                              format_bytes(pool, (double)used.peak_memory))
               : "";
}

static void print_steps(arena *pool, output *out, const execution_report *report)
{
    size_t width = 0;
    for (size_t i = 0; i < report->step_count; i++)
        width = size_max(width, strlen(report->steps[i].name));
    for (size_t i = 0; i < report->step_count; i++) {
        const step_report *const step = &report->steps[i];
        const bool obvious = report->status == STATUS_COMPLETED && step->status == STATUS_COMPLETED;
        output_line(out, "  %-*s  %s%s%s%s", (int)width, step->name,
                    obvious ? "" : arena_format(pool, "%-11s", run_status_name(step->status)),
                    report_totals(pool, &step->counters),
                    time_taken(pool, step->status, step->started, step->ended),
                    resources_used(pool, step->used));
        for (size_t j = 0; j < step->results.count; j++)
            if (!repeats_cause(report, &step->results.items[j]))
                print_labelled(out, width + 4, step->results.items[j].key,
                               step->results.items[j].value);
    }
}

void report_print(output *out, const execution_report *report)
{
    arena pool = {0};
    output_line(out, "%s: %s, instance %" PRId64 ", execution %" PRId64 ", %s %s%s", report->job,
                report_outcome(report), report->instance, report->execution,
                report->status == STATUS_PENDING ? "waiting since" : "started",
                format_local_time(&pool, report->started),
                time_taken(&pool, report->status, report->started, report->ended));
    const char *const settings = spell_params(&pool, report, true);
    if (settings[0])
        output_line(out, "  %s", settings);
    print_steps(&pool, out, report);
    if (report->message)
        print_labelled(out, 2, "cause", report->message);
    if (report->hint && report->instance_status != STATUS_COMPLETED &&
        !(report->killed && report->instance_status == STATUS_ABANDONED))
        output_line(out, "  hint: %s", report->hint);
    arena_free(&pool);
}
