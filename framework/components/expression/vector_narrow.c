/* Conditions as a shrinking list of rows: each part of an AND sees only the rows that are left.
 * Which rows pass is as good as random, so that is counted, never branched on. A field against a
 * constant is the usual condition, and is judged in one pass. */

#include "components/expression/short_number.h"
#include "components/expression/vector_operators.h"

static void narrow_by_value(vector_block *block, const term *condition, vector_doubts *doubts)
{
    batchrun_value results[VECTOR_SIZE];
    vector_evaluate(block, condition, results);
    uint32_t *const rows = block->rows;
    size_t kept = 0;
    for (size_t i = 0, count = block->count; i < count; i++) {
        const vector_truth truth = vector_truth_of(&results[i]);
        if (truth == TRUTH_UNSURE)
            doubts->rows[doubts->count++] = rows[i];
        rows[kept] = rows[i];
        kept += truth == TRUTH_TRUE;
    }
    block->count = kept;
}

/* For a row that a single pass does not cover. */
static __attribute__((noinline)) bool passes_alone(const vector_block *block, const term *condition,
                                                   uint32_t row, vector_doubts *doubts)
{
    vector_block single = {block->context, block->inputs, &row, 1};
    narrow_by_value(&single, condition, doubts);
    return single.count;
}

static uint64_t load_word(const void *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* = or != with text of up to 16 bytes. */
static void narrow_by_text(vector_block *block, const term *condition, vector_doubts *doubts)
{
    const batchrun_value *const column = block->inputs[condition->operands[0]->input];
    const batchrun_value wanted = condition->operands[1]->constant;
    uint8_t mask[16] = {0};
    memset(mask, 0xff, wanted.size);
    const uint64_t masks[] = {load_word(mask), load_word(mask + 8)};
    const uint64_t words[] = {load_word(wanted.text), load_word(wanted.text + 8)};
    const bool negated = condition->orders != ORDER_EQUAL;
    uint32_t *kept = block->rows;
    for (const uint32_t *row = kept, *const end = row + block->count; row < end; row++) {
        const batchrun_value *const value = &column[*row];
        *kept = *row;
        if (value->kind != BATCHRUN_VALUE_TEXT) {
            kept +=
                value->kind != BATCHRUN_VALUE_NULL && passes_alone(block, condition, *row, doubts);
            continue;
        }
        const uint64_t differences = ((load_word(value->text) ^ words[0]) & masks[0]) |
                                     ((load_word(value->text + 8) ^ words[1]) & masks[1]) |
                                     (value->size ^ wanted.size);
        kept += (differences == 0) != negated;
    }
    block->count = (size_t)(kept - block->rows);
}

static void narrow_by_integer(vector_block *block, const term *condition, vector_doubts *doubts)
{
    const batchrun_value *const column = block->inputs[condition->operands[0]->input];
    const int64_t bound = condition->operands[1]->constant.integer;
    const unsigned orders = condition->orders;
    uint32_t *kept = block->rows;
    for (const uint32_t *row = kept, *const end = row + block->count; row < end; row++) {
        const batchrun_value *const value = &column[*row];
        int64_t integer = 0;
        *kept = *row;
        if (short_number_integer(value, &integer))
            kept += orders >> ((integer >= bound) + (integer > bound)) & 1;
        else
            kept +=
                value->kind != BATCHRUN_VALUE_NULL && passes_alone(block, condition, *row, doubts);
    }
    block->count = (size_t)(kept - block->rows);
}

static void narrow_by_comparison(vector_block *block, const term *condition, vector_doubts *doubts)
{
    const term *const left = condition->operands[0];
    const term *const right = condition->operands[1];
    const bool usual = left->kind == TERM_FIELD && right->kind == TERM_CONSTANT;
    const bool equality =
        condition->orders == ORDER_EQUAL || condition->orders == (ORDER_LESS | ORDER_GREATER);
    if (usual && equality && term_is_text(left) && term_is_text(right) &&
        right->constant.size <= 16)
        narrow_by_text(block, condition, doubts);
    else if (usual && left->type == BATCHRUN_COLUMN_INT && right->type == BATCHRUN_COLUMN_INT)
        narrow_by_integer(block, condition, doubts);
    else
        narrow_by_value(block, condition, doubts);
}

void vector_narrow(vector_block *block, const term *condition, vector_doubts *doubts)
{
    if (condition->kind == TERM_AND) {
        vector_narrow(block, condition->operands[0], doubts);
        vector_narrow(block, condition->operands[1], doubts);
    } else if (condition->fast && condition->kind == TERM_COMPARE) {
        narrow_by_comparison(block, condition, doubts);
    } else if (condition->fast) {
        narrow_by_value(block, condition, doubts);
    } else {
        memcpy(doubts->rows + doubts->count, block->rows, block->count * sizeof *block->rows);
        doubts->count += block->count;
        block->count = 0;
    }
}
