#include "base/json_text.h"

#include "base/buffer.h"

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
    value = json_stringn(valid.data, valid.size);
    buffer_free(&valid);
    return value;
}

json_t *json_from_text(const char *text)
{
    return json_from_bytes(text, text ? strlen(text) : 0);
}
