/* Names that come from the records are taken only in a chunk's turn, so they are those of the first
 * record in source order whichever worker is ahead. A flag that is set was set by this chunk or an
 * earlier one, so whoever sees it need not wait. */
#include "components/records/layout.h"

#include "base/arena.h"

struct layout_state {
    atomic_bool settled; /* the layout's names are final */
    atomic_bool has_fallback;
    batchrun_list fallback; /* the names of the first empty batch */
    arena pool;             /* used only after check, since close may not follow that */
};

/* `names` has room for all the schema's columns. */
static batchrun_list visible_columns(const batchrun_schema *schema, const char **names)
{
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++)
        if (!schema->columns[i].hidden)
            names[count++] = schema->columns[i].name;
    return (batchrun_list){names, count};
}

static batchrun_list visible_fields(arena *pool, const batchrun_batch *batch)
{
    const char **const names = ARENA_NEW(pool, const char *, batch->field_count);
    size_t count = 0;
    for (size_t i = 0; i < batch->field_count; i++)
        if (!batch->fields[i].hidden)
            names[count++] = arena_text(pool, batch->fields[i].name);
    return (batchrun_list){names, count};
}

static bool check_asked(batchrun_context *context, batchrun_list asked)
{
    for (size_t i = 0; i < asked.count; i++) {
        if (!fields_check_name(context, asked.items[i]))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(asked.items[earlier], asked.items[i]) == 0)
                return context->host->fail(context, BATCHRUN_BAD_OPTION, "remove one of them",
                                           "`fields` names \"%s\" twice", asked.items[i]);
    }
    return true;
}

bool layout_check(batchrun_context *context, layout *table)
{
    const batchrun_schema *const schema = context->schema;
    table->state = context->host->allocate(context, sizeof *table->state);
    table->names = table->asked;
    if (!table->asked.count && schema->others == BATCHRUN_OTHERS_NONE)
        table->names = visible_columns(
            schema, context->host->allocate(context, schema->count * sizeof(const char *)));
    table->state->settled = table->names.count > 0;
    return check_asked(context, table->asked);
}

static void pack_names(buffer *out, batchrun_list names)
{
    pack_number(out, names.count);
    for (size_t i = 0; i < names.count; i++)
        pack_text(out, names.items[i]);
}

static batchrun_list unpack_names(arena *pool, unpacker *saved)
{
    const size_t count = unpack_count(saved);
    const char **const names = ARENA_NEW(pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = arena_text(pool, unpack_text(saved));
    return (batchrun_list){names, count};
}

void layout_open(layout *table, unpacker *saved)
{
    struct layout_state *const state = table->state;
    if (!saved->rest.size)
        return;
    const batchrun_list names = unpack_names(&state->pool, saved);
    state->fallback = unpack_names(&state->pool, saved);
    state->has_fallback = state->fallback.count > 0;
    if (names.count) {
        table->names = names;
        state->settled = true;
    }
}

void layout_save(const layout *table, buffer *out)
{
    pack_names(out, table->names);
    pack_names(out, table->state->fallback);
}

static void learn_names(batchrun_context *context, layout *table, const batchrun_batch *batch)
{
    struct layout_state *const state = table->state;
    atomic_bool *const known = batch->count ? &state->settled : &state->has_fallback;
    if (*known || !fields_count_visible(batch))
        return;
    context->host->await_turn(context);
    if (*known)
        return;
    *(batch->count ? &table->names : &state->fallback) = visible_fields(&state->pool, batch);
    *known = true;
}

batchrun_value *const *layout_pick(batchrun_context *context, layout *table, field_picker *picker,
                                   batchrun_batch *batch)
{
    if (!table->state->settled)
        learn_names(context, table, batch);
    if (!batch->count)
        return NULL;
    if (table->asked.count)
        return fields_pick(context, picker, batch, table->names, false);
    /* A record with no fields settles nothing, and fares by whether an earlier one did. */
    if (!table->state->settled)
        context->host->await_turn(context);
    if (table->state->settled)
        return fields_pick_within(context, picker, batch, table->names);
    for (size_t i = 0; i < batch->count; i++)
        fields_reject(context, batch, i, "list the fields to write in the writer's `fields`",
                      "the first record has no fields, so the columns are not known");
    return NULL;
}

void layout_finish(batchrun_context *context, layout *table)
{
    struct layout_state *const state = table->state;
    if (state->settled)
        return;
    const batchrun_schema *const schema = context->schema;
    table->names =
        state->has_fallback
            ? state->fallback
            : visible_columns(schema, ARENA_NEW(&state->pool, const char *, schema->count));
}

void layout_close(layout *table)
{
    if (table->state)
        arena_free(&table->state->pool);
}
