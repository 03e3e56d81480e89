/* The columns of a writer whose output is a table. They are its `fields` option, or else all that
 * the schema has if it has no others, or else the fields of the first record that reaches it. In
 * the last two cases a record with another field is a bad one, and one that lacks a field gets
 * null. */
#pragma once

#include "components/records/fields.h"

#include "base/pack.h"

#include <stdatomic.h>

/* Part of a writer's state. */
typedef struct {
    batchrun_list asked; /* the option */
    batchrun_list names; /* for write and finish, and for process after `layout_pick` */
    struct layout_state *state;
} layout;

/* clang-format off */
#define LAYOUT_OPTION(at)                                                                          \
    {"fields", BATCHRUN_TEXTS, (at) + offsetof(layout, asked),                                     \
     .help = "The fields to write, in order; all of them if not set"}
/* clang-format on */

bool layout_check(batchrun_context *context, layout *table);
/* `saved` is at what `layout_save` gave, or is empty. */
void layout_open(layout *table, unpacker *saved);
void layout_save(const layout *table, buffer *out);
/* For process, with empty batches too. As `fields_pick`, for the layout's names. NULL if there is
 * nothing to write. */
batchrun_value *const *layout_pick(batchrun_context *context, layout *table, field_picker *picker,
                                   batchrun_batch *batch);
/* For finish: if no record came, takes the names from the first empty batch or from the schema. */
void layout_finish(batchrun_context *context, layout *table);
void layout_close(layout *table);
