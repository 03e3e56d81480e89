#include "spec/spec.h"

#include "base/path.h"
#include "base/url.h"
#include "io/remote.h"
#include "spec/each.h"
#include "spec/grammar.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/outline.h"
#include "spec/params.h"
#include "spec/pattern.h"
#include "spec/plugins.h"
#include "spec/scalar.h"
#include "spec/schedule.h"
#include "spec/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *state;
    const node *jobs;
    log_settings log;
    batchrun_list plugins;
    bool installed;
} file_keys;

#define USUAL_STATE ".batchrun/state.db"

const batchrun_option file_options[] = {
    {"state", BATCHRUN_PATH, offsetof(file_keys, state), .fallback = USUAL_STATE},
    {"log", BATCHRUN_GROUP, offsetof(file_keys, log), .members = log_options},
    {"plugins", BATCHRUN_PATHS, offsetof(file_keys, plugins), .required = false},
    {"installed", BATCHRUN_BOOL, offsetof(file_keys, installed),
     .help = "Count relative paths from the current folder, and keep the state in the user's own"},
    {"jobs", OPTION_NODE, offsetof(file_keys, jobs), .required = true,
     .help = "The jobs, each under its name"},
    {0},
};

typedef struct {
    const node *description;
    const node *params;
    const node *overlap;
    const node *steps;
    const node *hooks;
    const node *schedule;
    const node *each_param;
    job_settings settings;
} job_keys;

static const batchrun_option each_options[] = {
    {"param", OPTION_LITERAL, offsetof(job_keys, each_param), .required = true,
     .help = "The path parameter that takes each file"},
    {"path", BATCHRUN_PATH, offsetof(job_keys, settings.each.pattern), .required = true,
     .help = "The folder, or a pattern such as inbox/*.csv"},
    {"settle", BATCHRUN_DURATION, offsetof(job_keys, settings.each.settle), .fallback = "5s"},
    {"replace", BATCHRUN_BOOL, offsetof(job_keys, settings.each.replace), .fallback = "false",
     .help = "Whether a file's outputs may replace those of an earlier file"},
    {0},
};

const batchrun_option job_options[] = {
    {"description", OPTION_LITERAL, offsetof(job_keys, description), .required = false},
    {"params", OPTION_NODE, offsetof(job_keys, params), .required = false},
    {"schedule", OPTION_NODE, offsetof(job_keys, schedule), .required = false},
    {"memory", BATCHRUN_SIZE, offsetof(job_keys, settings.memory), .fallback = "1GiB",
     .least = 16 << 20},
    {"workdir", BATCHRUN_PATH, offsetof(job_keys, settings.workdir), .required = false},
    {"once", BATCHRUN_BOOL, offsetof(job_keys, settings.once), .required = false},
    {"overlap", OPTION_LITERAL, offsetof(job_keys, overlap), .required = false},
    {"retention", BATCHRUN_DURATION, offsetof(job_keys, settings.retention), .least = 1},
    {"each", BATCHRUN_GROUP, 0, .members = each_options},
    {"on_success", OPTION_NODE, offsetof(job_keys, hooks), .required = false},
    {"on_failure", OPTION_NODE, offsetof(job_keys, hooks), .required = false},
    {"finally", OPTION_NODE, offsetof(job_keys, hooks), .required = false},
    {"steps", OPTION_NODE, offsetof(job_keys, steps), .required = true,
     .help = "The list of steps, in the order in which they run"},
    {0},
};

static job_keys bind_job(binder *bind)
{
    const job_spec *job = bind->job;
    const option_table table = {arena_format(bind->pool, "job %s", job->name), job_options, NULL};
    job_keys keys = {.settings.once = job->dated};
    options_bind(bind, table, job->node, &keys);
    if (keys.settings.workdir && strcmp(keys.settings.workdir, "-") == 0)
        diagnostics_add(bind->found, node_get(job->node, "workdir")->place,
                        "name a folder, or leave it empty", "workdir cannot be \"-\"");
    const remote_settings remote = remote_defaults(job->file->registry->sources, NULL);
    error err;
    if (keys.settings.workdir && url_is(keys.settings.workdir) &&
        !remote_check_workdir(&remote, keys.settings.workdir, &err))
        diagnostics_add(bind->found, node_get(job->node, "workdir")->place, err.hint, "%s",
                        err.message);
    return keys;
}

