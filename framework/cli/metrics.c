/* The format wants all samples of a metric together, so each has a buffer of its own until the end.
 * A job's label is job_name, since Prometheus keeps `job` for what it scrapes. */
#include "cli/metrics.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "cli/queues.h"
#include "cli/status.h"

typedef enum {
    LAST_SUCCESS,
    LAST_STATUS,
    LAST_START,
    LAST_DURATION,
    RUNNING,
    UNFINISHED,
    ATTENTION,
    NEXT_RUN,
    DROPPED,
    RECORDS,
    QUEUE_ITEMS,
    QUEUE_COALESCED,
    METRIC_COUNT,
} metric;

static const struct {
    const char *name, *type, *help;
} metrics[METRIC_COUNT] = {
    [LAST_SUCCESS] = {"batchrun_job_last_success_timestamp_seconds", "gauge",
                      "When the job last completed; 0 if it never has."},
    [LAST_STATUS] = {"batchrun_job_last_status", "gauge",
                     "1 for the status of the latest execution, and 0 for the others."},
    [LAST_START] = {"batchrun_job_last_start_timestamp_seconds", "gauge",
                    "When the latest execution started."},
    [LAST_DURATION] = {"batchrun_job_last_duration_seconds", "gauge",
                       "How long the latest execution took, or has been running."},
    [RUNNING] = {"batchrun_job_running", "gauge", "Executions that are running now."},
    [UNFINISHED] = {"batchrun_job_unfinished_instances", "gauge",
                    "Instances that are unfinished and not running."},
    [ATTENTION] = {"batchrun_job_needs_attention", "gauge",
                   "1 if batchrun status would exit 1 for the job."},
    [NEXT_RUN] = {"batchrun_job_next_run_timestamp_seconds", "gauge",
                  "The first fire time that has been neither run nor dropped."},
    [DROPPED] = {"batchrun_job_dropped_fire_times_total", "counter",
                 "Fire times that were passed over."},
    [RECORDS] = {"batchrun_step_records", "gauge",
                 "A step's counters for the instance of the latest execution."},
    [QUEUE_ITEMS] = {"batchrun_queue_items", "gauge", "Items in a queue, by state."},
    [QUEUE_COALESCED] = {"batchrun_queue_coalesced_total", "counter",
                         "Adds that were replaced before they ran."},
};

typedef struct {
    invocation *call;
    buffer samples[METRIC_COUNT];
    const char *labels; /* of the job or queue at hand */
    int64_t last_success;
    size_t running, unfinished;
    run_status last_status;
    bool has_run;
} collector;

/* `labels` and one more. The format takes only UTF-8, and has three escapes. */
static const char *with_label(collector *self, const char *labels, const char *name,
                              const char *value)
{
    json_t *const valid = json_from_text(value);
    char *const escaped = ARENA_NEW(&self->call->pool, char, 2 * json_string_length(valid) + 1);
    char *to = escaped;
    for (const char *from = json_string_value(valid); *from; from++) {
        if (strchr("\\\"\n", *from))
            *to++ = '\\';
        *to++ = (char)(*from == '\n' ? 'n' : *from);
    }
    json_decref(valid);
    return arena_format(&self->call->pool, "%s%s%s=\"%s\"", labels, *labels ? "," : "", name,
                        escaped);
}

static void begin_subject(collector *self, const char *label, const char *name)
{
    self->labels =
        with_label(self, with_label(self, "", "file", self->call->file->name), label, name);
}

static void add_sample(collector *self, metric kind, const char *labels, double value)
{
    const char *const line =
        arena_format(&self->call->pool, "%s{%s} %.15g\n", metrics[kind].name, labels, value);
    buffer_add_text(&self->samples[kind], line);
}

static void add_time(collector *self, metric kind, int64_t nanoseconds)
{
    const int64_t milliseconds = nanoseconds / MILLISECOND;
    add_sample(self, kind, self->labels, (double)milliseconds / 1000);
}

