/* One worker's table of the paths that occur in records, such as customer.name. Each is kept once,
 * so that comparing two is comparing pointers. A zeroed table is ready for `xml_paths_clear`. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

#define XML_MOST_PATHS 4096 /* in one record */
#define XML_MOST_PATH_BYTES 1000

typedef struct xml_path {
    const char *name; /* with a NUL and padding */
    size_t size;
    size_t column; /* its place among the declared columns, from 1; or 0 */
    bool listed;   /* it is always an array */

    /* For the record that is being read. */
    uint64_t seen_in, placed_in; /* the record's number */
    uint32_t latest;             /* its last node there */

    struct xml_path *chain;
    /* What was looked up after it the last time, which records of one shape make a good guess. */
    struct xml_path *follower;
    const struct xml_path *parent;
} xml_path;

typedef struct {
    arena pool;
    xml_path *buckets[2 * XML_MOST_PATHS];
    size_t count;
    xml_path record; /* the parent of the outermost, with an empty name */
    xml_path *previous;
} xml_paths;

void xml_paths_clear(xml_paths *table);
/* NULL if it would be too long. */
xml_path *xml_paths_find(xml_paths *table, const xml_path *parent, batchrun_slice name);

/* The last part of a path, as it was given to `xml_paths_find`. */
static inline batchrun_slice xml_path_step(const xml_path *path, const xml_path *parent)
{
    const size_t before = parent->size ? parent->size + 1 : 0;
    return (batchrun_slice){path->name + before, path->size - before};
}
