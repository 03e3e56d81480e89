/* batchrun preview: shows the first records that a step's writer would get. */

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/format.h"
#include "cli/signals.h"
#include "components/json/encoder.h"
#include "components/records/span.h"
#include "components/records/value.h"
#include "engine/job.h"

#define USUAL_COUNT 10
#define WIDEST_CELL 60

typedef struct {
    size_t row, column;
    const char *text;
} cell;

/* How much has been gathered. */
typedef struct {
    size_t rows, cells, json;
} extent;

typedef struct {
    arena *pool;
    size_t wanted, rows;
    buffer names; /* of the columns, in the order in which they were met */
    buffer cells;
    buffer json;
    json_encoder encoder;
    extent kept;
    bool failed; /* what came after `kept` is still shown, unless the chunk is tried again */
} gathering;

static size_t column_count(const gathering *self)
{
    return self->names.size / sizeof(char *);
}

static size_t column_for(gathering *self, const char *name)
{
    const char *const shown = format_harmless(self->pool, name);
    for (size_t i = 0; i < column_count(self); i++)
        if (!strcmp(((const char **)self->names.data)[i], shown))
            return i;
    buffer_add(&self->names, (const void *)&shown, sizeof shown);
    return column_count(self) - 1;
}

static const char *cell_text(arena *pool, const batchrun_value *value)
{
    value_spelling room;
    const batchrun_slice text = value_text(value, &room);
    if (value->kind == BATCHRUN_VALUE_NULL)
        return "NULL";
    const char *const whole =
        format_harmless(pool, arena_copy(pool, text.data, size_min(text.size, 4 * KIB)));
    return format_width(whole) <= WIDEST_CELL
               ? whole
               : arena_format(pool, "%s...", format_clip(pool, whole, WIDEST_CELL - 3));
}

static bool gather(batchrun_context *context, batchrun_batch *batch)
{
    gathering *const self = context->state;
    if (self->failed) {
        self->rows = self->kept.rows;
        self->cells.size = self->kept.cells;
        self->json.size = self->kept.json;
        self->failed = false;
    }
    const size_t count = size_min(batch->count, self->wanted - self->rows);
    for (size_t f = 0; f < batch->field_count; f++) {
        const batchrun_field *const field = &batch->fields[f];
        const size_t column = field->hidden ? 0 : column_for(self, field->name);
        for (size_t i = 0; !field->hidden && i < count; i++)
            buffer_add(&self->cells,
                       &(cell){self->rows + i, column, cell_text(self->pool, &field->values[i])},
                       sizeof(cell));
    }
    const bool encodes = json_encoder_prepare(&self->encoder, context, batch, (batchrun_list){0});
    for (size_t i = 0; encodes && i < count; i++) {
        buffer_add(&self->json, ",\n", self->rows + i ? 2 : 0);
        json_encode_record(&self->encoder, i, &self->json);
    }
    self->rows += count;
    return true;
}

static bool gather_bytes(batchrun_context *context, batchrun_batch *batch)
{
    const gathering *const self = context->state;
    buffer room = {0};
    for (size_t i = 0; i < size_min(batch->count, self->wanted - self->rows); i++) {
        batchrun_value *const value = &batch->fields[0].values[i];
        const batchrun_slice text =
            text_mend_utf8(CPU_PORTABLE, (batchrun_slice){value->text, value->size}, &room);
        *value = value_of_text(BATCHRUN_VALUE_TEXT, arena_copy(self->pool, text.data, text.size),
                               text.size);
    }
    buffer_free(&room);
    return gather(context, batch);
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    if (!batch->span.size)
        return gather(context, batch);
    const span_format format = span_format_for(context->schema->delimiter);
    return span_split(context, &format, batch->span, "record", gather_bytes);
}

/* Bad records are weighed before a chunk is settled, so none among those shown goes unreported. */
static bool end_if_enough(batchrun_context *context, bool kept)
{
    gathering *const self = context->state;
    self->failed = !kept;
    if (kept)
        self->kept = (extent){self->rows, self->cells.size, self->json.size};
    return !kept || self->rows < self->wanted ||
           context->host->fail(context, BATCHRUN_STOPPED, NULL, "enough");
}

static const batchrun_component preview_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "preview",
    .flags = BATCHRUN_TAKES_BYTES,
    .process = process,
    .settle = end_if_enough,
};

static void print_row(output *out, const char *const *texts, const size_t *widths, size_t count)
{
    buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        const char *const text = texts[i] ?: "";
        const size_t gap = i + 1 < count ? widths[i] - format_width(text) + 2 : 0;
        buffer_add_text(&line, text);
        memset(buffer_reserve(&line, gap), ' ', gap);
        line.size += gap;
    }
    buffer_add(&line, "\n", sizeof "\n");
    output_raw(out, line.data);
    buffer_free(&line);
}

static void print_table(const gathering *self, output *out)
{
    const size_t count = column_count(self);
    const char **const grid = ARENA_NEW(self->pool, const char *, (self->rows + 1) * count);
    size_t *const widths = ARENA_NEW(self->pool, size_t, count);
    for (size_t i = 0; i < count; i++)
        grid[i] = ((const char **)self->names.data)[i];
    const cell *const cells = (const cell *)self->cells.data;
    for (size_t i = 0; i < self->cells.size / sizeof *cells; i++)
        grid[(cells[i].row + 1) * count + cells[i].column] = cells[i].text;
    for (size_t i = 0; i < (self->rows + 1) * count; i++)
        widths[i % count] = size_max(widths[i % count], grid[i] ? format_width(grid[i]) : 0);
    for (size_t row = 0; count && row <= self->rows; row++)
        print_row(out, grid + row * count, widths, count);
}

static exit_code perform(invocation *call)
{
    param_values params = NULL;
    if (!command_resolve(call, command_origin(call), &params))
        return EXIT_USAGE;
    gathering records = {.pool = &call->pool, .wanted = call->given.count ?: USUAL_COUNT};
    display screen = display_for(call->job->name, call->given.verbosity);
    screen.bar = screen.summaries = false;
    const job_request request = {.job = call->job,
                                 .params = params,
                                 .state = command_state_path(call),
                                 .stop = signals_catch_stop(),
                                 .listener = display_listener(&screen)};
    const component_plan writer = {
        .descriptor = &preview_writer, .state = &records, .complete = true, .starts_branch = true};
    error err;
    const bool ok = job_preview(&request, call->given.step, &writer, records.wanted, &err);
    if (call->given.json)
        output_raw(&call->out,
                   arena_format(&call->pool, "[%s]\n",
                                arena_copy(&call->pool, records.json.data, records.json.size)));
    else
        print_table(&records, &call->out);
    buffer_free(&records.names);
    buffer_free(&records.cells);
    buffer_free(&records.json);
    json_encoder_free(&records.encoder);
    return ok ? EXIT_DONE : command_fail(&err);
}

const command preview_command = {
    .name = "preview",
    .operands = "FILE JOB [name=value ...] [--step NAME] [--count N]",
    .help = "Show the first records after the processors; write nothing",
    .job = JOB_REQUIRED,
    .takes_settings = true,
    .perform = perform,
};
