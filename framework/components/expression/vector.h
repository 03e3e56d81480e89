/* The fast path: evaluates a tree one operator at a time over a block of records.
 *
 * It gives SQLite's result or none. Wherever it meets a case whose rule is subtle or differs
 * between versions (text against a number, overflow, a rounding near a tie, letters beyond ASCII),
 * the value becomes VECTOR_UNSURE, and so does everything computed from it. It evaluates at least
 * the operands that SQLite would, so it cannot miss an error either. */
#pragma once

#include "components/expression/term.h"

#define VECTOR_SIZE 128
/* Beside this, values in a vector are plain: of kind NULL, INTEGER, REAL or TEXT. */
#define VECTOR_UNSURE 8U

typedef struct {
    batchrun_context *context; /* for scratch memory */
    batchrun_value *const *inputs;
    uint32_t *rows; /* the block's records, as indexes into each input */
    size_t count;   /* at most VECTOR_SIZE */
} vector_block;

typedef struct {
    uint32_t rows[VECTOR_SIZE];
    size_t count;
} vector_doubts;

/* Gives a value for each of the block's rows. The tree must be `fast`. */
void vector_evaluate(const vector_block *block, const term *tree, batchrun_value *results);

/* Leaves in the block the rows for which a condition is true, and moves those that only SQLite can
 * judge to `doubts`. Takes any tree. */
void vector_narrow(vector_block *block, const term *condition, vector_doubts *doubts);
