#include "spec/nearest.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_COMPARED = 64, SHORTEST_PREFIX = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. Three rows of the table suffice. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            row[j] = size_min(size_min(above[j], row[j - 1]) + 1,
                              above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = size_min(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void nearest_offer(nearest *search, const char *name)
{
    if (search->count < NEAREST_LISTED)
        search->listed[search->count] = name;
    search->count++;

    const size_t typed_size = strnlen(search->typed, LONGEST_COMPARED + 1);
    const size_t name_size = strnlen(name, LONGEST_COMPARED + 1);
    const size_t shorter = size_min(typed_size, name_size);
    const size_t longer = size_max(typed_size, name_size);
    if (longer > LONGEST_COMPARED)
        return;
    const size_t distance = edit_distance(search->typed, typed_size, name, name_size);
    const bool near = distance <= longer / 3 ||
                      (shorter >= SHORTEST_PREFIX && !strncasecmp(search->typed, name, shorter));
    if (near && (!search->best || distance < search->distance)) {
        search->best = name;
        search->distance = distance;
    }
}

void nearest_offer_all(nearest *search, const char *const *names)
{
    for (; *names; names++)
        nearest_offer(search, *names);
}

const char *nearest_hint(arena *pool, const nearest *search)
{
    if (search->best)
        return arena_format(pool, "did you mean \"%s\"?", search->best);
    if (!search->count)
        return NULL;
    const char *hint = arena_format(pool, "choose from: %s", search->listed[0]);
    for (size_t i = 1; i < size_min(search->count, NEAREST_LISTED); i++)
        hint = arena_format(pool, "%s, %s", hint, search->listed[i]);
    if (search->count > NEAREST_LISTED)
        hint = arena_format(pool, "%s and %zu more", hint, search->count - NEAREST_LISTED);
    return hint;
}
