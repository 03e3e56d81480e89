/* Replays spools. A worker stands where the one that made a frame stood when its chunk reached the
 * writers, so the writers, the rejects and the skip limit cannot tell the difference.
 *
 * Frames are not checked as they are read: a spool of an earlier execution has been compared with
 * its fingerprint. */
#include "base/memory.h"
#include "engine/rejects.h"
#include "engine/spool.h"
#include "engine/spool_format.h"
#include "engine/worker.h"

#define PIECE_SIZE MIB

typedef struct {
    size_t index; /* in the ledger, whose order a resume keeps */
    uint64_t offset;
    uint64_t spools_passed;
} spool_cursor;

typedef struct {
    const batchrun_file *file; /* NULL if there is no frame */
    uint64_t offset;
    spool_head head;
    buffer bytes, fields;
    const char *heap, *next;
    batchrun_chunk chunk;
} frame;

/* Moves to the next byte that is still to be read, and returns its file; NULL at the end. */
static batchrun_file *current_spool(batchrun_context *context)
{
    spool_cursor *const at = context->state;
    ledger *const files = &step_of(context)->files;
    for (batchrun_file *file = NULL; (file = ledger_file_at(files, at->index)); at->index++) {
        if (!ledger_is_spool(file))
            continue;
        if (at->offset < file->mark.size)
            return file;
        at->offset = 0;
        at->spools_passed++;
    }
    return NULL;
}

static bool open_cursor(batchrun_context *context, batchrun_slice saved)
{
    spool_cursor *const at = context->state;
    const ledger *const files = &step_of(context)->files;
    unpacker in = {.rest = saved};
    const uint64_t passed = unpack_number(&in);
    *at = (spool_cursor){.offset = unpack_number(&in)};
    while (at->spools_passed < passed && at->index < files->count)
        at->spools_passed += ledger_is_spool(files->files[at->index++]);
    return true;
}

static bool save_cursor(batchrun_context *context)
{
    const spool_cursor *const at = context->state;
    pack_number(worker_of(context)->saving, at->spools_passed);
    pack_number(worker_of(context)->saving, at->offset);
    return true;
}

/* Of several writers, one may have to read the spools again after another has finished. */
static bool release_files(batchrun_context *context)
{
    step *const self = step_of(context);
    for (size_t i = 0; self->branches <= 1 && i < self->files.count; i++) {
        batchrun_file *const file = self->files.files[i];
        if (ledger_is_spool(file) || (file->role == FILE_WORK && step_is_tasklet(self)))
            ledger_release(&self->files, file);
    }
    return true;
}

/* ---- Chunk steps ---- */

static bool fetch_frame(batchrun_context *context, size_t limit, bool *ended)
{
    (void)limit;
    spool_cursor *const at = context->state;
    frame *const self = context->worker;
    self->file = current_spool(context);
    *ended = !self->file;
    if (*ended)
        return true;
    self->offset = at->offset + sizeof self->head;
    if (!tracked_file_read(self->file, &self->head, sizeof self->head, at->offset,
                           error_of(context)))
        return false;
    at->offset = self->offset + self->head.size;
    return true;
}

static void take(frame *self, void *item, size_t size)
{
    memcpy(item, self->next, size);
    self->next += size;
}

static const char *text_at(const frame *self, uint32_t place)
{
    if (place == SPOOL_NOWHERE)
        return NULL;
    return place & SPOOL_IN_HEAP ? self->heap + (place ^ SPOOL_IN_HEAP) : self->bytes.data + place;
}

static batchrun_origin decode_origin(const frame *self, spool_origin origin)
{
    return (batchrun_origin){text_at(self, origin.place), origin.size, origin.number};
}

static batchrun_value take_value(frame *self)
{
    spool_value stored;
    take(self, &stored, sizeof stored);
    batchrun_value value = {.size = stored.size_and_kind >> SPOOL_KIND_BITS,
                            .kind = stored.size_and_kind & ((1U << SPOOL_KIND_BITS) - 1)};
    if (value.kind >= BATCHRUN_VALUE_TEXT)
        value.text = text_at(self, stored.place);
    else if (value.kind != BATCHRUN_VALUE_NULL)
        memcpy(&value.integer, self->heap + (stored.place ^ SPOOL_IN_HEAP), sizeof value.integer);
    return value;
}

static batchrun_field *take_fields(frame *self, size_t width, size_t count)
{
    batchrun_field *const fields = (void *)buffer_reserve(
        &self->fields, width * (sizeof(batchrun_field) + count * sizeof(batchrun_value)));
    batchrun_value *values = (void *)(fields + width);
    for (size_t i = 0; i < width; i++) {
        spool_field stored;
        take(self, &stored, sizeof stored);
        fields[i] = (batchrun_field){text_at(self, stored.name), values, stored.hidden};
        for (size_t j = 0; j < count; j++)
            *values++ = take_value(self);
    }
    return fields;
}

