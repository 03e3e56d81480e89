#include "support/prose.h"

#include "support/files.h"
#include "support/random.h"

#include <string.h>

enum { LONGEST_LINE = 4096 };

static const char *const ascii_letters[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "k", "l",
                                            "m", "n", "o", "p", "r", "s", "t", "u", "w", "y", "z",
                                            "A", "E", "S", "T", "Z", "0", "7", "9", "'", "-"};
static const char *const unicode_letters[] = {
    "a", "e", "E", "n", "o", "s", "z", "4", "'", "-",  "’",  "é",  "É", "e\u0301", "E\u0301", "ü",
    "Ñ", "ç", "д", "Д", "я", "Я", "λ", "Λ", "ά", "語", "中", "한", "٣", "a\u0308", "𐐀",       "क"};
static const char *const ascii_gaps[] = {" ",  " ",  " ",  " ",  " ",   " ",   ", ", ". ",
                                         "; ", ": ", "\t", "--", " \"", "\" ", " (", "_"};
static const char *const unicode_gaps[] = {" ",  " ",      " ",      " ", ", ", ". ", "—",  "…",
                                           "。", "\u00a0", "\u2003", "«", "”",  "😀",  "\t", ";"};

/* The same id always spells the same word. */
static char *spell(char *out, uint64_t id, prose_shape shape)
{
    random_source dice = {random_mix(id)};
    size_t length = (shape.vocabulary ? 1 : 6) + random_below(&dice, 8);
    if (random_below(&dice, 32) == 0)
        length += random_below(&dice, 40);
    const bool unicode = shape.unicode && random_below(&dice, 2);
    while (length--)
        out = stpcpy(out, unicode ? RANDOM_PICK(&dice, unicode_letters)
                                  : RANDOM_PICK(&dice, ascii_letters));
    return out;
}

static char *add_line(char *out, random_source *dice, prose_shape shape)
{
    for (size_t words = random_below(dice, 14); words > 0; words--) {
        out = spell(out, random_below(dice, shape.vocabulary ?: SIZE_MAX), shape);
        if (words > 1)
            out = stpcpy(out, shape.unicode ? RANDOM_PICK(dice, unicode_gaps)
                                            : RANDOM_PICK(dice, ascii_gaps));
    }
    return stpcpy(out, shape.one_line ? " " : "\n");
}

batchrun_slice prose_make(prose_shape shape)
{
    random_source dice = {shape.seed};
    char *const text = ARENA_NEW(test_pool(), char, shape.size + LONGEST_LINE + BATCHRUN_PADDING);
    char *end = text;
    while ((size_t)(end - text) < shape.size)
        end = add_line(end, &dice, shape);
    return (batchrun_slice){text, (size_t)(end - text)};
}

batchrun_slice prose_write(const char *path, prose_shape shape)
{
    const batchrun_slice text = prose_make(shape);
    write_bytes(path, text);
    return text;
}
