/* What columns.c makes ready for conversion.c. */
#pragma once

#include "components/records/columns.h"
#include "components/records/spelling.h"

struct column_rules {
    batchrun_list names;
    const batchrun_slice *nulls;
    size_t null_count;
    number_marks marks;
    const char *date_format; /* or NULL */
};
