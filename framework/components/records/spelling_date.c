/* Dates and timestamps. A declared format is tried first. Only a text in which it finds no year,
 * month and day is read by the spellings that need no format, so that a day which the format puts
 * out of the calendar is never taken for another. */
#include "base/calendar.h"
#include "components/records/cursor.h"
#include "components/records/spelling.h"

/* As in POSIX, a year of two digits from this one on is in the 1900s. */
#define CENTURY_PIVOT 69
#define UNSET (-1)

typedef enum { CLOCK_24, CLOCK_AM, CLOCK_PM } clock_half;

typedef struct {
    int hour, minute, second;
    clock_half half;
    batchrun_slice fraction;
    char zone; /* Z, + or -, or NUL if there is none */
    int zone_hour, zone_minute;
} time_of_day;

typedef struct {
    int year, month, day;
    time_of_day time;
} moment;

static bool take_number(cursor *in, size_t least, size_t most, int *number)
{
    cursor ahead = *in;
    const batchrun_slice digits = cursor_take_digits(&ahead, most);
    if (digits.size < least)
        return false;
    *number = 0;
    for (size_t i = 0; i < digits.size; i++)
        *number = *number * 10 + (digits.data[i] - '0');
    *in = ahead;
    return true;
}

static bool take_month_name(cursor *in, int *month)
{
    static const char *const names[12][2] = {
        {"jan", "uary"},   {"feb", "ruary"}, {"mar", "ch"},    {"apr", "il"},
        {"may", ""},       {"jun", "e"},     {"jul", "y"},     {"aug", "ust"},
        {"sep", "tember"}, {"oct", "ober"},  {"nov", "ember"}, {"dec", "ember"},
    };
    for (int i = 0; i < 12; i++) {
        if (!cursor_take(in, names[i][0]))
            continue;
        *month = i + 1;
        if (!cursor_take(in, names[i][1]) && *month == 9)
            cursor_take(in, "t");
        return true;
    }
    return false;
}

static bool take_half(cursor *in, time_of_day *time)
{
    time->half = cursor_take(in, "am") ? CLOCK_AM : cursor_take(in, "pm") ? CLOCK_PM : CLOCK_24;
    return time->half != CLOCK_24;
}

static bool take_zone(cursor *in, time_of_day *time)
{
    if (cursor_take(in, "z") || cursor_take(in, "utc") || cursor_take(in, "gmt")) {
        time->zone = 'Z';
        return true;
    }
    if (!cursor_take(in, "+") && !cursor_take(in, "-"))
        return false;
    time->zone = in->at[-1];
    if (!take_number(in, 2, 2, &time->zone_hour))
        return false;
    const bool colon = cursor_take(in, ":");
    return take_number(in, 2, 2, &time->zone_minute) || !colon;
}

static bool take_fraction(cursor *in, time_of_day *time)
{
    time->fraction = cursor_take_digits(in, UINT32_MAX);
    return time->fraction.size;
}

static bool take_clock(cursor *in, time_of_day *time)
{
    if (!take_number(in, 1, 2, &time->hour))
        return false;
    const bool colons = cursor_take(in, ":");
    if (!take_number(in, 2, 2, &time->minute))
        return false;
    if (colons && !cursor_take(in, ":"))
        return true;
    if (!take_number(in, 2, 2, &time->second))
        return false;
    return !(cursor_take(in, ".") || cursor_take(in, ",")) || take_fraction(in, time);
}

/* Reads all that follows a date: nothing, or a time. */
static bool read_time(cursor in, time_of_day *time)
{
    *time = (time_of_day){0};
    if (cursor_done(&in))
        return true;
    if (!cursor_take(&in, "t")) {
        cursor_take(&in, ",");
        if (!cursor_take_spaces(&in))
            return false;
    }
    if (!take_clock(&in, time))
        return false;
    if (cursor_done(&in))
        return true;
    cursor_take_spaces(&in);
    if (take_half(&in, time))
        cursor_take_spaces(&in);
    return cursor_done(&in) || (take_zone(&in, time) && cursor_done(&in));
}

static bool take_mark(cursor *in)
{
    return cursor_take(in, "-") || cursor_take(in, "/") || cursor_take(in, ".");
}

/* What may stand between the parts of a date whose month has a name. Always true. */
static bool skip_gap(cursor *in)
{
    if (!take_mark(in))
        cursor_take(in, ",");
    cursor_take_spaces(in);
    return true;
}

