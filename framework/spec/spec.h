/* A job file, from YAML to checked definitions.
 *
 * Loading checks all that holds whatever the parameters are. Resolving turns a command line into
 * parameter values. Binding replaces ${...} in one step and fills its components' options; it comes
 * last, because some values exist only once the job runs. Every stage reports all the mistakes that
 * it finds, and returns false if there were any. All results live in the arena that was passed. */
#pragma once

#include "base/arena.h"
#include "base/backoff.h"
#include "spec/diagnostics.h"

#include <batchrun/plugin.h>

/* A shared object that has been loaded. */
typedef struct {
    const char *path;                      /* absolute */
    size_t sizes[BATCHRUN_STAMP_COUNT];    /* of the structs in its header; 0 if it had none */
    size_t first_component, end_component; /* in the registry */
} plugin_file;

/* The components that a job file may name. */
typedef struct {
    const batchrun_component *const *items;
    size_t count;
    const batchrun_source *const *sources;     /* ends with NULL; NULL if there are none */
    const batchrun_function *const *functions; /* likewise */
    const plugin_file *plugins;                /* those that have added to it */
    size_t plugin_count;
    void (*before_plugin)(const char *path); /* called before one is loaded; or NULL */
    const struct state_server *server;       /* opens a state that is a URL; or NULL */
} component_registry;

/* "reader", and so on. */
const char *spec_kind_name(batchrun_kind kind);

typedef struct {
    const char *name;
    batchrun_type type;
    const char *type_name;
    const char *help;           /* or NULL */
    const char *fallback;       /* as it may be shown; NULL if there is no default */
    const char *const *choices; /* ends with NULL; NULL unless it is a choice */
    bool identifying;
    bool date;   /* its type is text, and its value is spelled 2027-01-31 */
    bool secret; /* so it is not identifying; see secrets.h */
    const struct node *fallback_node;
    const struct node *file_node; /* the path of the file that holds a secret, or NULL */
} param_spec;

typedef struct {
    const char *outcome, *target; /* see routes.h */
} step_route;

typedef struct {
    const char *name;
    const struct node *node;
    ptrdiff_t parent; /* the parallel group that it is in, or -1 */
    size_t end;       /* the index after it and, if it is a group, its members */
    bool is_group;
    bool is_timed;
    const struct job_spec *nested; /* the job that it runs, or NULL */
    const char *when;              /* or NULL */
    const step_route *routes;
    size_t route_count;
    size_t rank; /* higher than that of any step that it leads to; 0 while not known */
    bool doomed; /* every way on from it leads to `fail` */
} step_spec;

typedef enum { HOOK_ON_SUCCESS, HOOK_ON_FAILURE, HOOK_FINALLY, HOOK_KINDS } hook_kind;

typedef struct job_spec {
    const struct spec_file *file;
    const char *name;
    const char *description; /* or NULL */
    const char *overlap; /* when runs with the same values may overlap, as a condition; or NULL */
    const param_spec *params;
    size_t param_count;
    bool dated;             /* it has an identifying date */
    const param_spec *each; /* the one that takes each file of a drop folder, or NULL */
    const struct schedule_spec *schedule; /* or NULL; see schedule.h */
    /* Its `step_count` steps as the file has them, each group before its members. Then its hooks:
     * those of one kind are from `hooks[kind]` up to `hooks[kind + 1]`. */
    step_spec *steps;
    size_t step_count;
    size_t hooks[HOOK_KINDS + 1];
    const struct name_table *param_names; /* to indexes */
    const struct name_table *step_names;
    const struct node *node;
    bool params_sound; /* no mistake in the file can have changed which parameters it takes */
} job_spec;

typedef enum { LOG_TEXT, LOG_JSON } log_format;

typedef struct {
    const char *path; /* absolute, "-" for standard error, or NULL */
    int format;       /* a log_format */
} log_settings;

/* The members of the `log` group: its path, and then its format. */
extern const batchrun_option log_options[];

