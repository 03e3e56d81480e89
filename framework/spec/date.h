/* The values of date parameters, and their formats in ${day:%Y/%m/%d}. */
#pragma once

#include "base/calendar.h"

#define DATE_HINT                                                                                  \
    "write 2027-01-31, today, yesterday, tomorrow, or an offset such as -7d, +1w or -1m"

/* A date in a spelling that has one reading, or one that is relative to `today`. Returns it as
 * 2027-01-31, or NULL if the text is neither. */
const char *date_parse(arena *pool, const char *text, calendar_day today);
/* Whether the text names the same day whenever it is read. */
bool date_is_fixed(arena *pool, const char *text);
/* NULL, or what is wrong with the format. */
const char *date_check_format(arena *pool, const char *format);
/* `date` is from `date_parse`, and `format` has passed the check. The empty date stays empty. */
const char *date_format(arena *pool, const char *date, const char *format);
