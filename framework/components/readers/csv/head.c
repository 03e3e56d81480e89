/* Works out from the start of a file where its records begin and how they are punctuated.
 *
 * The answer must not depend on how much of the file has arrived. So whatever needs a line that is
 * not whole yet marks the survey as starved, its conclusion is dropped, and the host is asked for
 * more. Nothing looks further than HEAD_LIMIT past the skipped lines. */
#include "base/slice.h"
#include "components/readers/csv/reader.h"
#include "components/records/value.h"

#include "base/memory.h"

#define HEAD_LIMIT MIB
/* Lines searched for the declared columns, and for a sign that the first line is a title. */
#define HEADER_SEARCH 100
#define TITLE_SEARCH 10

typedef struct {
    const csv_state *reader;
    batchrun_slice rest;
    bool ends_file, ends_survey; /* what the end of `rest` is, if it is either */
    bool starved;
    char delimiters[sizeof CSV_USUAL_DELIMITERS]; /* those in question */
} survey;

/* One line as it would be with one delimiter. It has no fields if there is no such line. */
typedef struct {
    csv_dialect dialect;
    batchrun_slice line, after;
    size_t fields;
    size_t filled;   /* fields that are not empty */
    size_t used;     /* fields up to the last of those */
    size_t spaced;   /* fields after the first that start with a space */
    size_t declared; /* fields that name a declared column */
    bool damaged;
    bool tied; /* another delimiter fits as well */
} reading;

static void advance(batchrun_slice *text, size_t size)
{
    *text = (batchrun_slice){text->data + size, text->size - size};
}

static void skip_marks(batchrun_slice *text)
{
    while (slice_starts_with(*text, BYTE_ORDER_MARK))
        advance(text, strlen(BYTE_ORDER_MARK));
}

/* Takes off the carriage returns and the line feed that end one line. */
static char take_line_end(survey *head, batchrun_slice *text)
{
    size_t returns = 0;
    while (returns < text->size && text->data[returns] == '\r')
        returns++;
    head->starved |= returns == text->size && !head->ends_survey;
    const bool bare = returns && (returns == text->size || text->data[returns] != '\n');
    advance(text, bare ? 1 : size_min(returns + 1, text->size));
    return bare ? '\r' : '\n';
}

