/* Borrowed bytes, compared with texts and with each other. None of this needs padding. */
#pragma once

#include <batchrun/plugin.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline batchrun_slice slice_of(const char *text)
{
    return (batchrun_slice){text, strlen(text)};
}

static inline bool slice_equal(batchrun_slice a, batchrun_slice b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool slice_starts_with(batchrun_slice text, const char *start)
{
    return text.size >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

/* The size of the byte order mark that the text starts with, or 0. */
static inline size_t slice_mark_size(batchrun_slice text)
{
    return slice_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}