bool spec_bind_job(arena *pool, const job_spec *job, const bind_scope *scope,
                   job_settings *settings, diagnostics *found)
{
    const size_t mistakes = found->count;
    binder bind = binder_for_job(pool, job, scope, found);
    *settings = bind_job(&bind).settings;
    if (settings->each.pattern)
        settings->each.pattern = pattern_bind(&bind, node_get(node_get(job->node, "each"), "path"),
                                              settings->each.pattern);
    if (job->file->adjuster->workdir)
        settings->workdir = job->file->adjuster->workdir;
    return found->count == mistakes;
}

/* Returns whether its outline is sound. */
static bool load_job(arena *pool, const spec_file *file, node_entry entry, job_spec *job,
                     diagnostics *found)
{
    *job = (job_spec){.file = file, .name = entry.key->text, .node = entry.value};
    const size_t mistakes = found->count;
    params_load(pool, job, node_get(job->node, "params"), found);
    const bool declared_well = found->count == mistakes;
    binder bind = binder_for_job(pool, job, NULL, found);
    binder_expect_name(&bind, entry.key, "job");
    const job_keys keys = bind_job(&bind);
    job->overlap = keys.overlap ? keys.overlap->text : NULL;
    job->description = keys.description ? keys.description->text : NULL;
    if (keys.each_param)
        each_load(pool, job, keys.each_param, found);
    /* Another key may be a misspelt `params`, and `each` decides which ones a command needs. */
    const bool stands_alone = job->params && !node_get(job->node, "each");
    job->params_sound = stands_alone ? declared_well : found->count == mistakes;
    if (keys.schedule)
        job->schedule = spec_load_schedule(pool, job, keys.schedule, found);
    return keys.steps && outline_load(pool, job, keys.steps, found);
}

static void load_jobs(arena *pool, spec_file *file, const node *declared, diagnostics *found)
{
    if (!node_expect(declared, NODE_MAPPING, "jobs", found))
        return;
    if (!declared->count)
        diagnostics_add(found, declared->place, "add a job", "the file has no jobs");
    job_spec *jobs = ARENA_NEW(pool, job_spec, declared->count);
    bool sound = true;
    name_table *const names = ARENA_NEW(pool, name_table, 1);
    for (size_t i = 0; i < declared->count; i++) {
        sound &= load_job(pool, file, declared->entries[i], &jobs[i], found);
        name_table_set(pool, names, jobs[i].name, i);
    }
    file->job_names = names;
    file->jobs = jobs;
    file->job_count = declared->count;
    const size_t mistakes = found->count;
    outline_link(pool, file, found);
    file->outlined = sound && found->count == mistakes;
}

/* Such keys are a place for anchors. */
static bool is_extension_key(const char *key)
{
    return strncmp(key, "x-", 2) == 0;
}

bool spec_state_is_url(const char *text)
{
    return !strncmp(text, "postgresql://", strlen("postgresql://")) ||
           !strncmp(text, "postgres://", strlen("postgres://"));
}

/* Read as a path, a URL would quietly become a folder with a strange name. */
static const char *choose_state(binder *bind, const node *state, const char *as_path)
{
    const char *text = state ? binder_text(bind, state, "state") : NULL;
    if (text && spec_state_is_url(text))
        return text;
    if (text && (strstr(text, "://") || strcmp(text, "-") == 0))
        diagnostics_add(bind->found, state->place, "name a file, such as .batchrun/state.db",
                        "state must be the path of a SQLite file, or a postgresql:// URL");
    return as_path;
}

/* Paths are part of an instance's identity, so they must not depend on the way to the file. */
static const char *real_folder(arena *pool, const char *folder)
{
    char *real = realpath(folder, NULL);
    if (real)
        folder = arena_text(pool, real);
    free(real);
    return folder;
}

/* By the XDG base directory rules, which ignore a relative path. A user without a home, as in a
 * container, keeps `otherwise`. */
