/* Rows copied out of a query, so that they outlast its lock; and keys, spelled as text. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

#include <sqlite3.h>

typedef struct {
    union {
        int64_t integer;
        double real;
        size_t offset; /* of a text or blob, in the page's bytes */
    };
    uint32_t size;
    int type; /* SQLITE_NULL and so on */
} page_cell;

/* Zeroed, it is empty. */
typedef struct {
    buffer cells, bytes;
    size_t rows, width;
} page;

void page_add_row(page *rows, sqlite3_stmt *statement);
void page_clear(page *rows);
void page_free(page *rows);

static inline const page_cell *page_row(const page *rows, size_t row)
{
    return (const page_cell *)rows->cells.data + row * rows->width;
}

static inline size_t page_size(const page *rows)
{
    return rows->cells.size + rows->bytes.size;
}

/* Points into the page. Returns NULL, or what the cell holds that no record can. */
const char *page_value(const page *rows, cpu_level level, const page_cell *cell,
                       batchrun_value *value);

/* A row's key is its first `count` cells. This is false only if the keys of two rows differ under
 * every collation. */
bool page_keys_may_tie(const page *rows, size_t first, size_t second, size_t count);
/* Adds a key as valid UTF-8, as in `'2027-01-02', 7`. No two keys are spelled alike. */
void page_spell_key(const page *rows, cpu_level level, size_t row, size_t count, buffer *out);
/* Binds the parts of a spelled key to the parameters NAME0, NAME1 and so on. */
void page_bind_key(sqlite3_stmt *statement, const char *name, const char *spelled);