typedef struct spec_file {
    const char *shown;      /* its path as the user gave it */
    const char *name;       /* without its folder; part of each job's identity */
    const char *folder;     /* from which its paths count; absolute, with symbolic links resolved */
    const char *own_folder; /* where it lies, which is the same unless it is `installed` */
    const char *state;      /* absolute path of the state file */
    const char *work_folder; /* where work files go by default if the state is on a server */
    log_settings log;
    const component_registry *registry; /* with what its plugins add */
    struct step_adjuster *adjuster;     /* zeros, unless the caller fills it in */
    const job_spec *jobs;
    size_t job_count;
    const struct name_table *job_names; /* to indexes */
    bool outlined; /* it is known which steps each job has, and which jobs they run */
} spec_file;

/* `here` is the current folder. The registry must outlive the result. After a failure
 * `*file` is NULL, unless the outline of its jobs is sound: then it can be checked for more. */
bool spec_load(arena *pool, const char *path, const char *here, const component_registry *registry,
               const spec_file **file, diagnostics *found);
/* The same, but the text is read from the absolute path `source`, unless that is NULL. */
bool spec_load_from(arena *pool, const char *path, const char *source, const char *here,
                    const component_registry *registry, const spec_file **file, diagnostics *found);
/* For a file that does not load: one that has its name, no state, and one job of that name with
 * neither parameters nor steps. The texts are borrowed. */
const spec_file *spec_stand_in(arena *pool, const char *path, const char *here,
                               const component_registry *registry, const char *job_name);
/* NULL, with a diagnostic, if there is none of that name. */
const job_spec *spec_find_job(const spec_file *file, const char *name, diagnostics *found);

/* One value for each of a job's parameters, in their order. Each has one spelling however it was
 * typed: paths are absolute, a bool is "true" or "false", 16384KiB is "16MiB". The empty text means
 * that it is not set. NULL means that it is not known, which only `spec_default_params` gives. */
typedef const char *const *param_values;

/* What a relative path or date is relative to. */
typedef struct {
    const char *here;     /* the current folder */
    int64_t now;          /* as from `clock_calendar_now` */
    const char *timezone; /* NULL for the local one; see `calendar_day_at` */
} param_origin;

/* From `name=value` arguments and the defaults. */
bool spec_resolve_params(arena *pool, const job_spec *job, batchrun_list arguments,
                         param_origin origin, param_values *values, diagnostics *found);
/* Only the arguments: the other values are NULL. For picking an instance. */
bool spec_given_params(arena *pool, const job_spec *job, batchrun_list arguments,
                       param_origin origin, param_values *values, diagnostics *found);
/* For a job with `each`. If no argument names the file, it and the defaults that use it are NULL.
 */
bool spec_resolve_folder_params(arena *pool, const job_spec *job, batchrun_list arguments,
                                param_origin origin, param_values *values, diagnostics *found);
/* Fills in those, for the file at an absolute path. `now` is as in param_origin. */
bool spec_params_for_file(arena *pool, const job_spec *job, const char *path, int64_t now,
                          const char **values, diagnostics *found);
/* For checking a job without running it. */
param_values spec_default_params(arena *pool, const job_spec *job);

/* The text that two command lines have in common if they ask for the same days, as a crontab's line
 * does each night. NULL unless an identifying date can differ from one night to the next. */
const char *spec_series(arena *pool, const job_spec *job, batchrun_list arguments,
                        param_values values);
/* For a reference such as steps.load.read: the step's index and, in `*key`, the rest. Otherwise -1.
 */
ptrdiff_t spec_find_result(arena *pool, const job_spec *job, const char *reference,
                           const char **key);

/* What ${...} can refer to. */
typedef struct {
    param_values params;
    int64_t instance; /* 0 while not known */
    /* A result of the step with this index, or NULL if it has none. NULL while none is known. */
    const char *(*result)(const void *flow, arena *pool, size_t step, const char *key);
    const void *flow;
    param_values patterns; /* from `spec_nested_patterns`, or NULL */
} bind_scope;

