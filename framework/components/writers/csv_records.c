#include "components/writers/csv_records.h"

#include "base/slice.h"

static char *put_quoted(char *to, const char *text, size_t size)
{
    *to++ = '"';
    for (size_t i = 0; i < size; i++) {
        to[0] = to[1] = text[i];
        to += text[i] == '"' ? 2 : 1;
    }
    *to++ = '"';
    return to;
}

static bool has_special(char delimiter, batchrun_slice text)
{
    bool found = false;
    for (size_t i = 0; i < text.size; i++)
        found |= (text.data[i] == delimiter) | (text.data[i] == '"') | (text.data[i] == '\n') |
                 (text.data[i] == '\r');
    return found;
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* A reader that is not told the delimiter could take one of these for it. */
static bool has_usual_delimiter(batchrun_slice text)
{
    for (const char *delimiter = CSV_USUAL_DELIMITERS; *delimiter; delimiter++)
        if (memchr(text.data, *delimiter, text.size))
            return true;
    return false;
}

/* A sign with only a number after it is no formula. */
static bool starts_formula(batchrun_slice text)
{
    if (!text.size || !is_one_of(text.data[0], "=+-@\t\r"))
        return false;
    size_t end = 1;
    while (end < text.size && is_one_of(text.data[end], "0123456789.,"))
        end++;
    return !is_one_of(text.data[0], "+-") || end == 1 || end < text.size;
}

static void add_field(const csv_style *style, batchrun_slice text, bool is_text, bool quoted,
                      buffer *out)
{
    const bool defused = is_text && style->spreadsheet && starts_formula(text);
    char *const start = buffer_reserve(out, 2 * text.size + 3);
    char *end = NULL;
    if (quoted || has_special(style->delimiter, text)) {
        end = put_quoted(start + defused, text.data, text.size);
        if (defused)
            memcpy(start, (char[]){'"', '\''}, 2);
    } else {
        *start = '\'';
        end = mempcpy(start + defused, text.data, text.size);
    }
    out->size += (size_t)(end - start);
}

void csv_add_value(const csv_style *style, const batchrun_value *value, bool alone, buffer *out)
{
    value_spelling room;
    const batchrun_slice text =
        value->kind == BATCHRUN_VALUE_NULL ? style->null : value_text(value, &room);
    add_field(style, text, value->kind == BATCHRUN_VALUE_TEXT, alone && has_usual_delimiter(text),
              out);
}

void csv_add_name(const csv_style *style, const char *name, buffer *out)
{
    const batchrun_slice text = {name, strlen(name)};
    const bool spaced = text.size && (name[0] == ' ' || name[text.size - 1] == ' ');
    add_field(style, text, true, spaced || has_usual_delimiter(text), out);
}

void csv_guard_line(const csv_style *style, size_t start, buffer *out)
{
    buffer_reserve(out, 4);
    char *const data = out->data + start;
    const batchrun_slice line = {data, out->size - start};
    bool hidden =
        slice_starts_with(line, BYTE_ORDER_MARK) || slice_starts_with(line, CSV_DELIMITER_LINE);
    for (const char *delimiter = CSV_USUAL_DELIMITERS; *delimiter; delimiter++)
        hidden = hidden || csv_is_blank(*delimiter, line);
    if (!hidden && !csv_is_blank(style->delimiter, line))
        return;
    const char *const delimiter = memchr(data, style->delimiter, line.size);
    const size_t first = delimiter ? (size_t)(delimiter - data) : line.size;
    memmove(data + first + 2, data + first, line.size - first);
    memmove(data + 1, data, first);
    data[0] = data[first + 1] = '"';
    out->size += 2;
}

static inline char *put_text(char delimiter, char *to, const char *text, size_t size)
{
    if (has_special(delimiter, (batchrun_slice){text, size}))
        return put_quoted(to, text, size);
    return mempcpy(to, text, size);
}

void csv_encode_portable(const csv_style *style, csv_table table, file_worker *out)
{
    csv_encode_with(put_text, style, table, out);
}
