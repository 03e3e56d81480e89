/* Finding a batch's fields by name. */
#pragma once

#include <batchrun/plugin.h>

/* -1 if there is none. */
ptrdiff_t fields_find(const batchrun_batch *batch, const char *name);
/* NULL if there is none. */
const batchrun_column *fields_find_column(const batchrun_schema *schema, const char *name);
/* How many of the batch's fields are not hidden. */
size_t fields_count_visible(const batchrun_batch *batch);

/* For check, in a component that names a field: fails, with the nearest name, if the schema rules
 * it out, and otherwise tells the host that it is wanted. */
bool fields_check_name(batchrun_context *context, const char *name);

/* Reports record `index` as bad and sets its fate, unless it has been left out already. */
void fields_reject(batchrun_context *context, batchrun_batch *batch, size_t index, const char *hint,
                   const char *format, ...) BATCHRUN_PRINTF(5, 6);

/* One worker's memory of where some names are in the batches of recent shapes. Start with zeros. */
typedef struct {
    struct field_lookup *recent;
} field_picker;

/* The values of each of `names`, which must be the same in every call, valid until the next. A
 * column of the schema that the batch lacks gives nulls. If it lacks any other name or, with
 * `exhaustive`, has a field that is neither hidden nor named, then all its records are rejected,
 * naming that field, and the result is NULL. */
batchrun_value *const *fields_pick(batchrun_context *context, field_picker *picker,
                                   batchrun_batch *batch, batchrun_list names, bool exhaustive);
/* The same with `exhaustive`, but every name that the batch lacks gives nulls. */
batchrun_value *const *fields_pick_within(batchrun_context *context, field_picker *picker,
                                          batchrun_batch *batch, batchrun_list names);
void fields_free_picker(field_picker *picker);
