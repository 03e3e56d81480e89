/* Reading a short text from left to right, with ASCII's letters and digits in every locale. */
#pragma once

#include <batchrun/plugin.h>

#include <string.h>

typedef struct {
    const char *at, *end;
} cursor;

static inline cursor cursor_over(batchrun_slice text)
{
    return (cursor){text.data, text.data + text.size};
}

static inline bool cursor_done(const cursor *in)
{
    return in->at == in->end;
}

static inline char cursor_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

/* Moves past `word`, in any letter case, if it comes next. */
static inline bool cursor_take(cursor *in, const char *word)
{
    const char *at = in->at;
    for (; *word; word++, at++)
        if (at == in->end || cursor_lower(*at) != cursor_lower(*word))
            return false;
    in->at = at;
    return true;
}

/* Moves past the digits that come next, up to `most` of them. */
static inline batchrun_slice cursor_take_digits(cursor *in, size_t most)
{
    batchrun_slice digits = {in->at, 0};
    for (; digits.size < most && in->at < in->end && *in->at >= '0' && *in->at <= '9'; in->at++)
        digits.size++;
    return digits;
}

/* Moves past one space, tab, no-break space, thin space or narrow no-break space. */
static inline bool cursor_take_space(cursor *in)
{
    return cursor_take(in, " ") || cursor_take(in, "\t") || cursor_take(in, "\u00a0") ||
           cursor_take(in, "\u2009") || cursor_take(in, "\u202f");
}

static inline bool cursor_take_spaces(cursor *in)
{
    const char *const start = in->at;
    while (cursor_take_space(in))
        continue;
    return in->at != start;
}

/* The text without its outer spaces. */
static inline batchrun_slice cursor_trim(batchrun_slice text)
{
    cursor in = cursor_over(text);
    cursor_take_spaces(&in);
    for (size_t size = 1; size <= 3 && size <= (size_t)(in.end - in.at); size++) {
        cursor last = {in.end - size, in.end};
        if (cursor_take_space(&last) && cursor_done(&last)) {
            in.end -= size;
            size = 0;
        } else if ((unsigned char)in.end[-1] < 0x80) {
            break;
        }
    }
    return (batchrun_slice){in.at, (size_t)(in.end - in.at)};
}

/* Whether the text is `word`, in any letter case. */
static inline bool cursor_spells(batchrun_slice text, const char *word)
{
    cursor in = cursor_over(text);
    return cursor_take(&in, word) && cursor_done(&in);
}
