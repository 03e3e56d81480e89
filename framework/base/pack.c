#include "base/pack.h"

#include <endian.h>

void pack_number(buffer *out, uint64_t number)
{
    const uint64_t stored = htole64(number);
    buffer_add(out, &stored, sizeof stored);
}

void pack_bytes(buffer *out, batchrun_slice bytes)
{
    pack_number(out, bytes.size);
    buffer_add(out, bytes.data, bytes.size);
}

void pack_text(buffer *out, const char *text)
{
    pack_bytes(out, (batchrun_slice){text, strlen(text) + 1});
}

static batchrun_slice take(unpacker *in, uint64_t size)
{
    if (size > in->rest.size)
        in->damaged = true;
    if (in->damaged || !size)
        return (batchrun_slice){"", 0};
    const batchrun_slice taken = {in->rest.data, size};
    in->rest = (batchrun_slice){taken.data + size, in->rest.size - size};
    return taken;
}

uint64_t unpack_number(unpacker *in)
{
    uint64_t stored = 0;
    const batchrun_slice bytes = take(in, sizeof stored);
    memcpy(&stored, bytes.data, bytes.size);
    return le64toh(stored);
}

size_t unpack_count(unpacker *in)
{
    const uint64_t count = unpack_number(in);
    if (count > in->rest.size / sizeof count)
        in->damaged = true;
    return in->damaged ? 0 : count;
}

batchrun_slice unpack_bytes(unpacker *in)
{
    return take(in, unpack_number(in));
}

const char *unpack_text(unpacker *in)
{
    const batchrun_slice bytes = unpack_bytes(in);
    if (!bytes.size || bytes.data[bytes.size - 1])
        in->damaged = true;
    return in->damaged ? "" : bytes.data;
}
