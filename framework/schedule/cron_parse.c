#include "schedule/cron.h"

#include "base/arena.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define BIT(index) (UINT64_C(1) << (index))

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELD_COUNT };
enum { SUNDAY_AGAIN = 7, MOST_WEEKS = 5, LONGEST_STEP = 999 };

typedef struct {
    const char *name;
    int least, most;
    const char *const *names; /* of its values from the least, or NULL */
    const char *hint;
} field;

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const weekday_names[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                            "thursday", "friday", "saturday", NULL};

static const field fields[FIELD_COUNT] = {
    {"minute", 0, 59, NULL, "write 0 to 59, as in 5, 10-20, */15 or 5-59/15"},
    {"hour", 0, 23, NULL, "write 0 to 23, as in 5, 9-17, */6 or 22-23,0-5"},
    {"day of the month", 1, 31, NULL, "write 1 to 31, as in 5, 1-7 or */2; or *, L or LW"},
    {"month", 1, 12, month_names, "write 1 to 12 or a name, as in 3, jan-jun or */3"},
    {"day of the week", 0, SUNDAY_AGAIN, weekday_names,
     "write 0 to 7 or a name, as in 1, mon-fri, 5L or mon#2; or *"},
};

static const struct {
    const char *name, *meaning;
} shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

/* These two return what follows, or NULL. */
static const char *read_number(const char *text, int least, int most, int *value)
{
    const size_t digits = strspn(text, "0123456789");
    const long number = strtol(text, NULL, 10);
    if (!digits || number < least || number > most)
        return NULL;
    *value = (int)number;
    return text + digits;
}

static const char *read_value(const field *kind, const char *text, int *value)
{
    for (int i = 0; kind->names && kind->names[i]; i++) {
        const size_t whole = strlen(kind->names[i]);
        if (strncasecmp(text, kind->names[i], 3) != 0)
            continue;
        *value = kind->least + i;
        return text + (strncasecmp(text, kind->names[i], whole) ? 3 : whole);
    }
    return read_number(text, kind->least, kind->most, value);
}

static bool read_range(const field *kind, const char *item, uint64_t *set)
{
    int first = kind->least;
    int last = kind->most;
    int step = 1;
    const char *rest = *item == '*' ? item + 1 : read_value(kind, item, &first);
    if (rest && *item != '*' && *rest == '-')
        rest = read_value(kind, rest + 1, &last);
    else if (rest && *item != '*' && *rest)
        return false;
    else if (*item != '*')
        last = first;
    if (rest && *rest == '/')
        rest = read_number(rest + 1, 1, LONGEST_STEP, &step);
    if (kind == &fields[WEEKDAY] && first > 0 && last == 0)
        last = SUNDAY_AGAIN;
    if (!rest || *rest || last < first)
        return false;
    for (int value = first; value <= last; value += step)
        *set |= BIT(kind == &fields[WEEKDAY] ? value % 7 : value);
    return true;
}

static bool read_special_day(const char *item, cron *parsed)
{
    const bool last_day = !strcasecmp(item, "L");
    const bool last_workday = !strcasecmp(item, "LW");
    parsed->last_day |= last_day;
    parsed->last_workday |= last_workday;
    return last_day || last_workday;
}

static bool read_special_weekday(const char *item, cron *parsed)
{
    int weekday = 0;
    int week = 0;
    const char *rest = read_value(&fields[WEEKDAY], item, &weekday);
    if (rest && !strcasecmp(rest, "L")) {
        parsed->last_weekdays |= BIT(weekday % 7);
        return true;
    }
    rest = rest && *rest == '#' ? read_number(rest + 1, 1, MOST_WEEKS, &week) : NULL;
    if (!rest || *rest)
        return false;
    parsed->nth_weekdays |= BIT(7 * (week - 1) + weekday % 7);
    return true;
}

static bool read_field(size_t index, char *text, cron *parsed, error *err)
{
    uint64_t *const sets[FIELD_COUNT] = {&parsed->minutes, &parsed->hours, &parsed->days,
                                         &parsed->months, &parsed->weekdays};
    const field *const kind = &fields[index];
    while (text) {
        const char *const item = strsep(&text, ",");
        if ((index == DAY && read_special_day(item, parsed)) ||
            (index == WEEKDAY && read_special_weekday(item, parsed)) ||
            read_range(kind, item, sets[index]))
            continue;
        error_set(err, ERROR_USAGE, "\"%.40s\" is not valid as the %s", item, kind->name);
        return error_hint(err, "%s", kind->hint);
    }
    return true;
}

static bool read_shorthand(const char *word, cron *parsed, error *err)
{
    for (size_t i = 0; i < COUNT_OF(shorthands); i++)
        if (!strcasecmp(word, shorthands[i].name))
            return cron_parse(shorthands[i].meaning, parsed, err);
    error_set(err, ERROR_USAGE, "\"%.40s\" names no times", word);
    return error_hint(err, "write @hourly, @daily, @weekly, @monthly or @yearly");
}

static bool read_expression(char *text, cron *parsed, error *err)
{
    char *words[FIELD_COUNT];
    char *rest = NULL;
    size_t count = 0;
    for (char *word = strtok_r(text, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest))
        if (count++ < FIELD_COUNT)
            words[count - 1] = word;
    if (count == 1 && *words[0] == '@')
        return read_shorthand(words[0], parsed, err);
    if (count != FIELD_COUNT) {
        error_set(err, ERROR_USAGE, "a cron expression has 5 fields, and this has %zu", count);
        return error_hint(err, "write minute, hour, day, month and weekday, as in \"30 2 * * *\"; "
                               "for an interval, write {every: 10m}");
    }
    *parsed = (cron){.either_day = *words[DAY] != '*' && *words[WEEKDAY] != '*',
                     .fixed_time = *words[MINUTE] != '*' && *words[HOUR] != '*'};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!read_field(i, words[i], parsed, err))
            return false;
    return true;
}

bool cron_parse(const char *text, cron *parsed, error *err)
{
    arena pool = {0};
    const bool valid = read_expression(arena_text(&pool, text), parsed, err);
    arena_free(&pool);
    return valid;
}
