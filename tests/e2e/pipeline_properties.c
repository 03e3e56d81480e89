/* Random pipelines over random feeds with bad rows. A model in C says what becomes of each row, and
 * no way of dividing the work may change a byte. */
#include "support/support.h"

#include <string.h>

enum { ROUNDS = SANITIZED ? 10 : 50, MOST_STAGES = 4, MOST_WRITERS = 3, MOST_ROWS = 150 };

/* A row is `before`, its id, `between`, its n and `after`, on one line. */
typedef struct {
    const char *reader, *head, *before, *between, *after, *separator, *foot;
} input_format;

#define TYPES "columns: {id: int, n: int}"
static const input_format formats[] = {
    {"type: csv, " TYPES, "id,n\n", "", ",", "", "\n", "\n"},
    {"type: csv, " TYPES, "id;n\r\n", "\"", "\";\"", "\"", "\r\n", ""},
    {"type: csv, " TYPES, "id,n\r", "", ",", "", "\r", "\r"},
    {"type: jsonl, " TYPES, "\n", "{\"id\":", ",\"n\":\"", "\"}", "\n", "\n"},
    {"type: json, " TYPES, "[\n", "{\"id\":", ",\"n\":\"", "\"}", ",\n", "]"},
    {"type: xml, element: b, " TYPES, "<a>\n", "<b id='", "'><n>", "</n></b>", "\n", "</a>"},
    {"type: fixed, skip_lines: 1, columns: {id: 1-4 int, n: 6- int}", "title\n", "", " ", "", "\n",
     "\n"},
};

typedef enum { FILTER, VALIDATE, MAP, OPERATIONS } operation;

typedef struct {
    size_t stage_count, writer_count;
    struct {
        operation kind;
        size_t operand;
    } stages[MOST_STAGES];
    size_t divisors[MOST_WRITERS]; /* a writer takes the multiples of its own */
    const char *outputs[MOST_WRITERS];
    const char *bad_lines;
    size_t read, filtered, skipped, written;
} model;

static const char *draw_processors(model *self, random_source *dice)
{
    static const char *const starts[] = {"{type: filter, where: n % ",
                                         "{type: validate, rules: {rule: n % ",
                                         "{type: map, fields: {n: n + "};
    static const char *const ends[] = {" != 0}", " != 0}}", "}}"};
    const char *list = "";
    self->stage_count = random_below(dice, MOST_STAGES + 1);
    for (size_t i = 0; i < self->stage_count; i++) {
        const operation kind = self->stages[i].kind = (operation)random_below(dice, OPERATIONS);
        self->stages[i].operand = 2 + random_below(dice, 8);
        list = text_format("%s%s%zu%s,", list, starts[kind], self->stages[i].operand, ends[kind]);
    }
    return list;
}

/* The last writer has a random format, and takes what the first does. */
static const char *draw_writers(model *self, random_source *dice)
{
    static const char *const others[] = {"jsonl", "json", "xml",
                                         "fixed, columns: {id: 1-5, n: 6-9}"};
    const char *list = "";
    self->writer_count = 1 + random_below(dice, MOST_WRITERS);
    for (size_t i = 0; i < self->writer_count; i++) {
        self->divisors[i] = 1 + random_below(dice, 4);
        self->outputs[i] = "";
        list = text_format(
            "%s{type: csv, header: false, path: out%zu%s},", list, i,
            self->divisors[i] > 1 ? text_format(", where: n %% %zu = 0", self->divisors[i]) : "");
    }
    return text_format("%s{type: %s, path: other, where: n %% %zu = 0}", list,
                       RANDOM_PICK(dice, others), self->divisors[0]);
}

