/* Single values as people type them, and suggestions for mistyped names. */
#include "base/clock.h"
#include "spec/nearest.h"
#include "spec/scalar.h"
#include "support/random.h"
#include "support/test.h"

typedef bool whole_parser(const char *, int64_t *);

static void assert_parses(whole_parser *parse, const char *const *texts, int64_t expected)
{
    for (; *texts; texts++) {
        int64_t value = -7;
        if (!parse(*texts, &value) || value != expected)
            FAIL("\"%s\" gave %lld", *texts, (long long)value);
    }
}

static void assert_refuses(whole_parser *parse, const char *const *texts)
{
    for (; *texts; texts++) {
        int64_t value = -7;
        if (parse(*texts, &value) || value != -7)
            FAIL("\"%s\" gave %lld", *texts, (long long)value);
    }
}

static bool parse_bool(const char *text, int64_t *value)
{
    bool flag;
    if (!scalar_parse_bool(text, &flag))
        return false;
    *value = flag;
    return true;
}

TEST(bools_have_their_usual_spellings)
{
    assert_parses(parse_bool, LIST("true", "True", "YES", "on", "y", "1", " yes "), 1);
    assert_parses(parse_bool, LIST("false", "FALSE", "No", "off", "n", "0"), 0);
    assert_refuses(parse_bool, LIST("", "tru", "truee", "yes no", "2", "10"));
}

TEST(ints_are_decimal_and_never_wrap)
{
    assert_parses(scalar_parse_int, LIST("10", "010", "+10", "1_0"), 10);
    assert_parses(scalar_parse_int, LIST("9223372036854775807"), INT64_MAX);
    assert_parses(scalar_parse_int, LIST("-9223372036854775808"), INT64_MIN);
    assert_refuses(scalar_parse_int, LIST("", "-", "0x10", "1.0", "1,000", "1 0", "1_", "12x",
                                          "9223372036854775808", "18446744073709551617"));
}

TEST(numbers_are_decimal_and_finite)
{
    double value = 0;
    assert_true(scalar_parse_number("-1.5e3", &value) && value == -1500);
    assert_true(scalar_parse_number(".5", &value) && value == 0.5);
    assert_string_equal(scalar_spell_number(test_pool(), 0.1), "0.1");
    for (const char *const *text = LIST("", "nan", "inf", "0x1p3", "1e999", "1,5", "1e"); *text;
         text++)
        assert_false(scalar_parse_number(*text, &value));
}

TEST(sizes_are_powers_of_1024)
{
    assert_parses(scalar_parse_size, LIST("256MB", "256 MiB", "256m", "256Mi", ".25G", "268435456"),
                  268435456);
    assert_parses(scalar_parse_size, LIST("1.5GiB"), 1610612736);
    assert_refuses(scalar_parse_size,
                   LIST("", "MB", "-1", "1.5", "1,5G", "1 MBs", "1M1", "8388608TiB"));
    assert_string_equal(scalar_spell_size(test_pool(), 16777216), "16MiB");
    assert_string_equal(scalar_spell_size(test_pool(), 1025), "1025B");
}

TEST(durations_need_their_unit)
{
    assert_parses(scalar_parse_duration, LIST("1h30m", "90 min", "1.5 Hours", "1h 30m"),
                  5400 * SECOND);
    assert_parses(scalar_parse_duration, LIST("500ms", "0.5s"), 500000000);
    assert_parses(scalar_parse_duration, LIST("2 d", "48h"), 172800 * SECOND);
    assert_parses(scalar_parse_duration, LIST("0", "0s"), 0);
    assert_refuses(scalar_parse_duration,
                   LIST("", "5", "1h30", "-1s", "1m30m", "1 month", "999999d"));
    assert_string_equal(scalar_spell_duration(test_pool(), 5400 * SECOND), "1h30m");
}

TEST(a_spelling_parses_back_to_its_value)
{
    random_source dice = {1};
    for (int i = 0; i < 5000; i++) {
        const uint64_t bits = random_next(&dice) << random_below(&dice, 60);
        const int64_t value = (int64_t)(bits >> (1 + random_below(&dice, 63)));
        assert_parses(scalar_parse_int, LIST(scalar_spell_int(test_pool(), -value)), -value);
        assert_parses(scalar_parse_size, LIST(scalar_spell_size(test_pool(), value)), value);
        assert_parses(scalar_parse_duration, LIST(scalar_spell_duration(test_pool(), value)),
                      value);
    }
}

static const char *hint_for(const char *typed)
{
    nearest search = {.typed = typed};
    nearest_offer_all(&search, LIST("path", "params", "reader", "description"));
    return nearest_hint(test_pool(), &search);
}

TEST(the_nearest_name_is_suggested_or_else_all)
{
    assert_string_equal(hint_for("pth"), "did you mean \"path\"?");
    assert_string_equal(hint_for("RAEDER"), "did you mean \"reader\"?");
    assert_string_equal(hint_for("desc"), "did you mean \"description\"?");
    assert_string_equal(hint_for("zebra"), "choose from: path, params, reader, description");
    assert_contains(hint_for(text_repeat("z", 1000)), "choose from");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bools_have_their_usual_spellings),
        SCRATCH_TEST(ints_are_decimal_and_never_wrap),
        SCRATCH_TEST(numbers_are_decimal_and_finite),
        SCRATCH_TEST(sizes_are_powers_of_1024),
        SCRATCH_TEST(durations_need_their_unit),
        SCRATCH_TEST(a_spelling_parses_back_to_its_value),
        SCRATCH_TEST(the_nearest_name_is_suggested_or_else_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
