/* The fields _file and _line, which every record has unless it has its own of that name. */
#pragma once

#include <batchrun/plugin.h>

/* NULL for any other name. */
const batchrun_column *source_fields_column(const char *name);

/* The values of one of those columns for a batch, in the worker's scratch memory. */
batchrun_value *source_fields_values(batchrun_context *context, const batchrun_batch *batch,
                                     const batchrun_column *column);
