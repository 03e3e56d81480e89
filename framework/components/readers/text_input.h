/* What every reader of text files has in common. */
#pragma once

#include "base/cpu.h"

#include <batchrun/plugin.h>

typedef struct {
    batchrun_list paths;
    const char *encoding;
    int64_t max_record;
    int64_t connections, timeout;
    cpu_level level;
} text_input;

/* For the option table of a reader whose state starts with a text_input. */
/* clang-format off */
#define TEXT_INPUT_PATH_OPTIONS                                                                    \
    {"path", BATCHRUN_PATHS, offsetof(text_input, paths), .required = true,                        \
     .help = "A file, a pattern, a URL, a list of these, or - for standard input"},                \
    {"connections", BATCHRUN_INT, offsetof(text_input, connections), .fallback = "8",              \
     .tuning = true, .least = 1, .help = "How many ranges of a URL are fetched at once"},          \
    {"timeout", BATCHRUN_DURATION, offsetof(text_input, timeout), .fallback = "30s",               \
     .tuning = true, .least = 1, .help = "How long a connection may stall before it is dropped"}
#define TEXT_INPUT_FILE_OPTIONS                                                                    \
    TEXT_INPUT_PATH_OPTIONS,                                                                       \
    {"encoding", BATCHRUN_TEXT, offsetof(text_input, encoding), .fallback = "UTF-8",               \
     .help = "Any name that iconv knows"}
#define TEXT_INPUT_LIMIT_OPTION                                                                    \
    {"max_record", BATCHRUN_SIZE, offsetof(text_input, max_record), .tuning = true, .least = 1,    \
     .help = "The longest record; 16MiB, or a sixteenth of the job's memory if that is less"}
#define TEXT_INPUT_OPTIONS TEXT_INPUT_FILE_OPTIONS, TEXT_INPUT_LIMIT_OPTION
/* clang-format on */

/* A reader's check, or the start of one. */
bool text_input_check(batchrun_context *context);
/* The chunk's text without a byte order mark. Fails if it is not UTF-8. */
bool text_input_validate(batchrun_context *context, const batchrun_chunk *chunk,
                         batchrun_slice *text);
/* For begin, in a format that takes any line end: has lines numbered by the first in `start`. */
void text_input_find_line_end(batchrun_context *context, const batchrun_chunk *start);
/* The frame of a reader whose records are lines. */
size_t text_input_frame_lines(batchrun_context *context, batchrun_slice text, size_t *limit);
