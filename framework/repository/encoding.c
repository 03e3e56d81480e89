#include "repository/encoding.h"

#include "base/memory.h"
#include "base/pack.h"

#include <stdlib.h>

static const char *const status_names[] = {
    [STATUS_PENDING] = "PENDING", [STATUS_STARTED] = "STARTED", [STATUS_COMPLETED] = "COMPLETED",
    [STATUS_FAILED] = "FAILED",   [STATUS_STOPPED] = "STOPPED", [STATUS_ABANDONED] = "ABANDONED",
};

const char *run_status_name(run_status status)
{
    return status_names[status];
}

run_status run_status_parse(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(status_names); i++)
        if (strcmp(name, status_names[i]) == 0)
            return (run_status)i;
    return STATUS_FAILED;
}

void params_pack(buffer *out, const stored_param *params, size_t count)
{
    pack_number(out, count);
    for (size_t i = 0; i < count; i++) {
        pack_text(out, params[i].name);
        pack_text(out, params[i].value);
        pack_number(out, params[i].identifying);
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const stored_param *)left)->name, ((const stored_param *)right)->name);
}

void params_pack_identity(buffer *out, const stored_param *params, size_t count)
{
    stored_param *const chosen = memory_zeroed(count + 1, sizeof *chosen);
    size_t chosen_count = 0;
    for (size_t i = 0; i < count; i++)
        if (params[i].identifying)
            chosen[chosen_count++] = params[i];
    qsort(chosen, chosen_count, sizeof *chosen, compare_names);
    params_pack(out, chosen, chosen_count);
    free(chosen);
}

const stored_param *params_unpack(arena *pool, batchrun_slice packed, size_t *count)
{
    unpacker in = {.rest = packed};
    *count = unpack_count(&in);
    stored_param *const params = ARENA_NEW(pool, stored_param, *count);
    for (size_t i = 0; i < *count; i++) {
        params[i].name = unpack_text(&in);
        params[i].value = unpack_text(&in);
        params[i].identifying = unpack_number(&in) != 0;
    }
    if (in.damaged)
        *count = 0;
    return params;
}

void results_pack(buffer *out, step_results results)
{
    pack_number(out, results.count);
    for (size_t i = 0; i < results.count; i++) {
        pack_text(out, results.items[i].key);
        pack_text(out, results.items[i].value);
        pack_text(out, results.items[i].scope);
    }
}

step_results results_unpack(arena *pool, batchrun_slice packed)
{
    unpacker in = {.rest = packed};
    const size_t count = unpack_count(&in);
    step_result *const items = ARENA_NEW(pool, step_result, count);
    for (size_t i = 0; i < count; i++) {
        items[i].key = unpack_text(&in);
        items[i].value = unpack_text(&in);
        items[i].scope = unpack_text(&in);
    }
    return (step_results){items, in.damaged ? 0 : count};
}
