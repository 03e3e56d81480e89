#include "engine/results.h"

#include "engine/exports.h"
#include "engine/progress.h"
#include "engine/worker.h"

/* Makes a new list, because a snapshot may still point to the old one. */
static step_results with_result(const execution *run, arena *pool, step_results old,
                                const char *key, const char *value, const char *scope)
{
    step_result *const items = ARENA_NEW(pool, step_result, old.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++)
        if (strcmp(old.items[i].key, key) != 0)
            items[count++] = old.items[i];
    items[count++] =
        (step_result){arena_text(pool, key), arena_text(pool, progress_hidden(run, pool, value)),
                      arena_text(pool, scope ? progress_hidden(run, pool, scope) : "")};
    return (step_results){items, count};
}

void results_set(batchrun_context *context, const char *key, const char *value, const char *scope)
{
    step *const self = step_of(context);
    self->results = with_result(self->run, &self->pool, self->results, key, value, scope);
}

step_results results_with_failure(const execution *run, arena *pool, step_results old,
                                  const error *cause)
{
    step_results told = with_result(run, pool, old, RESULT_ERROR, cause->message, NULL);
    if (*cause->step)
        told = with_result(run, pool, told, RESULT_FAILED_STEP, cause->step, NULL);
    return with_result(run, pool, told, RESULT_HINT, cause->hint, NULL);
}

const char *results_get(step_results results, const char *key)
{
    for (size_t i = 0; i < results.count; i++)
        if (!strcmp(results.items[i].key, key))
            return results.items[i].value;
    return NULL;
}

step_outcome results_outcome(const step_record *record)
{
    const char *const status = results_get(record->results, "status");
    return (step_outcome){
        .failed = record->status == STATUS_FAILED,
        .passed_over = status && !strcmp(status, RESULT_PASSED_OVER) && !record->checkpoint.size,
        .skipped_records = record->counters.skipped,
        .exit_code = results_get(record->results, "exit_code"),
    };
}

bool results_carried(batchrun_context *context, const char *scope, const char **value)
{
    step *const self = step_of(context);
    *value = NULL;
    if (!self->run->store)
        return true;
    scope = progress_hidden(self->run, &self->pool, scope);
    if (self->incremental && context == &self->lead.stages[0].context && !self->run->held.partition)
        return exports_begin(self, scope, value, error_of(context));
    return repository_carried(self->run->store, &self->run->held, self->plan.name, scope,
                              &self->pool, value, error_of(context));
}
