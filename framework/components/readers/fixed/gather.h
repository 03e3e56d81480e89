/* Makes one record of several lines. */
#pragma once

#include "components/readers/fixed/cut.h"
#include "components/readers/fixed/grouping.h"
#include "components/records/builder.h"

#define FIXED_MOST_LIST_BYTES (8 << 20)

/* One worker's memory. A zeroed one is ready. */
typedef struct {
    buffer seen;        /* for each layout, whether the record has such a line */
    buffer list;        /* the JSON of lines that repeat */
    batch_builder item; /* one such line */
} fixed_gatherer;

/* Sets `row[field * stride]` for the lines that the record has. If it is bad, reports that and
 * returns false. Lists stay valid until the chunk is settled. */
bool fixed_gather(fixed_gatherer *self, const fixed_cutter *cutter, const fixed_record *record,
                  batchrun_value *row, size_t stride);
void fixed_gatherer_free(fixed_gatherer *self);
