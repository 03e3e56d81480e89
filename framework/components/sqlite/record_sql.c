/* The writer's `sql`, as SQLite runs it. */
#include "components/expression/sql_parameters.h"
#include "components/expression/sql_values.h"
#include "components/sqlite/sql_text.h"
#include "components/sqlite/writer.h"

bool record_sql_check(batchrun_context *context, sqlite_load *self)
{
    if (!record_script_check(context, DIALECT_SQLITE, sql_text_next_statement, self->load.sql,
                             &self->script))
        return false;
    self->names = self->script.fields;
    self->affinities =
        context->host->allocate(context, (self->names.count + 1) * sizeof *self->affinities);
    for (size_t i = 0; i < self->names.count; i++) {
        const batchrun_column *const column =
            fields_find_column(context->schema, self->names.items[i]);
        const bool decimal = column && column->type == BATCHRUN_COLUMN_DECIMAL;
        self->affinities[i] = decimal ? AFFINITY_REAL : AFFINITY_NONE;
    }
    self->planned = true;
    return sql_text_check_syntax(context, self->load.sql);
}

static bool connect_parameters(batchrun_context *context, const sqlite_load *self,
                               const row_statement *step)
{
    for (size_t i = 0; i < step->parameter_count; i++) {
        const char *const spelling = sqlite3_bind_parameter_name(step->statement, (int)i + 1);
        step->sources[i] = spelling ? record_script_find(&self->script, spelling + 1) : -1;
        if (step->sources[i] >= 0)
            continue;
        batchrun_value value = {0};
        if (!sql_parameters_get(context, spelling, &value))
            return false;
        sql_values_bind(step->statement, (int)i + 1, &value);
    }
    return true;
}

bool record_sql_prepare_program(connection *link, sqlite_load *self)
{
    sql_statement next;
    for (const char *cursor = self->load.sql; sql_text_next_statement(&cursor, &next);) {
        sqlite3_stmt *const statement =
            connection_prepare(link, "correct the SQL, or create its tables in an earlier sql step",
                               "%.*s", (int)next.text.size, next.text.data);
        if (!statement ||
            !connect_parameters(link->caller, self, row_program_add(&self->program, statement)))
            return false;
    }
    return true;
}
