/* A component of each kind, written as a user would: with simple.h, one record at a time. */
#include <batchrun/simple.h>

/* ---- A processor: the filter and the map of the csv-filter row ---- */

static bool check(batchrun_context *context)
{
    context->host->add_field(context, "total", BATCHRUN_COLUMN_DECIMAL);
    return true;
}

static void total_if_paid(batchrun_record *record)
{
    const batchrun_slice status = batchrun_get_text(record, "status");
    const int64_t quantity = batchrun_get_integer(record, "quantity");
    if (status.size != 4 || memcmp(status.data, "paid", 4) != 0 || quantity < 5) {
        batchrun_drop(record);
        return;
    }
    const double price = batchrun_get_number(record, "price");
    batchrun_set_number(record, "total", rint((double)quantity * price * 100) / 100);
}
BATCHRUN_PROCESS(process, total_if_paid)

static const batchrun_component processor = {
    .size = sizeof processor,
    .kind = BATCHRUN_PROCESSOR,
    .type = "total-if-paid",
    .help = "Keeps the paid orders of five or more, and adds their total",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,
    .check = check,
    .process = process,
};

/* ---- A reader of the narrow table, which has no quotes ---- */

typedef struct {
    const char *path;
    batchrun_file *file;
} one_file;

static const batchrun_option path_option[] = {
    {"path", BATCHRUN_PATH, offsetof(one_file, path), .required = true},
    {0},
};

static const char *const names[] = {"id", "customer", "country", "quantity", NULL};

static bool check_reader(batchrun_context *context)
{
    const one_file *const state = context->state;
    for (const char *const *name = names; *name; name++)
        context->host->add_field(context, *name, BATCHRUN_COLUMN_TEXT);
    return context->host->read_input(context, &(batchrun_input){.paths = {&state->path, 1}});
}

static bool skip_header(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    (void)context;
    const char *const end = memchr(start->text.data, '\n', start->text.size);
    *size = end ? (size_t)(end + 1 - start->text.data) : BATCHRUN_MORE;
    return true;
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    (void)context;
    size_t size = 0;
    if (!*limit) {
        for (size = text.size; size && text.data[size - 1] != '\n';)
            size--;
        return size;
    }
    for (const char *end; *limit && (end = memchr(text.data + size, '\n', text.size - size));
         --*limit)
        size = (size_t)(end + 1 - text.data);
    return size;
}

static void split_line(batchrun_record *record)
{
    batchrun_slice *const rest = record->context->worker;
    for (const char *const *name = names; *name; name++) {
        const char *const end = memchr(rest->data, name[1] ? ',' : '\n', rest->size);
        if (!end) {
            batchrun_fail(record, BATCHRUN_FATAL, NULL, "a line has too few fields");
            return;
        }
        const size_t size = (size_t)(end - rest->data);
        batchrun_set_text(record, *name, rest->data, size);
        *rest = (batchrun_slice){end + 1, rest->size - size - 1};
    }
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    *(batchrun_slice *)context->worker = chunk->text;
    for (size_t left = chunk->line_feeds, count; left; left -= count) {
        count = left < 1000 ? left : 1000;
        if (!batchrun_produce(context, count, split_line))
            return false;
    }
    return true;
}

static const batchrun_component reader = {sizeof reader,
                                          BATCHRUN_READER,
                                          "own",
                                          "Reads the narrow table",
                                          .flags = BATCHRUN_THREAD_SAFE,
                                          .options = path_option,
                                          .state_size = sizeof(one_file),
                                          .worker_size = sizeof(batchrun_slice),
                                          .check = check_reader,
                                          .begin = skip_header,
                                          .frame = frame,
                                          .parse = parse};

/* ---- A writer of the customers, one on each line ---- */

typedef struct {
    char *data;
    size_t size, room;
} lines;

static bool open_output(batchrun_context *context, batchrun_slice saved)
{
    (void)saved;
    one_file *const state = context->state;
    state->file = context->host->output(context, state->path);
    return state->file != NULL;
}

static void add_line(batchrun_record *record)
{
    lines *const mine = record->context->worker;
    const batchrun_slice text = batchrun_get_text(record, "customer");
    if (mine->room - mine->size <= text.size) {
        mine->room = 2 * (mine->size + text.size + 1);
        char *const larger = record->context->host->scratch(record->context, mine->room);
        mine->data = mine->size ? memcpy(larger, mine->data, mine->size) : larger;
    }
    memcpy(mine->data + mine->size, text.data, text.size);
    mine->size += text.size;
    mine->data[mine->size++] = '\n';
}

static bool gather(batchrun_context *context, batchrun_batch *batch)
{
    return batchrun_visit(context, batch, add_line) != NULL;
}

static bool write_lines(batchrun_context *context)
{
    const lines *const mine = context->worker;
    return context->host->append(context, ((one_file *)context->state)->file, mine->data,
                                 mine->size);
}

static bool settle(batchrun_context *context, bool kept)
{
    (void)kept;
    *(lines *)context->worker = (lines){0};
    return true;
}

static const batchrun_component writer = {sizeof writer,
                                          BATCHRUN_WRITER,
                                          "own",
                                          "Writes the customers",
                                          .flags = BATCHRUN_THREAD_SAFE,
                                          .options = path_option,
                                          .state_size = sizeof(one_file),
                                          .worker_size = sizeof(lines),
                                          .open = open_output,
                                          .process = gather,
                                          .write = write_lines,
                                          .settle = settle};

/* ---- A tasklet that copies a file ---- */

typedef struct {
    const char *from, *to;
    char piece[256 << 10];
} copying;

static const batchrun_option copy_options[] = {
    {"copy", BATCHRUN_PATH, offsetof(copying, from), .required = true},
    {"to", BATCHRUN_PATH, offsetof(copying, to), .required = true},
    {0},
};

static bool copy(batchrun_context *context, bool *finished)
{
    copying *const state = context->state;
    FILE *const from = fopen(state->from, "re");
    if (!from)
        return context->host->fail(context, BATCHRUN_FATAL, NULL, "cannot open %s", state->from);
    batchrun_file *const to = context->host->output(context, state->to);
    bool ok = to != NULL;
    while (ok && !feof(from) && !ferror(from))
        ok = context->host->append(context, to, state->piece,
                                   fread(state->piece, 1, sizeof state->piece, from));
    *finished = feof(from);
    (void)fclose(from);
    return ok && (*finished || context->host->fail(context, BATCHRUN_FATAL, NULL, "cannot read %s",
                                                   state->from));
}

static const batchrun_component tasklet = {
    sizeof tasklet,  BATCHRUN_TASKLET,        "own",
    "Copies a file", .options = copy_options, .state_size = sizeof(copying),
    .call = copy};

BATCHRUN_COMPONENTS(&processor, &reader, &writer, &tasklet)
