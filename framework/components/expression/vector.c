#include "components/expression/vector_operators.h"

static void fill(batchrun_value *values, batchrun_value value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

/* x IN (a, b) is x = a OR x = b. */
static void evaluate_in(const vector_block *block, const term *tree, batchrun_value *results)
{
    batchrun_value subjects[VECTOR_SIZE];
    batchrun_value items[VECTOR_SIZE];
    vector_evaluate(block, tree->operands[0], subjects);
    fill(results, vector_integer(0), block->count);
    for (size_t i = 1; i < tree->count; i++) {
        vector_evaluate(block, tree->operands[i], items);
        vector_compare(ORDER_EQUAL, items, subjects, block->count);
        vector_logic(TERM_OR, results, items, block->count);
    }
}

/* From the last branch to the first, so that the first true one has the last word. */
static void evaluate_case(const vector_block *block, const term *tree, batchrun_value *results)
{
    batchrun_value conditions[VECTOR_SIZE];
    batchrun_value chosen[VECTOR_SIZE];
    vector_evaluate(block, tree->operands[tree->count - 1], results);
    for (size_t end = tree->count - 1; end > 0; end -= 2) {
        vector_evaluate(block, tree->operands[end - 2], conditions);
        vector_evaluate(block, tree->operands[end - 1], chosen);
        vector_choose(results, conditions, chosen, block->count);
    }
}

static void apply_alone(const vector_block *block, term_kind kind, batchrun_value *values)
{
    if (kind == TERM_NOT)
        vector_not(values, block->count);
    else if (kind == TERM_ABS)
        vector_abs(values, block->count);
    else if (kind == TERM_ROUND)
        vector_round(values, NULL, block->count);
    else if (kind == TERM_LENGTH)
        vector_length(values, block->count);
    else if (kind == TERM_TRIM)
        vector_trim(values, block->count);
    else
        vector_change_case(block, kind, values);
}

/* Combines the result so far with one more operand. */
static void apply(const vector_block *block, const term *tree, size_t operand,
                  batchrun_value *values)
{
    const size_t count = block->count;
    batchrun_value right[VECTOR_SIZE];
    vector_evaluate(block, tree->operands[operand], right);
    switch (tree->kind) {
    case TERM_COMPARE:
        vector_compare(tree->orders, values, right, count);
        break;
    case TERM_IS:
        vector_is(values, right, count);
        break;
    case TERM_AND:
    case TERM_OR:
        vector_logic(tree->kind, values, right, count);
        break;
    case TERM_ROUND:
        vector_round(values, right, count);
        break;
    case TERM_COALESCE:
        vector_coalesce(values, right, count);
        break;
    case TERM_NULLIF:
        vector_nullif(values, right, count);
        break;
    case TERM_CONCATENATE:
        vector_concatenate(block, values, right);
        break;
    case TERM_SUBSTR:
        (operand == 1 ? vector_skip : vector_take)(values, right, count);
        break;
    case TERM_LIKE:
    case TERM_GLOB:
        vector_match(tree->kind, values, right, count);
        break;
    default:
        vector_arithmetic(tree->kind, values, right, count);
    }
}

void vector_evaluate(const vector_block *block, const term *tree, batchrun_value *results)
{
    if (tree->kind == TERM_CONSTANT) {
        fill(results, tree->constant, block->count);
    } else if (tree->kind == TERM_FIELD) {
        vector_load(block, tree, results);
    } else if (tree->kind == TERM_IN) {
        evaluate_in(block, tree, results);
    } else if (tree->kind == TERM_CASE) {
        evaluate_case(block, tree, results);
    } else {
        vector_evaluate(block, tree->operands[0], results);
        if (tree->count == 1)
            apply_alone(block, tree->kind, results);
        for (size_t i = 1; i < tree->count; i++)
            apply(block, tree, i, results);
    }
}
