/* Retries, fetching and acknowledgements, with small components that fail where a test says. */
#include "engine/job.h"
#include "support/support.h"

#include <stdio.h>
#include <string.h>

enum { RECORDS = 10, FAILING_RECORD = 5 };

typedef enum { IN_FETCH, IN_PARSE, IN_PROCESS, IN_WRITE, NOWHERE } place;

/* The components find it through an option, which holds its address. */
typedef struct {
    place failing;
    batchrun_error_class class;
    int failures; /* that are still to come */
    int tries;
    bool rejects_odd;
    int64_t written[2 * RECORDS];
    _Atomic size_t written_count;
    uint64_t acknowledged;
    bool acknowledged_wrongly;
    step_counters counters;
    error err;
} script;

typedef struct {
    const char *address;
    int64_t next;
} part_state;

typedef struct {
    batchrun_value values[2 * RECORDS];
    size_t count;
} part_worker;

static const batchrun_option options[] = {
    {"script", BATCHRUN_TEXT, offsetof(part_state, address), .help = "Its address"},
    {0},
};

static script *script_of(const batchrun_context *context)
{
    void *address = NULL;
    sscanf(((const part_state *)context->state)->address, "%p", &address);
    return address;
}

static bool passes(batchrun_context *context, place here, const batchrun_value *values,
                   size_t count)
{
    script *const plan = script_of(context);
    if (plan->failing != here || !count || values[0].integer > FAILING_RECORD ||
        values[count - 1].integer < FAILING_RECORD)
        return true;
    plan->tries++;
    return plan->failures-- <= 0 || (context->host->fail)(context, plan->class, NULL, "not now");
}

static bool open_counter(batchrun_context *context, batchrun_slice saved)
{
    if (saved.size)
        memcpy(&((part_state *)context->state)->next, saved.data, saved.size);
    return true;
}

static bool save_counter(batchrun_context *context)
{
    context->host->save(context, &((part_state *)context->state)->next, sizeof(int64_t));
    return true;
}

static bool fetch_numbers(batchrun_context *context, size_t limit, bool *ended)
{
    part_state *const self = context->state;
    part_worker *const worker = context->worker;
    worker->count = size_min(limit, (size_t)(RECORDS - self->next));
    for (size_t i = 0; i < worker->count; i++)
        worker->values[i] =
            (batchrun_value){.integer = self->next + (int64_t)i, .kind = BATCHRUN_VALUE_INTEGER};
    if (!passes(context, IN_FETCH, worker->values, worker->count))
        return false;
    self->next += (int64_t)worker->count;
    *ended = self->next == RECORDS;
    return true;
}

/* One batch for each record, so that a failure comes after part of the chunk has gone on. */
static bool emit_numbers(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)chunk;
    part_worker *const worker = context->worker;
    for (uint32_t i = 0; i < worker->count; i++) {
        batchrun_field field = {"n", &worker->values[i], false};
        const batchrun_origin origin = {"a number", 8, i};
        if (!passes(context, IN_PARSE, field.values, 1) ||
            !context->host->emit(context, &(batchrun_batch){1, 1, &field, .origins = &origin}))
            return false;
    }
    return true;
}

static bool acknowledge(batchrun_context *context, batchrun_slice saved)
{
    script *const plan = script_of(context);
    if (saved.size)
        memcpy(&plan->acknowledged, saved.data, saved.size);
    plan->acknowledged_wrongly |= plan->acknowledged > plan->written_count;
    return true;
}

static void refuse(batchrun_context *context, const batchrun_origin *origin, const char *reason,
                   bool for_good)
{
    (void)origin;
    (void)reason;
    (void)for_good;
    script_of(context)->acknowledged_wrongly = true;
}

static bool pass_on(batchrun_context *context, batchrun_batch *batch)
{
    const batchrun_value *const value = batch->fields->values;
    if (script_of(context)->rejects_odd && value->integer % 2) {
        context->host->reject(context, batch->origins, NULL, "it is odd");
        batch->fates[0] = BATCHRUN_REJECTED;
    }
    return passes(context, IN_PROCESS, value, 1) && context->host->emit(context, batch);
}

static bool gather(batchrun_context *context, batchrun_batch *batch)
{
    part_worker *const worker = context->worker;
    if (batch->count)
        worker->values[worker->count++] = batch->fields->values[0];
    return true;
}

static bool write_gathered(batchrun_context *context)
{
    script *const plan = script_of(context);
    const part_worker *const worker = context->worker;
    if (!passes(context, IN_WRITE, worker->values, worker->count))
        return false;
    for (size_t i = 0; i < worker->count; i++)
        plan->written[plan->written_count++] = worker->values[i].integer;
    return true;
}

static bool forget_gathered(batchrun_context *context, bool kept)
{
    (void)kept;
    ((part_worker *)context->worker)->count = 0;
    return true;
}

static bool flush_nothing(batchrun_context *context)
{
    (void)context;
    return true;
}

#define PART(name, part_kind, more_flags)                                                          \
    .size = sizeof(batchrun_component), .kind = (part_kind), .type = (name), .options = options,   \
    .flags = BATCHRUN_THREAD_SAFE | (more_flags), .state_size = sizeof(part_state),                \
    .worker_size = sizeof(part_worker)

