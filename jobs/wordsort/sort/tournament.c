#include "wordsort/sort/tournament.h"

size_t tournament_room(size_t run_count, size_t reach)
{
    const size_t line = 64;
    return (run_count * (sizeof(run_cursor) + cursor_room(reach)) + line - 1) / line * line;
}

void tournament_init(tournament *self, run_source source, void *memory, size_t reach)
{
    const size_t run_count = source.group->run_count;
    self->source = source;
    self->cursors = memory;
    /* With a power of two, every replay takes the same number of steps. */
    for (self->leaves = 1; self->leaves < run_count;)
        self->leaves *= 2;
    for (size_t run = 0; run < run_count; run++) {
        self->cursors[run].bytes = (char *)(self->cursors + run_count) + run * cursor_room(reach);
        self->cursors[run].reach = reach;
    }
}

static void place(tournament *self, size_t node, size_t run)
{
    const bool real = run < self->source.group->run_count;
    const key_prefix prefix = real ? self->cursors[run].key.prefix : PREFIX_END;
    self->highs[node] = (uint64_t)(prefix >> 64);
    self->lows[node] = (uint64_t)prefix;
    self->runs[node] = real ? run : 0;
}

/* Returns the winner below a node. A leaf without a run never wins. */
static size_t play(tournament *self, size_t node)
{
    if (node >= self->leaves)
        return node - self->leaves;
    const size_t left = play(self, 2 * node), right = play(self, 2 * node + 1);
    const bool right_wins =
        right < self->source.group->run_count &&
        key_below(&self->source, &self->cursors[right].key, &self->cursors[left].key);
    place(self, node, right_wins ? left : right);
    return right_wins ? right : left;
}

void tournament_start(tournament *self)
{
    place(self, 0, play(self, 1));
}
