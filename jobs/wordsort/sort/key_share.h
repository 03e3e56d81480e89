/* The keys that one partition of a merge writes. */
#pragma once

#include "wordsort/sort/key_range.h"

/* Finds the bounds of share `number` among `count`, by the first keys of the group's blocks. They
 * depend on nothing else, so each partition's ceiling is the next one's floor. */
bool key_share_find(key_bounds *bounds, run_source source, size_t number, size_t count);
void key_share_save(const key_bounds *bounds, buffer *out);
void key_share_restore(key_bounds *bounds, unpacker *saved);
