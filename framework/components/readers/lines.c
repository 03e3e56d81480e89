/* Reads each line as a record with one field, `line`. */
#include "components/components.h"
#include "components/readers/text_input.h"

#include <string.h>

#define BATCH_SIZE 1024

static const batchrun_option options[] = {TEXT_INPUT_OPTIONS, {0}};

static bool check(batchrun_context *context)
{
    static const batchrun_column line = {.name = "line", .type = BATCHRUN_COLUMN_TEXT};
    context->host->declare_schema(context, &(batchrun_schema){&line, 1, BATCHRUN_OTHERS_NONE});
    return text_input_check(context);
}

static bool emit_lines(batchrun_context *context, batchrun_slice text)
{
    batchrun_value values[BATCH_SIZE];
    batchrun_origin origins[BATCH_SIZE];
    const char *const end = text.data + text.size;
    for (const char *at = text.data; at < end;) {
        size_t count = 0;
        for (; at < end && count < BATCH_SIZE; count++) {
            const char *const line_feed = memchr(at, '\n', (size_t)(end - at));
            size_t size = (size_t)((line_feed ? line_feed : end) - at);
            size -= line_feed && size && at[size - 1] == '\r';
            values[count] =
                (batchrun_value){.text = at, .size = (uint32_t)size, .kind = BATCHRUN_VALUE_TEXT};
            origins[count] = (batchrun_origin){.text = at, .size = (uint32_t)size};
            at = line_feed ? line_feed + 1 : end;
        }
        batchrun_field field = {.name = "line", .values = values};
        batchrun_batch batch = {
            .count = count, .field_count = 1, .fields = &field, .origins = origins};
        if (!context->host->emit(context, &batch))
            return false;
    }
    return true;
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    batchrun_slice text;
    if (!text_input_validate(context, chunk, &text))
        return false;
    if (!context->spans_wanted)
        return emit_lines(context, text);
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
