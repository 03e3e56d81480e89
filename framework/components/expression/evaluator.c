/* Records go through the fast path a block at a time, and each that it is not sure of then goes
 * through SQLite. */

#include "components/expression/evaluator.h"

#include "base/memory.h"
#include "components/expression/record_table.h"
#include "components/expression/source_fields.h"
#include "components/expression/sql_connection.h"
#include "components/expression/sql_parameters.h"
#include "components/expression/sql_values.h"
#include "components/expression/vector.h"
#include "components/failure.h"
#include "components/records/fields.h"
#include "components/records/value.h"
#include "spec/nearest.h"

#include <stdlib.h>

#define JSON_SUBTYPE 'J'
#define STEPS_BETWEEN_POLLS 20000
#define PATIENT_POLLS 100

typedef struct evaluation {
    record_table table;
    sqlite3_stmt *statement;
    ptrdiff_t *places; /* of the inputs in batches of `shape`, or -1 */
    uint64_t shape;
    bool placed;
    buffer results;
} evaluation;

void evaluator_start(evaluator *worker, const expression_set *set)
{
    worker->set = set;
    worker->level = cpu_best_level();
    worker->evaluations = memory_zeroed(set->count + 1, sizeof(evaluation));
    for (size_t i = 0; i < set->count; i++) {
        const size_t count = set->items[i].input_count;
        worker->evaluations[i] = (evaluation){
            .table = {set->items[i].inputs, count, memory_zeroed(count + 1, sizeof(void *)), 0},
            .places = memory_zeroed(count + 1, sizeof(ptrdiff_t))};
    }
}

void evaluator_stop(evaluator *worker)
{
    for (size_t i = 0; worker->set && i < worker->set->count; i++) {
        evaluation *const run = &worker->evaluations[i];
        sqlite3_finalize(run->statement);
        free(run->table.values);
        free(run->places);
        buffer_free(&run->results);
    }
    database_close(&worker->db);
    free(worker->evaluations);
    buffer_free(&worker->nulls);
}

/* ---- Inputs ---- */

static bool fail_missing(batchrun_context *context, const expression *item,
                         const batchrun_batch *batch, const char *name)
{
    nearest search = {.typed = name};
    for (size_t i = 0; i < batch->field_count; i++)
        nearest_offer(&search, batch->fields[i].name);
    arena pool = {0};
    context->host->fail(context, BATCHRUN_BAD_OPTION, nearest_hint(&pool, &search),
                        "%s: there is no field \"%s\"", item->label, name);
    arena_free(&pool);
    return false;
}

static batchrun_value *absent_values(batchrun_context *context, evaluator *worker,
                                     const batchrun_batch *batch, const char *name)
{
    const batchrun_column *const source = source_fields_column(name);
    if (source)
        return source_fields_values(context, batch, source);
    const size_t size = batch->count * sizeof(batchrun_value);
    if (!worker->nulls.data || worker->nulls.size < size) {
        const size_t extra = size - worker->nulls.size;
        memset(buffer_reserve(&worker->nulls, extra), 0, extra);
        worker->nulls.size = size;
    }
    return (batchrun_value *)(void *)worker->nulls.data;
}

static bool find_inputs(batchrun_context *context, evaluator *worker, size_t number,
                        const batchrun_batch *batch)
{
    const expression *const item = &worker->set->items[number];
    evaluation *const run = &worker->evaluations[number];
    for (size_t i = 0; i < item->input_count; i++) {
        const batchrun_column *const input = &item->inputs[i];
        if (!run->placed || run->shape != batch->shape)
            run->places[i] = fields_find(batch, input->name);
        if (run->places[i] < 0 && input->undeclared) {
            run->placed = false;
            return fail_missing(context, item, batch, input->name);
        }
        run->table.values[i] = run->places[i] >= 0
                                   ? batch->fields[run->places[i]].values
                                   : absent_values(context, worker, batch, input->name);
    }
    run->shape = batch->shape;
    run->placed = true;
    return true;
}

