#include "engine/results.h"

#include "engine/worker.h"

/* Makes a new list, because a snapshot may still point to the old one. */
void results_set(batchrun_context *context, const char *key, const char *value, const char *scope)
{
    step *const self = step_of(context);
    const step_results old = self->results;
    step_result *const items = ARENA_NEW(&self->pool, step_result, old.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++)
        if (strcmp(old.items[i].key, key) != 0)
            items[count++] = old.items[i];
    items[count++] = (step_result){arena_text(&self->pool, key), arena_text(&self->pool, value),
                                   arena_text(&self->pool, scope ? scope : "")};
    self->results = (step_results){items, count};
}

bool results_carried(batchrun_context *context, const char *scope, const char **value)
{
    step *const self = step_of(context);
    *value = NULL;
    return !self->run->store ||
           repository_carried(self->run->store, &self->run->held, self->plan.name, scope,
                              &self->pool, value, error_of(context));
}
