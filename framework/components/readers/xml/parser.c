/* Each chunk gets a fresh parser. That is first fed a primer, which is the DOCTYPE and the start
 * tags of the elements that are open, and so is in the state of one that had read all before.
 *
 * The primer calls the document standalone. Otherwise expat would assume that an entity it does not
 * know is declared in an external DTD, which is never read, and would drop it in silence. */
#include "components/readers/xml/parser.h"
#include "base/memory.h"
#include "base/slice.h"

#define XML_DTD /* declares the limits on entity expansion */
#include <expat.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#define DECLARATION "<?xml version=\"1.0\" standalone=\"yes\"?>"
/* Entities may add 8MiB to a chunk or, if that is more, make it four times as long. */
#define EXPANSION_BYTES (8 << 20)
#define EXPANSION_FACTOR 4.0F

static int refuse_external_entity(XML_Parser expat, const char *scope, const char *base,
                                  const char *system_id, const char *public_id)
{
    (void)expat, (void)scope, (void)base, (void)system_id, (void)public_id;
    return XML_STATUS_ERROR;
}

/* The host has converted the text, whatever it declares. */
static XML_Parser fresh_parser(XML_Parser old, void *user)
{
    XML_Parser expat = old ?: XML_ParserCreate("UTF-8");
    if (!expat || (old && !XML_ParserReset(old, "UTF-8")))
        abort();
    XML_SetUserData(expat, user);
    XML_SetExternalEntityRefHandler(expat, refuse_external_entity);
    XML_SetBillionLaughsAttackProtectionActivationThreshold(expat, EXPANSION_BYTES);
    XML_SetBillionLaughsAttackProtectionMaximumAmplification(expat, EXPANSION_FACTOR);
    return expat;
}

/* Calling every text the last spares expat the counting of lines. A text that ends between two
 * pieces of markup, with the root still to end, then gives XML_ERROR_NO_ELEMENTS. */
static enum XML_Error feed(XML_Parser expat, batchrun_slice primer, batchrun_slice text)
{
    const size_t size = primer.size + text.size;
    if (size >= INT_MAX)
        return XML_ERROR_NO_MEMORY;
    char *const room = memory_required(XML_GetBuffer(expat, (int)size + 1));
    memcpy(mempcpy(room, primer.data, primer.size), text.data, text.size);
    XML_ParseBuffer(expat, (int)size, XML_TRUE);
    if (XML_GetErrorCode(expat) == XML_ERROR_NO_MEMORY) /* which must not make a record bad */
        abort();
    return XML_GetErrorCode(expat);
}

static const char *position_in(XML_Parser expat, size_t primer_size, batchrun_slice text)
{
    const XML_Index index = XML_GetCurrentByteIndex(expat);
    if (index < 0 || (size_t)index > primer_size + text.size)
        return text.data + text.size;
    return (size_t)index < primer_size ? text.data : text.data + ((size_t)index - primer_size);
}

typedef struct {
    const char *problem, *hint;
} explanation;

static explanation explain(enum XML_Error code)
{
    switch (code) {
    case XML_ERROR_NO_ELEMENTS:
    case XML_ERROR_UNCLOSED_TOKEN:
    case XML_ERROR_UNCLOSED_CDATA_SECTION:
        return (explanation){"the document ends before its root element does",
                             "see whether the file is whole"};
    case XML_ERROR_EXTERNAL_ENTITY_HANDLING:
        return (explanation){"this entity is external, and those are never read",
                             "put its text into the document"};
    case XML_ERROR_UNDEFINED_ENTITY:
        return (explanation){
            "this entity is not declared in the document",
            "write the character itself, or declare the entity inside the DOCTYPE; "
            "an external DTD is never read"};
    case XML_ERROR_AMPLIFICATION_LIMIT_BREACH:
        return (explanation){"entities expand to too much text", "write their text out"};
    case XML_ERROR_JUNK_AFTER_DOC_ELEMENT:
        return (explanation){"there is more after the root element",
                             "a file holds one document: put one element around all the records"};
    case XML_ERROR_INVALID_TOKEN:
        return (explanation){"this is not well-formed XML",
                             "in text, & must be written &amp; and < must be written &lt;"};
    default:
        return (explanation){XML_ErrorString(code), "repair the document and run the same command"};
    }
}

static bool fail_with(batchrun_context *context, batchrun_slice text, uint64_t first_column,
                      const char *at, explanation why)
{
    const batchrun_slice before = {text.data, (size_t)(at - text.data)};
    return context->host->fail_at(context, at, why.hint, "column %" PRIu64 ": %s",
                                  xml_column_after(first_column, before) + 1, why.problem);
}

/* ---- The prolog ---- */

typedef struct {
    char name[64];
} declared_encoding;

static void note_encoding(void *user, const char *version, const char *encoding, int standalone)
{
    (void)version, (void)standalone;
    declared_encoding *const declared = user;
    if (encoding)
        strncpy(declared->name, encoding, sizeof declared->name - 1);
}

