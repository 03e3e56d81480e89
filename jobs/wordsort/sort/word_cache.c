/* Short words lie in buckets of one cache line. A word that is found moves one place forward, and
 * a new one takes the first free place or the last, so the frequent words come to be first.
 *
 * A batch takes three passes. The first hashes and prefetches. The second, which has no branch to
 * mispredict, looks at the first place of each bucket and lists the words that are not there. The
 * third deals with those few. */
#include "wordsort/sort/word_cache.h"

#define WAYS 4U
#define FIRST_BUCKETS 256
#define GROWTH 8
#define HUGE_BUCKETS (16 * KIB)
/* Up to here the table grows even if it does not seem to help. */
#define TRIAL_BUCKETS (128 * KIB)
#define MOST_BUCKETS (64 * MIB)
/* If fewer than one in USELESS of WINDOW words were repeats, BYPASS words skip the cache. */
#define WINDOW (64 * KIB)
#define USELESS 16
#define BYPASS (16 * WINDOW)

/* The bytes of a word, zeros, and in the last byte its size plus one. A free slot is all zeros. */
typedef struct short_word {
    uint64_t halves __attribute__((vector_size(16)));
} short_word;

void word_cache_init(word_cache *self, key_log *log, void *memory, size_t size)
{
    const bool counts = log->writer.style.counts;
    const size_t bucket_size = WAYS * (sizeof(short_word) + (counts ? sizeof(uint64_t) : 0));
    const size_t most_buckets =
        size_min(size / 4 * 3 / bucket_size, MOST_BUCKETS) / FIRST_BUCKETS * FIRST_BUCKETS;
    *self = (word_cache){
        .log = log,
        .slots = memory,
        .repeats = counts ? (uint64_t *)((short_word *)memory + most_buckets * WAYS) : NULL,
        .bucket_count = FIRST_BUCKETS,
        .most_buckets = most_buckets,
    };
    const size_t taken = most_buckets * bucket_size;
    long_cache_init(&self->longs, log, (char *)memory + taken, size - taken);
}

/* A long word gives a value that no slot holds. */
HOT_INLINE short_word short_word_of(const batchrun_value *word)
{
#define ONES(n) ((n) <= 0 ? 0 : (n) >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * ((n)&7)) - 1)
#define SHAPE(n)                                                                                   \
    {                                                                                              \
        ONES(n), ONES((n) % 16 - 8), 0, (uint64_t)((n) + 1) << 56                                  \
    }
    static const uint64_t shapes[LONG_KEY + 1][4] __attribute__((aligned(32))) = {
        SHAPE(0),  SHAPE(1),  SHAPE(2),  SHAPE(3),  SHAPE(4),  SHAPE(5),
        SHAPE(6),  SHAPE(7),  SHAPE(8),  SHAPE(9),  SHAPE(10), SHAPE(11),
        SHAPE(12), SHAPE(13), SHAPE(14), SHAPE(15), SHAPE(16)};
#undef SHAPE
#undef ONES
    const uint64_t *const shape = shapes[size_min(word->size, LONG_KEY)];
    const short_word mask = {{htole64(shape[0]), htole64(shape[1])}};
    const short_word size = {{htole64(shape[2]), htole64(shape[3])}};
    short_word bytes;
    memcpy(&bytes, word->text, sizeof bytes);
    return (short_word){(bytes.halves & mask.halves) | size.halves};
}

HOT_INLINE bool differ(const short_word *a, const short_word *b)
{
    return ((a->halves[0] ^ b->halves[0]) | (a->halves[1] ^ b->halves[1])) != 0;
}

HOT_INLINE uint32_t first_slot(short_word word, size_t bucket_count)
{
    const key_prefix product = (key_prefix)(word.halves[0] ^ UINT64_C(0x9e3779b97f4a7c15)) *
                               (word.halves[1] ^ UINT64_C(0xd6e8feb86659fd93));
    const uint32_t hash = (uint32_t)((uint64_t)(product >> 64) + ((uint64_t)product >> 32));
    return (uint32_t)(hash * bucket_count >> 32) * WAYS;
}

static bool drain_slot(word_cache *self, size_t slot)
{
    const uint64_t repeats = self->repeats[slot];
    const char *const bytes = (const char *)&self->slots[slot];
    self->repeats[slot] = 0;
    return key_log_add(self->log, (batchrun_slice){bytes, (size_t)bytes[LONG_KEY - 1] - 1},
                       repeats);
}

static bool drain_slots(word_cache *self)
{
    for (size_t slot = 0; self->repeats && slot < self->bucket_count * WAYS; slot++)
        if (self->repeats[slot] && !drain_slot(self, slot))
            return false;
    return true;
}

