#include "components/expression/sql_parameters.h"

#include "components/expression/sql_values.h"
#include "spec/nearest.h"

static bool fail_unknown(batchrun_context *context, const char *spelling)
{
    const batchrun_pairs parameters = context->run->parameters;
    nearest search = {.typed = spelling + 1};
    for (size_t i = 0; i < parameters.count; i++)
        nearest_offer(&search, parameters.names[i]);
    arena pool = {0};
    const char *const hint = nearest_hint(&pool, &search);
    context->host->fail(context, BATCHRUN_BAD_OPTION, hint ?: "declare it in the job's `params`",
                        "%s is not a parameter of the job", spelling);
    arena_free(&pool);
    return false;
}

bool sql_parameters_get(batchrun_context *context, const char *spelling, batchrun_value *plain)
{
    if (!spelling || spelling[0] != ':')
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "write a parameter of the job as :name",
                                   "%s has no value in SQL", spelling ?: "?");
    batchrun_value value = {0};
    if (!context->host->parameter(context, spelling + 1, &value))
        return fail_unknown(context, spelling);
    return sql_values_plain(&value, BATCHRUN_COLUMN_ANY, plain) ||
           context->host->fail(context, BATCHRUN_BAD_OPTION, "give it at most 15 digits",
                               "%s would lose digits in SQL", spelling);
}

bool sql_parameters_bind(batchrun_context *context, sqlite3_stmt *statement)
{
    for (int number = 1; number <= sqlite3_bind_parameter_count(statement); number++) {
        batchrun_value plain = {0};
        if (!sql_parameters_get(context, sqlite3_bind_parameter_name(statement, number), &plain))
            return false;
        sql_values_bind(statement, number, &plain);
    }
    return true;
}
