/* The logic of the vector kernels, written once. A kernel's file defines KERNEL (its functions'
 * attributes), STEP (at most CSV_SHORT) and these two, and then includes this. Each copies STEP
 * bytes, and looks at the first `size` of them:
 *
 *     copy_finds_quotes(to, text, size)               a bit for each quote
 *     copy_finds_special(delimiter, to, text, size)   whether any byte calls for quotes */
#pragma once

#include "components/writers/csv_records.h"

#include "base/memory.h"

/* Each step ends after a quote, if it has one, and writes that quote again. */
KERNEL static char *put_quoted(char *to, const char *text, size_t size)
{
    *to++ = '"';
    for (const char *const end = text + size; text < end;) {
        const size_t most = size_min(STEP, (size_t)(end - text));
        const uint32_t quotes = copy_finds_quotes(to, text, most);
        const size_t step = quotes ? (size_t)__builtin_ctz(quotes) + 1 : most;
        to[step] = '"';
        to += step + (quotes != 0);
        text += step;
    }
    *to++ = '"';
    return to;
}

KERNEL static inline char *put_text(char delimiter, char *to, const char *text, size_t size)
{
    size_t at = 0;
    for (; size - at > STEP; at += STEP)
        if (copy_finds_special(delimiter, to + at, text + at, STEP))
            return put_quoted(to, text, size);
    if (__builtin_expect(copy_finds_special(delimiter, to + at, text + at, size - at), 0))
        return put_quoted(to, text, size);
    return to + size;
}

KERNEL void csv_encode_vector(const csv_style *style, csv_table table, file_worker *out)
{
    csv_encode_with(put_text, style, table, out);
}
