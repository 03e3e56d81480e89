#include "base/json_text.h"
#include "base/memory.h"

#include <utf8proc.h>

json_t *json_from_bytes(const char *data, size_t size)
{
    json_t *value = data ? json_stringn(data, size) : json_null();
    if (value || !data)
        return value;
    buffer valid = {0};
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)data + at,
                                                         (utf8proc_ssize_t)(size - at), &code);
        buffer_add(&valid, length > 0 ? data + at : "\xEF\xBF\xBD",
                   length > 0 ? (size_t)length : 3);
        at += length > 0 ? (size_t)length : 1;
    }
    value = memory_required(json_stringn(valid.data ?: "", valid.size));
    buffer_free(&valid);
    return value;
}

json_t *json_from_text(const char *text)
{
    return json_from_bytes(text, text ? strlen(text) : 0);
}

json_t *json_from_texts(const char *const *texts)
{
    json_t *const list = texts ? json_array() : json_null();
    for (; texts && *texts; texts++)
        json_array_append_new(list, json_from_text(*texts));
    return list;
}

/* Adds nothing unless all of the text is printable ASCII. */
static bool add_plain(buffer *out, const char *data, size_t size)
{
    char *to = buffer_reserve(out, 2 * size + 2);
    *to++ = '"';
    for (size_t i = 0; i < size; i++) {
        const char byte = data[i];
        if (byte < ' ' || byte > '~')
            return false;
        if (byte == '"' || byte == '\\')
            *to++ = '\\';
        *to++ = byte;
    }
    *to++ = '"';
    out->size = (size_t)(to - out->data);
    return true;
}

static int add_piece(const char *data, size_t size, void *out)
{
    buffer_add(out, data, size);
    return 0;
}

void json_add_bytes(buffer *out, const char *data, size_t size)
{
    if (data && add_plain(out, data, size))
        return;
    json_t *const value = json_from_bytes(data, size);
    if (json_dump_callback(value, add_piece, out, JSON_ENCODE_ANY) != 0)
        abort();
    json_decref(value);
}
