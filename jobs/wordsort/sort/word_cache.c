/* Short words lie in buckets of one cache line. A word that is found moves one place forward, and
 * a new one takes the first free place or the last, so the frequent words come to be first.
 * A probe settles the words of a batch that are found there, and this file deals with the rest. */
#include "wordsort/sort/word_cache.h"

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

static size_t bucket_size(bool counts)
{
    return CACHE_WAYS * (sizeof(short_word) + (counts ? sizeof(uint64_t) : 0));
}

/* A small table lies at the end of the memory. At the start, its pages would keep those of a large
 * table from being huge. */
static void place_table(word_cache *self, size_t bucket_count)
{
    const bool counts = self->log->writer.style.counts;
    const size_t most = self->most_buckets * bucket_size(counts);
    char *table = self->memory;
    if (bucket_count < HUGE_BUCKETS)
        table += most - bucket_count * bucket_size(counts);
    else
        region_prefer_huge(table, most);
    self->table.bucket_count = bucket_count;
    self->table.slots = (short_word *)table;
    self->repeats = counts ? (uint64_t *)(self->table.slots + bucket_count * CACHE_WAYS) : NULL;
    self->learned = 0;
}

void word_cache_init(word_cache *self, key_log *log, void *memory, size_t size)
{
    const size_t each = bucket_size(log->writer.style.counts);
    const size_t most_buckets =
        size_min(size / 4 * 3 / each, MOST_BUCKETS) / FIRST_BUCKETS * FIRST_BUCKETS;
    *self = (word_cache){.log = log, .memory = memory, .most_buckets = most_buckets};
    self->probe = cache_probe_for(cpu_best_level());
    place_table(self, FIRST_BUCKETS);
    const size_t taken = most_buckets * each;
    long_cache_init(&self->longs, log, self->memory + taken, size - taken);
}

static bool drain_slot(word_cache *self, size_t slot)
{
    const uint64_t repeats = self->repeats[slot];
    const char *const bytes = (const char *)&self->table.slots[slot];
    self->repeats[slot] = 0;
    return key_log_add(self->log, (batchrun_slice){bytes, (size_t)bytes[LONG_KEY - 1] - 1},
                       repeats);
}

static bool drain_slots(word_cache *self)
{
    for (size_t slot = 0; self->repeats && slot < self->table.bucket_count * CACHE_WAYS; slot++)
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
    const short_word word = self->table.slots[slot];
    self->table.slots[slot] = self->table.slots[slot - 1];
    self->table.slots[slot - 1] = word;
    if (counts) {
        const uint64_t repeats = self->repeats[slot];
        self->repeats[slot] = self->repeats[slot - 1];
        self->repeats[slot - 1] = repeats;
    }
}

HOT_INLINE bool add_short(word_cache *self, const short_word *word, size_t first, size_t size,
                          bool counts)
{
    const short_word *const bucket = &self->table.slots[first];
    unsigned matches = 0, taken = 0;
#pragma GCC unroll 4
    for (unsigned way = 0; way < CACHE_WAYS; way++) {
        matches |= (unsigned)!short_words_differ(&bucket[way], word) << way;
        taken += way < CACHE_WAYS - 1 && bucket[way].halves[1];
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
    self->table.slots[slot] = *word;
    self->learned++;
    self->misses++;
    return key_log_add(self->log, (batchrun_slice){(const char *)word, size}, 1);
}

static void count_found(uint64_t *repeats, const probe_result *probe, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        repeats[probe->firsts[i]]++;
    for (size_t i = 0; i < probe->absent_count; i++)
        repeats[probe->firsts[probe->absent[i]]]--;
}

HOT_INLINE bool add_batch(word_cache *self, const batchrun_value *words, size_t count, bool counts)
{
    probe_result probe;
    self->probe(self->table, words, count, &probe);
    if (counts)
        count_found(self->repeats, &probe, count);
    batchrun_slice longs[CACHE_BATCH];
    size_t long_count = 0;
    for (size_t next = 0; next < probe.absent_count; next++) {
        const size_t i = probe.absent[next];
        if (words[i].size >= LONG_KEY)
            longs[long_count++] = (batchrun_slice){words[i].text, words[i].size};
        else if (!add_short(self, &probe.shorts[i], probe.firsts[i], words[i].size, counts))
            return false;
    }
    return !long_count || long_cache_add(&self->longs, longs, long_count, &self->misses);
}

/* Starting empty costs little, as the table held a fraction of what it will. */
static bool grow(word_cache *self)
{
    if (!drain_slots(self))
        return false;
    memset(self->table.slots, 0, self->table.bucket_count * CACHE_WAYS * sizeof(short_word));
    place_table(self, size_min(self->table.bucket_count * GROWTH, self->most_buckets));
    return true;
}

static bool adapt(word_cache *self)
{
    bool may_grow = self->table.bucket_count < TRIAL_BUCKETS;
    if (self->seen >= WINDOW) {
        const bool useless = self->seen - self->misses < self->seen / USELESS;
        self->bypass = useless ? BYPASS : 0;
        self->seen = self->misses = 0;
        may_grow |= !useless;
    }
    const bool crowded = self->learned > self->table.bucket_count;
    return !may_grow || !crowded || self->table.bucket_count == self->most_buckets || grow(self);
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
