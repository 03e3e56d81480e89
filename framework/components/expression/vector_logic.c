/* The fast path's comparisons and choices. */

#include "components/expression/vector_operators.h"

#include "base/memory.h"

#include <endian.h>
#include <string.h>

#define ORDER_OF(a, b) (1U << (((a) >= (b)) + ((a) > (b))))

/* The first eight bytes, with zeros for those that are missing, as a number that sorts alike. */
static inline uint64_t text_key(const batchrun_value *text)
{
    static const uint64_t masks[] = {0,           ~0ULL << 56, ~0ULL << 48,
                                     ~0ULL << 40, ~0ULL << 32, ~0ULL << 24,
                                     ~0ULL << 16, ~0ULL << 8,  ~0ULL};
    uint64_t bytes = 0;
    memcpy(&bytes, text->text, sizeof bytes);
    return be64toh(bytes) & masks[size_min(text->size, 8)];
}

static inline unsigned order_of_texts(const batchrun_value *a, const batchrun_value *b)
{
    const uint64_t a_key = text_key(a);
    const uint64_t b_key = text_key(b);
    const size_t shared = size_min(a->size, b->size);
    int sign = (a_key > b_key) - (a_key < b_key);
    if (shared > 8 && sign == 0)
        sign = memcmp(a->text + 8, b->text + 8, shared - 8);
    const int64_t difference = (int64_t)sign * ((int64_t)1 << 32) + a->size - b->size;
    return ORDER_OF(difference, 0);
}

static inline bool as_real(const batchrun_value *value, double *real)
{
    const int64_t exact = INT64_C(1) << 53;
    *real = value->kind == BATCHRUN_VALUE_REAL ? value->real : (double)value->integer;
    return value->kind == BATCHRUN_VALUE_REAL ||
           (value->kind == BATCHRUN_VALUE_INTEGER && value->integer < exact &&
            value->integer > -exact);
}

/* 0 if that is for SQLite to say, or one is null. */
static inline unsigned order_of(const batchrun_value *a, const batchrun_value *b)
{
    if (a->kind == BATCHRUN_VALUE_INTEGER && b->kind == BATCHRUN_VALUE_INTEGER)
        return ORDER_OF(a->integer, b->integer);
    if (a->kind == BATCHRUN_VALUE_TEXT && b->kind == BATCHRUN_VALUE_TEXT)
        return order_of_texts(a, b);
    double a_real = 0;
    double b_real = 0;
    return as_real(a, &a_real) && as_real(b, &b_real) ? ORDER_OF(a_real, b_real) : 0;
}

void vector_compare(unsigned orders, batchrun_value *values, const batchrun_value *right,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned order = order_of(&values[i], &right[i]);
        values[i] = order ? vector_integer((order & orders) != 0)
                          : vector_null_or_unsure(&values[i], &right[i]);
    }
}

void vector_is(batchrun_value *values, const batchrun_value *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned order = order_of(&values[i], &right[i]);
        if (order)
            values[i] = vector_integer(order == ORDER_EQUAL);
        else if (vector_null_or_unsure(&values[i], &right[i]).kind == BATCHRUN_VALUE_NULL)
            values[i] = vector_integer(values[i].kind == right[i].kind);
        else
            values[i] = vector_unsure();
    }
}

void vector_nullif(batchrun_value *values, const batchrun_value *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned order = order_of(&values[i], &right[i]);
        if (order == ORDER_EQUAL || (!order && right[i].kind != BATCHRUN_VALUE_NULL))
            values[i] = order ? (batchrun_value){0} : vector_null_or_unsure(&values[i], &right[i]);
    }
}

static const batchrun_value value_of_truth[] = {
    [TRUTH_FALSE] = {.integer = 0, .kind = BATCHRUN_VALUE_INTEGER},
    [TRUTH_TRUE] = {.integer = 1, .kind = BATCHRUN_VALUE_INTEGER},
    [TRUTH_NULL] = {.kind = BATCHRUN_VALUE_NULL},
    [TRUTH_UNSURE] = {.kind = VECTOR_UNSURE},
};

void vector_logic(term_kind kind, batchrun_value *values, const batchrun_value *right, size_t count)
{
    enum { F = TRUTH_FALSE, T = TRUTH_TRUE, N = TRUTH_NULL, U = TRUTH_UNSURE };
    static const uint8_t both[4][4] = {{F, F, F, U}, {F, T, N, U}, {F, N, N, U}, {U, U, U, U}};
    static const uint8_t either[4][4] = {{F, T, N, U}, {T, T, T, U}, {N, T, N, U}, {U, U, U, U}};
    const uint8_t(*const table)[4] = kind == TERM_AND ? both : either;
    for (size_t i = 0; i < count; i++)
        values[i] = value_of_truth[table[vector_truth_of(&values[i])][vector_truth_of(&right[i])]];
}

void vector_not(batchrun_value *values, size_t count)
{
    static const uint8_t opposite[] = {TRUTH_TRUE, TRUTH_FALSE, TRUTH_NULL, TRUTH_UNSURE};
    for (size_t i = 0; i < count; i++)
        values[i] = value_of_truth[opposite[vector_truth_of(&values[i])]];
}

void vector_choose(batchrun_value *values, const batchrun_value *conditions,
                   const batchrun_value *chosen, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const batchrun_value *const choices[] = {&values[i], &chosen[i], &values[i],
                                                 &value_of_truth[TRUTH_UNSURE]};
        values[i] = *choices[vector_truth_of(&conditions[i])];
    }
}

void vector_coalesce(batchrun_value *values, const batchrun_value *right, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i].kind == BATCHRUN_VALUE_NULL)
            values[i] = right[i];
}
