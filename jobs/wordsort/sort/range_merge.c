#include "wordsort/sort/key_range.h"

#include "wordsort/sort/collation.h"

typedef struct {
    tournament runs;
    run_key upper;        /* the least key above the range */
    block_encoder output; /* lines use only its `at` */
    const char *limit;    /* a step of the encoder may start up to here */
    uint64_t keys;
} range_merger;

static void read_bound(run_source *source, const range_cut *cut, run_key *key)
{
    char bytes[LONG_KEY + FIRST_KEY + BATCHRUN_PADDING] = {0};
    run_cursor cursor = {.bytes = bytes, .reach = FIRST_KEY};
    cursor_open(&cursor, source, cut->after[cut->bound], source->group->starts[cut->bound + 1]);
    key_copy(key, &cursor.key);
}

static void open_runs(tournament *runs, const key_range *range)
{
    run_source *const source = &runs->source;
    const bool counts = source->group->style.counts;
    run_key lower;
    read_bound(source, range->from, &lower);
    if (range->bounds && key_below(source, &lower, &range->bounds->floor))
        key_copy(&lower, &range->bounds->floor);
    for (size_t run = 0; run < source->group->run_count; run++) {
        run_cursor *const cursor = &runs->cursors[run];
        cursor_open(cursor, source, range->from->before[run], range->to->after[run]);
        while (key_below(source, &cursor->key, &lower))
            cursor_next(cursor, source, counts);
    }
    tournament_start(runs);
}

/* Moves the winner on, and returns the count that it had. */
HOT_INLINE uint64_t take_winner(tournament *runs, bool counts)
{
    run_cursor *const winner = tournament_winner(runs);
    const uint64_t count = counts ? winner->count : 0;
    tournament_replay(runs, cursor_next(winner, &runs->source, counts));
    return count;
}

static char *put_count(char *at, uint64_t count)
{
    *at++ = '\t';
    for (uint64_t rest = count; rest >= 10; rest /= 10)
        at++;
    char *const end = at + 1;
    do
        *at-- = (char)('0' + count % 10);
    while (count /= 10);
    return end;
}

/* Makes a line of the key that lies at the output's end. */
HOT_INLINE void end_line(range_merger *self, size_t size, uint64_t count, bool counts)
{
    char *at = self->output.at;
    at += self->runs.source.group->style.dictionary ? collation_word(at, size) : size;
    if (counts)
        at = put_count(at, count);
    *at++ = '\n';
    self->output.at = at;
}

HOT_INLINE void merge_short(range_merger *self, key_prefix prefix, bool lines, bool counts)
{
    uint64_t count = 0;
    do
        count += take_winner(&self->runs, counts);
    while (tournament_prefix(&self->runs, 0) == prefix);
    if (lines) {
        prefix_store(self->output.at, prefix);
        end_line(self, prefix_size(prefix), count, counts);
    } else {
        encode_short(&self->output, prefix, count);
    }
}

static void put_long(range_merger *self, const run_key *key, uint64_t count)
{
    run_source *const source = &self->runs.source;
    if (key->size > KEY_HEAD && (ptrdiff_t)key->size > self->limit - self->output.at) {
        source_damaged(source);
    } else if (source->group->last) {
        key_read(source, key, self->output.at);
        end_line(self, key->size, count, self->output.counts);
    } else if (key->size <= KEY_HEAD) {
        encode_long(&self->output, key->head, key->size, count);
    } else {
        encode_giant(&self->output, key->size, count);
        key_read(source, key, self->output.at);
        self->output.at += key->size;
    }
}

/* Returns false if the winner lies above the range. */
static bool merge_long(range_merger *self)
{
    tournament *const runs = &self->runs;
    if (!key_below(&runs->source, &tournament_winner(runs)->key, &self->upper))
        return false;
    run_key key;
    key_copy(&key, &tournament_winner(runs)->key);
    uint64_t count = 0;
    do
        count += take_winner(runs, self->output.counts);
    while (tournament_prefix(runs, 0) == key.prefix &&
           tournament_winner(runs)->key.size == key.size &&
           key_compare_long(&runs->source, &tournament_winner(runs)->key, &key) == 0);
    put_long(self, &key, count);
    return true;
}

HOT_INLINE void merge_keys(range_merger *self, bool lines, bool counts)
{
    for (; self->output.at <= self->limit; self->keys++) {
        const key_prefix prefix = tournament_prefix(&self->runs, 0);
        if (RARELY(prefix_size(prefix) == LONG_KEY)) {
            if (!merge_long(self))
                return;
        } else if (prefix < self->upper.prefix) {
            merge_short(self, prefix, lines, counts);
        } else {
            return;
        }
    }
    source_damaged(&self->runs.source); /* the blocks held more than their weights said */
}

bool range_merge(key_range *range, run_source source, void *memory)
{
    const bool counts = source.group->style.counts;
    range_merger self = {
        .output = {.at = range->bytes, .counts = counts},
        .limit = range->bytes + range->room - ENCODER_STEP,
    };
    tournament_init(&self.runs, source, memory, WHOLE_BLOCK);
    read_bound(&self.runs.source, range->to, &self.upper);
    if (range->bounds && key_below(&self.runs.source, &range->bounds->ceiling, &self.upper))
        key_copy(&self.upper, &range->bounds->ceiling);
    open_runs(&self.runs, range);
    /* Constants let the compiler make a loop for each case. */
    if (source.group->last)
        counts ? merge_keys(&self, true, true) : merge_keys(&self, true, false);
    else
        counts ? merge_keys(&self, false, true) : merge_keys(&self, false, false);
    encoder_end_block(&self.output);
    range->size = (size_t)(self.output.at - range->bytes);
    range->keys = self.keys;
    return !self.runs.source.failed;
}
