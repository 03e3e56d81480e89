/* batchrun status: shows each job's latest execution, and whether anything needs attention. */

#include "cli/status.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/format.h"
#include "cli/metrics.h"
#include "cli/queues.h"
#include "cli/report.h"
#include "cli/schedule_report.h"
#include "spec/name_table.h"
#include "spec/scalar.h"

/* What is found out about one job. */
typedef struct {
    invocation *call;
    bool as_json;
    size_t name_width;    /* in the table of all jobs */
    json_t *queues;       /* gets the names of those that it uses as keys; or NULL */
    int64_t latest;       /* execution, or 0 */
    int64_t last_success; /* when it ended, or 0 */
    json_t *report;       /* of the latest execution, with --json */
    json_t *concerns;     /* texts */
    const char *glance;   /* the latest execution, as columns of the table of all jobs */
    schedule_standing schedule;
    param_values params; /* of the latest execution, or NULL */
    name_table running;  /* from identifying values to the last execution that runs with them */
} job_review;

static void add_concern(job_review *review, const char *text)
{
    json_array_append_new(review->concerns, json_from_text(text));
}

#define GLANCE_COLUMNS "%-15s  %-19s  %-7s"

static const char *glance_at(arena *pool, const execution_report *report)
{
    const int64_t until = report->status == STATUS_STARTED ? clock_wall() : report->ended;
    return arena_format(pool, GLANCE_COLUMNS, report_outcome(report),
                        format_local_time(pool, report->started),
                        until ? format_duration(pool, until - report->started) : "-");
}

static void review_latest(void *context, const execution_report *report)
{
    job_review *const review = context;
    review->latest = report->execution;
    review->params = queues_values_of(review->call, report);
    if (review->as_json)
        review->report = report_json(report);
    else if (review->call->job)
        report_print(&review->call->out, report);
    arena *const pool = &review->call->pool;
    review->glance = glance_at(pool, report);
    if (report->status == STATUS_FAILED)
        add_concern(review,
                    review->call->job || review->as_json || !report->message
                        ? "the latest execution failed"
                        : arena_copy(pool, report->message, strcspn(report->message, "\n")));
}

static void note_running(void *context, const execution_report *report)
{
    job_review *const review = context;
    arena *const pool = &review->call->pool;
    if (report->status == STATUS_STARTED)
        name_table_set(pool, &review->running, report_identity(pool, report),
                       (size_t)report->execution);
}

/* Where runs overlap, a later one with the same values finishes what another has left. One that
 * follows a queue never gets to that, but has taken over the items. */
static bool is_taken_over(const job_review *review, const execution_report *report)
{
    return name_table_get(&review->running, report_identity(&review->call->pool, report)) >
           report->execution;
}

static void review_unfinished(void *context, const execution_report *report)
{
    job_review *const review = context;
    const bool is_latest = report->execution == review->latest;
    if (report->status == STATUS_STARTED || (is_latest && report->status == STATUS_FAILED) ||
        is_taken_over(review, report))
        return;
    arena *const pool = &review->call->pool;
    add_concern(review,
                arena_format(pool, "%s is %s and waits %s", report_instance(pool, report),
                             report_outcome(report),
                             report->status == STATUS_PENDING ? "for its turn" : "to be resumed"));
}

static void note_success(void *context, const execution_report *report)
{
    ((job_review *)context)->last_success = report->ended;
}

static bool review_age(job_review *review, repository *store, execution_filter filter, error *err)
{
    filter.latest = filter.completed = true;
    if (!repository_executions(store, &filter, note_success, review, err))
        return false;
    arena *const pool = &review->call->pool;
    const int64_t max_age = review->call->given.max_age;
    const int64_t age = clock_wall() - review->last_success;
    if (!review->last_success)
        add_concern(review, "it has never completed");
    else if (age > max_age)
        add_concern(review,
                    arena_format(pool, "the last success was %s ago, and --max-age is %s",
                                 format_duration(pool, age), scalar_spell_duration(pool, max_age)));
    return true;
}

static bool review_queues(job_review *review, const char *job, error *err)
{
    invocation *const call = review->call;
    const batchrun_list names =
        queues_of_job(call, spec_find_job(call->file, job, &call->found), review->params);
    for (size_t i = 0; i < names.count; i++) {
        queue_counts counts;
        if (!queues_count(call, names.items[i], &counts, err))
            return false;
        json_object_set_new(review->queues, names.items[i], json_null());
        if (counts.dead)
            add_concern(review,
                        arena_format(&call->pool, "queue \"%s\" has %s dead item%s", names.items[i],
                                     format_count(&call->pool, (uint64_t)counts.dead),
                                     counts.dead == 1 ? "" : "s"));
    }
    return true;
}

static bool review_job(job_review *review, const job_spec *job, repository *store,
                       execution_filter filter, error *err)
{
    execution_filter latest = filter;
    execution_filter unfinished = filter;
    latest.latest = unfinished.unfinished = unfinished.without_steps = true;
    return repository_executions(store, &latest, review_latest, review, err) &&
           (!job->overlap ||
            repository_executions(store, &unfinished, note_running, review, err)) &&
           repository_executions(store, &unfinished, review_unfinished, review, err) &&
           review_queues(review, filter.job, err) &&
           (!review->call->given.max_age || review_age(review, store, filter, err)) &&
           schedule_report_standing(&review->call->pool, store, job, &review->schedule, err);
}

