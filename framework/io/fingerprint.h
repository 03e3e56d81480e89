/* A running hash of the start of a source, by which a resume knows that it is unchanged.
 *
 * Each block of 64 KiB is hashed with XXH3, seeded by the hash of the block before it. So the value
 * does not depend on the sizes of the reads, and hashing can go on from a stored mark after reading
 * less than one block again. */
#pragma once

#include "base/pack.h"
#include "io/source.h"

#include <stdatomic.h>

typedef struct {
    uint64_t size;
    uint64_t chain;  /* the hash of the whole blocks; at first, any seed */
    uint64_t digest; /* of all */
} fingerprint_mark;

/* A zeroed one may be given to `fingerprint_start` and `fingerprint_free`. */
typedef struct {
    struct XXH3_state_s *state;
    uint64_t size, chain;
} fingerprint;

/* Goes to the start of the block that `mark` is in. */
void fingerprint_start(fingerprint *print, fingerprint_mark mark);
void fingerprint_add(fingerprint *print, const void *data, size_t size);
/* Adds the source's next bytes, until `size` are hashed in all or it ends. Fails with ERROR_STOPPED
 * once `*stop` is set. */
bool fingerprint_read(fingerprint *print, byte_source *source, uint64_t size,
                      const atomic_int *stop, error *err);
fingerprint_mark fingerprint_now(const fingerprint *print);
bool fingerprint_matches(const fingerprint *print, fingerprint_mark mark);
void fingerprint_free(fingerprint *print);

void fingerprint_pack(buffer *out, fingerprint_mark mark);
fingerprint_mark fingerprint_unpack(unpacker *in);
