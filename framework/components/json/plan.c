#include "components/json/plan.h"

#include "components/records/fields.h"

static bool is_path(const char *name)
{
    return strchr(name, '.');
}

bool json_plan_check(batchrun_context *context, json_plan *plan, const column_options *options)
{
    plan->rules = columns_check(context, options, &plan->schema);
    if (!plan->rules)
        return false;
    plan->has_nulls = options->nulls.count;
    batchrun_column *const columns =
        context->host->allocate(context, plan->schema.count * sizeof *columns);
    for (size_t i = 0; i < plan->schema.count; i++) {
        columns[i] = plan->schema.columns[i];
        columns[i].hidden = is_path(columns[i].name);
    }
    plan->schema.columns = columns;
    context->host->declare_schema(context, &plan->schema);
    return true;
}

static void add_if_path(batchrun_context *context, json_plan *plan, const char *name)
{
    if (!is_path(name))
        return;
    for (size_t i = 0; i < plan->nested_count; i++)
        if (!strcmp(plan->nested[i].name, name))
            return;
    const batchrun_column *const column = fields_find_column(&plan->schema, name);
    const json_path path = json_path_of_name(context, name);
    plan->nested[plan->nested_count++] = (json_nested_field){
        .name = name,
        .root = path.steps[0].key,
        .rest = {path.steps + 1, path.count - 1},
        .type = column ? column->type : BATCHRUN_COLUMN_ANY,
        .declared = column,
    };
}

void json_plan_open(batchrun_context *context, json_plan *plan)
{
    const batchrun_list wanted = context->host->wanted_fields(context);
    plan->nested_count = 0;
    plan->nested = context->host->allocate(context, (plan->schema.count + wanted.count) *
                                                        sizeof *plan->nested);
    for (size_t i = 0; i < plan->schema.count; i++)
        add_if_path(context, plan, plan->schema.columns[i].name);
    for (size_t i = 0; i < wanted.count; i++)
        add_if_path(context, plan, wanted.items[i]);
}
