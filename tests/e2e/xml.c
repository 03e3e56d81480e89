/* The xml reader and writer. */
#include "base/buffer.h"
#include "support/one_step.h"
#include "support/support.h"

#define FROM "type: xml, path: in.xml, "
#define TO "type: xml, path: out.xml"
#define JSON_IN "type: jsonl, path: in.jsonl"
#define JSON_OUT "type: jsonl, path: out.jsonl"

/* Returns the rejects. */
static const char *reads(const char *options, const char *document, const char *expected)
{
    write_text("in.xml", document);
    return one_step_expect(text_format(FROM "%s", options), expected);
}

static void assert_fails(const char *document, const char *place, const char *problem)
{
    write_text("in.xml", document);
    const size_t small = strlen(document) > 1000 ? 100 : 1;
    for (size_t range = 0; range <= small; range += small)
        assert_exit_saying(one_step_run(FROM "element: r", JSON_OUT, ONE_STEP_SKIPPING, range), 1,
                           place, problem);
    assert_false(file_exists("out.jsonl"));
}

TEST(attributes_and_children_become_fields)
{
    reads(
        "element: r",
        "<all><r id='1'>\n <who><name> Zoë </name></who>\n <sum in='EUR'>5</sum><e/><f k='v'/></r>"
        "<other>x</other><r/><r k='v'>own</r><r><p>a <b>b</b> c</p><r>inner</r></r></all>",
        "{'id':'1','who.name':' Zoë ','sum':'5','sum.in':'EUR','e':'','f.k':'v'}\n{}\n"
        "{'k':'v','r':'own'}\n{'p':'a b c','p.b':'b','r':'inner'}\n");
}

TEST(repeated_children_make_arrays)
{
    const char *const document =
        "<all><r><t>a</t><n>1</n><t>b\"</t>"
        "<l><i k='1'>x</i><i><u>2</u><u>3</u></i></l></r><r><t>c</t></r></all>";
    reads("element: r", document,
          "{'t':['a','b\\''],'n':'1','l.i':[{'k':'1','#text':'x'},{'u':['2','3']}]}\n{'t':'c'}\n");
    reads("element: r, repeated: [t, l.i.k]", document,
          "{'t':['a','b\\''],'n':'1','l.i':[{'k':['1'],'#text':'x'},{'u':['2','3']}]}\n{'t':['c']}"
          "\n");
}

TEST(declared_columns_come_first_and_are_typed)
{
    const char *const rejects =
        reads("element: r, columns: {a.sum: decimal, day: date}, decimal: ',', 'null': n/a, "
              "date_format: '%d.%m.%Y'",
              "<all>\n<r x='n/a' day='03.04.2027'><a><sum>\n 1,5\n</sum></a></r>\n<r day='soon'/>\n"
              "<r><a.b>1</a.b><a><b>2</b></a></r><r/></all>",
              "{'a.sum':1.5,'day':'2027-04-03','x':null}\n{'a.sum':null,'day':null}\n");
    assert_int_equal(text_count(rejects, "\n"), 2);
    assert_contains(rejects, "\"line\":5");
    assert_contains(rejects, "<r day='soon'/>\"");
    assert_contains(rejects, "both named");
}

TEST(a_path_narrows_the_element)
{
    const char *const document = "<a><r n='1'/><b><r n='2'/><a><r n='3'/></a></b></a>";
    reads("element: r", document, "{'n':'1'}\n{'n':'2'}\n{'n':'3'}\n");
    reads("element: a/r", document, "{'n':'1'}\n{'n':'3'}\n");
    reads("element: /a/b/r", document, "{'n':'2'}\n");
    reads("element: root", "<root n='1'/>\n<!-- end -->\n", "{'n':'1'}\n");
    reads("element: root", "<a><root n='1'/></a>\n<!-- end -->\n", "{'n':'1'}\n");
    assert_exit_saying(one_step_run(FROM "element: 'r[1]'", JSON_OUT, "", 0), 2, "not a name");
    assert_exit_saying(one_step_run(FROM "element: r, repeated: a/b", JSON_OUT, "", 0), 2, "a dot");
}

