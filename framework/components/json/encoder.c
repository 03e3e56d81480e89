#include "components/json/encoder.h"

#include "components/json/token.h"
#include "components/records/value.h"

/* Enough for a number, a word or two quotes, and a closing brace. */
#define SHORT_VALUE 40
#define WIDE_COPY 32
#define LONGEST_ESCAPE 6

typedef struct {
    const batchrun_value *values;
    uint32_t key, key_size;
} column;

/* Both sides have padding. */
static inline char *put(char *to, const char *text, size_t size)
{
    memcpy(to, text, WIDE_COPY);
    if (size > WIDE_COPY)
        memcpy(to, text, size);
    return to + size;
}

static char *put_escape(char *to, unsigned char byte)
{
    static const char letters[128] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                      ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";
    *to++ = '\\';
    if (letters[byte]) {
        *to = letters[byte];
        return to + 1;
    }
    const char code[] = {'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
    return mempcpy(to, code, sizeof code);
}

/* Makes room for `size` bytes at `to`, the end of what is written, and returns where that is now.
 */
static inline char *make_room(buffer *out, char *to, size_t size)
{
    if (size <= (size_t)(out->data + out->capacity - to))
        return to;
    out->size = (size_t)(to - out->data);
    return buffer_reserve(out, size);
}

static char *put_escaped(buffer *out, char *to, const char *text, size_t left)
{
    for (;;) {
        const size_t plain = (size_t)__builtin_ctz(json_stops(text) | 1U << JSON_STRIDE);
        memcpy(to, text, JSON_STRIDE);
        if (plain >= left)
            return to + left;
        to += plain;
        text += plain;
        left -= plain;
        if (plain < JSON_STRIDE) {
            to = make_room(out, to, left-- + LONGEST_ESCAPE + SHORT_VALUE);
            to = put_escape(to, (unsigned char)*text++);
        }
    }
}

static inline char *put_string(buffer *out, char *to, const char *text, size_t size)
{
    *to++ = '"';
    if ((size_t)__builtin_ctz(json_stops(text) | 1U << JSON_STRIDE) >= size) {
        memcpy(to, text, JSON_STRIDE);
        to += size;
    } else {
        to = put_escaped(out, to, text, size);
    }
    *to = '"';
    return to + 1;
}

static inline size_t room_for(const batchrun_value *value)
{
    return SHORT_VALUE + (value_has_text(value) ? value->size : 0);
}

static inline __attribute__((always_inline)) char *put_value(buffer *out, char *to,
                                                             const batchrun_value *value)
{
    if (value->kind == BATCHRUN_VALUE_TEXT)
        return put_string(out, to, value->text, value->size);
    if (value_has_text(value))
        return put(to, value->text, value->size);
    switch (value->kind) {
    case BATCHRUN_VALUE_INTEGER:
        return value_spell_integer(to, value->integer);
    case BATCHRUN_VALUE_REAL:
        return value_spell_real(to, value->real);
    case BATCHRUN_VALUE_BOOL:
        return value->integer ? stpcpy(to, "true") : stpcpy(to, "false");
    default:
        return stpcpy(to, "null");
    }
}

void json_encode_value(const batchrun_value *value, buffer *out)
{
    const char *const end = put_value(out, buffer_reserve(out, room_for(value)), value);
    out->size = (size_t)(end - out->data);
}

void json_encode_record(const json_encoder *encoder, size_t index, buffer *out)
{
    const char *const keys = encoder->keys.data;
    const column *const columns = (const column *)encoder->columns.data;
    const size_t count = encoder->columns.size / sizeof *columns;
    char *to = buffer_reserve(out, SHORT_VALUE);
    *to++ = '{';
    for (size_t i = 0; i < count; i++) {
        const batchrun_value value = columns[i].values[index];
        to = make_room(out, to, columns[i].key_size + room_for(&value));
        to = put_value(out, put(to, keys + columns[i].key, columns[i].key_size), &value);
    }
    *to++ = '}';
    out->size = (size_t)(to - out->data);
}

static void add_key(json_encoder *encoder, const char *name)
{
    buffer *const keys = &encoder->keys;
    const size_t start = keys->size;
    const size_t size = strlen(name);
    encoder->name.size = 0;
    const char *const padded = memcpy(buffer_reserve(&encoder->name, size + 1), name, size + 1);
    if (start)
        buffer_add(keys, ",", 1);
    const batchrun_value text = value_of_text(BATCHRUN_VALUE_TEXT, padded, size);
    json_encode_value(&text, keys);
    buffer_add(keys, ":", 1);
    const column added = {.key = (uint32_t)start, .key_size = (uint32_t)(keys->size - start)};
    buffer_add(&encoder->columns, &added, sizeof added);
}

static bool prepare_named(json_encoder *encoder, batchrun_context *context, batchrun_batch *batch,
                          batchrun_list names)
{
    batchrun_value *const *const picked =
        fields_pick(context, &encoder->picker, batch, names, false);
    for (size_t i = 0; picked && i < names.count; i++) {
        if (i == encoder->columns.size / sizeof(column))
            add_key(encoder, names.items[i]);
        ((column *)encoder->columns.data)[i].values = picked[i];
    }
    return picked;
}

static void prepare_visible(json_encoder *encoder, const batchrun_batch *batch)
{
    if (encoder->shape != batch->shape)
        encoder->keys.size = encoder->columns.size = 0;
    encoder->shape = batch->shape;
    for (size_t i = 0, shown = 0; i < batch->field_count; i++) {
        if (batch->fields[i].hidden)
            continue;
        if (shown == encoder->columns.size / sizeof(column))
            add_key(encoder, batch->fields[i].name);
        ((column *)encoder->columns.data)[shown++].values = batch->fields[i].values;
    }
}

bool json_encoder_prepare(json_encoder *encoder, batchrun_context *context, batchrun_batch *batch,
                          batchrun_list fields)
{
    if (!batch->count)
        return false;
    if (fields.count)
        return prepare_named(encoder, context, batch, fields);
    prepare_visible(encoder, batch);
    return true;
}

bool json_encoder_check(batchrun_context *context, batchrun_list fields)
{
    for (size_t i = 0; i < fields.count; i++) {
        for (size_t other = 0; other < i; other++)
            if (!strcmp(fields.items[i], fields.items[other]))
                return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                           "an object can have a key only once",
                                           "`fields` names \"%s\" twice", fields.items[i]);
        if (!fields_check_name(context, fields.items[i]))
            return false;
    }
    return true;
}

void json_encoder_free(json_encoder *encoder)
{
    fields_free_picker(&encoder->picker);
    buffer_free(&encoder->keys);
    buffer_free(&encoder->columns);
    buffer_free(&encoder->name);
}
