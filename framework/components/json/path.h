/* Ways into nested values: `user.name` for a field, and `/data/items` for a document's array. */
#pragma once

#include "components/json/scanner.h"

#define JSON_NO_INDEX UINT64_MAX

typedef struct {
    batchrun_slice key;
    uint64_t index; /* what the key means in an array */
} json_step;

typedef struct {
    const json_step *steps;
    size_t count;
} json_path;

/* For check and open. The results last as long as the step. */
json_path json_path_of_name(batchrun_context *context, const char *name);
/* False if the text is not a pointer as RFC 6901 has them. */
bool json_path_of_pointer(batchrun_context *context, const char *pointer, json_path *path);

/* Where the value at `path` starts in `text`, which is one valid value; NULL if it has none. */
const char *json_path_find(json_scanner *scanner, json_path path, batchrun_slice text);
