/* The JSON scanner, the document walk and the encoder, with jansson as the oracle. */
#include "components/json/document.h"
#include "components/json/encoder.h"
#include "components/json/shape.h"
#include "support/random.h"
#include "support/test.h"

#include <jansson.h>

#define ROUNDS (SANITIZED ? 10000 : 100000)
#define STRICT (JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

static void add_space(random_source *dice, buffer *out)
{
    static const char *const spaces[] = {" ", "\n", "\t", "\r\n  "};
    if (!random_below(dice, 8))
        buffer_add_text(out, RANDOM_PICK(dice, spaces));
}

static void add_string(random_source *dice, buffer *out)
{
    static const char *const parts[] = {"a",       "\\u0061", "b",
                                        "é",       "😀",       "\\\"",
                                        "\\\\",    "\\/",     "\\n",
                                        "\\b",     "{[",      "]},",
                                        "\\u20AC", "\\u001f", "\\ud83d\\ude00",
                                        " ",       "/",       "abcdefghijklmno"};
    buffer_add_text(out, "\"");
    for (size_t left = random_below(dice, 5); left; left--)
        buffer_add_text(out, RANDOM_PICK(dice, parts));
    buffer_add_text(out, "\"");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_nested(random_source *dice, buffer *out, bool object, unsigned depth)
{
    static const char *const words[] = {
        "0",      "-0",   "12",    "-1.50", "2e5",
        "1.0E-2", "true", "false", "null",  "123456789012345678901"};
    buffer_add_text(out, object ? "{" : "[");
    for (size_t left = random_below(dice, 5); left; left--) {
        add_space(dice, out);
        if (object) {
            add_string(dice, out);
            add_space(dice, out);
            buffer_add_text(out, ":");
            add_space(dice, out);
        }
        const size_t kind = random_below(dice, depth ? 6 : 4);
        if (kind >= 4)
            add_nested(dice, out, kind == 4, depth - 1);
        else if (kind >= 2)
            add_string(dice, out);
        else
            buffer_add_text(out, RANDOM_PICK(dice, words));
        add_space(dice, out);
        buffer_add_text(out, left > 1 ? "," : "");
    }
    buffer_add_text(out, object ? "}" : "]");
}

/* Changes, removes or cuts at an ASCII byte, so that the text stays UTF-8. */
static void mutate(random_source *dice, buffer *text)
{
    static const char bytes[] = "\"\\{}[],:01-+.eEudDtx \t\n\x01\x7f";
    char *const at = text->data + random_below(dice, text->size);
    const size_t kind = random_below(dice, 8);
    if (*at & 0x80)
        return;
    if (kind == 0)
        text->size = (size_t)(at + 1 - text->data);
    else if (kind < 3 && text->size > 1)
        memmove(at, at + 1, (size_t)(text->data + --text->size - at));
    else
        *at = bytes[random_below(dice, sizeof bytes - 1)];
}

/* The padding is such as would complete the text if it were looked at. */
static void pad(random_source *dice, buffer *text)
{
    memset(buffer_reserve(text, 0), "\"}]1 e\\"[random_below(dice, 7)], BATCHRUN_PADDING);
}

/* False if jansson refuses the text for a limit of its own. */
static bool ask_oracle(const buffer *text, size_t flags, json_t **value)
{
    json_error_t problem;
    *value = json_loadb(text->data, text->size, flags, &problem);
    return *value || (json_error_code(&problem) != json_error_numeric_overflow &&
                      json_error_code(&problem) != json_error_null_byte_in_key);
}

static void assert_encodes_as(const batchrun_value *value, const json_t *expected)
{
    buffer out = {0};
    json_encode_value(value, &out);
    assert_null(memchr(out.data, '\n', out.size));
    json_t *const found = json_loadb(out.data, out.size, STRICT | JSON_DECODE_ANY, NULL);
    if (!json_equal(found, expected))
        FAIL("wrong value %.*s", (int)out.size, out.data);
    json_decref(found);
    buffer_free(&out);
}

static void assert_fields(const json_shape *shape, const batchrun_value *values, json_t *expected)
{
    batchrun_field fields[16] = {0};
    batchrun_column_type types[16];
    json_shape_describe(shape, fields, types);
    assert_int_equal(shape->field_count, json_object_size(expected));
    for (size_t i = 0; i < shape->field_count; i++)
        assert_encodes_as(&values[i], json_object_get(expected, fields[i].name));
}

/* A mutant meets its parent's shape first, as the next line of a file would. */
TEST(records_and_their_mutants_are_read_as_jansson_reads_them)
{
    random_source dice = {1};
    json_scanner scanner = {0};
    json_shape shape = {0};
    buffer text = {0};
    buffer members = {0};
    size_t valid = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        if (round % 3) {
            mutate(&dice, &text);
        } else {
            text.size = 0;
            add_nested(&dice, &text, true, 3);
        }
        pad(&dice, &text);
        json_t *expected = NULL;
        if (!ask_oracle(&text, STRICT, &expected))
            continue;
        const batchrun_slice record = buffer_slice(&text);
        batchrun_value values[16];
        bool read = json_shape_match(&shape, &scanner, record, values, 1);
        if (!read && (read = json_scan_record(&scanner, record, &members))) {
            assert_null(json_shape_learn(&shape, &(json_shape){0}, &(json_plan){0}, &scanner,
                                         record, &members));
            assert_true(json_shape_match(&shape, &scanner, record, values, 1));
        }
        if (read != json_is_object(expected))
            FAIL("wrongly %s: %.*s", read ? "read" : "refused", (int)text.size, text.data);
        if (read)
            assert_fields(&shape, values, expected);
        valid += read;
        json_decref(expected);
        json_scanner_clear(&scanner);
    }
    assert_in_range(valid, ROUNDS / 5, ROUNDS * 4 / 5);
    json_scanner_free(&scanner);
    json_shape_free(&shape);
    buffer_free(&text);
    buffer_free(&members);
}

