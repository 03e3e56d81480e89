/* Declared columns: values as people type them, and those that must not be guessed. */
#include "support/one_step.h"
#include "support/support.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define LINES "type: lines, path: out.txt, field: v"

/* Reads the lines of `values` as a column. */
static outcome convert(const char *type, const char *options, const char *values, const char *more)
{
    write_text("in.csv", text_format("v\n%s\n", values));
    return one_step_run(text_format("type: csv, path: in.csv, delimiter: '|', columns: {v: %s}%s%s",
                                    type, *options ? ", " : "", options),
                        LINES, more, 0);
}

/* `pairs` holds each typed value and then its plain spelling. */
static void expect(const char *type, const char *options, const char *const *pairs)
{
    const char *typed = "", *plain = "";
    for (; *pairs; pairs += 2) {
        typed = text_format("%s%s%s", typed, *typed ? "\n" : "", pairs[0]);
        plain = text_format("%s%s\n", plain, pairs[1]);
    }
    assert_exit(convert(type, options, typed, "chunk: 100"), 0);
    assert_file_text("out.txt", plain);
}

static void refuse(const char *type, const char *options, const char *said,
                   const char *const *values)
{
    for (; *values; values++)
        assert_exit_saying(convert(type, options, *values, "chunk: 100"), 1, "in.csv:2",
                           text_format("column \"v\": \"%s\"", *values), said);
}

TEST(ints_are_read_as_people_type_them)
{
    expect("int", "null: NA",
           LIST("008", "8", "010", "10", " +3\u00a0", "3", "\u22125", "-5", "12.0", "12", "1e3",
                "1000", "1.5E1", "15", "-0", "0", "0e99999999999999", "0", " NA ", "",
                "-9223372036854775808", "-9223372036854775808"));
    refuse("int", "", "is not an int", LIST("12x", "1.5", "-", "1e", "0x10", "1e-1"));
    refuse("int", "", "too large", LIST("9223372036854775808", "1e19", "1e99999999999999"));
}

TEST(decimals_become_json_numbers_and_keep_their_digits)
{
    expect("decimal", "",
           LIST(".5", "0.5", "4.", "4", "+3", "3", "1.50", "1.50", "-007.10", "-7.10", "1E-3",
                "1E-3", "0.12345678901234567890", "0.12345678901234567890"));
    refuse("decimal", "", "is not a decimal", LIST(".", "NaN", "inf", "1.2.3", "$5"));
}

TEST(marks_are_never_guessed)
{
    refuse("decimal", "", "decimal: \",\"", LIST("1.234,5", "1,5", "1,234"));
    refuse("decimal", "", "thousands", LIST("1.234,5", "1,234", "1,234.5", "1 234"));
    refuse("int", "", "thousands", LIST("1,234", "1.000", "1.234"));
    refuse("decimal", "decimal: ','", "decimal", LIST("1.5", "1.234"));
}

TEST(declared_marks_stand_only_between_whole_groups)
{
    expect("decimal", "decimal: ',', thousands: '.'", LIST("1.234,5", "1234.5", "1.234", "1234"));
    expect("int", "thousands: ','",
           LIST("1,234,567", "1234567", "12,34,567", "1234567", "1.000", "1"));
    expect("int", "thousands: ' '", LIST("1 234", "1234", "1\u00a0234\u202f567", "1234567"));
    const char *const marks = "decimal: ',', thousands: '.'";
    assert_exit_saying(convert("decimal", marks, "1.23,5", "chunk: 1"), 1, "groups of three");
    assert_null(
        strstr(assert_exit(convert("decimal", marks, "12.5 EUR", "chunk: 1"), 1).err, "groups"));
    refuse("decimal", "thousands: ','", "hint",
           LIST("1,23", "1234,567", ",123", "0,123", "1,234,", "1,234,56,789"));
}

TEST(random_texts_are_numbers_exactly_if_the_grammar_says_so)
{
    regex_t grammar;
    assert_int_equal(regcomp(&grammar, "^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)$", REG_EXTENDED), 0);
    random_source dice = {5};
    static char values[20000 * 21];
    static double numbers[20000];
    size_t count = 0;
    char *to = values;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *const start = to;
        for (size_t size = 1 + random_below(&dice, 19); size; size--)
            *to++ = "00001234567890123456789..-+/:"[random_below(&dice, 29)];
        *to = '\0';
        if (regexec(&grammar, start, 0, NULL, 0) == 0)
            numbers[count++] = strtod(start, NULL);
        *to++ = '\n';
    }
    regfree(&grammar);
    assert_exit(convert("decimal", "", values, ONE_STEP_SKIPPING), 0);
    const char *line = read_text("out.txt");
    assert_int_equal(text_count(line, "\n"), count);
    for (size_t i = 0; i < count; i++, line = strchr(line, '\n') + 1) {
        json_t *const number =
            json_loadb(line, strcspn(line, "\n"), JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        assert_true(json_is_number(number) && json_number_value(number) == numbers[i]);
        json_decref(number);
    }
}

