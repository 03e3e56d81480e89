#include "components/expression/expression.h"

#include "base/memory.h"
#include "components/expression/compiler.h"
#include "components/expression/sql_connection.h"
#include "components/failure.h"

#include <string.h>
#include <unistd.h>

#define MAX_TEXT (64 * KIB)
#define MAX_VALUE (64 * MIB)
/* SQLite's page cache and a connection's fixed parts, then one statement and its results. */
#define LOOKUP_MEMORY (3 * MIB)
#define STATEMENT_MEMORY (20 * KIB)

bool expression_connect(const batchrun_run *run, database *db, const char *lookup, error *err)
{
    if (!sql_connection_open(run, db, lookup ?: ":memory:", false, err))
        return false;
    sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, MAX_VALUE);
    if (!lookup)
        return true;
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_MAINDBNAME, "lookup");
    return database_script(db, "PRAGMA query_only = ON; SELECT 1 FROM sqlite_master LIMIT 1", err);
}

bool expression_set_begin(batchrun_context *context, expression_set *set, size_t capacity)
{
    set->items = context->host->allocate(context, capacity * sizeof *set->items);
    context->host->need_memory(context, 0,
                               capacity * STATEMENT_MEMORY + (set->lookup ? LOOKUP_MEMORY : 0));
    return !set->lookup || sql_connection_declare(context, set->lookup, SQL_USE_LOOKUP);
}

/* In check the lookup is left alone if it does not exist, since an earlier step may make it. */
static bool compile(batchrun_context *context, const expression_set *set, size_t number,
                    const batchrun_schema *schema, bool checking)
{
    const bool absent = checking && set->lookup && access(set->lookup, F_OK) != 0;
    database db = {0};
    error err = {0};
    const compiler_task task = {.context = context,
                                .db = &db,
                                .schema = schema,
                                .number = number,
                                .has_lookup = set->lookup,
                                .checking = checking};
    const bool compiled = expression_connect(context->run, &db, absent ? NULL : set->lookup, &err)
                              ? compiler_run(&task, &set->items[number])
                              : component_fail(context, &err);
    database_close(&db);
    return compiled;
}

const expression *expression_set_add(batchrun_context *context, expression_set *set,
                                     const char *noun, const char *name, const char *text,
                                     bool condition, const batchrun_schema *schema)
{
    const batchrun_host *const host = context->host;
    expression *const item = &set->items[set->count];
    *item = (expression){.label = noun, .text = text, .condition = condition};
    if (name) {
        const size_t size = strlen(noun) + strlen(name) + sizeof " \"\"";
        item->label =
            sqlite3_snprintf((int)size, host->allocate(context, size), "%s \"%s\"", noun, name);
    }
    if (strlen(text) > MAX_TEXT) {
        host->fail(context, BATCHRUN_BAD_OPTION, "put long lists in a table, and use `lookup`",
                   "%s: the expression is longer than 64 KiB", item->label);
        return NULL;
    }
    if (set->lookup) {
        const size_t size = schema->count * sizeof *schema->columns;
        item->schema = *schema;
        if (size)
            item->schema.columns = memcpy(host->allocate(context, size), schema->columns, size);
    }
    return compile(context, set, set->count++, schema, true) ? item : NULL;
}

bool expression_set_open(batchrun_context *context, expression_set *set)
{
    for (size_t i = 0; set->lookup && i < set->count; i++)
        if (!compile(context, set, i, &set->items[i].schema, false))
            return false;
    return true;
}
