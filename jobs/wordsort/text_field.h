/* The option `field` of the components that take one text from each record. */
#pragma once

#include <batchrun/plugin.h>
#include <string.h>

/* The field of this name or, if that is NULL or empty, the first that is not hidden. NULL, after a
 * failure, if the batch has none. */
static inline const batchrun_field *text_field_find(batchrun_context *context,
                                                    const batchrun_batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->field_count; i++)
        if (name && *name ? !strcmp(batch->fields[i].name, name) : !batch->fields[i].hidden)
            return &batch->fields[i];
    context->host->fail(context, BATCHRUN_BAD_OPTION,
                        "set `field` to a field that the records have",
                        "the records have no field \"%s\"", name ?: "");
    return NULL;
}
