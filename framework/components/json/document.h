/* Walks a JSON document of any size, a piece at a time, and finds the elements of one array. */
#pragma once

#include "base/pack.h"
#include "components/json/path.h"

/* Where a walk stands between two pieces. A zeroed one is at the document's start. */
typedef struct {
    uint64_t expected;
    uint64_t depth;   /* the objects and arrays that are open */
    uint64_t matched; /* how many of them lie on the way to the array, or are it */
    uint64_t index;   /* of the next element in the last of those */
    uint64_t chosen;  /* whether the last key in it was the pointer's */
    uint64_t found;   /* whether the array has been reached */
    uint64_t objects[JSON_MAX_DEPTH / 64]; /* a bit for each depth; an array if it is clear */
} json_place;

typedef enum {
    JSON_WALK_ELEMENT, /* `element` is the next one, not yet validated */
    JSON_WALK_WAITING, /* no whole token or element is left in the piece */
    JSON_WALK_FAILED   /* see `fault` and `hint`; the place stays failed, with no further fault */
} json_walk_event;

/* A walk over one piece, which starts where the last walk's `at` stopped. */
typedef struct {
    json_place place;
    json_path pointer;
    json_scanner *scanner;
    const char *at, *end;
    bool whole;   /* no word or escape goes on past `end` */
    bool lenient; /* for `json_check_outline` */
    batchrun_slice element;
    json_fault fault;
    const char *hint;
} json_walk;

/* Everything outside the elements is validated on the way, but for repeated keys. */
json_walk_event json_walk_next(json_walk *walk);
bool json_walk_ended(const json_walk *walk);

/* Whether the text, or the start of an element that it is, has the punctuation of JSON in the right
 * order, whatever its strings and words hold. If a whole element has, then its end is certain. */
bool json_check_outline(batchrun_slice text, json_fault *fault);

void json_place_pack(buffer *out, const json_place *place);
/* A place that no walk with this pointer can reach counts as damage. */
json_place json_place_unpack(unpacker *in, json_path pointer);
