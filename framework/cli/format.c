#include "cli/format.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <utf8proc.h>

#define NOT_UTF8 (-1)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Returns the length of the first character, which is 1 for a byte that is NOT_UTF8. */
static size_t next_character(const char *text, int32_t *code)
{
    const utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), code);
    if (size > 0)
        return (size_t)size;
    *code = NOT_UTF8;
    return 1;
}

static bool is_harmful(int32_t code)
{
    const bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code == NOT_UTF8 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC ||
           breaks_or_reorders;
}

static void add_escape(buffer *out, char byte)
{
    static const char named[] = "\n\r\t";
    const char *const found = strchr(named, byte);
    char escape[8];
    const int size = found ? snprintf(escape, sizeof escape, "\\%c", "nrt"[found - named])
                           : snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)byte);
    buffer_add(out, escape, (size_t)size);
}

const char *format_harmless(arena *pool, const char *text)
{
    buffer out = {0};
    size_t size = 0;
    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    buffer_add(&out, text, size);
    for (text += size; *text; text += size) {
        int32_t code = 0;
        size = next_character(text, &code);
        if (!is_harmful(code))
            buffer_add(&out, text, size);
        else
            for (size_t i = 0; i < size; i++)
                add_escape(&out, text[i]);
    }
    return buffer_keep(&out, pool);
}

/* Returns the length of the longest start that fits `limit`, and gives its width. */
static size_t measure(const char *text, size_t limit, size_t *width)
{
    size_t length = 0;
    for (*width = 0; text[length];) {
        int32_t code = 0;
        const size_t size = next_character(text + length, &code);
        const size_t columns = code == NOT_UTF8 ? 1 : (size_t)utf8proc_charwidth(code);
        if (*width + columns > limit)
            break;
        *width += columns;
        length += size;
    }
    return length;
}

size_t format_width(const char *text)
{
    size_t width = 0;
    measure(text, SIZE_MAX, &width);
    return width;
}

const char *format_clip(arena *pool, const char *text, size_t width)
{
    size_t used = 0;
    return arena_copy(pool, text, measure(text, width, &used));
}

const char *format_count(arena *pool, uint64_t count)
{
    if (count < 1000)
        return arena_format(pool, "%" PRIu64, count);
    return arena_format(pool, "%s,%03" PRIu64, format_count(pool, count / 1000), count % 1000);
}

const char *format_bytes(arena *pool, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return arena_format(pool, "%.*f %s", unit > 0 && bytes < 99.95, bytes, units[unit]);
}

const char *format_duration(arena *pool, int64_t duration)
{
    if (duration < SECOND)
        return arena_format(pool, "%" PRId64 "ms", duration > 0 ? duration / MILLISECOND : 0);
    if (duration < MINUTE)
        return arena_format(pool, "%" PRId64 ".%" PRId64 "s", duration / SECOND,
                            duration % SECOND / (SECOND / 10));
    if (duration < HOUR)
        return arena_format(pool, "%" PRId64 "m%02" PRId64 "s", duration / MINUTE,
                            duration % MINUTE / SECOND);
    if (duration < DAY)
        return arena_format(pool, "%" PRId64 "h%02" PRId64 "m", duration / HOUR,
                            duration % HOUR / MINUTE);
    return arena_format(pool, "%" PRId64 "d%02" PRId64 "h", duration / DAY, duration % DAY / HOUR);
}

const char *format_local_time(arena *pool, int64_t wall)
{
    struct tm parts = {0};
    char text[32];
    localtime_r(&(time_t){wall / SECOND}, &parts);
    return arena_copy(pool, text, strftime(text, sizeof text, "%F %T", &parts));
}
