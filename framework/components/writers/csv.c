/* Writes records as delimited text, with quotes only where a reader needs them. */
#include "base/slice.h"
#include "components/components.h"
#include "components/records/layout.h"
#include "components/writers/csv_records.h"

#include "base/memory.h"
#include "components/failure.h"

typedef struct {
    file_writer file;
    layout table;
    const char *delimiter, *null;
    bool header;
    int line_end;
    csv_style style;
    csv_encoder *encode;
} csv_output;

static const char *const line_ends[] = {"lf", "crlf", NULL};

static const batchrun_option options[] = {
    FILE_WRITER_OPTIONS,
    LAYOUT_OPTION(offsetof(csv_output, table)),
    {"delimiter", BATCHRUN_TEXT, offsetof(csv_output, delimiter), .fallback = ",",
     .help = "A character, or comma, semicolon, tab, bar or space"},
    {"header", BATCHRUN_BOOL, offsetof(csv_output, header), .fallback = "true",
     .help = "Start each file with a line that names the fields"},
    {"null", BATCHRUN_TEXT, offsetof(csv_output, null),
     .help = "The spelling of a missing value; an empty field if not set"},
    {"line_end", BATCHRUN_CHOICE, offsetof(csv_output, line_end), .fallback = "lf",
     .choices = line_ends, .help = "What ends each line"},
    {"spreadsheet", BATCHRUN_BOOL, offsetof(csv_output, style.spreadsheet), .fallback = "false",
     .help = "Start with a byte order mark, and put ' before text that would start a formula"},
    {0},
};

static void add_head(batchrun_context *context, buffer *out)
{
    const csv_output *const self = context->state;
    const batchrun_list names = self->table.names;
    if (self->style.spreadsheet)
        buffer_add(out, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
    if (!self->header || !names.count)
        return;
    const size_t start = out->size;
    for (size_t i = 0; i < names.count; i++) {
        buffer_add(out, &self->style.delimiter, i > 0);
        csv_add_name(&self->style, names.items[i], out);
    }
    csv_guard_line(&self->style, start, out);
    buffer_add(out, "\r", self->style.crlf);
    buffer_add(out, "\n", 1);
}

static void complete_style(csv_output *self)
{
    csv_style *const style = &self->style;
    const char *const null = self->null ? self->null : "";
    style->file = &self->file;
    style->crlf = !strcmp(line_ends[self->line_end], "crlf");
    style->null = (batchrun_slice){null, strlen(null)};
    for (size_t i = 0; i < COUNT_OF(style->doubtful_starts); i++) {
        const char byte = (char)i;
        style->doubtful_starts[i] = csv_is_filler(style->delimiter, byte) ||
                                    strchr(CSV_USUAL_DELIMITERS, byte) ||
                                    byte == BYTE_ORDER_MARK[0] || byte == CSV_DELIMITER_LINE[0];
    }
}

static bool check(batchrun_context *context)
{
    static const file_format format = {.head = add_head};
    csv_output *const self = context->state;
    if (!csv_check_delimiter(context, self->delimiter, &self->style.delimiter))
        return false;
    complete_style(self);
    self->encode = csv_encode_portable;
#if CPU_HAS_VECTORS
    if (cpu_best_level() >= CPU_VECTOR)
        self->encode = csv_encode_vector;
#endif
    return layout_check(context, &self->table) && file_writer_check(context, &format);
}

static bool open_writer(batchrun_context *context, batchrun_slice saved)
{
    csv_output *const self = context->state;
    unpacker in = {.rest = saved};
    layout_open(&self->table, &in);
    return file_writer_open_after(context, &in);
}

static bool save(batchrun_context *context)
{
    const csv_output *const self = context->state;
    buffer out = {0};
    layout_save(&self->table, &out);
    return file_writer_save_after(context, &out);
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    csv_output *const self = context->state;
    file_worker *const worker = context->worker;
    batchrun_value *const *const columns =
        layout_pick(context, &self->table, &worker->picker, batch);
    if (!columns)
        return true;
    if (!component_may_add(context, &worker->text))
        return false;
    const csv_table table = {columns, self->table.names.count, batch->count};
    if (table.width)
        self->encode(&self->style, table, worker);
    for (size_t i = 0; !table.width && i < batch->count; i++)
        fields_reject(context, batch, i, "name the columns in `fields`",
                      "the record has no fields to write");
    return true;
}

static bool finish(batchrun_context *context)
{
    csv_output *const self = context->state;
    layout_finish(context, &self->table);
    return file_writer_finish(context);
}

static void close_writer(batchrun_context *context)
{
    csv_output *const self = context->state;
    layout_close(&self->table);
    file_writer_close(context);
}

const batchrun_component csv_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "csv",
    .help = "Writes records with commas or another delimiter between their fields",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(csv_output),
    .worker_size = sizeof(file_worker),
    .check = check,
    .open = open_writer,
    .save = save,
    .finish = finish,
    .stop = file_writer_stop,
    .close = close_writer,
    .process = process,
    .write = file_writer_write,
    .settle = file_writer_settle,
};
