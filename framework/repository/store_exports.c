/* The turns and receipts of incremental steps. ?1 is always the instance, and ?2 the step. */

#include "repository/encoding.h"
#include "repository/store.h"

#define OWN_ROW " WHERE instance = ?1 AND step = ?2"
#define OF_THIS_JOB " (file, job) IN (SELECT file, job FROM instances WHERE id = ?1)"

typedef struct {
    arena *pool;
    export_turn *turn;
    export_state *state;
} export_reading;

static bool take_rival(void *context, const table_row *row)
{
    const export_reading *const reading = context;
    export_turn *const turn = reading->turn;
    turn->rival = row_integer(row, 0);
    turn->params =
        params_unpack(reading->pool, row_blob(reading->pool, row, 1), &turn->param_count);
    return false;
}

static bool take_turn(backend *db, sql_values values, export_reading *reading, error *err)
{
    static const char find_rival[] =
        "SELECT id, params FROM instances WHERE id IN (SELECT instance FROM exports"
        " WHERE instance > 0 AND instance != ?1 AND step = ?2 AND scope = ?3 AND" OF_THIS_JOB ")";
    static const char add[] = "INSERT INTO exports (instance, file, job, step, scope)"
                              " SELECT id, file, job, ?2, ?3 FROM instances WHERE id = ?1"
                              " ON CONFLICT DO NOTHING";
    static const char find_mark[] = "SELECT step FROM carried WHERE instance = 0 AND" OF_THIS_JOB
                                    " ORDER BY step != ?2, scope != ?3, step LIMIT 1";
    return backend_query(db, find_rival, values, take_rival, reading, err) &&
           (reading->turn->rival ||
            (backend_run(db, "UPDATE exports SET scope = ?3" OWN_ROW, values, err) &&
             backend_run(db, add, values, err) &&
             backend_text(db, find_mark, values, reading->pool, &reading->turn->marked_step, err)));
}

bool store_take_export(repository *store, const claim *held, const char *step, const char *scope,
                       arena *pool, export_turn *turn, error *err)
{
    const sql_values values =
        SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_text(scope));
    const char *file = NULL;
    *turn = (export_turn){0};
    if (!backend_begin_write(store->db, err))
        return false;
    const bool ok = backend_text(store->db, "SELECT file FROM instances WHERE id = ?1", values,
                                 pool, &file, err) &&
                    store_lock_file(store, file, NULL, err) &&
                    store_check_token(store, held, err) &&
                    take_turn(store->db, values, &(export_reading){pool, .turn = turn}, err);
    return backend_end(store->db, ok, err);
}

static bool take_state(void *context, const table_row *row)
{
    const export_reading *const reading = context;
    arena *const pool = reading->pool;
    *reading->state =
        (export_state){row_text(pool, row, 0), row_blob(pool, row, 1), row_blob(pool, row, 2)};
    return false;
}

#define CARRIED_OVER(table)                                                                        \
    " FROM " table " WHERE instance = 0 AND file = own.file AND job = own.job"                     \
    " AND step = own.step AND scope = own.scope)"

bool store_load_export(repository *store, const claim *held, const char *step, arena *pool,
                       export_state *state, error *err)
{
    /* clang-format off */
    static const char load[] =
        "SELECT (SELECT value" CARRIED_OVER("carried") ", receipt,"
        " (SELECT receipt" CARRIED_OVER("exports") " FROM exports AS own" OWN_ROW;
    /* clang-format on */
    *state = (export_state){0};
    return backend_query(store->db, load, SQL_VALUES(sql_integer(held->instance), sql_text(step)),
                         take_state, &(export_reading){pool, .state = state}, err);
}

bool store_save_export(repository *store, const claim *held, const char *step,
                       batchrun_slice receipt, error *err)
{
    if (!backend_begin_write(store->db, err))
        return false;
    const bool ok =
        store_check_token(store, held, err) &&
        backend_run(store->db,
                    receipt.size ? "UPDATE exports SET receipt = ?3" OWN_ROW
                                 : "DELETE FROM exports" OWN_ROW " AND receipt IS NULL",
                    SQL_VALUES(sql_integer(held->instance), sql_text(step), sql_blob(receipt)),
                    err);
    return backend_end(store->db, ok, err);
}

bool store_settle_exports(repository *store, int64_t instance, bool kept, error *err)
{
    static const char keep[] =
        "INSERT INTO exports SELECT 0, file, job, step, scope, receipt FROM exports"
        " WHERE instance = ?1 AND receipt IS NOT NULL"
        " ON CONFLICT (instance, file, job, step, scope) DO UPDATE SET receipt = excluded.receipt";
    const sql_values values = SQL_VALUES(sql_integer(instance));
    return (!kept || backend_run(store->db, keep, values, err)) &&
           backend_run(store->db, "DELETE FROM exports WHERE instance = ?1", values, err);
}
