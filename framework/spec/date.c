#include "spec/date.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define DIRECTIVES "YymdFjbBaAuwGV%"

enum { MOST_OFFSET_DIGITS = 6 };

static bool read_absolute(const char *text, calendar_day *day)
{
    const size_t digits = strspn(text, DIGITS);
    /* Without marks, 2027112 would have two readings. */
    const bool packed = digits == strlen("20270131");
    struct tm parts = {0};
    static const char *const formats[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y",
                                          "%d-%b-%Y", "%b %d %Y", "%b %d, %Y"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *const rest = strptime(text, packed ? "%Y%m%d" : formats[i], &parts);
        *day = (calendar_day){parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
        if (rest && !*rest)
            return true;
    }
    return false;
}

/* Moves the day by nothing, or by an offset such as -7d or + 2 weeks. */
static bool read_offset(const char *text, calendar_day *day)
{
    static const struct {
        const char *plural;
        int days, months;
    } units[] = {{"days", 1, 0}, {"weeks", 7, 0}, {"months", 0, 1}, {"years", 0, 12}};
    text += strspn(text, BLANKS);
    if (*text != '+' && *text != '-')
        return !*text;
    const char *const number = text + 1 + strspn(text + 1, BLANKS);
    const size_t digits = strspn(number, DIGITS);
    if (!digits || digits > MOST_OFFSET_DIGITS)
        return false;
    const int count = (int)strtol(number, NULL, 10) * (*text == '-' ? -1 : 1);
    const char *const unit = number + digits + strspn(number + digits, BLANKS);
    for (size_t i = 0; *unit && i < COUNT_OF(units); i++)
        if (strncasecmp(unit, units[i].plural, strlen(unit)) == 0) {
            *day = calendar_add_months(calendar_add_days(*day, count * units[i].days),
                                       count * units[i].months);
            return true;
        }
    return false;
}

static bool read_relative(const char *text, calendar_day *day)
{
    static const char *const names[] = {"yesterday", "today", "tomorrow"};
    for (int i = 0; i < (int)COUNT_OF(names); i++)
        if (strncasecmp(text, names[i], strlen(names[i])) == 0) {
            *day = calendar_add_days(*day, i - 1);
            return read_offset(text + strlen(names[i]), day);
        }
    return *text && read_offset(text, day);
}

static const char *trimmed(arena *pool, const char *text)
{
    text += strspn(text, BLANKS);
    size_t size = strlen(text);
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    return arena_copy(pool, text, size);
}

const char *date_parse(arena *pool, const char *text, calendar_day today)
{
    text = trimmed(pool, text);
    calendar_day day = today;
    const bool read = read_relative(text, &day) || read_absolute(text, &day);
    return read && calendar_has(day) ? calendar_format(pool, day, "%F") : NULL;
}

bool date_is_fixed(arena *pool, const char *text)
{
    calendar_day day;
    return read_absolute(trimmed(pool, text), &day);
}

const char *date_check_format(arena *pool, const char *format)
{
    const char *at = strchr(format, '%');
    if (!at)
        return "names no part of the date";
    for (; at; at = strchr(at + 1, '%')) {
        const char *const start = at;
        at += at[1] == '-' ? 2 : 1;
        if (!*at || !strchr(DIRECTIVES, *at))
            return arena_format(pool, "has %.*s, which is no part of a date", (int)(at - start) + 1,
                                start);
    }
    return NULL;
}

const char *date_format(arena *pool, const char *date, const char *format)
{
    calendar_day day;
    return read_absolute(date, &day) ? calendar_format(pool, day, format) : "";
}