static void conclude_as_text(const job_review *review, const char *job)
{
    output *const out = &review->call->out;
    if (!review->latest)
        output_line(out, "%s: has not run%s", job,
                    review->call->settings.count ? " with these values" : "");
    if (review->schedule.next)
        output_line(out, "  %s", schedule_report_text(&review->call->pool, &review->schedule));
    for (size_t i = 0; i < json_array_size(review->concerns); i++)
        output_line(out, "  attention: %s", json_string_value(json_array_get(review->concerns, i)));
}

static size_t widest_name(const spec_file *file)
{
    size_t width = strlen("JOB");
    for (size_t i = 0; i < file->job_count; i++)
        width = size_max(width, format_width(file->jobs[i].name));
    return width;
}

static void print_row(invocation *call, size_t width, const char *job, const char *glance,
                      const char *attention)
{
    output_line(&call->out, "%s%*s  %s  %s", job, (int)(width - format_width(job)), "", glance,
                attention);
}

static void conclude_as_row(const job_review *review, const char *job)
{
    arena *const pool = &review->call->pool;
    const size_t count = json_array_size(review->concerns);
    const char *attention = count ? json_string_value(json_array_get(review->concerns, 0)) : "-";
    if (count > 1)
        attention = arena_format(pool, "%s; and %zu more", attention, count - 1);
    print_row(review->call, review->name_width, job,
              review->latest ? review->glance
                             : arena_format(pool, GLANCE_COLUMNS, "has not run", "-", "-"),
              attention);
    if (review->schedule.next)
        output_line(&review->call->out, "  %s", schedule_report_text(pool, &review->schedule));
}

static json_t *review_json(const job_review *review, const char *job)
{
    json_t *const object = review->report
                               ? json_incref(review->report)
                               : json_pack("{so sn sn sn s{} s[]}", "job", json_from_text(job),
                                           "instance", "execution", "status", "params", "steps");
    if (review->schedule.next)
        json_object_set_new(object, "schedule", schedule_report_json(&review->schedule));
    if (json_array_size(review->concerns))
        json_object_set(object, "attention", review->concerns);
    return object;
}

static void conclude_as_json(const job_review *review, const char *job)
{
    (review->call->job ? output_json : output_json_item)(&review->call->out,
                                                         review_json(review, job));
}

json_t *status_json(invocation *call, repository *store, const job_spec *job, json_t *queues,
                    error *err)
{
    job_review review = {.call = call, .as_json = true, .queues = queues, .concerns = json_array()};
    const execution_filter filter = {.file = call->file->name, .job = job->name};
    json_t *const object =
        review_job(&review, job, store, filter, err) ? review_json(&review, job->name) : NULL;
    json_decref(review.report);
    json_decref(review.concerns);
    return object;
}

static bool show_job(invocation *call, const job_spec *job, repository *store,
                     execution_filter filter, size_t name_width, bool *calm, error *err)
{
    job_review review = {.call = call,
                         .as_json = call->given.json,
                         .name_width = name_width,
                         .concerns = json_array()};
    if (call->file_is_broken)
        add_concern(&review, "the job file has a mistake");
    const bool reviewed = review_job(&review, job, store, filter, err);
    if (reviewed)
        (call->given.json ? conclude_as_json
         : call->job      ? conclude_as_text
                          : conclude_as_row)(&review, filter.job);
    *calm = *calm && json_array_size(review.concerns) == 0;
    json_decref(review.report);
    json_decref(review.concerns);
    return reviewed;
}

/* A failed job is no failure here, or `status >new && mv new old` would hide it from the metrics.
 */
static exit_code print_metrics(invocation *call)
{
    if (call->given.json || call->settings.count) {
        command_refuse_usage(&status_command, call,
                             "--format goes with neither --json nor name=value");
        return EXIT_USAGE;
    }
    error err;
    repository *const store = command_open_state(call, REPOSITORY_READ, &err);
    const bool written = store && metrics_write(call, store, &call->out.pending, &err);
    repository_close(store);
    return written ? EXIT_DONE : command_fail(&err);
}

static exit_code perform(invocation *call)
{
    if (call->given.prometheus)
        return print_metrics(call);
    execution_filter filter;
    if (!command_filter(call, &filter))
        return EXIT_USAGE;
    error err;
    repository *const store = command_open_state(call, REPOSITORY_READ, &err);
    size_t count = 0;
    const job_spec *const jobs = command_jobs(call, &count);
    bool shown = store != NULL;
    bool calm = true;
    const size_t width = widest_name(call->file);
    if (shown && !call->job && !call->given.json)
        print_row(call, width, "JOB",
                  arena_format(&call->pool, GLANCE_COLUMNS, "STATUS", "STARTED", "TOOK"),
                  "ATTENTION");
    for (size_t i = 0; shown && i < count; i++) {
        filter.job = jobs[i].name;
        shown = show_job(call, &jobs[i], store, filter, width, &calm, &err);
    }
    repository_close(store);
    if (!shown)
        return command_fail(&err);
    if (call->given.json && !call->job)
        output_json_end(&call->out);
    return calm ? EXIT_DONE : EXIT_FAILED;
}

const command status_command = {
    .name = "status",
    .operands = "FILE [JOB [name=value ...]] [--max-age D]",
    .help = "Show the latest execution; exit 1 if anything needs attention",
    .job = JOB_OPTIONAL,
    .takes_settings = true,
    .needs_only_state = true,
    .perform = perform,
};
