/* Adds records to a queue, exactly once.
 *
 * The adds since the last checkpoint are coalesced in memory, and stored together with the step's
 * position. So the queues are locked only during commit. A full batch asks for a checkpoint. If the
 * step may not have one yet, the batch goes to a work file until it does. */
#include "base/pack.h"
#include "components/components.h"
#include "components/failure.h"
#include "components/json/encoder.h"
#include "components/queue/link.h"
#include "components/records/value.h"

#include <stdlib.h>

typedef struct {
    queue_link link;
    const char *key;
    queue_batch batch;
    batchrun_file *spilled; /* or NULL; each batch is its size and then its adds */
    buffer position;
} writer_state;

typedef struct {
    field_picker picker;
    json_encoder encoder;
    buffer payload;
    buffer adds; /* each a key and a payload, packed */
} writer_worker;

static const batchrun_option options[] = {
    QUEUE_LINK_OPTION,
    {"key", BATCHRUN_TEXT, offsetof(writer_state, key), .fallback = "key",
     .help = "The field whose value is the key; the whole record is the payload"},
    {0},
};

static bool check(batchrun_context *context)
{
    const writer_state *const self = context->state;
    context->host->need_memory(context, QUEUE_BATCH_MEMORY, MIB);
    return fields_check_name(context, self->key);
}

/* ---- A chunk ---- */

static const char *gather(writer_worker *worker, const batchrun_value *key, size_t index)
{
    if (key->kind == BATCHRUN_VALUE_NULL || key->kind == BATCHRUN_VALUE_JSON)
        return "the key must be text or a number";
    value_spelling room;
    const batchrun_slice text = value_text(key, &room);
    worker->payload.size = 0;
    json_encode_record(&worker->encoder, index, &worker->payload);
    const char *const objection = queue_batch_objection(text, buffer_slice(&worker->payload));
    if (!objection) {
        pack_bytes(&worker->adds, text);
        pack_bytes(&worker->adds, buffer_slice(&worker->payload));
    }
    return objection;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    const writer_state *const self = context->state;
    writer_worker *const worker = context->worker;
    batchrun_value *const *const keys =
        fields_pick(context, &worker->picker, batch, (batchrun_list){&self->key, 1}, false);
    if (!keys || !json_encoder_prepare(&worker->encoder, context, batch, (batchrun_list){0}))
        return true;
    for (size_t i = 0; i < batch->count; i++) {
        if (!component_may_add(context, &worker->adds))
            return false;
        const char *const objection = gather(worker, &keys[0][i], i);
        if (objection)
            fields_reject(context, batch, i, NULL, "column \"%s\": %s", self->key, objection);
    }
    return true;
}

static void add_packed(queue_batch *batch, batchrun_slice adds)
{
    for (unpacker in = {.rest = adds}; in.rest.size && !in.damaged;) {
        const batchrun_slice key = unpack_bytes(&in);
        queue_batch_add(batch, key, unpack_bytes(&in));
    }
}

static bool spill_if_full(batchrun_context *context)
{
    writer_state *const self = context->state;
    const batchrun_host *const host = context->host;
    if (!queue_batch_is_full(&self->batch))
        return true;
    if (!self->spilled && !(self->spilled = host->create_work_file(context)))
        return false;
    buffer adds = {0};
    queue_add_entry *const entries = queue_batch_entries(&self->batch);
    for (size_t i = 0; i < self->batch.count; i++) {
        pack_bytes(&adds, entries[i].key);
        pack_bytes(&adds, entries[i].payload);
    }
    free(entries);
    const bool ok = host->append(context, self->spilled, &adds.size, sizeof adds.size) &&
                    host->append(context, self->spilled, adds.data, adds.size);
    buffer_free(&adds);
    if (ok) {
        const size_t coalesced = self->batch.adds - self->batch.count;
        queue_batch_clear(&self->batch);
        self->batch.adds = coalesced;
    }
    return ok;
}

static bool settle(batchrun_context *context, bool kept)
{
    writer_state *const self = context->state;
    writer_worker *const worker = context->worker;
    if (kept)
        add_packed(&self->batch, buffer_slice(&worker->adds));
    if (kept && queue_batch_is_full(&self->batch))
        context->host->request_checkpoint(context);
    worker->adds.size = 0;
    return true;
}

