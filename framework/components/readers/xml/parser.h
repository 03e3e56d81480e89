/* Runs expat on a document's prolog, or on one of its chunks. */
#pragma once

#include "components/readers/xml/flatten.h"

/* One worker's. A zeroed one is ready. */
typedef struct {
    struct XML_ParserStruct *expat;
    xml_flattener flattener;
    xml_place place;
    buffer primer;
    batchrun_slice text;
    const char *record;  /* where the open one starts */
    const char *stopped; /* where a handler gave up, or NULL */
    bool emit_failed;
} xml_parser;

/* Checks all that comes before the root element, and the encoding that it declares. */
bool xml_parse_prolog(batchrun_context *context, const xml_plan *plan, batchrun_slice prolog);
/* Emits the records of a chunk that starts at `start`, in a document with this DOCTYPE. */
bool xml_parse_chunk(xml_parser *self, batchrun_context *context, const batchrun_chunk *chunk,
                     batchrun_slice doctype, const xml_place *start);
void xml_parser_free(xml_parser *self);
