#include "components/database/script.h"

#include "base/arena.h"
#include "base/pack.h"
#include "components/expression/sql_parameters.h"

statement_kind sql_classify(sql_dialect dialect, const char *at)
{
    const batchrun_slice first = sql_next_token(dialect, &at);
    const batchrun_slice second = sql_next_token(dialect, &at);
    const batchrun_slice third = sql_next_token(dialect, &at);
    if (sql_token_is(first, "BEGIN") || sql_token_is(first, "COMMIT") || sql_token_is(first, "END"))
        return STATEMENT_BRACKET;
    if (sql_token_is(first, "ROLLBACK"))
        return sql_token_is(second, "TO") || sql_token_is(third, "TO") ? STATEMENT_SAVEPOINT
                                                                       : STATEMENT_ROLLBACK;
    if (sql_token_is(first, "SAVEPOINT") || sql_token_is(first, "RELEASE"))
        return STATEMENT_SAVEPOINT;
    return sql_token_is(first, "VACUUM") ? STATEMENT_OUTSIDE : STATEMENT_PLAIN;
}

bool script_check_parameters(batchrun_context *context, sql_dialect dialect, const char *script)
{
    arena pool = {0};
    bool known = true;
    for (batchrun_slice name; known && sql_next_parameter(dialect, &script, &name);)
        known = sql_parameters_get(context, arena_copy(&pool, name.data, name.size),
                                   &(batchrun_value){0});
    arena_free(&pool);
    return known;
}

bool script_check_statements(batchrun_context *context, sql_splitter *next_statement,
                             const char *script)
{
    bool inside = false;
    sql_statement next;
    for (const char *cursor = script; next_statement(&cursor, &next);) {
        if (next.kind == STATEMENT_ROLLBACK)
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "to undo a part, use SAVEPOINT and ROLLBACK TO",
                                       "ROLLBACK at line %u of the SQL would undo the whole step",
                                       sql_line(script, next.text.data));
        if (next.kind == STATEMENT_OUTSIDE && inside)
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "move it to the start of the script, or to a step of its own",
                "the statement at line %u of the SQL cannot run inside a transaction",
                sql_line(script, next.text.data));
        inside = next.kind != STATEMENT_OUTSIDE;
    }
    return true;
}

void script_publish_results(batchrun_context *context, batchrun_slice outcome)
{
    unpacker in = {.rest = outcome};
    unpack_number(&in);
    while (in.rest.size && !in.damaged) {
        const char *const name = unpack_text(&in);
        context->host->set_result(context, name, unpack_text(&in), NULL);
    }
}
