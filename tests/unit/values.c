/* Numbers and dates as text, against libc. */
#include "support/support.h"

#include "components/records/spelling.h"
#include "components/records/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ROUNDS (SANITIZED ? 5000 : 60000)

static batchrun_slice spell(double real, value_spelling *room)
{
    const batchrun_slice text =
        value_text(&(batchrun_value){.real = real, .kind = BATCHRUN_VALUE_REAL}, room);
    assert_in_range(text.size, 1, 32);
    room->bytes[text.size] = '\0';
    return text;
}

static bool read_decimal(const char *text, double *real)
{
    const batchrun_value value = value_of_text(BATCHRUN_VALUE_DECIMAL, text, strlen(text));
    return value_decimal_to_real(&value, real);
}

/* Without sign, point, exponent and outer zeros. */
static void significant_digits(char *to, const char *text)
{
    size_t count = 0;
    for (; *text && *text != 'e'; text++)
        if (*text >= '0' && *text <= '9' && (count || *text != '0'))
            to[count++] = *text;
    while (count && to[count - 1] == '0')
        count--;
    to[count] = '\0';
}

static void shortest_by_printf(char *to, double real)
{
    char text[40];
    int places = 0;
    do
        snprintf(text, sizeof text, "%.*e", places++, real);
    while (strtod(text, NULL) != real);
    significant_digits(to, text);
}

static double random_real(random_source *dice)
{
    const uint64_t bits = random_next(dice);
    double real;
    switch (random_below(dice, 4)) {
    case 0:
        memcpy(&real, &bits, sizeof real);
        return isfinite(real) ? real : 1;
    case 1:
        return (double)(bits % 10000000) / 100 * (double)random_below(dice, 20);
    case 2:
        return (double)(bits >> random_below(dice, 64)) / pow(10, (double)random_below(dice, 23));
    default:
        return ldexp((double)(bits >> 11 | UINT64_C(1) << 52), (int)random_below(dice, 72) - 70);
    }
}

TEST(a_real_always_has_a_point_or_an_exponent)
{
    static const struct {
        double real;
        const char *text;
    } cases[] = {
        {0, "0.0"},
        {-0.0, "-0.0"},
        {12, "12.0"},
        {0.1, "0.1"},
        {-1200.05, "-1200.05"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1e20, "100000000000000000000.0"},
        {1e21, "1e+21"},
        {1e-6, "0.000001"},
        {1.5e-7, "1.5e-7"},
        {5e-324, "5e-324"},
        {1e23, "1e+23"},
        {0x1p-44, "5.684341886080802e-14"},
        {1.7976931348623157e308, "1.7976931348623157e+308"},
    };
    value_spelling room;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(spell(cases[i].real, &room).data, cases[i].text);
}

static void check_real(double real)
{
    value_spelling room;
    const char *const text = spell(real, &room).data;
    char ours[40], theirs[40];
    significant_digits(ours, text);
    shortest_by_printf(theirs, real);
    double back;
    if (strtod(text, NULL) != real || !read_decimal(text, &back) || back != real ||
        (strlen(ours) >= strlen(theirs) && strcmp(ours, theirs) != 0))
        FAIL("%a is spelled %s, but its digits are %s", real, text, theirs);
}

TEST(a_real_gets_the_fewest_digits_that_read_back)
{
    random_source dice = {1};
    for (int i = 0; i < ROUNDS; i++)
        check_real(random_real(&dice));
    for (int power = -1074; power < 1024; power++) {
        const double edges[] = {ldexp(1, power), pow(10, power % 30)};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            check_real(edges[i]);
            check_real(nextafter(edges[i], 0));
            check_real(nextafter(edges[i], INFINITY));
        }
    }
}

TEST(a_decimal_becomes_the_real_that_strtod_gives)
{
    random_source dice = {2};
    for (int i = 0; i < ROUNDS; i++) {
        char text[80], typed[80], own[40];
        int size = snprintf(text, sizeof text, "%s%" PRIu64 ".%0*" PRIu64, i % 2 ? "-" : "",
                            random_next(&dice) >> (20 + random_below(&dice, 44)),
                            (int)random_below(&dice, 6),
                            random_next(&dice) >> (30 + random_below(&dice, 34)));
        if (i % 5 == 0)
            snprintf(text + size, 16, "e%d", (int)random_below(&dice, 500) - 250);
        double real;
        const bool faithful = read_decimal(text, &real);
        significant_digits(typed, text);
        shortest_by_printf(own, strtod(text, NULL));
        if (real != strtod(text, NULL) || faithful != (strcmp(typed, own) == 0))
            FAIL("%s gave %a, faithful: %d", text, real, faithful);
    }
}

