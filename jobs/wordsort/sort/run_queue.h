/* The runs that wait to be merged, and the group of them whose turn it is.
 *
 * The queue is a list of files, each with the length that is not merged yet, so it is small however
 * many runs there are. Groups are taken from its back, and what they merge into joins its front. */
#pragma once

#include "base/pack.h"
#include "wordsort/sort/run_format.h"

/* The most runs in a group. It is fixed so that a merge can resume with any memory. */
#define FAN_IN ((size_t)128)

/* The extents of a group are laid end to end, and an address is a place in that sequence. */
typedef struct {
    batchrun_file *file;
    uint64_t offset;
    uint64_t address;
    uint64_t size;
} run_extent;

typedef struct {
    key_style style;
    size_t longest;
    bool last; /* it holds every run that is left */
    size_t run_count;
    uint64_t starts[FAN_IN + 1]; /* the address of each run, and of the end */
    run_extent *extents;
    size_t extent_count;
    size_t files_left; /* in the queue once the group is done, and the length of the last */
    uint64_t length_left;
} run_group;

typedef struct {
    batchrun_file *file;
    uint64_t id;
    uint64_t length;
} queued_file;

/* Starts zeroed. */
typedef struct {
    queued_file *files;
    size_t file_count;
    size_t fresh;          /* how many files at the front this pass has written */
    batchrun_file *target; /* the last of these, if this execution made it */
    uint64_t run_count;    /* the group's included */
    run_group group;
} run_queue;

/* Both of these find the current group too. With no runs, it is the last and is empty. */
bool run_queue_open(run_queue *self, batchrun_context *context);
bool run_queue_restore(run_queue *self, batchrun_context *context, unpacker *saved);
void run_queue_save(const run_queue *self, buffer *out);
void run_queue_free(run_queue *self);

/* The file to which a group that is not the last appends. NULL on failure. */
batchrun_file *run_queue_target(run_queue *self, batchrun_context *context);
/* Ends the extent that has been appended to the target since the last such call. */
bool run_queue_end_extent(run_queue *self, batchrun_context *context, bool continues);
/* Drops the current group, releases the files that it has used up, and finds the next. */
bool run_queue_advance(run_queue *self, batchrun_context *context);
/* Roughly how many bytes the merge has yet to read, counting all of the current group. */
uint64_t run_queue_work(const run_queue *self);