void evaluator_reject(batchrun_context *context, const evaluator *worker, size_t number,
                      batchrun_batch *batch, size_t row, const char *hint, const char *reason)
{
    const record_table *const table = &worker->evaluations[number].table;
    char used[640] = "";
    for (size_t i = 0, size = 0; i < table->count; i++, size = strlen(used)) {
        const batchrun_value *const value = &table->values[i][row];
        value_spelling room;
        const batchrun_slice text = value_text(value, &room);
        const bool quoted =
            value->kind == BATCHRUN_VALUE_TEXT || value->kind == BATCHRUN_VALUE_JSON;
        const char *const null = value->kind == BATCHRUN_VALUE_NULL ? "null" : "";
        sqlite3_snprintf((int)(sizeof used - size), used + size, "%s%s = %s%.*s",
                         i ? ", " : ", with ", table->columns[i].name,
                         quoted ? value_quote(text).text : null,
                         quoted ? 0 : (int)size_min(text.size, 60), text.size ? text.data : "");
    }
    fields_reject(context, batch, row, hint, "%s: %s%s", worker->set->items[number].label, reason,
                  used);
}

/* ---- SQLite ---- */

static bool fail_in_sqlite(batchrun_context *context, const evaluator *worker, size_t number)
{
    error stopped;
    if (sqlite3_errcode(worker->db.handle) == SQLITE_INTERRUPT && !error_stopped(&stopped))
        return component_fail(context, &stopped);
    const bool locked = (sqlite3_errcode(worker->db.handle) & 0xff) == SQLITE_BUSY;
    return context->host->fail(context, locked ? BATCHRUN_TRANSIENT : BATCHRUN_FATAL, NULL,
                               "%s: %s: %s", worker->set->items[number].label, worker->db.path,
                               sqlite3_errmsg(worker->db.handle));
}

/* A stop lets the chunk end, unless one record takes long: a subquery can run for ever. */
static int should_interrupt(void *argument)
{
    evaluator *const worker = argument;
    return ++worker->polls > PATIENT_POLLS && worker->caller->host->stopping(worker->caller);
}

static bool prepare(batchrun_context *context, evaluator *worker, size_t number)
{
    evaluation *const run = &worker->evaluations[number];
    error err;
    if (!worker->db.handle &&
        !expression_connect(context->run, &worker->db, worker->set->lookup, &err)) {
        database_close(&worker->db);
        return component_fail(context, &err);
    }
    sqlite3_progress_handler(worker->db.handle, STEPS_BETWEEN_POLLS, should_interrupt, worker);
    record_table_register(&run->table, worker->db.handle, number);
    if (sqlite3_prepare_v3(worker->db.handle, worker->set->items[number].sql, -1,
                           SQLITE_PREPARE_PERSISTENT, &run->statement, NULL) != SQLITE_OK)
        return fail_in_sqlite(context, worker, number);
    return sql_parameters_bind(context, run->statement);
}

/* Afterwards either the record is rejected, or the statement has a row for it. */
static bool step(batchrun_context *context, evaluator *worker, size_t number, batchrun_batch *batch,
                 size_t row)
{
    evaluation *const run = &worker->evaluations[number];
    if (!run->statement && !prepare(context, worker, number))
        return false;
    run->table.row = row;
    worker->caller = context;
    worker->polls = 0;
    const int code = sqlite3_step(run->statement) & 0xff;
    if (code == SQLITE_ROW)
        return true;
    const bool bad_record =
        code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH;
    if (bad_record)
        evaluator_reject(context, worker, number, batch, row, NULL,
                         sqlite3_errmsg(worker->db.handle));
    else
        fail_in_sqlite(context, worker, number);
    sqlite3_reset(run->statement);
    return bad_record;
}

/* What json_object and its like return stays JSON for a writer that knows the difference. */
static bool is_nested(sqlite3_stmt *statement, const batchrun_value *value)
{
    return value->kind == BATCHRUN_VALUE_TEXT && value->size &&
           (value->text[0] == '{' || value->text[0] == '[') &&
           sqlite3_value_subtype(sqlite3_column_value(statement, 0)) == JSON_SUBTYPE;
}