static void add_step(collector *self, const step_report *step)
{
    static const char *const names[] = {"read", "filtered", "skipped", "written"};
    const uint64_t counts[] = {step->counters.read, step->counters.filtered, step->counters.skipped,
                               step->counters.written};
    const char *const labels = with_label(self, self->labels, "step", step->name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_sample(self, RECORDS, with_label(self, labels, "kind", names[i]), (double)counts[i]);
}

static void add_latest(void *context, const execution_report *report)
{
    collector *const self = context;
    self->has_run = true;
    self->last_status = report->status;
    add_time(self, LAST_START, report->started);
    const int64_t until = report->status == STATUS_STARTED ? clock_wall() : report->ended;
    if (until)
        add_time(self, LAST_DURATION, until - report->started);
    for (size_t i = 0; i < report->step_count; i++)
        add_step(self, &report->steps[i]);
}

static void note_success(void *context, const execution_report *report)
{
    ((collector *)context)->last_success = report->ended;
}

static void count_unfinished(void *context, const execution_report *report)
{
    collector *const self = context;
    *(report->status == STATUS_STARTED ? &self->running : &self->unfinished) += 1;
}

static bool add_executions(collector *self, repository *store, const job_spec *job, error *err)
{
    execution_filter latest = {.file = job->file->name, .job = job->name};
    execution_filter success = latest;
    execution_filter unfinished = latest;
    latest.latest = success.latest = success.completed = unfinished.unfinished = true;
    success.without_steps = unfinished.without_steps = true;
    self->has_run = false;
    self->last_success = 0;
    self->running = self->unfinished = 0;
    if (!repository_executions(store, &latest, add_latest, self, err) ||
        !repository_executions(store, &success, note_success, self, err) ||
        !repository_executions(store, &unfinished, count_unfinished, self, err))
        return false;
    add_time(self, LAST_SUCCESS, self->last_success);
    add_sample(self, RUNNING, self->labels, (double)self->running);
    add_sample(self, UNFINISHED, self->labels, (double)self->unfinished);
    for (run_status status = STATUS_PENDING; status <= STATUS_ABANDONED; status++)
        add_sample(self, LAST_STATUS,
                   with_label(self, self->labels, "status", run_status_name(status)),
                   self->has_run && status == self->last_status);
    return true;
}

static bool add_job(collector *self, repository *store, const job_spec *job, json_t *queues,
                    error *err)
{
    begin_subject(self, "job_name", job->name);
    json_t *const status = status_json(self->call, store, job, queues, err);
    if (!status)
        return false;
    add_sample(self, ATTENTION, self->labels, json_object_get(status, "attention") != NULL);
    const char *next = NULL;
    json_int_t dropped = 0;
    int64_t instant = 0;
    if (!json_unpack(status, "{s{ss sI}}", "schedule", "next", &next, "dropped", &dropped) &&
        calendar_parse_instant(next, &instant)) {
        add_time(self, NEXT_RUN, instant);
        add_sample(self, DROPPED, self->labels, (double)dropped);
    }
    json_decref(status);
    return add_executions(self, store, job, err);
}

static bool add_queue(collector *self, const char *name, error *err)
{
    static const char *const states[] = {"waiting", "running", "retrying", "dead"};
    queue_counts counts;
    if (!queues_count(self->call, name, &counts, err))
        return false;
    begin_subject(self, "queue", name);
    const int64_t items[] = {counts.waiting, counts.running, counts.retrying, counts.dead};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        add_sample(self, QUEUE_ITEMS, with_label(self, self->labels, "state", states[i]),
                   (double)items[i]);
    add_sample(self, QUEUE_COALESCED, self->labels, (double)counts.coalesced);
    return true;
}

static void write_metric(collector *self, metric kind, buffer *out)
{
    const char *const name = metrics[kind].name;
    const char *const head = arena_format(&self->call->pool, "# HELP %s %s\n# TYPE %s %s\n", name,
                                          metrics[kind].help, name, metrics[kind].type);
    buffer_add_text(out, head);
    buffer_add(out, self->samples[kind].data, self->samples[kind].size);
}

bool metrics_write(invocation *call, repository *store, buffer *out, error *err)
{
    collector self = {.call = call};
    json_t *const queues = json_object();
    size_t count = 0;
    const job_spec *const jobs = command_jobs(call, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_job(&self, store, &jobs[i], queues, err);
    for (void *at = json_object_iter(queues); ok && at; at = json_object_iter_next(queues, at))
        ok = add_queue(&self, json_object_iter_key(at), err);
    for (metric kind = 0; kind < METRIC_COUNT; kind++) {
        if (ok && self.samples[kind].size)
            write_metric(&self, kind, out);
        buffer_free(&self.samples[kind]);
    }
    json_decref(queues);
    return ok;
}
