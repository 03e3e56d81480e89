/* For a component that works on one field: the one that its `field` option names, or else the only
 * one that the records have. `hint` says what to do if they have several. */
#pragma once

#include "components/records/fields.h"

/* For check. `name` may be NULL. */
bool sole_field_check(batchrun_context *context, const char *name, const char *hint);
/* For process. `*name` is the same in every call. `*values` becomes NULL if the batch is empty, or
 * has been rejected as `fields_pick` says. */
bool sole_field_pick(batchrun_context *context, field_picker *picker, batchrun_batch *batch,
                     const char *const *name, const char *hint, const batchrun_value **values);
