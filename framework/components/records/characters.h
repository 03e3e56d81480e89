/* Counting the characters of valid UTF-8, for formats and messages that have columns. */
#pragma once

#include <batchrun/plugin.h>

#include <string.h>

static inline bool character_starts_at(char byte)
{
    return ((unsigned char)byte & 0xC0) != 0x80;
}

static inline bool characters_are_ascii(batchrun_slice text)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word = 0; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        seen |= word;
    }
    for (; i < text.size; i++)
        seen |= (unsigned char)text.data[i];
    return !(seen & UINT64_C(0x8080808080808080));
}

static inline size_t characters_count(batchrun_slice text)
{
    if (characters_are_ascii(text))
        return text.size;
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += character_starts_at(text.data[i]);
    return count;
}
