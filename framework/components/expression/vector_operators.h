/* The operators of the fast path. Each replaces `values`, its first operand, with its results. */
#pragma once

#include "components/expression/vector.h"

/* Takes the place of a field's evaluation. */
void vector_load(const vector_block *block, const term *field, batchrun_value *values);

void vector_arithmetic(term_kind kind, batchrun_value *values, const batchrun_value *right,
                       size_t count);
void vector_abs(batchrun_value *values, size_t count);
void vector_round(batchrun_value *values, const batchrun_value *places, size_t count);

void vector_compare(unsigned orders, batchrun_value *values, const batchrun_value *right,
                    size_t count);
void vector_is(batchrun_value *values, const batchrun_value *right, size_t count);
void vector_nullif(batchrun_value *values, const batchrun_value *right, size_t count);
/* AND or OR. */
void vector_logic(term_kind kind, batchrun_value *values, const batchrun_value *right,
                  size_t count);
void vector_not(batchrun_value *values, size_t count);
/* Takes `chosen` where the condition is true. */
void vector_choose(batchrun_value *values, const batchrun_value *conditions,
                   const batchrun_value *chosen, size_t count);
void vector_coalesce(batchrun_value *values, const batchrun_value *right, size_t count);

void vector_concatenate(const vector_block *block, batchrun_value *values,
                        const batchrun_value *right);
/* LOWER or UPPER. */
void vector_change_case(const vector_block *block, term_kind kind, batchrun_value *values);
void vector_length(batchrun_value *values, size_t count);
void vector_trim(batchrun_value *values, size_t count);
/* substr(value, start), and then substr(value, 1, length). */
void vector_skip(batchrun_value *values, const batchrun_value *starts, size_t count);
void vector_take(batchrun_value *values, const batchrun_value *lengths, size_t count);
/* LIKE or GLOB. */
void vector_match(term_kind kind, batchrun_value *values, const batchrun_value *patterns,
                  size_t count);

static inline batchrun_value vector_unsure(void)
{
    return (batchrun_value){.kind = VECTOR_UNSURE};
}

static inline batchrun_value vector_integer(int64_t integer)
{
    return (batchrun_value){.integer = integer, .kind = BATCHRUN_VALUE_INTEGER};
}

static inline batchrun_value vector_real(double real)
{
    return (batchrun_value){.real = real, .kind = BATCHRUN_VALUE_REAL};
}

static inline bool vector_is_number(const batchrun_value *value)
{
    return value->kind == BATCHRUN_VALUE_INTEGER || value->kind == BATCHRUN_VALUE_REAL;
}

/* The result of an operator that passes nulls on, for operands that it has no case for. */
static inline batchrun_value vector_null_or_unsure(const batchrun_value *a, const batchrun_value *b)
{
    const bool null = (a->kind == BATCHRUN_VALUE_NULL && b->kind != VECTOR_UNSURE) ||
                      (b->kind == BATCHRUN_VALUE_NULL && a->kind != VECTOR_UNSURE);
    return null ? (batchrun_value){0} : vector_unsure();
}

typedef enum { TRUTH_FALSE, TRUTH_TRUE, TRUTH_NULL, TRUTH_UNSURE } vector_truth;

static inline vector_truth vector_truth_of(const batchrun_value *value)
{
    if (value->kind == BATCHRUN_VALUE_INTEGER)
        return value->integer != 0;
    if (value->kind == BATCHRUN_VALUE_REAL)
        return value->real != 0;
    return value->kind == BATCHRUN_VALUE_NULL ? TRUTH_NULL : TRUTH_UNSURE;
}
