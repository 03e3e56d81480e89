/* The csv reader, against itself in pieces and against a serial parser of RFC 4180. */
#include "components/components.h"
#include "fuzz/reading.h"

static const char *const variants[] = {
    "{path: in, delimiter: ',', header: false}",
    "{path: in}",
    "{path: in, columns: {id: int, price: decimal, day: date, at: timestamp, paid: bool}}",
    "{path: in, skip_lines: 1, comment: '#', trailer: {prefix: END}, null: [NA, '']}",
    "{path: in, header: false, columns: {a: text, b: decimal}, decimal: ',', thousands: .}",
    "{path: in, delimiter: tab, quote: ''}",
    "{path: in, delimiter: space, quote: \"'\", comment: //}",
    "{path: in, quote: '~'}",
};

/* NULL if it is malformed. */
static json_t *take_field(const char **at)
{
    char *const value = arena_text(test_pool(), *at);
    size_t size = 0;
    if (**at != '"') {
        size = strcspn(*at, "\",\r\n");
        *at += size;
        return json_stringn(value, size);
    }
    for (++*at; **at != '"' || *++*at == '"'; ++*at)
        if (!(value[size++] = **at))
            return NULL;
    return json_stringn(value, size);
}

static json_t *take_record(const char **at)
{
    json_t *const record = json_object();
    for (json_t *field; (field = take_field(at)); ++*at) {
        json_object_set_new(record, text_format("column_%zu", json_object_size(record) + 1), field);
        *at += !strncmp(*at, "\r\n", 2);
        if (!**at || **at == '\n')
            return record;
        if (**at != ',')
            break;
    }
    json_decref(record);
    return NULL;
}

/* Says nothing of a text that is not RFC 4180, or has a record that cannot be skipped. */
static void compare_with_serial_parser(reading found, const char *at)
{
    json_t *const expected = json_array();
    size_t width = 0, rejected = 0;
    bool valid = true;
    for (; valid && *at; at += *at == '\n') {
        const char *const start = at;
        json_t *const record = take_record(&at);
        const size_t size = (size_t)(at - start);
        valid = record;
        if (valid && strspn(start, ", \t\r") < size) {
            width = width ?: json_object_size(record);
            const bool fits = json_object_size(record) == width;
            rejected += !fits;
            valid = fits ? !json_array_append(expected, record) : !memchr(start, '\n', size);
        }
        json_decref(record);
    }
    if (valid)
        reading_expect(found, json_incref(expected), rejected);
    json_decref(expected);
}

static void run(fuzz_input input)
{
    const char *const options = FUZZ_VARIANT(input, variants), *const text = input.text.data;
    const reading found = reading_however_cut((reading_part){&csv_reader, options}, input);
    if (options == variants[0] && fuzz_is_text(input.text) &&
        !fuzz_matches("\uFEFF|\x1A|sep=", text))
        compare_with_serial_parser(found, text);
}

const fuzz_target csv_target = {
    "csv", run,
    LIST("0aa,b,c\r\n1,\"x\"\"y\",\"two\nlines\"\r\n,,\n\"\",é,\n3,4\n",
         "0b\"a long field that goes on past the end of one block of sixty-four "
         "bytes\",2\n\"\"\"\",4",
         "1c\uFEFFsep=;\nid;name;name;;\r1;12\" pipe;\"x\" ;;\r\x1A",
         "1dTitle\nid, name, n\n1, \"a\", 2\n",
         "2eReport\nID|Price |day|at|paid\n007|2.50|2027-01-02|2027-01-02T03:04:05.6+01:00|yes\n"
         "-1|1e3|2028-02-29|2027-01-02 03:04|0\n",
         "3ftitle\n# note\na,b\n1,NA\n\"END\",\nEND,2\n", "4gx;1.234,5\ny;-0,5;\n",
         "5ha\tb\n\"1\t2\"\n", "6i// note\na b\n'1 ''2'  3\n",
         "7asep=~\n~a~,b\n1,~2~\n3,4\n5,6\n7,8\n9,0\n")};
