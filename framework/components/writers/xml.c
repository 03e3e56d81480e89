/* Writes a document with one element for each record, and in that one for each field. */
#include "base/memory.h"
#include "components/components.h"
#include "components/failure.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

#include <expat.h>
#include <stdlib.h>

#define NAME_RULE "an XML name starts with a letter or _, and goes on with those, digits, - and ."
#define LONGEST_ESCAPE 5
#define BLOCK 16

typedef struct {
    file_writer file;
    const char *root, *element;
    batchrun_list fields;
} xml_state;

/* A field that is written. Its <name> and </name> follow one another in the worker's `tags`. */
typedef struct {
    const char *name;
    size_t source; /* its index in the batch, or in `fields` */
    size_t tag, tag_size;
    bool valid;
} member;

typedef struct {
    file_worker file;
    buffer members, tags; /* the first member is the record's own element */
    uint64_t shape;       /* that they were made for */
} xml_worker;

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    {"root", BATCHRUN_TEXT, offsetof(xml_state, root), .fallback = "records",
     .help = "The element around all records"},
    {"element", BATCHRUN_TEXT, offsetof(xml_state, element), .fallback = "record",
     .help = "The element of each record"},
    {"fields", BATCHRUN_TEXTS, offsetof(xml_state, fields),
     .help = "The fields to write, in order; all that each record has if not set"},
    {0},
};

/* ---- Names ---- */

static bool expat_takes_name(const char *name)
{
    XML_Parser expat = memory_required(XML_ParserCreate("UTF-8"));
    const bool taken = XML_Parse(expat, "<", 1, XML_FALSE) &&
                       XML_Parse(expat, name, (int)strlen(name), XML_FALSE) &&
                       XML_Parse(expat, "/>", 2, XML_TRUE);
    if (XML_GetErrorCode(expat) == XML_ERROR_NO_MEMORY)
        abort();
    XML_ParserFree(expat);
    return taken;
}

/* A colon would need a namespace. Which other scripts have letters is left to expat. */
static bool is_name(const char *name)
{
    bool ascii = true;
    for (const char *at = name; *at; at++) {
        const bool starter = ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || *at == '_';
        const bool follower = (*at >= '0' && *at <= '9') || *at == '-' || *at == '.';
        if (*at & 0x80)
            ascii = false;
        else if (!starter && !(follower && at > name))
            return false;
    }
    return *name && (ascii || expat_takes_name(name));
}

static bool check_name(batchrun_context *context, const char *what, const char *name)
{
    return is_name(name) || context->host->fail(context, BATCHRUN_BAD_OPTION, NAME_RULE,
                                                "%s \"%s\" is not an XML name", what, name);
}

static void add_tag(buffer *out, const char *opening, const char *name)
{
    buffer_add_text(out, opening);
    buffer_add_text(out, name);
    buffer_add_text(out, ">");
}

static void add_member(xml_worker *self, const char *name, size_t source)
{
    const member made = {name, source, self->tags.size, strlen(name) + 2, is_name(name)};
    buffer_add(&self->members, &made, sizeof made);
    add_tag(&self->tags, "<", name);
    add_tag(&self->tags, "</", name);
}

static void prepare_members(const xml_state *state, xml_worker *self, const batchrun_batch *batch)
{
    if (self->members.size && (state->fields.count || self->shape == batch->shape))
        return;
    self->shape = batch->shape;
    self->members.size = self->tags.size = 0;
    add_member(self, state->element, 0);
    for (size_t i = 0; i < state->fields.count; i++)
        add_member(self, state->fields.items[i], i);
    for (size_t i = 0; !state->fields.count && i < batch->field_count; i++)
        if (!batch->fields[i].hidden)
            add_member(self, batch->fields[i].name, i);
}

/* ---- Records ---- */

/* Both sides have padding. */
static char *copy_blocks(char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i += BLOCK)
        memcpy(to + i, from + i, BLOCK);
    return to + size;
}

/* The code point at `at` if XML has no way to write it, or else -1. */
static int forbidden_at(const unsigned char *at)
{
    if (*at < ' ')
        return *at == '\t' || *at == '\n' || *at == '\r' ? -1 : *at;
    return at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE ? 0xFFFE + (at[2] & 1) : -1;
}

/* NULL if the text holds a forbidden character, which is then in `*forbidden`. A carriage return is
 * escaped because a parser would read it as a line feed. */