/* The elements at /1/a, from pieces of random sizes; NULL if the document is refused. */
static json_t *walk_in_pieces(random_source *dice, batchrun_slice text)
{
    const json_step steps[] = {{{"1", 1}, 1}, {{"a", 1}, JSON_NO_INDEX}};
    json_scanner scanner = {0};
    json_walk walk = {.pointer = {steps, 2}, .scanner = &scanner, text.data, text.data};
    json_t *elements = json_array();
    bool valid = true;
    while (valid && !walk.whole) {
        walk.end += size_min(random_below(dice, 20), (size_t)(text.data + text.size - walk.end));
        walk.whole = walk.end == text.data + text.size;
        while (valid && json_walk_next(&walk) == JSON_WALK_ELEMENT)
            valid = !json_array_append_new(
                elements,
                json_loadb(walk.element.data, walk.element.size,
                           JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL));
    }
    json_scanner_free(&scanner);
    if (valid && json_walk_ended(&walk))
        return elements;
    json_decref(elements);
    return NULL;
}

TEST(documents_in_any_pieces_give_the_elements_that_jansson_finds)
{
    random_source dice = {2};
    buffer text = {0};
    size_t valid = 0;
    for (size_t round = 0; round < ROUNDS / 2; round++) {
        static const char *const between[] = {"[", ", {\"before\":", ",\"\\u0061\":", ",\"z\":"};
        text.size = 0;
        for (size_t i = 0; i < COUNT_OF(between); i++) {
            buffer_add_text(&text, between[i]);
            add_nested(&dice, &text, i % 2, 2);
        }
        buffer_add_text(&text, "}]");
        if (round % 2)
            mutate(&dice, &text);
        pad(&dice, &text);
        json_t *document = NULL;
        if (!ask_oracle(&text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &document))
            continue;
        const json_t *const expected = json_object_get(json_array_get(document, 1), "a");
        json_t *const found = walk_in_pieces(&dice, buffer_slice(&text));
        if (json_is_array(expected) ? !json_equal(found, expected) : found != NULL)
            FAIL("wrong elements of %.*s", (int)text.size, text.data);
        valid += found != NULL;
        json_decref(found);
        json_decref(document);
    }
    assert_in_range(valid, ROUNDS / 5, ROUNDS * 2 / 5);
    buffer_free(&text);
}

TEST(a_run_of_backslashes_counts_across_the_edge_of_a_block)
{
    for (size_t before = 50; before < 70; before++)
        for (size_t pairs = 0; pairs < 70; pairs++) {
            const char *const text =
                text_format("[\"%s%s\\\"]%s\"]", text_repeat("x", before),
                            text_repeat("\\\\", pairs), text_repeat("\\\\", pairs));
            const char *const padded = text_format("%s%s", text, text_repeat("]", 128));
            assert_ptr_equal(json_skip_nested(padded, padded + strlen(text) + 64),
                             padded + strlen(text));
        }
}

TEST(integers_are_digits_only_while_they_fit_64_bits)
{
    static const struct {
        char text[32 + BATCHRUN_PADDING];
        batchrun_value_kind kind;
    } numbers[] = {
        {"9223372036854775807", BATCHRUN_VALUE_DIGITS},
        {"9223372036854775808", BATCHRUN_VALUE_DECIMAL},
        {"-9223372036854775808", BATCHRUN_VALUE_DIGITS},
        {"-9223372036854775809", BATCHRUN_VALUE_DECIMAL},
        {"1e2", BATCHRUN_VALUE_DECIMAL},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *const end = strchr(numbers[i].text, 0);
        batchrun_value value;
        assert_ptr_equal(json_read_word(numbers[i].text, end, &value, &(json_fault){0}), end);
        assert_int_equal(value.kind, numbers[i].kind);
    }
}

TEST(the_vector_tests_agree_with_their_portable_twins)
{
    random_source dice = {3};
    for (size_t round = 0; round < ROUNDS / 4; round++) {
        char bytes[2 * JSON_STRIDE];
        for (size_t i = 0; i < JSON_STRIDE; i++) {
            bytes[i] = (char)random_next(&dice);
            bytes[JSON_STRIDE + i] = (char)(bytes[i] ^ (char)random_below(&dice, 2));
        }
        const json_marks found = json_marks_at(bytes);
        const json_marks expected = json_marks_portable(bytes);
        assert_memory_equal(&found, &expected, sizeof found);
        assert_int_equal(json_stops(bytes), json_stops_portable(bytes));
        assert_int_equal(json_differences(bytes, bytes + JSON_STRIDE),
                         json_differences_portable(bytes, bytes + JSON_STRIDE));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_and_their_mutants_are_read_as_jansson_reads_them),
        cmocka_unit_test(documents_in_any_pieces_give_the_elements_that_jansson_finds),
        SCRATCH_TEST(a_run_of_backslashes_counts_across_the_edge_of_a_block),
        cmocka_unit_test(integers_are_digits_only_while_they_fit_64_bits),
        cmocka_unit_test(the_vector_tests_agree_with_their_portable_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
