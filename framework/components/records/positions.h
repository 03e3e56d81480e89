/* The `columns` of the fixed reader and writer: a range and perhaps a type, as in `13-15 int`. */
#pragma once

#include <batchrun/plugin.h>

#define POSITION_MOST 100000
#define POSITION_OPEN UINT32_MAX

/* From 0, and without `end`, which is POSITION_OPEN for the rest of the line. */
typedef struct {
    uint32_t start, end;
} position_range;

/* For check. `*type` is what follows the range, and points into `spelling`. */
bool position_parse(batchrun_context *context, const char *name, const char *spelling,
                    position_range *range, const char **type);

static inline bool position_holds_number(batchrun_column_type type)
{
    return type == BATCHRUN_COLUMN_INT || type == BATCHRUN_COLUMN_DECIMAL;
}
