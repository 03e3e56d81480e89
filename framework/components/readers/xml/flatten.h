/* Turns the tree of each record into fields, and emits records of one shape together. */
#pragma once

#include "components/readers/xml/plan.h"
#include "components/readers/xml/tree.h"
#include "components/records/builder.h"

/* One worker's. A zeroed one is ready for `xml_flatten_begin`. */
typedef struct {
    batchrun_context *context;
    const xml_plan *plan;
    xml_tree tree;
    batch_builder table;
    buffer shape;         /* the paths of the table's fields */
    buffer paths, values; /* of the record at hand */
    /* The text of all values. It may move, so until they are emitted they hold offsets. */
    buffer store;
    const xml_path *clash; /* a field that the record at hand has twice */
} xml_flattener;

/* At the start of each chunk. */
void xml_flatten_begin(xml_flattener *self, batchrun_context *context, const xml_plan *plan);
/* Takes the tree's record, which has just ended. False if an emit failed. */
bool xml_flatten_record(xml_flattener *self, batchrun_slice name, batchrun_slice origin);
bool xml_flatten_emit(xml_flattener *self);
void xml_flatten_free(xml_flattener *self);
