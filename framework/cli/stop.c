/* batchrun stop: asks a running job to checkpoint and stop.
 *
 * A command that runs several instances, of days or of files, may be between two of them, or finish
 * the one that was asked. So this keeps looking until nothing has run for a moment. */

#include "base/clock.h"
#include "cli/command.h"
#include "cli/report.h"

#define PATIENCE (5 * SECOND)
#define QUIET_TIME (150 * MILLISECOND)
#define LOOK_INTERVAL (5 * MILLISECOND)

typedef struct {
    invocation *call;
    repository *store;
    buffer executions; /* the numbers of all that were seen running */
    size_t asked;      /* how many of them have been */
    bool running;      /* at the last look */
} stop_order;

static size_t count_seen(const stop_order *order)
{
    return order->executions.size / sizeof(int64_t);
}

static int64_t seen_at(const stop_order *order, size_t index)
{
    return ((const int64_t *)order->executions.data)[index];
}

static void note_if_running(void *context, const execution_report *report)
{
    stop_order *const order = context;
    if (report->status != STATUS_STARTED)
        return;
    order->running = true;
    for (size_t i = 0; i < count_seen(order); i++)
        if (seen_at(order, i) == report->execution)
            return;
    buffer_add(&order->executions, &report->execution, sizeof report->execution);
}

static bool ask_and_wait(stop_order *order, execution_filter filter, error *err)
{
    filter.unfinished = true;
    const int64_t start = clock_steady();
    for (int64_t last_seen = start; clock_steady() - start < PATIENCE; clock_sleep(LOOK_INTERVAL)) {
        order->running = false;
        if (!repository_executions(order->store, &filter, note_if_running, order, err))
            return false;
        for (; order->asked < count_seen(order); order->asked++)
            if (!repository_request_stop(order->store, seen_at(order, order->asked), err))
                return false;
        if (order->running)
            last_seen = clock_steady();
        else if (clock_steady() - last_seen >= QUIET_TIME)
            break;
    }
    return true;
}

static void tell_outcome(void *context, const execution_report *report)
{
    invocation *const call = context;
    arena *const pool = &call->pool;
    const char *const stopped = call->job->schedule
                                    ? "has stopped; a run with its values resumes it"
                                    : "has stopped; the same command resumes it";
    const char *const outcome =
        report->status == STATUS_STOPPED ? stopped
        : report->status == STATUS_STARTED
            ? "has been asked to stop, and is still running; `batchrun status` shows when it has"
            : arena_format(pool, "ended as %s before it could stop", report_outcome(report));
    console_line("%s: %s %s", report->job, report_instance(pool, report), outcome);
}

static bool tell_outcomes(const stop_order *order, execution_filter filter, error *err)
{
    if (order->call->given.verbosity == VERBOSITY_QUIET)
        return true;
    if (!order->asked)
        console_line("%s: nothing is running%s", filter.job,
                     filter.param_count ? " with these values" : "");
    for (size_t i = 0; i < order->asked; i++) {
        filter.execution = seen_at(order, i);
        if (!repository_executions(order->store, &filter, tell_outcome, order->call, err))
            return false;
    }
    return true;
}

static exit_code perform(invocation *call)
{
    execution_filter filter;
    if (!command_filter(call, &filter))
        return EXIT_USAGE;
    error err;
    stop_order order = {call, .store = command_open_state(call, REPOSITORY_READ, &err)};
    const bool ok =
        order.store && ask_and_wait(&order, filter, &err) && tell_outcomes(&order, filter, &err);
    repository_close(order.store);
    buffer_free(&order.executions);
    if (!ok)
        return command_fail(&err);
    /* Without the file, a mistyped job or state would look like one in which nothing runs. */
    return call->file_is_broken && !order.asked ? EXIT_USAGE : EXIT_DONE;
}

const command stop_command = {
    .name = "stop",
    .operands = "FILE JOB [name=value ...]",
    .help = "Ask a running job to checkpoint and stop",
    .job = JOB_REQUIRED,
    .takes_settings = true,
    .needs_only_state = true,
    .perform = perform,
};