/* Quotes mean nothing here. */
static batchrun_slice take_plain_line(survey *head, batchrun_slice *text)
{
    batchrun_slice line = {text->data, 0};
    while (line.size < text->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    advance(text, line.size);
    take_line_end(head, text);
    return line;
}

/* Spreadsheets read `sep=;`, and add delimiters to it when they save the file again. */
static bool take_delimiter_line(survey *head, batchrun_slice line)
{
    const size_t size = strlen(CSV_DELIMITER_LINE);
    if (!slice_starts_with(line, CSV_DELIMITER_LINE) || line.size == size)
        return false;
    const char delimiter = line.data[size];
    advance(&line, size);
    if (!delimiter || delimiter == head->reader->dialect.quote ||
        !strchr(CSV_USUAL_DELIMITERS ":^~", delimiter) || !csv_is_blank(delimiter, line))
        return false;
    if (!head->reader->dialect.delimiter)
        memcpy(head->delimiters, (char[]){delimiter, 0}, 2);
    return true;
}

static bool is_blank(const survey *head, batchrun_slice line)
{
    for (const char *delimiter = head->delimiters; *delimiter; delimiter++)
        if (csv_is_blank(*delimiter, line))
            return true;
    return false;
}

static void skip_to_record(survey *head, batchrun_slice *text, bool at_top)
{
    for (batchrun_slice rest = *text; rest.size; *text = rest) {
        const batchrun_slice line = take_plain_line(head, &rest);
        if (!is_blank(head, line) && !csv_is_comment(&head->reader->dialect, line) &&
            !(at_top && take_delimiter_line(head, line)))
            return;
    }
    head->starved |= !head->ends_survey;
}

static reading read_as(survey *head, batchrun_slice text, char delimiter, bool spaced)
{
    const csv_state *const reader = head->reader;
    reading found = {.dialect = reader->dialect, .after = text};
    found.dialect.delimiter = delimiter;
    found.dialect.spaced = spaced;
    found.dialect.line_end = '\r';
    const bool whole = csv_take_line(reader, &found.dialect, &found.after, &found.line);
    found.after = text;
    advance(&found.after, found.line.size);
    found.dialect.line_end = take_line_end(head, &found.after);
    if (!text.size || (!whole && !head->ends_file))
        return found;
    for (batchrun_slice rest = found.line; rest.data;) {
        const csv_field field = csv_take_field(&found.dialect, &rest);
        found.spaced += found.fields && !field.quoted && slice_starts_with(field.text, " ");
        found.fields++;
        found.filled += field.text.size > 0;
        found.used = field.text.size ? found.fields : found.used;
        found.damaged |= field.damaged;
        if (reader->header && found.fields <= CSV_MOST_FIELDS)
            found.declared += columns_find(reader->rules, field.text) >= 0;
    }
    return found;
}

/* A header typed with a space after every delimiter says that the records are typed so too. */
static reading read_with(survey *head, batchrun_slice text, char delimiter)
{
    const reading plain = read_as(head, text, delimiter, false);
    const bool spaced = head->reader->header && plain.spaced && plain.spaced + 1 == plain.fields;
    return spaced ? read_as(head, text, delimiter, true) : plain;
}

static bool fits_columns(const csv_state *reader, const reading *line)
{
    const size_t count = reader->declared.count;
    return !reader->header && count &&
           (line->fields == count || (line->fields == count + 1 && line->used <= count));
}

/* Positive if `a` is the likelier. */
static int compare(const csv_state *reader, const reading *a, const reading *b)
{
    const size_t merits[][2] = {{a->fields > 0, b->fields > 0},
                                {a->declared, b->declared},
                                {fits_columns(reader, a), fits_columns(reader, b)},
                                {!a->damaged, !b->damaged},
                                {a->fields, b->fields}};
    for (size_t i = 0; i < COUNT_OF(merits); i++)
        if (merits[i][0] != merits[i][1])
            return merits[i][0] > merits[i][1] ? 1 : -1;
    return 0;
}

/* The next record of `text`, with the delimiter that suits it best. */
static reading read_record(survey *head, batchrun_slice text)
{
    skip_to_record(head, &text, false);
    reading best = read_with(head, text, head->delimiters[0]);
    for (const char *delimiter = head->delimiters + 1; *delimiter; delimiter++) {
        const reading other = read_with(head, text, *delimiter);
        const int order = compare(head->reader, &other, &best);
        if (order > 0)
            best = other;
        best.tied |= !order && best.fields > 1;
    }
    return best;
}

/* The first line that has all the declared columns, or else the one that comes nearest. */
static reading find_header(survey *head, reading first)
{
    reading best = first;
    reading next = first;
    for (int i = 1; i < HEADER_SEARCH && best.declared < head->reader->declared.count; i++) {
        next = read_record(head, next.after);
        if (!next.fields)
            break;
        if (next.declared > best.declared)
            best = next;
    }
    return best;
}

/* Whether `line` looks like the real header under the title `first`: wider, without gaps, not
 * starting with a number, and as wide as the record after it. */
static bool outranks(survey *head, const reading *first, const reading *line)
{
    const bool wider = line->used > first->fields || (first->used == 1 && line->used > 2);
    if (!wider || line->filled < line->used || strchr("+-.0123456789", line->line.data[0]))
        return false;
    return read_record(head, line->after).fields == line->fields;
}

/* The real header if the first line is a title; otherwise a reading without fields. */
static reading header_under_title(survey *head, const reading *first)
{
    reading next = *first;
    for (int i = 0; i < TITLE_SEARCH; i++) {
        next = read_record(head, next.after);
        if (!next.fields || outranks(head, first, &next))
            return next;
        if (first->used > 1 && next.fields == first->fields)
            break;
    }
    return (reading){0};
}

static size_t lines_before(const batchrun_chunk *start, const char *at)
{
    survey whole = {.ends_survey = true};
    size_t lines = 0;
    for (batchrun_slice text = {start->text.data, (size_t)(at - start->text.data)}; text.size;
         lines++)
        take_plain_line(&whole, &text);
    return lines;
}

static bool fail_title(batchrun_context *context, const batchrun_chunk *start, const reading *title,
                       const reading *header)
{
    csv_state *const self = context->state;
    const size_t lines = lines_before(start, header->line.data);
    return context->host->fail_at(
        context, title->line.data,
        arena_format(&self->file.pool, "set `skip_lines: %zu`, or declare `columns`", lines),
        "%s looks like a title above the header, since line %zu has %zu fields",
        value_quote(title->line).text, lines + 1, header->fields);
}

static survey start_survey(const csv_state *self, const batchrun_chunk *start)
{
    survey head = {self, start->text, start->last, start->last, .delimiters = CSV_USUAL_DELIMITERS};
    if (self->dialect.delimiter)
        memcpy(head.delimiters, (char[]){self->dialect.delimiter, 0}, 2);
    skip_marks(&head.rest);
    for (int64_t i = 0; i < self->skip_lines && head.rest.size; i++)
        take_plain_line(&head, &head.rest);
    if (head.rest.size > HEAD_LIMIT) {
        head.rest.size = HEAD_LIMIT;
        head.ends_file = false;
        head.ends_survey = true;
    }
    skip_to_record(&head, &head.rest, true);
    skip_marks(&head.rest);
    return head;
}

/* A wrong encoding is the cause to name, whatever else looks wrong. */
static bool validate(batchrun_context *context, const batchrun_chunk *start, const char *end)
{
    batchrun_chunk part = *start;
    batchrun_slice text;
    part.text.size = (size_t)(end - part.text.data);
    return text_input_validate(context, &part, &text);
}

static bool adopt(batchrun_context *context, const survey *head, const reading *line)
{
    csv_state *const self = context->state;
    const size_t declared = self->header ? 0 : self->declared.count;
    self->file.dialect = line->dialect;
    self->file.width = declared && !fits_columns(self, line) ? declared : line->fields;
    if (!self->file.width && !head->ends_file)
        return context->host->fail_at(context, head->rest.data,
                                      "look for a quote that is not closed",
                                      "the first record does not end within the limit of 1MiB");
    if (self->file.width > CSV_MOST_FIELDS)
        return context->host->fail_at(context, line->line.data, NULL,
                                      "this line has %zu fields, and the limit is %zu",
                                      self->file.width, CSV_MOST_FIELDS);
    if (line->tied && !declared)
        return context->host->fail_at(context, line->line.data, "set `delimiter`",
                                      "more than one delimiter would split %s into %zu fields",
                                      value_quote(line->line).text, line->fields);
    if (self->header && line->fields)
        return csv_name_from_header(context, line->line);
    csv_name_by_position(self, declared ? declared : line->fields);
    return true;
}

bool csv_read_head(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    const csv_state *const self = context->state;
    survey head = start_survey(self, start);
    reading line = read_record(&head, head.rest);
    reading lower = {0};
    if (self->header && self->declared.count)
        line = find_header(&head, line);
    else if (self->header && line.fields)
        lower = header_under_title(&head, &line);
    if (head.starved) {
        *size = BATCHRUN_MORE;
        return true;
    }
    *size = (size_t)((self->header ? line.after : head.rest).data - start->text.data);
    if (!validate(context, start, line.fields ? line.after.data : head.rest.data))
        return false;
    return lower.fields ? fail_title(context, start, &line, &lower) : adopt(context, &head, &line);
}
