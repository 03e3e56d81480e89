/* Writes records into a PostgreSQL table, or runs SQL for each.
 *
 * Workers encode their chunks side by side, so that write only sends them. One transaction lasts
 * from checkpoint to checkpoint, and each chunk is a savepoint within it. */
#include "modules/postgres/components/writer.h"

#include "base/digest.h"
#include "base/memory.h"
#include "modules/postgres/components/components.h"

#include <inttypes.h>

typedef struct {
    field_picker picker;
    encoded_rows rows;
    bool has_written, has_savepoint;
} load_worker;

static const batchrun_option options[] = {
    SERVER_OPTIONS(offsetof(postgres_load, server)),
    LOAD_OPTIONS(offsetof(postgres_load, load)),
    {0},
};

static session *enter(batchrun_context *context)
{
    const postgres_load *const self = context->state;
    return session_enter(context, &self->server);
}

static bool check(batchrun_context *context)
{
    postgres_load *const self = context->state;
    /* The server sets up each COPY anew, and waits for us between two. */
    const size_t chunk_size = self->load.sql ? MIB : 2 * MIB;
    context->host->need_memory(context, 10 * MIB, 4 * MIB);
    context->host->prefer_chunk_size(context, chunk_size);
    if (self->load.table && self->load.mode == LOAD_INSERT)
        context->host->declare_traits(context, BATCHRUN_TRAIT_SHARES);
    return load_check(context, &self->load) && session_check(context, &self->server, true) &&
           (!self->load.sql || (statement_check_script(context, self->load.sql) &&
                                record_script_check(context, DIALECT_POSTGRES, statement_next,
                                                    self->load.sql, &self->script)));
}

/* The id itself may be too long for a name. */
static const char *tag_of(const batchrun_context *context, arena *pool)
{
    return arena_format(pool, "%016" PRIx64, digest_text(0, context->run->id));
}

static const char *staging_of(const batchrun_context *context, arena *pool)
{
    const postgres_load *const self = context->state;
    if (self->load.mode != LOAD_REPLACE)
        return NULL;
    return arena_format(pool, "%s" STAGING_PREFIX "%s",
                        statement_table(pool, self->load.table).schema, tag_of(context, pool));
}

static bool open_load(batchrun_context *context, batchrun_slice saved)
{
    postgres_load *const self = context->state;
    self->tag = tag_of(context, &self->pool);
    self->staging = staging_of(context, &self->pool);
    if (self->load.table)
        self->table = statement_table(&self->pool, self->load.table);
    load_open(&self->load, saved);
    return position_open(context, &self->server, &self->place);
}

static bool save(batchrun_context *context)
{
    const postgres_load *const self = context->state;
    return load_save(context, &self->load);
}

static bool plan_once(batchrun_context *context, const batchrun_batch *batch,
                      batchrun_value *const *columns)
{
    postgres_load *const self = context->state;
    session *const server = enter(context);
    self->planned =
        self->planned || (session_connect(server) && load_plan(server, self, batch, columns));
    return session_leave(server, self->planned);
}

static bool process_for_script(batchrun_context *context, batchrun_batch *batch)
{
    const postgres_load *const self = context->state;
    load_worker *const own = context->worker;
    const batchrun_list names = self->script.fields;
    if (!record_script_accept(context, &self->script, batch))
        return false;
    batchrun_value *const *const columns =
        names.count ? fields_pick(context, &own->picker, batch, names, false) : NULL;
    if (columns || !names.count)
        encoded_rows_add(&own->rows, batch, columns, NULL, names.count);
    return true;
}

static bool process(batchrun_context *context, batchrun_batch *batch)
{
    postgres_load *const self = context->state;
    load_worker *const own = context->worker;
    if (self->load.sql)
        return process_for_script(context, batch);
    batchrun_value *const *const columns =
        layout_pick(context, &self->load.fields, &own->picker, batch);
    if (!columns || load_first_kept(batch) == batch->count)
        return true;
    if (!self->planned) {
        context->host->await_turn(context);
        if (!plan_once(context, batch, columns))
            return false;
    }
    load_reject_missing_keys(context, &self->load, batch, columns);
    encoded_rows_add(&own->rows, batch, columns, self->takes_text, self->load.fields.names.count);
    return true;
}

