#include "spec/each.h"

#include "spec/name_table.h"
#include "spec/nearest.h"

static void refuse_unknown(arena *pool, const job_spec *job, const node *name, diagnostics *found)
{
    nearest search = {.typed = name->text};
    for (size_t i = 0; i < job->param_count; i++)
        nearest_offer(&search, job->params[i].name);
    diagnostics_add(found, name->place,
                    search.best ? nearest_hint(pool, &search)
                                : "declare it under params, with type: path",
                    "job %s has no parameter %s", job->name, diagnostic_quote(pool, name->text));
}

void each_load(arena *pool, job_spec *job, const node *name, diagnostics *found)
{
    const ptrdiff_t index = name_table_get(job->param_names, name->text);
    if (index < 0) {
        refuse_unknown(pool, job, name, found);
        return;
    }
    const param_spec *const param = &job->params[index];
    if (param->type != BATCHRUN_PATH || !param->identifying || param->fallback_node)
        diagnostics_add(
            found, name->place, arena_format(pool, "declare it as %s: {type: path}", param->name),
            "parameter %s takes each file, so it must be an identifying path without a default",
            param->name);
    if (job->dated)
        diagnostics_add(found, name->place, "give the date identifying: false",
                        "with an identifying date, each file would be taken again every day");
    job->each = param;
}
