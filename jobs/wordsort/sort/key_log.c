/* Short keys are sorted as their prefixes. A record is sorted through a handle: a number made of
 * the next eleven bytes of its key, how many bytes were left, and the record's offset. Handles that
 * tie are filled again from further on in their keys. Both kinds of item, and the scratch space of
 * the sort, live in the gap between the two ends of the log. */
#include "wordsort/sort/key_log.h"

#include "wordsort/sort/radix.h"

typedef struct __attribute__((packed)) {
    uint64_t count;
    uint32_t size;
    char key[];
} record;

/* Each key needs an item and the scratch space for it. */
#define ITEM_COST (2 * sizeof(key_prefix))
#define HANDLE_BYTES 11U
#define HANDLE_KEY (PREFIX_END << 32)
#define PREFETCH_DISTANCE 12
/* A small job stays within the ends of the log, and should not pay for clearing huge pages. */
#define SMALL_END (512 * KIB)

static char *log_end(const key_log *self)
{
    return (char *)self->shorts + self->size;
}

static void clear(key_log *self)
{
    self->short_count = self->record_count = 0;
    self->records = log_end(self);
    self->room = self->size;
}

void key_log_init(key_log *self, key_style style, void *memory, size_t size)
{
    self->writer.style = style;
    self->shorts = memory;
    self->size = size - BATCHRUN_PADDING;
    clear(self);
    region_prefer_huge((char *)memory + SMALL_END, size - 2 * SMALL_END);
}

HOT_INLINE bool take_room(key_log *self, size_t size)
{
    if (RARELY(size > self->room) && !key_log_spill(self))
        return false;
    self->room -= size;
    return true;
}

static bool add_record(key_log *self, batchrun_slice start, batchrun_slice rest, uint64_t count)
{
    const size_t size = start.size + rest.size;
    if (!take_room(self, ITEM_COST + sizeof(record) + size))
        return false;
    self->records -= sizeof(record) + size;
    self->record_count++;
    record *const added = (record *)self->records;
    added->count = count;
    added->size = (uint32_t)size;
    memcpy(added->key, start.data, start.size);
    if (rest.size)
        memcpy(added->key + start.size, rest.data, rest.size);
    return true;
}

HOT_INLINE bool add_key(key_log *self, batchrun_slice key, uint64_t count)
{
    if (key.size >= LONG_KEY || count != 1)
        return add_record(self, key, (batchrun_slice){0}, count);
    if (!take_room(self, ITEM_COST))
        return false;
    self->shorts[self->short_count++] = prefix_of(key.data, key.size);
    return true;
}

static bool add_collated(key_log *self, batchrun_slice word, uint64_t count)
{
    bool word_follows;
    const batchrun_slice key = collation_key(&self->collator, word, &word_follows);
    return word_follows ? add_record(self, key, word, count) : add_key(self, key, count);
}

HOT_INLINE bool add_word(key_log *self, batchrun_slice word, uint64_t count)
{
    return self->writer.style.dictionary ? add_collated(self, word, count)
                                         : add_key(self, word, count);
}

bool key_log_add(key_log *self, batchrun_slice word, uint64_t count)
{
    return add_word(self, word, count);
}

bool key_log_add_all(key_log *self, const batchrun_value *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!add_word(self, (batchrun_slice){words[i].text, words[i].size}, 1))
            return false;
    return true;
}

/* ---- Sorting records ---- */

static const record *record_of(const key_log *self, key_prefix handle)
{
    return (const record *)(self->records + (uint32_t)handle);
}

static key_prefix handle_at(const key_log *self, uint32_t offset, size_t depth)
{
    const record *const source = record_of(self, offset);
    const size_t left = size_min(source->size - depth, HANDLE_BYTES + 1);
    return (prefix_load(source->key + depth) & prefix_mask(size_min(left, HANDLE_BYTES))) |
           (key_prefix)left << 32 | offset;
}

static bool handle_has_more(key_prefix handle)
{
    return (uint8_t)(handle >> 32) > HANDLE_BYTES;
}

/* Fills the handles from the first byte, at `depth` or later, in which their keys differ. */
static size_t refill_handles(const key_log *self, key_prefix *handles, size_t count, size_t depth)
{
    const record *const first = record_of(self, handles[0]);
    size_t shared = first->size - depth;
    for (size_t i = 1; i < count && shared; i++) {
        const record *const other = record_of(self, handles[i]);
        shared = shared_size(first->key + depth, other->key + depth,
                             size_min(shared, other->size - depth));
    }
    for (size_t i = 0; i < count; i++)
        handles[i] = handle_at(self, (uint32_t)handles[i], depth + shared);
    return depth + shared;
}