static char *escape(char *to, batchrun_slice text, int *forbidden)
{
    static const bool special[256] = {
        [0 ... 0x1F] = true, ['&'] = true, ['<'] = true, ['>'] = true, [0xEF] = true};
    const unsigned char *const bytes = (const unsigned char *)text.data;
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i];
        *to = byte;
        if (__builtin_expect(!special[bytes[i]], 1)) {
            to++;
            continue;
        }
        *forbidden = forbidden_at(bytes + i);
        if (*forbidden >= 0)
            return NULL;
        const char *const entity = byte == '&'    ? "&amp;"
                                   : byte == '<'  ? "&lt;"
                                   : byte == '>'  ? "&gt;"
                                   : byte == '\r' ? "&#13;"
                                                  : NULL;
        to = entity ? stpcpy(to, entity) : to + 1;
    }
    return to;
}

static bool encode_field(batchrun_context *context, batchrun_batch *batch, size_t index,
                         const member *field, const batchrun_value *value)
{
    xml_worker *const self = context->worker;
    if (!field->valid) {
        fields_reject(context, batch, index, "rename it with select: " NAME_RULE,
                      "the field %s has no XML name",
                      value_quote((batchrun_slice){field->name, strlen(field->name)}).text);
        return false;
    }
    value_spelling room;
    const batchrun_slice text = value_has_text(value) ? (batchrun_slice){value->text, value->size}
                                                      : value_text(value, &room);
    buffer *const out = &self->file.text;
    const char *const tags = self->tags.data + field->tag;
    char *to = buffer_reserve(out, 2 * field->tag_size + 1 + LONGEST_ESCAPE * text.size);
    int forbidden = 0;
    to = escape(copy_blocks(to, tags, field->tag_size), text, &forbidden);
    if (!to) {
        fields_reject(context, batch, index, "replace it in a map",
                      "column \"%s\": %s holds U+%04X, which XML cannot", field->name,
                      value_quote(text).text, (unsigned)forbidden);
        return false;
    }
    out->size = (size_t)(copy_blocks(to, tags + field->tag_size, field->tag_size + 1) - out->data);
    return true;
}

static bool encode_record(batchrun_context *context, batchrun_batch *batch, size_t index,
                          batchrun_value *const *picked)
{
    xml_worker *const self = context->worker;
    buffer *const out = &self->file.text;
    const member *const own = (const void *)self->members.data;
    const member *const end = own + self->members.size / sizeof *own;
    buffer_add_text(out, "  ");
    buffer_add(out, self->tags.data, own->tag_size);
    for (const member *field = own + 1; field < end; field++) {
        const batchrun_value *const value =
            (picked ? picked[field->source] : batch->fields[field->source].values) + index;
        if (value->kind != BATCHRUN_VALUE_NULL &&
            !encode_field(context, batch, index, field, value))
            return false;
    }
    buffer_add(out, self->tags.data + own->tag_size, own->tag_size + 1);
    buffer_add_text(out, "\n");
    return true;
}

static bool encode(batchrun_context *context, batchrun_batch *batch)
{
    const xml_state *const state = context->state;
    xml_worker *const self = context->worker;
    batchrun_value *const *const picked =
        state->fields.count ? fields_pick(context, &self->file.picker, batch, state->fields, false)
                            : NULL;
    if (state->fields.count && !picked)
        return true;
    prepare_members(state, self, batch);
    for (size_t i = 0; i < batch->count; i++) {
        if (!component_may_add(context, &self->file.text))
            return false;
        const size_t start = self->file.text.size;
        if (encode_record(context, batch, i, picked))
            file_worker_end_record(&state->file, &self->file);
        else
            self->file.text.size = start;
    }
    return true;
}

/* ---- The file ---- */

static void add_head(batchrun_context *context, buffer *out)
{
    buffer_add_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    add_tag(out, "<", ((const xml_state *)context->state)->root);
    buffer_add_text(out, "\n");
}

static void add_foot(batchrun_context *context, buffer *out, uint64_t records)
{
    (void)records;
    add_tag(out, "</", ((const xml_state *)context->state)->root);
    buffer_add_text(out, "\n");
}

static bool check(batchrun_context *context)
{
    static const file_format format = {.head = add_head, .foot = add_foot};
    const xml_state *const self = context->state;
    for (size_t i = 0; i < self->fields.count; i++)
        if (!fields_check_name(context, self->fields.items[i]) ||
            !check_name(context, "the field", self->fields.items[i]))
            return false;
    return check_name(context, "root", self->root) &&
           check_name(context, "element", self->element) && file_writer_check(context, &format);
}

static void stop(batchrun_context *context)
{
    xml_worker *const self = context->worker;
    buffer_free(&self->members);
    buffer_free(&self->tags);
    file_writer_stop(context);
}

const batchrun_component xml_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "xml",
    .help = "Writes an XML document with an element for each record",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(xml_state),
    .worker_size = sizeof(xml_worker),
    .check = check,
    .open = file_writer_open,
    .save = file_writer_save,
    .finish = file_writer_finish,
    .stop = stop,
    .close = file_writer_close,
    .process = encode,
    .write = file_writer_write,
    .settle = file_writer_settle,
};
