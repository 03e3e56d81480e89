/* What the readers `jsonl` and `json` have in common. The state of each starts with a json_input,
 * and its worker with a json_batcher. */
#pragma once

#include "components/json/batcher.h"
#include "components/readers/text_input.h"

typedef struct {
    text_input text;
    column_options columns;
    json_plan plan;
} json_input;

/* clang-format off */
#define JSON_INPUT_OPTIONS                                                                         \
    TEXT_INPUT_OPTIONS,                                                                            \
    {"columns", BATCHRUN_PAIRS, offsetof(json_input, columns.columns),                             \
     .help = "Keys, or paths such as user.name, with their types; other keys pass through"},       \
    COLUMN_SPELLING_OPTIONS(offsetof(json_input, columns))
/* clang-format on */

static inline bool json_input_check(batchrun_context *context)
{
    json_input *const self = context->state;
    context->host->need_memory(context, 0, JSON_BATCHER_MEMORY);
    return text_input_check(context) && json_plan_check(context, &self->plan, &self->columns);
}

static inline void json_input_stop(batchrun_context *context)
{
    json_batcher_free(context->worker);
}
