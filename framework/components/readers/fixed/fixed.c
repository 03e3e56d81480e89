/* Reads lines whose columns stand at fixed positions. */
#include "base/memory.h"
#include "base/slice.h"
#include "components/components.h"
#include "components/readers/fixed/gather.h"
#include "components/records/characters.h"

typedef struct {
    batch_builder table;
    buffer starts;
    fixed_gatherer gatherer;
} fixed_worker;

static const batchrun_option layout_options[] = {
    {"name", BATCHRUN_TEXT, offsetof(fixed_layout, name), .required = true,
     .help = "What this kind of line is called"},
    {"prefix", BATCHRUN_TEXT, offsetof(fixed_layout, prefix),
     .help = "What such a line starts with; without it, the layout takes all other lines"},
    {"columns", BATCHRUN_PAIRS, offsetof(fixed_layout, spellings),
     .help = "Each column's range in the whole line, prefix included, and its type"},
    {"delimiter", BATCHRUN_TEXT, offsetof(fixed_layout, delimiter),
     .help = "Count positions in fields that this text separates, not in characters"},
    {"repeats", BATCHRUN_BOOL, offsetof(fixed_layout, repeats), .fallback = "false",
     .help = "A record may have many such lines; they make a JSON array under the layout's name"},
    {0},
};

static const batchrun_option options[] = {
    TEXT_INPUT_OPTIONS,
    {"columns", BATCHRUN_PAIRS, offsetof(fixed_plan, spelling.columns),
     .help = "Each column's range and perhaps its type: 1-12, 13-15 int, or 21- for the rest"},
    {"layouts", BATCHRUN_GROUPS, offsetof(fixed_plan, given_layouts), .members = layout_options,
     .member_size = sizeof(fixed_layout),
     .help = "In place of columns: several kinds of line, told apart by their prefix"},
    {"layout_field", BATCHRUN_TEXT, offsetof(fixed_plan, layout_field), .fallback = "layout",
     .help = "The field that gets the name of a one-line record's layout"},
    {"first_line", BATCHRUN_TEXT, offsetof(fixed_plan, first_line),
     .help = "Records span lines, and each starts at a line with this prefix"},
    {"last_line", BATCHRUN_TEXT, offsetof(fixed_plan, last_line),
     .help = "Records span lines, and each ends at a line with this prefix"},
    {"strict", BATCHRUN_BOOL, offsetof(fixed_plan, strict), .fallback = "false",
     .help = "Every short line is a bad record, even if it may only lack trailing spaces"},
    {"skip_lines", BATCHRUN_INT, offsetof(fixed_plan, skip_lines), .fallback = "0",
     .help = "Lines to pass over at the start of each file"},
    {"comment", BATCHRUN_TEXT, offsetof(fixed_plan, comment),
     .help = "Pass over lines that start with this"},
    COLUMN_SPELLING_OPTIONS(offsetof(fixed_plan, spelling)),
    {0},
};

static bool check(batchrun_context *context)
{
    context->host->need_memory(context, 0, MIB);
    return fixed_plan_make(context, context->state) && text_input_check(context);
}

static bool begin(batchrun_context *context, const batchrun_chunk *start, size_t *size)
{
    const fixed_plan *const plan = context->state;
    size_t left = (size_t)plan->skip_lines;
    *size = left ? text_input_frame_lines(context, start->text, &left) : 0;
    if (left)
        *size = start->last ? start->text.size : BATCHRUN_MORE;
    if (*size == BATCHRUN_MORE || (start->text.size < 3 && !start->last)) {
        *size = BATCHRUN_MORE;
        return true;
    }
    /* A byte order mark would hide the first line's prefix from frame. */
    if (!*size && slice_mark_size(start->text))
        *size = 3;
    batchrun_chunk head = *start;
    head.text.size = *size;
    return text_input_validate(context, &head, &head.text) &&
           (!left || head.line_feeds || !fixed_has_return(head.text) ||
            context->host->fail_at(context, head.text.data, FIXED_RETURN_HINT,
                                   FIXED_RETURN_REASON));
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    const fixed_plan *const plan = context->state;
    if (!fixed_spans_lines(plan) && !*limit)
        return text_input_frame_lines(context, text, limit);
    fixed_cursor lines = {text.data, text.data + text.size, false};
    for (fixed_record record; fixed_next_record(plan, &lines, &record);)
        if (*limit && !--*limit)
            break;
    return (size_t)(lines.at - text.data);
}

static bool add_record(fixed_worker *self, fixed_cutter *cutter, const fixed_record *record)
{
    const fixed_plan *const plan = cutter->plan;
    const size_t stride = self->table.capacity;
    batchrun_value *const row = builder_next(&self->table, record->text);
    cutter->origin = &self->table.origins[self->table.batch.count];
    for (size_t i = 0; plan->given_layouts.count && i < plan->schema.count; i++)
        row[i * stride] = (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
    if (fixed_spans_lines(plan))
        return fixed_gather(&self->gatherer, cutter, record, row, stride);
    const fixed_layout *const layout = fixed_layout_of(plan, record->text);
    if (!layout)
        return fixed_reject_unknown(cutter, record->text);
    if (plan->names_layout)
        row[0] = layout->label;
    return fixed_cut(cutter, layout, record->text, row, stride);
}

static bool emit_table(batchrun_context *context, batchrun_batch *batch)
{
    const fixed_plan *const plan = context->state;
    for (size_t i = plan->names_layout; i < batch->field_count; i++)
        columns_convert(context, plan->rules, batch, i, plan->schema.columns[i].type);
    batchrun_batch whole = *batch;
    batch->count = 0;
    return !whole.count || context->host->emit(context, &whole);
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const fixed_plan *const plan = context->state;
    fixed_worker *const self = context->worker;
    batchrun_batch *const batch = &self->table.batch;
    batchrun_slice text;
    if (!text_input_validate(context, chunk, &text))
        return false;
    builder_reset(&self->table, plan->schema.count);
    for (size_t i = 0; i < batch->field_count; i++)
        batch->fields[i].name = plan->schema.columns[i].name;
    fixed_cutter cutter = {
        context, plan, .ascii = characters_are_ascii(text), .no_returns = !fixed_has_return(text),
        .starts = (void *)buffer_reserve(&self->starts, (plan->width + 1) * sizeof(uint32_t))};
    fixed_cursor lines = {text.data, text.data + text.size, true};
    for (fixed_record record; fixed_next_record(plan, &lines, &record);) {
        /* With no first line to go by, this could be any number of records. */
        if (record.flaw == FIXED_LACKS_LAST && !plan->first_line)
            return emit_table(context, batch) &&
                   context->host->fail_at(context, record.text.data,
                                          "see whether the file is whole, and `last_line` is right",
                                          "the file ends before a line that starts with \"%s\"",
                                          plan->last_line);
        batch->count += add_record(self, &cutter, &record);
        if (batch->count == self->table.capacity && !emit_table(context, batch))
            return false;
    }
    return emit_table(context, batch);
}

static void stop(batchrun_context *context)
{
    fixed_worker *const self = context->worker;
    builder_free(&self->table);
    buffer_free(&self->starts);
    fixed_gatherer_free(&self->gatherer);
}

const batchrun_component fixed_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "fixed",
    .help = "Reads lines whose columns stand at fixed positions",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(fixed_plan),
    .worker_size = sizeof(fixed_worker),
    .check = check,
    .stop = stop,
    .begin = begin,
    .frame = frame,
    .parse = parse,
};