TEST(namespace_prefixes_are_dropped_unless_wanted)
{
    const char *const document =
        "<p:all xmlns:p='u' xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'>"
        "<p:r xmlns='v' xmlns:q='w' q:k='1'><p:n xsi:nil='true'/></p:r><r k='2'/></p:all>";
    reads("element: r", document, "{'k':'1','n':null}\n{'k':'2'}\n");
    reads("element: 'p:r', prefixes: true", document, "{'q:k':'1','p:n':null}\n");
}

TEST(text_that_looks_like_markup_does_not_end_a_record)
{
    reads("element: r",
          "\xEF\xBB\xBF<?xml version='1.0'?>\r\n<!-- <r> ' -->\r\n"
          "<!DOCTYPE all SYSTEM 'a>b.dtd' [<!-- ]> ' --><?p ]> ?><!ENTITY e \"]><i>x</i>\">"
          "<!ATTLIST r d CDATA 'D'>]><all t='>'><!--<r/>--><?p <r/> ?><![CDATA[<r/>]]>"
          "<r a='/>' b='\">'><c><![CDATA[</r>]]]]>&lt;&#xE9;\r\n</c><!-- </r> --></r\r\n>"
          "<r><c>&e;</c></r></all>\r\n",
          "{'a':'/>','b':'\\'>','d':'D','c':'</r>]]<é\\n'}\n{'d':'D','c':']>x','c.i':'x'}\n");
}

TEST(only_its_own_end_tag_ends_a_record)
{
    for (size_t shift = 0; shift < 16; shift += 5) {
        const char *const gap = text_repeat(" ", shift);
        write_text("in.xml", text_format("<a><r>%s<rr>1</rr><b><r>2</r></b><!-- </r> -->%s</r >"
                                         "<r><r/>%s<?p </r>?><c><![CDATA[</r>]]></c></r></a>",
                                         gap, gap, gap));
        assert_exit(one_step_run(FROM "element: r", JSON_OUT, "", shift * 3), 0);
        assert_file_text("out.jsonl",
                         "{\"rr\":\"1\",\"b.r\":\"2\"}\n{\"r\":\"\",\"c\":\"</r>\"}\n");
    }
    write_text("in.xml", text_format("<a>\n<r></b>%s</a>", text_repeat("<r></b>", 200000)));
    assert_exit_saying(one_step_run(FROM "element: r, max_record: 64KiB", JSON_OUT, "", 0), 1,
                       "in.xml:2", "mismatched tag");
}

TEST(each_file_is_a_document_of_its_own)
{
    write_text("1.xml", "<!DOCTYPE a [<!ENTITY e '1'>]><a><r n='&e;'/></a>");
    write_text("2.xml", "<none/>");
    write_text("3.xml", "<!DOCTYPE b [<!ENTITY e '3'>]><b><r n='&e;'/></b>");
    one_step_expect("type: xml, path: '?.xml', element: r", "{'n':'1'}\n{'n':'3'}\n");
    write_text("4.xml", "<?xml version='1.0' encoding='latin1'?><a/>");
    assert_exit_saying(one_step_run("type: xml, path: '?.xml', element: r", JSON_OUT, "", 0), 1,
                       "4.xml:1", "latin1");
}

TEST(another_encoding_must_be_named)
{
    const char *const latin = "<?xml version='1.0' encoding='ISO-8859-1'?><a><r n='\xE9'/></a>";
    assert_fails(latin, "ISO-8859-1", "`encoding`");
    assert_fails("<a><r n='\xE9'/></a>", "0xE9", "`encoding`");
    assert_exit(run_shell("echo '<a><r n=\"é\"/></a>' | iconv -f UTF-8 -t UTF-16 >in.xml"), 0);
    assert_exit_saying(one_step_run(FROM "element: r", JSON_OUT, "", 0), 1, "`encoding` to UTF-16");
    one_step_expect(FROM "element: r, encoding: UTF-16", "{'n':'é'}\n");
    reads("element: r, encoding: latin1", latin, "{'n':'é'}\n");
    reads("element: r, encoding: utf8", "<?xml version='1.0' encoding='latin1'?><r n='é'/>",
          "{'n':'é'}\n");
}