/* A declaration that could be read as UTF-8 is in no other kind of UTF, whatever it says. */
static bool reads_as_utf8(const char *encoding)
{
    return !*encoding || !strncasecmp(encoding, "UTF", 3) || strcasestr(encoding, "ASCII");
}

bool xml_parse_prolog(batchrun_context *context, const xml_plan *plan, batchrun_slice prolog)
{
    declared_encoding declared = {""};
    XML_Parser expat = fresh_parser(NULL, &declared);
    XML_SetXmlDeclHandler(expat, note_encoding);
    const enum XML_Error code = feed(expat, (batchrun_slice){"", 0}, prolog);
    const char *const at = position_in(expat, 0, prolog);
    XML_ParserFree(expat);
    if (!strcmp(plan->input.encoding, "UTF-8") && !reads_as_utf8(declared.name))
        return context->host->fail_at(
            context, prolog.data, "set `encoding` to that, or to utf8 if the declaration is wrong",
            "the document declares the encoding %s, but is being read as UTF-8", declared.name);
    batchrun_slice text;
    return text_input_validate(context, &(batchrun_chunk){.text = prolog}, &text) &&
           (code == XML_ERROR_NO_ELEMENTS || fail_with(context, prolog, 0, at, explain(code)));
}

/* ---- Chunks ---- */

static const char *position(const xml_parser *self)
{
    return position_in(self->expat, self->primer.size, self->text);
}

static void give_up(xml_parser *self)
{
    self->stopped = position(self);
    XML_StopParser(self->expat, XML_FALSE);
    XML_SetElementHandler(self->expat, NULL, NULL);
}

static void on_text(void *user, const char *text, int size)
{
    xml_tree *const tree = &((xml_parser *)user)->flattener.tree;
    if (tree->depth)
        xml_tree_add_text(tree, (batchrun_slice){text, (size_t)size});
}

static void on_start(void *user, const char *tag, const char **attributes)
{
    xml_parser *const self = user;
    xml_tree *const tree = &self->flattener.tree;
    const batchrun_slice name = {tag, strlen(tag)};
    const bool record = !tree->depth && !self->place.root_ended &&
                        xml_selects(&self->flattener.plan->selector, &self->place, name);
    if (record)
        self->record = position(self);
    if ((record || tree->depth ? tree->depth : self->place.depth) == XML_MOST_DEPTH)
        give_up(self);
    else if (record || tree->depth)
        xml_tree_start(tree, name, attributes);
    else
        xml_place_enter(&self->place, name);
}

static void on_end(void *user, const char *tag)
{
    xml_parser *const self = user;
    xml_tree *const tree = &self->flattener.tree;
    if (!tree->depth) {
        xml_place_leave(&self->place);
        return;
    }
    xml_tree_end(tree);
    if (tree->depth)
        return;
    const char *const end = position(self) + XML_GetCurrentByteCount(self->expat);
    self->emit_failed =
        !xml_flatten_record(&self->flattener, slice_of(tag),
                            (batchrun_slice){self->record, (size_t)(end - self->record)});
    if (self->emit_failed)
        give_up(self);
}

static void prime(xml_parser *self, batchrun_slice doctype, const xml_place *start)
{
    self->primer.size = self->place.open.size = self->place.depth = 0;
    self->place.root_ended = start->root_ended;
    buffer_add_text(&self->primer, DECLARATION);
    buffer_add(&self->primer, doctype.data, doctype.size);
    if (start->root_ended)
        buffer_add(&self->primer, "<root/>", strlen("<root/>"));
    else
        buffer_add(&self->primer, start->open.data, start->open.size);
    self->expat = fresh_parser(self->expat, self);
    XML_SetElementHandler(self->expat, on_start, on_end);
    XML_SetCharacterDataHandler(self->expat, on_text);
    self->stopped = NULL;
    self->emit_failed = false;
}

bool xml_parse_chunk(xml_parser *self, batchrun_context *context, const batchrun_chunk *chunk,
                     batchrun_slice doctype, const xml_place *start)
{
    batchrun_slice valid;
    if (!text_input_validate(context, chunk, &valid))
        return false;
    self->text = chunk->text;
    xml_flatten_begin(&self->flattener, context, context->state);
    prime(self, doctype, start);
    const enum XML_Error code = feed(self->expat, buffer_slice(&self->primer), self->text);
    if (self->emit_failed || !xml_flatten_emit(&self->flattener))
        return false;
    if (self->stopped)
        return fail_with(context, self->text, start->column, self->stopped,
                         (explanation){"elements are nested more than 200 deep", NULL});
    const bool between_records = code == XML_ERROR_NO_ELEMENTS && !self->flattener.tree.depth;
    return code == XML_ERROR_NONE || (between_records && !chunk->last) ||
           fail_with(context, self->text, start->column, position(self), explain(code));
}

void xml_parser_free(xml_parser *self)
{
    if (self->expat)
        XML_ParserFree(self->expat);
    xml_flatten_free(&self->flattener);
    buffer_free(&self->place.open);
    buffer_free(&self->primer);
}
