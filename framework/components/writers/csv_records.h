/* Spells records as CSV. The loop is here once, and each kernel's file builds it around its own way
 * of copying a text. */
#pragma once

#include "components/readers/csv/dialect.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

#include "base/cpu.h"

/* Each line has room for texts up to this size without asking for more. */
#define CSV_SHORT ((size_t)32)

typedef struct {
    const file_writer *file;
    char delimiter;
    bool crlf, spreadsheet;
    batchrun_slice null;
    bool doubtful_starts[256]; /* a line that starts with one of these may need guarding */
} csv_style;

typedef struct {
    batchrun_value *const *columns;
    size_t width, count;
} csv_table;

typedef void csv_encoder(const csv_style *style, csv_table table, file_worker *out);
csv_encoder csv_encode_portable, csv_encode_vector;

/* Adds any value, the slow way. One that `alone` makes a line is kept from looking like several. */
void csv_add_value(const csv_style *style, const batchrun_value *value, bool alone, buffer *out);
/* Adds the name of a column. */
void csv_add_name(const csv_style *style, const char *name, buffer *out);
/* Quotes the first field of the line from `start` on, if a reader would not see a record in it. */
void csv_guard_line(const csv_style *style, size_t start, buffer *out);

/* Writes a padded text as a field and returns its end. It may spoil the CSV_SHORT bytes after that.
 */
typedef char *csv_text_writer(char delimiter, char *to, const char *text, size_t size);

static inline __attribute__((always_inline)) void csv_encode_with(csv_text_writer *put_text,
                                                                  const csv_style *style,
                                                                  csv_table table, file_worker *out)
{
    const size_t line_room = table.width * (2 * CSV_SHORT + 3) + 1;
    const bool quick = !style->spreadsheet && table.width > 1;
    const char delimiter = style->delimiter;
    buffer *const text = &out->text;
    for (size_t record = 0; record < table.count; record++) {
        const size_t start = text->size;
        char *to = buffer_reserve(text, line_room);
        for (size_t column = 0; column < table.width; column++) {
            const batchrun_value *const value = &table.columns[column][record];
            if (__builtin_expect(quick && value_has_text(value) && value->size <= CSV_SHORT, 1)) {
                to = put_text(delimiter, to, value->text, value->size);
            } else if (quick && value_has_text(value)) {
                text->size = (size_t)(to - text->data);
                to = put_text(delimiter, buffer_reserve(text, 2 * (size_t)value->size + line_room),
                              value->text, value->size);
            } else if (value->kind == BATCHRUN_VALUE_REAL) {
                to = value_spell_real(to, value->real);
            } else if (value->kind == BATCHRUN_VALUE_INTEGER) {
                to = value_spell_integer(to, value->integer);
            } else if (value->kind != BATCHRUN_VALUE_NULL || style->null.size) {
                text->size = (size_t)(to - text->data);
                csv_add_value(style, value, table.width == 1, text);
                to = buffer_reserve(text, line_room);
            }
            *to++ = delimiter;
        }
        text->size = (size_t)(to - 1 - text->data);
        if (style->doubtful_starts[(unsigned char)text->data[start]])
            csv_guard_line(style, start, text);
        memcpy(text->data + text->size, style->crlf ? "\r\n" : "\n", 2);
        text->size += style->crlf ? 2 : 1;
        file_worker_end_record(style->file, out);
    }
}