TEST(bools_have_their_usual_spellings)
{
    expect("Boolean", "",
           LIST("TRUE", "true", "No", "false", "y", "true", "F", "false", "1", "true", " off",
                "false"));
    refuse("bool", "", "is not a bool", LIST("2", "tru", "maybe"));
}

TEST(evident_dates_need_no_format)
{
    for (const char *const *typed = LIST("2027-01-02", "2027/1/2", "20270102", "2 Jan 2027",
                                         "January 2nd, 2027", "02-JAN-2027", "2027-01-02 00:00:00");
         *typed; typed++)
        expect("date", "", LIST(*typed, "2027-01-02"));
    refuse("date", "", "date_format",
           LIST("03/04/2027", "13/04/2027", "02-JAN-27", "02012027", "Jan 2027", "May 122027"));
    refuse("date", "", "calendar", LIST("2027-02-29", "0000-00-00"));
    refuse("date", "", "timestamp", LIST("2027-01-02 03:04"));
}

TEST(timestamps_keep_their_fraction_and_offset)
{
    expect("datetime", "",
           LIST("2027-01-02 03:04", "2027-01-02T03:04:00", "2027-01-02T03:04:05.120Z",
                "2027-01-02T03:04:05.120Z", "2027-01-02 03:04:05 -0530",
                "2027-01-02T03:04:05-05:30", "Jan 2, 2027 12:04 am", "2027-01-02T00:04:00",
                "2027-01-02", "2027-01-02T00:00:00"));
    refuse("timestamp", "", "clock",
           LIST("2027-01-02T24:00:00", "2027-01-02T03:60:00Z", "2027-01-02 13:00 PM"));
}

TEST(a_declared_format_decides_the_order)
{
    expect("timestamp", "date_format: '%d/%m/%y'",
           LIST("3/4/27", "2027-04-03T00:00:00", "03/04/69 5:06", "1969-04-03T05:06:00",
                "2027-01-02", "2027-01-02T00:00:00"));
    expect("date", "date_format: '%Y-%d-%m %H:%M'", LIST("2027-01-02", "2027-02-01"));
    refuse("date", "date_format: '%Y-%d-%m'", "date_format", LIST("2027-01-13"));
    refuse("date", "date_format: '%d/%m/%y'", "date_format", LIST("02/01/2027"));
}

TEST(wrong_options_are_refused_before_anything_runs)
{
    assert_exit_saying(convert("decimel", "", "1", "chunk: 1"), 2, "did you mean \"decimal\"");
    assert_exit_saying(convert("int", "thousands: '.'", "1", "chunk: 1"), 2, "both");
    assert_exit_saying(convert("int", "decimal: comma", "1", "chunk: 1"), 2, "one character");
    for (const char *const *format =
             LIST("DD/MM/YYYY", "%d/%M/%Y", "%Y%m%d%", "%Y%m%d %Q", "%Y%m%d %I", "%Y%m%d%y");
         *format; format++)
        assert_exit_saying(
            convert("date", text_format("date_format: '%s'", *format), "1", "chunk: 1"), 2,
            "date_format");
}

TEST(names_match_loosely_unless_two_would_fit)
{
    write_text("in.csv", "Unit-Price ,ÖL,ID,id\n01,02,03,04\n");
    one_step_expect(
        "type: csv, path: in.csv, columns: {unit_price: int, öl: int, id: text, ID: int}",
        "{'unit_price':1,'öl':2,'ID':3,'id':'04'}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(ints_are_read_as_people_type_them),
        SCRATCH_TEST(decimals_become_json_numbers_and_keep_their_digits),
        SCRATCH_TEST(marks_are_never_guessed),
        SCRATCH_TEST(declared_marks_stand_only_between_whole_groups),
        SCRATCH_TEST(random_texts_are_numbers_exactly_if_the_grammar_says_so),
        SCRATCH_TEST(bools_have_their_usual_spellings),
        SCRATCH_TEST(evident_dates_need_no_format),
        SCRATCH_TEST(timestamps_keep_their_fraction_and_offset),
        SCRATCH_TEST(a_declared_format_decides_the_order),
        SCRATCH_TEST(wrong_options_are_refused_before_anything_runs),
        SCRATCH_TEST(names_match_loosely_unless_two_would_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
