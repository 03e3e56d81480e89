/* Every CSV kernel against a machine that looks at one byte at a time. */
#include "components/readers/csv/kernels.h"

#include "support/random.h"
#include "support/test.h"

#include <string.h>

#define LONGEST ((size_t)400)
#define ROOM (LONGEST + 1 + CSV_INDEX_SLACK)

typedef struct {
    uint32_t field_ends[ROOM], line_ends[ROOM];
    bool knotty[ROOM];
    uint32_t fields, lines;
    size_t first_line, all_lines;
} expectation;

typedef enum { LINE_START, FIELD_START, AFTER_SPACE, PLAIN, QUOTED, CLOSED, COMMENT } place;

static place separate(expectation *expected, size_t at, bool line_end)
{
    expected->field_ends[expected->fields++] = (uint32_t)at;
    if (line_end)
        expected->line_ends[expected->lines++] = expected->fields;
    return line_end ? LINE_START : FIELD_START;
}

static void expect(const csv_dialect *dialect, batchrun_slice text, expectation *expected)
{
    place now = LINE_START;
    for (size_t at = 0; at < text.size; at++) {
        const char byte = text.data[at];
        const bool quote = dialect->quoting && byte == dialect->quote;
        if (now == LINE_START && dialect->comment.size && text.size - at >= dialect->comment.size &&
            !memcmp(text.data + at, dialect->comment.data, dialect->comment.size))
            now = COMMENT;
        if (now == QUOTED) {
            now = quote ? CLOSED : QUOTED;
        } else if (byte == '\n' || byte == dialect->line_end) {
            now = separate(expected, at, true);
            expected->all_lines = at + 1;
            expected->first_line = expected->first_line ? expected->first_line : at + 1;
        } else if (byte == dialect->delimiter) {
            separate(expected, at, false);
            now = now == COMMENT ? COMMENT : FIELD_START;
        } else if (now == FIELD_START && byte == ' ' && dialect->spaced) {
            now = AFTER_SPACE;
        } else if (now != COMMENT) {
            expected->knotty[expected->fields] |=
                now == CLOSED && !(byte == '\r' && text.data[at + 1] == '\n');
            now = quote && now != PLAIN ? QUOTED : PLAIN;
        }
    }
    if (now != QUOTED)
        separate(expected, text.size, true);
}

static void compare(const csv_kernels *kernels, const csv_dialect *dialect, batchrun_slice text)
{
    expectation expected = {0};
    expect(dialect, text, &expected);
    assert_int_equal(kernels->first_line(dialect, text), expected.first_line);
    assert_int_equal(kernels->all_lines(dialect, text), expected.all_lines);

    uint32_t field_ends[ROOM];
    uint32_t line_ends[ROOM];
    uint32_t knots[ROOM];
    csv_index index = {LONGEST + 1, LONGEST + 1, field_ends, line_ends, .knotty_fields = knots};
    kernels->index(dialect, text, &index);
    assert_int_equal(index.lines, expected.lines);
    assert_memory_equal(line_ends, expected.line_ends, expected.lines * sizeof(uint32_t));
    assert_memory_equal(field_ends, expected.field_ends, expected.fields * sizeof(uint32_t));
    const uint32_t *knot = knots;
    for (uint32_t field = 0; field < expected.fields; field++)
        if (expected.knotty[field])
            assert_int_equal(*knot++, field);
    assert_true(*knot >= expected.fields);
}

static void agrees_on_random_text(cpu_level level)
{
    static const char *const alphabets[] = {"a,\"\n", "aaaaaaaa,,\"\n\r#", "\"\", ", ",\n",
                                            "#/\"\n,a\xC3"};
    static const char *const comments[] = {"", "#", "#/"};
    if (cpu_best_level() < level)
        test_skip("this processor or BATCHRUN_KERNEL rules the kernel out");
    random_source dice = {4180};
    for (int round = 0; round < 20000; round++) {
        const char *const alphabet = RANDOM_PICK(&dice, alphabets);
        const char *const comment = RANDOM_PICK(&dice, comments);
        const csv_dialect dialect = {',',
                                     '"',
                                     random_below(&dice, 8) > 0,
                                     random_below(&dice, 4) ? '\n' : '\r',
                                     {comment, strlen(comment)},
                                     !random_below(&dice, 3)};
        const size_t sparseness = random_below(&dice, 3) ? 1 : 12;
        char bytes[LONGEST + BATCHRUN_PADDING];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(random_below(&dice, sparseness)
                                  ? 'b'
                                  : alphabet[random_below(&dice, strlen(alphabet))]);
        compare(csv_kernels_for(level), &dialect,
                (batchrun_slice){bytes, random_below(&dice, LONGEST + 1)});
    }
}

TEST(the_portable_kernel_agrees_with_a_state_machine)
{
    agrees_on_random_text(CPU_PORTABLE);
}

TEST(the_avx2_or_neon_kernel_agrees_with_a_state_machine)
{
    agrees_on_random_text(CPU_VECTOR);
}

TEST(the_avx512_kernel_agrees_with_a_state_machine)
{
    agrees_on_random_text(CPU_AVX512);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portable_kernel_agrees_with_a_state_machine),
        cmocka_unit_test(the_avx2_or_neon_kernel_agrees_with_a_state_machine),
        cmocka_unit_test(the_avx512_kernel_agrees_with_a_state_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
