/* The logic of the kernels, written once. A kernel's file defines KERNEL (its functions'
 * attributes) and these three, and then includes this:
 *
 *     matches(block, byte)              a bit for each of 64 bytes that equals `byte`
 *     running_parity(bits)              bit n is the parity of bits 0 to n
 *     put_offsets(to, base, bits)       the places of the set bits; may write 72 items
 *
 * If every quote opened or closed a field, the running parity of the quotes would say which bytes
 * are inside one. That fails only for a quote in the middle of an unquoted field, as in 12" pipe,
 * or in a comment. The first such quote always shows: by parity it opens a field, yet it does not
 * follow a delimiter, a line end or a closing quote. Everything before it is right, so it is struck
 * from the mask and the parity is taken again. Nothing is guessed. */
#pragma once

#include "base/slice.h"
#include "components/readers/csv/kernels.h"

#define BLOCK ((size_t)64)
#define KERNEL_INLINE KERNEL static inline __attribute__((always_inline))

/* What one block tells the next. */
typedef struct {
    uint64_t inside; /* all ones or zero */
    uint64_t after_separator, after_line, after_closer;
    bool in_comment;
} scan_state;

typedef struct {
    uint64_t separators; /* delimiters and line ends */
    uint64_t line_ends;
    uint64_t knots; /* bytes that follow a closing quote and are no separator */
} block_marks;

KERNEL_INLINE uint64_t lowest_bit(uint64_t bits)
{
    return bits & -bits;
}

KERNEL_INLINE size_t first_place(uint64_t bits)
{
    return (size_t)__builtin_ctzll(bits);
}

/* Strikes out the quotes from the bit `start` to the end of its line. */
KERNEL_INLINE uint64_t without_comment(scan_state *scan, uint64_t quotes, uint64_t line_ends,
                                       uint64_t start)
{
    const uint64_t end = lowest_bit(line_ends & -start);
    scan->in_comment = !end;
    return quotes & ~(end - start);
}

KERNEL_INLINE bool follows_spaced_delimiter(const csv_dialect *dialect, const char *text, size_t at)
{
    return dialect->spaced && at >= 2 && text[at - 1] == ' ' && text[at - 2] == dialect->delimiter;
}

/* Of the block at `at`. Bytes past the text's end count as line ends. */
KERNEL_INLINE block_marks scan_block(const csv_dialect *dialect, batchrun_slice text, size_t at,
                                     scan_state *scan)
{
    const char *const block = text.data + at;
    uint64_t line_ends = matches(block, '\n') | matches(block, dialect->line_end);
    uint64_t quotes = dialect->quoting ? matches(block, dialect->quote) : 0;
    uint64_t comments = dialect->comment.size ? matches(block, dialect->comment.data[0]) : 0;
    if (__builtin_expect(text.size - at < BLOCK, 0)) {
        const uint64_t beyond = UINT64_MAX << (text.size - at);
        line_ends |= beyond;
        quotes &= ~beyond;
        comments &= ~beyond;
    }
    const uint64_t separators = matches(block, dialect->delimiter) | line_ends;
    if (__builtin_expect(scan->in_comment, 0))
        quotes = without_comment(scan, quotes, line_ends, 1);

    uint64_t inside = 0;
    for (uint64_t settled = 0;;) {
        inside = running_parity(quotes) ^ scan->inside;
        const uint64_t may_open =
            (separators | quotes) << 1 | scan->after_separator | scan->after_closer;
        const uint64_t line_starts = (line_ends & ~inside) << 1 | scan->after_line;
        const uint64_t doubts = (quotes & inside & ~may_open) | (comments & line_starts);
        const uint64_t doubt = lowest_bit(doubts & ~settled);
        if (__builtin_expect(!doubt, 1))
            break;
        const size_t place = at + first_place(doubt);
        if ((doubt & quotes) && !follows_spaced_delimiter(dialect, text.data, place))
            quotes &= ~doubt;
        if ((doubt & comments) &&
            slice_starts_with((batchrun_slice){text.data + place, text.size - place},
                              dialect->comment.data))
            quotes = without_comment(scan, quotes, line_ends, doubt);
        settled |= doubt;
    }

    const uint64_t closers = quotes & ~inside;
    const block_marks marks = {separators & ~inside, line_ends & ~inside,
                               (closers << 1 | scan->after_closer) & ~separators};
    scan->inside = -(inside >> 63);
    scan->after_separator = marks.separators >> 63;
    scan->after_line = marks.line_ends >> 63;
    scan->after_closer = closers >> 63;
    return marks;
}

