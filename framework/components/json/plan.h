/* What a job asks of JSON records beyond their keys: declared columns, and paths into nested
 * values. It lasts as long as the step, and any worker may use it. */
#pragma once

#include "components/json/path.h"
#include "components/records/columns.h"

typedef struct {
    const char *name;
    batchrun_slice root; /* the field that holds it */
    json_path rest;
    batchrun_column_type type;
    bool declared; /* then it is null, not absent, in a record that lacks it */
} json_nested_field;

/* A zeroed one asks for nothing. */
typedef struct {
    const column_rules *rules;
    batchrun_schema schema;
    bool has_nulls;
    json_nested_field *nested;
    size_t nested_count;
} json_plan;

/* For check: checks the options and declares the schema. */
bool json_plan_check(batchrun_context *context, json_plan *plan, const column_options *options);
/* For open, with or without a check: adds the paths that later components want. */
void json_plan_open(batchrun_context *context, json_plan *plan);
