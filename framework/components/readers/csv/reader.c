/* Reads delimited text: RFC 4180, and what people and spreadsheets make of it. */
#include "components/readers/csv/reader.h"

#include "base/memory.h"
#include "base/pack.h"
#include "components/components.h"

static const batchrun_option trailer_options[] = {
    {"prefix", BATCHRUN_TEXT, offsetof(csv_trailer, prefix),
     .help = "What the trailer starts with; the first number after it is the count"},
    {"pattern", BATCHRUN_TEXT, offsetof(csv_trailer, pattern),
     .help = "A PCRE2 pattern that the trailer matches; its first group is the count"},
    {0},
};

static const batchrun_option options[] = {
    TEXT_INPUT_OPTIONS,
    {"delimiter", BATCHRUN_TEXT, offsetof(csv_state, delimiter),
     .help = "A character, or comma, semicolon, tab, bar or space; if not set, the header settles "
             "which of the first four it is"},
    {"quote", BATCHRUN_TEXT, offsetof(csv_state, quote), .fallback = "\"",
     .help = "The character around a field that holds delimiters or line ends; empty for none"},
    {"header", BATCHRUN_BOOL, offsetof(csv_state, header), .fallback = "true",
     .help = "Whether a line names the fields; without one, `columns` names them in order"},
    {"columns", BATCHRUN_PAIRS, offsetof(csv_state, spelling.columns),
     .help = "Names with their types: text, int, decimal, bool, date or timestamp"},
    {"skip_lines", BATCHRUN_INT, offsetof(csv_state, skip_lines),
     .help = "Lines to pass over at the start of each file"},
    {"comment", BATCHRUN_TEXT, offsetof(csv_state, comment),
     .help = "Lines that start with this text are passed over"},
    COLUMN_SPELLING_OPTIONS(offsetof(csv_state, spelling)),
    {"trailer", BATCHRUN_GROUP, offsetof(csv_state, trailer), .members = trailer_options,
     .help = "The last line of each file, which says how many records came before it"},
    {0},
};

static bool check_dialect(batchrun_context *context, csv_state *self)
{
    const char *const comment = self->comment ? self->comment : "";
    const char quote = self->quote[0];
    csv_dialect *const dialect = &self->dialect;
    *dialect = (csv_dialect){
        .quote = quote, .quoting = quote, .line_end = '\n', .comment = {comment, strlen(comment)}};
    if (self->delimiter && !csv_check_delimiter(context, self->delimiter, &dialect->delimiter))
        return false;
    if (quote && (self->quote[1] || quote == dialect->delimiter ||
                  strchr(CSV_USUAL_DELIMITERS " \r\n", quote)))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "give one ASCII character that is no delimiter, or '' for none",
                                   "\"%s\" cannot be the quote", self->quote);
    if (strpbrk(comment, "\r\n") || (quote && strchr(comment, quote)))
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "`comment` cannot hold a line end or the quote");
    return true;
}

static bool check(batchrun_context *context)
{
    csv_state *const self = context->state;
    if (!check_dialect(context, self) || !csv_trailer_check(context, &self->trailer))
        return false;
    self->rules = columns_check(context, &self->spelling, &self->declared);
    if (!self->rules || !text_input_check(context))
        return false;
    self->kernels = csv_kernels_for(self->input.level);
    if (!self->header && self->declared.count)
        self->declared.others = BATCHRUN_OTHERS_NONE;
    context->host->declare_schema(context, &self->declared);
    context->host->need_memory(context, 0, 2 * MIB);
    return true;
}

/* Done once for each file, since save runs after every chunk. */
static void pack_file(const csv_file *file, buffer *out)
{
    out->size = 0;
    pack_number(out, (unsigned char)file->dialect.delimiter);
    pack_number(out, (unsigned char)file->dialect.line_end);
    pack_number(out, file->dialect.spaced);
    pack_number(out, file->width);
    pack_number(out, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        pack_text(out, file->columns[i].name);
        pack_number(out, file->columns[i].type);
    }
}

static bool save(batchrun_context *context)
{
    csv_state *const self = context->state;
    if (!self->packed_file.size)
        return true;
    self->packed_progress.size = 0;
    pack_number(&self->packed_progress, self->file.framed_bytes);
    pack_number(&self->packed_progress, self->file.framed_records);
    context->host->save(context, self->packed_file.data, self->packed_file.size);
    context->host->save(context, self->packed_progress.data, self->packed_progress.size);
    return true;
}

