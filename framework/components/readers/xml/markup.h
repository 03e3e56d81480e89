/* Finds where each piece of XML markup ends. It is exact for well-formed text, and leaves every
 * other judgement to expat. */
#pragma once

#include <batchrun/plugin.h>

#include <string.h>

typedef enum {
    XML_MARKUP_UNFINISHED, /* the text ends first, or has no more markup */
    XML_MARKUP_START,
    XML_MARKUP_EMPTY, /* <name/> */
    XML_MARKUP_END,
    XML_MARKUP_DOCTYPE,
    XML_MARKUP_OTHER, /* a comment, CDATA or a processing instruction */
    XML_MARKUP_BROKEN /* `end` is just after the byte that shows it */
} xml_markup_kind;

typedef struct {
    xml_markup_kind kind;
    const char *start, *end;
    batchrun_slice name; /* of a tag */
} xml_markup;

/* The first markup from `at` on, which must not be inside any. */
xml_markup xml_next_markup(const char *at, const char *end);
/* Passes over text, and over tags whose names do not start with `initial`, though maybe not all. */
const char *xml_skip_tags(const char *at, const char *end, char initial);

static inline bool xml_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

/* Names are short enough for a loop to beat a call. */
static inline bool xml_same_name(batchrun_slice a, batchrun_slice b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (a.data[i] != b.data[i])
            return false;
    return true;
}

/* Without its namespace prefix. */
static inline batchrun_slice xml_local_name(batchrun_slice name)
{
    const char *const colon = memchr(name.data, ':', name.size);
    return colon ? (batchrun_slice){colon + 1, name.size - (size_t)(colon + 1 - name.data)} : name;
}