static bool take_day(cursor *in, int *day)
{
    if (!take_number(in, 1, 2, day))
        return false;
    (void)(cursor_take(in, "st") || cursor_take(in, "nd") || cursor_take(in, "rd") ||
           cursor_take(in, "th"));
    return true;
}

static bool take_evident_date(cursor *in, moment *when)
{
    if (take_number(in, 4, 4, &when->year)) {
        if (!take_mark(in))
            return take_number(in, 2, 2, &when->month) && take_number(in, 2, 2, &when->day);
        return (take_number(in, 1, 2, &when->month) || take_month_name(in, &when->month)) &&
               take_mark(in) && take_number(in, 1, 2, &when->day);
    }
    if (take_day(in, &when->day))
        return skip_gap(in) && take_month_name(in, &when->month) && skip_gap(in) &&
               take_number(in, 4, 4, &when->year);
    return take_month_name(in, &when->month) && skip_gap(in) && take_day(in, &when->day) &&
           !cursor_take_digits(in, 1).size && skip_gap(in) && take_number(in, 4, 4, &when->year);
}

static bool take_directive(cursor *in, char letter, moment *when)
{
    switch (letter) {
    case 'Y':
        return take_number(in, 4, 4, &when->year);
    case 'y':
        if (!take_number(in, 2, 2, &when->year))
            return false;
        when->year += when->year < CENTURY_PIVOT ? 2000 : 1900;
        return true;
    case 'm':
        return take_number(in, 1, 2, &when->month);
    case 'b':
    case 'B':
        return take_month_name(in, &when->month);
    case 'd':
        return take_number(in, 1, 2, &when->day);
    case 'H':
    case 'I':
        return take_number(in, 1, 2, &when->time.hour);
    case 'M':
        return take_number(in, 1, 2, &when->time.minute);
    case 'S':
        return take_number(in, 1, 2, &when->time.second);
    case 'f':
        return take_fraction(in, &when->time);
    case 'z':
        return take_zone(in, &when->time);
    case 'p':
        return take_half(in, &when->time);
    default:
        return cursor_take(in, "%");
    }
}

static bool has_date(const moment *when)
{
    return when->year != UNSET && when->month != UNSET && when->day != UNSET;
}

/* One format serves a file's dates and its timestamps, so what follows a leading date may also be
 * nothing, or a time as it is read without a format. */
static bool read_formatted(cursor in, const char *format, moment *when)
{
    cursor after_date = {0};
    bool fits = true, timed = false;
    for (const char *at = format; fits && *at; at++) {
        if (*at == '%') {
            timed |= strchr("HIMSfzp", *++at) != NULL;
            fits = take_directive(&in, *at, when);
        } else if (*at == ' ') {
            fits = cursor_take_spaces(&in) || (at > format && at[-1] == ' ');
        } else {
            fits = cursor_take(&in, (const char[]){*at, '\0'});
        }
        if (!after_date.at && !timed && has_date(when))
            after_date = in;
    }
    return (fits && cursor_done(&in)) || (after_date.at && read_time(after_date, &when->time));
}

/* Moves the hour to the 24-hour clock. False if there is no such time. */
static bool settle_time(time_of_day *time)
{
    if (time->half != CLOCK_24) {
        if (time->hour < 1 || time->hour > 12)
            return false;
        time->hour = time->hour % 12 + (time->half == CLOCK_PM ? 12 : 0);
    }
    return time->hour < 24 && time->minute < 60 && time->second < 60 && time->zone_hour < 24 &&
           time->zone_minute < 60;
}

/* The result has no problem if the text is a moment. */
static spelling read_moment(batchrun_slice text, const char *format, const char *problem,
                            moment *when)
{
    const char *const hint =
        format ? "check it against `date_format`"
               : "set `date_format` to the order of its parts, as in \"%d/%m/%Y\" or \"%m/%d/%Y\"";
    cursor in = cursor_over(text);
    *when = (moment){.year = UNSET, .month = UNSET, .day = UNSET};
    if (!(format && read_formatted(in, format, when)) &&
        (has_date(when) || !take_evident_date(&in, when) || !read_time(in, &when->time)))
        return (spelling){.problem = problem, .hint = hint};
    if (!calendar_is_day(when->year, when->month, when->day))
        return (spelling){.problem = "is not a day of the calendar",
                          .hint = format || when->month > 12 ? hint : NULL};
    if (!settle_time(&when->time))
        return (spelling){.problem = "has a time that is not on the clock"};
    return (spelling){0};
}

