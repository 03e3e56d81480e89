#include "components/command/record_lines.h"

#include "components/failure.h"
#include "components/records/sole_field.h"
#include "components/records/value.h"

#define FIELD_HINT "name one with `field`, or send them all with format: jsonl"

const char *const line_format_names[] = {"auto", "lines", "jsonl", NULL};

/* The choice rests on the schema alone, so that every chunk is sent alike. */
static const char *only_column(const batchrun_schema *schema)
{
    const char *only = NULL;
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->columns[i].hidden)
            continue;
        if (only)
            return NULL;
        only = schema->columns[i].name;
    }
    return schema->others == BATCHRUN_OTHERS_NONE ? only : NULL;
}

bool record_lines_check(batchrun_context *context, record_lines *self)
{
    if (self->format == LINE_FORMAT_JSON)
        return !self->field ||
               context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "leave it out, and choose fields with the processor `select`",
                                   "`field` does not go with format: jsonl");
    if (!self->field)
        self->field = only_column(context->schema);
    if (self->format == LINE_FORMAT_AUTO)
        self->format = self->field ? LINE_FORMAT_PLAIN : LINE_FORMAT_JSON;
    return self->format == LINE_FORMAT_JSON || sole_field_check(context, self->field, FIELD_HINT);
}

static bool add_objects(batchrun_context *context, line_gatherer *lines, batchrun_batch *batch)
{
    if (!json_encoder_prepare(&lines->encoder, context, batch, (batchrun_list){0}))
        return true;
    for (size_t i = 0; i < batch->count; i++) {
        if (!component_may_add(context, &lines->text))
            return false;
        json_encode_record(&lines->encoder, i, &lines->text);
        buffer_add(&lines->text, "\n", 1);
    }
    lines->count += batch->count;
    return true;
}

static void add_values(batchrun_context *context, line_gatherer *lines, batchrun_batch *batch,
                       const batchrun_value *values)
{
    for (size_t i = 0; i < batch->count; i++) {
        value_spelling room;
        const batchrun_slice text = value_text(&values[i], &room);
        if (text.size && memchr(text.data, '\n', text.size)) {
            fields_reject(context, batch, i, "send the records with format: jsonl",
                          "%s holds a line feed, so it would arrive as several records",
                          value_quote(text).text);
            continue;
        }
        buffer_add(&lines->text, text.data, text.size);
        buffer_add(&lines->text, "\n", 1);
        lines->count++;
    }
}

bool record_lines_add(batchrun_context *context, const record_lines *self, line_gatherer *lines,
                      batchrun_batch *batch)
{
    const batchrun_value *values = NULL;
    if (self->format == LINE_FORMAT_JSON)
        return add_objects(context, lines, batch);
    if (!sole_field_pick(context, &lines->picker, batch, &self->field, FIELD_HINT, &values))
        return false;
    if (values)
        add_values(context, lines, batch, values);
    return true;
}

void record_lines_clear(line_gatherer *lines)
{
    lines->text.size = 0;
    lines->count = 0;
}

void record_lines_free(line_gatherer *lines)
{
    buffer_free(&lines->text);
    json_encoder_free(&lines->encoder);
    fields_free_picker(&lines->picker);
}