TEST(a_malformed_document_fails_at_its_line_and_column)
{
    assert_fails("<a>\n<r>é</r><r><b></r></a>", "in.xml:2", "column 17: mismatched tag");
    assert_fails("<a>\n<r>A & B</r></a>", "in.xml:2", "&amp;");
    assert_fails("<a><r k='1></r><r k='2'/></a>", "in.xml:1", "column 12:");
    assert_fails("<a><r/></b>", "in.xml:1", "mismatched tag");
    assert_fails("<r/>\n<r/>", "in.xml:2", "after the root element");
    assert_fails("id,name\n1,x\n", "in.xml:1", "column");
}

TEST(a_document_that_is_cut_off_anywhere_fails)
{
    const char *const whole = "<?xml version='1.0'?><a><r k='1'>x</r><!--c--></a>";
    for (size_t size = 0; size < strlen(whole); size++) {
        write_bytes("in.xml", (batchrun_slice){whole, size});
        assert_exit_saying(one_step_run(FROM "element: r", JSON_OUT, "", size % 3), 1, "in.xml:1",
                           "ends before");
    }
}

TEST(entities_are_local)
{
    write_text("other.txt", "other");
    assert_fails("<!DOCTYPE a [<!ENTITY e SYSTEM 'other.txt'>]><a><r>&e;</r></a>", "in.xml:1",
                 "external");
    assert_fails("<!DOCTYPE a SYSTEM 'a.dtd'><a><r k='&uuml;'/></a>", "in.xml:1", "not declared");
}

TEST(a_record_past_a_limit_is_one_bad_record)
{
    buffer fields = {0};
    for (int i = 0; i < 4097; i++) {
        const char *const field = text_format("<f%d/>", i);
        buffer_add_text(&fields, field);
    }
    write_text("in.xml",
               text_format("<a><r>%.*s</r><r><%s/></r><r>%s</r><r n='1'/></a>", (int)fields.size,
                           fields.data, text_repeat("n", 1001), text_repeat("<i/>", 100001)));
    buffer_free(&fields);
    assert_exit(one_step_run(FROM "element: r", JSON_OUT, ONE_STEP_SKIPPING, 0), 0);
    assert_file_text("out.jsonl", "{\"n\":\"1\"}\n");
    assert_int_equal(text_count(read_text("rejects.jsonl"), "the record has more than"), 3);
}

TEST(an_element_that_never_occurs_is_reported_if_another_repeats)
{
    const char *const document = "<a><R><i/><i/></R>\n<R></R></a>";
    assert_fails(document, "\"r\" never occurs", "\"R\" repeats");
    reads("element: r, allow_empty: true", document, "");
    reads("element: r", "<a><head/><list></list></a>", "");
}

TEST(the_writer_escapes_and_leaves_null_out)
{
    write_text("in.jsonl",
               "{\"a\":\"<&]]>\\r\\n\",\"é\":1.50,\"n\":null,\"bad name\":null}\n"
               "{\"a\":\"\\u0001\"}\n{\"a\":\"\\uffff\"}\n{\"1st\":1}\n{\"€\":1}\n{\"a\":[1]}\n");
    assert_exit(one_step_run(JSON_IN, TO, ONE_STEP_SKIPPING, 0), 0);
    assert_file_text("out.xml", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<records>\n"
                                "  <record><a>&lt;&amp;]]&gt;&#13;\n</a><é>1.50</é></record>\n"
                                "  <record><a>[1]</a></record>\n</records>\n");
    const char *const rejects = read_text("rejects.jsonl");
    assert_contains(rejects, "U+0001");
    assert_contains(rejects, "U+FFFF");
    assert_int_equal(text_count(rejects, "no XML name"), 2);
}

TEST(the_writer_takes_names_and_rolls_over_to_whole_documents)
{
    write_text("in.jsonl", "{\"a\":1,\"b\":2,\"c\":3}\n{\"a\":4,\"b\":5}\n");
    assert_exit(
        one_step_run(JSON_IN,
                     "type: xml, path: 'o{n}.xml', roll: 1, root: l, element: i, fields: [b, a]",
                     "", 0),
        0);
    one_step_expect("type: xml, path: 'o*.xml', element: /l/i",
                    "{'b':'2','a':'1'}\n{'b':'5','a':'4'}\n");
    assert_exit_saying(one_step_run(JSON_IN, TO ", root: 'a b'", "", 0), 2, "not an XML name");
    assert_exit_saying(one_step_run(JSON_IN, TO ", fields: 'x:y'", "", 0), 2, "not an XML name");
}

