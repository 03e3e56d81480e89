/* A pattern cannot be run over many records at once: an anchor or a lookaround would see the
 * neighbours, and a repeat could run through the whole chunk from every start. So the chunk is
 * searched for a part that each match must contain, and the pattern itself judges only the records
 * in which that is found.
 *
 * The part is the weightiest run of neighbouring atoms in each alternative, where an atom is a
 * character, or a set of ASCII characters, that is not optional. Such a run has a fixed length and
 * asserts nothing, so the search is linear and does not care whether the bytes are valid UTF-8.
 * Anything else ends a run. Syntax that is not known here gives no sieve, which costs only time. */
#include "components/processors/match_sieve.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
/* More would not make hits any rarer. */
#define ENOUGH_WEIGHT 64
#define SET_WEIGHT 1
#define CHARACTER_WEIGHT 3

typedef struct {
    arena *pool;
    const char *at;
    bool ignore_case;
    bool lost;
} parser;

/* What a match must contain. With no weight, nothing is known. */
typedef struct {
    const char *text;
    size_t weight;
    bool is_atom;
} part;

static const part nothing = {.text = ""};

static part parse_alternatives(parser *self);

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static bool is_ascii(char byte)
{
    return (unsigned char)byte < 0x80;
}

static bool is_mark(char byte)
{
    return byte && is_ascii(byte) && !is_one_of(byte, LETTERS DIGITS);
}

static bool skip(parser *self, const char *text)
{
    const bool there = !strncmp(self->at, text, strlen(text));
    self->at += there ? strlen(text) : 0;
    return there;
}

static part give_up(parser *self)
{
    self->lost = true;
    self->at = "";
    return nothing;
}

/* Takes the next `size` bytes, as an atom if they have a weight. */
static part take(parser *self, size_t size, size_t weight)
{
    self->at += size;
    return (part){arena_copy(self->pool, self->at - size, size), weight, weight > 0};
}

static part parse_escape(parser *self)
{
    const char *const at = self->at;
    if (is_mark(at[1]) || is_one_of(at[1], "tnrfea"))
        return take(self, 2, CHARACTER_WEIGHT);
    if (is_one_of(at[1], "dws"))
        return take(self, 2, SET_WEIGHT);
    if (is_one_of(at[1], "bBAzZGKRXDWShHvV") ||
        (is_one_of(at[1], "123456789") && !is_one_of(at[2], DIGITS)))
        return take(self, 2, 0);
    if (at[1] == 'x' && strspn(at + 2, DIGITS "abcdefABCDEF") >= 2)
        return take(self, 4, at[2] < '8' && !self->ignore_case ? CHARACTER_WEIGHT : 0);
    if (is_one_of(at[1], "pPx") && at[2] == '{' && strchr(at, '}'))
        return take(self, strcspn(at, "}") + 1, 0);
    return give_up(self);
}

static part parse_set(parser *self)
{
    const char *const at = self->at;
    bool ascii = at[1] != '^' && !self->ignore_case;
    size_t size = 1 + (at[1] == '^');
    for (size += at[size] == ']'; at[size] != ']'; size++) {
        if (!at[size] || (at[size] == '\\' && (!at[size + 1] || is_one_of(at[size + 1], "QEc"))))
            return give_up(self);
        if (at[size] == '\\') {
            size++;
            ascii = ascii && (is_mark(at[size]) || is_one_of(at[size], "dwstnr"));
        } else if (at[size] == '[' && is_one_of(at[size + 1], ":.=")) {
            size += 2 + strspn(at + size + 2, LETTERS);
            if (strncmp(at + size++, ":]", 2) != 0)
                return give_up(self);
        }
        ascii = ascii && is_ascii(at[size]);
    }
    return take(self, size + 1, ascii ? SET_WEIGHT : 0);
}

static part parse_group(parser *self)
{
    const bool looks =
        skip(self, "(?=") || skip(self, "(?!") || skip(self, "(?<=") || skip(self, "(?<!");
    if (!looks && !skip(self, "(?:") && !skip(self, "(?>") &&
        (is_one_of(self->at[1], "?*") || !skip(self, "(")))
        return give_up(self);
    const part inside = parse_alternatives(self);
    if (!skip(self, ")"))
        return give_up(self);
    return looks ? nothing : inside;
}

/* K and S have other cases outside ASCII: the Kelvin sign and the long s. U+FFFD also
 * stands for any byte that is not UTF-8. */
static part parse_character(parser *self)
{
    const char first = *self->at;
    size_t size = 1;
    while ((self->at[size] & 0xC0) == 0x80)
        size++;
    const bool has_wide_case = self->ignore_case && (!is_ascii(first) || is_one_of(first, "kKsS"));
    return take(self, size,
                has_wide_case || !strncmp(self->at, TEXT_REPLACEMENT, 3) ? 0 : CHARACTER_WEIGHT);
}

static part parse_item(parser *self)
{
    if (is_one_of(*self->at, "*+?{"))
        return give_up(self);
    if (is_one_of(*self->at, ".^$"))
        return take(self, 1, 0);
    if (*self->at == '\\')
        return parse_escape(self);
    if (*self->at == '[')
        return parse_set(self);
    return *self->at == '(' ? parse_group(self) : parse_character(self);
}

/* How often the item before must come. `*fixed` says whether it cannot come more often. */
static size_t parse_repeat(parser *self, bool *fixed)
{
    const char *at = self->at;
    size_t least = *at != '*' && *at != '?';
    *fixed = !is_one_of(*at, "*+?");
    if (*at == '{' && is_one_of(at[1], DIGITS)) {
        least = strtoul(at + 1, NULL, 10);
        at += 1 + strspn(at + 1, DIGITS);
        *fixed = *at != ',';
        at += *fixed ? 0 : 1 + strspn(at + 1, DIGITS);
        if (*at != '}')
            return 1;
    } else if (*fixed) {
        return 1;
    }
    self->at = at + 1 + is_one_of(at[1], "?+");
    return least;
}

static part parse_sequence(parser *self)
{
    part best = nothing, run = nothing;
    while (*self->at && !is_one_of(*self->at, "|)")) {
        const part item = parse_item(self);
        bool fixed = false;
        const size_t least = parse_repeat(self, &fixed);
        for (size_t i = 0; item.is_atom && i < least && run.weight < ENOUGH_WEIGHT; i++)
            run = (part){arena_format(self->pool, "%s%s", run.text, item.text),
                         run.weight + item.weight, false};
        if (least && !item.is_atom && item.weight > best.weight)
            best = item;
        if (run.weight > best.weight)
            best = run;
        if (!item.is_atom || !fixed)
            run = nothing;
    }
    return best;
}

static part parse_alternatives(parser *self)
{
    buffer text = {0};
    size_t weight = SIZE_MAX;
    do {
        const part next = parse_sequence(self);
        buffer_add(&text, "|", weight != SIZE_MAX);
        buffer_add_text(&text, next.text);
        weight = size_min(weight, next.weight);
    } while (skip(self, "|"));
    return (part){buffer_keep(&text, self->pool), weight, false};
}

const char *match_sieve(arena *pool, const char *pattern, bool ignore_case)
{
    parser self = {pool, pattern, ignore_case, false};
    self.ignore_case |= skip(&self, "(?i)");
    const part found = parse_alternatives(&self);
    if (self.lost || *self.at || !found.weight)
        return NULL;
    return arena_format(pool, "%s%s", self.ignore_case ? "(?i)" : "", found.text);
}