static const char *user_state(arena *pool, const char *otherwise)
{
    const char *const states = getenv("XDG_STATE_HOME"), *const home = getenv("HOME");
    if (states && *states == '/')
        return path_absolute(pool, states, "batchrun/state.db");
    return home && *home == '/' ? path_absolute(pool, home, ".local/state/batchrun/state.db")
                                : otherwise;
}

/* It decides what the file's other keys mean, so it is read before them. */
static bool is_installed(const node *root)
{
    const node *const key = node_get(root, "installed");
    bool installed = false;
    return key && scalar_parse_bool(key->text, &installed) && installed;
}

static void load_root(arena *pool, spec_file *file, const node *root, const char *here,
                      diagnostics *found)
{
    const bool installed = is_installed(root);
    if (installed)
        file->folder = real_folder(pool, here);
    binder bind = {.pool = pool, .found = found, .file = file};
    file_keys keys = {0};
    options_bind(&bind, (option_table){"the job file", file_options, is_extension_key}, root,
                 &keys);
    const char *const usual = path_absolute(pool, file->folder, USUAL_STATE);
    file->work_folder = path_folder(pool, installed ? user_state(pool, usual) : usual);
    file->state = installed && node_is_null(node_get(root, "state"))
                      ? user_state(pool, keys.state)
                      : choose_state(&bind, node_get(root, "state"), keys.state);
    file->log = keys.log;
    if (keys.plugins.count)
        file->registry =
            plugins_load(pool, file->registry, keys.plugins, node_get(root, "plugins"), found);
    if (keys.jobs && file->registry)
        load_jobs(pool, file, keys.jobs, found);
}

bool spec_load(arena *pool, const char *path, const char *here, const component_registry *registry,
               const spec_file **file, diagnostics *found)
{
    return spec_load_from(pool, path, NULL, here, registry, file, found);
}

bool spec_load_from(arena *pool, const char *path, const char *source, const char *here,
                    const component_registry *registry, const spec_file **file, diagnostics *found)
{
    const size_t mistakes = found->count;
    const char *absolute = path_absolute(pool, here, path);
    const char *const folder = real_folder(pool, path_folder(pool, absolute));
    spec_file *loaded = ARENA_NEW(pool, spec_file, 1);
    *loaded = (spec_file){.shown = arena_text(pool, path),
                          .name = path_name(absolute),
                          .folder = folder,
                          .own_folder = folder,
                          .adjuster = ARENA_NEW(pool, step_adjuster, 1),
                          .registry = registry};

    const char *text = NULL;
    const node *root = source_read(pool, source ? source : absolute, loaded->shown, &text, found)
                           ? node_parse(pool, text, loaded->shown, found)
                           : NULL;
    if (root)
        load_root(pool, loaded, root, here, found);
    diagnostics_sort(found);
    *file = loaded->outlined || found->count == mistakes ? loaded : NULL;
    return found->count == mistakes;
}

const spec_file *spec_stand_in(arena *pool, const char *path, const char *here,
                               const component_registry *registry, const char *job_name)
{
    spec_file *const file = ARENA_NEW(pool, spec_file, 1);
    job_spec *const job = ARENA_NEW(pool, job_spec, 1);
    name_table *const names = ARENA_NEW(pool, name_table, 1);
    const name_table *const none = ARENA_NEW(pool, name_table, 1);
    name_table_set(pool, names, job_name, 0);
    *job = (job_spec){.file = file, .name = job_name, .param_names = none, .step_names = none};
    *file = (spec_file){.shown = path,
                        .name = path_name(path),
                        .folder = here,
                        .work_folder = here,
                        .registry = registry,
                        .jobs = job,
                        .job_count = 1,
                        .job_names = names};
    return file;
}

const job_spec *spec_find_job(const spec_file *file, const char *name, diagnostics *found)
{
    const ptrdiff_t index = file->job_count ? name_table_get(file->job_names, name) : -1;
    if (index >= 0)
        return &file->jobs[index];
    nearest search = {.typed = name};
    for (size_t i = 0; i < file->job_count; i++)
        nearest_offer(&search, file->jobs[i].name);
    diagnostics_add(found, (source_place){.file = file->shown}, nearest_hint(found->pool, &search),
                    "there is no job %s", diagnostic_quote(found->pool, name));
    return NULL;
}