/* The keys agree before `depth`. Only groups of at most half the handles are sorted by recursion,
 * so the stack stays shallow whatever the keys. */
static void sort_handles(const key_log *self, key_prefix *handles, key_prefix *scratch,
                         size_t count, size_t depth)
{
    while (count > 1) {
        depth = refill_handles(self, handles, count, depth) + HANDLE_BYTES;
        radix_sort(handles, scratch, count, HANDLE_KEY);
        size_t large_start = 0, large_count = 0;
        for (size_t start = 0, end; start < count; start = end) {
            end = radix_group_end(handles, start, count, HANDLE_KEY);
            if (start + PREFETCH_DISTANCE < count)
                __builtin_prefetch(record_of(self, handles[start + PREFETCH_DISTANCE]));
            if (end - start == 1 || !handle_has_more(handles[start]))
                continue;
            if (end - start <= count / 2) {
                sort_handles(self, handles + start, scratch, end - start, depth);
            } else {
                large_start = start;
                large_count = end - start;
            }
        }
        handles += large_start;
        count = large_count;
    }
}

static void sort_records(const key_log *self, key_prefix *handles, key_prefix *scratch)
{
    size_t offset = 0;
    for (size_t i = 0; i < self->record_count; i++) {
        handles[i] = offset;
        offset += sizeof(record) + record_of(self, offset)->size;
    }
    sort_handles(self, handles, scratch, self->record_count, 0);
}

/* ---- Writing ---- */

typedef struct {
    const key_prefix *at, *end;
} item_range;

HOT_INLINE uint64_t take_equal_shorts(item_range *shorts, key_prefix prefix)
{
    const key_prefix *const start = shorts->at;
    while (shorts->at < shorts->end && *shorts->at == prefix)
        shorts->at++;
    return (uint64_t)(shorts->at - start);
}

static bool write_shorts_below(run_writer *writer, item_range *shorts, key_prefix bound)
{
    item_range rest = *shorts;
    while (rest.at < rest.end && *rest.at < bound) {
        const key_prefix prefix = *rest.at++;
        if (!run_writer_add_short(writer, prefix, 1 + take_equal_shorts(&rest, prefix)))
            return false;
    }
    *shorts = rest;
    return true;
}

static uint64_t take_equal_records(const key_log *self, item_range *handles, const record *first)
{
    uint64_t count = first->count;
    while (++handles->at < handles->end) {
        if (handles->end - handles->at > PREFETCH_DISTANCE)
            __builtin_prefetch(record_of(self, handles->at[PREFETCH_DISTANCE])->key);
        const record *const next = record_of(self, *handles->at);
        if (next->size != first->size ||
            shared_size(next->key, first->key, first->size) != first->size)
            break;
        count += next->count;
    }
    return count;
}

static bool write_keys(key_log *self, item_range shorts, item_range handles)
{
    run_writer *const writer = &self->writer;
    while (handles.at < handles.end) {
        const record *const next = record_of(self, *handles.at);
        const key_prefix prefix = prefix_of(next->key, next->size);
        const uint64_t count = take_equal_records(self, &handles, next);
        if (!write_shorts_below(writer, &shorts, prefix))
            return false;
        const bool written =
            next->size < LONG_KEY
                ? run_writer_add_short(writer, prefix, count + take_equal_shorts(&shorts, prefix))
                : run_writer_add_long(writer, (batchrun_slice){next->key, next->size}, count);
        if (!written)
            return false;
    }
    return write_shorts_below(writer, &shorts, PREFIX_END);
}

bool key_log_spill(key_log *self)
{
    if (!self->short_count && !self->record_count)
        return true;
    key_prefix *const handles = self->shorts + self->short_count;
    key_prefix *const scratch = handles + self->record_count;
    radix_sort(self->shorts, scratch, self->short_count, PREFIX_END);
    sort_records(self, handles, scratch);
    const bool written =
        run_writer_begin(&self->writer, self->context) &&
        write_keys(self, (item_range){self->shorts, handles}, (item_range){handles, scratch}) &&
        run_writer_end(&self->writer);
    clear(self);
    return written;
}
