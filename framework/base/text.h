/* Scans of bytes that every reader needs, each with a vector kernel. The text must have
 * BATCHRUN_PADDING readable bytes after it. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"

#define TEXT_REPLACEMENT "\xEF\xBF\xBD"

size_t text_count_byte(cpu_level level, batchrun_slice text, char byte);

static inline size_t text_count_line_feeds(cpu_level level, batchrun_slice text)
{
    return text_count_byte(level, text, '\n');
}

/* Where `wanted`, which is not empty, first starts in `text`; its size if nowhere. */
size_t text_find(cpu_level level, batchrun_slice text, batchrun_slice wanted);
#define TEXT_SPARE_PLACES 4
/* Writes the offset of each such byte, and returns their number. `places` has room for `text.size`
 * of them and TEXT_SPARE_PLACES more. */
size_t text_find_each(cpu_level level, batchrun_slice text, char byte, uint32_t *places);
/* The length of the longest start of `text` that is valid UTF-8. */
size_t text_valid_utf8(cpu_level level, batchrun_slice text);
/* `text` if it is valid UTF-8; otherwise a copy in `room` with U+FFFD for each byte that is not. */
batchrun_slice text_mend_utf8(cpu_level level, batchrun_slice text, buffer *room);

/* Whether `word` stands in a text that ends with NUL, in either letter case, and not as part of a
 * longer name. No padding is needed. */
bool text_has_word(const char *text, const char *word);
