#include "components/database/record_script.h"

#include "components/expression/sql_parameters.h"
#include "components/records/fields.h"

#include <string.h>

ptrdiff_t record_script_find(const record_script *names, const char *name)
{
    for (size_t i = 0; i < names->fields.count; i++)
        if (strcmp(names->fields.items[i], name) == 0)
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

static bool check_statements(batchrun_context *context, sql_splitter *next_statement,
                             const char *script)
{
    sql_statement next;
    for (const char *cursor = script; next_statement(&cursor, &next);)
        if (next.kind != STATEMENT_PLAIN)
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "remove it: the statements of a record already succeed or fail together",
                "the statement at line %u of the SQL cannot run inside the step's transaction",
                sql_line(script, next.text.data));
    return true;
}

static bool check_name(batchrun_context *context, record_script *names, const char *spelling,
                       const char **fields, const char **parameters)
{
    const char *const name = spelling + 1;
    batchrun_value unused = {0};
    if (*spelling != ':' || context->host->parameter(context, name, &unused)) {
        parameters[names->parameters.count++] = name;
        return sql_parameters_get(context, spelling, &unused) &&
               (!fields_find_column(context->schema, name) ||
                refuse_ambiguity(context, BATCHRUN_BAD_OPTION, name));
    }
    if (record_script_find(names, name) >= 0)
        return true;
    fields[names->fields.count++] = name;
    return fields_check_name(context, name);
}

bool record_script_check(batchrun_context *context, sql_dialect dialect,
                         sql_splitter *next_statement, const char *script, record_script *names)
{
    const batchrun_host *const host = context->host;
    size_t most = 1;
    batchrun_slice found;
    for (const char *cursor = script; sql_next_parameter(dialect, &cursor, &found);)
        most++;
    const char **const fields = host->allocate(context, most * sizeof *fields);
    const char **const parameters = host->allocate(context, most * sizeof *parameters);
    *names = (record_script){{fields, 0}, {parameters, 0}};
    for (const char *cursor = script; sql_next_parameter(dialect, &cursor, &found);) {
        char *const spelling = host->allocate(context, found.size + 1);
        if (!check_name(context, names, memcpy(spelling, found.data, found.size), fields,
                        parameters))
            return false;
    }
    return check_statements(context, next_statement, script);
}

bool record_script_accept(batchrun_context *context, const record_script *names,
                          const batchrun_batch *batch)
{
    for (size_t i = 0; i < names->parameters.count; i++)
        if (fields_find(batch, names->parameters.items[i]) >= 0)
            return refuse_ambiguity(context, BATCHRUN_FATAL, names->parameters.items[i]);
    return true;
}
