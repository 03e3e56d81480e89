/* Finds, again and again, the cursor with the least key: a tree whose nodes hold the losers. */
#pragma once

#include "wordsort/sort/run_cursor.h"

typedef struct {
    run_source source;
    run_cursor *cursors;
    size_t leaves;
    /* Node 0 is the winner. Prefixes are copied here, so that a replay waits for no load. */
    uint64_t highs[FAN_IN], lows[FAN_IN], runs[FAN_IN];
} tournament;

/* The memory that a tournament needs for its cursors, with this reach. */
size_t tournament_room(size_t run_count, size_t reach);
/* Lays out a cursor for each run of the group, of which there is at least one, in the caller's
 * memory. Open them, and then start. */
void tournament_init(tournament *self, run_source source, void *memory, size_t reach);
void tournament_start(tournament *self);

HOT_INLINE run_cursor *tournament_winner(const tournament *self)
{
    return &self->cursors[self->runs[0]];
}

HOT_INLINE key_prefix tournament_prefix(const tournament *self, size_t node)
{
    return (key_prefix)self->highs[node] << 64 | self->lows[node];
}

/* Masks, since a compiler would branch here, and the outcome is a coin toss. */
HOT_INLINE void swap_if(uint64_t mask, uint64_t *held, uint64_t *node)
{
    const uint64_t difference = (*held ^ *node) & mask;
    *node ^= difference;
    *held ^= difference;
}

/* Finds the new winner after the old one's cursor has moved on to this prefix. */
HOT_INLINE void tournament_replay(tournament *self, key_prefix prefix)
{
    uint64_t high = (uint64_t)(prefix >> 64), low = (uint64_t)prefix, run = self->runs[0];
    for (size_t node = (self->leaves + run) / 2; node > 0; node /= 2) {
        const uint64_t node_high = self->highs[node], node_low = self->lows[node];
        uint64_t loses =
            -(uint64_t)(tournament_prefix(self, node) < ((key_prefix)high << 64 | low));
        const bool long_tie = !((high ^ node_high) | (low ^ node_low) | ((uint8_t)low ^ LONG_KEY));
        if (RARELY(long_tie))
            loses =
                -(uint64_t)(key_compare_long(&self->source, &self->cursors[self->runs[node]].key,
                                             &self->cursors[run].key) < 0);
        swap_if(loses, &high, &self->highs[node]);
        swap_if(loses, &low, &self->lows[node]);
        swap_if(loses, &run, &self->runs[node]);
    }
    self->highs[0] = high;
    self->lows[0] = low;
    self->runs[0] = run;
}
