#include "library/events.h"

#include "library/boundary.h"

/* The engine passes on what programs print without its own lock. */
static void tell(event_relay *relay, batchrun_event event)
{
    if (!relay->listen)
        return;
    event.size = sizeof event;
    event.execution = relay->execution;
    pthread_mutex_lock(&relay->lock);
    relay->listen(relay->context, &event);
    pthread_mutex_unlock(&relay->lock);
}

static batchrun_counters public_counters(step_counters counters)
{
    return (batchrun_counters){counters.read, counters.filtered, counters.skipped,
                               counters.written};
}

void events_end_job(event_relay *relay, const error *failure)
{
    if (relay->open)
        tell(relay, (batchrun_event){.kind = BATCHRUN_JOB_ENDED,
                                     .outcome = failure ? boundary_outcome(failure->class)
                                                        : BATCHRUN_OUTCOME_COMPLETED,
                                     .message = failure ? failure->message : NULL});
    relay->open = false;
}

/* One run takes a series of instances, and goes on to the next only when one has completed. */
static void job_began(void *context, const claim *held)
{
    event_relay *const relay = context;
    events_end_job(relay, NULL);
    relay->execution = held->token;
    relay->open = true;
    tell(relay, (batchrun_event){.kind = BATCHRUN_JOB_BEGAN});
}

static void step_began(void *relay, const step_progress *progress)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_STEP_BEGAN, .step = progress->step});
}

static batchrun_outcome outcome_of(run_status status)
{
    if (status == STATUS_COMPLETED)
        return BATCHRUN_OUTCOME_COMPLETED;
    return status == STATUS_STOPPED ? BATCHRUN_OUTCOME_STOPPED : BATCHRUN_OUTCOME_FAILED;
}

static void step_ended(void *relay, const step_progress *progress)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_STEP_ENDED,
                                 .outcome = outcome_of(progress->status),
                                 .step = progress->step,
                                 .counters = public_counters(progress->counters)});
}

static void chunk_written(void *relay, const char *step, step_counters counters)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_CHUNK_WRITTEN,
                                 .step = step,
                                 .counters = public_counters(counters)});
}

static void record_skipped(void *relay, const char *step, const skipped_record *record)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_RECORD_SKIPPED,
                                 .step = step,
                                 .message = record->reason,
                                 .file = record->file,
                                 .line = record->line,
                                 .text = record->raw});
}

static void retrying(void *relay, const char *step, const error *cause, int64_t failures)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_RETRYING,
                                 .step = step,
                                 .message = cause->message,
                                 .failures = failures});
}

static void notice(void *relay, const char *step, const char *text)
{
    tell(relay, (batchrun_event){
                    .kind = BATCHRUN_NOTICE, .step = step && *step ? step : NULL, .message = text});
}

static void raise_alarm(void *relay, const error *err)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_ALARM,
                                 .step = *err->step ? err->step : NULL,
                                 .message = err->message});
}

static void program_printed(void *relay, batchrun_slice text)
{
    tell(relay, (batchrun_event){.kind = BATCHRUN_PROGRAM_PRINTED, .text = text});
}

job_listener events_listener(event_relay *relay)
{
    return (job_listener){
        .context = relay,
        .notice = notice,
        .alarm = raise_alarm,
        .job_began = job_began,
        .step_began = step_began,
        .step_ended = step_ended,
        .program_printed = program_printed,
        .chunk_written = chunk_written,
        .record_skipped = record_skipped,
        .retrying = retrying,
    };
}
