#include "base/digest.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

uint64_t digest_text(uint64_t digest, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), digest);
}

uint64_t digest_number(uint64_t digest, uint64_t number)
{
    const uint64_t bytes = htole64(number);
    return XXH3_64bits_withSeed(&bytes, sizeof bytes, digest);
}
