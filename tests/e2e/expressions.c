/* The filter, map, select and validate processors, as a job uses them. */

#include "support/sqlite_file.h"
#include "support/support.h"

static const char orders[] = "id,status,quantity,price,order,note\n"
                             "1,paid,5,10.00,a,007\n"
                             "2,open,10,1.50,b,x\n"
                             "3,paid,,2.25,c,y\n";

static const char orders_reader[] =
    "{type: csv, path: in.csv, columns: {id: int, status: text, quantity: int, price: decimal, "
    "order: text}}";

static void write_job(const char *reader, const char *processors, const char *rest)
{
    write_text("jobs.yaml", text_format("jobs:\n  j:\n"
                                        "    params: {least: {type: int, default: 6}}\n"
                                        "    steps:\n    - name: s\n      reader: %s\n"
                                        "      processors: [%s]\n      %s\n",
                                        reader, processors, rest));
}

static void write_orders_job(const char *processors)
{
    if (!file_exists("in.csv"))
        write_text("in.csv", orders);
    write_job(orders_reader, processors,
              "writer: {type: csv, path: out.csv}\n      skip: {limit: 1000, rejects: bad.jsonl}");
}

static const char *output_of(const char *processors)
{
    write_orders_job(processors);
    assert_exit(RUN("jobs.yaml", "j"), 0);
    return read_text("out.csv");
}

/* YAML's single quotes, so that the expression can have double ones; its own are doubled. */
static const char *ids_where(const char *condition)
{
    return output_of(
        text_format("{type: filter, where: '%s'}, {type: select, fields: [id]}", condition));
}

static outcome check_where(const char *condition)
{
    write_orders_job(text_format("{type: filter, where: '%s'}", condition));
    return RUN("check", "jobs.yaml");
}

TEST(a_filter_drops_false_and_null_and_counts_them)
{
    assert_string_equal(ids_where("status = ''paid'' and quantity >= 5"), "id\n1\n");
    assert_counters("jobs.yaml", "j", "read=3 filtered=2 skipped=0 written=1");
    assert_string_equal(ids_where("quantity >= :least"), "id\n2\n");
    assert_string_equal(ids_where("quantity < ''7''"), "id\n1\n");
    assert_string_equal(ids_where("STATUS regexp ''^p.i'' -- why"), "id\n1\n3\n");
    assert_string_equal(ids_where("\"order\" = ''b'' /* ; ) */"), "id\n2\n");
    assert_string_equal(ids_where("_line = 4 and _file like ''%in.csv''"), "id\n3\n");
    assert_string_equal(ids_where("id > 9"), "id\n");
}

TEST(a_map_replaces_in_place_appends_and_sees_earlier_fields)
{
    assert_string_equal(
        output_of("{type: map, fields: {was: price, price: price / 4, total: price * quantity}}"),
        "id,status,quantity,price,order,note,was,total\n"
        "1,paid,5,2.5,a,007,10.00,12.5\n"
        "2,open,10,0.375,b,x,1.50,3.75\n"
        "3,paid,,0.5625,c,y,2.25,\n");
}

TEST(select_orders_renames_and_drops)
{
    assert_string_equal(output_of("{type: select, fields: [note, {n: id}, _line]}"),
                        "note,n,_line\n007,1,2\nx,2,3\ny,3,4\n");
    assert_string_equal(output_of("{type: select, fields: [_line]}"), "_line\n2\n3\n4\n");
    assert_string_equal(output_of("{type: select, drop: [note, status, price, order]}"),
                        "id,quantity\n1,5\n2,10\n3,\n");
    write_orders_job("{type: select, fields: [id, {id: note}]}");
    assert_exit_saying(RUN("check", "jobs.yaml"), 2, "\"id\" twice");
    write_orders_job("{type: select, fields: [id, note]}, {type: filter, where: note > 1}");
    assert_exit_saying(RUN("check", "jobs.yaml"), 2, "\"note\" is not declared");
    write_orders_job("{type: select, fields: [id]}, {type: filter, where: idd > 1}");
    assert_exit_saying(RUN("check", "jobs.yaml"), 2, "no field \"idd\"", "did you mean \"id\"");
}

TEST(a_mistyped_field_to_drop_is_not_written)
{
    write_text("in.csv", orders);
    write_job(orders_reader, "{type: select, drop: noet}", "writer: {type: csv, path: out.csv}");
    assert_exit_saying(RUN("jobs.yaml", "j"), 1, "noet");
    assert_false(file_exists("out.csv"));
}

TEST(a_broken_rule_is_named_with_its_values)
{
    assert_string_equal(output_of("{type: validate, rules: {paid: status = 'paid', some: quantity "
                                  "* price > 0}}, {type: select, fields: [id]}"),
                        "id\n1\n");
    const char *const rejects = read_text("bad.jsonl");
    assert_int_equal(text_count(rejects, "\n"), 2);
    assert_contains(rejects, "rule \\\"paid\\\": not met, with status = \\\"open\\\"");
    assert_contains(rejects, "rule \\\"some\\\": not met, with quantity = null, price = 2.25");
}

