#include "modules/postgres/components/encoded_rows.h"

#include "base/memory.h"
#include "components/records/value.h"

/* The letter that follows a backslash in place of a byte. A NUL goes as it is, and the server
 * refuses its row. */
static const char escapes[256] = {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};

static char *spell_text(char *to, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char escape = escapes[(unsigned char)text[i]];
        if (__builtin_expect(escape, 0)) {
            *to++ = '\\';
            *to++ = escape;
        } else {
            *to++ = text[i];
        }
    }
    return to;
}

typedef uint8_t block __attribute__((vector_size(16)));

/* Copies whole blocks, which the padding allows. False if a byte may need an escape. */
static inline bool copy_plain(char *to, batchrun_slice text)
{
    const block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    block special = {0};
    for (size_t done = 0; done < text.size; done += sizeof(block)) {
        block bytes;
        memcpy(&bytes, text.data + done, sizeof bytes);
        memcpy(to + done, &bytes, sizeof bytes);
        const uint8_t used = (uint8_t)size_min(text.size - done, sizeof bytes);
        special |= (block)(((bytes <= '\r') | (bytes == '\\')) & (places < used));
    }
    uint64_t halves[2];
    memcpy(halves, &special, sizeof halves);
    return !(halves[0] | halves[1]);
}

static void add_value(buffer *out, const batchrun_value *value, bool takes_text)
{
    value_spelling room;
    const batchrun_slice text = value_has_text(value) ? (batchrun_slice){value->text, value->size}
                                                      : value_text(value, &room);
    char *to = buffer_reserve(out, 2 * text.size + 3);
    if (value->kind == BATCHRUN_VALUE_NULL || (!text.size && !takes_text))
        to = mempcpy(to, "\\N", 2);
    else
        to = copy_plain(to, text) ? to + text.size : spell_text(to, text.data, text.size);
    *to++ = '\t';
    out->size = (size_t)(to - out->data);
}

void encoded_rows_add(encoded_rows *rows, const batchrun_batch *batch,
                      batchrun_value *const *columns, const bool *takes_text, size_t width)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->fates[i] != BATCHRUN_KEPT)
            continue;
        for (size_t column = 0; column < width; column++)
            add_value(&rows->text, &columns[column][i], !takes_text || takes_text[column]);
        rows->text.size -= width > 0;
        buffer_add(&rows->text, "\n", 1);
        buffer_add(&rows->ends, &rows->text.size, sizeof(size_t));
        if (batch->origins)
            buffer_add(&rows->origins, &batch->origins[i], sizeof(batchrun_origin));
        rows->count++;
    }
}

void encoded_rows_clear(encoded_rows *rows)
{
    rows->count = rows->text.size = rows->ends.size = rows->origins.size = 0;
}

void encoded_rows_free(encoded_rows *rows)
{
    buffer_free(&rows->text);
    buffer_free(&rows->ends);
    buffer_free(&rows->origins);
}

batchrun_slice encoded_rows_text(const encoded_rows *rows, size_t first, size_t count)
{
    const size_t *const ends = (const size_t *)rows->ends.data;
    const size_t start = first ? ends[first - 1] : 0;
    return (batchrun_slice){rows->text.data + start, ends[first + count - 1] - start};
}

const batchrun_origin *encoded_rows_origin(const encoded_rows *rows, size_t row)
{
    return rows->origins.size == rows->count * sizeof(batchrun_origin)
               ? (const batchrun_origin *)rows->origins.data + row
               : NULL;
}

static char unescape(char letter)
{
    return (char)(letter == 't' ? '\t' : letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter);
}

bool encoded_rows_decode(const encoded_rows *rows, size_t row, buffer *room, const char **values,
                         size_t width)
{
    const batchrun_slice text = encoded_rows_text(rows, row, 1);
    const char *at = text.data;
    room->size = 0;
    char *to = buffer_reserve(room, text.size);
    for (size_t column = 0; column < width; column++, at++) {
        values[column] = at[0] == '\\' && at[1] == 'N' ? NULL : to;
        for (; *at != '\t' && *at != '\n'; at++)
            *to++ = (char)(*at == '\\' ? unescape(*++at) : *at);
        *to++ = '\0';
    }
    return !memchr(text.data, '\0', text.size);
}
