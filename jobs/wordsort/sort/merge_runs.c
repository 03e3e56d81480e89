/* The tasklet `merge-runs`. While more than FAN_IN runs are left, it merges a group of them into
 * one; the last group goes to the output as lines. A checkpoint is the queue of runs and a cut
 * through the current group. Neither depends on memory or on the number of workers.
 *
 * A partition does the same with only its share of the keys. */
#include "wordsort/sort/group_merge.h"
#include "wordsort/sort/key_share.h"
#include "wordsort/wordsort.h"

typedef struct {
    const char *from;
    const char *path;

    batchrun_file *output;
    run_queue queue;
    range_cut cut;       /* all keys of the group below it have been written */
    uint64_t bytes_done; /* of earlier groups */
    group_merge *merge;  /* of the current group, once work on it has begun */
    key_bounds share;    /* in a partition */
} merger;

static const batchrun_option options[] = {
    {"from", BATCHRUN_STEP, offsetof(merger, from), .required = true,
     .help = "The step that wrote the runs, with the writer sorted-runs"},
    {"path", BATCHRUN_PATH, offsetof(merger, path), .required = true,
     .help = "The file to write, or - for standard output"},
    {0},
};

static bool is_partition(const batchrun_context *context)
{
    return context->run && context->run->partitions;
}

static bool check(batchrun_context *context)
{
    const size_t bookkeeping = 256 * KIB;
    context->host->need_memory(context, GROUP_MERGE_SHARED + bookkeeping, GROUP_MERGE_PER_WORKER);
    context->host->declare_traits(context, BATCHRUN_TRAIT_DIVIDES);
    return true;
}

static bool save(batchrun_context *context)
{
    const merger *const self = context->state;
    buffer out = {0};
    run_queue_save(&self->queue, &out);
    pack_number(&out, self->bytes_done);
    for (size_t run = 0; run < self->queue.group.run_count; run++) {
        pack_number(&out, self->cut.before[run]);
        pack_number(&out, self->cut.after[run]);
    }
    if (is_partition(context))
        key_share_save(&self->share, &out);
    context->host->save(context, out.data, out.size);
    buffer_free(&out);
    return true;
}

static bool restore(merger *self, batchrun_context *context, unpacker saved)
{
    if (!run_queue_restore(&self->queue, context, &saved))
        return false;
    const run_group *const group = &self->queue.group;
    self->bytes_done = unpack_number(&saved);
    for (size_t run = 0; run < group->run_count; run++) {
        const uint64_t before = self->cut.before[run] = unpack_number(&saved);
        const uint64_t after = self->cut.after[run] = unpack_number(&saved);
        if (before < group->starts[run] || after < before || after > group->starts[run + 1])
            return run_damaged(context);
    }
    if (is_partition(context))
        key_share_restore(&self->share, &saved);
    return !saved.damaged || run_damaged(context);
}

static bool open_merger(batchrun_context *context, batchrun_slice saved)
{
    merger *const self = context->state;
    self->output = context->host->output(context, self->path);
    if (!self->output)
        return false;
    if (saved.size)
        return restore(self, context, (unpacker){.rest = saved});
    if (!run_queue_open(&self->queue, context))
        return false;
    range_cut_first(&self->cut, &self->queue.group);
    return !is_partition(context) ||
           key_share_find(&self->share, (run_source){context, &self->queue.group, false},
                          context->run->partition, context->run->partitions);
}

static void report_progress(const merger *self, batchrun_context *context)
{
    const uint64_t done = self->bytes_done + range_cut_bytes(&self->cut, &self->queue.group);
    context->host->progress(context, done, self->bytes_done + run_queue_work(&self->queue));
}

/* Merges until the group is done or a checkpoint is due, and for one round at least. */
static bool merge_rounds(merger *self, batchrun_context *context, batchrun_file *target)
{
    const run_group *const group = &self->queue.group;
    const key_bounds *const bounds = is_partition(context) ? &self->share : NULL;
    if (!self->merge && !(self->merge = group_merge_open(context, group, &self->cut, bounds)))
        return false;
    do {
        uint64_t keys = 0;
        if (!group_merge_round(self->merge, context, target, &self->cut, &keys))
            return false;
        if (group->last)
            context->host->count(context, keys, keys);
        report_progress(self, context);
    } while (!range_cut_is_last(&self->cut, group) && !context->host->checkpoint_due(context));
    return true;
}

static bool merge_into_extent(merger *self, batchrun_context *context)
{
    const bool continues = range_cut_bytes(&self->cut, &self->queue.group) > 0;
    batchrun_file *const target = run_queue_target(&self->queue, context);
    return target && merge_rounds(self, context, target) &&
           run_queue_end_extent(&self->queue, context, continues);
}

static bool next_group(merger *self, batchrun_context *context)
{
    group_merge_close(self->merge);
    self->merge = NULL;
    self->bytes_done += range_cut_bytes(&self->cut, &self->queue.group);
    if (!run_queue_advance(&self->queue, context))
        return false;
    range_cut_first(&self->cut, &self->queue.group);
    return true;
}

static bool merge_some(merger *self, batchrun_context *context)
{
    const run_group *const group = &self->queue.group;
    if (!(group->last ? merge_rounds(self, context, self->output)
                      : merge_into_extent(self, context)))
        return false;
    return !range_cut_is_last(&self->cut, group) || next_group(self, context);
}

static bool call(batchrun_context *context, bool *finished)
{
    merger *const self = context->state;
    for (bool due = false; self->queue.run_count && !due;) {
        if (!merge_some(self, context))
            return false;
        due = self->merge || context->host->checkpoint_due(context);
    }
    *finished = !self->queue.run_count;
    return true;
}

static void close_merger(batchrun_context *context)
{
    merger *const self = context->state;
    group_merge_close(self->merge);
    run_queue_free(&self->queue);
}

const batchrun_component merge_runs_tasklet = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "merge-runs",
    .help = "Merges the sorted runs of an earlier step into one file of distinct lines",
    .version = RUN_VERSION,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(merger),
    .check = check,
    .open = open_merger,
    .call = call,
    .save = save,
    .close = close_merger,
};
