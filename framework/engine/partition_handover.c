#include "engine/partition_handover.h"

#include "base/url.h"
#include "engine/step.h"
#include "spec/scalar.h"

#include <stdlib.h>

enum { STATE, INSTANCE, STEP, FIRST_SETTING };

/* They are numbered, because a shell drops a variable whose name it cannot spell. */
static const char *variable(arena *pool, size_t index)
{
    return arena_format(pool, "BATCHRUN_HANDOVER_%zu", index);
}

batchrun_pairs partition_handover_give(arena *pool, const step *owner)
{
    const execution *run = owner->run;
    while (run->outer)
        run = run->outer;
    const size_t most = FIRST_SETTING + run->job->param_count;
    const char **const names = ARENA_NEW(pool, const char *, most);
    const char **const values = ARENA_NEW(pool, const char *, most);
    values[STATE] = run->store->location;
    values[INSTANCE] = scalar_spell_int(pool, run->held.instance);
    values[STEP] = owner->plan.name;
    size_t count = FIRST_SETTING;
    for (size_t i = 0; i < run->job->param_count; i++) {
        const param_spec *const param = &run->job->params[i];
        const char *const value = run->scope.params[i];
        if (param->secret || strcmp(url_shown(pool, value), value) != 0)
            values[count++] = arena_format(pool, "%s=%s", param->name, value);
    }
    for (size_t i = 0; i < count; i++)
        names[i] = variable(pool, i);
    return (batchrun_pairs){names, values, count};
}

partition_handover partition_handover_take(arena *pool)
{
    size_t count = 0;
    while (getenv(variable(pool, count)))
        count++;
    if (count < FIRST_SETTING)
        return (partition_handover){0};
    const char **const values = ARENA_NEW(pool, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const char *const name = variable(pool, i), *const value = getenv(name);
        values[i] = arena_text(pool, value ?: "");
        unsetenv(name);
    }
    partition_handover taken = {.state = values[STATE],
                                .step = values[STEP],
                                .settings = {values + FIRST_SETTING, count - FIRST_SETTING}};
    scalar_parse_int(values[INSTANCE], &taken.instance);
    return taken;
}
