/* A record is read when the reader emits or rejects it, and filtered when a component drops it or
 * no branch takes it. One that a branch takes counts as written, until a writer rejects it. */
#include "engine/relay.h"

#include "engine/worker.h"

#include <xxhash.h>

static uint8_t *zeroed(buffer *bytes, size_t count)
{
    return memset(buffer_reserve(bytes, count), 0, count);
}

static uint64_t shape_of(const batchrun_batch *batch)
{
    uint64_t shape = 1;
    for (size_t i = 0; i < batch->field_count; i++) {
        const batchrun_field *const field = &batch->fields[i];
        shape = XXH3_64bits_withSeed(field->name, strlen(field->name), shape + field->hidden);
    }
    return shape;
}

static size_t count_fates(const batchrun_batch *batch, batchrun_fate fate)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    size_t count = 0;
    size_t i = 0;
    /* A fate is 0, 1 or 2, so the one that is counted is a bit. */
    for (uint64_t eight = 0; batch->fates && i + sizeof eight <= batch->count; i += sizeof eight) {
        memcpy(&eight, batch->fates + i, sizeof eight);
        count += (eight / fate & ones) * ones >> 56;
    }
    for (; batch->fates && i < batch->count; i++)
        count += batch->fates[i] == fate;
    return count;
}

/* Copies, since two fields may share one array, and other branches have yet to see it. */
static batchrun_batch keep_only_kept(stage *from, const batchrun_batch *batch, size_t kept)
{
    const size_t width = batch->field_count;
    batchrun_value *values = (void *)buffer_reserve(
        &from->kept, kept * (width * sizeof(batchrun_value) + sizeof(batchrun_origin)) +
                         width * sizeof(batchrun_field) + (kept + 1) * sizeof(uint32_t));
    batchrun_origin *const origins = (void *)(values + kept * width);
    batchrun_field *const fields = (void *)(origins + kept);
    uint32_t *const places = (void *)(fields + width);
    for (size_t i = 0, count = 0; i < batch->count; i++) {
        places[count] = (uint32_t)i;
        count += batch->fates[i] == BATCHRUN_KEPT;
    }
    for (size_t f = 0; f < width; f++, values += kept) {
        const batchrun_value *const all = batch->fields[f].values;
        fields[f] = batch->fields[f];
        fields[f].values = values;
        for (size_t i = 0; i < kept; i++)
            values[i] = all[places[i]];
    }
    for (size_t i = 0; batch->origins && i < kept; i++)
        origins[i] = batch->origins[places[i]];
    return (batchrun_batch){kept, width, fields, .origins = batch->origins ? origins : NULL};
}

static bool deliver(stage *to, batchrun_batch batch)
{
    batch.fates = zeroed(&to->fates, batch.count);
    return worker_outcome(to, to->component->process(&to->context, &batch));
}

static bool fan_out(worker *self, const batchrun_batch *batch)
{
    const step *const owner = self->step;
    const uint8_t *const taken = zeroed(&self->taken, batch->count);
    bool takes_all = false;
    for (size_t i = owner->first_branch; i < owner->plan.component_count; i++) {
        stage *const to = &self->stages[i];
        if (to->part->branch != i || to->part->ahead)
            continue;
        takes_all |= to->component->kind == BATCHRUN_WRITER;
        if (!deliver(to, *batch))
            return false;
    }
    size_t written = takes_all ? batch->count : 0;
    for (size_t i = 0; !takes_all && i < batch->count; i++)
        written += taken[i];
    self->counters.written += written;
    self->counters.filtered += batch->count - written;
    return true;
}

static void note_taken(worker *self, const batchrun_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->fates || batch->fates[i] != BATCHRUN_DROPPED)
            self->taken.data[i] = true;
}

bool relay_batch(batchrun_context *context, batchrun_batch *batch)
{
    batchrun_batch whole;
    worker_adopt(context, BATCHRUN_STAMP_batch, &whole, batch);
    batch = &whole;
    stage *const from = (stage *)context;
    worker *const self = from->owner;
    const size_t dropped = count_fates(batch, BATCHRUN_DROPPED);
    const size_t kept = batch->count - dropped - count_fates(batch, BATCHRUN_REJECTED);
    if (from->component->kind == BATCHRUN_READER)
        self->counters.read += kept + dropped;
    if (from->part->branch)
        note_taken(self, batch);
    else
        self->counters.filtered += dropped;
    if (!batch->count && !batch->field_count && !batch->span.size)
        return true;
    if (!worker_may_hold(context, 0))
        return false;
    batchrun_batch next = kept == batch->count ? *batch : keep_only_kept(from, batch, kept);
    next.shape = shape_of(&next);
    const bool ends_trunk = (size_t)(from + 1 - self->stages) == self->step->first_branch;
    return ends_trunk ? fan_out(self, &next) : deliver(from + 1, next);
}
