/* The fast path's fields and arithmetic. */

#include "components/expression/vector_operators.h"

#include "components/expression/short_number.h"
#include "components/expression/sql_values.h"

#include <math.h>

/* A value that is not of its column's type would be converted by the column's affinity. */
static batchrun_value load_any(const batchrun_value *value, const term *field)
{
    batchrun_value plain;
    if (!sql_values_plain(value, field->type, &plain))
        return vector_unsure();
    const bool fits = plain.kind == BATCHRUN_VALUE_NULL || field->type == BATCHRUN_COLUMN_ANY ||
                      term_is_text(field) == (plain.kind == BATCHRUN_VALUE_TEXT);
    return fits ? plain : vector_unsure();
}

static inline __attribute__((always_inline)) void load(const vector_block *block, const term *field,
                                                       batchrun_column_type type,
                                                       batchrun_value *values)
{
    const batchrun_value *const column = block->inputs[field->input];
    const uint32_t *const rows = block->rows;
    for (size_t i = 0, count = block->count; i < count; i++) {
        const batchrun_value *const value = &column[rows[i]];
        int64_t integer = 0;
        double real = 0;
        if (type == BATCHRUN_COLUMN_INT && short_number_integer(value, &integer))
            values[i] = vector_integer(integer);
        else if (type == BATCHRUN_COLUMN_DECIMAL && short_number_real(value, &real))
            values[i] = vector_real(real);
        else if (type == BATCHRUN_COLUMN_TEXT && value->kind == BATCHRUN_VALUE_TEXT)
            values[i] = *value;
        else
            values[i] = load_any(value, field);
    }
}

void vector_load(const vector_block *block, const term *field, batchrun_value *values)
{
    if (field->type == BATCHRUN_COLUMN_DECIMAL)
        load(block, field, BATCHRUN_COLUMN_DECIMAL, values);
    else if (field->type == BATCHRUN_COLUMN_INT || field->type == BATCHRUN_COLUMN_BOOL)
        load(block, field, BATCHRUN_COLUMN_INT, values);
    else
        load(block, field, BATCHRUN_COLUMN_TEXT, values);
}

static inline double real_of(const batchrun_value *number)
{
    return number->kind == BATCHRUN_VALUE_REAL ? number->real : (double)number->integer;
}

static inline batchrun_value combine_integers(term_kind kind, int64_t a, int64_t b)
{
    int64_t result = 0;
    if (kind == TERM_DIVIDE || kind == TERM_REMAINDER) {
        if (b == 0 || b == -1)
            return b ? vector_unsure() : (batchrun_value){0};
        return vector_integer(kind == TERM_DIVIDE ? a / b : a % b);
    }
    const bool overflow = kind == TERM_ADD        ? __builtin_add_overflow(a, b, &result)
                          : kind == TERM_SUBTRACT ? __builtin_sub_overflow(a, b, &result)
                                                  : __builtin_mul_overflow(a, b, &result);
    return overflow ? vector_unsure() : vector_integer(result);
}

static inline batchrun_value combine_reals(term_kind kind, double a, double b)
{
    if (kind == TERM_REMAINDER)
        return vector_unsure();
    const double result = kind == TERM_ADD        ? a + b
                          : kind == TERM_SUBTRACT ? a - b
                          : kind == TERM_MULTIPLY ? a * b
                                                  : a / b;
    return isfinite(result) ? vector_real(result) : vector_unsure();
}

static inline __attribute__((always_inline)) void combine(term_kind kind, batchrun_value *values,
                                                          const batchrun_value *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const batchrun_value *const a = &values[i];
        const batchrun_value *const b = &right[i];
        if (a->kind == BATCHRUN_VALUE_INTEGER && b->kind == BATCHRUN_VALUE_INTEGER)
            values[i] = combine_integers(kind, a->integer, b->integer);
        else if (vector_is_number(a) && vector_is_number(b))
            values[i] = combine_reals(kind, real_of(a), real_of(b));
        else
            values[i] = vector_null_or_unsure(a, b);
    }
}

/* A loop for each of the quick operators. */
void vector_arithmetic(term_kind kind, batchrun_value *values, const batchrun_value *right,
                       size_t count)
{
    if (kind == TERM_ADD)
        combine(TERM_ADD, values, right, count);
    else if (kind == TERM_SUBTRACT)
        combine(TERM_SUBTRACT, values, right, count);
    else if (kind == TERM_MULTIPLY)
        combine(TERM_MULTIPLY, values, right, count);
    else
        combine(kind, values, right, count);
}

void vector_abs(batchrun_value *values, size_t count)
{
    for (batchrun_value *value = values; value < values + count; value++)
        if (value->kind == BATCHRUN_VALUE_REAL)
            value->real = fabs(value->real);
        else if (value->kind == BATCHRUN_VALUE_INTEGER && value->integer != INT64_MIN)
            value->integer = value->integer < 0 ? -value->integer : value->integer;
        else
            *value = vector_null_or_unsure(value, value);
}

/* SQLite prints the number with that many places and reads it back. Away from a tie, every version
 * prints the nearest whole number of units. It reads that as units / 10^places, in some versions
 * through a long double. Rounding twice in that way changes nothing unless the quotient is within
 * 2^-12 of halfway between two doubles, and with at most four places it is at least 1/1250 away. */
static inline batchrun_value round_real(double real, int64_t places)
{
    static const double scales[] = {1, 10, 100, 1000, 10000};
    const double scaled = real * scales[places];
    const double units = scaled + 0x1.8p52 - 0x1.8p52;
    return fabs(scaled) < 0x1p40 && fabs(scaled - units) < 0.496
               ? vector_real(units / scales[places])
               : vector_unsure();
}

void vector_round(batchrun_value *values, const batchrun_value *places, size_t count)
{
    const batchrun_value none = vector_integer(0);
    for (size_t i = 0; i < count; i++) {
        const batchrun_value *const asked = places ? &places[i] : &none;
        if (vector_is_number(&values[i]) && asked->kind == BATCHRUN_VALUE_INTEGER &&
            asked->integer >= 0 && asked->integer <= 4)
            values[i] = round_real(real_of(&values[i]), asked->integer);
        else
            values[i] = vector_null_or_unsure(&values[i], asked);
    }
}