static bool is_possible(const csv_file *file)
{
    const csv_dialect *const dialect = &file->dialect;
    for (size_t i = 0; i < file->column_count; i++)
        if (file->columns[i].type > BATCHRUN_COLUMN_TIMESTAMP)
            return false;
    return file->column_count <= file->width && file->width <= CSV_MOST_FIELDS &&
           (dialect->line_end == '\n' || dialect->line_end == '\r') &&
           !strchr((char[]){'\r', '\n', dialect->quote, 0}, dialect->delimiter);
}

static bool open_reader(batchrun_context *context, batchrun_slice saved)
{
    csv_state *const self = context->state;
    csv_file *const file = &self->file;
    if (!saved.size)
        return true;
    unpacker in = {.rest = saved};
    file->dialect = self->dialect;
    file->dialect.delimiter = (char)unpack_number(&in);
    file->dialect.line_end = (char)unpack_number(&in);
    file->dialect.spaced = unpack_number(&in);
    file->width = unpack_number(&in);
    file->column_count = unpack_count(&in);
    file->columns = ARENA_NEW(&file->pool, batchrun_column, file->column_count);
    for (size_t i = 0; i < file->column_count; i++) {
        file->columns[i].name = arena_text(&file->pool, unpack_text(&in));
        file->columns[i].type = (batchrun_column_type)unpack_number(&in);
    }
    file->framed_bytes = unpack_number(&in);
    file->framed_records = unpack_number(&in);
    if (in.damaged || !is_possible(file))
        return csv_fail_checkpoint(context);
    pack_file(file, &self->packed_file);
    return true;
}

static bool begin(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    csv_state *const self = context->state;
    arena_free(&self->file.pool);
    self->file = (csv_file){0};
    text_input_find_line_end(context, start);
    if (!csv_read_head(context, start, size))
        return false;
    if (self->file.dialect.line_end)
        context->host->count_lines_by(context, self->file.dialect.line_end);
    self->file.framed_bytes = *size;
    pack_file(&self->file, &self->packed_file);
    return true;
}

/* With a trailer, a record is given out only once another has been seen after it. So the last one
 * stays for the file's last chunk, and no record can be taken for the trailer by its looks. */
static size_t frame_counting(csv_state *self, batchrun_slice text, size_t *limit)
{
    const size_t most = *limit ? *limit : SIZE_MAX;
    const bool holding = csv_has_trailer(self);
    bool held = false;
    size_t size = 0;
    size_t records = 0;
    batchrun_slice line;
    for (batchrun_slice rest = text;
         records < most && csv_take_line(self, &self->file.dialect, &rest, &line);) {
        const bool record = csv_is_record(&self->file.dialect, line);
        if (record && holding) {
            size = (size_t)(line.data - text.data);
            records += held;
            held = true;
        } else if (!held) {
            size = (size_t)(rest.data - text.data);
            records += record;
        }
    }
    *limit -= *limit ? records : 0;
    if (holding) {
        self->file.framed_bytes += size;
        self->file.framed_records += records;
    }
    return size;
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    csv_state *const self = context->state;
    return *limit || csv_has_trailer(self) ? frame_counting(self, text, limit)
                                           : self->kernels->all_lines(&self->file.dialect, text);
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const csv_state *const self = context->state;
    batchrun_slice text;
    if (!text_input_validate(context, chunk, &text))
        return false;
    if (chunk->last && csv_has_trailer(self) && !csv_trailer_take(context, chunk, &text))
        return false;
    if (!self->file.column_count)
        return true;
    return (!text.size || csv_parse(context, text)) &&
           (!chunk->last || csv_parse(context, (batchrun_slice){text.data, 0}));
}

static void stop(batchrun_context *context)
{
    csv_free_worker(context->worker);
}

static void close_reader(batchrun_context *context)
{
    csv_state *const self = context->state;
    arena_free(&self->file.pool);
    buffer_free(&self->packed_file);
    buffer_free(&self->packed_progress);
}

const batchrun_component csv_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "csv",
    .help = "Reads records whose fields are separated by commas or another delimiter",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(csv_state),
    .worker_size = sizeof(csv_worker),
    .check = check,
    .open = open_reader,
    .save = save,
    .stop = stop,
    .close = close_reader,
    .begin = begin,
    .frame = frame,
    .parse = parse,
};
