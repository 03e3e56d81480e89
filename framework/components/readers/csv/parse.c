/* Turns text into batches. A kernel lists where fields and lines end; a line with the right number
 * of fields then becomes values that point into the text. Only a field with doubled quotes is
 * copied. */
#include "base/slice.h"
#include "components/readers/csv/reader.h"
#include "components/records/value.h"

#include "base/memory.h"

/* Lines in a batch, and values in a batch of wide ones. */
#define BATCH_LINES ((size_t)448)
#define BATCH_VALUES (2 * CSV_MOST_FIELDS)

typedef struct {
    batchrun_context *context;
    const csv_state *reader;
    const csv_file *file;
    csv_index index;
    batchrun_batch batch;
    size_t capacity;        /* records */
    batchrun_value *values; /* `capacity` for each field of a line */
    batchrun_origin *origins;
    char *unquoted; /* where the next copied field goes */
    bool doubtful_starts[256];
} parser;

static void *room(buffer *bytes, size_t count, size_t size)
{
    return buffer_reserve(bytes, count * size);
}

static void prepare(parser *self, csv_worker *worker)
{
    const csv_file *const file = self->file;
    /* An odd number keeps the columns from competing for the same lines of the cache. */
    self->capacity = size_min(BATCH_LINES + 8, BATCH_VALUES / file->width) | 1;
    const size_t lines = size_min(BATCH_LINES, self->capacity);
    const size_t fields = BATCH_VALUES + CSV_INDEX_SLACK;
    self->index = (csv_index){
        .most_fields = BATCH_VALUES,
        .most_lines = lines,
        .field_ends = room(&worker->field_ends, fields, sizeof(uint32_t)),
        .line_ends = room(&worker->line_ends, lines + CSV_INDEX_SLACK, sizeof(uint32_t)),
        .knotty_fields = room(&worker->knotty_fields, fields, sizeof(uint32_t))};
    self->values = room(&worker->values, file->width * self->capacity, sizeof *self->values);
    self->origins = room(&worker->origins, self->capacity, sizeof *self->origins);
    self->batch = (batchrun_batch){
        .field_count = file->column_count,
        .fields = room(&worker->fields, file->column_count, sizeof(batchrun_field)),
        .origins = self->origins,
        .fates = room(&worker->fates, self->capacity, 1)};
    for (size_t i = 0; i < file->column_count; i++)
        self->batch.fields[i] = (batchrun_field){.name = file->columns[i].name,
                                                 .values = self->values + i * self->capacity};
    for (size_t byte = 0; byte < COUNT_OF(self->doubtful_starts); byte++)
        self->doubtful_starts[byte] = csv_is_filler(file->dialect.delimiter, (char)byte);
    self->doubtful_starts[(unsigned char)BYTE_ORDER_MARK[0]] = true;
    self->doubtful_starts[(unsigned char)file->dialect.comment.data[0]] = true;
}

/* An empty field starts with its separator, which is never the quote. */
static inline batchrun_value plain_value(const char *text, uint32_t start, uint32_t end, int quote)
{
    const uint32_t quoted = (unsigned char)text[start] == quote;
    return (batchrun_value){.text = text + start + quoted,
                            .size = end - start - 2 * quoted,
                            .kind = BATCHRUN_VALUE_TEXT};
}

/* The plain way for any field: takes it off `*rest` and copies it. */
static bool take_value(parser *self, batchrun_slice *rest, batchrun_value *value)
{
    const csv_field field = csv_take_field(&self->file->dialect, rest);
    char *const start = self->unquoted;
    self->unquoted = csv_copy_field(&self->file->dialect, field, start);
    *value = value_of_text(BATCHRUN_VALUE_TEXT, start, (size_t)(self->unquoted - start));
    return !field.damaged;
}

/* Sets a value anew from a field with doubled quotes or something after its closing one. */
static bool untie(parser *self, batchrun_value *value)
{
    const char quote = self->file->dialect.quote;
    const char *at = value->text;
    const char *const last = at + value->size;
    char *to = self->unquoted;
    for (; at < last && (at[0] != quote || at[1] == quote); at += *at == quote ? 2 : 1)
        *to++ = *at;
    if (at != last || *last != quote)
        return take_value(self, &(batchrun_slice){value->text - 1, value->size + 2}, value);
    *value = value_of_text(BATCHRUN_VALUE_TEXT, self->unquoted, (size_t)(to - self->unquoted));
    self->unquoted = to;
    return true;
}

/* Fills in the values of a line that has the right number of fields, the first of them `field` in
 * the index. False if the line is malformed after all. */
static inline bool split(parser *self, const char *text, batchrun_slice line, uint32_t field,
                         const uint32_t *knot, batchrun_value *values)
{
    const csv_file *const file = self->file;
    const size_t width = file->width;
    const size_t stride = self->capacity;
    const int quote = file->dialect.quoting ? (unsigned char)file->dialect.quote : -1;
    const uint32_t *const ends = self->index.field_ends + field;
    uint32_t start = (uint32_t)(line.data - text);
    const uint32_t end = start + (uint32_t)line.size;
    batchrun_value *value = values;
    for (size_t i = 0; i + 1 < width; i++, value += stride) {
        const uint32_t stop = ends[i];
        *value = plain_value(text, start, stop, quote);
        start = stop + 1;
    }
    *value = plain_value(text, start, end, start < end ? quote : -1);
    for (; *knot < field + width; knot++)
        if (!untie(self, &values[(*knot - field) * stride]))
            return false;
    return true;
}

