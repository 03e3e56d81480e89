#include "spec/scalar.h"

#include "base/clock.h"
#include "base/memory.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t worth;
    const char *canonical;
    const char *spellings; /* in lower case, each followed by a space */
} unit;

/* Tables of units run from the largest down, and end with an empty row. */
static const unit size_units[] = {
    {INT64_C(1) << 40, "TiB", "t tb ti tib "},
    {INT64_C(1) << 30, "GiB", "g gb gi gib "},
    {INT64_C(1) << 20, "MiB", "m mb mi mib "},
    {INT64_C(1) << 10, "KiB", "k kb ki kib "},
    {1, "B", "b byte bytes "},
    {0},
};

static const unit duration_units[] = {
    {604800 * SECOND, NULL, "w week weeks "},
    {86400 * SECOND, "d", "d day days "},
    {3600 * SECOND, "h", "h hr hrs hour hours "},
    {60 * SECOND, "m", "m min mins minute minutes "},
    {SECOND, "s", "s sec secs second seconds "},
    {MILLISECOND, "ms", "ms msec millisecond milliseconds "},
    {1000, "us", "us usec microsecond microseconds "},
    {1, "ns", "ns nsec nanosecond nanoseconds "},
    {0},
};

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool at_end(const char *text)
{
    return !*skip_blanks(text);
}

/* Takes the next run of characters from `alphabet`, if it is one of `spellings`. */
static bool take_word(const char **text, const char *alphabet, const char *spellings)
{
    const size_t size = strspn(*text, alphabet);
    for (const char *word = spellings; *word; word = strchr(word, ' ') + 1) {
        size_t same = 0;
        while (same < size && ((*text)[same] | 0x20) == word[same])
            same++;
        if (same == size && word[size] == ' ') {
            *text += size;
            return true;
        }
    }
    return false;
}

static const unit *take_unit(const char **text, const unit *units)
{
    for (; units->worth; units++)
        if (take_word(text, LETTERS, units->spellings))
            return units;
    return NULL;
}

static bool take_digits(const char **text, uint64_t *value)
{
    const char *at = *text;
    if (!is_digit(*at))
        return false;
    for (*value = 0; is_digit(*at); at += at[1] == '_' && is_digit(at[2]) ? 2 : 1)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *at - '0', value))
            return false;
    *text = at;
    return true;
}

/* A decimal number, kept exact until its unit is known. */
typedef struct {
    uint64_t whole;
    batchrun_slice fraction;
} amount;

static bool take_amount(const char **text, amount *taken)
{
    *taken = (amount){0};
    if (**text != '.' && !take_digits(text, &taken->whole))
        return false;
    if (**text == '.') {
        taken->fraction = (batchrun_slice){*text + 1, strspn(*text + 1, DIGITS)};
        if (!taken->fraction.size)
            return false;
        *text += 1 + taken->fraction.size;
    }
    *text = skip_blanks(*text);
    return true;
}

/* Rounds down. */
static bool add_amount(int64_t *total, amount count, int64_t worth)
{
    int64_t part = 0;
    for (size_t i = count.fraction.size; i-- > 0;)
        part = (part + (count.fraction.data[i] - '0') * worth) / 10;
    int64_t whole;
    return !__builtin_mul_overflow(count.whole, worth, &whole) &&
           !__builtin_add_overflow(*total, whole, total) &&
           !__builtin_add_overflow(*total, part, total);
}

bool scalar_parse_bool(const char *text, bool *value)
{
    text = skip_blanks(text);
    const bool yes = take_word(&text, LETTERS DIGITS, "true yes on y 1 ");
    if (!(yes || take_word(&text, LETTERS DIGITS, "false no off n 0 ")) || !at_end(text))
        return false;
    *value = yes;
    return true;
}

bool scalar_parse_int(const char *text, int64_t *value)
{
    text = skip_blanks(text);
    const int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    uint64_t magnitude;
    int64_t result;
    if (!take_digits(&text, &magnitude) || !at_end(text) ||
        __builtin_mul_overflow(magnitude, sign, &result))
        return false;
    *value = result;
    return true;
}

/* A program that embeds the framework may have chosen a locale with a decimal comma. */
static locale_t enter_plain_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

