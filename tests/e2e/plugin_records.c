/* The helpers of batchrun/simple.h, and SQL functions. */
#include "support/plugin.h"
#include "support/support.h"

#include <stdlib.h>

/* A processor with these statements for its check, whose context is `x`, and for its record `r`. */
static void write_processor(const char *check, const char *body)
{
    plugin_write("p", text_format("static bool check(batchrun_context *x) { %s; return x; }\n"
                                  "static void one(batchrun_record *r) { %s; }\n"
                                  "BATCHRUN_PROCESS(process, one)\n"
                                  "static const batchrun_component c = {sizeof c,\n"
                                  "  BATCHRUN_PROCESSOR, \"x\", .flags = BATCHRUN_THREAD_SAFE,\n"
                                  "  .check = check, .process = process};\n"
                                  "BATCHRUN_COMPONENTS(&c)",
                                  check, body));
}

static outcome run_on(const char *reader, const char *processors, const char *input)
{
    write_text("in", input);
    write_text("j.yaml", text_format("plugins: [p.so]\njobs: {j: {steps: [{name: s,\n"
                                     "  reader: {path: in, %s}, processors: [%s],\n"
                                     "  writer: {type: jsonl, path: '-'},\n"
                                     "  skip: {limit: 9, rejects: bad}}]}}",
                                     reader, processors));
    remove_tree(".batchrun");
    return RUN("j.yaml", "j");
}

TEST(values_of_every_kind_are_read_and_set)
{
    write_processor(
        "x->host->add_field(x, \"t\", BATCHRUN_COLUMN_TEXT);"
        "x->host->add_field(x, \"i\", BATCHRUN_COLUMN_INT)",
        "batchrun_slice v = batchrun_get_text(r, \"v\");"
        "if (v.size) batchrun_set_text(r, \"t\", v.data, v.size);"
        "batchrun_set_integer(r, \"i\", batchrun_get_integer(r, \"n\"));"
        "batchrun_set_number(r, \"n\", batchrun_get_number(r, \"n\") > 0 ? 0.5 : -1.5)");
    const outcome ended = run_on("type: jsonl", "x, {type: filter, where: i <> 3}",
                                 "{\"v\":true,\"n\":-9223372036854775808}\n"
                                 "{\"v\":1.50,\"n\":\"12\"}\n"
                                 "{\"v\":null,\"n\":null}\n"
                                 "{\"v\":1,\"n\":3}\n"
                                 "{\"v\":1,\"n\":9223372036854775808}\n"
                                 "{\"v\":1,\"n\":\"-\"}\n"
                                 "{\"n\":1}\n");
    assert_string_equal(assert_exit(ended, 0).out,
                        "{\"v\":true,\"n\":-1.5,\"t\":\"true\",\"i\":-9223372036854775808}\n"
                        "{\"v\":1.50,\"n\":0.5,\"t\":\"1.50\",\"i\":12}\n"
                        "{\"v\":null,\"n\":-1.5,\"t\":null,\"i\":0}\n");
    assert_int_equal(text_count(read_text("bad"), "is not an integer"), 2);
    assert_contains(read_text("bad"), "has no field");
    assert_counters("j.yaml", "j", "read=7 filtered=1 skipped=3 written=3");
}

TEST(integers_of_every_length_are_read)
{
    const char *input = "n\n", *expected = "";
    for (int size = 1; size <= 18; size++)
        for (const char *sign = "-"; sign; sign = *sign ? "" : NULL) {
            input = text_format("%s%s%.*s\n", input, sign, size, "918273645091827364");
            expected =
                text_format("%s{\"n\":%s%.*s}\n", expected, sign, size, "918273645091827364");
        }
    write_processor("", "batchrun_set_integer(r, \"n\", batchrun_get_integer(r, \"n\"))");
    assert_string_equal(run_on("type: csv, columns: {n: int}", "x", input).out, expected);
}

