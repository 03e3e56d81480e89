/* The fixed reader, against itself in pieces and against counting characters one by one. */
#include "components/components.h"
#include "fuzz/reading.h"

#define LAYOUTS                                                                                    \
    "layouts: [{name: order, prefix: O, columns: {id: 2-4 int, day: 5- date}}, "                   \
    "{name: items, prefix: I, delimiter: '::', columns: {sku: 2, count: 3 decimal}"

static const char *const variants[] = {
    "{path: in, columns: {a: 1-3, b: 3-6, c: 9-}}",
    "{path: in, columns: {a: 1-3 int, b: 4-8 decimal, c: 9 bool}, skip_lines: 1, comment: '#'}",
    "{path: in, strict: true, " LAYOUTS "}, {name: other, prefix: OX}]}",
    "{path: in, first_line: O, last_line: E, " LAYOUTS ", repeats: true}]}",
    "{path: in, first_line: O, comment: '#', " LAYOUTS ", repeats: true}]}",
    "{path: in, last_line: E, " LAYOUTS "}]}",
};

static json_t *column_of(const char *line, size_t first, size_t last)
{
    char *const value = arena_text(test_pool(), line);
    size_t size = 0;
    for (size_t position = 0; *line; line++) {
        position += (*line & 0xC0) != 0x80;
        if (position >= first && position <= last && (size || *line != ' '))
            value[size++] = *line;
    }
    while (size && value[size - 1] == ' ')
        size--;
    return json_stringn(value, size);
}

static void compare_with_counting(reading found, char *rest)
{
    json_t *const expected = json_array();

    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line && line[strlen(line) - 1] == '\r')
            line[strlen(line) - 1] = '\0';
        if (!line[strspn(line, " \t")])
            continue;
        json_array_append_new(expected,
                              json_pack("{so so so}", "a", column_of(line, 1, 3), "b",
                                        column_of(line, 3, 6), "c", column_of(line, 9, SIZE_MAX)));
    }
    reading_expect(found, expected, 0);
}

static void run(fuzz_input input)
{
    const char *const options = FUZZ_VARIANT(input, variants), *const text = input.text.data;
    const reading found = reading_however_cut((reading_part){&fixed_reader, options}, input);
    if (options == variants[0] && fuzz_is_text(input.text) &&
        !fuzz_matches("\uFEFF|\x1A|\r(?!\n)", text))
        compare_with_counting(found, arena_text(test_pool(), text));
}

const fuzz_target fixed_target = {
    "fixed", run,
    LIST("0aA-17  012Hinge\r\n \t\nBü4 字  -3 Türgriff \nx",
         "1b\uFEFFtitle\n# note\n012 1.50y\n -3\n1\n\x1A",
         "2cO0012027-01-02\nI::bolt::2.5\nOX rest\n?\n",
         "3dO001\nI::bolt::20\nI::\"é\"::8\nE\nI::x::1\nO002\nO003\nE\n",
         "4e\uFEFFO001\n# note\nI::a::1\n\nO002\nI::b\n",
         "5fO001\nI::a::1\nE\nI::a::1\nI::b::2\nE\n")};
