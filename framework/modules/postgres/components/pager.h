/* Reads a table or query in the order of its key, a page at a time, with no lock between pages. */
#pragma once

#include "base/buffer.h"
#include "modules/postgres/components/session.h"
#include "modules/postgres/components/statement.h"

typedef struct {
    uint32_t offset; /* of its text, which ends with NUL */
    int32_t size;    /* -1 for NULL */
} text_cell;

/* Zeroed, it is empty. */
typedef struct {
    buffer cells, bytes;
    size_t rows;
} text_page;

/* Keys are spelled as SQL, as in `'2027-01-02', 7`, and end with a NUL; an empty buffer is no key.
 */
typedef struct {
    numbered_statement source; /* what follows FROM */
    batchrun_list key;
    batchrun_list names; /* of the columns */
    Oid *types;
    size_t *key_columns;
    const char *order; /* the key's columns, spelled for SQL */
    buffer after;      /* the last key that was read */
    buffer last;       /* the greatest to read; none if there is nothing to read */
    size_t fitting;    /* how many rows have lately filled a page */
} key_pager;

/* Given the source and key, finds the columns, which last as long as `pool`. */
bool key_pager_describe(session *server, key_pager *self, arena *pool);
/* Sets `last` to the greatest key there is now, if that is beyond `after`. Refuses null keys.
 * If all keys are below `after`, source_drop_mark decides. */
bool key_pager_fix_bound(session *server, key_pager *self);
/* Fills `rows` with the next page, of at most `limit` rows unless that is 0 or keys tie. */
bool key_pager_next(session *server, key_pager *self, size_t limit, text_page *rows, bool *ended);
/* Sets `end` to the last key of the first of `parts` about equal parts of what is left. `*size`,
 * the rows in a part, is counted if it is 0. */
bool key_pager_find_part(session *server, const key_pager *self, size_t parts, int64_t *size,
                         buffer *end);

void key_pager_spell_key(const key_pager *self, const text_page *rows, size_t row, buffer *out);

static inline const text_cell *key_pager_row(const key_pager *self, const text_page *rows,
                                             size_t row)
{
    return (const text_cell *)rows->cells.data + row * self->names.count;
}

static inline void text_page_free(text_page *rows)
{
    buffer_free(&rows->cells);
    buffer_free(&rows->bytes);
}
