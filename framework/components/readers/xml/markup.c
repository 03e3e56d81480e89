#include "components/readers/xml/markup.h"
#include <endian.h>

static const bool ends_name[256] = {[' '] = true, ['\n'] = true, ['\t'] = true, ['\r'] = true,
                                    ['/'] = true, ['>'] = true,  ['<'] = true};

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && !memcmp(at, prefix, strlen(prefix));
}

/* These return what follows the thing that they pass, or NULL if the text ends first. */

static const char *after_text(const char *at, const char *end, const char *text)
{
    const char *const found = memmem(at, (size_t)(end - at), text, strlen(text));
    return found ? found + strlen(text) : NULL;
}

/* Only what is inside the brackets of a DOCTYPE may hold a > that does not end it. */
static const char *after_declaration(const char *at, const char *end)
{
    bool bracketed = false;
    while (at && at < end) {
        if (*at == '"' || *at == '\'')
            at = after_text(at + 1, end, *at == '"' ? "\"" : "'");
        else if (starts_with(at, end, "<!--"))
            at = after_text(at + 4, end, "-->");
        else if (starts_with(at, end, "<?"))
            at = after_text(at + 2, end, "?>");
        else if (*at == '>' && !bracketed)
            return at + 1;
        else {
            bracketed = *at == '[' || (bracketed && *at != ']');
            at++;
        }
    }
    return NULL;
}

static xml_markup read_special(const char *start, const char *end)
{
    xml_markup found = {XML_MARKUP_OTHER, .start = start};
    if (start[1] == '?') {
        found.end = after_text(start + 2, end, "?>");
    } else if (starts_with(start, end, "<!--")) {
        found.end = after_text(start + 4, end, "-->");
    } else if (starts_with(start, end, "<![")) {
        found.end = after_text(start + 3, end, "]]>");
    } else {
        found.kind = XML_MARKUP_DOCTYPE;
        found.end = after_declaration(start + 2, end);
    }
    return found.end ? found : (xml_markup){.kind = XML_MARKUP_UNFINISHED};
}

static xml_markup read_tag(const char *start, const char *end)
{
    const bool closing = start[1] == '/';
    const char *const name = start + 1 + closing;
    const char *at = name;
    while (at < end && !ends_name[(unsigned char)*at])
        at++;
    xml_markup tag = {XML_MARKUP_BROKEN, start, .name = {name, (size_t)(at - name)}};
    for (char quote = 0; at < end; at++) {
        if (*at == '<' || (*at == '>' && !quote)) {
            if (*at == '>')
                tag.kind = closing         ? XML_MARKUP_END
                           : at[-1] == '/' ? XML_MARKUP_EMPTY
                                           : XML_MARKUP_START;
            tag.end = at + 1;
            return tag;
        }
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
    }
    return (xml_markup){.kind = XML_MARKUP_UNFINISHED};
}

xml_markup xml_next_markup(const char *at, const char *end)
{
    const char *const start = at < end && *at == '<' ? at : memchr(at, '<', (size_t)(end - at));
    if (!start || end - start < 2)
        return (xml_markup){.kind = XML_MARKUP_UNFINISHED};
    return start[1] == '?' || start[1] == '!' ? read_special(start, end) : read_tag(start, end);
}

typedef char sixteen_bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* A < stands nowhere inside a tag, so this need not know where tags end. */
const char *xml_skip_tags(const char *at, const char *end, char initial)
{
    for (; end - at >= 16 + 2; at += 16) {
        const sixteen_bytes first = *(const sixteen_bytes *)at;
        const sixteen_bytes second = *(const sixteen_bytes *)(at + 1);
        const sixteen_bytes third = *(const sixteen_bytes *)(at + 2);
        const sixteen_bytes stops =
            (sixteen_bytes)((first == '<') &
                            ((second == initial) | (second == '!') | (second == '?') |
                             ((second == '/') & (third == initial))));
        uint64_t halves[2];
        memcpy(halves, &stops, sizeof halves);
        if (halves[0])
            return at + __builtin_ctzll(le64toh(halves[0])) / 8;
        if (halves[1])
            return at + 8 + __builtin_ctzll(le64toh(halves[1])) / 8;
    }
    return at;
}
