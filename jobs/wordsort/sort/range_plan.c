#include "wordsort/sort/key_range.h"

void range_cut_first(range_cut *cut, const run_group *group)
{
    cut->bound = 0;
    for (size_t run = 0; run < group->run_count; run++)
        cut->before[run] = cut->after[run] = group->starts[run];
}

void range_cut_last(range_cut *cut, const run_group *group)
{
    for (size_t run = 0; run < group->run_count; run++)
        cut->before[run] = cut->after[run] = group->starts[run + 1];
}

uint64_t range_cut_bytes(const range_cut *cut, const run_group *group)
{
    uint64_t bytes = 0;
    for (size_t run = 0; run < group->run_count; run++)
        bytes += cut->after[run] - group->starts[run];
    return bytes;
}

bool range_cut_is_last(const range_cut *cut, const run_group *group)
{
    return range_cut_bytes(cut, group) == group->starts[group->run_count];
}

bool planner_open(range_planner *self, run_source source, void *memory, const range_cut *from)
{
    tournament *const heads = &self->heads;
    tournament_init(heads, source, memory, FIRST_KEY);
    for (size_t run = 0; run < source.group->run_count; run++)
        cursor_open(&heads->cursors[run], &heads->source, from->after[run],
                    source.group->starts[run + 1]);
    tournament_start(heads);
    self->cut = *from;
    self->cut.bound = heads->runs[0];
    return !heads->source.failed;
}

bool planner_advance(range_planner *self, batchrun_context *context, size_t weight)
{
    tournament *const heads = &self->heads;
    heads->source.context = context;
    for (size_t taken = 0; tournament_prefix(heads, 0) != PREFIX_END;) {
        run_cursor *const least = tournament_winner(heads);
        if (taken && taken + least->weight > weight)
            break;
        taken += least->weight;
        self->cut.before[heads->runs[0]] = least->block;
        self->cut.after[heads->runs[0]] = least->next_block;
        cursor_next_block(least, &heads->source);
        tournament_replay(heads, least->key.prefix);
    }
    self->cut.bound = heads->runs[0];
    return !heads->source.failed;
}

bool planner_skip(range_planner *self, void *memory, const run_key *floor)
{
    run_source *const source = &self->heads.source;
    range_cut reached = self->cut;
    while (key_below(source, planner_key(self), floor)) {
        reached = self->cut;
        if (!planner_advance(self, source->context, 0))
            return false;
    }
    return planner_open(self, *source, memory, &reached);
}

/* Beside its own blocks, a range gets keys from the block of each run that straddles its start.
 * Such a block holds a giant only if that is the range's first key. */
size_t range_room(const run_group *group, size_t weight)
{
    const size_t heaviest = group->longest + ENCODER_STEP;
    const size_t records = size_max(weight, heaviest) + group->run_count * BLOCK_WEIGHT + heaviest;
    const size_t block_headers = records / KEY_HEAD * 2 * BLOCK_HEADER;
    return records + block_headers + 2 * ENCODER_STEP;
}