static char *put_pair(char *to, char before, int number)
{
    if (before)
        *to++ = before;
    *to++ = (char)('0' + number / 10);
    *to++ = (char)('0' + number % 10);
    return to;
}

static char *put_date(char *to, const moment *when)
{
    to = put_pair(put_pair(to, '\0', when->year / 100), '\0', when->year % 100);
    return put_pair(put_pair(to, '-', when->month), '-', when->day);
}

static char *put_time(char *to, const time_of_day *time)
{
    to = put_pair(put_pair(put_pair(to, 'T', time->hour), ':', time->minute), ':', time->second);
    if (time->fraction.size) {
        *to++ = '.';
        to = mempcpy(to, time->fraction.data, time->fraction.size);
    }
    if (time->zone == 'Z')
        *to++ = 'Z';
    else if (time->zone)
        to = put_pair(put_pair(to, time->zone, time->zone_hour), ':', time->zone_minute);
    return to;
}

static bool is_midnight(const time_of_day *time)
{
    for (size_t i = 0; i < time->fraction.size; i++)
        if (time->fraction.data[i] != '0')
            return false;
    return !time->hour && !time->minute && !time->second;
}

spelling spelling_of_date(char *to, batchrun_slice text, const char *format)
{
    moment when;
    const spelling failure = read_moment(text, format, "is not a date", &when);
    if (failure.problem)
        return failure;
    if (!is_midnight(&when.time))
        return (spelling){.problem = "has a time, which a date would lose",
                          .hint = "declare the column as timestamp"};
    return (spelling){.end = put_date(to, &when)};
}

spelling spelling_of_timestamp(char *to, batchrun_slice text, const char *format)
{
    moment when;
    const spelling failure = read_moment(text, format, "is not a timestamp", &when);
    return failure.problem ? failure : (spelling){.end = put_time(put_date(to, &when), &when.time)};
}

bool spelling_is_plain_date(batchrun_slice text)
{
    static const uint8_t places[8] = {0, 1, 2, 3, 5, 6, 8, 9};
    if (text.size != 10 || text.data[4] != '-' || text.data[7] != '-')
        return false;
    int digits[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        digits[i] = text.data[places[i]] - '0';
        if (digits[i] < 0 || digits[i] > 9)
            return false;
    }
    return calendar_is_day(digits[0] * 1000 + digits[1] * 100 + digits[2] * 10 + digits[3],
                           digits[4] * 10 + digits[5], digits[6] * 10 + digits[7]);
}

static bool is_pair_below(const char *text, char before, unsigned limit)
{
    const unsigned tens = (unsigned)(text[1] - '0'), ones = (unsigned)(text[2] - '0');
    return text[0] == before && tens <= 9 && ones <= 9 && tens * 10 + ones < limit;
}

bool spelling_is_plain_timestamp(batchrun_slice text)
{
    if (text.size < 19 || !spelling_is_plain_date((batchrun_slice){text.data, 10}) ||
        !is_pair_below(text.data + 10, 'T', 24) || !is_pair_below(text.data + 13, ':', 60) ||
        !is_pair_below(text.data + 16, ':', 60))
        return false;
    cursor rest = {text.data + 19, text.data + text.size};
    if (cursor_take(&rest, ".") && !cursor_take_digits(&rest, UINT32_MAX).size)
        return false;
    return cursor_done(&rest) || (rest.at + 1 == rest.end && *rest.at == 'Z');
}

const char *spelling_check_date_format(const char *format)
{
    /* Each directive, over the one that stands for the part which it gives. */
    static const char letters[] = "YymbBdHIMSfzp", parts[] = "YYmmmdHHMSfzp";
    bool given[128] = {0}, twelve_hours = false;
    for (const char *at = strchr(format, '%'); at; at = strchr(at + 2, '%')) {
        if (at[1] == '%')
            continue;
        const char *const letter = memchr(letters, at[1], sizeof letters - 1);
        if (!letter)
            return "has a % that starts no known part";
        bool *const seen = &given[(size_t)parts[letter - letters]];
        if (*seen)
            return "gives one part twice";
        *seen = true;
        twelve_hours |= *letter == 'I';
    }
    if (!given['Y'] || !given['m'] || !given['d'])
        return "needs a year, a month and a day";
    if ((given['M'] && !given['H']) || (given['S'] && !given['M']) || (given['f'] && !given['S']))
        return "gives a part of the time without the larger ones";
    return twelve_hours == given['p'] ? NULL : "needs %I and %p together";
}