static bool split_spaced(parser *self, batchrun_slice line, batchrun_value *values)
{
    for (size_t i = 0; line.data; i++)
        if (!take_value(self, &line, &values[i * self->capacity]))
            return false;
    return true;
}

/* As `split`, for any dialect. What follows a trailing delimiter must be empty. */
static inline bool fill(parser *self, const char *text, batchrun_slice line, uint32_t field,
                        const uint32_t *knot, batchrun_value *values)
{
    if (!(self->file->dialect.spaced ? split_spaced(self, line, values)
                                     : split(self, text, line, field, knot, values)))
        return false;
    for (size_t i = self->file->column_count; i < self->file->width; i++)
        if (values[i * self->capacity].size)
            return false;
    return true;
}

/* Moves the indexed lines into the batch, and says how many bytes they took. */
static bool gather(parser *self, const char *text, size_t *taken)
{
    const csv_index index = self->index;
    const size_t lines = size_min(index.lines, self->capacity);
    const uint32_t *knot = index.knotty_fields;
    uint32_t field = 0;
    uint32_t start = 0;
    size_t count = 0;
    for (size_t i = 0; i < lines; i++) {
        const uint32_t next_field = index.line_ends[i];
        const uint32_t end = index.field_ends[next_field - 1];
        const batchrun_slice line =
            csv_without_returns((batchrun_slice){text + start, end - start});
        const bool doubtful = !line.size || self->doubtful_starts[(unsigned char)*line.data];
        if (!doubtful || csv_is_record(&self->file->dialect, line)) {
            const bool fits = next_field - field == self->file->width &&
                              !(doubtful && slice_starts_with(line, BYTE_ORDER_MARK));
            if (fits && fill(self, text, line, field, knot, self->values + count))
                self->origins[count++] = (batchrun_origin){line.data, (uint32_t)line.size, 0};
            else if (!csv_report_bad_record(self->context, line))
                return false;
        }
        while (*knot < next_field)
            knot++;
        field = next_field;
        start = end + 1;
    }
    self->batch.count = count;
    *taken = start;
    return true;
}

static bool emit(parser *self)
{
    const bool has_nulls = self->reader->spelling.nulls.count;
    memset(self->batch.fates, BATCHRUN_KEPT, self->batch.count);
    for (size_t i = 0; i < self->batch.field_count; i++) {
        const batchrun_column_type type = self->file->columns[i].type;
        if (has_nulls || (type != BATCHRUN_COLUMN_ANY && type != BATCHRUN_COLUMN_TEXT))
            columns_convert(self->context, self->reader->rules, &self->batch, i, type);
    }
    batchrun_batch batch = self->batch;
    return self->context->host->emit(self->context, &batch);
}

static bool is_unclosed(const csv_dialect *dialect, batchrun_slice line)
{
    csv_field last = {0};
    while (line.data)
        last = csv_take_field(dialect, &line);
    return last.damaged;
}

/* The index has no whole line: this one has more fields than it can hold, or a quote left open. */
static bool pass_unindexed(parser *self, batchrun_slice text, size_t *taken)
{
    const csv_dialect *const dialect = &self->file->dialect;
    batchrun_slice rest = text;
    batchrun_slice line;
    const bool whole = csv_take_line(self->reader, dialect, &rest, &line);
    *taken = text.size - rest.size;
    self->batch.count = 0;
    if (!csv_is_record(dialect, line))
        return true;
    return !whole && is_unclosed(dialect, line) ? csv_fail_unclosed(self->context, line.data)
                                                : csv_report_bad_record(self->context, line);
}

bool csv_parse(batchrun_context *context, batchrun_slice text)
{
    const csv_state *const reader = context->state;
    csv_worker *const worker = context->worker;
    parser self = {.context = context, .reader = reader, .file = &reader->file};
    prepare(&self, worker);
    if (!text.size)
        return emit(&self);
    while (text.size) {
        size_t taken = 0;
        self.unquoted = buffer_reserve(&worker->unquoted, text.size);
        reader->kernels->index(&reader->file.dialect, text, &self.index);
        if (!(self.index.lines ? gather(&self, text.data, &taken)
                               : pass_unindexed(&self, text, &taken)))
            return false;
        if (self.batch.count && !emit(&self))
            return false;
        taken = size_min(taken, text.size);
        text = (batchrun_slice){text.data + taken, text.size - taken};
    }
    return true;
}

void csv_free_worker(csv_worker *worker)
{
    buffer *const all[] = {&worker->field_ends, &worker->line_ends, &worker->knotty_fields,
                           &worker->fields,     &worker->values,    &worker->origins,
                           &worker->fates,      &worker->unquoted};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
}
