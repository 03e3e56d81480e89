/* The fixed reader's options, and what check makes of them. */
#pragma once

#include "components/readers/text_input.h"
#include "components/records/columns.h"
#include "components/records/positions.h"

typedef struct {
    const char *name;
    batchrun_value key; /* the name as a value */
    position_range range;
    batchrun_column_type type;
    size_t field; /* of the record or, if its layout repeats, of one item */
} fixed_column;

/* One kind of line. */
typedef struct {
    const char *name, *prefix, *delimiter;
    batchrun_pairs spellings;
    bool repeats;

    size_t prefix_size;
    fixed_column *columns; /* one for each spelling */
    uint32_t width;        /* the last position that a range names */
    bool open;             /* a column takes the rest of the line */
    batchrun_value label;  /* the name as a value */
    size_t list_field;     /* if it repeats */
} fixed_layout;

typedef struct {
    text_input input;
    column_options spelling;
    batchrun_groups given_layouts;
    const char *layout_field, *comment, *first_line, *last_line;
    int64_t skip_lines;
    bool strict;

    fixed_layout *layouts;
    size_t layout_count;
    const column_rules *rules;
    /* Every record has the fields of all layouts, so that they can share a batch. */
    batchrun_schema schema;
    bool names_layout; /* the first field does */
    uint32_t width;    /* of the widest layout */
} fixed_plan;

static inline bool fixed_spans_lines(const fixed_plan *plan)
{
    return plan->first_line || plan->last_line;
}

/* For check: fills in the rest of the plan, and declares its schema. */
bool fixed_plan_make(batchrun_context *context, fixed_plan *plan);