KERNEL_INLINE size_t whole_lines(csv_dialect dialect, batchrun_slice text, bool only_first)
{
    scan_state scan = {.after_separator = 1, .after_line = 1};
    size_t size = 0;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        uint64_t ends = scan_block(&dialect, text, at, &scan).line_ends;
        if (text.size - at < BLOCK)
            ends &= ~(UINT64_MAX << (text.size - at));
        if (only_first && ends)
            return at + first_place(ends) + 1;
        const size_t last = at + BLOCK - (size_t)__builtin_clzll(ends | 1);
        size = ends ? last : size;
    }
    return size;
}

KERNEL static size_t first_line(const csv_dialect *dialect, batchrun_slice text)
{
    return whole_lines(*dialect, text, true);
}

KERNEL static size_t all_lines(const csv_dialect *dialect, batchrun_slice text)
{
    return whole_lines(*dialect, text, false);
}

KERNEL_INLINE uint32_t count_bits(uint64_t bits)
{
    return (uint32_t)__builtin_popcountll(bits);
}

/* Two at a time whether they are there or not, since a branch on their number is a poor bet. */
KERNEL_INLINE uint32_t *put_line_ends(uint32_t *to, uint32_t fields, block_marks marks)
{
    uint32_t *const end = to + count_bits(marks.line_ends);
    uint64_t ends = marks.line_ends;
    do {
        for (int i = 0; i < 2; i++, ends &= ends - 1)
            *to++ = fields + count_bits(marks.separators & (ends ^ (ends - 1)));
    } while (ends);
    return end;
}

KERNEL_INLINE uint32_t *put_knots(uint32_t *to, const uint32_t *first, const char *block,
                                  uint32_t fields, block_marks marks)
{
    for (uint64_t knots = marks.knots; knots; knots &= knots - 1) {
        const char *const byte = block + first_place(knots);
        const uint32_t field = fields + count_bits(marks.separators & (knots ^ (knots - 1)));
        if (!(byte[0] == '\r' && byte[1] == '\n') && (to == first || to[-1] != field))
            *to++ = field;
    }
    return to;
}

KERNEL static void index_fields(const csv_dialect *given, batchrun_slice text, csv_index *out)
{
    const csv_dialect dialect = *given;
    const csv_index index = *out;
    scan_state scan = {.after_separator = 1, .after_line = 1};
    uint32_t fields = 0;
    uint32_t *line = index.line_ends;
    uint32_t *knot = index.knotty_fields;
    for (size_t at = 0;
         at <= text.size && fields < index.most_fields && line < index.line_ends + index.most_lines;
         at += BLOCK) {
        block_marks marks = scan_block(&dialect, text, at, &scan);
        if (text.size - at < BLOCK) {
            marks.separators &= ~(UINT64_MAX << (text.size - at) << 1);
            marks.line_ends &= marks.separators;
        }
        put_offsets(index.field_ends + fields, (uint32_t)at, marks.separators);
        line = put_line_ends(line, fields, marks);
        knot = put_knots(knot, index.knotty_fields, text.data + at, fields, marks);
        fields += count_bits(marks.separators);
    }
    *knot = UINT32_MAX;
    out->lines = (size_t)(line - index.line_ends);
}