static void write_random_records(const char *path, random_source *dice)
{
    static const char *const pieces[] = {"a",    " ",   "<",   ">",           "&",   "\\\"",
                                         "'",    "]]>", "\\n", "\\r",         "\\t", "</record>",
                                         "<!--", "é",   "𝄞",   "\xEF\xBF\xBD"};
    static const char *const names[] = {"a", "b.c", "größe", "record", "_x-1"};
    buffer out = {0};
    for (int i = 0; i < 1000; i++) {
        const char *line = text_format("{\"id\":\"%d\"", i);
        for (size_t field = 0; field < COUNT_OF(names); field++) {
            const char *value = "";
            for (size_t left = random_below(dice, 6); left; left--)
                value = text_format("%s%s", value, RANDOM_PICK(dice, pieces));
            if (random_below(dice, 8))
                line = text_format("%s,\"%s\":\"%s\"", line, names[field], value);
        }
        buffer_add_text(&out, line);
        buffer_add(&out, "}\n", 2);
    }
    write_bytes(path, buffer_slice(&out));
    buffer_free(&out);
}

TEST(what_is_written_is_read_back_however_the_work_is_split)
{
    random_source dice = {5};
    write_random_records("in.jsonl", &dice);
    for (size_t i = 0; i < 6; i++) {
        const size_t range = i ? 1 + random_below(&dice, 400) : 0;
        const char *const more =
            text_format("threads: %zu%s", 1 + i % 3, i % 2 ? ", chunk: 13" : "");
        assert_exit(one_step_run(JSON_IN, TO, more, range), 0);
        if (!i)
            copy_file("out.xml", "in.xml");
        assert_same_files("out.xml", "in.xml");
        assert_exit(one_step_run(FROM "element: record", JSON_OUT, more, range), 0);
        assert_same_files("out.jsonl", "in.jsonl");
    }
}

TEST(a_resume_knows_the_open_elements_and_the_entities)
{
    const char *const group =
        text_format("<g><h>%s</h><r n='0'/></g>", text_repeat("<r n='&e;'/><r n='x'/>", 30));
    write_text("in.xml",
               text_format("<!DOCTYPE a [<!ENTITY e '7'>]><a>%s</a>", text_repeat(group, 10)));
    one_step_write(FROM "element: /a/g/h/r, columns: {n: int}", TO,
                   ONE_STEP_SKIPPING ", chunk: 50, checkpoint: chunk");
    crash_at_random((crash_job){LIST("job.yaml", "step", "-q"), LIST("out.xml", "rejects.jsonl")},
                    15, 1);
    assert_int_equal(text_count(read_text("out.xml"), "<record><n>7</n></record>"), 300);
    assert_int_equal(text_count(read_text("rejects.jsonl"), "\n"), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(attributes_and_children_become_fields),
        SCRATCH_TEST(repeated_children_make_arrays),
        SCRATCH_TEST(declared_columns_come_first_and_are_typed),
        SCRATCH_TEST(a_path_narrows_the_element),
        SCRATCH_TEST(namespace_prefixes_are_dropped_unless_wanted),
        SCRATCH_TEST(text_that_looks_like_markup_does_not_end_a_record),
        SCRATCH_TEST(only_its_own_end_tag_ends_a_record),
        SCRATCH_TEST(each_file_is_a_document_of_its_own),
        SCRATCH_TEST(another_encoding_must_be_named),
        SCRATCH_TEST(a_malformed_document_fails_at_its_line_and_column),
        SCRATCH_TEST(a_document_that_is_cut_off_anywhere_fails),
        SCRATCH_TEST(entities_are_local),
        SCRATCH_TEST(a_record_past_a_limit_is_one_bad_record),
        SCRATCH_TEST(an_element_that_never_occurs_is_reported_if_another_repeats),
        SCRATCH_TEST(the_writer_escapes_and_leaves_null_out),
        SCRATCH_TEST(the_writer_takes_names_and_rolls_over_to_whole_documents),
        SCRATCH_TEST(what_is_written_is_read_back_however_the_work_is_split),
        SCRATCH_TEST(a_resume_knows_the_open_elements_and_the_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
