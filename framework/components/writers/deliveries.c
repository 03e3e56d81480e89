#include "components/writers/deliveries.h"

#include "base/pack.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

void deliveries_check(batchrun_context *context)
{
    context->host->declare_traits(context, BATCHRUN_TRAIT_ADDS);
    context->host->need_memory(context, 2 * DELIVERY_BYTES, 0);
}

bool deliveries_open(batchrun_context *context, deliveries *self, batchrun_slice saved)
{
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

void deliveries_save(batchrun_context *context, const deliveries *self)
{
    buffer state = {0};
    pack_number(&state, self->sent);
    pack_number(&state, self->rest_count);
    pack_bytes(&state, buffer_slice(&self->rest));
    context->host->save(context, state.data, state.size);
    buffer_free(&state);
}

/* The lines count too: if the input was repaired past the checkpoint, a receiver must not take the
 * new batch for the one that it has. */
delivery delivery_of(batchrun_context *context, uint64_t number, batchrun_slice lines)
{
    const char *const id = context->run->id;
    const XXH128_hash_t hash =
        XXH3_128bits_withSeed(lines.data, lines.size, XXH3_64bits_withSeed(id, strlen(id), number));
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

static bool deliver_joined(batchrun_context *context, uint64_t number, batchrun_slice first,
                           batchrun_slice second, delivery_sender *send)
{
    if (!first.size)
        return deliver(context, number, second, send);
    buffer joined = {0};
    buffer_add(&joined, first.data, first.size);
    buffer_add(&joined, second.data, second.size);
    const bool sent = deliver(context, number, buffer_slice(&joined), send);
    buffer_free(&joined);
    return sent;
}

bool deliveries_write(batchrun_context *context, const deliveries *self,
                      delivery_progress *progress, batchrun_slice lines, delivery_sender *send)
{
    progress->left = 0;
    for (size_t end = progress->bytes; end < lines.size;) {
        end =
            (size_t)((const char *)memchr(lines.data + end, '\n', lines.size - end) - lines.data) +
            1;
        const bool first = !progress->batches;
        const batchrun_slice held = {self->rest.data, first ? self->rest.size : 0};
        const batchrun_slice added = {lines.data + progress->bytes, end - progress->bytes};
        const uint64_t count = ++progress->left + (first ? self->rest_count : 0);
        const bool must_go =
            end == lines.size && context->run->acknowledgement == BATCHRUN_AT_CHECKPOINT;
        if (!must_go && count < (uint64_t)self->most && held.size + added.size < DELIVERY_BYTES)
            continue;
        if (!deliver_joined(context, self->sent + progress->batches, held, added, send))
            return false;
        *progress = (delivery_progress){.bytes = end, .batches = progress->batches + 1};
    }
    return true;
}

static void note_sent(deliveries *self, uint64_t batches)
{
    self->sent += batches;
    self->rest.size = 0;
    self->rest_count = 0;
}

void deliveries_settle(deliveries *self, delivery_progress *progress, batchrun_slice lines,
                       bool kept)
{
    if (kept && progress->batches)
        note_sent(self, progress->batches);
    if (kept && progress->left) {
        buffer_add(&self->rest, lines.data + progress->bytes, lines.size - progress->bytes);
        self->rest_count += progress->left;
    }
    *progress = (delivery_progress){0};
}

bool deliveries_finish(batchrun_context *context, deliveries *self, delivery_sender *send)
{
    if (!self->rest_count)
        return true;
    if (!deliver(context, self->sent, buffer_slice(&self->rest), send))
        return false;
    note_sent(self, 1);
    return true;
}

void deliveries_close(deliveries *self)
{
    buffer_free(&self->rest);
}
