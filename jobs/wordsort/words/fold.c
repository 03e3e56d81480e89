/* Folding in three tiers, each for what the one before cannot do.
 *
 * A kernel copies the window to a draft, folding ASCII, and lists the other characters. Nearly all
 * of those fold to as many bytes as they had, so a table patches them in the draft. What is left
 * changes its length or has marks attached: there the draft so far moves to the output, and the
 * folded segment is added behind it. The table and a cache of segments fill as the text needs
 * them, so a start costs nothing and utf8proc sees each character about once. */

#include "wordsort/words/fold.h"

#include <endian.h>
#include <string.h>

/* An entry of the table has its kind in the top byte, and below it the bytes of a patch. */
typedef enum {
    KIND_UNKNOWN,
    KIND_PATCH,
    KIND_APOSTROPHE,
    KIND_SIGMA,
    KIND_ATTACHED,
    KIND_RESIZED, /* or outside the table */
} character_kind;

enum { KIND_SHIFT = 24 };

typedef struct {
    word_folder *folder;
    const char *text;
    size_t size;
    size_t moved; /* the output stands for the text before this offset */
    char *out;
} window;

static uint32_t entry_of(character_kind kind, uint32_t patch)
{
    return (uint32_t)kind << KIND_SHIFT | patch;
}

static character_kind kind_of(uint32_t entry)
{
    return (character_kind)(entry >> KIND_SHIFT);
}

static size_t width_of(const char *character)
{
    const uint8_t lead = (uint8_t)*character;
    return lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

static __attribute__((noinline)) uint32_t describe(const word_rule *rule, const char *character)
{
    const size_t width = width_of(character);
    int32_t code;
    character_read(character, character + width, &code);
    if (character_attaches(code))
        return entry_of(KIND_ATTACHED, 0);
    if (width == 4)
        return entry_of(KIND_RESIZED, 0);
    uint8_t folded[SEGMENT_MAX_FOLDED];
    const size_t size = segment_fold(rule, (batchrun_slice){character, width}, (char *)folded);
    if (size == 1 && folded[0] == ' ')
        return entry_of(KIND_PATCH, ' ' * 0x010101);
    if (code == CURLY_APOSTROPHE && rule->joins)
        return entry_of(KIND_APOSTROPHE, 0);
    if (code == CAPITAL_SIGMA && rule->lowercase)
        return entry_of(KIND_SIGMA, 0);
    if (size != width)
        return entry_of(KIND_RESIZED, 0);
    uint32_t patch = 0;
    memcpy(&patch, folded, size);
    return entry_of(KIND_PATCH, le32toh(patch));
}

/* For a character of two or three bytes. Arithmetic picks between the two, since text mixes them
 * in a way that a branch would not predict. */
static inline size_t table_index(const char *character)
{
    const uint8_t *const bytes = (const uint8_t *)character;
    const unsigned as_three =
        (bytes[0] & 0x1FU) << 12 | (bytes[1] & 0x3FU) << 6 | (bytes[2] & 0x3FU);
    return as_three >> (bytes[0] & 0x20 ? 0 : 6);
}

/* For a character outside ASCII. */
static inline uint32_t look_up(word_folder *folder, const char *character)
{
    if (__builtin_expect((uint8_t)*character >= 0xF0, false))
        return describe(folder->rule, character);
    uint32_t *const entry = &folder->characters[table_index(character)];
    if (__builtin_expect(kind_of(*entry) == KIND_UNKNOWN, false))
        *entry = describe(folder->rule, character);
    return *entry;
}

static inline bool attaches(word_folder *folder, const char *character)
{
    return (uint8_t)*character >= 0x80 && kind_of(look_up(folder, character)) == KIND_ATTACHED;
}

/* The last byte goes first, so that for a character of two bytes it is overwritten. */
static inline void apply_patch(char *draft, char lead, uint32_t entry)
{
    const uint16_t first_two = htole16((uint16_t)entry);
    draft[1 + ((uint8_t)lead >> 5 & 1)] = (char)(entry >> 16);
    memcpy(draft, &first_two, sizeof first_two);
}

static inline uint64_t load_prefix(const char *bytes, size_t size)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return size >= 8 ? le64toh(value) : le64toh(value) & ((UINT64_C(1) << 8 * size) - 1);
}

