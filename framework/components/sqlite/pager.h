/* Reads a table or query in the order of its key, a page at a time, with no lock between pages. */
#pragma once

#include "components/sqlite/connection.h"
#include "components/sqlite/page.h"

/* Keys are spelled as by page_spell_key and end with a NUL; an empty buffer is no key. */
typedef struct {
    const char *source; /* what follows FROM */
    batchrun_list key;
    cpu_level level;
    buffer after; /* the last key that was read */
    buffer last;  /* the greatest to read; none if there is nothing to read */
    size_t width; /* of a page's rows: the key, then the fields */
} pager;

/* Sets `width`, and gives the fields' names, which last as long as `pool`. */
bool pager_describe(connection *link, pager *self, arena *pool, batchrun_list *names);
/* Sets `last` to the greatest key there is now, if that is beyond `after`. Refuses null keys.
 * If all keys are below `after`, source_drop_mark decides. */
bool pager_fix_bound(connection *link, pager *self);
/* Counts the rows from `after` to `last`. */
bool pager_count(connection *link, const pager *self, uint64_t *rows);
/* Moves `after` past this many rows, and those that tie with the last of them; at most to `last`.
 */
bool pager_skip(connection *link, pager *self, uint64_t rows);
/* Fills `rows` with the next page, of at most `limit` rows unless that is 0 or keys tie. */
bool pager_next(connection *link, pager *self, size_t limit, page *rows, bool *ended);
