/* Each task of a round plans the next range, merges it into a buffer of its own, and marks it as
 * done. A task that finds no other one appending then appends all ranges whose turn has come. So
 * planning and writing, which are serial, overlap the merging, and no task waits for another. */
#include "wordsort/sort/group_merge.h"

#include "wordsort/sort/sort_memory.h"

#include <pthread.h>
#include <stdlib.h>

#define RANGES_PER_WORKER 8
/* A range reads up to a block of each run in vain, so it should be many times that large. */
#define WEIGHT_PER_RUN (8 * BLOCK_WEIGHT)
#define LEAST_WEIGHT (512 * KIB)

typedef struct {
    key_range range;
    range_cut end;
    bool merged;
} range_slot;

struct group_merge {
    const run_group *group;
    const key_bounds *bounds; /* or NULL */
    size_t weight;            /* of a range */
    range_slot *slots;
    size_t slot_count;
    char *region; /* the planner's cursors, each worker's cursors, each slot's bytes */
    size_t region_size;
    char *cursors;

    batchrun_file *target;
    range_cut start;      /* of the round */
    pthread_mutex_t lock; /* for the rest, and for `merged` */
    range_planner planner;
    size_t planned, appended;
    bool appending;
};

static size_t slot_cost(const group_merge *self)
{
    return range_room(self->group, self->weight) + sizeof(range_slot);
}

/* Smaller ranges are better than idle workers. */
static void divide_memory(group_merge *self, size_t memory, size_t workers)
{
    const size_t wanted = workers > 1 ? workers * RANGES_PER_WORKER : 1;
    self->weight = size_max(self->group->run_count * WEIGHT_PER_RUN, LEAST_WEIGHT);
    while (self->weight > LEAST_WEIGHT && memory / slot_cost(self) < size_min(wanted, 2 * workers))
        self->weight = size_max(self->weight / 4 * 3, LEAST_WEIGHT);
    /* A small group needs few ranges, and one needs no threads. */
    const size_t useful = self->group->starts[self->group->run_count] / (self->weight / 4) + 1;
    self->slot_count = size_min(size_min(wanted, useful), memory / slot_cost(self));
}

static bool allocate(group_merge *self, batchrun_context *context)
{
    const size_t run_count = self->group->run_count, workers = context->workers;
    const size_t planner_size = tournament_room(run_count, FIRST_KEY);
    const size_t fixed = planner_size + workers * tournament_room(run_count, WHOLE_BLOCK);
    const size_t memory = GROUP_MERGE_SHARED + workers * GROUP_MERGE_PER_WORKER +
                          context->host->spare_memory(context);
    divide_memory(self, memory - fixed, workers);

    const size_t room = range_room(self->group, self->weight);
    self->region_size = fixed + self->slot_count * room;
    self->region = sort_memory_map(context, self->region_size);
    if (!self->region)
        return false;
    if (self->group->starts[run_count] > self->region_size)
        region_prefer_huge(self->region, self->region_size);
    self->cursors = self->region + planner_size;
    self->slots = memory_zeroed(self->slot_count, sizeof *self->slots);
    for (size_t i = 0; i < self->slot_count; i++)
        self->slots[i].range = (key_range){
            .from = i ? &self->slots[i - 1].end : &self->start,
            .to = &self->slots[i].end,
            .bounds = self->bounds,
            .bytes = self->region + fixed + i * room,
            .room = room,
        };
    return true;
}

group_merge *group_merge_open(batchrun_context *context, const run_group *group,
                              const range_cut *from, const key_bounds *bounds)
{
    group_merge *const self = memory_zeroed(1, sizeof *self);
    self->group = group;
    self->bounds = bounds;
    pthread_mutex_init(&self->lock, NULL);
    if (allocate(self, context) &&
        planner_open(&self->planner, (run_source){context, group, false}, self->region, from) &&
        (!bounds || planner_skip(&self->planner, self->region, &bounds->floor)))
        return self;
    group_merge_close(self);
    return NULL;
}

void group_merge_close(group_merge *self)
{
    if (!self)
        return;
    region_unmap(self->region, self->region_size);
    pthread_mutex_destroy(&self->lock);
    free(self->slots);
    free(self);
}

static bool is_all_planned(group_merge *self)
{
    range_planner *const planner = &self->planner;
    return range_cut_is_last(&planner->cut, self->group) ||
           (self->bounds &&
            !key_below(&planner->heads.source, planner_key(planner), &self->bounds->ceiling));
}

/* Leaves `*slot` alone if no range is left, or if another task has reported the planner's failure.
 */
static bool plan_range(group_merge *self, batchrun_context *context, range_slot **slot)
{
    range_planner *const planner = &self->planner;
    bool planned = true;
    pthread_mutex_lock(&self->lock);
    if (!planner->heads.source.failed && !is_all_planned(self)) {
        planned = planner_advance(planner, context, self->weight);
        *slot = &self->slots[self->planned++];
        (*slot)->end = planner->cut;
    }
    pthread_mutex_unlock(&self->lock);
    return planned;
}

static bool append_in_turn(group_merge *self, batchrun_context *context, range_slot *merged)
{
    bool written = true;
    pthread_mutex_lock(&self->lock);
    merged->merged = true;
    while (!self->appending && self->appended < self->planned &&
           self->slots[self->appended].merged) {
        const key_range *const range = &self->slots[self->appended++].range;
        self->appending = true;
        pthread_mutex_unlock(&self->lock);
        written =
            !range->size || context->host->append(context, self->target, range->bytes, range->size);
        pthread_mutex_lock(&self->lock);
        self->appending = !written; /* nothing may follow a failure */
    }
    pthread_mutex_unlock(&self->lock);
    return written;
}

static bool merge_next_range(batchrun_context *context, void *argument, size_t index)
{
    (void)index;
    group_merge *const self = argument;
    range_slot *slot = NULL;
    if (!plan_range(self, context, &slot))
        return false;
    char *const cursors = self->cursors + context->worker_index *
                                              tournament_room(self->group->run_count, WHOLE_BLOCK);
    return !slot ||
           (range_merge(&slot->range, (run_source){context, self->group, false}, cursors) &&
            append_in_turn(self, context, slot));
}

bool group_merge_round(group_merge *self, batchrun_context *context, batchrun_file *target,
                       range_cut *reached, uint64_t *keys)
{
    self->target = target;
    self->start = self->planner.cut;
    self->planned = self->appended = 0;
    if (!context->host->parallel(context, self->slot_count, merge_next_range, self))
        return false;
    for (size_t i = 0; i < self->planned; i++) {
        *keys += self->slots[i].range.keys;
        self->slots[i].merged = false;
    }
    *reached = self->planner.cut;
    if (self->bounds && is_all_planned(self))
        range_cut_last(reached, self->group);
    return true;
}