typedef struct {
    int64_t memory;      /* cap on the process's resident memory; default 1GiB, at least 16MiB */
    const char *workdir; /* absolute, a URL, or NULL */
    bool once;
    int64_t retention; /* of finished history; 0 for ever */
    struct {
        const char *pattern; /* absolute */
        int64_t settle;
        bool replace; /* a file's outputs may replace an earlier one's */
    } each;
} job_settings;

bool spec_bind_job(arena *pool, const job_spec *job, const bind_scope *scope,
                   job_settings *settings, diagnostics *found);

typedef struct {
    const batchrun_component *descriptor;
    void *state;        /* its options, filled in, and zeros */
    bool complete;      /* false if an option depends on a value that is not known */
    source_place place; /* in the job file */
    bool per_instance;  /* an option differs from one instance to the next */
    bool per_day;       /* or follows a date that identifies the instance */
    bool starts_branch; /* it is a writer, or the filter that stands for a writer's `where` */
    const char *when;   /* of a processor: the condition on which it takes part; or NULL */
    const plugin_file *plugin; /* that it came from, or NULL */
} component_plan;

typedef struct {
    int64_t limit;
    const char *rejects; /* or NULL */
} skip_policy;

typedef enum { PARTITION_BY_RANGES, PARTITION_BY_FILES, PARTITION_BY_KEYS } partition_method;
typedef enum { LAUNCH_LOCAL, LAUNCH_NONE, LAUNCH_SLURM } partition_launch;

typedef struct {
    int by;          /* a partition_method */
    int64_t count;   /* the step is partitioned if this is above 1 */
    int launch;      /* a partition_launch */
    int64_t workers; /* the most that a launcher starts; 0: one for each partition */
    batchrun_list sbatch;
} partition_policy;

/* A limit that is not set is negative. */
typedef struct {
    int64_t min_read, max_read, min_written, max_written;
} expectation;

typedef struct {
    const char *name;
    /* The reader, the processors and a branch for each writer, in order; or the one tasklet. A
     * group or a job has none. */
    component_plan *components;
    size_t component_count;
    int64_t threads;             /* 0: the cores */
    int64_t chunk;               /* records at most; 0: sized by bytes */
    int64_t checkpoint_interval; /* 0: after every chunk */
    skip_policy skip;
    partition_policy partition;
    backoff retry;
    backoff network_retry; /* the same, but with a default that allows several tries */
    bool expects;
    expectation expect;
    bool always;
    bool safe_to_verify;
    int64_t start_limit, timeout; /* or 0 */
    batchrun_pairs arguments;     /* for the job that it runs; a value that is not known is NULL */
    bool uses_results;
    bool only_checked;    /* it was bound outside any instance */
    ptrdiff_t takes_from; /* the step that a BATCHRUN_STEP option names, or -1 */
    /* A hash of what shapes the output: the components' types and versions, and the values of their
     * options, other than tuning ones and those at their defaults, so that a release may add an
     * option. It is stored, so it must stay stable. */
    uint64_t definition;
} step_plan;

/* Changes each step of a file once it is bound, as to redirect its paths, but not its definition.
 * It is called from any thread, and may refuse the step with a diagnostic. */
typedef struct step_adjuster {
    void (*adjust)(void *context, arena *pool, const job_spec *job, size_t index,
                   const bind_scope *scope, step_plan *plan, diagnostics *found);
    void *context;
    const char *workdir; /* in place of each job's own; or NULL */
} step_adjuster;

/* Each call makes new component states. */
bool spec_bind_step(arena *pool, const job_spec *job, size_t index, const bind_scope *scope,
                    step_plan *plan, diagnostics *found);
/* The parameters of the job that a step runs. `now` is as in param_origin. */
bool spec_nested_params(arena *pool, const step_spec *step, const step_plan *plan, int64_t now,
                        param_values *values, diagnostics *found);

/* The paths that a step gives to the job that it runs, as patterns; NULL for the other `values`. */
param_values spec_nested_patterns(arena *pool, const job_spec *job, size_t index,
                                  const bind_scope *scope, param_values values);

/* Whether a state of this name is on a database server. Such a name may hold a password. */
bool spec_state_is_url(const char *text);
