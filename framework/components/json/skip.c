/* Finds where a value ends without validating it. */
#include "components/json/token.h"
#include "components/parity.h"

#define BLOCK_SIZE 64

const char *json_skip_string(const char *at, const char *end)
{
    for (at++; at < end && (at = json_skip_plain(at, end)) < end; at += 1 + (*at == '\\'))
        if (*at == '"')
            return at + 1;
    return NULL;
}

static inline json_marks marks_of_block(const char *at)
{
    json_marks all = {0};
#pragma GCC unroll 4
    for (unsigned i = 0; i < BLOCK_SIZE; i += JSON_STRIDE) {
        const json_marks part = json_marks_at(at + i);
        all.quotes |= part.quotes << i;
        all.backslashes |= part.backslashes << i;
        all.openers |= part.openers << i;
        all.closers |= part.closers << i;
    }
    return all;
}

/* The bytes that a backslash escapes, of those that are not backslashes themselves. Adding a run's
 * first bit to it carries to the byte after it, and the run is odd if the two differ in parity.
 * `*carry` is 1 if the first byte is escaped, and is set for the next block. */
static inline uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
    const uint64_t even = UINT64_C(0x5555555555555555);
    const uint64_t first = *carry;
    backslashes &= ~first;
    const uint64_t starts = backslashes & ~(backslashes << 1);
    const uint64_t after_even = backslashes + (starts & even);
    uint64_t after_odd = 0;
    *carry = __builtin_add_overflow(backslashes, starts & ~even, &after_odd);
    return (((after_even & ~even) | (after_odd & even)) & ~backslashes) | first;
}

const char *json_skip_nested(const char *at, const char *end)
{
    uint64_t carry = 0;
    uint64_t quoted = 0;
    for (int64_t depth = 0; at < end; at += BLOCK_SIZE) {
        const json_marks marks = marks_of_block(at);
        const uint64_t quotes = marks.quotes & ~escaped_bytes(marks.backslashes, &carry);
        quoted = running_parity(quotes) ^ -(quoted >> (BLOCK_SIZE - 1));
        for (uint64_t left = (marks.openers | marks.closers) & ~quoted; left; left &= left - 1) {
            const int bit = __builtin_ctzll(left);
            depth += (int64_t)(marks.openers >> bit & 1) * 2 - 1;
            if (!depth)
                return at + bit < end ? at + bit + 1 : NULL;
        }
    }
    return NULL;
}

const char *json_skip_word(const char *at, const char *end)
{
    static const bool ends_word[256] = {
        [' '] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true, [','] = true, [':'] = true,
        ['{'] = true, ['}'] = true,  ['['] = true,  [']'] = true,  ['"'] = true, ['\\'] = true,
    };
    while (at < end && !ends_word[(unsigned char)*at])
        at++;
    return at;
}

const char *json_skip_value(const char *at, const char *end)
{
    if (*at == '{' || *at == '[')
        return json_skip_nested(at, end);
    return *at == '"' ? json_skip_string(at, end) : json_skip_word(at, end);
}
