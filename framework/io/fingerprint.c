#include "io/fingerprint.h"

#include "base/cpu.h"
#include "base/memory.h"

#include <stdlib.h>
#if CPU_X86
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#define BLOCK_SIZE (64 * KIB)
#define READ_SIZE (256 * KIB)

void fingerprint_start(fingerprint *print, fingerprint_mark mark)
{
    if (!print->state)
        print->state = memory_required(XXH3_createState());
    print->size = mark.size - mark.size % BLOCK_SIZE;
    print->chain = mark.chain;
    XXH3_64bits_reset_withSeed(print->state, mark.chain);
}

void fingerprint_add(fingerprint *print, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const size_t count = size_min(size - done, BLOCK_SIZE - print->size % BLOCK_SIZE);
        XXH3_64bits_update(print->state, (const char *)data + done, count);
        done += count;
        print->size += count;
        if (print->size % BLOCK_SIZE == 0)
            fingerprint_start(print, (fingerprint_mark){.size = print->size,
                                                        .chain = XXH3_64bits_digest(print->state)});
    }
}

bool fingerprint_read(fingerprint *print, byte_source *source, uint64_t size,
                      const atomic_int *stop, error *err)
{
    char *const bytes = memory_resize(NULL, READ_SIZE, 1);
    bool ok = true;
    for (source_bytes got = {0}; ok && !got.ended && print->size < size;) {
        ok = (!*stop || error_stopped(err)) &&
             source_read(source, bytes, size_min(READ_SIZE, size - print->size), print->size, &got,
                         err);
        if (ok)
            fingerprint_add(print, bytes, got.size);
    }
    free(bytes);
    return ok;
}

fingerprint_mark fingerprint_now(const fingerprint *print)
{
    return (fingerprint_mark){print->size, print->chain, XXH3_64bits_digest(print->state)};
}

bool fingerprint_matches(const fingerprint *print, fingerprint_mark mark)
{
    return print->size == mark.size && fingerprint_now(print).digest == mark.digest;
}

void fingerprint_free(fingerprint *print)
{
    XXH3_freeState(print->state);
    print->state = NULL;
}

void fingerprint_pack(buffer *out, fingerprint_mark mark)
{
    pack_number(out, mark.size);
    pack_number(out, mark.chain);
    pack_number(out, mark.digest);
}

fingerprint_mark fingerprint_unpack(unpacker *in)
{
    fingerprint_mark mark;
    mark.size = unpack_number(in);
    mark.chain = unpack_number(in);
    mark.digest = unpack_number(in);
    return mark;
}
