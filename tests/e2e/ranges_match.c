/* Searching whole chunks gives what matching each record alone gives. */
#include "base/text.h"
#include "components/processors/match_sieve.h"
#include "components/records/matcher.h"
#include "support/one_step.h"
#include "support/support.h"

/* clang-format off */
static const char *const items[] = {
    "a", "a", "b", "ab", "k", "S", "é", " ", ".", "^", "$", "\\|", "\\n", "\\r", "\\s", "\\S", "\\d",
    "\\w", "\\W", "\\b", "\\B", "\\A", "\\z", "\\Z", "\\K", "\\R", "\\x61", "\\xe9", "\\x{e9}",
    "\\p{L}", "[ab]", "[^a]", "[]a]", "[é1]", "[\\]\\d]", "[\\W]", "[[:alpha:]]", "[[:^alpha:]]",
    "[a-k]", "\\1", "(?i)", "(?s)", "(?x)", "(*ACCEPT)", "\\Qa|\\E", "{", "]", "\xEF\xBF\xBD", "|"};
static const char *const repeats[] = {
    "", "", "", "", "", "", "", "*", "+", "?", "{2}", "{0}", "{1,2}", "{2,}", "{,2}", "+?", "*+"};
static const char *const groups[] = {"(", "(", "(?:", "(?>", "(?=", "(?!", "(?<=", "(?<!", "(?i:"};
/* Each with how a pattern sees it. The fifth and sixth are the Kelvin sign and the long s. */
static const char *const pieces[][2] = {
    {"a"}, {"a"}, {"b"}, {"ab"}, {"\xE2\x84\xAA"}, {"\xC5\xBF"}, {"k"}, {"S"}, {"A"}, {"é"}, {"É"},
    {" "}, {"1"}, {"]"}, {"{"}, {"\r "}, {"|a"}, {"\xFF", "\xEF\xBF\xBD"}};
/* clang-format on */

typedef struct {
    const char *raw, *seen;
} record;

static const char *random_pattern(random_source *dice, int depth)
{
    const char *pattern = "";
    for (size_t left = 1 + random_below(dice, 3); left; left--) {
        const char *item = RANDOM_PICK(dice, items);
        if (depth && !random_below(dice, 4)) {
            const char *const inside = random_pattern(dice, depth - 1);
            item = text_format("%s%s)", RANDOM_PICK(dice, groups), inside);
        }
        pattern = text_format("%s%s%s", pattern, item, RANDOM_PICK(dice, repeats));
    }
    return pattern;
}

static const char *compile_random(random_source *dice, bool ignore_case, matcher *search)
{
    for (error err;;) {
        const char *const pattern = random_pattern(dice, 2);
        if (matcher_compile(search, text_slice(pattern), ignore_case ? MATCHER_IGNORE_CASE : 0,
                            &err))
            return pattern;
    }
}

static void make_records(random_source *dice, bool valid, record *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        records[i] = (record){"", ""};
        for (size_t left = random_below(dice, 6); left; left--) {
            const char *const *const piece = pieces[random_below(dice, COUNT_OF(pieces) - valid)];
            records[i] = (record){text_format("%s%s", records[i].raw, piece[0]),
                                  text_format("%s%s", records[i].seen, piece[piece[1] != NULL])};
        }
    }
}

static bool finds(const matcher *search, const char *text)
{
    return matcher_search(search, text_slice(text)) == MATCHER_FOUND;
}

TEST(a_sieve_passes_every_record_that_matches)
{
    random_source dice = {1};
    record records[300];
    make_records(&dice, false, records, COUNT_OF(records));
    size_t sieves = 0;
    for (size_t round = 0; round < 12000; round++) {
        matcher search, sieve = {0};
        error err;
        const char *const pattern = compile_random(&dice, round % 4 == 0, &search);
        const char *const part = match_sieve(test_pool(), pattern, round % 4 == 0);
        assert_true(!part || matcher_compile(&sieve, text_slice(part), MATCHER_BYTES, &err));
        sieves += part != NULL;
        for (size_t i = 0; part && i < COUNT_OF(records); i++)
            if (finds(&search, records[i].seen) && !finds(&sieve, records[i].raw))
                FAIL("%s matches \"%s\", but its sieve %s does not", pattern, records[i].raw, part);
        matcher_free(&search);
        matcher_free(&sieve);
    }
    assert_true(sieves > 2000);
}

TEST(usual_patterns_have_a_sieve)
{
    assert_string_equal(match_sieve(test_pool(), "^WARN.*timeout$", false), "timeout");
    assert_string_equal(match_sieve(test_pool(), "\\b(cat|dog)s?(?!x)", false), "cat|dog");
    assert_string_equal(match_sieve(test_pool(), "[0-9]{2}", false), "[0-9][0-9]");
}

static void compare_with_each_alone(random_source *dice, const char *reader, const char *end,
                                    const char *written_end)
{
    record records[200];
    make_records(dice, strstr(reader, "lines"), records, COUNT_OF(records));
    const bool invert = !random_below(dice, 3), ignore_case = !random_below(dice, 4);
    matcher search;
    const char *const pattern = compile_random(dice, ignore_case, &search);
    const char *input = "", *expected = "";
    size_t kept = 0;
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const bool unended = i + 1 == COUNT_OF(records) && *records[i].raw;
        input = text_format("%s%s%s", input, records[i].raw, unended ? "" : end);
        if (finds(&search, records[i].seen) != invert) {
            expected = text_format("%s%s%s", expected, records[i].raw, written_end);
            kept++;
        }
    }
    matcher_free(&search);
    write_text("in", input);
    const char *const match =
        text_format("processors: [{type: match, pattern: '%s', invert: %s, ignore_case: %s}]",
                    pattern, invert ? "true" : "false", ignore_case ? "true" : "false");
    if (strstr(pattern, "${"))
        return;
    assert_exit(one_step_run(reader, "type: lines, path: out", match, random_below(dice, 2) * 97),
                0);
    assert_file_text("out", expected);
    assert_counters("job.yaml", "step",
                    text_format("read=200 filtered=%zu skipped=0 written=%zu\n", 200 - kept, kept));
}

TEST(spans_keep_what_each_record_alone_would)
{
    random_source dice = {2};
    for (size_t round = 0; round < 25; round++) {
        compare_with_each_alone(&dice, "type: bytes, path: in", "\n", "\n");
        compare_with_each_alone(&dice, "type: bytes, path: in, delimiter: '||'", "||", "||");
        compare_with_each_alone(&dice, "type: lines, path: in", round % 2 ? "\n" : "\r\n", "\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_sieve_passes_every_record_that_matches),
        SCRATCH_TEST(usual_patterns_have_a_sieve),
        SCRATCH_TEST(spans_keep_what_each_record_alone_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
