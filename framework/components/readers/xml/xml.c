/* Reads each occurrence of an element as a record.
 *
 * expat is slow, and can only start at the top of a document. So frame, which runs in order, does
 * the least that finds the ends of records and follows the elements around them (place.h). That
 * place is the checkpoint, and lets each worker parse its chunk alone (parser.h). */
#include "base/memory.h"
#include "components/components.h"
#include "components/readers/xml/parser.h"

#include <xxhash.h>

#define MOST_DOCTYPE_BYTES (256 * KIB)

typedef struct {
    xml_plan plan;
    buffer doctype;
    xml_place place;
    xml_place chunk_start; /* of the one that is being framed */
    xml_survey survey;
    uint64_t checked_prolog; /* its hash; most files of one feed have the same */
} xml_reader_state;

typedef struct {
    xml_place start; /* of its chunk */
    xml_parser parser;
} xml_worker;

static const batchrun_option options[] = {
    TEXT_INPUT_FILE_OPTIONS,
    {"max_record", BATCHRUN_SIZE, offsetof(text_input, max_record), .fallback = "4MiB",
     .tuning = true, .least = 1,
     .help = "The longest record, or text between two tags outside one"},
    {"element", BATCHRUN_TEXT, offsetof(xml_plan, element), .required = true,
     .help = "The element that is a record: order, orders/order or /export/orders/order"},
    {"columns", BATCHRUN_PAIRS, offsetof(xml_plan, spelling.columns),
     .help = "Fields that every record gets, and their types; a nested one as customer.name"},
    {"repeated", BATCHRUN_TEXTS, offsetof(xml_plan, repeated),
     .help = "Fields that are a JSON array even where they occur once"},
    {"prefixes", BATCHRUN_BOOL, offsetof(xml_plan, prefixes), .fallback = "false",
     .help = "Keep namespace prefixes in the names of fields"},
    {"allow_empty", BATCHRUN_BOOL, offsetof(xml_plan, allow_empty), .fallback = "false",
     .tuning = true, .help = "Accept a document without the element, even if others repeat in it"},
    COLUMN_SPELLING_OPTIONS(offsetof(xml_plan, spelling)),
    {0},
};

static bool check_names(batchrun_context *context, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(names[i]) > XML_MOST_PATH_BYTES || strpbrk(names[i], "/@ "))
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "name attributes and elements alike, with a dot between levels: customer.id",
                "no field can be named \"%s\"", names[i]);
    return true;
}

/* A list is no text, so it is declared without a type. */
static bool check_columns(batchrun_context *context, xml_plan *plan)
{
    plan->rules = columns_check(context, &plan->spelling, &plan->schema);
    if (!plan->rules)
        return false;
    const size_t count = plan->schema.count;
    batchrun_column *const columns =
        context->host->allocate(context, (count + 1) * sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        columns[i] = plan->schema.columns[i];
        for (size_t k = 0; k < plan->repeated.count; k++)
            if (columns[i].type == BATCHRUN_COLUMN_TEXT &&
                !strcmp(columns[i].name, plan->repeated.items[k]))
                columns[i].type = BATCHRUN_COLUMN_ANY;
    }
    plan->schema.columns = columns;
    context->host->declare_schema(context, &plan->schema);
    return true;
}

static bool check(batchrun_context *context)
{
    xml_plan *const plan = context->state;
    /* A record is held by expat, as a tree and as values. */
    context->host->need_memory(context, MOST_DOCTYPE_BYTES,
                               2 * MIB + 3 * (size_t)plan->input.max_record);
    return xml_selector_parse(context, plan->element, &plan->selector) &&
           check_names(context, plan->spelling.columns.names, plan->spelling.columns.count) &&
           check_names(context, plan->repeated.items, plan->repeated.count) &&
           check_names(context, &plan->selector.names[plan->selector.count - 1].data, 1) &&
           check_columns(context, plan) && text_input_check(context);
}

static void set_bytes(buffer *to, batchrun_slice bytes)
{
    to->size = 0;
    buffer_add(to, bytes.data, bytes.size);
}

static bool open_reader(batchrun_context *context, batchrun_slice saved)
{
    xml_reader_state *const self = context->state;
    unpacker in = {.rest = saved};
    set_bytes(&self->doctype, unpack_bytes(&in));
    set_bytes(&self->place.open, unpack_bytes(&in));
    self->place.depth = unpack_number(&in);
    self->place.root_ended = unpack_number(&in);
    self->place.column = unpack_number(&in);
    self->survey.found = unpack_number(&in);
    set_bytes(&self->survey.sibling, unpack_bytes(&in));
    set_bytes(&self->survey.repeated, unpack_bytes(&in));
    self->survey.repeated_depth = unpack_number(&in);
    xml_place_copy(&self->chunk_start, &self->place);
    return !saved.size || (!in.damaged && xml_place_is_whole(&self->place)) ||
           context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                               "the xml reader's checkpoint is damaged");
}

