/* The records of schedules, and their part in claims. */

#include "base/buffer.h"
#include "base/clock.h"
#include "repository/store.h"

/* An instance that waits behind an older one of its series has no execution worth the name, so the
 * one that the schedule last started counts if it is the later. */
#define SCHEDULES_WITH_INSTANCES                                                                   \
    " FROM schedules AS s LEFT JOIN instances AS i ON i.id = s.instance AND " SQL_UNFINISHED
#define LATEST_EXECUTION SQL_IF("s.execution > i.last_execution", "s.execution", "i.last_execution")

typedef struct {
    repository *store;
    arena *pool;
    claim *found;
    error *err;
    bool failed;
} run_search;

static bool take_if_alive(void *context, const table_row *row)
{
    run_search *const search = context;
    const char *const id = row_text(search->pool, row, 2);
    bool alive = false;
    search->failed = !backend_probe(search->store->db, id, LIVENESS_PROGRAMS, &alive, search->err);
    if (alive)
        *search->found =
            (claim){.instance = row_integer(row, 0), .token = row_integer(row, 1), .id = id};
    return !alive && !search->failed;
}

bool store_find_running(repository *store, const char *file, const char *job, arena *pool,
                        claim *found, error *err)
{
    run_search search = {store, pool, found, err, false};
    *found = (claim){0};
    return backend_query(store->db,
                         "SELECT id, last_execution, random_id FROM instances AS i"
                         " WHERE file = ?1 AND job = ?2 AND status = 'STARTED' AND " SQL_UNFINISHED,
                         SQL_VALUES(sql_text(file), sql_text(job)), take_if_alive, &search, err) &&
           !search.failed;
}

typedef struct {
    repository *store;
    const char *file;
    arena *pool;
    error *err;
    buffer records;
    bool failed;
} record_list;

static bool take_record(void *context, const table_row *row)
{
    record_list *const list = context;
    schedule_record record = {
        .job = row_text(list->pool, row, 0),
        .track = row_text(list->pool, row, 1),
        .rule = row_text(list->pool, row, 2),
        .timezone = row_text(list->pool, row, 3),
        .position = row_integer(row, 4),
        .dropped = row_integer(row, 5),
        .last_dropped = row_integer(row, 6),
        .fired = row_integer(row, 7),
        .tried = row_integer(row, 8),
        .busy_from = row_integer(row, 9),
        .busy_until = row_integer(row, 10),
        .unfinished = row_integer(row, 11),
        .failed = row_integer(row, 12),
    };
    claim running;
    list->failed =
        !store_find_running(list->store, list->file, record.job, list->pool, &running, list->err);
    record.running = running.instance != 0;
    buffer_add(&list->records, &record, sizeof record);
    return !list->failed;
}

bool store_schedules(repository *store, const char *file, const char *job, const char *track,
                     arena *pool, schedule_record **records, size_t *count, error *err)
{
    const char *const sql = arena_format(
        pool,
        "SELECT s.job, track, rule, timezone, position, dropped, last_dropped, fired, tried,"
        " busy_from, busy_until, " LATEST_EXECUTION ","
        " (SELECT status = 'FAILED' AND killed = 0 OR status = 'STOPPED' AND stop != 0"
        "  FROM executions WHERE id = " LATEST_EXECUTION ")" SCHEDULES_WITH_INSTANCES
        " WHERE s.file = ?1%s AND track = ?3 ORDER BY s.job",
        job ? " AND s.job = ?2" : "");
    record_list list = {.store = store, .file = file, .pool = pool, .err = err};
    const bool loaded =
        store->db->empty ||
        (backend_query(store->db, sql, SQL_VALUES(sql_text(file), sql_text(job), sql_text(track)),
                       take_record, &list, err) &&
         !list.failed);
    *records = (void *)arena_copy(pool, list.records.data, list.records.size);
    *count = list.records.size / sizeof **records;
    buffer_free(&list.records);
    return loaded || store_refuse(store, err);
}

bool store_change_schedules(repository *store, const char *file, const schedule_change *changes,
                            size_t count, error *err)
{
    static const char save[] =
        "INSERT INTO schedules (file, job, track, rule, timezone, position)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?7) ON CONFLICT (file, job, track) DO UPDATE"
        " SET rule = ?4, timezone = ?5, position = ?7, dropped = schedules.dropped + ?8,"
        " last_dropped = " SQL_IF("?8 != 0", "?7",
                                  "schedules.last_dropped") " WHERE schedules.position = ?6";
    backend *const db = store->db;
    if (!backend_begin_write(db, err))
        return false;
    bool saved = store_lock_file(store, file, NULL, err);
    for (const schedule_change *each = changes; saved && each < changes + count; each++)
        saved = backend_run(db, save,
                            SQL_VALUES(sql_text(file), sql_text(each->job), sql_text(each->track),
                                       sql_text(each->rule), sql_text(each->timezone),
                                       sql_integer(each->from), sql_integer(each->to),
                                       sql_integer(each->dropped)),
                            err);
    return backend_end(db, saved, err);
}

bool store_check_firing(repository *store, const claim_request *request, bool *open,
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
    const bool ok = backend_integer(store->db, firing->resumes ? resume : start,
                                    SQL_VALUES(sql_text(request->file), sql_text(request->job),
                                               sql_text(firing->track), sql_integer(firing->time),
                                               sql_integer(firing->resumes)),
                                    &answer, err);
    *open = answer != 0;
    *instance = firing->resumes ? answer : 0;
    return ok;
}

bool store_tie_firing(repository *store, const claim_request *request, int64_t instance,
                      int64_t execution, error *err)
{
    /* clang-format off */
    static const char sql[] =
        "UPDATE schedules SET position = " SQL_GREATER("position", "?4") ", fired = ?4,"
        " instance = ?5, execution = ?6, tried = " SQL_GREATER("?4", "?7")
        " WHERE file = ?1 AND job = ?2 AND track = ?3";
    /* clang-format on */
    return backend_run(store->db, sql,
                       SQL_VALUES(sql_text(request->file), sql_text(request->job),
                                  sql_text(request->firing->track),
                                  sql_integer(request->firing->time), sql_integer(instance),
                                  sql_integer(execution), sql_integer(clock_calendar_now())),
                       err);
}

#define OF_INSTANCE                                                                                \
    " WHERE track = '' AND (file, job) = (SELECT file, job FROM instances WHERE id = ?1)"

bool store_note_busy(repository *store, int64_t instance, bool busy, error *err)
{
    return backend_run(store->db,
                       busy ? "UPDATE schedules SET busy_from = ?2, busy_until = 0" OF_INSTANCE
                            : "UPDATE schedules SET busy_until = ?2" OF_INSTANCE,
                       SQL_VALUES(sql_integer(instance), sql_integer(clock_calendar_now())), err);
}
