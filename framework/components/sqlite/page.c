#include "components/sqlite/page.h"

#include "base/sqlite_checked.h"
#include "base/text.h"
#include "components/records/value.h"

#include <math.h>
#include <stdlib.h>

void page_add_row(page *rows, sqlite3_stmt *statement)
{
    rows->width = (size_t)sqlite3_column_count(statement);
    page_cell *const cells = (page_cell *)buffer_reserve(&rows->cells, rows->width * sizeof *cells);
    for (size_t i = 0; i < rows->width; i++) {
        sqlite3_value *const value = sqlite3_column_value(statement, (int)i);
        page_cell *const cell = &cells[i];
        *cell = (page_cell){.type = sqlite3_value_type(value)};
        if (cell->type == SQLITE_INTEGER) {
            cell->integer = sqlite3_value_int64(value);
        } else if (cell->type == SQLITE_FLOAT) {
            cell->real = sqlite3_value_double(value);
        } else if (cell->type != SQLITE_NULL) {
            const void *const data =
                cell->type == SQLITE_TEXT ? checked_value_text(value) : checked_value_blob(value);
            cell->offset = rows->bytes.size;
            cell->size = (uint32_t)sqlite3_value_bytes(value);
            buffer_reserve(&rows->bytes, cell->size);
            buffer_add(&rows->bytes, data, cell->size);
        }
    }
    rows->cells.size += rows->width * sizeof *cells;
    rows->rows++;
}

void page_clear(page *rows)
{
    rows->rows = rows->cells.size = rows->bytes.size = 0;
}

void page_free(page *rows)
{
    buffer_free(&rows->cells);
    buffer_free(&rows->bytes);
}

static batchrun_slice bytes_of(const page *rows, const page_cell *cell)
{
    return (batchrun_slice){rows->bytes.data + cell->offset, cell->size};
}

const char *page_value(const page *rows, cpu_level level, const page_cell *cell,
                       batchrun_value *value)
{
    *value = (batchrun_value){0};
    switch (cell->type) {
    case SQLITE_NULL:
        return NULL;
    case SQLITE_INTEGER:
        *value = (batchrun_value){.integer = cell->integer, .kind = BATCHRUN_VALUE_INTEGER};
        return NULL;
    case SQLITE_FLOAT:
        if (!isfinite(cell->real))
            return "an infinite number";
        *value = (batchrun_value){.real = cell->real, .kind = BATCHRUN_VALUE_REAL};
        return NULL;
    case SQLITE_TEXT:
        if (text_valid_utf8(level, bytes_of(rows, cell)) != cell->size)
            return "text that is not valid UTF-8";
        *value = value_of_text(BATCHRUN_VALUE_TEXT, bytes_of(rows, cell).data, cell->size);
        return NULL;
    default:
        return "a blob";
    }
}

static bool is_number(const page_cell *cell)
{
    return cell->type == SQLITE_INTEGER || cell->type == SQLITE_FLOAT;
}

static double as_real(const page_cell *cell)
{
    return cell->type == SQLITE_FLOAT ? cell->real : (double)cell->integer;
}

static batchrun_slice without_end_spaces(batchrun_slice text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

/* The collations are BINARY, NOCASE and RTRIM. */
static bool cells_may_tie(const page *rows, const page_cell *a, const page_cell *b)
{
    if (a->type == SQLITE_INTEGER && b->type == SQLITE_INTEGER)
        return a->integer == b->integer;
    if (is_number(a) && is_number(b))
        return as_real(a) == as_real(b);
    if (a->type != b->type || a->type == SQLITE_NULL)
        return a->type == b->type;
    const batchrun_slice left = bytes_of(rows, a), right = bytes_of(rows, b);
    if (a->type == SQLITE_BLOB)
        return left.size == right.size && memcmp(left.data, right.data, left.size) == 0;
    const size_t size = without_end_spaces(left).size;
    return size == without_end_spaces(right).size &&
           sqlite3_strnicmp(left.data, right.data, (int)size) == 0;
}

bool page_keys_may_tie(const page *rows, size_t first, size_t second, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cells_may_tie(rows, &page_row(rows, first)[i], &page_row(rows, second)[i]))
            return false;
    return true;
}

