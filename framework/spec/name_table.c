#include "spec/name_table.h"

#include "base/digest.h"

#include <string.h>

struct name_slot {
    const char *name;
    size_t number;
};

static struct name_slot *find_slot(const name_table *table, const char *name)
{
    for (size_t at = digest_text(0, name);; at++) {
        struct name_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->name || strcmp(slot->name, name) == 0)
            return slot;
    }
}

static void grow(arena *pool, name_table *table)
{
    const name_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 8;
    table->slots = ARENA_NEW(pool, struct name_slot, table->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].name)
            *find_slot(table, old.slots[i].name) = old.slots[i];
}

void name_table_set(arena *pool, name_table *table, const char *name, size_t number)
{
    if (table->count >= table->capacity / 2)
        grow(pool, table);
    struct name_slot *slot = find_slot(table, name);
    table->count += !slot->name;
    *slot = (struct name_slot){name, number};
}

ptrdiff_t name_table_get(const name_table *table, const char *name)
{
    const struct name_slot *slot = table->count ? find_slot(table, name) : NULL;
    return slot && slot->name ? (ptrdiff_t)slot->number : -1;
}
