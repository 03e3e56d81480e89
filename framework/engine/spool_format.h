/* A frame of a spool, in the byte order of the machine:
 *
 *     frame        spool_head, the chunk's text, the heap, batches, bad records
 *     batch        spool_batch, for each field a spool_field and its values, then any origins
 *
 * A text that lies in the chunk is stored as its place there, so it costs nothing more and writers
 * can still tell its line. Other texts, and numbers, go to the heap.
 *
 * The format has the version of the checkpoint that names the spool. */
#pragma once

#include "repository/repository.h"

#define SPOOL_NOWHERE UINT32_MAX
#define SPOOL_IN_HEAP (UINT32_C(1) << 31) /* in a place; otherwise it is in the text */
#define SPOOL_KIND_BITS 3
/* Of a chunk's text, and of its heap. */
#define SPOOL_MOST_BYTES (UINT32_MAX >> SPOOL_KIND_BITS)

typedef struct {
    uint64_t size; /* of all that follows this head */
    uint64_t text_size, heap_size, batches_size;
    step_counters counters; /* `skipped` says how many bad records there are */
    uint64_t offset, first_line, line_feeds;
    uint32_t file; /* nowhere if the chunk was fetched */
    uint16_t line_end, last;
} spool_head;

typedef struct {
    uint32_t count, field_count, has_origins;
    uint32_t span, span_size;
} spool_batch;

typedef struct {
    uint32_t name, hidden;
} spool_field;

typedef struct {
    uint32_t place, size_and_kind;
} spool_value;

typedef struct {
    uint32_t place, size, number;
} spool_origin;

typedef struct {
    uint64_t line;
    spool_origin origin;
    uint32_t reason, hint, unused;
} spool_bad_record;
