/* A reader whose records are the numbers from 1 on, in the field `n`. */
#include <batchrun/simple.h>

#define MOST_AT_ONCE 1000

typedef struct {
    int64_t last;
    int64_t fetched; /* the checkpoint */
} sequence;

/* What one worker has fetched. */
typedef struct {
    int64_t first;
    size_t count;
} stretch;

static const batchrun_option options[] = {
    {"last", BATCHRUN_INT, offsetof(sequence, last), .required = true, .help = "The last number"},
    {0},
};

static bool check(batchrun_context *context)
{
    context->host->add_field(context, "n", BATCHRUN_COLUMN_INT);
    return true;
}

BATCHRUN_CHECKPOINT(restore, save, sequence, fetched)

/* Called for one worker at a time, so it may change the state. */
static bool fetch(batchrun_context *context, size_t limit, bool *ended)
{
    sequence *state = context->state;
    stretch *mine = context->worker;
    const size_t most = limit && limit < MOST_AT_ONCE ? limit : MOST_AT_ONCE;
    const size_t left = (size_t)(state->last - state->fetched);
    *mine = (stretch){state->fetched + 1, left < most ? left : most};
    state->fetched += (int64_t)mine->count;
    *ended = state->fetched == state->last;
    return true;
}

static void fill(batchrun_record *record)
{
    const stretch *mine = record->context->worker;
    batchrun_set_integer(record, "n", mine->first + (int64_t)record->index);
}

/* Called on all workers at once, so it uses only the worker's own memory. */
static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)chunk;
    return batchrun_produce(context, ((const stretch *)context->worker)->count, fill);
}

static const batchrun_component reader = {
    .size = sizeof reader,
    .kind = BATCHRUN_READER,
    .type = "sequence",
    .help = "Counts from 1",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,
    .options = options,
    .state_size = sizeof(sequence),
    .worker_size = sizeof(stretch),
    .check = check,
    .open = restore,
    .save = save,
    .fetch = fetch,
    .parse = parse,
};
BATCHRUN_COMPONENTS(&reader)