bool scalar_parse_number(const char *text, double *value)
{
    text = skip_blanks(text);
    const size_t size = strspn(text, DIGITS "+-.eE");
    char *end;
    const locale_t previous = enter_plain_locale();
    const double result = strtod(text, &end);
    leave_plain_locale(previous);
    if (!size || end != text + size || !at_end(end) || !isfinite(result))
        return false;
    *value = result;
    return true;
}

bool scalar_parse_size(const char *text, int64_t *value)
{
    text = skip_blanks(text);
    amount count;
    if (!take_amount(&text, &count))
        return false;
    const unit *named = take_unit(&text, size_units);
    const int64_t worth = named ? named->worth : 1;
    int64_t total = 0;
    if (!at_end(text) || (worth == 1 && count.fraction.size) || !add_amount(&total, count, worth))
        return false;
    *value = total;
    return true;
}

bool scalar_parse_duration(const char *text, int64_t *value)
{
    int64_t total = 0;
    text = skip_blanks(text);
    if (*text == '0' && at_end(text + 1)) {
        *value = 0;
        return true;
    }
    /* Units must get smaller, which catches 1m30m. */
    const unit *allowed = duration_units;
    do {
        amount count;
        if (!take_amount(&text, &count))
            return false;
        const unit *named = take_unit(&text, allowed);
        if (!named || !add_amount(&total, count, named->worth))
            return false;
        allowed = named + 1;
        text = skip_blanks(text);
    } while (*text);
    *value = total;
    return true;
}

const char *scalar_spell_bool(bool value)
{
    return value ? "true" : "false";
}

const char *scalar_spell_int(arena *pool, int64_t value)
{
    return arena_format(pool, "%" PRId64, value);
}

const char *scalar_spell_number(arena *pool, double value)
{
    const locale_t previous = enter_plain_locale();
    const char *text = arena_format(pool, "%.15g", value);
    if (strtod(text, NULL) != value)
        text = arena_format(pool, "%.17g", value);
    leave_plain_locale(previous);
    return text;
}

const char *scalar_spell_size(arena *pool, int64_t value)
{
    const unit *fitting = size_units;
    while (fitting->worth > 1 && (value < fitting->worth || value % fitting->worth))
        fitting++;
    return arena_format(pool, "%" PRId64 "%s", value / fitting->worth, fitting->canonical);
}

const char *scalar_spell_duration(arena *pool, int64_t value)
{
    const char *text = "";
    for (const unit *each = duration_units; each->worth; each++) {
        if (!each->canonical || value < each->worth)
            continue;
        text = arena_format(pool, "%s%" PRId64 "%s", text, value / each->worth, each->canonical);
        value %= each->worth;
    }
    return *text ? text : "0s";
}

static const struct {
    const char *name;
    const char *hint;
} types[] = {
    [BATCHRUN_TEXT] = {"text", NULL},
    [BATCHRUN_INT] = {"int", "write a whole number, such as 1000"},
    [BATCHRUN_BOOL] = {"bool", "write true or false"},
    [BATCHRUN_NUMBER] = {"number", "write a number such as 2 or 1.5"},
    [BATCHRUN_SIZE] = {"size", "write a size such as 4096, 64KiB, 256MiB or 1.5GiB"},
    [BATCHRUN_DURATION] = {"duration", "write a duration with its unit: 500ms, 30s, 1h30m or 2d"},
    [BATCHRUN_PATH] = {"path", NULL},
    [BATCHRUN_CHOICE] = {"choice", NULL},
    [BATCHRUN_STEP] = {"step", NULL},
    [BATCHRUN_TEXTS] = {"texts", NULL},
    [BATCHRUN_PATHS] = {"paths", NULL},
    [BATCHRUN_PAIRS] = {"pairs", NULL},
    [BATCHRUN_GROUP] = {"group", NULL},
    [BATCHRUN_GROUPS] = {"groups", NULL},
};

const char *scalar_type_name(batchrun_type type)
{
    return type < COUNT_OF(types) ? types[type].name : "unknown";
}

const char *scalar_type_hint(batchrun_type type)
{
    return type < COUNT_OF(types) ? types[type].hint : NULL;
}
