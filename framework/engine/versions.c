#include "engine/versions.h"

#include "base/pack.h"

#include <inttypes.h>

void versions_pack(const step_plan *plan, buffer *out)
{
    for (size_t i = 0; i < plan->component_count; i++) {
        const batchrun_component *const component = plan->components[i].descriptor;
        pack_number(out, component->kind);
        pack_text(out, component->type);
        pack_number(out, component->version);
    }
}

const char *versions_change(arena *pool, const step_plan *plan, batchrun_slice packed)
{
    unpacker in = {.rest = packed};
    for (size_t i = 0; i < plan->component_count; i++) {
        const batchrun_component *const now = plan->components[i].descriptor;
        const uint64_t kind = unpack_number(&in);
        const char *const type = unpack_text(&in);
        const uint64_t version = unpack_number(&in);
        if (!in.damaged && kind == now->kind && !strcmp(type, now->type) && version != now->version)
            return arena_format(pool,
                                "its checkpoint is from version %" PRIu64
                                " of the %s %s, which is now version %u",
                                version, type, spec_kind_name(now->kind), now->version);
    }
    return NULL;
}
