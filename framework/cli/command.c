#include "cli/command.h"

#include "base/url.h"
#include "cli/crash_report.h"
#include "library/boundary.h"
#include "library/launch.h"
#include "library/registry.h"

#include <unistd.h>

const component_registry command_registry = {REGISTRY_BUILT_IN,
                                             .before_plugin = crash_report_watch_plugin};

static const char *take_word(batchrun_list *words)
{
    words->count--;
    return *words->items++;
}

bool command_refuse_usage(const command *chosen, invocation *call, const char *message)
{
    return diagnostics_add(
        &call->found, (source_place){0},
        arena_format(&call->pool, "usage: batchrun %s %s", chosen->name, chosen->operands), "%s",
        message);
}

static bool refuse_word(const command *chosen, invocation *call, const char *word)
{
    return command_refuse_usage(chosen, call,
                                arena_format(&call->pool, "unexpected argument \"%s\"", word));
}

static bool refuse_without_job(invocation *call)
{
    const char *const shown = call->file->shown;
    return diagnostics_add(&call->found, (source_place){0},
                           arena_format(&call->pool,
                                        "put its name after %s; `batchrun list %s` shows the jobs",
                                        shown, shown),
                           "no job was named");
}

static bool load_job(const command *chosen, batchrun_list *words, invocation *call)
{
    if (chosen->job == JOB_NONE)
        return true;
    if (words->count && !strchr(words->items[0], '=')) {
        call->job = spec_find_job(call->file, take_word(words), &call->found);
        return call->job != NULL;
    }
    const bool needed = chosen->job == JOB_REQUIRED || (words->count && chosen->takes_settings);
    return !needed || refuse_without_job(call);
}

static void check_arguments(const command *chosen, batchrun_list words, invocation *call)
{
    if (chosen->job == JOB_NONE || !load_job(chosen, &words, call) || !call->job ||
        !call->job->params_sound || !chosen->takes_settings)
        return;
    param_values unused = NULL;
    (chosen == &run_command ? spec_resolve_folder_params : spec_given_params)(
        &call->pool, call->job, words, launch_origin(call->here, NULL), &unused, &call->found);
}

/* A mistake in the file hides neither what its components have to say, nor one in the arguments. */
static bool load_file(const command *chosen, const char *path, batchrun_list words,
                      invocation *call)
{
    if (spec_load_from(&call->pool, path, call->source, call->here, &command_registry, &call->file,
                       &call->found))
        return true;
    for (size_t i = 0; call->file && i < call->file->job_count; i++) {
        const job_spec *const job = &call->file->jobs[i];
        job_check(job, spec_default_params(&call->pool, job), &call->found);
    }
    diagnostics_sort(&call->found);
    if (call->file)
        check_arguments(chosen, words, call);
    return false;
}

/* A job may be running while its file is edited. The state knows it by the two names alone, but
 * only the file can say where the state is. */
static bool do_without_file(const command *chosen, const char *path, batchrun_list words,
                            invocation *call)
{
    if (!chosen->needs_only_state || call->given.prometheus || access(path, F_OK) != 0)
        return false;
    if (!call->given.state || words.count != 1 || strchr(words.items[0], '='))
        return diagnostics_add(
            &call->found, (source_place){0},
            arena_format(&call->pool,
                         "repair it, or run `batchrun %s %s JOB --state PATH`; the state is "
                         ".batchrun/state.db beside the job file, unless that names another",
                         chosen->name, path),
            "%s has a mistake; runs that have begun go on", path);
    call->file = spec_stand_in(&call->pool, path, call->here, &command_registry, words.items[0]);
    call->job = call->file->jobs;
    return call->file_is_broken = true;
}

