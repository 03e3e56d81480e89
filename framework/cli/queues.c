#include "cli/queues.h"

#include "components/components.h"
#include "components/queue/link.h"
#include "spec/nearest.h"
#include "spec/node.h"

static void add_name(buffer *names, const char *name)
{
    const char *const *const known = (const char *const *)names->data;
    for (size_t i = 0; i < names->size / sizeof *known; i++)
        if (!strcmp(known[i], name))
            return;
    buffer_add(names, (const void *)&name, sizeof name);
}

static void gather(invocation *call, const job_spec *job, param_values params, buffer *names)
{
    diagnostics ignored = {.pool = &call->pool};
    for (size_t i = 0; i < job->step_count; i++) {
        const job_spec *const nested = job->steps[i].nested;
        step_plan plan;
        if (nested)
            gather(call, nested, spec_default_params(&call->pool, nested), names);
        if (!spec_bind_step(&call->pool, job, i, &(bind_scope){.params = params}, &plan, &ignored))
            continue;
        for (const component_plan *each = plan.components;
             plan.component_count && each < plan.components + plan.component_count; each++) {
            const queue_link *const link = each->state;
            if ((each->descriptor == &queue_reader || each->descriptor == &queue_writer) &&
                link->name)
                add_name(names, link->name);
        }
    }
}

batchrun_list queues_of_job(invocation *call, const job_spec *job, param_values params)
{
    buffer names = {0};
    gather(call, job, params ?: spec_default_params(&call->pool, job), &names);
    const batchrun_list list = {(void *)arena_copy(&call->pool, names.data, names.size),
                                names.size / sizeof(char *)};
    buffer_free(&names);
    return list;
}

param_values queues_values_of(invocation *call, const execution_report *report)
{
    const job_spec *const job = spec_find_job(call->file, report->job, &call->found);
    if (job->param_count != report->param_count)
        return NULL;
    const char **const values = ARENA_NEW(&call->pool, const char *, job->param_count);
    for (size_t i = 0; i < job->param_count; i++) {
        if (strcmp(job->params[i].name, report->params[i].name) != 0)
            return NULL;
        values[i] = arena_text(&call->pool, report->params[i].value);
    }
    return values;
}

/* Any text may stand for a reference. Only the two ends of `written` are compared. */
static bool could_give(const char *written, const char *name)
{
    const char *const reference = strstr(written, "${");
    const char *const closing = reference ? strrchr(reference, '}') : NULL;
    if (!closing)
        return !strcmp(written, name);
    const size_t head = (size_t)(reference - written), tail = strlen(closing + 1),
                 size = strlen(name);
    return size >= head + tail && !strncmp(name, written, head) &&
           !strcmp(name + size - tail, closing + 1);
}

static bool could_use(const node *components, nearest *search)
{
    for (size_t i = 0; i < node_item_count(components); i++) {
        const node *const written = node_get(node_item(components, i), "queue");
        if (written && could_give(written->text, search->typed))
            return true;
        if (written)
            nearest_offer(search, written->text);
    }
    return false;
}

static bool job_could_use(const job_spec *job, nearest *search)
{
    for (const step_spec *step = job->steps; step < job->steps + job->step_count; step++)
        if (could_use(node_get(step->node, "reader"), search) ||
            could_use(node_get(step->node, "writer") ?: node_get(step->node, "writers"), search) ||
            (step->nested && job_could_use(step->nested, search)))
            return true;
    return false;
}

bool queues_check_name(invocation *call, const char *name, error *err)
{
    nearest search = {.typed = name};
    for (size_t i = 0; i < call->file->job_count; i++)
        if (job_could_use(&call->file->jobs[i], &search))
            return true;
    error_set(err, ERROR_USAGE, "no job in %s names the queue \"%s\"", call->file->shown, name);
    return error_hint(err, "%s",
                      search.count ? nearest_hint(&call->pool, &search)
                                   : "name the job file that reads it");
}

bool queues_open(invocation *call, bool create, queue_storage **storage, error *err)
{
    return queue_storage_open_at(call->file->registry->server, command_state_path(call), create,
                                 storage, err);
}

bool queues_count(invocation *call, const char *name, queue_counts *counts, error *err)
{
    queue_storage *storage = NULL;
    *counts = (queue_counts){0};
    if (!queues_open(call, false, &storage, err))
        return false;
    queue counted = queue_named(storage, name);
    const bool ok = !storage || (queue_begin_reading(&counted, err) &&
                                 queue_end(&counted, queue_count(&counted, counts, err), err));
    queue_storage_close(storage);
    return ok;
}

json_t *queues_counts_json(const char *name, const queue_counts *counts)
{
    return json_pack("{so sI sI sI sI sI}", "queue", json_from_text(name), "waiting",
                     (json_int_t)counts->waiting, "running", (json_int_t)counts->running,
                     "retrying", (json_int_t)counts->retrying, "dead", (json_int_t)counts->dead,
                     "coalesced", (json_int_t)counts->coalesced);
}

exit_code queues_refuse(invocation *call, const command *chosen, const char *message)
{
    command_refuse_usage(chosen, call, message);
    return EXIT_USAGE;
}
