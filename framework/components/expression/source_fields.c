#include "components/expression/source_fields.h"

#include "base/text.h"
#include "components/records/value.h"

#include <string.h>

static const batchrun_column file_column = {"_file", BATCHRUN_COLUMN_TEXT, .hidden = true};
static const batchrun_column line_column = {"_line", BATCHRUN_COLUMN_INT, .hidden = true};

const batchrun_column *source_fields_column(const char *name)
{
    return strcmp(name, file_column.name) == 0   ? &file_column
           : strcmp(name, line_column.name) == 0 ? &line_column
                                                 : NULL;
}

batchrun_value *source_fields_values(batchrun_context *context, const batchrun_batch *batch,
                                     const batchrun_column *column)
{
    const batchrun_host *const host = context->host;
    batchrun_value *const values = host->scratch(context, batch->count * sizeof *values);
    if (column == &line_column) {
        for (size_t i = 0; i < batch->count; i++) {
            const uint64_t line =
                batch->origins ? host->source_line(context, &batch->origins[i]) : 0;
            values[i] = (batchrun_value){.integer = (int64_t)line, .kind = BATCHRUN_VALUE_INTEGER};
        }
        return values;
    }
    const char *const file = host->source_file(context);
    const size_t size = strlen(file);
    char *const padded = memcpy(host->scratch(context, size), file, size);
    /* A file's name may be any bytes, but a value must be UTF-8. */
    for (size_t at = 0;
         (at += text_valid_utf8(CPU_PORTABLE, (batchrun_slice){padded + at, size - at})) < size;)
        padded[at] = '?';
    for (size_t i = 0; i < batch->count; i++)
        values[i] = value_of_text(BATCHRUN_VALUE_TEXT, padded, size);
    return values;
}
