#include "engine/progress.h"

#include "base/clock.h"
#include "spec/secrets.h"

#define REPORT_INTERVAL (100 * MILLISECOND)

static void report(const step *self, void (*listen)(void *, const step_progress *))
{
    if (!listen || self->run->transient)
        return;
    pthread_mutex_lock(self->run->listening);
    listen(self->run->listener.context, &(step_progress){
                                            .step = self->plan.name,
                                            .index = self->index,
                                            .step_count = self->run->job->step_count,
                                            .status = self->status,
                                            .counters = self->counters,
                                            .bytes_done = self->bytes_done,
                                            .bytes_total = self->bytes_total,
                                            .bytes_before = self->bytes_before,
                                            .elapsed = clock_steady() - self->started,
                                        });
    pthread_mutex_unlock(self->run->listening);
}

void progress_begin(step *self)
{
    self->started = clock_steady();
    self->next_report = self->started + REPORT_INTERVAL;
    report(self, self->run->listener.step_began);
}

void progress_move(step *self, uint64_t bytes_done, uint64_t bytes_total)
{
    /* Where a resumed step stands is known only from its first move. */
    if (!self->bytes_done && self->resumed.states.size)
        self->bytes_before = bytes_done;
    self->bytes_done = bytes_done;
    self->bytes_total = bytes_total;
    const int64_t now = clock_steady();
    if (now < self->next_report)
        return;
    self->next_report = now + REPORT_INTERVAL;
    report(self, self->run->listener.step_moved);
}

void progress_end(const step *self)
{
    report(self, self->run->listener.step_ended);
}

void progress_chunk(const worker *self)
{
    const execution *const run = self->step->run;
    const job_listener *const listener = &run->listener;
    if (!listener->chunk_written && !listener->record_skipped)
        return;
    const char *const name = self->step->plan.name;
    const bad_record *const records = (const bad_record *)self->bad_records.data;
    pthread_mutex_lock(run->listening);
    for (size_t i = 0; listener->record_skipped && i < self->counters.skipped; i++)
        listener->record_skipped(
            listener->context, name,
            &(skipped_record){self->chunk ? self->chunk->file : NULL,
                              records[i].line,
                              records[i].reason,
                              {records[i].origin.text, records[i].origin.size}});
    if (listener->chunk_written)
        listener->chunk_written(listener->context, name, self->counters);
    pthread_mutex_unlock(run->listening);
}

void progress_retry(const step *self, error *cause, int64_t failures)
{
    const execution *const run = self->run;
    if (!run->listener.retrying)
        return;
    progress_hide_secrets(run, cause);
    pthread_mutex_lock(run->listening);
    run->listener.retrying(run->listener.context, self->plan.name, cause, failures);
    pthread_mutex_unlock(run->listening);
}

void progress_notice(const execution *run, const char *about, const char *format, ...)
{
    if (!run->listener.notice)
        return;
    arena pool = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *const text =
        progress_hidden(run, &pool, arena_format_list(&pool, format, arguments));
    va_end(arguments);
    pthread_mutex_lock(run->listening);
    run->listener.notice(run->listener.context, about, text);
    pthread_mutex_unlock(run->listening);
    arena_free(&pool);
}

void progress_alarm(const execution *run, error *err)
{
    progress_hide_secrets(run, err);
    pthread_mutex_lock(run->listening);
    if (run->listener.alarm)
        run->listener.alarm(run->listener.context, err);
    pthread_mutex_unlock(run->listening);
}

const char *progress_hidden(const execution *run, arena *pool, const char *text)
{
    for (; run; run = run->outer)
        text = secrets_hide(pool, run->job, run->scope.params, text);
    return text;
}

void progress_hide_secrets(const execution *run, error *err)
{
    for (; run; run = run->outer)
        secrets_hide_in_error(run->job, run->scope.params, err);
}
