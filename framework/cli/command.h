/* What a command is, and what all commands share. Each one has a file of its own. */
#pragma once

#include "cli/arguments.h"
#include "repository/repository.h"
#include "spec/spec.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* or, for status, something needs attention */
    EXIT_USAGE = 2,
    EXIT_BUSY = 3,
    EXIT_STOPPED = 4,
} exit_code;

#define COMMAND_SUMMARY                                                                            \
    "batchrun runs batch jobs that are declared in YAML. After a failure or a\n"                   \
    "kill, the same command resumes where the job left off."
#define COMMAND_EXIT_CODES                                                                         \
    "0 completed, 1 failed, 2 wrong usage or job file,\n3 already running, 4 stopped."

/* One use of the program. */
typedef struct {
    arena pool;
    arguments given;
    diagnostics found; /* printed once the command has returned */
    output out;
    const char *here;                      /* the current folder */
    const char *source;                    /* where to read the text of FILE, if not from FILE */
    const spec_file *file;                 /* FILE, loaded */
    const job_spec *job;                   /* JOB, or NULL if none was named */
    batchrun_list settings;                /* the name=value words */
    bool file_is_broken;                   /* `file` and `job` then have only their names */
    struct run_log *log;                   /* open while `run` performs; otherwise NULL */
    const struct command *const *commands; /* all that there are */
    size_t command_count;
} invocation;

/* The words that follow FILE. */
typedef enum { JOB_NONE, JOB_OPTIONAL, JOB_REQUIRED } job_operand;

typedef struct command {
    const char *name;
    const char *operands; /* for the help */
    const char *help;
    job_operand job;
    bool without_file;   /* it takes one optional word in place of FILE, as its `settings` */
    bool loads_operands; /* it gets them as its `settings`, and loads them when it likes */
    bool takes_settings;
    bool needs_only_state; /* so with --state it works even if FILE has a mistake */
    exit_code (*perform)(invocation *call);
} command;

extern const command run_command, check_command, list_command, status_command, history_command;
extern const command verify_command;
extern const command preview_command, init_command, components_command;
extern const command manual_command, completion_command;
extern const command stop_command, abandon_command, purge_command;
extern const command schedule_command, next_command, serve_command;
extern const command worker_command, enqueue_command, queue_command;

/* The built-in components. */
extern const component_registry command_registry;

/* Loads the job file that the first word names, and finds the job and settings in the rest. */
bool command_load_operands(const command *chosen, batchrun_list words, invocation *call);

/* Reports a mistake in the words, with the command's usage, and returns false. */
bool command_refuse_usage(const command *chosen, invocation *call, const char *message);

/* The job that was named, or else all of the file's. */
const job_spec *command_jobs(const invocation *call, size_t *count);
/* The current folder, and this moment in the zone of the job's schedule or else the local one. */
param_origin command_origin(const invocation *call);
/* The parameters of the job that was named, if they and the job have no mistakes. */
bool command_resolve(invocation *call, param_origin origin, param_values *params);
/* Absolute: that of --state, or else the job file's. */
const char *command_state_path(invocation *call);
/* Opens that state file. NULL on failure. */
repository *command_open_state(invocation *call, repository_access access, error *err);
/* Selects the executions of the named job, or of all, that have the identifying values among the
 * settings. Mistakes go to `found`. */
bool command_filter(invocation *call, execution_filter *filter);
void command_print_diagnostics(invocation *call);
exit_code command_exit_code(const error *err);
/* Prints the error and returns the exit code of its class. */
exit_code command_fail(const error *err);
