/* Runs a program as a step. */
#include "components/command/program.h"
#include "components/command/result_file.h"
#include "components/components.h"
#include "components/tasklets/copy.h"
#include "components/tasklets/pause.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    program command;
    const char *output;
    int64_t again, pause;
    batchrun_file *file;
    bool asked_again;
} tasklet_state;

static const batchrun_option options[] = {
    PROGRAM_OPTIONS,
    {"output", BATCHRUN_PATH, offsetof(tasklet_state, output),
     .help = "A file for the program's standard output, or - to pass that on"},
    {"again", BATCHRUN_INT, offsetof(tasklet_state, again), .least = 1,
     .help = "The exit code by which the program asks to be run again"},
    {"pause", BATCHRUN_DURATION, offsetof(tasklet_state, pause), .fallback = "1s", .tuning = true,
     .help = "How long to wait before running it again"},
    {0},
};

static bool check(batchrun_context *context)
{
    tasklet_state *const self = context->state;
    context->host->declare_traits(context, BATCHRUN_TRAIT_ADDS);
    return program_check(context, &self->command) &&
           (self->again < PROGRAM_EXIT_CODES ||
            context->host->fail(context, BATCHRUN_BAD_OPTION, "give a number from 1 to 255",
                                "`again` is not an exit code"));
}

static bool open_output(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    tasklet_state *const self = context->state;
    if (self->output)
        self->file = context->host->output(context, self->output);
    return !self->output || self->file;
}

static bool append_output(batchrun_context *context, void *file, batchrun_slice text)
{
    return context->host->append(context, file, text.data, text.size);
}

/* When the program has failed, that is the failure to tell of, so it is judged last. */
static bool conclude(batchrun_context *context, const result_file *results,
                     const batchrun_program_end *end)
{
    tasklet_state *const self = context->state;
    const bool published = result_file_publish(context, results);
    char code[16];
    (void)snprintf(code, sizeof code, "%d", end->exit_code);
    context->host->set_result(context, "exit_code", code, NULL);
    self->asked_again = self->again && end->exit_code == self->again;
    return (self->asked_again || program_judge(context, &self->command, end)) && published;
}

static bool run_into(batchrun_context *context, batchrun_file *file)
{
    const tasklet_state *const self = context->state;
    result_file results;
    if (!result_file_open(context, &results))
        return false;
    const char *const name = "BATCHRUN_RESULTS";
    const char *const path = results.path;
    const char *const status = context->run->status;
    const batchrun_program call = {.input = {status, status ? strlen(status) : 0},
                                   .environment = {&name, &path, 1},
                                   .output = file ? append_output : NULL,
                                   .argument = file};
    batchrun_program_end end;
    const bool ok =
        program_run(context, &self->command, call, &end) && conclude(context, &results, &end);
    result_file_close(&results);
    return ok;
}

/* An output only grows, and what a failed attempt printed must not end up in it. */
static bool run_through_work_file(batchrun_context *context, batchrun_file *output)
{
    batchrun_file *const attempt = context->host->create_work_file(context);
    if (!attempt)
        return false;
    const bool ok = run_into(context, attempt) && tasklet_copy(context, attempt, output);
    context->host->release(context, attempt);
    return ok;
}

static bool call(batchrun_context *context, bool *finished)
{
    tasklet_state *const self = context->state;
    if (self->asked_again && !tasklet_pause(context, self->pause))
        return false;
    const bool staged = self->file && strcmp(self->output, "-") != 0;
    const bool ok = (staged ? run_through_work_file : run_into)(context, self->file);
    *finished = ok && !self->asked_again;
    return ok;
}

const batchrun_component command_tasklet = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "command",
    .help = "Runs a program",
    .version = 1,
    .options = options,
    .state_size = sizeof(tasklet_state),
    .check = check,
    .open = open_output,
    .call = call,
};
