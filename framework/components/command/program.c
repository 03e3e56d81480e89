#include "components/command/program.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/memory.h"
#include "components/records/characters.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define NOT_FOUND_CODE 127

typedef struct {
    const char **names, **values;
    size_t count;
} variables;

static void add_variable(variables *all, const char *name, const char *value)
{
    all->names[all->count] = name;
    all->values[all->count++] = value;
}

static void add_variables(variables *all, batchrun_pairs more)
{
    for (size_t i = 0; i < more.count; i++)
        add_variable(all, more.names[i], more.values[i]);
}

/* These change what a shell or the loader does, so only `env` may set them. */
static bool is_reserved(const char *name)
{
    static const char *const reserved[] = {
        "PATH", "IFS",    "HOME", "USER",   "LOGNAME",    "SHELL",      "SHELLOPTS",
        "ENV",  "CDPATH", "PWD",  "OLDPWD", "PS[0-4]",    "TMPDIR",     "TZ",
        "LANG", "LC_*",   "LD_*", "BASH*",  "GLOBIGNORE", "GCONV_PATH", "BATCHRUN_*",
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (fnmatch(reserved[i], name, 0) == 0)
            return true;
    return false;
}

static batchrun_pairs plan_environment(batchrun_context *context, const program *self)
{
    enum { OWN = 4, NUMBER_SIZE = 24 };
    const batchrun_run *const run = context->run;
    const size_t size = (run->parameters.count + OWN + self->env.count) * sizeof(char *);
    variables all = {(const char **)context->host->allocate(context, size),
                     (const char **)context->host->allocate(context, size), 0};
    for (size_t i = 0; i < run->parameters.count; i++)
        if (!is_reserved(run->parameters.names[i]))
            add_variable(&all, run->parameters.names[i], run->parameters.values[i] ?: "");
    char *const instance = context->host->allocate(context, NUMBER_SIZE);
    (void)snprintf(instance, NUMBER_SIZE, "%" PRId64, run->instance);
    add_variable(&all, "PWD", self->plan.folder);
    add_variable(&all, "BATCHRUN_JOB", run->job);
    add_variable(&all, "BATCHRUN_STEP", run->step);
    add_variable(&all, "BATCHRUN_INSTANCE", instance);
    add_variables(&all, self->env);
    return (batchrun_pairs){all.names, all.values, all.count};
}

static batchrun_list plan_arguments(batchrun_context *context, const program *self)
{
    if (self->run.count)
        return self->run;
    const char *const words[] = {"/bin/sh", "-c", "--", self->shell};
    void *const kept = context->host->allocate(context, sizeof words);
    return (batchrun_list){(const char *const *)memcpy(kept, (const void *)words, sizeof words),
                           COUNT_OF(words)};
}

bool program_check_codes(batchrun_context *context, const char *option, batchrun_list codes,
                         bool *listed)
{
    for (size_t i = 0; i < codes.count; i++) {
        char *end = NULL;
        const long code = strtol(codes.items[i], &end, 10);
        if (*end || end == codes.items[i] || code < 0 || code >= PROGRAM_EXIT_CODES)
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "give numbers from 0 to 255, as in [1, 75]",
                                       "%s: \"%s\" is not an exit code", option, codes.items[i]);
        listed[code] = true;
    }
    return true;
}

static bool check_names(batchrun_context *context, batchrun_pairs env)
{
    for (size_t i = 0; i < env.count; i++)
        if (!*env.names[i] || strchr(env.names[i], '='))
            return context->host->fail(context, BATCHRUN_BAD_OPTION, "write env: {NAME: value}",
                                       "env: \"%s\" is not the name of a variable", env.names[i]);
    return true;
}

bool program_check(batchrun_context *context, program *self)
{
    if ((self->run.count != 0) == (self->shell && *self->shell))
        return context->host->fail(
            context, BATCHRUN_BAD_OPTION, "write run: [gzip, out.csv], or shell: gzip out.csv",
            "a command needs `run` or `shell`%s", self->run.count ? ", but not both" : "");
    self->plan = (batchrun_program){.arguments = plan_arguments(context, self),
                                    .folder = self->folder ?: context->run->folder,
                                    .timeout = self->timeout};
    self->plan.environment = plan_environment(context, self);
    self->succeeds[0] = true;
    memset(self->retries, !self->transient.count, sizeof self->retries);
    return check_names(context, self->env) &&
           program_check_codes(context, "ok", self->ok, self->succeeds) &&
           program_check_codes(context, "transient", self->transient, self->retries);
}

