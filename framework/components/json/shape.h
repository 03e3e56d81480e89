/* The fields of a record, and the bytes that stand between its values. A record with the same bytes
 * between its values has the same fields, and none of its keys needs to be looked at. */
#pragma once

#include "components/json/plan.h"

#define JSON_NO_FIELD UINT32_MAX

/* One for each member of the record. */
typedef struct {
    uint32_t lead, lead_size; /* in `text` */
    uint32_t name, name_size; /* in `text`, with a NUL after it */
    int32_t resembled;        /* what `columns_find` says of the key */
    batchrun_column_type type;
} json_slot;

/* One for each nested field of the plan that no key of the record stands in for. */
typedef struct {
    const json_nested_field *nested;
    uint32_t root; /* the slot that holds it, or JSON_NO_FIELD */
    bool present;  /* as a hidden field, after those of the slots */
} json_branch;

/* A zeroed one is empty, and matches no record. */
typedef struct {
    buffer text, slots, branches;
    size_t slot_count, branch_count, field_count;
    uint32_t tail, tail_size; /* what follows the last value */
} json_shape;

/* Makes `shape` that of a record, given the members that `json_scan_record` found. Returns NULL, or
 * else the name of a declared column that two of its keys mean equally well. `last` is another
 * shape of the same plan, whose findings are reused. */
const char *json_shape_learn(json_shape *shape, const json_shape *last, const json_plan *plan,
                             json_scanner *scanner, batchrun_slice record, const buffer *members);
bool json_shape_same_fields(const json_shape *a, const json_shape *b);
/* If the record has this shape and is valid, stores its fields `stride` values apart. */
bool json_shape_match(const json_shape *shape, json_scanner *scanner, batchrun_slice record,
                      batchrun_value *values, size_t stride);
/* Gives each of `field_count` fields its name and hiding, and its type. */
void json_shape_describe(const json_shape *shape, batchrun_field *fields,
                         batchrun_column_type *types);
void json_shape_free(json_shape *shape);
