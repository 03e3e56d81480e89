/* A place between the records of a document: all that a new parser must know to go on from it. */
#pragma once

#include "base/pack.h"
#include "components/readers/xml/markup.h"

#define XML_MOST_DEPTH 200 /* around a record, and again inside it */

/* The `element` option. */
typedef struct {
    batchrun_slice *names;
    size_t count;
    bool from_root;
} xml_selector;

/* A zeroed one is the start of a document. */
typedef struct {
    buffer open;  /* the names of the open elements, each as <name> */
    size_t depth; /* their number */
    bool root_ended;
    uint64_t column; /* characters since the last line feed */
} xml_place;

/* What has been seen instead of the element, for as long as it has not occurred. */
typedef struct {
    bool found;
    buffer sibling;  /* the name of the element that has just ended */
    buffer repeated; /* the outermost name that came twice in a row */
    size_t repeated_depth;
} xml_survey;

/* For check. */
bool xml_selector_parse(batchrun_context *context, const char *element, xml_selector *selector);
/* Whether an element of this name that starts at `place` is a record. */
bool xml_selects(const xml_selector *selector, const xml_place *place, batchrun_slice name);

/* For one from a checkpoint: whether it has a name for each level. */
bool xml_place_is_whole(const xml_place *place);
void xml_place_enter(xml_place *place, batchrun_slice name);
void xml_place_leave(xml_place *place);
void xml_place_copy(xml_place *to, const xml_place *from);
/* The column that follows `text`, if that starts at `column`. */
uint64_t xml_column_after(uint64_t column, batchrun_slice text);

/* A reader's frame, which also moves the place. Text that is certain to be malformed counts as
 * whole, so that expat gets to say what is wrong with it. */
size_t xml_frame(const xml_selector *selector, xml_place *place, xml_survey *survey,
                 batchrun_slice text, size_t *limit);
