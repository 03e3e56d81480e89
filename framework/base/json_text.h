/* Any bytes as a JSON string, off the hot path. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* What is not UTF-8 becomes U+FFFD. NULL gives JSON's null. */
json_t *json_from_bytes(const char *data, size_t size);
json_t *json_from_text(const char *text);
/* An array of the texts, which end with NULL. */
json_t *json_from_texts(const char *const *texts);
/* Adds the spelling of what `json_from_bytes` gives. */
void json_add_bytes(buffer *out, const char *data, size_t size);
