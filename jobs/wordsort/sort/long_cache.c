/* An open-addressed table of hashes that point to entries. When either fills up, the cache starts
 * again empty, with a larger table if there is room for one. */
#include "wordsort/sort/long_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIRST_SLOTS 512
#define GROWTH 8
#define MOST_BYTES (1024 * MIB)
#define SMALL_START (256 * KIB)

typedef struct long_slot {
    uint32_t hash; /* never zero in a slot that is taken */
    uint32_t offset;
} long_slot;

typedef struct __attribute__((packed)) {
    uint64_t repeats;
    uint16_t size;
    char word[];
} entry;

void long_cache_init(long_cache *self, key_log *log, void *memory, size_t size)
{
    size = size_min(size, MOST_BYTES);
    size_t most_slots = FIRST_SLOTS;
    while (2 * most_slots * sizeof(long_slot) <= size / 2)
        most_slots *= 2;
    const size_t table_size = most_slots * sizeof(long_slot);
    *self = (long_cache){
        .log = log,
        .slots = memory,
        .slot_count = FIRST_SLOTS,
        .most_slots = most_slots,
        .entries = (char *)memory + table_size,
        .capacity = size - table_size - BATCHRUN_PADDING,
    };
}

static entry *entry_at(const long_cache *self, size_t offset)
{
    return (entry *)(self->entries + offset);
}

bool long_cache_drain(long_cache *self)
{
    for (size_t offset = 0; self->log->writer.style.counts && offset < self->used;) {
        entry *const next = entry_at(self, offset);
        const batchrun_slice word = {next->word, next->size};
        if (next->repeats && !key_log_add(self->log, word, next->repeats))
            return false;
        next->repeats = 0;
        offset += sizeof(entry) + word.size;
    }
    return true;
}

static bool start_again(long_cache *self)
{
    if (!long_cache_drain(self))
        return false;
    self->slot_count = size_min(self->slot_count * GROWTH, self->most_slots);
    if (self->slot_count * sizeof(long_slot) > SMALL_START)
        region_prefer_huge(self->slots,
                           (size_t)(self->entries - (char *)self->slots) + self->capacity);
    memset(self->slots, 0, self->slot_count * sizeof(long_slot));
    self->entry_count = self->used = 0;
    return true;
}

static long_slot *home_of(const long_cache *self, uint32_t hash)
{
    return &self->slots[hash & (self->slot_count - 1)];
}

/* The word's slot, or the free one where it belongs. */
static long_slot *find(const long_cache *self, batchrun_slice word, uint32_t hash)
{
    for (uint32_t probe = hash;; probe++) {
        long_slot *const slot = home_of(self, probe);
        if (!slot->hash)
            return slot;
        const entry *const other = entry_at(self, slot->offset);
        if (slot->hash == hash && other->size == word.size &&
            memcmp(other->word, word.data, word.size) == 0)
            return slot;
    }
}

static bool remember(long_cache *self, long_slot *slot, batchrun_slice word, uint32_t hash)
{
    entry *const added = entry_at(self, self->used);
    added->repeats = 0;
    added->size = (uint16_t)word.size;
    memcpy(added->word, word.data, word.size);
    *slot = (long_slot){hash, (uint32_t)self->used};
    self->used += sizeof(entry) + word.size;
    const bool full = ++self->entry_count > self->slot_count / 2 ||
                      self->capacity - self->used < sizeof(entry) + KEY_HEAD;
    return !full || start_again(self);
}

bool long_cache_add(long_cache *self, const batchrun_slice *words, size_t count, size_t *misses)
{
    uint32_t hashes[CACHE_BATCH];
    for (size_t i = 0; i < count; i++) {
        const size_t hashed = size_min(words[i].size, KEY_HEAD);
        hashes[i] = (uint32_t)XXH3_64bits(words[i].data, hashed) | UINT32_C(1) << 31;
        __builtin_prefetch(home_of(self, hashes[i]));
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(entry_at(self, home_of(self, hashes[i])->offset)->word);
    for (size_t i = 0; i < count; i++) {
        long_slot *const slot = find(self, words[i], hashes[i]);
        if (slot->hash) {
            entry_at(self, slot->offset)->repeats++;
            continue;
        }
        ++*misses;
        if (!key_log_add(self->log, words[i], 1) ||
            (words[i].size <= KEY_HEAD && !remember(self, slot, words[i], hashes[i])))
            return false;
    }
    return true;
}
