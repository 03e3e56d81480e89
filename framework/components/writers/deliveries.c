#include "components/writers/deliveries.h"

#include "base/digest.h"
#include "base/pack.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* Each writer has its deliveries at another place in its state. */
static deliveries **place_of(batchrun_context *context)
{
    return (deliveries **)context->host->share(context, context->run->id, sizeof(deliveries *));
}

void deliveries_check(batchrun_context *context, deliveries *self)
{
    *place_of(context) = self;
    context->host->declare_traits(context, BATCHRUN_TRAIT_ADDS);
    context->host->need_memory(context, 2 * DELIVERY_BYTES, 0);
}

bool deliveries_open(batchrun_context *context, batchrun_slice saved)
{
    deliveries *const self = *place_of(context);
    if (!saved.size)
        return true;
    unpacker in = {.rest = saved};
    self->sent = unpack_number(&in);
    self->rest_count = unpack_number(&in);
    const batchrun_slice rest = unpack_bytes(&in);
    buffer_add(&self->rest, rest.data, rest.size);
    return !in.damaged || context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                                              "the writer's checkpoint is damaged");
}

bool deliveries_save(batchrun_context *context)
{
    const deliveries *const self = *place_of(context);
    buffer state = {0};
    pack_number(&state, self->sent);
    pack_number(&state, self->rest_count);
    pack_bytes(&state, buffer_slice(&self->rest));
    context->host->save(context, state.data, state.size);
    buffer_free(&state);
    return true;
}

static bool records_are_lent(const batchrun_context *context)
{
    return context->run->acknowledgement == BATCHRUN_AT_CHECKPOINT;
}

bool deliveries_process(batchrun_context *context, batchrun_batch *batch)
{
    delivery_worker *const worker = context->worker;
    if (!record_lines_add(context, &(*place_of(context))->spelling, &worker->lines, batch))
        return false;
    for (size_t i = 0; records_are_lent(context) && i < batch->count; i++) {
        const lent_record record = {.origin =
                                        batch->origins ? batch->origins[i] : (batchrun_origin){0}};
        buffer_add(&worker->lent, &record, batch->fates[i] == BATCHRUN_KEPT ? sizeof record : 0);
    }
    return true;
}

bool deliveries_take_back(batchrun_context *context, delivery_blame blame, const char *reason)
{
    const delivery_blame needed =
        (*place_of(context))->most == 1 ? MAY_BLAME_A_RECORD : BLAMES_A_RECORD;
    if (!records_are_lent(context) || blame < needed || context->host->stopping(context))
        return false;
    const size_t size = strlen(reason) + 1;
    ((delivery_worker *)context->worker)->refusal =
        memcpy(context->host->scratch(context, size), reason, size);
    return true;
}

/* The lines count too: if the input was repaired past the checkpoint, a receiver must not take the
 * new batch for the one that it has. */
delivery delivery_of(batchrun_context *context, uint64_t number, batchrun_slice lines)
{
    const char *const id = context->run->id;
    const XXH128_hash_t hash =
        XXH3_128bits_withSeed(lines.data, lines.size, digest_text(number, id));
    delivery batch = {.lines = lines};
    (void)snprintf(batch.key, sizeof batch.key, "%016" PRIx64 "%016" PRIx64, hash.high64,
                   hash.low64);
    return batch;
}

static bool deliver(batchrun_context *context, uint64_t number, batchrun_slice lines,
                    delivery_sender *send)
{
    const delivery batch = delivery_of(context, number, lines);
    return send(context, &batch);
}

/* The rest is left as it was, since the chunk may yet be dropped. */
static bool deliver_after_rest(batchrun_context *context, deliveries *self, batchrun_slice lines)
{
    buffer_add(&self->rest, lines.data, lines.size);
    const bool sent = deliver(context, self->sent, buffer_slice(&self->rest), self->send);
    self->rest.size -= lines.size;
    return sent;
}

/* After the sending of the batch that ends at `end`. */
static void advance(delivery_worker *worker, size_t end)
{
    delivery_progress *const progress = &worker->progress;
    progress->batches++;
    if (worker->refusal && progress->left > 1) {
        progress->most = progress->left / 2;
    } else {
        if (worker->refusal) {
            ((lent_record *)worker->lent.data)[progress->records].refusal = worker->refusal;
            progress->most = 0;
        }
        progress->bytes = end;
        progress->records += progress->left;
    }
    progress->left = 0;
    worker->refusal = NULL;
}

/* Only at the end, since the host forgets the bad records of a write that it calls again. */
static void reject_refused(batchrun_context *context, const delivery_worker *worker)
{
    const lent_record *const records = (const lent_record *)worker->lent.data;
    for (size_t i = 0; i < worker->lent.size / sizeof *records; i++)
        if (records[i].refusal)
            context->host->reject(context, records[i].origin.text ? &records[i].origin : NULL, NULL,
                                  "%s", records[i].refusal);
}

bool deliveries_write(batchrun_context *context)
{
    deliveries *const self = *place_of(context);
    delivery_worker *const worker = context->worker;
    delivery_progress *const progress = &worker->progress;
    const batchrun_slice lines = buffer_slice(&worker->lines.text);
    progress->left = 0;
    for (size_t end = progress->bytes; end < lines.size;) {
        end =
            (size_t)((const char *)memchr(lines.data + end, '\n', lines.size - end) - lines.data) +
            1;
        const bool first = !progress->batches;
        const size_t held = first ? self->rest.size : 0;
        const batchrun_slice added = {lines.data + progress->bytes, end - progress->bytes};
        const uint64_t count = ++progress->left + (first ? self->rest_count : 0);
        const bool must_go = end == lines.size && records_are_lent(context);
        if (!must_go && count < (progress->most ?: (uint64_t)self->most) &&
            held + added.size < DELIVERY_BYTES)
            continue;
        if (!(held ? deliver_after_rest(context, self, added)
                   : deliver(context, self->sent + progress->batches, added, self->send)))
            return false;
        advance(worker, end);
        end = progress->bytes;
    }
    reject_refused(context, worker);
    return true;
}

static void note_sent(deliveries *self, uint64_t batches)
{
    self->sent += batches;
    self->rest.size = 0;
    self->rest_count = 0;
}

bool deliveries_settle(batchrun_context *context, bool kept)
{
    deliveries *const self = *place_of(context);
    delivery_worker *const worker = context->worker;
    delivery_progress *const progress = &worker->progress;
    const batchrun_slice lines = buffer_slice(&worker->lines.text);
    if (kept && progress->batches)
        note_sent(self, progress->batches);
    if (kept && progress->left) {
        buffer_add(&self->rest, lines.data + progress->bytes, lines.size - progress->bytes);
        self->rest_count += progress->left;
    }
    *progress = (delivery_progress){0};
    worker->lent.size = 0;
    record_lines_clear(&worker->lines);
    return true;
}

bool deliveries_finish(batchrun_context *context)
{
    deliveries *const self = *place_of(context);
    if (!self->rest_count)
        return true;
    if (!deliver(context, self->sent, buffer_slice(&self->rest), self->send))
        return false;
    note_sent(self, 1);
    return true;
}

void deliveries_stop(batchrun_context *context)
{
    delivery_worker *const worker = context->worker;
    record_lines_free(&worker->lines);
    buffer_free(&worker->lent);
}

void deliveries_close(batchrun_context *context)
{
    buffer_free(&(*place_of(context))->rest);
}
