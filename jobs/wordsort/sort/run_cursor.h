/* Reads the keys of a run in order. */
#pragma once

#include "wordsort/sort/run_queue.h"

/* What one thread's cursors share. After a failure they all come to their end, and comparisons may
 * be wrong, so it is enough to look at `failed` before a result is used. */
typedef struct {
    batchrun_context *context;
    const run_group *group;
    bool failed;
} run_source;

typedef struct {
    key_prefix prefix; /* PREFIX_END after the last key. The rest is only set for a long key. */
    size_t size;
    uint64_t address; /* of a giant's first byte */
    char head[KEY_HEAD + LONG_KEY];
} run_key;

/* Bytes that a cursor reads at once, to see a whole block or only its first key. */
#define WHOLE_BLOCK (BLOCK_HEADER + BLOCK_WEIGHT)
#define FIRST_KEY (BLOCK_HEADER + 32 + KEY_HEAD)

typedef struct {
    const char *at, *stop; /* the block's records that are still to come */
    uint64_t count;
    uint64_t block, next_block, end; /* addresses */
    size_t weight;                   /* of the block */
    char *bytes;                     /* the owner sets these two; see cursor_room */
    size_t reach;
    run_key key;
} run_cursor;

/* Goes to the first key of the blocks between two addresses. */
void cursor_open(run_cursor *self, run_source *source, uint64_t start, uint64_t end);
void cursor_next_block(run_cursor *self, run_source *source);
void cursor_decode_long(run_cursor *self, run_source *source);
/* Reports damage, unless a failure has been reported already. */
void source_damaged(run_source *source);

/* For long keys with one prefix. */
int key_compare_long(run_source *source, const run_key *a, const run_key *b);
/* Copies all bytes of a long key. */
void key_read(run_source *source, const run_key *key, char *out);
void key_copy(run_key *to, const run_key *from);

HOT_INLINE bool key_below(run_source *source, const run_key *a, const run_key *b)
{
    if (RARELY(a->prefix == b->prefix) && prefix_size(a->prefix) == LONG_KEY)
        return key_compare_long(source, a, b) < 0;
    return a->prefix < b->prefix;
}

HOT_INLINE key_prefix cursor_decode(run_cursor *self, run_source *source, bool counts)
{
    const char *at = self->at;
    const size_t header = (uint8_t)*at++, shared = header >> 4, size = shared + (header & 15);
    if (RARELY(size >= LONG_KEY)) {
        cursor_decode_long(self, source);
        return self->key.prefix;
    }
    if (counts)
        at = varint_get(at, &self->count);
    /* Loaded from before the record, the new bytes fall into their places. */
    const key_prefix kept = prefix_mask(shared);
    const key_prefix added = prefix_load(at - shared) & prefix_mask(size) & ~kept;
    self->at = at + (header & 15);
    return self->key.prefix = (self->key.prefix & kept) | added | size;
}

/* For a cursor that reads whole blocks. Returns the new prefix. */
HOT_INLINE key_prefix cursor_next(run_cursor *self, run_source *source, bool counts)
{
    if (RARELY(self->at >= self->stop)) {
        cursor_next_block(self, source);
        return self->key.prefix;
    }
    return cursor_decode(self, source, counts);
}

/* The room that `bytes` needs. */
static inline size_t cursor_room(size_t reach)
{
    return LONG_KEY + reach + BATCHRUN_PADDING;
}
