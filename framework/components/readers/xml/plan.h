/* The xml reader's options, and what check makes of them. */
#pragma once

#include "components/readers/text_input.h"
#include "components/readers/xml/place.h"
#include "components/records/columns.h"

typedef struct {
    text_input input;
    column_options spelling;
    const char *element;
    batchrun_list repeated;
    bool prefixes, allow_empty;

    xml_selector selector;
    const column_rules *rules;
    batchrun_schema schema;
} xml_plan;
