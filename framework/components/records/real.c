/* Two facts make the usual numbers quick. Integers below 10^15 and powers of ten up to 10^22 are
 * exact as doubles, so one multiplication or division of the two is correctly rounded. And no two
 * decimals of up to 15 digits have the same nearest double, so any such decimal that reads back is
 * the shortest, once its trailing zeros are gone.
 *
 * The rest goes through libc, as digits and an exponent with no point, which every locale spells
 * alike. */
#include "components/records/real.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAFE_DIGITS DBL_DIG
#define MOST_DIGITS DBL_DECIMAL_DIG
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
/* No digit after this many can change the nearest double, except by not being zero. */
#define DECISIVE_DIGITS 770
/* Beyond the length of any record, so a larger exponent gives the same zero or infinity. */
#define HUGE_EXPONENT INT64_C(100000000000)

typedef unsigned __int128 wide;

/* clang-format off */
const uint64_t real_powers_of_ten[20] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000U,
};
/* clang-format on */

static real_decimal without_zeros(uint64_t digits, int exponent)
{
    if (!digits)
        return (real_decimal){0, 0};
    for (; digits % 10000 == 0; digits /= 10000)
        exponent += 4;
    for (; digits % 10 == 0; digits /= 10)
        exponent++;
    return (real_decimal){digits, exponent};
}

static double read_by_libc(real_decimal number)
{
    char text[40];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return strtod(text, NULL);
}

static real_decimal round_by_libc(double real, int count)
{
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, real);
    const char *const exponent = strrchr(text, 'e');
    real_decimal number = {0, (int)strtol(exponent + 1, NULL, 10) - (count - 1)};
    for (const char *at = text; at < exponent; at++)
        if (*at >= '0' && *at <= '9')
            number.digits = number.digits * 10 + (uint64_t)(*at - '0');
    return number;
}

__attribute__((noinline)) static real_decimal shortest_by_libc(double real)
{
    for (int count = real < DBL_MIN ? 1 : SAFE_DIGITS;; count++) {
        real_decimal number = round_by_libc(real, count);
        double back = read_by_libc(number);
        /* The gap above a power of two is the wider one, so the farther neighbour may fit. */
        if (back < real) {
            number.digits++;
            back = read_by_libc(number);
        }
        if (back == real)
            return without_zeros(number.digits, number.exponent);
    }
}

/* For a real from 10^-4 to 10^15, which is mantissa / 2^shift. Tries more and more decimal places,
 * from no more than 15 digits on, until rounding moves it by less than half its gap. A power of two
 * in this range is exact in 15 digits, and no point halfway to a neighbour is in 17. */
static real_decimal shortest_by_integers(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    const int power = (int)(bits >> FRACTION_BITS) - EXPONENT_BIAS;
    const int shift = FRACTION_BITS - power;
    const uint64_t leading_bit = UINT64_C(1) << FRACTION_BITS;
    const uint64_t mantissa = (bits & (leading_bit - 1)) | leading_bit;
    const int most_whole_digits = ((power + 1) * 1233 >> 12) + 1;
    int places = most_whole_digits < SAFE_DIGITS ? SAFE_DIGITS - most_whole_digits : 0;
    const wide unit = (wide)1 << shift;
    for (wide gap = real_powers_of_ten[places];; gap *= 10, places++) {
        const wide scaled = mantissa * gap, rest = scaled & (unit - 1);
        const uint64_t digits = (uint64_t)(scaled >> shift);
        const bool up = 2 * rest + (digits & 1) > unit;
        if (2 * (up ? unit - rest : rest) < gap)
            return without_zeros(digits + up, -places);
    }
}

real_decimal real_shortest(double real)
{
    if (real < 1e13) {
        const int64_t hundredths = (int64_t)(real * 100 + 0.5);
        if ((double)hundredths / 100 == real)
            return without_zeros((uint64_t)hundredths, -2);
    }
    return real >= 1e-4 && real < 1e15 ? shortest_by_integers(real) : shortest_by_libc(real);
}

/* `at` is after the e. */
static int64_t read_exponent(const char *at, const char *end)
{
    const bool negative = *at == '-';
    int64_t exponent = 0;
    for (at += negative || *at == '+'; at < end && exponent < HUGE_EXPONENT; at++)
        exponent = exponent * 10 + (*at - '0');
    return negative ? -exponent : exponent;
}

__attribute__((noinline)) static bool read_long(batchrun_slice text, double *real)
{
    char digits[DECISIVE_DIGITS + 32];
    size_t count = 0;
    int64_t exponent = 0;
    bool in_fraction = false, more = false;
    const char *at = text.data, *const end = at + text.size;
    for (; at < end && *at != 'e' && *at != 'E'; at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        exponent -= in_fraction;
        if (count == DECISIVE_DIGITS) {
            more |= *at != '0';
            exponent++;
        } else if (count || *at != '0') {
            digits[count++] = *at;
        }
    }
    if (more) {
        digits[count++] = '1';
        exponent--;
    }
    if (at < end)
        exponent += read_exponent(at + 1, end);
    for (; count && digits[count - 1] == '0'; count--)
        exponent++;
    *real = 0;
    if (!count)
        return true;
    digits[count] = '\0';
    const uint64_t typed = count <= MOST_DIGITS ? strtoull(digits, NULL, 10) : 0;
    snprintf(digits + count, sizeof digits - count, "e%" PRId64, exponent);
    *real = strtod(digits, NULL);
    if (!typed || *real > DBL_MAX)
        return false;
    const real_decimal own = real_shortest(*real);
    return own.digits == typed && own.exponent == exponent;
}

bool real_read(batchrun_slice text, double *real)
{
    if (text.size > SAFE_DIGITS)
        return read_long(text, real);
    int64_t digits = 0;
    size_t places = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char byte = text.data[i];
        if (byte == '.')
            places = text.size - 1 - i;
        else if (byte <= '9')
            digits = digits * 10 + (byte - '0');
        else
            return read_long(text, real);
    }
    *real = (double)digits / (double)(int64_t)real_powers_of_ten[places];
    return true;
}
