/* SQLite converts a value to suit its column, in silence and sometimes with loss. Here that is done
 * beforehand, on all workers, and a value that would be changed is a bad record. */
#pragma once

#include <batchrun/plugin.h>

typedef enum { AFFINITY_NONE, AFFINITY_TEXT, AFFINITY_NUMERIC, AFFINITY_REAL } affinity;

/* Of a column that was declared with this type. */
affinity affinity_of_type(const char *type);

/* Fills `to` with a null, integer, real or text for each kept record's value in `from`. */
void affinity_convert(batchrun_context *context, batchrun_batch *batch, const char *name,
                      affinity column, const batchrun_value *from, batchrun_value *to);
