#include "wordsort/sort/key_share.h"

#include <stdlib.h>

/* A giant would not do as a bound: it is known by its address, which holds only in one group. */
static bool is_giant(const run_key *key)
{
    return key->prefix != PREFIX_END && prefix_size(key->prefix) == LONG_KEY &&
           key->size > KEY_HEAD;
}

static bool walk_to(range_planner *planner, uint64_t bytes, run_key *key)
{
    const run_source *const source = &planner->heads.source;
    while (range_cut_bytes(&planner->cut, source->group) < bytes || is_giant(planner_key(planner)))
        if (!planner_advance(planner, source->context, 0))
            return false;
    key_copy(key, planner_key(planner));
    return true;
}

bool key_share_find(key_bounds *bounds, run_source source, size_t number, size_t count)
{
    const run_group *const group = source.group;
    *bounds = (key_bounds){.ceiling.prefix = PREFIX_END};
    if (!group->run_count)
        return true;
    const uint64_t total = group->starts[group->run_count];
    void *const memory = memory_zeroed(1, tournament_room(group->run_count, FIRST_KEY));
    range_planner planner;
    range_cut first;
    range_cut_first(&first, group);
    const bool ok =
        planner_open(&planner, source, memory, &first) &&
        (number == 0 || walk_to(&planner, total * number / count, &bounds->floor)) &&
        (number + 1 == count || walk_to(&planner, total * (number + 1) / count, &bounds->ceiling));
    free(memory);
    return ok;
}

static void save_key(const run_key *key, buffer *out)
{
    pack_number(out, (uint64_t)(key->prefix >> 64));
    pack_number(out, (uint64_t)key->prefix);
    pack_bytes(out, (batchrun_slice){key->head, size_min(key->size, KEY_HEAD)});
}

static void restore_key(run_key *key, unpacker *saved)
{
    *key = (run_key){.prefix = (key_prefix)unpack_number(saved) << 64};
    key->prefix |= unpack_number(saved);
    const batchrun_slice head = unpack_bytes(saved);
    key->size = size_min(head.size, KEY_HEAD);
    if (key->size)
        memcpy(key->head, head.data, key->size);
}

void key_share_save(const key_bounds *bounds, buffer *out)
{
    save_key(&bounds->floor, out);
    save_key(&bounds->ceiling, out);
}

void key_share_restore(key_bounds *bounds, unpacker *saved)
{
    restore_key(&bounds->floor, saved);
    restore_key(&bounds->ceiling, saved);
}