/* ---- Transactions ---- */

static bool prepare(batchrun_context *context, batchrun_slice position)
{
    writer_state *const self = context->state;
    self->position.size = 0;
    buffer_add(&self->position, position.data, position.size);
    return true;
}

static bool read_spilled(batchrun_context *context, uint64_t *offset, queue_batch *batch)
{
    const writer_state *const self = context->state;
    size_t size = 0;
    if (!context->host->read_at(context, self->spilled, &size, sizeof size, *offset))
        return false;
    char *const adds = memory_resize(NULL, size, 1);
    const bool ok =
        context->host->read_at(context, self->spilled, adds, size, *offset + sizeof size);
    *offset += sizeof size + size;
    queue_batch_clear(batch);
    if (ok)
        add_packed(batch, (batchrun_slice){adds, size});
    free(adds);
    return ok;
}

/* Leaves `err` alone if a failure is the host's own. */
static bool add_all(batchrun_context *context, queue *target, error *err)
{
    const writer_state *const self = context->state;
    queue_storage *const storage = self->link.storage;
    const uint64_t size = self->spilled ? context->host->file_size(self->spilled) : 0;
    queue_batch earlier = {0};
    bool ok = true;
    for (uint64_t offset = 0; ok && offset < size;)
        ok = read_spilled(context, &offset, &earlier) && queue_add(target, &earlier, err);
    queue_batch_free(&earlier);
    return ok && queue_add(target, &self->batch, err) &&
           storage->operations->save_mark(storage, context->run->id, buffer_slice(&self->position),
                                          err);
}

static bool commit(batchrun_context *context)
{
    writer_state *const self = context->state;
    if (!queue_link_open(context, true))
        return false;
    queue target = queue_named(self->link.storage, self->link.name);
    for (batchrun_tries tries = {0};;) {
        error err = {0};
        if (queue_begin(&target, &err) && queue_end(&target, add_all(context, &target, &err), &err))
            break;
        if (!queue_recover(&target, &tries, &err))
            return *err.message && queue_link_fail(context, &err);
    }
    queue_batch_clear(&self->batch);
    if (self->spilled)
        context->host->release(context, self->spilled);
    self->spilled = NULL;
    return true;
}

/* Gives the mark to the host, or else removes it. */
static bool visit_mark(batchrun_context *context, bool removing)
{
    queue_storage *storage = NULL;
    error err;
    if (!queue_link_storage(context, false, &storage, &err))
        return queue_link_fail(context, &err);
    if (!storage)
        return true;
    const queue_storage_operations *const stored = storage->operations;
    const char *const id = context->run->id;
    arena pool = {0};
    batchrun_slice mark = {0};
    const bool ok = stored->begin(storage, removing, &err) &&
                    stored->end(storage,
                                removing ? stored->save_mark(storage, id, mark, &err)
                                         : stored->load_mark(storage, id, &pool, &mark, &err),
                                &err);
    if (ok && !removing)
        context->host->save(context, mark.data, mark.size);
    arena_free(&pool);
    queue_storage_close(storage);
    return ok || queue_link_fail(context, &err);
}

static bool recall(batchrun_context *context)
{
    return visit_mark(context, false);
}

static bool forget(batchrun_context *context)
{
    return visit_mark(context, true);
}

static void stop(batchrun_context *context)
{
    writer_worker *const worker = context->worker;
    fields_free_picker(&worker->picker);
    json_encoder_free(&worker->encoder);
    buffer_free(&worker->payload);
    buffer_free(&worker->adds);
}

static void close_writer(batchrun_context *context)
{
    writer_state *const self = context->state;
    queue_link_close(&self->link);
    queue_batch_free(&self->batch);
    buffer_free(&self->position);
}

const batchrun_component queue_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "queue",
    .help = "Adds records to a durable queue, where the newest for each key wins",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(writer_state),
    .worker_size = sizeof(writer_worker),
    .check = check,
    .process = process,
    .write = spill_if_full,
    .settle = settle,
    .prepare = prepare,
    .commit = commit,
    .recall = recall,
    .forget = forget,
    .stop = stop,
    .close = close_writer,
};
