#include "components/database/load_options.h"
#include "components/records/cursor.h"

const char *const load_modes[] = {"insert", "upsert", "replace", NULL};

static bool list_has(batchrun_list list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i], name) == 0)
            return true;
    return false;
}

bool load_is_key(const load_options *load, const char *field)
{
    return list_has(load->key, field);
}

static bool require_keys_among(batchrun_context *context, const load_options *load,
                               batchrun_list names, batchrun_error_class class)
{
    for (size_t i = 0; i < load->key.count; i++)
        if (!list_has(names, load->key.items[i]))
            return context->host->fail(context, class, "check its spelling, and `fields`",
                                       "the key \"%s\" is not among the fields that are written",
                                       load->key.items[i]);
    return true;
}

bool load_require_keys(batchrun_context *context, const load_options *load)
{
    return require_keys_among(context, load, load->fields.names, BATCHRUN_FATAL);
}

static bool check_table(batchrun_context *context, load_options *load)
{
    if (load->mode == LOAD_UPSERT && !load->key.count)
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "name the fields that identify a row, as in key: id",
                                   "mode upsert needs a key");
    for (size_t i = 0; i < load->key.count; i++)
        if (!fields_check_name(context, load->key.items[i]))
            return false;
    return (!load->fields.asked.count ||
            require_keys_among(context, load, load->fields.asked, BATCHRUN_BAD_OPTION)) &&
           layout_check(context, &load->fields);
}

bool load_check(batchrun_context *context, load_options *load)
{
    const batchrun_host *const host = context->host;
    if (!load->table == !load->sql)
        return host->fail(context, BATCHRUN_BAD_OPTION,
                          "name a table to load, or give the SQL to run for each record",
                          "exactly one of table and sql is needed");
    if (load->sql && (load->mode != LOAD_INSERT || load->key.count || load->fields.asked.count))
        return host->fail(context, BATCHRUN_BAD_OPTION, "remove them, or use table in place of sql",
                          "mode, key and fields do not apply to sql");
    if (load->mode != LOAD_UPSERT)
        host->declare_traits(context, load->mode == LOAD_REPLACE ? BATCHRUN_TRAIT_REPLACES
                                                                 : BATCHRUN_TRAIT_ADDS);
    return load->sql || check_table(context, load);
}

void load_open(load_options *load, batchrun_slice saved)
{
    if (load->table)
        layout_open(&load->fields, &(unpacker){.rest = saved});
}

bool load_save(batchrun_context *context, const load_options *load)
{
    buffer packed = {0};
    if (load->table)
        layout_save(&load->fields, &packed);
    context->host->save(context, packed.data, packed.size);
    buffer_free(&packed);
    return true;
}

void load_close(load_options *load)
{
    layout_close(&load->fields);
}

size_t load_first_kept(const batchrun_batch *batch)
{
    size_t first = 0;
    while (first < batch->count && batch->fates[first] != BATCHRUN_KEPT)
        first++;
    return first;
}

static bool is_blank(const batchrun_value *value)
{
    return value->kind == BATCHRUN_VALUE_TEXT &&
           !cursor_trim((batchrun_slice){value->text, value->size}).size;
}

/* A file has no null text, so there a missing key is a blank one. All those would be one row. */
void load_reject_missing_keys(batchrun_context *context, const load_options *load,
                              batchrun_batch *batch, batchrun_value *const *columns)
{
    if (!load->key.count)
        return;
    const batchrun_list names = load->fields.names;
    bool *const filled = memset(context->host->scratch(context, batch->count), 0, batch->count);
    for (size_t column = 0; column < names.count; column++) {
        if (!load_is_key(load, names.items[column]))
            continue;
        for (size_t i = 0; i < batch->count; i++) {
            if (batch->fates[i] != BATCHRUN_KEPT)
                continue;
            filled[i] = filled[i] || !is_blank(&columns[column][i]);
            if (columns[column][i].kind == BATCHRUN_VALUE_NULL)
                fields_reject(context, batch, i, NULL, "column \"%s\": a key cannot be null",
                              names.items[column]);
        }
    }
    for (size_t i = 0; i < batch->count; i++)
        if (batch->fates[i] == BATCHRUN_KEPT && !filled[i])
            fields_reject(context, batch, i, NULL, "column \"%s\": a key cannot be blank%s",
                          load->key.items[0], load->key.count > 1 ? " in all its columns" : "");
}
