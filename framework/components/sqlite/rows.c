#include "components/sqlite/rows.h"

#include "components/records/value.h"

#include <string.h>

static size_t measure_texts(const batchrun_batch *batch, batchrun_value *const *columns,
                            size_t width)
{
    size_t size = 0;
    for (size_t column = 0; column < width; column++)
        for (size_t i = 0; i < batch->count; i++)
            if (batch->fates[i] == BATCHRUN_KEPT && value_has_text(&columns[column][i]))
                size += columns[column][i].size;
    return size;
}

/* Most texts are short, and the padding on both sides allows one move of a fixed size. */
static char *copy_text(char *to, const char *from, size_t size)
{
    enum { SHORT = 32 };
    if (size > SHORT)
        memcpy(to, from, size);
    else if (size)
        memcpy(to, from, SHORT);
    return to + size;
}

void rows_gather(batchrun_context *context, row_list *rows, const batchrun_batch *batch,
                 batchrun_value *const *columns, size_t width)
{
    const batchrun_host *const host = context->host;
    const size_t origins_size = batch->count * sizeof(batchrun_origin);
    row_block *const block = host->scratch(context, sizeof *block);
    *block =
        (row_block){.width = width,
                    .values = host->scratch(context, batch->count * width * sizeof(batchrun_value)),
                    .origins = batch->origins ? host->scratch(context, origins_size) : NULL};
    char *texts = host->scratch(context, measure_texts(batch, columns, width));
    batchrun_value *to = block->values;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->fates[i] != BATCHRUN_KEPT)
            continue;
        if (block->origins)
            block->origins[block->count] = batch->origins[i];
        block->count++;
        for (size_t column = 0; column < width; column++, to++) {
            *to = columns[column][i];
            if (value_has_text(to)) {
                to->text = texts;
                texts = copy_text(texts, columns[column][i].text, to->size);
            }
        }
    }
    if (!block->count)
        return;
    *(rows->last ? &rows->last->next : &rows->first) = block;
    rows->last = block;
}
