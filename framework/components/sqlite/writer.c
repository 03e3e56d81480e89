/* Writes records into a SQLite table, or runs SQL for each.
 *
 * Workers convert and gather a chunk's rows side by side, so that write only binds and steps. One
 * transaction lasts from checkpoint to checkpoint, and each chunk is a savepoint within it. Nothing
 * is created before there is something to write or to commit. */
#include "components/sqlite/writer.h"

#include "base/memory.h"
#include "components/components.h"
#include "components/expression/sql_connection.h"
#include "components/sqlite/positions.h"

typedef struct {
    field_picker picker;
    row_list rows;
    bool has_savepoint;
} load_worker;

static const batchrun_option options[] = {
    DATABASE_OPTIONS,
    LOAD_OPTIONS(offsetof(sqlite_load, load)),
    {0},
};

static bool check(batchrun_context *context)
{
    sqlite_load *const self = context->state;
    context->host->need_memory(context, 12 * MIB, 4 * MIB);
    return connection_check(context) &&
           sql_connection_declare(context, self->database.path, SQL_USE_WRITE) &&
           load_check(context, &self->load) && (!self->load.sql || record_sql_check(context, self));
}

static bool open_load(batchrun_context *context, batchrun_slice saved)
{
    sqlite_load *const self = context->state;
    connection_retain(context);
    if (self->load.mode == LOAD_REPLACE)
        self->staging = arena_format(&self->pool, STAGING_PREFIX "%s", context->run->id);
    load_open(&self->load, saved);
    return true;
}

static bool save(batchrun_context *context)
{
    const sqlite_load *const self = context->state;
    return load_save(context, &self->load);
}

static bool plan_once(batchrun_context *context, const batchrun_batch *batch,
                      batchrun_value *const *columns)
{
    sqlite_load *const self = context->state;
    connection *const link = connection_enter(context);
    self->planned = self->planned || table_plan(link, self, batch, columns);
    return connection_leave(link, self->planned);
}

static void convert_and_gather(batchrun_context *context, batchrun_batch *batch,
                               batchrun_value *const *columns)
{
    const sqlite_load *const self = context->state;
    load_worker *const own = context->worker;
    const size_t width = self->names.count;
    batchrun_value **const converted = context->host->scratch(context, width * sizeof(void *));
    load_reject_missing_keys(context, &self->load, batch, columns);
    for (size_t i = 0; i < width; i++) {
        const char *const name = self->names.items[i];
        converted[i] = context->host->scratch(context, batch->count * sizeof(batchrun_value));
        affinity_convert(context, batch, name, self->affinities[i], columns[i], converted[i]);
    }
    rows_gather(context, &own->rows, batch, converted, width);
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    sqlite_load *const self = context->state;
    load_worker *const own = context->worker;
    if (self->load.sql && !record_script_accept(context, &self->script, batch))
        return false;
    /* SQL that uses no field still runs for each record. */
    if (self->load.sql && !self->names.count) {
        rows_gather(context, &own->rows, batch, NULL, 0);
        return true;
    }
    batchrun_value *const *const columns =
        self->load.table ? layout_pick(context, &self->load.fields, &own->picker, batch)
                         : fields_pick(context, &own->picker, batch, self->names, false);
    if (!columns || load_first_kept(batch) == batch->count)
        return true;
    if (!self->planned) {
        context->host->await_turn(context);
        if (!plan_once(context, batch, columns))
            return false;
    }
    convert_and_gather(context, batch, columns);
    return true;
}

static bool prepare_program(connection *link, sqlite_load *self)
{
    if (self->program.step_count)
        return true;
    if (self->load.sql)
        return record_sql_prepare_program(link, self);
    if (self->staging)
        return staging_begin(link, self) && table_prepare_program(link, self, self->staging);
    return table_create(link, self, self->load.table) &&
           table_prepare_program(link, self, self->load.table);
}

/* The chunk may have been the one that created the table, so the next one looks again. */
static bool end_chunk(connection *link, bool kept)
{
    sqlite_load *const self = link->caller->state;
    load_worker *const own = link->caller->worker;
    if (!kept)
        row_program_free(&self->program);
    own->has_savepoint = false;
    return connection_end_savepoint(link, kept);
}

static bool write_rows(batchrun_context *context)
{
    sqlite_load *const self = context->state;
    load_worker *const own = context->worker;
    if (!own->rows.first)
        return true;
    connection *const link = connection_enter(context);
    own->has_savepoint = connection_begin(link) && connection_savepoint(link);
    bool written = own->has_savepoint && prepare_program(link, self);
    for (const row_block *block = own->rows.first; written && block; block = block->next)
        written = row_program_run(link, self, block) && connection_require_unblocked(link);
    if (!written && own->has_savepoint)
        end_chunk(link, false);
    return connection_leave(link, written);
}

static bool settle(batchrun_context *context, bool kept)
{
    load_worker *const own = context->worker;
    own->rows = (row_list){0};
    if (!own->has_savepoint)
        return true;
    connection *const link = connection_enter(context);
    return connection_leave(link, end_chunk(link, kept));
}

static bool complete_table(connection *link, sqlite_load *self)
{
    row_program_free(&self->program);
    if (!connection_begin(link) || !connection_savepoint(link))
        return false;
    const bool completed =
        self->staging ? staging_swap(link, self) : table_create(link, self, self->load.table);
    return connection_end_savepoint(link, completed) && completed;
}

static bool finish(batchrun_context *context)
{
    sqlite_load *const self = context->state;
    if (!self->load.table)
        return true;
    layout_finish(context, &self->load.fields);
    if (!plan_once(context, NULL, NULL))
        return false;
    connection *const link = connection_enter(context);
    return connection_leave(link, complete_table(link, self));
}

static void stop(batchrun_context *context)
{
    load_worker *const own = context->worker;
    fields_free_picker(&own->picker);
}

static void close_load(batchrun_context *context)
{
    sqlite_load *const self = context->state;
    row_program_free(&self->program);
    load_close(&self->load);
    arena_free(&self->pool);
    connection_release(context);
}

const batchrun_component sqlite_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "sqlite",
    .help = "Load a table of a SQLite database, or run SQL for each record",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(sqlite_load),
    .worker_size = sizeof(load_worker),
    .check = check,
    .open = open_load,
    .save = save,
    .finish = finish,
    .stop = stop,
    .close = close_load,
    .process = process,
    .write = write_rows,
    .settle = settle,
    .prepare = positions_prepare,
    .commit = positions_commit,
    .recall = positions_recall,
    .forget = positions_forget,
};
