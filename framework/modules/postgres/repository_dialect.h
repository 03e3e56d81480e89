/* What is written for SQLite, as PostgreSQL wants it. */
#pragma once

#include "base/buffer.h"

/* Each of these adds a text with its NUL to `out`. */
void dialect_translate(buffer *out, const char *sql);
/* PostgreSQL's text must be UTF-8, which a path or a message need not be. These two lose nothing.
 */
void dialect_encode_text(buffer *out, batchrun_slice text);
void dialect_decode_text(buffer *out, const char *stored);
