/* The json and jsonl readers, against themselves in pieces and against jansson. */
#include "components/components.h"
#include "fuzz/reading.h"

#define STRICT (READING_JSON | JSON_REJECT_DUPLICATES)
#define COLUMNS "columns: {id: int, unit_price: decimal, user.name: text, tags.1: bool, day: date}"

enum { LINES, ARRAY, ARRAY_UNDER_KEY };

static const reading_part variants[] = {
    [LINES] = {&jsonl_reader, "{path: in}"},
    [ARRAY] = {&json_reader, "{path: in}"},
    [ARRAY_UNDER_KEY] = {&json_reader, "{path: in, pointer: /data}"},
    {&jsonl_reader, "{path: in, " COLUMNS "}"},
    {&json_reader, "{path: in, pointer: /a~1b/1/c, " COLUMNS "}"},
};

/* `*beyond` is set if jansson refuses the text for a limit of its own. */
static json_t *ask_jansson(const char *text, size_t size, size_t flags, bool *beyond)
{
    json_error_t problem;
    json_t *const value = json_loadb(text, size, flags, &problem);
    *beyond |= !value && (json_error_code(&problem) == json_error_numeric_overflow ||
                          json_error_code(&problem) == json_error_null_byte_in_key);
    return value;
}

/* Appends it if it is a record, and returns the number of bad records that it is. */
static size_t add_element(json_t *records, json_t *element)
{
    return !json_is_object(element) || json_array_append(records, element);
}

static void compare_lines(reading found, const char *text)
{
    json_t *const expected = json_array();
    size_t rejected = 0;
    bool beyond = false;
    for (size_t size; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        if (strspn(text, " \t\r") >= size)
            continue;
        json_t *const line = ask_jansson(text, size, STRICT, &beyond);
        rejected += add_element(expected, line);
        json_decref(line);
    }
    if (!beyond && !(rejected && found.error))
        reading_expect(found, json_incref(expected), rejected);
    json_decref(expected);
}

static void compare_document(reading found, const char *text, const char *key)
{
    bool beyond = false;
    json_t *const document = ask_jansson(text, strlen(text), STRICT, &beyond);
    json_t *const array = key ? json_object_get(document, key) : document;
    if (json_is_array(array)) {
        json_t *const expected = json_array();
        size_t rejected = 0;
        for (size_t i = 0; i < json_array_size(array); i++)
            rejected += add_element(expected, json_array_get(array, i));
        reading_expect(found, expected, rejected);
    } else if (!found.error && !found.rejected) {
        /* Keys outside the array may repeat. */
        json_t *const lax = key ? ask_jansson(text, strlen(text), READING_JSON, &beyond) : NULL;
        if (!beyond && (document || !lax))
            FAIL("jansson finds no array of records, but the reader %s", found.records.data);
        json_decref(lax);
    }
    json_decref(document);
}

static void run(fuzz_input input)
{
    const size_t variant = input.variant % COUNT_OF(variants);
    const reading found = reading_however_cut(variants[variant], input);
    const char *const text = input.text.data + (strncmp(input.text.data, "\uFEFF", 3) ? 0 : 3);
    if (!fuzz_is_text(input.text) || text_count(text, "[") + text_count(text, "{") > 500)
        return;
    if (variant == LINES)
        compare_lines(found, text);
    else if (variant <= ARRAY_UNDER_KEY)
        compare_document(found, text, variant == ARRAY ? NULL : "data");
}

const fuzz_target json_target = {
    "json", run,
    LIST("0a{\"a\":1,\"b\":\"x\\n\\u00e9\\ud83d\\ude00\"}\r\n\n{\"a\":-0.5e3,\"b\":[true,{\"c\":"
         "null}]}\n7\n",
         "0b\uFEFF{ \"a long key that goes past one block\": \"é\\\\\", \"k\": "
         "{\"x\":1,\"x\":2}}\n{}",
         "1c[{\"a\":1,\"b\":{\"c\":[1,\n 2]}},\n {\"b\":\"]\\\"\",\"a\":false}, 3, {\"a\":01}]",
         "1d[{\"a\":12345678901234567890,\"\\u0062\":\"\\/\"},{\"a\":1.50,\"b\":null}, []]\n",
         "2e{\"n\":[1.5,{\"data\":\"\\u0041\"}],\"data\":[{\"a\":1},{\"a\":\"2\"}],\"z\":true}",
         "3f{\"id\":\"07\",\"Unit Price\":1.50,\"user\":{\"name\":\"x\"},\"tags\":[0,true]}\n"
         "{\"id\":1,\"user.name\":2,\"day\":\"2027-01-02\"}\n",
         "4g{\"a/b\":[0,{\"c\":[{\"id\":1e2,\"user\":{\"name\":[1]}},{\"tags\":[]}]}]}")};
