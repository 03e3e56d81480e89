#include "wordsort/sort/run_cursor.h"

#define COMPARE_STEP (16 * KIB)

void source_damaged(run_source *source)
{
    if (!source->failed)
        run_damaged(source->context);
    source->failed = true;
}

static const run_extent *extent_at(const run_group *group, uint64_t address)
{
    size_t low = 0, high = group->extent_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (group->extents[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &group->extents[low];
}

/* Stops at the end of the extent. Returns how many bytes came, which is zero on failure. */
static size_t source_read(run_source *source, char *out, size_t size, uint64_t address)
{
    const run_extent *const extent = extent_at(source->group, address);
    const uint64_t within = address - extent->address;
    if (within >= extent->size)
        source_damaged(source);
    size = size_min(size, extent->size - within);
    source->failed =
        source->failed || !source->context->host->read_at(source->context, extent->file, out, size,
                                                          extent->offset + within);
    return source->failed ? 0 : size;
}

static void exhaust(run_cursor *self)
{
    self->key.prefix = PREFIX_END;
    self->block = self->next_block = self->end;
    self->at = self->stop = NULL;
}

static char *block_bytes(const run_cursor *self)
{
    return self->bytes + LONG_KEY;
}

static bool load_block(run_cursor *self, run_source *source)
{
    self->block = self->next_block;
    if (self->block >= self->end)
        return false;
    const size_t got = source_read(source, block_bytes(self),
                                   size_min(self->reach, self->end - self->block), self->block);
    uint32_t header[2];
    memcpy(header, block_bytes(self), BLOCK_HEADER);
    const size_t size = BLOCK_HEADER + (size_t)le32toh(header[0]);
    self->weight = le32toh(header[1]);
    self->next_block = self->block + size;
    self->at = block_bytes(self) + BLOCK_HEADER;
    self->stop = block_bytes(self) + size_min(size, got);
    if (self->at >= self->stop || self->next_block > self->end)
        source_damaged(source);
    return !source->failed;
}

void cursor_next_block(run_cursor *self, run_source *source)
{
    self->key.prefix = 0;
    if (load_block(self, source))
        cursor_decode(self, source, source->group->style.counts);
    else
        exhaust(self);
}

void cursor_open(run_cursor *self, run_source *source, uint64_t start, uint64_t end)
{
    self->next_block = start;
    self->end = end;
    cursor_next_block(self, source);
}

void cursor_decode_long(run_cursor *self, run_source *source)
{
    run_key *const key = &self->key;
    uint64_t shared, size;
    const char *at = varint_get(varint_get(self->at + 1, &shared), &size);
    if (source->group->style.counts)
        at = varint_get(at, &self->count);
    const size_t held = size_min(size, KEY_HEAD);
    if (size < LONG_KEY || size > source->group->longest || shared > held ||
        (ptrdiff_t)(held - shared) > self->stop - at) {
        source_damaged(source);
        exhaust(self);
        return;
    }
    const size_t inherited = size_min(shared, LONG_KEY);
    const key_prefix kept = prefix_mask(inherited);
    const key_prefix added = prefix_load(at - inherited) & prefix_mask(LONG_KEY) & ~kept;
    if (shared < LONG_KEY)
        prefix_store(key->head, key->prefix);
    key->prefix = (key->prefix & kept) | added | LONG_KEY;
    /* Whole steps are quicker than a call to copy a few bytes. */
    for (size_t done = 0; done < held - shared; done += LONG_KEY)
        memcpy(key->head + shared + done, at + done, LONG_KEY);
    key->size = size;
    key->address = self->block + (uint64_t)(at - block_bytes(self));
    self->at = size > KEY_HEAD ? self->stop : at + size - shared;
}

static void read_tail(run_source *source, const run_key *key, size_t from, size_t size, char *out)
{
    if (source_read(source, out, size, key->address + from) != size)
        source_damaged(source);
}

static __attribute__((noinline)) int compare_tails(run_source *source, const run_key *a,
                                                   const run_key *b, size_t size)
{
    char left[COMPARE_STEP], right[COMPARE_STEP];
    int order = 0;
    for (size_t from = KEY_HEAD; from < size && !order; from += COMPARE_STEP) {
        const size_t step = size_min(size - from, COMPARE_STEP);
        read_tail(source, a, from, step, left);
        read_tail(source, b, from, step, right);
        if (source->failed)
            break;
        order = memcmp(left, right, step);
    }
    return order;
}

int key_compare_long(run_source *source, const run_key *a, const run_key *b)
{
    const size_t size = size_min(a->size, b->size);
    int order = memcmp(a->head, b->head, size_min(size, KEY_HEAD));
    if (!order && size > KEY_HEAD)
        order = compare_tails(source, a, b, size);
    return order ?: (a->size > b->size) - (a->size < b->size);
}

void key_read(run_source *source, const run_key *key, char *out)
{
    memcpy(out, key->head, size_min(key->size, KEY_HEAD));
    if (key->size > KEY_HEAD)
        read_tail(source, key, KEY_HEAD, key->size - KEY_HEAD, out + KEY_HEAD);
}

void key_copy(run_key *to, const run_key *from)
{
    to->prefix = from->prefix;
    to->size = from->size;
    to->address = from->address;
    for (size_t done = 0; done < size_min(from->size, KEY_HEAD); done += LONG_KEY)
        memcpy(to->head + done, from->head + done, LONG_KEY);
}
