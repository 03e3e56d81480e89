/* The format of sorted runs, and its encoder.
 *
 * A run is distinct keys in ascending order. A work file is a series of extents, each a series of
 * blocks and then a trailer, so a file is listed from its end. A run is one extent, or several
 * where a merge took checkpoints while writing it; these may lie in successive files.
 *
 *     block     u32 size of the records, u32 weight, records
 *     record    header, count (a varint, if the run has counts), the key after its shared bytes
 *     header    for a short key one byte: shared << 4 | the rest's size;
 *               otherwise LONG_HEADER and two varints: shared, the key's size
 *     trailer   u64 each: RUN_MAGIC, flags, size of the blocks, size of the longest key
 *
 * Numbers have their lowest byte first. `shared` counts bytes taken from the key before, and is
 * zero in a block's first record. So blocks stand alone, and the chain of their first keys is the
 * sparse index by which a merge cuts runs into key ranges.
 *
 * A weight is an upper bound on the room that records need, both encoded and as lines of output.
 * A block weighs at most BLOCK_WEIGHT, unless it holds a giant: a key of more than KEY_HEAD bytes,
 * which is always alone in its block. Readers keep only a giant's head in memory, so what a merge
 * needs for each run does not depend on the words. */
#pragma once

#include "wordsort/sort/key.h"

#include <batchrun/plugin.h>

#define RUN_VERSION 1
#define RUN_MAGIC (UINT64_C(0x736e7572) | (uint64_t)RUN_VERSION << 32) /* "runs" */
#define TRAILER_SIZE 32U
#define BLOCK_HEADER 8U
#define BLOCK_WEIGHT (8 * KIB)
#define KEY_HEAD KIB
#define LONG_HEADER 0xffU
/* One call of the encoder touches at most this many bytes. */
#define ENCODER_STEP (KEY_HEAD + 64)

typedef struct {
    key_style style;
    bool continues; /* the run began in the extent before */
    uint64_t size;
    uint64_t longest;
} run_trailer;

bool run_trailer_append(batchrun_context *context, batchrun_file *file, const run_trailer *trailer);
/* Reads the trailer that ends at `end`, and checks that its extent fits before it. */
bool run_trailer_read(batchrun_context *context, batchrun_file *file, uint64_t end,
                      run_trailer *trailer);
/* Reports that a work file or a checkpoint makes no sense, and returns false. */
bool run_damaged(batchrun_context *context);

/* Encodes ascending keys at `at`, where the caller provides room. Set `at` and `counts`, and zero
 * the rest. Between blocks, `at` may be moved. */
typedef struct {
    char *at;
    bool counts;
    char *block; /* the open one, or NULL */
    size_t weight;
    key_prefix previous;
    size_t previous_size; /* these two only if the previous key was long */
    char previous_key[KEY_HEAD + 8];
} block_encoder;

void encoder_end_block(block_encoder *self);
void encoder_next_block(block_encoder *self);
/* For a long key that is no giant. Eight bytes after it can be read. */
void encode_long(block_encoder *self, const char *key, size_t size, uint64_t count);
/* Writes a giant's block up to the key, which the caller puts next. */
void encode_giant(block_encoder *self, size_t size, uint64_t count);

HOT_INLINE char *varint_put(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

/* Reads at most ten bytes. */
HOT_INLINE const char *varint_get(const char *at, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = (uint8_t)*at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return at;
}

/* Room for a tab and the digits. A sum of counts never has more digits than its terms together. */
HOT_INLINE size_t count_weight(bool counts, uint64_t count)
{
    if (!counts)
        return 0;
    return count < 1000 ? 4 : 21;
}

HOT_INLINE void encoder_admit(block_encoder *self, size_t weight)
{
    if (RARELY(!self->block || self->weight + weight > BLOCK_WEIGHT))
        encoder_next_block(self);
    self->weight += weight;
}

/* The bytes that the keys of two prefixes share, as far as these show. */
HOT_INLINE size_t prefix_shared(key_prefix previous, key_prefix prefix)
{
    const key_prefix difference = previous ^ prefix;
    const uint64_t high = (uint64_t)(difference >> 64);
    const int bits = high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)difference | 1);
    return size_min((size_t)bits / 8, prefix_size(previous));
}

HOT_INLINE void encode_short(block_encoder *self, key_prefix prefix, uint64_t count)
{
    const size_t size = prefix_size(prefix);
    encoder_admit(self, size + 1 + count_weight(self->counts, count));
    const size_t shared = prefix_shared(self->previous, prefix);
    char *at = self->at;
    *at++ = (char)(shared << 4 | (size - shared));
    if (self->counts)
        at = varint_put(at, count);
    prefix_store(at, prefix << 8 * shared);
    self->at = at + size - shared;
    self->previous = prefix;
}
