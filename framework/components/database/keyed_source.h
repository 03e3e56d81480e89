/* What readers that page by key share: their options, their range of keys and their mark. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "components/database/script.h"

#include <stddef.h>

/* The size at which a page is full, and that to which rows whose keys tie may take it. */
#define SOURCE_PAGE_BYTES MIB
#define SOURCE_MOST_PAGE_BYTES (8 * MIB)

typedef struct {
    const char *query, *table;
    batchrun_list key;
    bool incremental;
} source_options;

/* clang-format off */
#define SOURCE_OPTIONS(at, usual_key)                                                              \
    {"query", BATCHRUN_TEXT, (at) + offsetof(source_options, query), .references = BATCHRUN_SQL,   \
     .help = "A SELECT, with the job's parameters as :name"},                                      \
    {"table", BATCHRUN_TEXT, (at) + offsetof(source_options, table),                               \
     .help = "In place of a query: a table or view to read whole"},                                \
    {"key", BATCHRUN_TEXTS, (at) + offsetof(source_options, key),                                  \
     .help = "The columns by which rows are ordered and paged; " usual_key " if not set"},         \
    {"incremental", BATCHRUN_BOOL, (at) + offsetof(source_options, incremental),                   \
     .fallback = "false",                                                                          \
     .help = "Read only the keys beyond the greatest that the last completed instance read"}
/* clang-format on */

/* Also declares the reader's schema, traits and memory. */
bool source_check(batchrun_context *context, sql_dialect dialect, sql_splitter *next_statement,
                  const source_options *source);
/* What starts each origin, as in "day, id = ". */
const char *source_key_label(arena *pool, batchrun_list key);
/* What a mark is about: the texts of `facts`, which end with NULL, and the query's parameters. */
const char *source_scope(batchrun_context *context, arena *pool, sql_dialect dialect,
                         const source_options *source, const char *const *facts);

/* A key is spelled as text and ends with a NUL; an empty buffer is no key. */
void source_save_range(batchrun_context *context, const buffer *after, const buffer *last);
/* Takes both keys from `saved`. If that is empty, `after` gets the mark, if there is one. */
bool source_open_range(batchrun_context *context, const source_options *source, const char *scope,
                       batchrun_slice saved, buffer *after, buffer *last);
/* For a source whose greatest key, `last`, is below the mark in `after`, as when its table was made
 * anew. Fails, unless the run is forced: then it drops the mark. */
bool source_drop_mark(batchrun_context *context, buffer *after, const buffer *last);
/* For finish. */
void source_leave_mark(batchrun_context *context, const source_options *source, const char *scope,
                       const buffer *after);

/* Sets the values and origins of a batch from the worker's page, starting at row `first`. */
typedef void source_filler(batchrun_context *context, batchrun_batch *batch, size_t first);
/* For parse: emits a page of this many rows, in at least one batch. */
bool source_emit(batchrun_context *context, batchrun_list names, size_t rows, source_filler *fill);
/* Adds the key of a row of the worker's page. */
typedef void source_key_speller(batchrun_context *context, size_t row, buffer *out);
/* For a filler: the label and key of each of `count` rows, in the worker's scratch memory. */
const batchrun_origin *source_origins(batchrun_context *context, const char *label,
                                      source_key_speller *spell, size_t first, size_t count);

/* Each fails, and returns false. `place` names the database. */
bool source_refuse_ties(batchrun_context *context, const char *place, const char *key);
bool source_refuse_new_columns(batchrun_context *context, const char *place);