static char *add_segment(word_folder *folder, batchrun_slice segment, char *out)
{
    /* A segment ends with a byte that is not zero, so a key tells its size and is never zero. */
    const uint64_t low = load_prefix(segment.data, segment.size);
    const uint64_t high = segment.size > 8 ? load_prefix(segment.data + 8, segment.size - 8) : 0;
    const uint64_t hash = (low ^ (low >> 29) ^ (high * 31)) * UINT64_C(0x9E3779B97F4A7C15);
    known_segment *const known = &folder->segments[hash >> (64 - FOLD_SEGMENT_BITS)];
    const bool is_short = segment.size <= sizeof known->key;
    if (is_short && known->key[0] == low && known->key[1] == high) {
        memcpy(out, known->folded, sizeof known->folded);
        return out + known->size;
    }
    const size_t size = segment_fold(folder->rule, segment, out);
    if (is_short && size <= sizeof known->folded) {
        *known = (known_segment){.key = {low, high}, .size = (uint8_t)size};
        memcpy(known->folded, out, size);
    }
    return out + size;
}

static inline void move_draft(window *view, size_t end)
{
    memcpy(view->out, view->folder->draft + view->moved, end - view->moved);
    view->out += end - view->moved;
    view->moved = end;
}

/* Folds the segment that holds the character at `at`. On failure `moved` is at the first mark. */
static bool replace_segment(window *view, size_t at, character_kind kind)
{
    const char *const text = view->text;
    const bool attached = kind == KIND_ATTACHED;
    const size_t first_mark = attached ? at : at + width_of(text + at);
    size_t end = first_mark;
    for (size_t marks = 0; end < view->size && attaches(view->folder, text + end); marks++) {
        if (marks == WORD_MAX_MARKS) {
            view->moved = first_mark;
            return false;
        }
        end += width_of(text + end);
    }
    const size_t start =
        attached && at > view->moved ? (size_t)(character_start(text, text + at - 1) - text) : at;
    move_draft(view, start);
    view->out = add_segment(view->folder, (batchrun_slice){text + start, end - start}, view->out);
    view->moved = end;
    return true;
}

static bool fold_unusual(window *view, size_t at, character_kind kind)
{
    if (at < view->moved)
        return true;
    if (kind == KIND_SIGMA) {
        view->folder->met_sigma = true;
        return true;
    }
    if (kind != KIND_APOSTROPHE)
        return replace_segment(view, at, kind);
    /* Nothing composes with an apostrophe, so marks after it can be a segment of their own. */
    move_draft(view, at);
    *view->out++ = '\'';
    view->moved += sizeof "’" - 1;
    return true;
}

static bool fold_others(window *view, size_t count)
{
    word_folder *const folder = view->folder;
    const char *const text = view->text;
    for (size_t i = 0; i < count; i++) {
        const size_t at = folder->others[i];
        const uint32_t entry = look_up(folder, text + at);
        if (__builtin_expect(kind_of(entry) == KIND_PATCH, true))
            apply_patch(folder->draft + at, text[at], entry);
        else if (!fold_unusual(view, at, kind_of(entry)))
            return false;
    }
    return true;
}

/* A window ends where a segment starts, unless one segment fills it and so is past the limit. */
static size_t window_size(word_folder *folder, batchrun_slice text)
{
    if (text.size <= FOLD_WINDOW)
        return text.size;
    const char *const most = character_start(text.data, text.data + FOLD_WINDOW);
    const char *end = most;
    while (end > text.data && attaches(folder, end))
        end = character_start(text.data, end - 1);
    return (size_t)((end > text.data ? end : most) - text.data);
}

char *fold_window(word_folder *folder, batchrun_slice *text, char *out)
{
    window view = {folder, text->data, window_size(folder, *text), 0, out};
    const size_t count = folder->kernels->fold_ascii(
        folder->rule, (batchrun_slice){view.text, view.size}, folder->draft, folder->others);
    const bool folded = fold_others(&view, count);
    if (folded)
        move_draft(&view, view.size);
    text->data += view.moved;
    text->size -= view.moved;
    return folded ? view.out : NULL;
}