/* What is wrong if an option was given that the command does not have; otherwise NULL. */
static const char *misplaced_option(const command *chosen, const arguments *given)
{
    if (given->max_age && chosen != &status_command)
        return "--max-age is an option of status";
    if (given->has_older_than != (chosen == &purge_command))
        return chosen == &purge_command ? "purge needs --older-than, such as 90d"
                                        : "--older-than is an option of purge";
    if (given->plugin && chosen != &init_command)
        return "--plugin is an option of init";
    if ((given->markdown || given->man || given->schema) && chosen != &components_command)
        return "--markdown, --man and --schema are options of components";
    if ((given->log || given->has_log_format) && chosen != &run_command &&
        chosen != &schedule_command)
        return "--log and --log-format are options of run and schedule";
    if (given->once && chosen != &schedule_command && chosen != &worker_command)
        return "--once is an option of schedule and worker";
    if ((given->jobs || given->from || given->to) && chosen != &schedule_command)
        return "--jobs, --from and --to are options of schedule";
    if (given->step && chosen != &preview_command)
        return "--step is an option of preview";
    if (given->count && chosen != &preview_command && chosen != &next_command)
        return "--count is an option of preview and next";
    if (given->after && chosen != &next_command)
        return "--after is an option of next";
    if ((given->listen || given->token_file || given->allow_host) && chosen != &serve_command)
        return "--listen, --token-file and --allow-host are options of serve";
    if (given->prometheus && chosen != &status_command)
        return "--format is an option of status";
    return NULL;
}

bool command_load_operands(const command *chosen, batchrun_list words, invocation *call)
{
    const char *const mistake = misplaced_option(chosen, &call->given);
    if (mistake)
        return command_refuse_usage(chosen, call, mistake);
    /* No type has a dot or a slash. */
    if (chosen == &components_command && words.count && strpbrk(words.items[0], "./") &&
        !spec_load(&call->pool, take_word(&words), call->here, &command_registry, &call->file,
                   &call->found))
        return false;
    if (chosen->without_file) {
        call->settings = words;
        return words.count <= 1 || refuse_word(chosen, call, words.items[1]);
    }
    if (!words.count)
        return command_refuse_usage(chosen, call, "no job file was named");
    const char *const path = take_word(&words);
    if (!load_file(chosen, path, words, call))
        return do_without_file(chosen, path, words, call);
    if (!load_job(chosen, &words, call))
        return false;
    call->settings = words;
    return !words.count || chosen->takes_settings || refuse_word(chosen, call, words.items[0]);
}

const job_spec *command_jobs(const invocation *call, size_t *count)
{
    *count = call->job ? 1 : call->file->job_count;
    return call->job ? call->job : call->file->jobs;
}

param_origin command_origin(const invocation *call)
{
    return launch_origin(call->here, call->job);
}

bool command_resolve(invocation *call, param_origin origin, param_values *params)
{
    const bool resolved =
        spec_resolve_params(&call->pool, call->job, call->settings, origin, params, &call->found);
    return job_check(call->job, *params, &call->found) && resolved;
}

const char *command_state_path(invocation *call)
{
    return launch_state_path(&call->pool, call->file, call->here, call->given.state);
}

repository *command_open_state(invocation *call, repository_access access, error *err)
{
    const char *const state = command_state_path(call);
    repository *const store = repository_open_at(call->file->registry->server, state,
                                                 call->file->work_folder, access, err);
    if (!store && !call->given.state && !spec_state_is_url(state) && access == REPOSITORY_WRITE &&
        err->class == ERROR_FATAL)
        error_hint(err, "%s; or keep the state elsewhere, with --state",
                   arena_text(&call->pool, err->hint));
    return store;
}

/* Other values are passed over, so that a run's own command line picks its instance. */
bool command_filter(invocation *call, execution_filter *filter)
{
    const job_spec *const job = call->job;
    *filter = (execution_filter){.file = call->file->name, .job = job ? job->name : NULL};
    if (!job)
        return true;
    param_values values = NULL;
    if (!spec_given_params(&call->pool, job, call->settings, command_origin(call), &values,
                           &call->found))
        return false;
    stored_param *const params = ARENA_NEW(&call->pool, stored_param, job->param_count);
    for (size_t i = 0; i < job->param_count; i++)
        if (values[i] && job->params[i].identifying)
            params[filter->param_count++] =
                (stored_param){job->params[i].name, url_shown(&call->pool, values[i]), true};
    filter->params = params;
    return true;
}

void command_print_diagnostics(invocation *call)
{
    for (const diagnostic *item = call->found.first; item; item = item->next)
        console_complain(diagnostic_text(&call->pool, item), item->hint);
}

exit_code command_exit_code(const error *err)
{
    return (exit_code)boundary_outcome(err->class);
}

exit_code command_fail(const error *err)
{
    console_complain(err->message, err->hint);
    return command_exit_code(err);
}