TEST(numbers_of_every_length_are_read_as_strtod_reads_them)
{
    const char *input = "n\n0\n-0.0\n0.1\n1e3\n-2.5E-3\n9007199254740993\n";
    unsigned seed = 1;
    for (int i = 0; i < 400; i++) {
        const char *const digits = text_format("%010d", rand_r(&seed));
        input =
            text_format("%s%s%d%.*s%s%.*s\n", input, i % 3 ? "" : "-", 1 + i % 9, i % 7, digits + 1,
                        i % 11 ? "." : "", i % 11, text_format("%010d", rand_r(&seed)));
    }
    write_processor("", "batchrun_slice v = batchrun_get_text(r, \"n\"); char own[40];"
                        "sprintf(own, \"%.*s\", (int)v.size, v.data);"
                        "double both[] = {batchrun_get_number(r, \"n\"), strtod(own, NULL)};"
                        "if (!memcmp(both, both + 1, sizeof *both)) batchrun_drop(r)");
    assert_string_equal(assert_exit(run_on("type: csv, columns: {n: decimal}", "x", input), 0).out,
                        "");
    assert_counters("j.yaml", "j", "read=406 filtered=406");
}

TEST(text_is_copied_whatever_its_length_and_never_left_invalid)
{
    write_processor(
        "", "static __thread char own[40000];"
            "batchrun_slice v = batchrun_get_text(r, \"line\");"
            "memcpy(own, v.data, v.size);"
            "if (*own == 'f') batchrun_set_format(r, \"line\", \"%.*s\", (int)v.size - 1, own);"
            "else batchrun_set_text(r, \"line\", own, v.size - 1);"
            "memset(own, 0xFF, v.size)");
    const char *const longer = text_repeat("é", 15000);
    const outcome ended =
        run_on("type: lines", "x", text_format("é.\né\nfé\n1234567é\n%s.\nf%s.\n", longer, longer));
    assert_string_equal(
        assert_exit(ended, 0).out,
        text_format("{\"line\":\"é\"}\n{\"line\":\"%s\"}\n{\"line\":\"f%s\"}\n", longer, longer));
    assert_int_equal(text_count(read_text("bad"), "new text is not valid UTF-8"), 3);
}

TEST(a_name_may_be_a_buffer_that_is_used_again_for_many_fields)
{
    const char *header = "c0", *row = "0", *expected = "{\"c0\":0";
    for (int i = 1; i < 40; i++) {
        header = text_format("%s,c%d", header, i);
        row = text_format("%s,%d", row, i);
        expected = text_format("%s,\"c%d\":%d", expected, i, 2 * i);
    }
    write_processor("", "for (int i = 0; i < 40; i++) { char name[16]; sprintf(name, \"c%d\", i);"
                        "batchrun_set_integer(r, name, 2 * batchrun_get_integer(r, name)); }");
    assert_string_equal(run_on("type: csv", "x", text_format("%s\n%s\n%s\n", header, row, row)).out,
                        text_repeat(text_format("%s}\n", expected), 2));
}

TEST(setting_a_field_leaves_another_that_shares_its_values)
{
    write_processor("", "batchrun_set_null(r, \"b\")");
    assert_string_equal(
        run_on("type: csv, columns: {a: text}", "{type: map, fields: {b: a}}, x", "a\nq\n").out,
        "{\"a\":\"q\",\"b\":null}\n");
}

TEST(a_new_field_or_type_must_be_declared)
{
    write_processor("", "batchrun_set_text(r, \"a\", \"x\", 1)");
    assert_exit_saying(run_on("type: csv, columns: {a: int}", "x", "a\n1\n"), 1,
                       "not of the field's type", "add_field");
    assert_exit(run_on("type: csv", "x", "b\n1\n"), 0);
    assert_contains(read_text("bad"), "call add_field");
}

TEST(a_function_works_in_expressions_and_in_sql)
{
    plugin_write("p",
                 "static void cut(batchrun_call *x) { const batchrun_value *v = x->arguments;\n"
                 "  if (v->kind == BATCHRUN_VALUE_TEXT) x->give_text(x, v->text, 1);\n"
                 "  else if (v->kind) x->fail(x, \"not text\"); }\n"
                 "static const batchrun_function f = {sizeof f, \"first_byte\",\n"
                 "  .argument_count = 1, .call = cut}, *fs[] = {&f, 0};\n"
                 "BATCHRUN_PLUGIN(0, 0, fs)");
    const outcome ended =
        run_on("type: jsonl, columns: {a: text}", "{type: map, fields: {a: first_byte(a)}}",
               "{\"a\":\"xy\"}\n{\"a\":\"é\"}\n{\"a\":null}\n");
    assert_string_equal(assert_exit(ended, 0).out, "{\"a\":\"x\"}\n{\"a\":null}\n");
    assert_contains(read_text("bad"), "first_byte(): the result is not valid UTF-8");
    assert_exit_saying(run_on("type: jsonl", "{type: filter, where: first_byte()}", ""), 2,
                       "wrong number of arguments");

    write_text("j.yaml",
               "plugins: [p.so]\njobs:\n  j:\n    steps:\n"
               "    - {name: a, tasklet: {type: sql, database: a.db, sql: \"create table t as\n"
               "        select first_byte('pq') || 'z' as v\"}}\n"
               "    - name: b\n"
               "      reader: {type: sqlite, database: a.db, key: v, query: \"select first_byte(v) "
               "|| v as "
               "v from t\"}\n"
               "      writer: {type: lines, path: '-'}\n"
               "  bad: {steps: [{name: a, tasklet: {type: sql, database: a.db, sql: select "
               "first_byte(1)}}]}");
    assert_string_equal(assert_exit(RUN("j.yaml", "j"), 0).out, "ppz\n");
    assert_exit_saying(RUN("j.yaml", "bad"), 1, "first_byte(): not text");
}

