/* The command line, split into options and the other words. */
#pragma once

#include "cli/console.h"

typedef enum { VERBOSITY_QUIET = -1, VERBOSITY_NORMAL, VERBOSITY_VERBOSE } verbosity;

typedef struct {
    batchrun_list words; /* what is not an option, in order */
    const char *state;   /* as typed, or NULL */
    unsigned threads;    /* or 0 */
    int64_t max_age;     /* or 0 */
    int64_t older_than;  /* if `has_older_than` */
    size_t count;        /* or 0 */
    const char *step;    /* or NULL */
    const char *log;     /* as typed, or NULL */
    int log_format;      /* if `has_log_format` */
    bool has_log_format, has_older_than;
    const char *after, *from, *to;                /* as typed, or NULL */
    const char *firing;                           /* see schedule_process.h; or NULL */
    size_t jobs;                                  /* or 0 */
    const char *listen, *token_file, *allow_host; /* as typed, or NULL */
    bool once, prometheus;
    const char *plugin; /* or NULL */
    verbosity verbosity;
    bool fresh, force, json, markdown, man, schema, help, version;
} arguments;

/* Options may stand anywhere before a `--`. Reports every mistake. Call it once in a process. */
bool arguments_parse(arena *pool, int count, char **values, arguments *parsed, diagnostics *found);

typedef struct {
    const char *name, *help;
    const char *value; /* what its value is called, or NULL if it takes none */
    const char *form;  /* "--state PATH", or "-q, --quiet" */
} option_help;

/* The options that are for users. Ends with one that has no name. */
const option_help *arguments_help(arena *pool);
