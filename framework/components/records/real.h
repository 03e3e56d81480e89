/* Exact conversions between reals and decimal digits, for numbers that are not negative. */
#pragma once

#include <batchrun/plugin.h>

/* The number digits * 10^exponent. The digits do not end in 0, and zero is {0, 0}. */
typedef struct {
    uint64_t digits;
    int exponent;
} real_decimal;

extern const uint64_t real_powers_of_ten[20];

/* The fewest digits that read back as this finite real; of several such, the nearest. */
real_decimal real_shortest(double real);
/* The real nearest to a number in JSON's syntax. False if its shortest digits are another number.
 */
bool real_read(batchrun_slice text, double *real);