/* The mark is x for a blob, as in SQL, and t for text that cannot be shown. */
static void spell_hex(buffer *out, char mark, batchrun_slice bytes)
{
    static const char digits[] = "0123456789abcdef";
    buffer_add(out, (const char[]){mark, '\''}, 2);
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        buffer_add(out, (const char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    buffer_add(out, "'", 1);
}

static void spell_quoted(buffer *out, batchrun_slice text)
{
    buffer_add(out, "'", 1);
    for (size_t i = 0; i < text.size; i++)
        buffer_add(out, (const char[]){text.data[i], '\''}, text.data[i] == '\'' ? 2 : 1);
    buffer_add(out, "'", 1);
}

static void spell_cell(const page *rows, cpu_level level, const page_cell *cell, buffer *out)
{
    batchrun_value value;
    const bool unfit = page_value(rows, level, cell, &value) != NULL;
    value_spelling room;
    const batchrun_slice text = value_text(&value, &room);
    if (cell->type == SQLITE_NULL)
        buffer_add(out, "NULL", 4);
    else if (is_number(cell) && unfit)
        buffer_add(out, cell->real < 0 ? "-9e999" : "+9e999", 6);
    else if (is_number(cell))
        buffer_add(out, text.data, text.size);
    else if (unfit || memchr(text.data, '\0', text.size))
        spell_hex(out, cell->type == SQLITE_BLOB ? 'x' : 't', bytes_of(rows, cell));
    else
        spell_quoted(out, text);
}

void page_spell_key(const page *rows, cpu_level level, size_t row, size_t count, buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add(out, ", ", i ? 2 : 0);
        spell_cell(rows, level, &page_row(rows, row)[i], out);
    }
}

/* Each of these binds the part of a key that starts at `at`, and returns its end. */

static const char *bind_number(sqlite3_stmt *statement, int number, const char *at)
{
    const size_t size = strcspn(at, ",");
    if (strspn(at, "-0123456789") == size)
        sqlite3_bind_int64(statement, number, strtoll(at, NULL, 10));
    else if (*at != 'N')
        sqlite3_bind_double(statement, number, strtod(at, NULL));
    else
        sqlite3_bind_null(statement, number);
    return at + size;
}

static const char *bind_bytes(sqlite3_stmt *statement, int number, const char *at)
{
    const char mark = *at;
    buffer bytes = {0};
    buffer_reserve(&bytes, 1);
    for (at += mark == '\'' ? 1 : 2; at[0] && at[1] && (at[0] != '\'' || at[1] == '\'');) {
        const char pair[] = {at[0], at[1], '\0'};
        const char byte = (char)(mark == '\'' ? *at : strtol(pair, NULL, 16));
        buffer_add(&bytes, &byte, 1);
        at += mark == '\'' && *at != '\'' ? 1 : 2;
    }
    if (mark == 'x')
        sqlite3_bind_blob64(statement, number, bytes.data, bytes.size, free);
    else
        sqlite3_bind_text64(statement, number, bytes.data, bytes.size, free, SQLITE_UTF8);
    return at + (*at != '\0');
}

void page_bind_key(sqlite3_stmt *statement, const char *name, const char *spelled)
{
    for (int part = 0; *spelled; part++) {
        char parameter[64];
        sqlite3_snprintf(sizeof parameter, parameter, "%s%d", name, part);
        const int number = sqlite3_bind_parameter_index(statement, parameter);
        spelled = strchr("'xt", *spelled) ? bind_bytes(statement, number, spelled)
                                          : bind_number(statement, number, spelled);
        spelled += strspn(spelled, ", ");
    }
}
