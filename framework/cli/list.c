/* batchrun list: shows jobs with their parameters and steps. */

#include "base/memory.h"
#include "cli/command.h"
#include "cli/schedule_report.h"
#include "spec/node.h"

static json_t *param_json(const param_spec *param)
{
    return json_pack("{so ss so so sb sb sb so}", "name", json_from_text(param->name), "type",
                     param->type_name, "default", json_from_text(param->fallback), "choices",
                     json_from_texts(param->choices), "identifying", param->identifying, "secret",
                     param->secret, "required", !param->fallback && !param->file_node, "help",
                     json_from_text(param->help));
}

static json_t *job_json(const job_spec *job)
{
    json_t *const params = json_array();
    for (size_t i = 0; i < job->param_count; i++)
        json_array_append_new(params, param_json(&job->params[i]));
    json_t *const steps = json_array();
    for (size_t i = 0; i < job->step_count; i++)
        json_array_append_new(steps, json_from_text(job->steps[i].name));
    return json_pack("{so so so so so}", "job", json_from_text(job->name), "description",
                     json_from_text(job->description), "schedule",
                     schedule_report_definition_json(job), "params", params, "steps", steps);
}

/* Prose from the job file may have several lines. */
static void print_prose(output *out, int indent, const char *text)
{
    while (text && *text) {
        const size_t length = strcspn(text, "\n");
        output_line(out, "%*s%.*s", indent, "", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static const char *accepted_values(arena *pool, const param_spec *param)
{
    if (!param->choices)
        return param->type_name;
    const char *text = "";
    for (const char *const *choice = param->choices; *choice; choice++)
        text = arena_format(pool, "%s%s%s", text, choice == param->choices ? "" : " | ", *choice);
    return text;
}

static const char *default_value(arena *pool, const param_spec *param)
{
    if (param->file_node)
        return arena_format(pool, "from the file %s", param->file_node->text);
    if (!param->fallback)
        return "required";
    return param->fallback[0] ? arena_format(pool, "default %s", param->fallback) : "optional";
}

static void print_job(arena *pool, output *out, const job_spec *job)
{
    output_line(out, "%s", job->name);
    print_prose(out, 2, job->description);
    if (job->schedule)
        output_line(out, "  schedule: %s", schedule_report_definition(pool, job));
    size_t width = 0;
    for (size_t i = 0; i < job->param_count; i++)
        width = size_max(width, strlen(job->params[i].name));
    if (job->param_count)
        output_line(out, "  parameters:");
    for (size_t i = 0; i < job->param_count; i++) {
        const param_spec *const param = &job->params[i];
        output_line(
            out, "    %-*s  %s, %s%s", (int)width, param->name, accepted_values(pool, param),
            param == job->each ? "each file of the drop folder" : default_value(pool, param),
            param->secret        ? ", secret"
            : param->identifying ? ""
                                 : ", not identifying");
        print_prose(out, (int)width + 6, param->help);
    }
    output_line(out, "  steps:");
    for (size_t i = 0; i < job->step_count; i++)
        output_line(out, "    %s", job->steps[i].name);
}

static exit_code perform(invocation *call)
{
    size_t count = 0;
    const job_spec *const jobs = command_jobs(call, &count);
    for (size_t i = 0; i < count; i++) {
        if (call->given.json) {
            output_json_item(&call->out, job_json(&jobs[i]));
            continue;
        }
        output_raw(&call->out, i ? "\n" : "");
        print_job(&call->pool, &call->out, &jobs[i]);
    }
    if (call->given.json)
        output_json_end(&call->out);
    return EXIT_DONE;
}

const command list_command = {
    .name = "list",
    .operands = "FILE [JOB]",
    .help = "Show the jobs, with their schedules, parameters and steps",
    .job = JOB_OPTIONAL,
    .perform = perform,
};