static const batchrun_origin *take_origins(batchrun_context *context, size_t count)
{
    batchrun_origin *const origins = context->host->scratch(context, count * sizeof *origins);
    for (size_t i = 0; i < count; i++) {
        spool_origin stored;
        take(context->worker, &stored, sizeof stored);
        origins[i] = decode_origin(context->worker, stored);
    }
    return origins;
}

static bool emit_batch(batchrun_context *context)
{
    frame *const self = context->worker;
    spool_batch head;
    take(self, &head, sizeof head);
    batchrun_batch batch = {head.count, head.field_count,
                            take_fields(self, head.field_count, head.count),
                            .span = {text_at(self, head.span), head.span_size}};
    batch.origins = head.has_origins ? take_origins(context, head.count) : NULL;
    return context->host->emit(context, &batch);
}

/* They all count as the reader's, which `rejects_write` adds to what was read. */
static void report_bad_records(frame *self, worker *carrier)
{
    for (size_t i = 0; i < self->head.counters.skipped; i++) {
        spool_bad_record stored;
        take(self, &stored, sizeof stored);
        const bad_record record = {.origin = decode_origin(self, stored.origin),
                                   .arrival = (uint32_t)i,
                                   .line = stored.line,
                                   .reason = text_at(self, stored.reason),
                                   .hint = text_at(self, stored.hint)};
        buffer_add(&carrier->bad_records, &record, sizeof record);
    }
    carrier->counters.read = self->head.counters.read - self->head.counters.skipped;
}

static bool load_frame(frame *self, worker *carrier)
{
    const spool_head *const head = &self->head;
    char *const bytes = buffer_reserve(&self->bytes, head->size);
    if (!tracked_file_read(self->file, bytes, head->size, self->offset, &carrier->err))
        return false;
    self->heap = bytes + head->text_size;
    self->next = self->heap + head->heap_size;
    self->chunk =
        (batchrun_chunk){{bytes, head->text_size}, text_at(self, head->file), head->offset,
                         head->first_line,         head->line_feeds,          head->last};
    carrier->chunk = self->chunk.file ? &self->chunk : NULL;
    carrier->counted_to = NULL;
    carrier->line_end = (char)head->line_end;
    return true;
}

static bool replay_frame(batchrun_context *context, const batchrun_chunk *unused)
{
    (void)unused;
    frame *const self = context->worker;
    worker *const carrier = worker_of(context);
    if (!self->file)
        return true;
    if (!load_frame(self, carrier))
        return false;
    for (const char *const end = self->next + self->head.batches_size; self->next < end;)
        if (!emit_batch(context))
            return false;
    report_bad_records(self, carrier);
    carrier->counters.filtered += self->head.counters.filtered;
    carrier->counters.written += carrier->step->writes_inside ? self->head.counters.written : 0;
    return true;
}

static void free_frame(batchrun_context *context)
{
    frame *const self = context->worker;
    buffer_free(&self->bytes);
    buffer_free(&self->fields);
}

const batchrun_component spool_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "spool",
    .state_size = sizeof(spool_cursor),
    .worker_size = sizeof(frame),
    .open = open_cursor,
    .save = save_cursor,
    .fetch = fetch_frame,
    .parse = replay_frame,
    .finish = release_files,
    .stop = free_frame,
};

static bool write_rejects_of(frame *self, worker *carrier)
{
    if (!load_frame(self, carrier))
        return false;
    self->next += self->head.batches_size;
    carrier->bad_records.size = 0;
    report_bad_records(self, carrier);
    return rejects_write(carrier);
}

bool spool_write_rejects(step *self, error *err)
{
    frame each = {0};
    stage reader = {.context = {.state = &(spool_cursor){0}, .worker = &each},
                    .owner = &self->lead};
    bool ok = true;
    for (bool ended = false; ok && !ended;)
        ok = fetch_frame(&reader.context, 0, &ended) &&
             (ended || !each.head.counters.skipped || write_rejects_of(&each, &self->lead));
    self->lead.chunk = NULL;
    free_frame(&reader.context);
    return ok || worker_failure(&self->lead, err);
}

/* ---- Tasklets ---- */

static bool join_pieces(batchrun_context *context, bool *finished)
{
    spool_cursor *const at = context->state;
    const batchrun_host *const host = context->host;
    batchrun_file *const output = host->output(context, step_of(context)->joined_path);
    buffer piece = {0};
    bool ok = output != NULL;
    for (batchrun_file *file = NULL; ok && (file = current_spool(context));) {
        const size_t size = size_min(PIECE_SIZE, file->mark.size - at->offset);
        ok = host->read_at(context, file, buffer_reserve(&piece, size), size, at->offset) &&
             host->append(context, output, piece.data, size);
        at->offset += ok ? size : 0;
        if (host->checkpoint_due(context))
            break;
    }
    buffer_free(&piece);
    *finished = !current_spool(context);
    return ok;
}

const batchrun_component spool_joiner = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "spool",
    .state_size = sizeof(spool_cursor),
    .open = open_cursor,
    .save = save_cursor,
    .call = join_pieces,
    .finish = release_files,
};