/* This comes straight after a chunk is framed, so it is where the worker learns the chunk's start.
 */
static bool save(batchrun_context *context)
{
    xml_reader_state *const self = context->state;
    xml_worker *const worker = context->worker;
    if (worker)
        xml_place_copy(&worker->start, &self->chunk_start);
    xml_place_copy(&self->chunk_start, &self->place);
    buffer out = {0};
    pack_bytes(&out, buffer_slice(&self->doctype));
    pack_bytes(&out, buffer_slice(&self->place.open));
    pack_number(&out, self->place.depth);
    pack_number(&out, self->place.root_ended);
    pack_number(&out, self->place.column);
    pack_number(&out, self->survey.found);
    pack_bytes(&out, buffer_slice(&self->survey.sibling));
    pack_bytes(&out, buffer_slice(&self->survey.repeated));
    pack_number(&out, self->survey.repeated_depth);
    context->host->save(context, out.data, out.size);
    buffer_free(&out);
    return true;
}

static void start_document(xml_reader_state *self, batchrun_slice prolog)
{
    self->place = (xml_place){self->place.open, .column = xml_column_after(0, prolog)};
    self->place.open.size = self->survey.sibling.size = self->survey.repeated.size = 0;
    self->survey.found = false;
    xml_place_copy(&self->chunk_start, &self->place);
}

static bool begin(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    xml_reader_state *const self = context->state;
    const char *const end = start->text.data + start->text.size;
    xml_markup next = xml_next_markup(start->text.data, end);
    text_input_find_line_end(context, start);
    self->doctype.size = 0;
    for (; next.kind == XML_MARKUP_OTHER || next.kind == XML_MARKUP_DOCTYPE;
         next = xml_next_markup(next.end, end))
        if (next.kind == XML_MARKUP_DOCTYPE)
            set_bytes(&self->doctype,
                      (batchrun_slice){next.start, (size_t)(next.end - next.start)});
    *size = next.start    ? (size_t)(next.start - start->text.data)
            : start->last ? start->text.size
                          : BATCHRUN_MORE;
    if (*size == BATCHRUN_MORE)
        return true;
    const batchrun_slice prolog = {start->text.data, *size};
    if (self->doctype.size > MOST_DOCTYPE_BYTES)
        return context->host->fail_at(context, prolog.data, NULL,
                                      "the DOCTYPE is longer than 256KiB");
    start_document(self, prolog);
    const uint64_t hash = XXH3_64bits(prolog.data, prolog.size);
    if (hash != self->checked_prolog && !xml_parse_prolog(context, &self->plan, prolog))
        return false;
    self->checked_prolog = hash;
    return true;
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    xml_reader_state *const self = context->state;
    return xml_frame(&self->plan.selector, &self->place, &self->survey, text, limit);
}

/* Nothing is framed after a document's last chunk, so its worker may look at the survey. */
static bool check_found(batchrun_context *context, const batchrun_chunk *last)
{
    const xml_reader_state *const self = context->state;
    const buffer *const other = &self->survey.repeated;
    if (self->survey.found || !other->size || self->plan.allow_empty)
        return true;
    return context->host->fail(
        context, BATCHRUN_FATAL, "correct `element`, or set `allow_empty` if it is right",
        "%s: the element \"%s\" never occurs, but \"%.*s\" repeats", last->file, self->plan.element,
        (int)size_min(other->size, XML_MOST_PATH_BYTES), other->data);
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const xml_reader_state *const self = context->state;
    xml_worker *const worker = context->worker;
    return xml_parse_chunk(&worker->parser, context, chunk, buffer_slice(&self->doctype),
                           &worker->start) &&
           (!chunk->last || check_found(context, chunk));
}

static void stop(batchrun_context *context)
{
    xml_worker *const worker = context->worker;
    buffer_free(&worker->start.open);
    xml_parser_free(&worker->parser);
}

static void close_reader(batchrun_context *context)
{
    xml_reader_state *const self = context->state;
    buffer_free(&self->doctype);
    buffer_free(&self->place.open);
    buffer_free(&self->chunk_start.open);
    buffer_free(&self->survey.sibling);
    buffer_free(&self->survey.repeated);
}

const batchrun_component xml_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "xml",
    .help = "Reads each occurrence of an XML element as a record",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(xml_reader_state),
    .worker_size = sizeof(xml_worker),
    .check = check,
    .open = open_reader,
    .save = save,
    .stop = stop,
    .close = close_reader,
    .begin = begin,
    .frame = frame,
    .parse = parse,
};
