/* Any bytes as a JSON string, off the hot path. */
#pragma once

#include <jansson.h>

/* What is not UTF-8 becomes U+FFFD. NULL gives JSON's null. */
json_t *json_from_bytes(const char *data, size_t size);
json_t *json_from_text(const char *text);