TEST(digits_are_lost_only_if_the_number_changes)
{
    double real;
    for (const char *const *text = LIST("1.50", "1e2", "1E+2", "0e999", "9007199254740992",
                                        text_format("1.5%s", text_repeat("0", 2000)));
         *text; text++)
        assert_true(read_decimal(*text, &real));
    for (const char *const *text =
             LIST("0.12345678901234567890", "9007199254740993", "1e999", "1e-999",
                  "1e99999999999999999999999", text_format("1.%s1", text_repeat("0", 2000)));
         *text; text++)
        assert_false(read_decimal(*text, &real));
}

static void check_integer(int64_t integer)
{
    char ours[33], theirs[33];
    *value_spell_integer(ours, integer) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRId64, integer);
    assert_string_equal(ours, theirs);
    const batchrun_value digits = value_of_text(BATCHRUN_VALUE_DIGITS, theirs, strlen(theirs));
    assert_true(value_digits_to_integer(&digits) == integer);
}

TEST(an_integer_is_spelled_as_printf_does_and_reads_back)
{
    check_integer(INT64_MIN);
    check_integer(INT64_MAX);
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        check_integer((int64_t)power);
        check_integer(1 - (int64_t)power);
    }
    random_source dice = {3};
    for (int i = 0; i < ROUNDS; i++)
        check_integer((int64_t)random_next(&dice) >> random_below(&dice, 64));
}

TEST(a_quotation_is_escaped_and_cut_between_characters)
{
    assert_string_equal(value_quote(text_slice("a\"\\\n\x1b\xffé")).text,
                        "\"a\\\"\\\\\\n\\x1b\\xffé\"");
    assert_string_equal(value_quote(text_slice(text_repeat("€", 99))).text,
                        text_format("\"%s...\"", text_repeat("€", 20)));
}

TEST(a_timestamp_reads_back_from_what_strftime_writes)
{
    static const char *const formats[] = {"%d/%m/%Y %H:%M:%S", "%b %d %Y %I:%M:%S %p",
                                          "%Y%d%m%H%M%S", "%H.%M.%S on %d %B %Y"};
    random_source dice = {4};
    for (int i = 0; i < ROUNDS; i++) {
        const time_t instant = (time_t)random_below(&dice, 20000000000) - 5000000000;
        const char *const format = RANDOM_PICK(&dice, formats);
        struct tm parts;
        char text[64], expected[64], plain[128];
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        strftime(text, sizeof text, format, gmtime_r(&instant, &parts));
        strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S", &parts);
        const spelling result = spelling_of_timestamp(plain, text_slice(text), format);
        if (!result.end)
            FAIL("%s %s", text, result.problem);
        *result.end = '\0';
        assert_string_equal(plain, expected);
    }
}

TEST(the_calendar_has_the_days_that_timegm_leaves_alone)
{
    for (int year = 1896; year <= 2004; year++)
        for (int i = 0; i < 14 * 33; i++) {
            const int month = i / 33, day = i % 33;
            struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
            timegm(&parts);
            const bool exists = parts.tm_mon == month - 1 && parts.tm_mday == day;
            char text[40], plain[64];
            snprintf(text, sizeof text, "%d-%02d-%02d", year, month, day);
            assert_int_equal(spelling_is_plain_date(text_slice(text)), exists);
            assert_int_equal(spelling_of_date(plain, text_slice(text), NULL).end != NULL, exists);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_always_has_a_point_or_an_exponent),
        cmocka_unit_test(a_real_gets_the_fewest_digits_that_read_back),
        cmocka_unit_test(a_decimal_becomes_the_real_that_strtod_gives),
        SCRATCH_TEST(digits_are_lost_only_if_the_number_changes),
        cmocka_unit_test(an_integer_is_spelled_as_printf_does_and_reads_back),
        SCRATCH_TEST(a_quotation_is_escaped_and_cut_between_characters),
        cmocka_unit_test(a_timestamp_reads_back_from_what_strftime_writes),
        cmocka_unit_test(the_calendar_has_the_days_that_timegm_leaves_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