TEST(a_chunk_that_is_retried_changes_a_saved_state_once)
{
    plugin_write("p",
                 "typedef struct { int64_t sum; } total;\n"
                 "BATCHRUN_CHECKPOINT(restore, save, total, sum)\n"
                 "static void one(batchrun_record *r) { total *t = r->context->state;\n"
                 "  batchrun_set_integer(r, \"n\", t->sum += batchrun_get_integer(r, \"n\")); }\n"
                 "BATCHRUN_PROCESS(process, one)\n"
                 "static const batchrun_component c = {sizeof c, BATCHRUN_PROCESSOR, \"x\",\n"
                 "  .state_size = sizeof(total), .open = restore, .save = save,\n"
                 "  .process = process};\n"
                 "BATCHRUN_COMPONENTS(&c)");
    write_text("in", "n\n3\n3\n3\n3\n");
    write_text("j.yaml",
               "plugins: [p.so]\njobs: {j: {steps: [{name: s, chunk: 2, checkpoint: chunk,\n"
               "  reader: {type: csv, path: in, columns: {n: int}}, processors: [x,\n"
               "    {type: command, shell: 'echo >>calls; [ $(wc -l <calls) != 2 ] && cat'}],\n"
               "  writer: {type: lines, path: out}, retry: {attempts: 2, delay: 1ms}}]}}");
    assert_exit(RUN("j.yaml", "j"), 0);
    assert_file_text("out", "3\n6\n9\n12\n");
    assert_file_text("calls", "\n\n\n");
}

TEST(a_writer_may_be_immediate_and_take_bytes)
{
    plugin_write("p",
                 "static bool process(batchrun_context *x, batchrun_batch *b) {\n"
                 "  return !b->span.size || x->host->append(x, x->host->output(x, \"-\"),\n"
                 "                                          b->span.data, b->span.size); }\n"
                 "static const batchrun_component c = {sizeof c, BATCHRUN_WRITER, \"x\",\n"
                 "  .flags = BATCHRUN_IMMEDIATE | BATCHRUN_TAKES_SPANS | BATCHRUN_TAKES_BYTES,\n"
                 "  .process = process};\n"
                 "BATCHRUN_COMPONENTS(&c)");
    write_text("in", "a\xff\nb\n");
    write_text("j.yaml",
               "plugins: [p.so]\n"
               "jobs: {j: {steps: [{name: s, reader: {type: bytes, path: in}, writer: x}]}}");
    assert_string_equal(assert_exit(RUN("j.yaml", "j"), 0).out, "a\xff\nb\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(values_of_every_kind_are_read_and_set),
        SCRATCH_TEST(integers_of_every_length_are_read),
        SCRATCH_TEST(numbers_of_every_length_are_read_as_strtod_reads_them),
        SCRATCH_TEST(text_is_copied_whatever_its_length_and_never_left_invalid),
        SCRATCH_TEST(a_name_may_be_a_buffer_that_is_used_again_for_many_fields),
        SCRATCH_TEST(setting_a_field_leaves_another_that_shares_its_values),
        SCRATCH_TEST(a_new_field_or_type_must_be_declared),
        SCRATCH_TEST(a_function_works_in_expressions_and_in_sql),
        SCRATCH_TEST(a_chunk_that_is_retried_changes_a_saved_state_once),
        SCRATCH_TEST(a_writer_may_be_immediate_and_take_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
