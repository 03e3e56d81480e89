#include "spec/diagnostics.h"

#include <stdio.h>
#include <string.h>

enum { MOST_KEPT = 100, LONGEST_QUOTED = 60 };

bool source_place_before(source_place a, source_place b)
{
    return a.line != b.line ? a.line < b.line : a.column < b.column;
}

static bool repeats(const diagnostic *earlier, source_place place, const char *message)
{
    return earlier->place.line == place.line && earlier->place.column == place.column &&
           strcmp(earlier->message, message) == 0;
}

bool diagnostics_full(const diagnostics *found)
{
    return found->count >= MOST_KEPT;
}

bool diagnostics_add(diagnostics *found, source_place place, const char *hint, const char *format,
                     ...)
{
    const bool full = diagnostics_full(found);
    found->count++;
    if (full)
        return false;

    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(found->pool, format, arguments);
    va_end(arguments);

    diagnostic **end = &found->first;
    for (; *end; end = &(*end)->next)
        if (repeats(*end, place, message))
            return false;
    if (place.file)
        place.file = arena_text(found->pool, place.file);
    *end = ARENA_NEW(found->pool, diagnostic, 1);
    **end = (diagnostic){NULL, place, message, hint ? arena_text(found->pool, hint) : NULL};
    return false;
}

void diagnostics_sort(diagnostics *found)
{
    diagnostic *rest = found->first;
    found->first = NULL;
    while (rest) {
        diagnostic *item = rest;
        rest = item->next;
        diagnostic **slot = &found->first;
        while (*slot && !source_place_before(item->place, (*slot)->place))
            slot = &(*slot)->next;
        item->next = *slot;
        *slot = item;
    }
}

const char *diagnostic_quote(arena *pool, const char *text)
{
    size_t size = strnlen(text, LONGEST_QUOTED);
    while (size && ((unsigned char)text[size] & 0xC0) == 0x80)
        size--;
    char shown[LONGEST_QUOTED * 4 + 1] = "";
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (c >= ' ' && c != 0x7F)
            shown[used++] = text[i];
        else if (c == '\n')
            used += (size_t)snprintf(shown + used, sizeof shown - used, "\\n");
        else
            used += (size_t)snprintf(shown + used, sizeof shown - used, "\\x%02x", c);
    }
    return arena_format(pool, "\"%s%s\"", shown, text[size] ? "..." : "");
}

const char *diagnostic_text(arena *pool, const diagnostic *item)
{
    const source_place place = item->place;
    if (!place.file)
        return arena_text(pool, item->message);
    if (!place.line)
        return arena_format(pool, "%s: %s", place.file, item->message);
    return arena_format(pool, "%s:%u:%u: %s", place.file, place.line, place.column, item->message);
}
