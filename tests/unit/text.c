/* Each kernel of base/text.h, at every level that this machine has, and formatting. */
#include "base/text.h"
#include "base/arena.h"
#include "base/text_vector.h"
#include "support/random.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 300 };

TEST(bytes_are_counted_up_to_the_end_and_no_further)
{
    random_source dice = {1};
    char text[LONGEST + BATCHRUN_PADDING];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = "\n\r\x8a"[random_below(&dice, 3)];
    for (cpu_level level = CPU_PORTABLE; level <= cpu_best_level(); level++) {
        size_t feeds = 0, returns = 0;
        for (size_t size = 0; size <= LONGEST; size++) {
            assert_int_equal(text_count_line_feeds(level, (batchrun_slice){text, size}), feeds);
            assert_int_equal(text_count_byte(level, (batchrun_slice){text, size}, '\r'), returns);
            feeds += text[size] == '\n';
            returns += text[size] == '\r';
        }
    }
}

TEST(the_kernel_finds_what_its_twin_finds)
{
    random_source dice = {3};
    char text[300 + BATCHRUN_PADDING];
    for (size_t round = 0; round < 20000; round++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)('a' + random_below(&dice, 3));
        const batchrun_slice whole = {text, random_below(&dice, 300)};
        const batchrun_slice wanted = {text + random_below(&dice, 290), 1 + random_below(&dice, 9)};
        assert_int_equal(text_find(cpu_best_level(), whole, wanted),
                         text_find(CPU_PORTABLE, whole, wanted));
    }
}

TEST(each_kernel_finds_the_places_that_a_plain_loop_does)
{
    random_source dice = {4};
    char text[LONGEST + BATCHRUN_PADDING];
    for (size_t size = 0; size <= LONGEST; size++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)('\n' + random_below(&dice, 1 + size % 9));
        for (cpu_level level = CPU_PORTABLE; level <= cpu_best_level(); level++) {
            uint32_t *const places = malloc((size + TEXT_SPARE_PLACES) * sizeof *places);
            const size_t count = text_find_each(level, (batchrun_slice){text, size}, '\n', places);
            size_t expected = 0;
            for (size_t i = 0; i < size; i++)
                if (text[i] == '\n')
                    assert_int_equal(places[expected++], i);
            assert_int_equal(count, expected);
            free(places);
        }
    }
}

static void assert_valid_up_to(batchrun_slice text, size_t expected)
{
    for (cpu_level level = CPU_PORTABLE; level <= cpu_best_level(); level++)
        assert_int_equal(text_valid_utf8(level, text), expected);
#if CPU_HAS_VECTORS
    /* Its false alarms would only be slow, so they are looked for here. */
    if (cpu_best_level() >= CPU_VECTOR)
        assert_int_equal(text_is_utf8_vector(text), expected == text.size);
#endif
}

/* The samples lie on either side of each edge in table 3-7 of the Unicode standard. */
TEST(ill_formed_text_is_found_at_any_offset)
{
    static const char *const good[] = {"\x7f",         "\xc2\x80",         "\xdf\xbf",
                                       "\xe0\xa0\x80", "\xed\x9f\xbf",     "\xee\x80\x80",
                                       "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {"\x80",
                                      "\xbf",
                                      "\xc1\xbf",
                                      "\xc2",
                                      "\xe0\x9f\xbf",
                                      "\xe1\x80",
                                      "\xed\xa0\x80",
                                      "\xf0\x8f\xbf\xbf",
                                      "\xf1\x80\x80",
                                      "\xf4\x90\x80\x80",
                                      "\xf5\x80\x80\x80",
                                      "\xff"};
    random_source dice = {2};
    for (int round = 0; round < 20000; round++) {
        char text[2 * LONGEST + BATCHRUN_PADDING];
        memset(text, 0x80, sizeof text);
        char *end = text;
        for (const size_t least = random_below(&dice, LONGEST); end < text + least;) {
            const char *const next = round % 2 ? "a" : RANDOM_PICK(&dice, good);
            end = mempcpy(end, next, strlen(next));
        }
        const size_t valid = (size_t)(end - text);
        assert_valid_up_to((batchrun_slice){text, valid}, valid);
        const char *const fault = RANDOM_PICK(&dice, bad);
        const size_t after = random_below(&dice, 2) * random_below(&dice, 140);
        memset(mempcpy(end, fault, strlen(fault)), 'z', after);
        assert_valid_up_to((batchrun_slice){text, valid + strlen(fault) + after}, valid);
    }
}

TEST(formatted_text_is_whole_at_any_length)
{
    arena pool = {0};
    for (int size = 1; size <= LONGEST; size++) {
        const char *const text = arena_format(&pool, "%*s", size, "x");
        assert_string_equal(text + size - 1, "x");
        assert_int_equal(strspn(text, " "), size - 1);
    }
    arena_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_counted_up_to_the_end_and_no_further),
        cmocka_unit_test(the_kernel_finds_what_its_twin_finds),
        cmocka_unit_test(each_kernel_finds_the_places_that_a_plain_loop_does),
        cmocka_unit_test(ill_formed_text_is_found_at_any_offset),
        cmocka_unit_test(formatted_text_is_whole_at_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
