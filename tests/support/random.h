/* Seeded random numbers (SplitMix64): the same on every machine. `random_source dice = {SEED};` */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} random_source;

/* Scrambles the bits; different numbers stay different. */
static inline uint64_t random_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint64_t random_next(random_source *dice)
{
    return random_mix(dice->state += 0x9e3779b97f4a7c15U);
}

static inline size_t random_below(random_source *dice, size_t limit)
{
    return (size_t)(random_next(dice) % limit);
}

#define RANDOM_PICK(dice, array) (array)[random_below(dice, sizeof(array) / sizeof *(array))]
