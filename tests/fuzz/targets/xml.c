/* The xml reader's framing, against itself in pieces and against expat over the whole document. */
#include "components/components.h"
#include "fuzz/reading.h"

#include <expat.h>

static const char *const variants[] = {
    "{path: in, element: r, allow_empty: true}",
    "{path: in, element: /a/b/r, columns: {id: int, to.city: text}, repeated: t}",
    "{path: in, element: 'b/x:r', prefixes: true}",
};

static void count_record(void *counts, const char *name, const char **attributes)
{
    (void)attributes;
    size_t *const depth = counts, *const records = depth + 1;
    const char *const colon = strrchr(name, ':');
    const bool starts = !*depth && !strcmp(colon ? colon + 1 : name, "r");
    *records += starts;
    *depth += starts || *depth;
}

static void leave_element(void *counts, const char *name)
{
    (void)name;
    size_t *const depth = counts;
    *depth -= *depth > 0;
}

static void run(fuzz_input input)
{
    const char *const options = FUZZ_VARIANT(input, variants);
    const reading found = reading_however_cut((reading_part){&xml_reader, options}, input);
    if (found.error || !input.text.size)
        return;
    size_t counts[2] = {0};
    XML_Parser parser = XML_ParserCreate("UTF-8");
    XML_SetUserData(parser, counts);
    XML_SetElementHandler(parser, count_record, leave_element);
    if (XML_Parse(parser, input.text.data, (int)input.text.size, true) != XML_STATUS_OK)
        FAIL("the reader accepts what expat does not: %s",
             XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    if (options == variants[0])
        assert_int_equal(text_count(found.records.data, "\n") + found.rejected, counts[1]);
}

const fuzz_target xml_target = {
    "xml", run,
    LIST("0a<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<a><r n='>'>x</r><!-- <r> --><r/>é<?p "
         "<r>?></a>\n",
         "0b\uFEFF<!DOCTYPE a [<!ENTITY e \"<i>]></i>\"><!-- ' "
         "-->]><a><r>&e;&#65;<![CDATA[</r>]]></r>\r\n"
         "<r><r>a <b>b</b></r><n xsi:nil=\"true\"/></r></a>",
         "1c<a><b><r id=\"7\"><to><city>Oslo</city></to><t>1</t></r><r id=\"x\"/></b><c/><c/></a>",
         "2d<b xmlns:x=\"u\"><x:r><i n=\"1\">a</i><i n=\"2\"/></x:r ><r/></b>")};
