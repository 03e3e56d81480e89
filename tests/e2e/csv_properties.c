/* Random tables, spelled by the test, must come back whole however the work is divided. */
#include "support/support.h"

#include "base/buffer.h"

#define MOST_COLUMNS 9

typedef struct {
    size_t width, count; /* the first of the records is the header */
    const char *(*cells)[MOST_COLUMNS];
} table;

static const char *random_cell(random_source *dice)
{
    static const char *const pieces[] = {
        "a",  "b7", ",", ";",    "\t",           "|",    "\"", "\"\"",
        "\n", "\r", " ", "\r\n", "\xEF\xBB\xBF", "sep=", "é",  "a rather long stretch of text"};
    const char *cell = "";
    for (size_t i = random_below(dice, 5); i > 0; i--)
        cell = text_format("%s%s", cell, RANDOM_PICK(dice, pieces));
    return cell;
}

static table random_table(random_source *dice)
{
    table made = {1 + random_below(dice, MOST_COLUMNS), 1 + random_below(dice, 600), NULL};
    made.cells = arena_array(test_pool(), made.count, sizeof *made.cells);
    for (size_t row = 0; row < made.count; row++)
        for (size_t i = 0; i < made.width; i++)
            made.cells[row][i] =
                row ? random_cell(dice) : text_format("%sn%zu", random_cell(dice), i);
    return made;
}

/* Quotes more than it must, but leaves some quotes bare in the middle of a field. */
static void spell_cell(random_source *dice, const char *cell, bool may_be_bare, buffer *out)
{
    if (may_be_bare && cell[0] != '"' && cell[0] != '\xEF' && !strpbrk(cell, ",;\t|\r\n") &&
        random_below(dice, 4)) {
        buffer_add_text(out, cell);
        return;
    }
    buffer_add_text(out, "\"");
    for (; *cell; cell++)
        buffer_add(out, (char[]){*cell, *cell}, *cell == '"' ? 2 : 1);
    buffer_add_text(out, "\"");
}

static const char *spell_table(random_source *dice, table given)
{
    static const char *const delimiters[] = {",", ";", "\t", "|"};
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    const char *const delimiter = RANDOM_PICK(dice, delimiters);
    const char *const line_end = RANDOM_PICK(dice, line_ends);
    buffer out = {0};
    for (size_t row = 0; row < given.count; row++) {
        for (size_t i = 0; i < given.width; i++) {
            const char *const cell = given.cells[row][i];
            buffer_add_text(&out, i ? delimiter : "");
            spell_cell(dice, cell, row && (i || strspn(cell, " ") < strlen(cell)), &out);
        }
        if (row + 1 < given.count || random_below(dice, 2))
            buffer_add_text(&out, text_repeat(line_end, random_below(dice, 20) ? 1 : 2));
    }
    const char *const text = arena_copy(test_pool(), out.data, out.size);
    buffer_free(&out);
    return text;
}

/* Reads strict RFC 4180, with line feeds. */
static void assert_holds(const char *text, table expected)
{
    for (size_t row = 0; row < expected.count; row++) {
        for (size_t i = 0; i < expected.width; i++) {
            char cell[256];
            size_t size = 0;
            const bool quoted = *text == '"';
            for (text += quoted; *text && size < sizeof cell - 1; text++) {
                if (quoted ? *text == '"' && *++text != '"' : !!strchr(",\n\r\"", *text))
                    break;
                cell[size++] = *text;
            }
            cell[size] = 0;
            assert_string_equal(cell, expected.cells[row][i]);
            assert_int_equal(*text++, i + 1 < expected.width ? ',' : '\n');
        }
    }
    assert_string_equal(text, "");
}

static void write_job(const char *step)
{
    write_text("job.yaml", text_format("jobs:\n  copy:\n    params: {from: {type: path}}\n"
                                       "    steps:\n      - name: copy\n"
                                       "        reader: {type: csv, path: '${from}'}\n"
                                       "        writer: {type: csv, path: out.csv}\n        %s\n",
                                       step));
}

static void copy_some_way(random_source *dice, const char *text)
{
    static const char *const kernels[] = {"portable", "avx2", "avx512"};
    const bool piped = !random_below(dice, 3);
    const launch how = {.environment =
                            LIST(text_format("BATCHRUN_KERNEL=%s", RANDOM_PICK(dice, kernels)),
                                 text_format("BATCHRUN_RANGE_SIZE=%zu",
                                             1 + random_below(dice, 8U << random_below(dice, 14)))),
                        .open_input = piped};
    write_job(random_below(dice, 3) ? "" : text_format("chunk: %zu", 1 + random_below(dice, 50)));
    write_text("in.csv", text);
    process *const running = START_WITH(how, "job.yaml", "copy", piped ? "from=-" : "from=in.csv",
                                        "--threads", text_format("%zu", 1 + random_below(dice, 4)));
    for (size_t left = strlen(text), size = 0; piped && left; left -= size, text += size) {
        size = size_min(left, 1 + random_below(dice, 40));
        process_send(running, (batchrun_slice){text, size});
    }
    assert_exit(process_wait(running), 0);
}

TEST(tables_survive_reading_and_writing_however_the_work_is_divided)
{
    random_source dice = {1139};
    for (int round = 0; round < (SANITIZED ? 8 : 40); round++) {
        const table given = random_table(&dice);
        copy_some_way(&dice, spell_table(&dice, given));
        const char *const written = read_text("out.csv");
        assert_holds(written, given);
        copy_some_way(&dice, written);
        assert_file_text("out.csv", written);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(tables_survive_reading_and_writing_however_the_work_is_divided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
