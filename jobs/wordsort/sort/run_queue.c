#include "wordsort/sort/run_queue.h"

#include <stdlib.h>

static void insert_file(run_queue *self, const batchrun_context *context, size_t index,
                        batchrun_file *file, uint64_t length)
{
    self->files = memory_resize(self->files, self->file_count + 1, sizeof *self->files);
    memmove(&self->files[index + 1], &self->files[index],
            (self->file_count++ - index) * sizeof *self->files);
    self->files[index] = (queued_file){file, context->host->file_id(file), length};
}

/* The first group is just so large that all later ones are full, which rewrites the least. */
static size_t group_size(uint64_t run_count)
{
    return (size_t)(run_count <= FAN_IN ? run_count : (run_count - 2) % (FAN_IN - 1) + 2);
}

static void pass_used_files(const run_queue *self, run_group *group)
{
    while (group->files_left && !group->length_left && --group->files_left)
        group->length_left = self->files[group->files_left - 1].length;
}

/* Adds the last extent that the group has left in the queue. */
static bool take_extent(run_queue *self, batchrun_context *context, run_trailer *trailer)
{
    run_group *const group = &self->group;
    if (!group->files_left)
        return run_damaged(context);
    batchrun_file *const file = self->files[group->files_left - 1].file;
    if (!run_trailer_read(context, file, group->length_left, trailer))
        return false;
    if (group->extent_count && memcmp(&group->style, &trailer->style, sizeof group->style) != 0)
        return run_damaged(context);
    if (group->files_left <= self->fresh) {
        /* The pass has come round to its own output, so the next one begins. */
        self->fresh = 0;
        self->target = NULL;
    }
    group->style = trailer->style;
    group->longest = size_max(group->longest, trailer->longest);
    group->length_left -= TRAILER_SIZE + trailer->size;
    group->extents = memory_resize(group->extents, group->extent_count + 1, sizeof(run_extent));
    memmove(group->extents + 1, group->extents, group->extent_count++ * sizeof(run_extent));
    group->extents[0] = (run_extent){file, group->length_left, 0, trailer->size};
    pass_used_files(self, group);
    return true;
}

/* Runs are found last first, so `starts` holds their sizes until here. */
static void assign_addresses(run_group *group)
{
    for (size_t run = 0; run < group->run_count; run++)
        group->starts[run + 1] += group->starts[run];
    for (size_t i = 1; i < group->extent_count; i++)
        group->extents[i].address = group->extents[i - 1].address + group->extents[i - 1].size;
}

static bool find_group(run_queue *self, batchrun_context *context)
{
    run_group *const group = &self->group;
    free(group->extents);
    *group = (run_group){
        .last = self->run_count <= FAN_IN,
        .run_count = group_size(self->run_count),
        .files_left = self->file_count,
        .length_left = self->file_count ? self->files[self->file_count - 1].length : 0,
    };
    pass_used_files(self, group);
    for (size_t run = group->run_count; run > 0;) {
        run_trailer trailer = {0};
        if (!take_extent(self, context, &trailer))
            return false;
        group->starts[run] += trailer.size;
        run -= !trailer.continues;
    }
    assign_addresses(group);
    return true;
}

bool run_queue_open(run_queue *self, batchrun_context *context)
{
    for (batchrun_file *file; (file = context->host->work_file(context, self->file_count));) {
        uint64_t end = context->host->file_size(file);
        insert_file(self, context, self->file_count, file, end);
        for (run_trailer trailer; end; end -= TRAILER_SIZE + trailer.size) {
            if (!run_trailer_read(context, file, end, &trailer))
                return false;
            self->run_count += !trailer.continues;
        }
    }
    return find_group(self, context);
}

void run_queue_save(const run_queue *self, buffer *out)
{
    pack_number(out, self->run_count);
    pack_number(out, self->fresh);
    pack_number(out, self->file_count);
    for (size_t i = 0; i < self->file_count; i++) {
        pack_number(out, self->files[i].id);
        pack_number(out, self->files[i].length);
    }
}

static batchrun_file *find_file(batchrun_context *context, uint64_t id)
{
    for (size_t index = 0;; index++) {
        batchrun_file *const file = context->host->work_file(context, index);
        if (!file || context->host->file_id(file) == id)
            return file;
    }
}

bool run_queue_restore(run_queue *self, batchrun_context *context, unpacker *saved)
{
    self->run_count = unpack_number(saved);
    const size_t fresh = unpack_number(saved);
    for (size_t count = unpack_count(saved); count > 0; count--) {
        batchrun_file *const file = find_file(context, unpack_number(saved));
        if (!file)
            return run_damaged(context);
        insert_file(self, context, self->file_count, file, unpack_number(saved));
    }
    if (saved->damaged || fresh > self->file_count)
        return run_damaged(context);
    self->fresh = fresh;
    return find_group(self, context);
}

void run_queue_free(run_queue *self)
{
    free(self->files);
    free(self->group.extents);
}

batchrun_file *run_queue_target(run_queue *self, batchrun_context *context)
{
    if (!self->target && (self->target = context->host->create_work_file(context))) {
        insert_file(self, context, self->fresh++, self->target, 0);
        self->group.files_left++;
    }
    return self->target;
}

bool run_queue_end_extent(run_queue *self, batchrun_context *context, bool continues)
{
    queued_file *const target = &self->files[self->fresh - 1];
    const run_trailer trailer = {
        .style = self->group.style,
        .continues = continues,
        .size = context->host->file_size(target->file) - target->length,
        .longest = self->group.longest,
    };
    target->length += trailer.size + TRAILER_SIZE;
    return run_trailer_append(context, target->file, &trailer);
}

bool run_queue_advance(run_queue *self, batchrun_context *context)
{
    const run_group *const group = &self->group;
    while (self->file_count > group->files_left)
        context->host->release(context, self->files[--self->file_count].file);
    if (self->file_count > self->fresh)
        self->files[self->file_count - 1].length = group->length_left;
    self->run_count = group->last ? 0 : self->run_count - group->run_count + 1;
    return find_group(self, context);
}

uint64_t run_queue_work(const run_queue *self)
{
    uint64_t work = 0, later_passes = 0;
    for (uint64_t runs = self->run_count; runs > FAN_IN; runs /= FAN_IN)
        later_passes++;
    for (size_t i = 0; i < self->file_count; i++)
        work += self->files[i].length * (later_passes + (i >= self->fresh));
    return work;
}