bool program_run(batchrun_context *context, const program *self, batchrun_program call,
                 batchrun_program_end *end)
{
    arena pool = {0};
    const size_t count = self->plan.environment.count + call.environment.count;
    variables all = {ARENA_NEW(&pool, const char *, count), ARENA_NEW(&pool, const char *, count),
                     0};
    add_variables(&all, self->plan.environment);
    add_variables(&all, call.environment);
    call.environment = (batchrun_pairs){all.names, all.values, all.count};
    call.arguments = self->plan.arguments;
    call.folder = self->plan.folder;
    call.timeout = self->plan.timeout;
    const bool ran = context->host->run_program(context, &call, end);
    arena_free(&pool);
    return ran;
}

static const char *describe_end(arena *pool, const program *self, const batchrun_program_end *end)
{
    if (end->timed_out)
        return arena_format(pool, "was still running after its timeout of %gs",
                            (double)self->timeout / (double)SECOND);
    if (end->signal)
        return arena_format(pool, "was ended by signal %d (%s)", end->signal,
                            sigdescr_np(end->signal) ? sigdescr_np(end->signal) : "real-time");
    return arena_format(pool, "exited with code %d", end->exit_code);
}

/* One line, since a message is shown as one. */
static const char *describe_output(arena *pool, const batchrun_program_end *end)
{
    const bool cut = end->last_size == sizeof end->last_output;
    char *const words = arena_array(pool, 3, end->last_size + 1);
    char *to = words;
    bool line_ended = false;
    for (size_t i = 0; i < end->last_size; i++) {
        const char byte = end->last_output[i];
        if (byte == '\n' || byte == '\r' || !byte) {
            line_ended = to != words;
        } else if (to != words || character_starts_at(byte)) {
            to = stpcpy(to, line_ended ? " | " : "");
            *to++ = (char)(byte == '\t' ? ' ' : byte);
            line_ended = false;
        }
    }
    /* Very short lines have grown, and it is the last that matter. */
    const char *last = to - size_min((size_t)(to - words), sizeof end->last_output);
    while (!character_starts_at(*last))
        last++;
    return *last ? arena_format(pool, ": %s%s", cut || last != words ? "..." : "", last) : "";
}

const char *program_describe(arena *pool, const program *self, const batchrun_program_end *end)
{
    return arena_format(pool, "%s%s", describe_end(pool, self, end), describe_output(pool, end));
}

static const char *advise(arena *pool, const program *self, const batchrun_program_end *end)
{
    if (end->timed_out)
        return "raise `timeout` if it needs longer, then run the same command";
    if (end->exit_code == NOT_FOUND_CODE && !self->run.count)
        return "give the program's path, or set PATH under `env`; cron's PATH is short";
    if (end->signal || end->last_size)
        return "run the same command to resume once the cause is gone";
    /* Such text comes from a parameter, and whoever gives that cannot set an option. */
    if (self->run.count > 2 && !strcmp(self->run.items[1], "-c") &&
        !strcmp(self->run.items[0], "sh"))
        return arena_format(
            pool,
            "if that code is no failure, as with grep's 1, end the shell text with: || [ $? = %d ]",
            end->exit_code);
    return "if that code is no failure, as with grep's 1, list it under `ok`";
}

bool program_judge(batchrun_context *context, const program *self, const batchrun_program_end *end)
{
    if (self->succeeds[end->exit_code])
        return true;
    arena pool = {0};
    context->host->fail(context,
                        self->retries[end->exit_code] ? BATCHRUN_TRANSIENT : BATCHRUN_FATAL,
                        advise(&pool, self, end), "%s %s",
                        self->run.count ? self->run.items[0] : "the shell command",
                        program_describe(&pool, self, end));
    arena_free(&pool);
    return false;
}
