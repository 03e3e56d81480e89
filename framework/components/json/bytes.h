/* Tests of 16 bytes at once. Bit N of a result is about byte N. They are inlined into every string
 * that is read or written, so they use only what every processor of their kind has. */
#pragma once

#include "base/cpu.h"

#include <stdint.h>

#define JSON_STRIDE 16

typedef struct {
    uint64_t quotes, backslashes, openers, closers;
} json_marks;

/* The bytes that cannot stand in a string as they are: quotes, backslashes and controls. */
static inline unsigned json_stops_portable(const char *at)
{
    unsigned stops = 0;
    for (unsigned i = 0; i < JSON_STRIDE; i++)
        stops |= (unsigned)(at[i] == '"' || at[i] == '\\' || (unsigned char)at[i] < ' ') << i;
    return stops;
}

static inline unsigned json_differences_portable(const char *a, const char *b)
{
    unsigned differences = 0;
    for (unsigned i = 0; i < JSON_STRIDE; i++)
        differences |= (unsigned)(a[i] != b[i]) << i;
    return differences;
}

static inline json_marks json_marks_portable(const char *at)
{
    json_marks marks = {0};
    for (unsigned i = 0; i < JSON_STRIDE; i++) {
        marks.quotes |= (uint64_t)(at[i] == '"') << i;
        marks.backslashes |= (uint64_t)(at[i] == '\\') << i;
        marks.openers |= (uint64_t)(at[i] == '{' || at[i] == '[') << i;
        marks.closers |= (uint64_t)(at[i] == '}' || at[i] == ']') << i;
    }
    return marks;
}

#if CPU_X86
#include "components/json/bytes_sse2.h"
#elif CPU_ARM
#include "components/json/bytes_neon.h"
#else
#define json_stops json_stops_portable
#define json_differences json_differences_portable
#define json_marks_at json_marks_portable
#endif
