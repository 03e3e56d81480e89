#include "components/readers/xml/paths.h"

#include "base/memory.h"
#include "components/readers/xml/markup.h"

#include <xxhash.h>

void xml_paths_clear(xml_paths *table)
{
    arena_free(&table->pool);
    memset(table, 0, sizeof *table);
    table->record.name = "";
    table->previous = &table->record;
}

static xml_path *look_up(xml_paths *table, const xml_path *parent, batchrun_slice name)
{
    char whole[XML_MOST_PATH_BYTES + 1];
    const size_t before = parent->size ? parent->size + 1 : 0;
    const batchrun_slice wanted = {whole, before + name.size};
    if (wanted.size > XML_MOST_PATH_BYTES)
        return NULL;
    memcpy(whole, parent->name, parent->size);
    whole[parent->size] = '.';
    memcpy(whole + before, name.data, name.size);
    xml_path **link = &table->buckets[XXH3_64bits(whole, wanted.size) % COUNT_OF(table->buckets)];
    while (*link && !xml_same_name((batchrun_slice){(*link)->name, (*link)->size}, wanted))
        link = &(*link)->chain;
    if (!*link) {
        *link = ARENA_NEW(&table->pool, xml_path, 1);
        char *const copy = ARENA_NEW(&table->pool, char, wanted.size + BATCHRUN_PADDING);
        **link = (xml_path){.name = memcpy(copy, whole, wanted.size), .size = wanted.size};
        table->count++;
    }
    (*link)->parent = parent;
    return *link;
}

xml_path *xml_paths_find(xml_paths *table, const xml_path *parent, batchrun_slice name)
{
    xml_path *path = table->previous->follower;
    if (!path || path->parent != parent || !xml_same_name(xml_path_step(path, parent), name))
        path = look_up(table, parent, name);
    if (path) {
        table->previous->follower = path;
        table->previous = path;
    }
    return path;
}
