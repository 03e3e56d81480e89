/* Hashes of 64 bits that are built up from texts and numbers. Start with 0. */
#pragma once

#include <stdint.h>

/* Adds to a digest. The order matters, and the result is the same on every machine. */
uint64_t digest_text(uint64_t digest, const char *text);
uint64_t digest_number(uint64_t digest, uint64_t number);
