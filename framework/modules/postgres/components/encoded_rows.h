/* A chunk's rows in the text format of COPY, made on the worker that carries the chunk. */
#pragma once

#include "base/buffer.h"

/* Zeroed, it is empty. */
typedef struct {
    buffer text;
    buffer ends;    /* of size_t: where each row ends in the text */
    buffer origins; /* empty if the reader gives none */
    size_t count;
} encoded_rows;

/* Adds the batch's kept records, of which `columns` holds `width` fields. Where `takes_text` is not
 * NULL, an empty text is NULL in each column for which it is false. */
void encoded_rows_add(encoded_rows *rows, const batchrun_batch *batch,
                      batchrun_value *const *columns, const bool *takes_text, size_t width);
void encoded_rows_clear(encoded_rows *rows);
void encoded_rows_free(encoded_rows *rows);

batchrun_slice encoded_rows_text(const encoded_rows *rows, size_t first, size_t count);
/* NULL if the reader gave none. */
const batchrun_origin *encoded_rows_origin(const encoded_rows *rows, size_t row);
/* Points `values` at the row's texts, which end with NUL and are kept in `room`, or at NULL. False
 * if a text holds a NUL itself. */
bool encoded_rows_decode(const encoded_rows *rows, size_t row, buffer *room, const char **values,
                         size_t width);
