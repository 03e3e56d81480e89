/* Cuts one line into the columns of its layout. */
#pragma once

#include "components/readers/fixed/plan.h"

typedef struct {
    batchrun_context *context;
    const fixed_plan *plan;
    const batchrun_origin *origin; /* of the record that the line is in */
    bool ascii, no_returns;        /* known of the whole chunk */
    uint32_t *starts;              /* room for the plan's width and one more */
} fixed_cutter;

/* Reports the cutter's record as bad, and is false. */
#define FIXED_REJECT(cutter, hint, ...)                                                            \
    ((cutter)->context->host->reject((cutter)->context, (cutter)->origin, hint, __VA_ARGS__), false)

/* The layout with the longest prefix that the line has, or NULL. */
const fixed_layout *fixed_layout_of(const fixed_plan *plan, batchrun_slice line);
/* FIXED_REJECT for a line that has none. */
bool fixed_reject_unknown(const fixed_cutter *cutter, batchrun_slice line);

/* Puts the text of each column, without its padding, at `row[field * stride]`. If the line does not
 * fit the layout, reports the record as bad and returns false. */
bool fixed_cut(const fixed_cutter *cutter, const fixed_layout *layout, batchrun_slice line,
               batchrun_value *row, size_t stride);
