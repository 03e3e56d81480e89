/* Writes each record as a line whose columns stand at fixed positions. */
#include "components/components.h"
#include "components/failure.h"
#include "components/records/characters.h"
#include "components/records/columns.h"
#include "components/records/fields.h"
#include "components/records/positions.h"
#include "components/records/value.h"
#include "components/writers/file_writer.h"

#include <endian.h>
#include <stdlib.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

typedef struct {
    const char *name;
    position_range range;
    size_t index; /* in the option */
    bool typed, number;
} column;

typedef struct {
    file_writer file;
    batchrun_pairs spellings;
    column *columns; /* from left to right */
    size_t width;    /* without an open column */
} fixed_state;

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    {"columns", BATCHRUN_PAIRS, offsetof(fixed_state, spellings), .required = true,
     .help = "Each field's range and perhaps its type: 1-12, 13-15 int, or 21- for the rest"},
    {0},
};

static int compare_starts(const void *a, const void *b)
{
    const column *const left = a, *const right = b;
    return (left->range.start > right->range.start) - (left->range.start < right->range.start);
}

static bool read_columns(batchrun_context *context, fixed_state *self)
{
    const size_t count = self->spellings.count;
    const char **const types = context->host->allocate(context, count * sizeof *types);
    self->columns = context->host->allocate(context, count * sizeof *self->columns);
    for (size_t i = 0; i < count; i++) {
        column *const at = &self->columns[i];
        *at = (column){.name = self->spellings.names[i], .index = i};
        if (!position_parse(context, at->name, self->spellings.values[i], &at->range, &types[i]) ||
            !fields_check_name(context, at->name))
            return false;
    }
    batchrun_schema schema;
    if (!columns_check(context, &(column_options){.columns = {self->spellings.names, types, count}},
                       &schema))
        return false;
    for (size_t i = 0; i < count; i++) {
        self->columns[i].typed = *types[i];
        self->columns[i].number = position_holds_number(schema.columns[i].type);
    }
    return true;
}

static bool check(batchrun_context *context)
{
    static const file_format format = {0};
    fixed_state *const self = context->state;
    const size_t count = self->spellings.count;
    if (!count)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL, "`columns` is empty");
    if (!read_columns(context, self))
        return false;
    qsort(self->columns, count, sizeof *self->columns, compare_starts);
    for (const column *at = self->columns + 1; at < self->columns + count; at++)
        if (at[-1].range.end > at->range.start)
            return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                       "columns \"%s\" and \"%s\" overlap", at[-1].name, at->name);
    const position_range last = self->columns[count - 1].range;
    self->width = last.end == POSITION_OPEN ? last.start : last.end;
    return file_writer_check(context, &format);
}

/* Printable ASCII only. Subtracting a space sets the high bit of the first byte that is less. */
static bool is_plain(batchrun_slice text)
{
    uint64_t odd = 0;
    for (size_t i = 0; i < text.size; i += sizeof odd) {
        uint64_t word;
        memcpy(&word, text.data + i, sizeof word);
        word = le64toh(word);
        const size_t past = i + sizeof word > text.size ? i + sizeof word - text.size : 0;
        odd |= (word | (word - EACH_BYTE(' '))) << (8 * past);
    }
    return !(odd & EACH_BYTE(0x80));
}

static bool stands_right(const column *at, const batchrun_value *value)
{
    return at->typed
               ? at->number
               : value->kind == BATCHRUN_VALUE_INTEGER || value->kind == BATCHRUN_VALUE_REAL ||
                     value->kind == BATCHRUN_VALUE_DIGITS || value->kind == BATCHRUN_VALUE_DECIMAL;
}

/* A line starts as spaces, and grows by the bytes that its characters have beyond one each. */
static void add_spaces(buffer *out, size_t count)
{
    memset(buffer_reserve(out, count), ' ', count);
    out->size += count;
}

static bool encode_record(batchrun_context *context, batchrun_batch *batch,
                          batchrun_value *const *values, size_t index, buffer *out)
{
    const fixed_state *const self = context->state;
    size_t origin = out->size;
    add_spaces(out, self->width);
    for (const column *at = self->columns; at < self->columns + self->spellings.count; at++) {
        const batchrun_value *const value = &values[at->index][index];
        value_spelling room;
        const batchrun_slice text = value_has_text(value)
                                        ? (batchrun_slice){value->text, value->size}
                                        : value_text(value, &room);
        const bool plain = is_plain(text);
        const size_t length = plain ? text.size : characters_count(text);
        const bool open = at->range.end == POSITION_OPEN;
        const size_t width = open ? length : at->range.end - at->range.start;
        if (!plain && (memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size))) {
            fields_reject(context, batch, index, "replace it in a map",
                          "column \"%s\": %s holds a line end", at->name, value_quote(text).text);
            return false;
        }
        if (length > width) {
            fields_reject(context, batch, index, "widen the column, or shorten the value in a map",
                          "column \"%s\": %s has %zu characters, and %zu fit", at->name,
                          value_quote(text).text, length, width);
            return false;
        }
        if (open || !plain)
            add_spaces(out, open ? text.size : text.size - length);
        const size_t indent = stands_right(at, value) ? width - length : 0;
        if (text.size)
            memcpy(out->data + origin + at->range.start + indent, text.data, text.size);
        origin += text.size - length;
    }
    buffer_add(out, "\n", 1);
    return true;
}

static bool encode(batchrun_context *context, batchrun_batch *batch)
{
    const fixed_state *const self = context->state;
    file_worker *const worker = context->worker;
    const batchrun_list names = {self->spellings.names, self->spellings.count};
    batchrun_value *const *const values =
        fields_pick(context, &worker->picker, batch, names, false);
    for (size_t i = 0; values && i < batch->count; i++) {
        if (!component_may_add(context, &worker->text))
            return false;
        const size_t start = worker->text.size;
        if (encode_record(context, batch, values, i, &worker->text))
            file_worker_end_record(&self->file, worker);
        else
            worker->text.size = start;
    }
    return true;
}

const batchrun_component fixed_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "fixed",
    .help = "Writes each record as a line whose columns stand at fixed positions",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(fixed_state),
    .worker_size = sizeof(file_worker),
    .check = check,
    .open = file_writer_open,
    .save = file_writer_save,
    .finish = file_writer_finish,
    .stop = file_writer_stop,
    .close = file_writer_close,
    .process = encode,
    .write = file_writer_write,
    .settle = file_writer_settle,
};
