#include "engine/spool.h"
#include "engine/spool_format.h"
#include "engine/worker.h"

static uint32_t add_to_heap(worker *self, const void *data, size_t size)
{
    const size_t place = self->spooled_heap.size;
    buffer_add(&self->spooled_heap, data, size);
    return (uint32_t)place | SPOOL_IN_HEAP;
}

static uint32_t place_text(worker *self, const char *text, size_t size)
{
    if (!text)
        return SPOOL_NOWHERE;
    const batchrun_slice chunk = self->chunk ? self->chunk->text : (batchrun_slice){0};
    const uintptr_t place = (uintptr_t)text - (uintptr_t)chunk.data;
    return place <= chunk.size && size <= chunk.size - place ? (uint32_t)place
                                                             : add_to_heap(self, text, size);
}

static uint32_t place_name(worker *self, const char *name)
{
    return name ? add_to_heap(self, name, strlen(name) + 1) : SPOOL_NOWHERE;
}

static spool_value encode_value(worker *self, const batchrun_value *value)
{
    if (value->kind >= BATCHRUN_VALUE_TEXT)
        return (spool_value){place_text(self, value->text, value->size),
                             value->size << SPOOL_KIND_BITS | value->kind};
    if (value->kind == BATCHRUN_VALUE_NULL)
        return (spool_value){0, value->kind};
    return (spool_value){add_to_heap(self, &value->integer, sizeof value->integer), value->kind};
}

static spool_origin encode_origin(worker *self, const batchrun_origin *origin)
{
    return (spool_origin){place_text(self, origin->text, origin->size), origin->size,
                          origin->number};
}

static void add_field(worker *self, const batchrun_field *field, size_t count)
{
    const spool_field head = {place_name(self, field->name), field->hidden};
    buffer_add(&self->spooled, &head, sizeof head);
    spool_value *const values = (void *)buffer_reserve(&self->spooled, count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = encode_value(self, &field->values[i]);
    self->spooled.size += count * sizeof *values;
}

static bool add_batch(batchrun_context *context, batchrun_batch *batch)
{
    worker *const self = worker_of(context);
    const spool_batch head = {
        (uint32_t)batch->count, (uint32_t)batch->field_count, batch->origins != NULL,
        place_text(self, batch->span.data, batch->span.size), (uint32_t)batch->span.size};
    buffer_add(&self->spooled, &head, sizeof head);
    for (size_t i = 0; i < batch->field_count; i++)
        add_field(self, &batch->fields[i], batch->count);
    for (size_t i = 0; batch->origins && i < batch->count; i++) {
        const spool_origin origin = encode_origin(self, &batch->origins[i]);
        buffer_add(&self->spooled, &origin, sizeof origin);
    }
    return true;
}

static void forget_frame(worker *self)
{
    self->spooled.size = self->spooled_heap.size = 0;
}

static bool settle(batchrun_context *context, bool kept)
{
    (void)kept;
    forget_frame(worker_of(context));
    return true;
}

const batchrun_component spool_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "spool",
    .flags = BATCHRUN_THREAD_SAFE,
    .process = add_batch,
    .settle = settle,
};

static void add_bad_records(worker *self)
{
    const bad_record *const records = (const bad_record *)self->bad_records.data;
    for (size_t i = 0; i < self->counters.skipped; i++) {
        const spool_bad_record record = {records[i].line, encode_origin(self, &records[i].origin),
                                         place_name(self, records[i].reason),
                                         place_name(self, records[i].hint), 0};
        buffer_add(&self->spooled, &record, sizeof record);
    }
}

static bool append_frame(worker *self, spool_head head, const char *text)
{
    batchrun_file *const spool = self->step->spool;
    head.heap_size = self->spooled_heap.size;
    head.size = head.text_size + head.heap_size + self->spooled.size;
    if (head.text_size > SPOOL_MOST_BYTES || head.heap_size > SPOOL_MOST_BYTES) {
        error_set(&self->err, ERROR_FATAL,
                  "a chunk of 512MiB or more is too large for a work file");
        return error_hint(&self->err, "set `chunk` to fewer records");
    }
    return tracked_file_append(spool, &head, sizeof head, &self->err) &&
           tracked_file_append(spool, text, head.text_size, &self->err) &&
           tracked_file_append(spool, self->spooled_heap.data, head.heap_size, &self->err) &&
           tracked_file_append(spool, self->spooled.data, self->spooled.size, &self->err);
}

bool spool_write_chunk(worker *self)
{
    const batchrun_chunk chunk = self->chunk ? *self->chunk : (batchrun_chunk){0};
    const size_t batches_size = self->spooled.size;
    add_bad_records(self);
    const spool_head head = {
        .text_size = self->spooled.size ? chunk.text.size : 0,
        .batches_size = batches_size,
        .counters = self->counters,
        .offset = chunk.offset,
        .first_line = chunk.first_line,
        .line_feeds = chunk.line_feeds,
        .file = place_name(self, chunk.file),
        .line_end = (unsigned char)self->step->in.line_end,
        .last = chunk.last,
    };
    const bool ok = append_frame(self, head, chunk.text.data);
    forget_frame(self);
    return ok;
}
