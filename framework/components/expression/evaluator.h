/* One worker's means of evaluating a set of expressions. Start with zeros.
 *
 * Each call evaluates expression `number` for the records of `batch` that are still kept, and
 * rejects those for which it fails. It returns false only if the step cannot go on. Between calls
 * for one expression, batches of equal `shape` must have the same fields. */
#pragma once

#include "base/buffer.h"
#include "base/cpu.h"
#include "components/expression/expression.h"

typedef struct {
    const expression_set *set;
    struct evaluation *evaluations; /* one for each expression */
    database db;                    /* opened when SQLite is first needed */
    cpu_level level;
    batchrun_context *caller;
    unsigned polls; /* by SQLite, during the current record */
    buffer nulls;
} evaluator;

void evaluator_start(evaluator *worker, const expression_set *set);
void evaluator_stop(evaluator *worker);

/* Drops the records for which a condition is false or null. */
bool evaluator_narrow(batchrun_context *context, evaluator *worker, size_t number,
                      batchrun_batch *batch);

/* Sets `*values` to a value for each record, valid until the next call for this expression. A bare
 * field gives its values as they are. */
bool evaluator_compute(batchrun_context *context, evaluator *worker, size_t number,
                       batchrun_batch *batch, batchrun_value **values);

/* Rejects a record of the batch last evaluated, giving the expression's label, `reason`, and the
 * values that it used. */
void evaluator_reject(batchrun_context *context, const evaluator *worker, size_t number,
                      batchrun_batch *batch, size_t row, const char *hint, const char *reason);