static const batchrun_component *const parts[] = {
    &(const batchrun_component){PART("numbers", BATCHRUN_READER, 0), .open = open_counter,
                                .save = save_counter, .fetch = fetch_numbers, .parse = emit_numbers,
                                .acknowledge = acknowledge, .refuse = refuse},
    &(const batchrun_component){PART("unanswered", BATCHRUN_READER, 0), .open = open_counter,
                                .save = save_counter, .fetch = fetch_numbers,
                                .parse = emit_numbers},
    &(const batchrun_component){PART("pass", BATCHRUN_PROCESSOR, 0), .process = pass_on},
    &(const batchrun_component){PART("list", BATCHRUN_WRITER, 0), .process = gather,
                                .write = write_gathered, .settle = forget_gathered},
    &(const batchrun_component){PART("heap", BATCHRUN_WRITER, BATCHRUN_UNORDERED),
                                .process = gather, .flush = flush_nothing},
};

static void keep_counters(void *plan, const execution_report *report)
{
    ((script *)plan)->counters = report->steps[0].counters;
}

static bool run_with(script *plan, const char *writer, const char *more)
{
    static const component_registry registry = {.items = parts, .count = COUNT_OF(parts)};
    write_text(
        "job.yaml",
        text_format("jobs: {job: {steps: [{name: only, chunk: 4, threads: 3, "
                    "reader: {type: %s, script: &s '%p'}, processors: [{type: pass, script: *s}], "
                    "writer: {type: %s, script: *s}, %s}]}}",
                    plan->rejects_odd ? "unanswered" : "numbers", (void *)plan, writer, more));
    diagnostics found = {.pool = test_pool()};
    const spec_file *file = NULL;
    if (!spec_load(test_pool(), "job.yaml", scratch_path("."), &registry, &file, &found))
        FAIL("%s", found.first->message);
    atomic_int stop = 0;
    const job_request request = {.job = file->jobs,
                                 .params = LIST(""),
                                 .stop = &stop,
                                 .store =
                                     repository_open(file->state, REPOSITORY_WRITE, &plan->err)};
    assert_non_null(request.store);
    execution_filter last = {.file = file->name};
    const bool completed = job_run(&request, &last.execution, &plan->err);
    error err;
    assert_true(repository_executions(request.store, &last, keep_counters, plan, &err));
    repository_close(request.store);
    return completed;
}

static void assert_done_up_to(const script *plan, size_t count)
{
    assert_int_equal(plan->written_count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(plan->written[i], i);
    assert_int_equal(plan->counters.read, count);
    assert_int_equal(plan->counters.written, count);
    assert_int_equal(plan->acknowledged, count);
    assert_false(plan->acknowledged_wrongly);
}

#define RETRY "retry: {attempts: 3, delay: 1ms}"

TEST(a_transient_failure_is_retried_in_reader_processor_and_writer)
{
    for (place here = IN_FETCH; here < NOWHERE; here++) {
        script plan = {.failing = here, .class = BATCHRUN_TRANSIENT, .failures = 2};
        assert_true(run_with(&plan, "list", RETRY));
        assert_int_equal(plan.tries, 3);
        assert_done_up_to(&plan, RECORDS);
    }
}

TEST(when_the_attempts_are_used_up_the_earlier_chunks_stay_and_a_resume_goes_on)
{
    for (place here = IN_FETCH; here < NOWHERE; here++) {
        script plan = {.failing = here, .class = BATCHRUN_TRANSIENT, .failures = 3};
        assert_false(run_with(&plan, "list", RETRY));
        assert_contains(plan.err.message, "after 3 attempts: not now");
        assert_done_up_to(&plan, 4);
        assert_true(run_with(&plan, "list", RETRY));
        assert_done_up_to(&plan, RECORDS);
    }
}

TEST(a_fatal_failure_is_not_retried)
{
    script plan = {.failing = IN_WRITE, .class = BATCHRUN_FATAL, .failures = 1};
    assert_false(run_with(&plan, "list", RETRY));
    assert_int_equal(plan.tries, 1);
}

TEST(nothing_is_retried_unless_the_step_says_so)
{
    script plan = {.failing = IN_PROCESS, .class = BATCHRUN_TRANSIENT, .failures = 1};
    assert_false(run_with(&plan, "list", ""));
    assert_int_equal(plan.tries, 1);
}

TEST(a_bad_record_in_a_repeated_chunk_is_skipped_once)
{
    script plan = {IN_PROCESS, BATCHRUN_TRANSIENT, .failures = 2, .rejects_odd = true};
    assert_true(run_with(&plan, "list", RETRY ", skip: {limit: 5, rejects: rejects.jsonl}"));
    assert_int_equal(plan.counters.skipped, 5);
    assert_int_equal(plan.counters.written, 5);
    assert_int_equal(text_count(read_text("rejects.jsonl"), "it is odd"), 5);
}

TEST(an_unordered_writer_is_never_given_a_record_twice)
{
    script plan = {.failing = IN_PROCESS, .class = BATCHRUN_TRANSIENT, .failures = 1};
    assert_false(run_with(&plan, "heap", RETRY));
    assert_int_equal(plan.tries, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_transient_failure_is_retried_in_reader_processor_and_writer),
        SCRATCH_TEST(when_the_attempts_are_used_up_the_earlier_chunks_stay_and_a_resume_goes_on),
        SCRATCH_TEST(a_fatal_failure_is_not_retried),
        SCRATCH_TEST(nothing_is_retried_unless_the_step_says_so),
        SCRATCH_TEST(a_bad_record_in_a_repeated_chunk_is_skipped_once),
        SCRATCH_TEST(an_unordered_writer_is_never_given_a_record_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