static bool prepare_target(session *server, postgres_load *self)
{
    self->target = self->staging ?: self->table.whole;
    if (self->load.sql)
        return load_prepare_script(server, self);
    if (self->staging)
        return load_begin_staging(server, self);
    return load_create_table(server, self, self->table.whole) &&
           (self->load.mode != LOAD_UPSERT || load_prepare_upsert(server, self));
}

static bool store_rows(session *server, postgres_load *self, const encoded_rows *rows)
{
    if (self->ready_on != server->connections && !prepare_target(server, self))
        return false;
    self->ready_on = server->connections;
    return load_rows(server, self, rows);
}

/* The chunk may have been the one that created the table, so the next one looks again. */
static bool end_chunk(session *server, bool kept)
{
    postgres_load *const self = server->caller->state;
    load_worker *const own = server->caller->worker;
    if (!kept)
        self->ready_on = 0;
    own->has_savepoint = false;
    return session_end_savepoint(server, kept);
}

/* A deferred constraint would fail the commit, when it is too late to skip its row. */
static bool write_rows(batchrun_context *context)
{
    postgres_load *const self = context->state;
    load_worker *const own = context->worker;
    if (!own->rows.count)
        return true;
    session *const server = enter(context);
    own->has_written = true;
    own->has_savepoint = position_begin(server, &self->place) &&
                         session_run(server, "SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT batchrun");
    const bool written = own->has_savepoint && store_rows(server, self, &own->rows);
    if (!written && own->has_savepoint)
        end_chunk(server, false);
    return session_leave(server, written);
}

static bool settle(batchrun_context *context, bool kept)
{
    load_worker *const own = context->worker;
    encoded_rows_clear(&own->rows);
    if (!own->has_written)
        return true;
    own->has_written = false;
    session *const server = enter(context);
    return session_leave(server, own->has_savepoint ? end_chunk(server, kept) : !server->lost);
}

static bool complete_table(session *server, postgres_load *self)
{
    if (!position_begin(server, &self->place) || !session_savepoint(server))
        return false;
    const bool completed = self->staging ? load_swap_staging(server, self)
                                         : load_create_table(server, self, self->table.whole);
    return session_end_savepoint(server, completed) && completed;
}

static bool finish(batchrun_context *context)
{
    postgres_load *const self = context->state;
    if (!self->load.table)
        return true;
    layout_finish(context, &self->load.fields);
    if (!plan_once(context, NULL, NULL))
        return false;
    session *const server = enter(context);
    return session_leave(server, complete_table(server, self));
}

static bool prepare(batchrun_context *context, batchrun_slice bytes)
{
    postgres_load *const self = context->state;
    return position_prepare(context, &self->server, &self->place, bytes);
}

static bool commit(batchrun_context *context)
{
    postgres_load *const self = context->state;
    return position_commit(context, &self->server, &self->place);
}

static bool recall(batchrun_context *context)
{
    postgres_load *const self = context->state;
    return position_recall(context, &self->server, &self->place);
}

static bool forget(batchrun_context *context)
{
    postgres_load *const self = context->state;
    arena pool = {0};
    const bool forgotten =
        position_forget(context, &self->server, &self->place, staging_of(context, &pool));
    arena_free(&pool);
    return forgotten;
}

static void stop(batchrun_context *context)
{
    load_worker *const own = context->worker;
    fields_free_picker(&own->picker);
    encoded_rows_free(&own->rows);
}

static void close_load(batchrun_context *context)
{
    postgres_load *const self = context->state;
    position_close(context, &self->server, &self->place);
    load_close(&self->load);
    arena_free(&self->pool);
}

const batchrun_component postgres_writer = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "postgres",
    .help = "Load a table of a PostgreSQL database, or run SQL for each record",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(postgres_load),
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
    .prepare = prepare,
    .commit = commit,
    .recall = recall,
    .forget = forget,
};
