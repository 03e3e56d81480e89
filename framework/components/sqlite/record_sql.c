/* The writer's `sql`: statements that run for each record. A :name is a parameter of the job if
 * there is one of that name, and otherwise a field. */
#include "components/expression/sql_parameters.h"
#include "components/expression/sql_values.h"
#include "components/sqlite/sql_text.h"
#include "components/sqlite/writer.h"

static ptrdiff_t find_name(batchrun_list names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

static bool refuse_ambiguity(batchrun_context *context, batchrun_error_class class,
                             const char *name)
{
    return context->host->fail(context, class,
                               "rename the parameter, or the field with a select processor",
                               ":%s is both a field and a parameter of the job", name);
}

static bool check_statements(batchrun_context *context, const char *script)
{
    sql_statement next;
    for (const char *cursor = script; sql_text_next_statement(&cursor, &next);)
        if (next.kind != STATEMENT_PLAIN)
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "remove it: the statements of a record already succeed or fail together",
                "the statement at line %u of the SQL cannot run inside the step's transaction",
                sql_text_line(script, next.text.data));
    return sql_text_check_syntax(context, script);
}

static bool check_name(batchrun_context *context, sqlite_load *self, const char *spelling,
                       const char **fields, const char **parameters)
{
    const char *const name = spelling + 1;
    batchrun_value unused = {0};
    if (*spelling != ':' || context->host->parameter(context, name, &unused)) {
        parameters[self->parameters.count++] = name;
        return sql_parameters_get(context, spelling, &unused) &&
               (!fields_find_column(context->schema, name) ||
                refuse_ambiguity(context, BATCHRUN_BAD_OPTION, name));
    }
    if (find_name(self->names, name) >= 0)
        return true;
    const batchrun_column *const column = fields_find_column(context->schema, name);
    const bool decimal = column && column->type == BATCHRUN_COLUMN_DECIMAL;
    self->affinities[self->names.count] = decimal ? AFFINITY_REAL : AFFINITY_NONE;
    fields[self->names.count++] = name;
    return fields_check_name(context, name);
}

bool record_sql_check(batchrun_context *context, sqlite_load *self)
{
    const batchrun_host *const host = context->host;
    size_t most = 1;
    batchrun_slice found;
    for (const char *cursor = self->load.sql; sql_text_next_parameter(&cursor, &found);)
        most++;
    const char **const fields = host->allocate(context, most * sizeof *fields);
    const char **const parameters = host->allocate(context, most * sizeof *parameters);
    self->affinities = host->allocate(context, most * sizeof *self->affinities);
    self->names = (batchrun_list){fields, 0};
    self->parameters = (batchrun_list){parameters, 0};
    self->planned = true;
    for (const char *cursor = self->load.sql; sql_text_next_parameter(&cursor, &found);) {
        char *const spelling = host->allocate(context, found.size + 1);
        if (!check_name(context, self, memcpy(spelling, found.data, found.size), fields,
                        parameters))
            return false;
    }
    return check_statements(context, self->load.sql);
}

bool record_sql_accept(batchrun_context *context, const sqlite_load *self,
                       const batchrun_batch *batch)
{
    for (size_t i = 0; i < self->parameters.count; i++)
        if (fields_find(batch, self->parameters.items[i]) >= 0)
            return refuse_ambiguity(context, BATCHRUN_FATAL, self->parameters.items[i]);
    return true;
}

static bool connect_parameters(batchrun_context *context, const sqlite_load *self,
                               const row_statement *step)
{
    for (size_t i = 0; i < step->parameter_count; i++) {
        const char *const spelling = sqlite3_bind_parameter_name(step->statement, (int)i + 1);
        step->sources[i] = spelling ? find_name(self->names, spelling + 1) : -1;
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