static batchrun_fate follow(model *self, size_t id, size_t n)
{
    for (size_t i = 0; i < self->stage_count; i++) {
        if (self->stages[i].kind == MAP)
            n += self->stages[i].operand;
        else if (n % self->stages[i].operand == 0)
            return self->stages[i].kind == FILTER ? BATCHRUN_DROPPED : BATCHRUN_REJECTED;
    }
    batchrun_fate fate = BATCHRUN_DROPPED;
    for (size_t i = 0; i < self->writer_count; i++) {
        if (n % self->divisors[i])
            continue;
        self->outputs[i] = text_format("%s%zu,%zu\n", self->outputs[i], id, n);
        fate = BATCHRUN_KEPT;
    }
    return fate;
}

static void draw_feed(model *self, const input_format *format, random_source *dice)
{
    const char *feed = format->head;
    self->read = 1 + random_below(dice, MOST_ROWS);
    self->bad_lines = "";
    for (size_t row = 0; row < self->read; row++) {
        const size_t id = 1000 + row, n = random_below(dice, 500);
        const bool malformed = !random_below(dice, 8);
        const batchrun_fate fate = malformed ? BATCHRUN_REJECTED : follow(self, id, n);
        feed = text_format("%s%s%s%zu%s%zu%s%s", feed, row ? format->separator : "", format->before,
                           id, format->between, n, malformed ? "x" : "", format->after);
        self->written += fate == BATCHRUN_KEPT;
        self->filtered += fate == BATCHRUN_DROPPED;
        self->skipped += fate == BATCHRUN_REJECTED;
        if (fate == BATCHRUN_REJECTED)
            self->bad_lines = text_format("%s%zu ", self->bad_lines, row + 2);
    }
    write_text("in", text_format("%s%s", feed, format->foot));
}

static const char *lines_of_rejects(void)
{
    const char *list = "";
    char *rest = arena_text(test_pool(), read_text("rejects"));
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        list = text_format("%s%d ", list, (int)report_number(report_parse(line), "line"));
    return list;
}

/* Returns the bytes that the model does not predict. */
static const char *run_divided(const model *self, const char *step, random_source *dice)
{
    static const char *const chunks[] = {"", "", "chunk: 1,", "chunk: 7,", "chunk: 64,"};
    static const unsigned range_sizes[] = {1, 5, 61, 500, 1 << 20};
    write_text("job.yaml", text_format("jobs: {job: {steps: [{name: only, threads: %zu, %s %s}]}}",
                                       1 + random_below(dice, 4), RANDOM_PICK(dice, chunks), step));
    const launch how =
        launch_with(fault_launch((fault){.kind = FAULT_NONE}),
                    text_format("BATCHRUN_RANGE_SIZE=%u", RANDOM_PICK(dice, range_sizes)));
    const outcome ended = assert_exit(RUN_WITH(how, "job.yaml", "job", "--json"), 0);
    assert_string_equal(
        report_counters(report_parse(ended.out)),
        text_format("only COMPLETED read=%zu filtered=%zu skipped=%zu written=%zu\n", self->read,
                    self->filtered, self->skipped, self->written));
    for (size_t i = 0; i < self->writer_count; i++)
        assert_file_text(text_format("out%zu", i), self->outputs[i]);
    assert_string_equal(lines_of_rejects(), self->bad_lines);
    return text_format("%s%s", read_text("other"), read_text("rejects"));
}

TEST(every_row_meets_the_fate_of_the_model_however_the_work_is_divided)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        random_source dice = {seed};
        model expected = {0};
        const input_format *const format = &formats[seed % COUNT_OF(formats)];
        const char *const processors = draw_processors(&expected, &dice);
        const char *const step =
            text_format("reader: {path: in, %s}, processors: [%s], writers: [%s], "
                        "skip: {limit: 1000, rejects: rejects}",
                        format->reader, processors, draw_writers(&expected, &dice));
        draw_feed(&expected, format, &dice);
        const char *const first = run_divided(&expected, step, &dice);
        for (int way = 0; way < 3; way++)
            assert_string_equal(run_divided(&expected, step, &dice), first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_row_meets_the_fate_of_the_model_however_the_work_is_divided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
