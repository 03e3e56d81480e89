/* Scans of bytes that every reader needs, each with a vector kernel. The text must have
 * BATCHRUN_PADDING readable bytes after it. */
#pragma once

#include "base/cpu.h"

#include <batchrun/plugin.h>

size_t text_count_byte(cpu_level level, batchrun_slice text, char byte);

static inline size_t text_count_line_feeds(cpu_level level, batchrun_slice text)
{
    return text_count_byte(level, text, '\n');
}

/* The length of the longest start of `text` that is valid UTF-8. */
size_t text_valid_utf8(cpu_level level, batchrun_slice text);
