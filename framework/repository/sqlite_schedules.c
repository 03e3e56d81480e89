/* The records of schedules, and their part in claims. */

#include "base/buffer.h"
#include "base/clock.h"
#include "repository/liveness.h"
#include "repository/sqlite_store.h"

/* An instance that waits behind an older one of its series has no execution worth the name, so the
 * one that the schedule last started counts if it is the later. */
#define SCHEDULES_WITH_INSTANCES                                                                   \
    " FROM schedules AS s LEFT JOIN instances AS i ON i.id = s.instance AND " SQL_UNFINISHED
#define LATEST_EXECUTION "max(i.last_execution, s.execution)"

typedef struct {
    sqlite_store *store;
    arena *pool;
    claim *found;
    error *err;
    bool failed;
} run_search;

static bool take_if_alive(void *context, sqlite3_stmt *row)
{
    run_search *const search = context;
    const char *const id = sql_column_text(search->pool, row, 2);
    bool alive = false;
    search->failed =
        !liveness_probe(search->store->lock_path, id, LIVENESS_PROGRAMS, &alive, search->err);
    if (alive)
        *search->found = (claim){.instance = sqlite3_column_int64(row, 0),
                                 .token = sqlite3_column_int64(row, 1),
                                 .id = id};
    return !alive && !search->failed;
}

bool sqlite_store_find_running(sqlite_store *store, const char *file, const char *job, arena *pool,
                               claim *found, error *err)
{
    run_search search = {store, pool, found, err, false};
    *found = (claim){0};
    return database_query(
               &store->db,
               "SELECT id, last_execution, random_id FROM instances AS i"
               " WHERE file = ?1 AND job = ?2 AND status = 'STARTED' AND " SQL_UNFINISHED,
               SQL_VALUES(sql_text(file), sql_text(job)), take_if_alive, &search, err) &&
           !search.failed;
}

typedef struct {
    sqlite_store *store;
    const char *file;
    arena *pool;
    error *err;
    buffer records;
    bool failed;
} record_list;

static bool take_record(void *context, sqlite3_stmt *row)
{
    record_list *const list = context;
    schedule_record record = {
        .job = sql_column_text(list->pool, row, 0),
        .track = sql_column_text(list->pool, row, 1),
        .rule = sql_column_text(list->pool, row, 2),
        .timezone = sql_column_text(list->pool, row, 3),
        .position = sqlite3_column_int64(row, 4),
        .dropped = sqlite3_column_int64(row, 5),
        .last_dropped = sqlite3_column_int64(row, 6),
        .fired = sqlite3_column_int64(row, 7),
        .tried = sqlite3_column_int64(row, 8),
        .busy_from = sqlite3_column_int64(row, 9),
        .busy_until = sqlite3_column_int64(row, 10),
        .unfinished = sqlite3_column_int64(row, 11),
        .failed = sqlite3_column_int(row, 12),
    };
    claim running;
    list->failed = !sqlite_store_find_running(list->store, list->file, record.job, list->pool,
                                              &running, list->err);
    record.running = running.instance != 0;
    buffer_add(&list->records, &record, sizeof record);
    return !list->failed;
}

bool sqlite_store_schedules(repository *base, const char *file, const char *job, const char *track,
                            arena *pool, schedule_record **records, size_t *count, error *err)
{
    sqlite_store *const store = sqlite_store_of(base);
    const char *const sql = arena_format(
        pool,
        "SELECT s.job, track, rule, timezone, position, dropped, last_dropped, fired, tried,"
        " busy_from, busy_until, " LATEST_EXECUTION ","
        " (SELECT status = 'FAILED' AND NOT killed OR status = 'STOPPED' AND stop"
        "  FROM executions WHERE id = " LATEST_EXECUTION ")" SCHEDULES_WITH_INSTANCES
        " WHERE s.file = ?1%s AND track = ?3 ORDER BY s.job",
        job ? " AND s.job = ?2" : "");
    record_list list = {.store = store, .file = file, .pool = pool, .err = err};
    const bool loaded =
        store->empty ||
        (database_query(&store->db, sql, SQL_VALUES(sql_text(file), sql_text(job), sql_text(track)),
                        take_record, &list, err) &&
         !list.failed);
    *records = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **records;
    buffer_free(&list.records);
    return loaded || sqlite_store_refuse(store, err);
}

bool sqlite_store_change_schedules(repository *base, const char *file,
                                   const schedule_change *changes, size_t count, error *err)
{
    static const char save[] =
        "INSERT INTO schedules (file, job, track, rule, timezone, position)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?7) ON CONFLICT (file, job, track) DO UPDATE"
        " SET rule = ?4, timezone = ?5, position = ?7, dropped = dropped + ?8,"
        " last_dropped = iif(?8, ?7, last_dropped) WHERE position = ?6";
    database *const db = &sqlite_store_of(base)->db;
    if (!database_begin_write(db, err))
        return false;
    bool saved = true;
    for (const schedule_change *each = changes; saved && each < changes + count; each++)
        saved = database_run(db, save,
                             SQL_VALUES(sql_text(file), sql_text(each->job), sql_text(each->track),
                                        sql_text(each->rule), sql_text(each->timezone),
                                        sql_integer(each->from), sql_integer(each->to),
                                        sql_integer(each->dropped)),
                             err);
    return database_end(db, saved, err);
}

bool sqlite_store_check_firing(sqlite_store *store, const claim_request *request, bool *open,
                               int64_t *instance, error *err)
{
    static const char start[] = "SELECT position < ?4 FROM schedules"
                                " WHERE file = ?1 AND job = ?2 AND track = ?3";
    static const char resume[] =
        "SELECT i.id" SCHEDULES_WITH_INSTANCES
        " WHERE s.file = ?1 AND s.job = ?2 AND track = ?3 AND fired = ?4 AND " LATEST_EXECUTION
        " = ?5";
    const schedule_firing *const firing = request->firing;
    int64_t answer = 0;
    const bool ok = database_integer(&store->db, firing->resumes ? resume : start,
                                     SQL_VALUES(sql_text(request->file), sql_text(request->job),
                                                sql_text(firing->track), sql_integer(firing->time),
                                                sql_integer(firing->resumes)),
                                     &answer, err);
    *open = answer != 0;
    *instance = firing->resumes ? answer : 0;
    return ok;
}

bool sqlite_store_tie_firing(sqlite_store *store, const claim_request *request, int64_t instance,
                             int64_t execution, error *err)
{
    return database_run(&store->db,
                        "UPDATE schedules SET position = max(position, ?4), fired = ?4,"
                        " instance = ?5, execution = ?6, tried = max(?4, ?7)"
                        " WHERE file = ?1 AND job = ?2 AND track = ?3",
                        SQL_VALUES(sql_text(request->file), sql_text(request->job),
                                   sql_text(request->firing->track),
                                   sql_integer(request->firing->time), sql_integer(instance),
                                   sql_integer(execution), sql_integer(clock_calendar_now())),
                        err);
}

bool sqlite_store_note_busy(sqlite_store *store, int64_t instance, bool busy, error *err)
{
    return database_run(
        &store->db,
        "UPDATE schedules SET busy_from = iif(?2, ?3, busy_from),"
        " busy_until = iif(?2, 0, ?3) WHERE track = ''"
        " AND (file, job) = (SELECT file, job FROM instances WHERE id = ?1)",
        SQL_VALUES(sql_integer(instance), sql_integer(busy), sql_integer(clock_calendar_now())),
        err);
}
