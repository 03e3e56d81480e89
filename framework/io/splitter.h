/* Cuts the open file of an input into chunks of whole records.
 *
 * Workers read its byte ranges side by side. Then, one at a time and in order, each puts the
 * fragment that the last range left over before its own bytes, finds where its last whole record
 * ends, and leaves the rest for the next. A chunk thus always starts at a record, and nothing is
 * guessed. A stream takes the same way, except that it is read during the turn. */
#pragma once

#include "base/cpu.h"
#include "io/input.h"

typedef struct {
    size_t range_size;
    size_t longest;      /* record, with its end */
    const char *hint;    /* what to do about a longer one */
    size_t most_records; /* in a chunk; 0 for any number. It may change before `splitter_plan`. */
    /* As a reader's frame and begin, with the argument that the splitter was given. */
    size_t (*frame)(void *argument, batchrun_slice text, size_t *limit);
    bool (*begin)(void *argument, const batchrun_chunk *start, size_t *size, error *err);
} splitter_settings;

typedef struct {
    splitter_settings settings;
    input *in;
    cpu_level level;
    uint64_t start; /* of range 0 */
    uint64_t next;  /* the offset after the last range that was taken */
    bool drained;   /* all its bytes have been read */
    buffer rest;    /* read, and from `rest_start` on not yet in a chunk */
    size_t rest_start;
    size_t retry_size; /* at which it is worth looking for a record's end in the rest again */
    uint64_t stop;     /* the offset at which the input ends inside this file, or UINT64_MAX */
    bool ended;        /* no chunk of this file follows the last that was taken */
} splitter;

/* One worker's range and the chunk made from it. A zeroed one is ready. */
typedef struct {
    buffer bytes, joined;
    source_bytes got;
    uint64_t line_feeds;
    batchrun_chunk chunk;
} range;

/* The memory that a splitter, and each range, can come to hold. */
size_t splitter_shared_memory(const splitter_settings *settings);
size_t splitter_range_memory(const splitter_settings *settings);

/* Starts at the input's position, and at a file's start passes over what precedes its records.
 * `cutter` is zeroed but for its settings, or was used before. */
bool splitter_begin(splitter *cutter, input *in, void *argument, error *err);
/* Numbers the ranges that are left from 0. Returns how many chunks they will give, or UINT64_MAX if
 * only `ended` will tell. */
uint64_t splitter_plan(splitter *cutter);
/* For any number of threads at once. */
bool splitter_read(const splitter *cutter, range *part, uint64_t index, error *err);
/* After `splitter_read`, in the order of the indexes. Makes the chunk, which may be empty, and
 * moves the input's position past it. */
bool splitter_take(splitter *cutter, range *part, void *argument, error *err);

void splitter_free(splitter *cutter);
void range_free(range *part);
