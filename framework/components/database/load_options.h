/* What a writer is to do with a database, whichever kind that is. */
#pragma once

#include "components/records/layout.h"

typedef enum { LOAD_INSERT, LOAD_UPSERT, LOAD_REPLACE } load_mode;
extern const char *const load_modes[];

typedef struct {
    const char *table;
    int mode; /* a load_mode */
    batchrun_list key;
    layout fields;
    const char *sql;
} load_options;

/* clang-format off */
#define LOAD_OPTIONS(at)                                                                           \
    {"table", BATCHRUN_TEXT, (at) + offsetof(load_options, table),                                 \
     .help = "The table, which is created if it is missing"},                                      \
    {"mode", BATCHRUN_CHOICE, (at) + offsetof(load_options, mode), .fallback = "insert",           \
     .choices = load_modes,                                                                        \
     .help = "Add rows, add or update them by key, or replace all rows when the step ends"},       \
    {"key", BATCHRUN_TEXTS, (at) + offsetof(load_options, key),                                    \
     .help = "The fields that identify a row; the primary key of a new table"},                    \
    LAYOUT_OPTION((at) + offsetof(load_options, fields)),                                          \
    {"sql", BATCHRUN_TEXT, (at) + offsetof(load_options, sql), .references = BATCHRUN_SQL,         \
     .help = "In place of a table: statements to run for each record, with its fields as :name"}
/* clang-format on */

/* Also checks the layout of a table, and declares the mode's traits. */
bool load_check(batchrun_context *context, load_options *load);
/* Each is for the writer's function of that name, and keeps the layout of a table. */
void load_open(load_options *load, batchrun_slice saved);
bool load_save(batchrun_context *context, const load_options *load);
void load_close(load_options *load);

bool load_is_key(const load_options *load, const char *field);
/* Once the layout has its names: fails if a key is not among them. */
bool load_require_keys(batchrun_context *context, const load_options *load);
/* The first record that is kept, which alone decides the types of a new table, so that they do not
 * depend on where batches end. The batch's count if there is none. */
size_t load_first_kept(const batchrun_batch *batch);
/* Rejects the records whose key is null in any part, or blank in all. `columns` are the layout's.
 */
void load_reject_missing_keys(batchrun_context *context, const load_options *load,
                              batchrun_batch *batch, batchrun_value *const *columns);