TEST(mistakes_are_refused_before_anything_runs)
{
    static const char *const cases[][2] = {
        {"\"stauts\" != ''paid''", "did you mean \"status\""},
        {"status = \"paid\"", "single quotes"},
        {"note = ''x''", "`columns`"},
        {"rowid = 1", "\"rowid\" is not declared"},
        {"order = ''a''", "write the field as \"order\""},
        {"id >", "syntax error"},
        {"status = ''paid", "syntax error"},
        {"id /* open", "syntax error"},
        {" ", "empty"},
        {"sum(id) > 1", "examples/totals.yaml"},
        {"(select sum(id)) > 1", "examples/totals.yaml"},
        {"row_number() over () = 1", "examples/totals.yaml"},
        {"1; drop table x", "ends at \";\""},
        {"1) or (1", "ends at \")\""},
        {"id > :laest", "did you mean \"least\""},
        {"id > ?", ":name"},
        {"id > ${least}", ":name"},
        {"status < 5", "status is text, but is compared with the number 5"},
        {"id in (1, ''two'')", "'two' is text"},
        {"id + 1 = ''2''", "the number id + 1"},
        {"case status when 1 then 1 end", "status is text"},
        {"status = ''paid'' or ''open''", "'open' is text, but is used as a condition"},
        {"status regexp ''(''", "pattern is not valid"},
        {"nothing_such(id)", "no such function"},
        {"id in (select id from customers)", "`lookup`"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_exit_saying(check_where(cases[i][0]), 2, cases[i][1]);
    assert_exit(check_where("id < (select sum(value) from json_each(''[1, 2]''))"), 0);
    write_orders_job("{type: map, fields: {tag: id || 'x'}}, {type: filter, where: tag > 1}");
    assert_exit_saying(RUN("check", "jobs.yaml"), 2, "tag is text");
}

TEST(a_failure_costs_only_its_own_record)
{
    static const char *const cases[][2] = {
        {"abs(-9223372036854775806 - id * (id = 2))", "integer overflow"},
        {"json(iif(id = 2, '{', '1'))", "malformed JSON"},
        {"iif(id = 2, 1e308, 1) * 10", "infinite"},
        {"iif(id = 2, x'00', 1)", "blob"},
        {"iif(id = 2, cast(x'ff' as text), 1)", "UTF-8"},
        {"status regexp iif(id = 2, '(', 'a')", "pattern"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(
            output_of(text_format("{type: map, fields: {x: \"%s\"}}, {type: select, fields: [id]}",
                                  cases[i][0])),
            "id\n1\n3\n");
        assert_contains(read_text("bad.jsonl"), cases[i][1]);
        assert_contains(read_text("bad.jsonl"), "id = 2");
    }
}

TEST(a_decimal_that_would_lose_digits_is_bad_only_if_used)
{
    write_text("in.csv",
               "id,status,quantity,price,order\n1,,1,0.12345678901234567891,\n2,,1,10,\n");
    assert_string_equal(output_of("{type: map, fields: {x: price}}, {type: select, fields: [x]}"),
                        "x\n0.12345678901234567891\n10\n");
    assert_string_equal(
        output_of("{type: map, fields: {x: price / 4}}, {type: select, fields: [x]}"), "x\n2.5\n");
    assert_contains(read_text("bad.jsonl"), "would lose digits");
}

TEST(nested_fields_are_named_by_path)
{
    write_text("in.jsonl",
               "{\"user\":{\"name\":\"a\",\"group\":{\"a\":{\"b\":1}}}}\n{\"user\":{}}\n");
    write_job("{type: jsonl, path: in.jsonl, columns: {user.name: text, user.group.a.b: int}}",
              "{type: filter, where: 'user.name = \"user.name\" and user.group.a.b = 1'}, "
              "{type: map, fields: {o: \"json_object('n', user.name)\"}}, "
              "{type: select, fields: [user.name, o]}",
              "writer: {type: jsonl, path: out.jsonl}");
    assert_exit(RUN("jobs.yaml", "j"), 0);
    assert_file_text("out.jsonl", "{\"user.name\":\"a\",\"o\":{\"n\":\"a\"}}\n");
}

TEST(a_file_name_that_is_not_utf8_gives_valid_text)
{
    write_text("in\xff.csv", orders);
    write_job("{type: csv, path: 'in*.csv'}", "{type: select, fields: [_file]}",
              "writer: {type: csv, path: out.csv}");
    assert_exit(RUN("jobs.yaml", "j"), 0);
    assert_int_equal(text_count(read_text("out.csv"), "in?.csv"), 3);
}

static const char lookup_map[] =
    "{type: map, lookup: shop.db, fields: {who: "
    "'(select c.name from lookup.customers c where c.id = record.id and quantity > 0)'}}";

TEST(a_lookup_need_not_exist_until_the_step_runs)
{
    const char *const processors = text_format("%s, {type: select, fields: [id, who]}", lookup_map);
    write_orders_job(processors);
    assert_exit(RUN("check", "jobs.yaml"), 0);
    assert_exit_saying(RUN("jobs.yaml", "j"), 1, "shop.db");
    assert_false(file_exists("shop.db"));
    sqlite_file_run("shop.db", "create table customers (id integer, name text);"
                               "insert into customers values (2, 'two'), (3, 'three')");
    assert_string_equal(output_of(processors), "id,who\n1,\n2,two\n3,\n");
}

TEST(a_lookups_view_with_text_in_double_quotes_is_named)
{
    sqlite_file_run("shop.db", "create view customers as select 1 as id, \"one\" as name");
    write_orders_job(lookup_map);
    assert_exit_saying(RUN("jobs.yaml", "j"), 2, "the view customers has \"one\"");
}

TEST(a_lookup_into_the_database_being_written_is_refused)
{
    write_text("in.csv", orders);
    write_job(orders_reader, lookup_map, "writer: {type: sqlite, database: shop.db, table: t}");
    assert_exit_saying(RUN("jobs.yaml", "j"), 2, "cannot also be the step's lookup");
}

TEST(the_fields_of_a_query_are_found_at_the_first_batch)
{
    static const char reader[] =
        "{type: sqlite, database: in.db, query: 'select * from t', key: id}";
    sqlite_file_run("in.db", "create table t (id integer primary key, size real);"
                             "insert into t values (1, 0.5), (2, 7)");
    write_job(reader, "{type: filter, where: size > 1}", "writer: {type: csv, path: out.csv}");
    assert_exit(RUN("jobs.yaml", "j"), 0);
    assert_file_text("out.csv", "id,size\n2,7.0\n");
    write_job(reader, "{type: filter, where: sise > 1}", "writer: {type: csv, path: out.csv}");
    const outcome ended = RUN("jobs.yaml", "j");
    assert_int_not_equal(ended.exit_code, 0);
    assert_contains(ended.err, "did you mean \"size\"");
}

TEST(outputs_and_rejects_do_not_depend_on_chunks_or_threads)
{
    write_text("in.csv", "id,status,quantity,price,order\n");
    for (int i = 0; i < 3000; i++)
        append_text("in.csv", text_format("%d,s%d,%d,%d.005,\n", i, i % 11, i % 13, i));
    const char *first = NULL;
    for (size_t chunk = 7; chunk < 10000; chunk *= 30) {
        write_job(
            orders_reader,
            "{type: validate, rules: {a: quantity > 0, b: status regexp '1|2|3|4|5|6|7|8|9'}}, "
            "{type: map, fields: {x: 'round(price * quantity, 2) || _line'}}",
            text_format("writer: {type: csv, path: out.csv}\n      chunk: %zu\n"
                        "      skip: {limit: 1000, rejects: bad.jsonl}",
                        chunk));
        assert_exit(RUN("jobs.yaml", "j", "--threads", first ? "3" : "1"), 0);
        const char *const both = text_format("%s%s", read_text("out.csv"), read_text("bad.jsonl"));
        first = first ? first : both;
        assert_int_equal(text_count(both, "\n"), 3001);
        assert_same_bytes(text_slice(both), text_slice(first));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_filter_drops_false_and_null_and_counts_them),
        SCRATCH_TEST(a_map_replaces_in_place_appends_and_sees_earlier_fields),
        SCRATCH_TEST(select_orders_renames_and_drops),
        SCRATCH_TEST(a_mistyped_field_to_drop_is_not_written),
        SCRATCH_TEST(a_broken_rule_is_named_with_its_values),
        SCRATCH_TEST(mistakes_are_refused_before_anything_runs),
        SCRATCH_TEST(a_failure_costs_only_its_own_record),
        SCRATCH_TEST(a_decimal_that_would_lose_digits_is_bad_only_if_used),
        SCRATCH_TEST(nested_fields_are_named_by_path),
        SCRATCH_TEST(a_file_name_that_is_not_utf8_gives_valid_text),
        SCRATCH_TEST(a_lookup_need_not_exist_until_the_step_runs),
        SCRATCH_TEST(a_lookups_view_with_text_in_double_quotes_is_named),
        SCRATCH_TEST(a_lookup_into_the_database_being_written_is_refused),
        SCRATCH_TEST(the_fields_of_a_query_are_found_at_the_first_batch),
        SCRATCH_TEST(outputs_and_rejects_do_not_depend_on_chunks_or_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
