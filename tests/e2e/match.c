/* The `match` processor. */
#include "support/one_step.h"
#include "support/support.h"

static outcome match(const char *reader, const char *options)
{
    return one_step_run(
        text_format("type: %s, path: in", reader), text_format("type: %s, path: out", reader),
        text_format(ONE_STEP_SKIPPING ", processors: [{type: match, %s}]", options), 0);
}

TEST(it_keeps_what_grep_keeps)
{
    static const char *const patterns[] = {"ab", "^[a-m]", "[aeiou]{2}.*[,.]$", "^$", "(a|e).\\1"};
    prose_write("in", (prose_shape){.seed = 1, .size = 600000, .vocabulary = 500});
    for (size_t i = 0; i < 2 * COUNT_OF(patterns); i++) {
        assert_exit(match("lines", text_format("pattern: '%s', invert: %s", patterns[i / 2],
                                               i % 2 ? "true" : "false")),
                    0);
        assert_exit(
            run_shell("cmp out <(LC_ALL=C grep -E %s '%s' in)", i % 2 ? "-v" : "", patterns[i / 2]),
            0);
    }
}

TEST(it_works_on_characters_in_any_script)
{
    write_text("in", "ÉTÉ\nété\nete!\n");
    assert_exit(match("lines", "pattern: '^é.é$', ignore_case: true"), 0);
    assert_file_text("out", "ÉTÉ\nété\n");
    assert_exit(match("lines", "pattern: '^.{4}$'"), 0);
    assert_file_text("out", "ete!\n");
}

TEST(a_field_is_searched_as_text)
{
    write_text("in", "{\"a\":12,\"b\":\"x\"}\n{\"a\":null,\"b\":\"12\"}\n");
    assert_exit(match("jsonl", "pattern: '^12$', field: a"), 0);
    assert_file_text("out", "{\"a\":12,\"b\":\"x\"}\n");
    assert_contains(match("jsonl", "pattern: x").err, "name the one to search with `field`");
}

TEST(a_runaway_search_is_a_bad_record)
{
    write_text("in", text_format("aa\n%s!a!\nb\n", text_repeat("a", 60)));
    assert_exit(match("lines", "pattern: '^(a|aa)+$'"), 0);
    assert_file_text("out", "aa\n");
    assert_contains(read_text("rejects.jsonl"), "too much work");
    assert_counters("job.yaml", "step", "read=3 filtered=1 skipped=1 written=1");
}

TEST(a_wrong_pattern_or_field_is_refused)
{
    assert_exit_saying(match("lines", "pattern: 'a(b'"), 2, "missing closing parenthesis");
    assert_exit_saying(match("lines", "pattern: a, field: lime"), 2, "lime", "line");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(it_keeps_what_grep_keeps),
        SCRATCH_TEST(it_works_on_characters_in_any_script),
        SCRATCH_TEST(a_field_is_searched_as_text),
        SCRATCH_TEST(a_runaway_search_is_a_bad_record),
        SCRATCH_TEST(a_wrong_pattern_or_field_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
