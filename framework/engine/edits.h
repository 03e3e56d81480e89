/* The host's side of batchrun/simple.h. plugin.h says what each function does. */
#pragma once

#include <batchrun/plugin.h>

void edits_add_field(batchrun_context *context, const char *name, batchrun_column_type type);
batchrun_batch *edits_begin(batchrun_context *context, const batchrun_batch *batch);
bool edits_is_utf8(batchrun_context *context, batchrun_slice text);
