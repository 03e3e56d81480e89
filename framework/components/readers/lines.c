/* Reads each line as a record with one field, `line`. */
#include "components/components.h"
#include "components/readers/text_input.h"
#include "components/records/span.h"

static const batchrun_option options[] = {TEXT_INPUT_OPTIONS, {0}};

static bool check(batchrun_context *context)
{
    static const batchrun_column line = {.name = "line", .type = BATCHRUN_COLUMN_TEXT};
    context->host->declare_schema(context,
                                  &(batchrun_schema){&line, 1, .others = BATCHRUN_OTHERS_NONE});
    return text_input_check(context);
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    batchrun_slice text;
    if (!text_input_validate(context, chunk, &text))
        return false;
    if (!context->spans_wanted)
        return span_split(context, &span_lines, text, "line", context->host->emit);
    const bool unended = chunk->last && text.size && text.data[text.size - 1] != '\n';
    return context->host->emit(
        context, &(batchrun_batch){.count = chunk->line_feeds + unended, .span = text});
}

const batchrun_component lines_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "lines",
    .help = "Reads each line of text as a record with one field, `line`",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(text_input),
    .check = check,
    .frame = text_input_frame_lines,
    .parse = parse,
};