static bool compute_in_sqlite(batchrun_context *context, evaluator *worker, size_t number,
                              batchrun_batch *batch, size_t row, batchrun_value *value)
{
    *value = (batchrun_value){0};
    if (batch->fates[row] == BATCHRUN_KEPT && !step(context, worker, number, batch, row))
        return false;
    if (batch->fates[row] != BATCHRUN_KEPT)
        return true;
    sqlite3_stmt *const statement = worker->evaluations[number].statement;
    const char *const problem = sql_values_read(context, worker->level, statement, 0, value);
    if (problem) {
        char reason[80];
        evaluator_reject(context, worker, number, batch, row, NULL,
                         sqlite3_snprintf(sizeof reason, reason, "the result is %s", problem));
    } else if (is_nested(statement, value)) {
        value->kind = BATCHRUN_VALUE_JSON;
    }
    return context->host->may_hold(context, 0);
}

static bool test_in_sqlite(batchrun_context *context, evaluator *worker, size_t number,
                           batchrun_batch *batch, size_t row)
{
    batch->fates[row] = BATCHRUN_KEPT;
    if (!step(context, worker, number, batch, row))
        return false;
    if (batch->fates[row] == BATCHRUN_KEPT &&
        !sqlite3_column_int(worker->evaluations[number].statement, 0))
        batch->fates[row] = BATCHRUN_DROPPED;
    return true;
}

/* ---- Blocks ---- */

static vector_block start_block(batchrun_context *context, const evaluation *run,
                                const batchrun_batch *batch, size_t first, uint32_t *rows)
{
    for (uint32_t i = 0; i < VECTOR_SIZE; i++)
        rows[i] = (uint32_t)first + i;
    return (vector_block){context, run->table.values, rows,
                          size_min(VECTOR_SIZE, batch->count - first)};
}

bool evaluator_narrow(batchrun_context *context, evaluator *worker, size_t number,
                      batchrun_batch *batch)
{
    if (!find_inputs(context, worker, number, batch))
        return false;
    static const uint8_t all_kept[VECTOR_SIZE] = {BATCHRUN_KEPT};
    uint8_t *const fates = batch->fates;
    for (size_t first = 0; first < batch->count; first += VECTOR_SIZE) {
        uint32_t rows[VECTOR_SIZE];
        vector_block block = start_block(context, &worker->evaluations[number], batch, first, rows);
        const size_t size = block.count;
        if (memcmp(fates + first, all_kept, size) == 0) {
            memset(fates + first, BATCHRUN_DROPPED, size);
        } else {
            block.count = 0;
            for (size_t row = first; row < first + size; row++)
                if (fates[row] == BATCHRUN_KEPT) {
                    rows[block.count++] = (uint32_t)row;
                    fates[row] = BATCHRUN_DROPPED;
                }
        }
        vector_doubts doubts;
        doubts.count = 0;
        vector_narrow(&block, worker->set->items[number].tree, &doubts);
        for (size_t i = 0; i < block.count; i++)
            fates[rows[i]] = BATCHRUN_KEPT;
        for (size_t i = 0; i < doubts.count; i++)
            if (!test_in_sqlite(context, worker, number, batch, doubts.rows[i]))
                return false;
    }
    return true;
}

bool evaluator_compute(batchrun_context *context, evaluator *worker, size_t number,
                       batchrun_batch *batch, batchrun_value **values)
{
    if (!find_inputs(context, worker, number, batch))
        return false;
    const term *const tree = worker->set->items[number].tree;
    evaluation *const run = &worker->evaluations[number];
    if (tree->kind == TERM_FIELD) {
        *values = run->table.values[tree->input];
        return true;
    }
    batchrun_value *const results =
        (void *)buffer_reserve(&run->results, batch->count * sizeof *results);
    for (size_t first = 0; first < batch->count; first += VECTOR_SIZE) {
        uint32_t rows[VECTOR_SIZE];
        const vector_block block = start_block(context, run, batch, first, rows);
        if (tree->fast)
            vector_evaluate(&block, tree, results + first);
        for (size_t row = first; row < first + block.count; row++) {
            batchrun_value *const result = &results[row];
            if ((!tree->fast || result->kind == VECTOR_UNSURE) &&
                !compute_in_sqlite(context, worker, number, batch, row, result))
                return false;
            /* SQL cannot tell -0.0 from 0.0, and neither should the output. */
            if (result->kind == BATCHRUN_VALUE_REAL)
                result->real += 0.0;
        }
    }
    *values = results;
    return true;
}
