/* A writer that adds up a field, and writes the sum to a file when the input ends. */
#include <batchrun/simple.h>

typedef struct {
    uint64_t count;
    uint64_t sum; /* wraps around */
} tally;

typedef struct {
    const char *field, *path;
    tally so_far; /* the checkpoint */
} total;

static const batchrun_option options[] = {
    {"field", BATCHRUN_TEXT, offsetof(total, field), .required = true, .help = "An integer field"},
    {"path", BATCHRUN_PATH, offsetof(total, path), .required = true, .help = "The file to write"},
    {0},
};

BATCHRUN_CHECKPOINT(restore, save, total, so_far)

static void add(batchrun_record *record)
{
    const total *state = record->context->state;
    tally *mine = record->context->worker;
    mine->sum += (uint64_t)batchrun_get_integer(record, state->field);
    mine->count += batchrun_is_kept(record);
}

/* Workers gather side by side, each in its own memory. */
static bool process(batchrun_context *context, batchrun_batch *batch)
{
    return batchrun_visit(context, batch, add) != NULL;
}

/* Then their chunks count, one at a time and in order. */
static bool write_chunk(batchrun_context *context)
{
    total *state = context->state;
    const tally *mine = context->worker;
    state->so_far.count += mine->count;
    state->so_far.sum += mine->sum;
    return true;
}

static bool settle(batchrun_context *context, bool kept)
{
    (void)kept;
    *(tally *)context->worker = (tally){0};
    return true;
}

static bool finish(batchrun_context *context)
{
    const total *state = context->state;
    char line[80];
    const int size = sprintf(line, "%llu records, sum %lld\n",
                             (unsigned long long)state->so_far.count, (long long)state->so_far.sum);
    batchrun_file *file = context->host->output(context, state->path);
    return file && context->host->append(context, file, line, (size_t)size);
}

static const batchrun_component writer = {
    .size = sizeof writer,
    .kind = BATCHRUN_WRITER,
    .type = "total",
    .help = "Writes the sum of a field",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,
    .options = options,
    .state_size = sizeof(total),
    .worker_size = sizeof(tally),
    .open = restore,
    .save = save,
    .finish = finish,
    .process = process,
    .write = write_chunk,
    .settle = settle,
};
BATCHRUN_COMPONENTS(&writer)
