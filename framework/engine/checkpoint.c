#include "engine/checkpoint.h"
#include "repository/encoding.h"

#include <xxhash.h>

#define FORMAT_VERSION 1

void checkpoint_pack(const checkpoint *saved, buffer *out)
{
    out->size = 0;
    pack_number(out, FORMAT_VERSION);
    pack_number(out, saved->definition);
    pack_number(out, saved->sequence);
    pack_number(out, saved->phase);
    pack_number(out, saved->adds);
    pack_number(out, saved->staged);
    input_pack_position(out, &saved->position);
    pack_number(out, saved->counters.read);
    pack_number(out, saved->counters.filtered);
    pack_number(out, saved->counters.skipped);
    pack_number(out, saved->counters.written);
    buffer results = {0};
    results_pack(&results, saved->results);
    pack_bytes(out, buffer_slice(&results));
    buffer_free(&results);
    pack_bytes(out, saved->files);
    pack_bytes(out, saved->states);
    pack_bytes(out, saved->versions);
    pack_number(out, XXH3_64bits(out->data, out->size));
}

bool checkpoint_unpack(arena *pool, batchrun_slice packed, checkpoint *saved)
{
    packed.data = arena_copy(pool, packed.data, packed.size);
    *saved = (checkpoint){0};
    unpacker in = {.rest = packed};
    if (unpack_number(&in) != FORMAT_VERSION)
        return false;
    saved->definition = unpack_number(&in);
    saved->sequence = unpack_number(&in);
    saved->phase = (step_phase)unpack_number(&in);
    saved->adds = unpack_number(&in);
    saved->staged = unpack_number(&in);
    saved->position = input_unpack_position(&in);
    saved->counters.read = unpack_number(&in);
    saved->counters.filtered = unpack_number(&in);
    saved->counters.skipped = unpack_number(&in);
    saved->counters.written = unpack_number(&in);
    saved->results = results_unpack(pool, unpack_bytes(&in));
    saved->files = unpack_bytes(&in);
    saved->states = unpack_bytes(&in);
    saved->versions = unpack_bytes(&in);
    const uint64_t checksum = XXH3_64bits(packed.data, packed.size - in.rest.size);
    saved->packed = packed;
    if (unpack_number(&in) != checksum || in.damaged)
        *saved = (checkpoint){0};
    return saved->sequence;
}
