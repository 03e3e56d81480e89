#include "wordsort/sort/run_format.h"

#include "wordsort/sort/collation.h"

enum { FLAG_DICTIONARY = 1, FLAG_COUNTS = 2, FLAG_CONTINUES = 4 };

/* LONG_HEADER and its two varints. */
#define LONG_HEADER_WEIGHT 6

bool run_damaged(batchrun_context *context)
{
    return context->host->fail(context, BATCHRUN_FATAL,
                               "check that `from` names a step whose writer is sorted-runs, and "
                               "run again with --fresh",
                               "the work files do not hold sorted runs of version %d", RUN_VERSION);
}

bool run_trailer_append(batchrun_context *context, batchrun_file *file, const run_trailer *trailer)
{
    const uint64_t flags = (trailer->style.dictionary ? FLAG_DICTIONARY : 0U) |
                           (trailer->style.counts ? FLAG_COUNTS : 0U) |
                           (trailer->continues ? FLAG_CONTINUES : 0U);
    const uint64_t numbers[] = {htole64(RUN_MAGIC), htole64(flags), htole64(trailer->size),
                                htole64(trailer->longest)};
    return context->host->append(context, file, numbers, TRAILER_SIZE);
}

bool run_trailer_read(batchrun_context *context, batchrun_file *file, uint64_t end,
                      run_trailer *trailer)
{
    uint64_t numbers[TRAILER_SIZE / 8];
    if (end < TRAILER_SIZE)
        return run_damaged(context);
    if (!context->host->read_at(context, file, numbers, TRAILER_SIZE, end - TRAILER_SIZE))
        return false;
    const uint64_t flags = le64toh(numbers[1]);
    *trailer = (run_trailer){
        .style = {.dictionary = flags & FLAG_DICTIONARY, .counts = flags & FLAG_COUNTS},
        .continues = flags & FLAG_CONTINUES,
        .size = le64toh(numbers[2]),
        .longest = le64toh(numbers[3]),
    };
    return (le64toh(numbers[0]) == RUN_MAGIC && trailer->size <= end - TRAILER_SIZE &&
            trailer->longest <= MAX_KEY) ||
           run_damaged(context);
}

static void close_block(block_encoder *self, size_t bytes_to_come)
{
    const size_t size = (size_t)(self->at - self->block) - BLOCK_HEADER + bytes_to_come;
    const uint32_t header[] = {htole32((uint32_t)size), htole32((uint32_t)self->weight)};
    memcpy(self->block, header, BLOCK_HEADER);
    self->block = NULL;
}

void encoder_end_block(block_encoder *self)
{
    if (self->block)
        close_block(self, 0);
}

void encoder_next_block(block_encoder *self)
{
    encoder_end_block(self);
    self->block = self->at;
    self->at += BLOCK_HEADER;
    self->weight = 0;
    self->previous = 0;
}

static size_t long_weight(const block_encoder *self, size_t size, uint64_t count)
{
    return LONG_HEADER_WEIGHT + size + count_weight(self->counts, count);
}

static void put_long_header(block_encoder *self, size_t shared, size_t size, uint64_t count)
{
    *self->at = (char)LONG_HEADER;
    self->at = varint_put(varint_put(self->at + 1, shared), size);
    if (self->counts)
        self->at = varint_put(self->at, count);
}

void encode_long(block_encoder *self, const char *key, size_t size, uint64_t count)
{
    encoder_admit(self, long_weight(self, size, count));
    const key_prefix prefix = prefix_of(key, size);
    const size_t shared =
        prefix == self->previous
            ? shared_size(self->previous_key, key, size_min(self->previous_size, size))
            : prefix_shared(self->previous, prefix);
    put_long_header(self, shared, size, count);
    memcpy(self->at, key + shared, size - shared);
    self->at += size - shared;
    memcpy(self->previous_key, key, size);
    self->previous_size = size;
    self->previous = prefix;
}

void encode_giant(block_encoder *self, size_t size, uint64_t count)
{
    encoder_next_block(self);
    self->weight = long_weight(self, size, count);
    put_long_header(self, 0, size, count);
    close_block(self, size);
}
