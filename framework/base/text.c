#include "base/text.h"

#include "base/text_vector.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

size_t text_count_byte(cpu_level level, batchrun_slice text, char byte)
{
#if CPU_HAS_VECTORS
    if (level >= CPU_VECTOR)
        return text_count_byte_vector(text, byte);
#endif
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == byte;
    return count;
}

size_t text_find(cpu_level level, batchrun_slice text, batchrun_slice wanted)
{
#if CPU_HAS_VECTORS
    if (level >= CPU_VECTOR)
        return text_find_vector(text, wanted);
#endif
    const char *const found = memmem(text.data, text.size, wanted.data, wanted.size);
    return found ? (size_t)(found - text.data) : text.size;
}

size_t text_find_each(cpu_level level, batchrun_slice text, char byte, uint32_t *places)
{
#if CPU_HAS_VECTORS
    if (level >= CPU_VECTOR)
        return text_find_each_vector(text, byte, places);
#endif
    size_t count = 0;
    const char *const end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, byte, (size_t)(end - at))); at++)
        places[count++] = (uint32_t)(at - text.data);
    return count;
}

static bool starts_with_eight_ascii(const char *data)
{
    uint64_t bytes = 0;
    memcpy(&bytes, data, sizeof bytes);
    return !(bytes & UINT64_C(0x8080808080808080));
}

size_t text_valid_utf8(cpu_level level, batchrun_slice text)
{
    /* A single value is mostly too short to repay the kernel's start. */
    if (text.size && text.size <= 16 && starts_with_eight_ascii(text.data) &&
        starts_with_eight_ascii(text.data + 8))
        return text.size;
#if CPU_HAS_VECTORS
    if (level >= CPU_VECTOR && text_is_utf8_vector(text))
        return text.size;
#endif
    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t code = 0;
        const utf8proc_ssize_t size =
            starts_with_eight_ascii(text.data + at)
                ? 8
                : utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                   (utf8proc_ssize_t)(text.size - at), &code);
        if (size < 0)
            return at;
        at += (size_t)size;
    }
    return text.size;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

bool text_has_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strcasestr(at, word)); at++)
        if ((at == text || !is_name_byte(at[-1])) && !is_name_byte(at[strlen(word)]))
            return true;
    return false;
}

batchrun_slice text_mend_utf8(cpu_level level, batchrun_slice text, buffer *room)
{
    size_t valid = text_valid_utf8(level, text);
    if (valid == text.size)
        return text;
    /* The kernel reads to the end each time, which would be quadratic. */
    for (room->size = 0; valid < text.size; valid = text_valid_utf8(CPU_PORTABLE, text)) {
        buffer_add(room, text.data, valid);
        buffer_add_text(room, TEXT_REPLACEMENT);
        text = (batchrun_slice){text.data + valid + 1, text.size - valid - 1};
    }
    buffer_add(room, text.data, text.size);
    return buffer_slice(room);
}
