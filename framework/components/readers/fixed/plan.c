#include "components/readers/fixed/plan.h"

#include "components/records/fields.h"
#include "components/records/value.h"

#include <string.h>

#define MOST_COLUMNS 10000
#define REFUSE(context, hint, ...)                                                                 \
    (context)->host->fail(context, BATCHRUN_BAD_OPTION, hint, __VA_ARGS__)

static void unset_if_empty(const char **option)
{
    if (*option && !**option)
        *option = NULL;
}

static batchrun_value padded_value(batchrun_context *context, const char *text)
{
    const size_t size = strlen(text);
    char *const copy = context->host->allocate(context, size + BATCHRUN_PADDING);
    return value_of_text(BATCHRUN_VALUE_TEXT, memcpy(copy, text, size), size);
}

/* Plain `columns` are one layout that every line has. */
static bool choose_layouts(batchrun_context *context, fixed_plan *plan)
{
    plan->layouts = plan->given_layouts.items;
    plan->layout_count = plan->given_layouts.count;
    if (!plan->layout_count == !plan->spelling.columns.count)
        return REFUSE(context, "as in columns: {isin: 1-12, quantity: 13-15 int}",
                      "the fixed reader needs either `columns` or `layouts`");
    plan->names_layout = plan->layout_count && !fixed_spans_lines(plan);
    if (plan->layout_count)
        return true;
    if (fixed_spans_lines(plan))
        return REFUSE(context, "give each kind of line a prefix and columns under `layouts`",
                      "records that span lines need `layouts`");
    plan->layouts = context->host->allocate(context, sizeof *plan->layouts);
    *plan->layouts = (fixed_layout){.name = "", .spellings = plan->spelling.columns};
    plan->layout_count = 1;
    return true;
}

static bool check_layout(batchrun_context *context, const fixed_plan *plan, fixed_layout *layout)
{
    unset_if_empty(&layout->delimiter);
    layout->prefix = layout->prefix ?: "";
    layout->prefix_size = strlen(layout->prefix);
    for (const fixed_layout *other = plan->layouts; other < layout; other++)
        if (!strcmp(other->prefix, layout->prefix))
            return REFUSE(context, NULL, "layouts \"%s\" and \"%s\" have the same prefix",
                          other->name, layout->name);
    if (layout->repeats && !fixed_spans_lines(plan))
        return REFUSE(context, "set `first_line` or `last_line`",
                      "layout \"%s\" repeats, but each record is one line", layout->name);
    layout->label = padded_value(context, layout->name);
    return true;
}

static bool read_columns(batchrun_context *context, fixed_plan *plan, fixed_layout *layout)
{
    const size_t count = layout->spellings.count;
    const char **const types = context->host->allocate(context, (count + 1) * sizeof *types);
    layout->columns = context->host->allocate(context, (count + 1) * sizeof *layout->columns);
    for (size_t i = 0; i < count; i++) {
        fixed_column *const column = &layout->columns[i];
        *column = (fixed_column){.name = layout->spellings.names[i], .field = i};
        column->key = padded_value(context, column->name);
        if (!position_parse(context, column->name, layout->spellings.values[i], &column->range,
                            &types[i]))
            return false;
        const bool open = column->range.end == POSITION_OPEN;
        const uint32_t last = open ? column->range.start : column->range.end;
        layout->open |= open;
        layout->width = last > layout->width ? last : layout->width;
    }
    plan->width = layout->width > plan->width ? layout->width : plan->width;

    /* The rules of any layout serve all, since they differ only in names. */
    column_options typed = plan->spelling;
    typed.columns = (batchrun_pairs){layout->spellings.names, types, count};
    batchrun_schema schema;
    plan->rules = columns_check(context, &typed, &schema);
    for (size_t i = 0; plan->rules && i < count; i++)
        layout->columns[i].type = schema.columns[i].type;
    return plan->rules;
}

/* Layouts share a field if they are alternatives, and agree on its type. */
static bool add_field(batchrun_context *context, fixed_plan *plan, batchrun_column *fields,
                      batchrun_column wanted, size_t *index)
{
    const batchrun_column *const known = fields_find_column(&plan->schema, wanted.name);
    *index = known ? (size_t)(known - fields) : plan->schema.count++;
    if (!known)
        fields[*index] = wanted;
    else if (fixed_spans_lines(plan))
        return REFUSE(context, "rename one", "two lines of a record have a field \"%s\"",
                      wanted.name);
    else if (plan->names_layout && !*index)
        return REFUSE(context, "rename the column, or set `layout_field`",
                      "\"%s\" is the field that names each record's layout", wanted.name);
    else if (known->type != wanted.type)
        return REFUSE(context, "give both the same type, or rename one",
                      "column \"%s\" has different types in two layouts", wanted.name);
    return true;
}

static bool add_fields(batchrun_context *context, fixed_plan *plan, batchrun_column *fields,
                       fixed_layout *layout)
{
    if (layout->repeats)
        return add_field(context, plan, fields, (batchrun_column){.name = layout->name},
                         &layout->list_field);
    for (size_t i = 0; i < layout->spellings.count; i++) {
        fixed_column *const column = &layout->columns[i];
        const batchrun_column wanted = {.name = column->name, .type = column->type};
        if (!add_field(context, plan, fields, wanted, &column->field))
            return false;
    }
    return true;
}

bool fixed_plan_make(batchrun_context *context, fixed_plan *plan)
{
    unset_if_empty(&plan->comment);
    unset_if_empty(&plan->first_line);
    unset_if_empty(&plan->last_line);
    if (!choose_layouts(context, plan))
        return false;
    size_t columns = 0;
    for (size_t i = 0; i < plan->layout_count; i++)
        columns += plan->layouts[i].spellings.count;
    if (columns > MOST_COLUMNS)
        return REFUSE(context, NULL, "there can be %d columns at most", MOST_COLUMNS);

    batchrun_column *const fields =
        context->host->allocate(context, (1 + plan->layout_count + columns) * sizeof *fields);
    plan->schema = (batchrun_schema){fields, plan->names_layout, .others = BATCHRUN_OTHERS_NONE};
    fields[0] = (batchrun_column){.name = plan->layout_field, .type = BATCHRUN_COLUMN_TEXT};
    for (size_t i = 0; i < plan->layout_count; i++) {
        fixed_layout *const layout = &plan->layouts[i];
        if (!check_layout(context, plan, layout) || !read_columns(context, plan, layout) ||
            !add_fields(context, plan, fields, layout))
            return false;
    }
    if (!plan->schema.count)
        return REFUSE(context, NULL, "no layout has `columns`");
    context->host->declare_schema(context, &plan->schema);
    return true;
}
