/* From the text in which PostgreSQL sends a value to a record's value. */
#pragma once

#include "modules/postgres/connection.h"

/* The numbers of built-in types never change. */
enum {
    TYPE_BOOL = 16,
    TYPE_INT8 = 20,
    TYPE_INT2 = 21,
    TYPE_INT4 = 23,
    TYPE_JSON = 114,
    TYPE_FLOAT4 = 700,
    TYPE_FLOAT8 = 701,
    TYPE_TIMESTAMP = 1114,
    TYPE_TIMESTAMPTZ = 1184,
    TYPE_NUMERIC = 1700,
    TYPE_JSONB = 3802,
};

static inline bool values_are_integers(Oid type)
{
    return type == TYPE_INT2 || type == TYPE_INT4 || type == TYPE_INT8;
}

/* `text` ends with NUL and has padding. The value points into it, or into the worker's scratch
 * memory. False if no record can hold it, as with NaN. */
bool values_convert(batchrun_context *context, Oid type, batchrun_slice text,
                    batchrun_value *value);