bool word_cache_drain(word_cache *self)
{
    return drain_slots(self) && long_cache_drain(&self->longs);
}

HOT_INLINE void promote(word_cache *self, size_t slot, bool counts)
{
    const short_word word = self->slots[slot];
    self->slots[slot] = self->slots[slot - 1];
    self->slots[slot - 1] = word;
    if (counts) {
        const uint64_t repeats = self->repeats[slot];
        self->repeats[slot] = self->repeats[slot - 1];
        self->repeats[slot - 1] = repeats;
    }
}

HOT_INLINE bool add_short(word_cache *self, const short_word *word, size_t first, size_t size,
                          bool counts)
{
    const short_word *const bucket = &self->slots[first];
    unsigned matches = 0, taken = 0;
#pragma GCC unroll 4
    for (unsigned way = 0; way < WAYS; way++) {
        matches |= (unsigned)!differ(&bucket[way], word) << way;
        taken += way < WAYS - 1 && bucket[way].halves[1];
    }
    if (matches) {
        const size_t slot = first + (size_t)__builtin_ctz(matches);
        if (counts)
            self->repeats[slot]++;
        if (slot != first)
            promote(self, slot, counts);
        return true;
    }
    const size_t slot = first + taken;
    if (counts && self->repeats[slot] && !drain_slot(self, slot))
        return false;
    self->slots[slot] = *word;
    self->learned++;
    self->misses++;
    return key_log_add(self->log, (batchrun_slice){(const char *)word, size}, 1);
}

HOT_INLINE bool add_batch(word_cache *self, const batchrun_value *words, size_t count, bool counts)
{
    short_word shorts[CACHE_BATCH];
    uint32_t firsts[CACHE_BATCH], pending[CACHE_BATCH];
    const short_word *const slots = self->slots;
    uint64_t *const repeats = self->repeats;
    const size_t bucket_count = self->bucket_count;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        shorts[i] = short_word_of(&words[i]);
        firsts[i] = first_slot(shorts[i], bucket_count);
        __builtin_prefetch(&slots[firsts[i]]);
        if (counts)
            __builtin_prefetch(&repeats[firsts[i]]);
    }
    size_t pending_count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const bool missed = differ(&slots[firsts[i]], &shorts[i]);
        pending[pending_count] = (uint32_t)i;
        pending_count += missed;
        if (counts)
            repeats[firsts[i]] += !missed;
    }
    batchrun_slice longs[CACHE_BATCH];
    size_t long_count = 0;
    for (size_t next = 0; next < pending_count; next++) {
        const size_t i = pending[next];
        if (words[i].size >= LONG_KEY)
            longs[long_count++] = (batchrun_slice){words[i].text, words[i].size};
        else if (!add_short(self, &shorts[i], firsts[i], words[i].size, counts))
            return false;
    }
    return !long_count || long_cache_add(&self->longs, longs, long_count, &self->misses);
}

/* Starting empty costs little, as the table held a fraction of what it will. */
static bool grow(word_cache *self)
{
    if (!drain_slots(self))
        return false;
    memset(self->slots, 0, self->bucket_count * WAYS * sizeof(short_word));
    self->bucket_count = size_min(self->bucket_count * GROWTH, self->most_buckets);
    self->learned = 0;
    if (self->bucket_count >= HUGE_BUCKETS)
        region_prefer_huge(self->slots, (size_t)((char *)self->longs.slots - (char *)self->slots));
    return true;
}

static bool adapt(word_cache *self)
{
    bool may_grow = self->bucket_count < TRIAL_BUCKETS;
    if (self->seen >= WINDOW) {
        const bool useless = self->seen - self->misses < self->seen / USELESS;
        self->bypass = useless ? BYPASS : 0;
        self->seen = self->misses = 0;
        may_grow |= !useless;
    }
    const bool crowded = self->learned > self->bucket_count;
    return !may_grow || !crowded || self->bucket_count == self->most_buckets || grow(self);
}

bool word_cache_add(word_cache *self, const batchrun_value *words, size_t count)
{
    if (self->bypass) {
        self->bypass -= size_min(self->bypass, count);
        return key_log_add_all(self->log, words, count);
    }
    for (size_t done = 0; done < count; done += CACHE_BATCH) {
        const size_t part = size_min(count - done, CACHE_BATCH);
        if (!(self->repeats ? add_batch(self, words + done, part, true)
                            : add_batch(self, words + done, part, false)))
            return false;
    }
    self->seen += count;
    return adapt(self);
}
