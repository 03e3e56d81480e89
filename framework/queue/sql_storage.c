#include "queue/sql_storage.h"

#include "base/memory.h"
#include "queue/sqlite_storage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static sql_queues *queues_of(queue_storage *base)
{
    return (sql_queues *)base;
}

static backend *database_of(queue_storage *base)
{
    return queues_of(base)->db;
}

static bool begin(queue_storage *base, queue_access access, error *err)
{
    backend *const db = database_of(base);
    queues_of(base)->access = access;
    return db->operations->begin(db, access != QUEUE_READING, err);
}

static bool end(queue_storage *base, bool succeeded, error *err)
{
    return backend_end(database_of(base), succeeded, err);
}

static bool recover(queue_storage *base, batchrun_tries *tries, error *err)
{
    return backend_recover(database_of(base), tries, err);
}

/* ---- Queues ---- */

#define LINE_COLUMNS "head_due, head_serial, serial, time, skew, waiting, retrying, dead, coalesced"
#define LINE_VALUES "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10"

static bool take_line(void *line, const table_row *row)
{
    int64_t at[10];
    for (int i = 0; i < (int)COUNT_OF(at); i++)
        at[i] = row_integer(row, i);
    *(queue_line *)line =
        (queue_line){at[0], {at[1], at[2]}, at[3], at[4], at[5], {at[6], 0, at[7], at[8], at[9]}};
    return false;
}

static bool load_line(queue_storage *base, const char *name, queue_line *line, error *err)
{
    const sql_queues *const self = queues_of(base);
    *line = (queue_line){0};
    return (!self->dialect->enter ||
            backend_integer(self->db, self->dialect->enter,
                            SQL_VALUES(sql_text(name), sql_integer(self->access)), &base->now,
                            err)) &&
           backend_query(database_of(base),
                         "SELECT id, " LINE_COLUMNS " FROM queues WHERE name = ?1",
                         SQL_VALUES(sql_text(name)), take_line, line, err);
}

static bool save_line(queue_storage *base, const char *name, queue_line *line, error *err)
{
    const queue_counts *const counts = &line->counts;
    const char *const announce = queues_of(base)->dialect->announce;
    return backend_integer(database_of(base),
                           line->id ? "UPDATE queues SET (" LINE_COLUMNS ") = (" LINE_VALUES
                                      ") WHERE name = ?1 RETURNING id"
                                    : "INSERT INTO queues (name, " LINE_COLUMNS
                                      ") VALUES (?1, " LINE_VALUES ") RETURNING id",
                           SQL_VALUES(sql_text(name), sql_integer(line->head.due),
                                      sql_integer(line->head.serial), sql_integer(line->serial),
                                      sql_integer(line->time), sql_integer(line->skew),
                                      sql_integer(counts->waiting), sql_integer(counts->retrying),
                                      sql_integer(counts->dead), sql_integer(counts->coalesced)),
                           &line->id, err) &&
           (!announce || backend_run(database_of(base), announce, SQL_NO_VALUES, err));
}

/* ---- Items ---- */

bool sql_queues_take_standing(void *context, const table_row *row)
{
    queue_item *const item = context;
    item->place = (queue_place){row_integer(row, 0), row_integer(row, 1)};
    item->flags = (unsigned)row_integer(row, 2);
    item->first_add = item->place.due + row_integer(row, 3);
    return true;
}

typedef struct {
    const queue_scan *wanted;
    arena *pool;
    buffer *rows;
    queue_items *found;
} gathering;

static bool take_item(void *context, const table_row *row)
{
    const gathering *const into = context;
    queue_item item = {.failures = row_integer(row, 7)};
    sql_queues_take_standing(&item, row);
    const batchrun_slice key = row->blob(row, 4), payload = row->blob(row, 5);
    char *const text = arena_bytes(into->pool, key.size + payload.size);
    memcpy(text, key.size ? key.data : "", key.size);
    memcpy(text + key.size, payload.size ? payload.data : "", payload.size);
    item.key = (batchrun_slice){text, key.size};
    item.payload = (batchrun_slice){text + key.size, payload.size};
    item.last_add = item.place.due + row_integer(row, 6);
    if (item.failures) {
        item.first_failure = row_integer(row, 8);
        const batchrun_slice reason = row_blob(into->pool, row, 9);
        item.last_error = reason.data;
        item.witness = row_integer(row, 10);
        into->found->bytes += reason.size;
    }
    buffer_add(into->rows, &item, sizeof item);
    into->found->bytes += sizeof item + key.size + payload.size;
    return ++into->found->count < into->wanted->most &&
           into->found->bytes < into->wanted->most_bytes;
}

static sql_value sql_limit(size_t most)
{
    return sql_integer((int64_t)size_min(most, INT64_MAX));
}

#define RANGE_VALUES(line, range)                                                                  \
    sql_integer(line), sql_integer((range).after.due), sql_integer((range).after.serial),          \
        sql_integer((range).last.due), sql_integer((range).last.serial)

static bool scan(queue_storage *base, int64_t line, const queue_scan *wanted, arena *pool,
                 queue_items *found, error *err)
{
    sql_queues *const self = queues_of(base);
    *found = (queue_items){0};
    self->rows.size = 0;
    const bool ok =
        backend_query(self->db, self->dialect->scan,
                      SQL_VALUES(RANGE_VALUES(line, wanted->range), sql_integer(wanted->flags),
                                 sql_limit(wanted->most), sql_limit(wanted->most_bytes)),
                      take_item, &(gathering){wanted, pool, &self->rows, found}, err);
    found->items = (void *)arena_copy(pool, self->rows.data, self->rows.size);
    return ok;
}

static bool erase(queue_storage *base, int64_t line, queue_range range, error *err)
{
    return backend_run(database_of(base), queues_of(base)->dialect->erase,
                       SQL_VALUES(RANGE_VALUES(line, range)), err);
}

static bool find(queue_storage *base, int64_t line, queue_items wanted, error *err)
{
    return queues_of(base)->dialect->find(queues_of(base), line, wanted, err);
}

static bool put(queue_storage *base, int64_t line, queue_items given, error *err)
{
    return queues_of(base)->dialect->put(queues_of(base), line, given, err);
}

/* ---- Leases ---- */

static bool next_owner(queue_storage *base, int64_t line, int64_t *owner, error *err)
{
    return backend_integer(database_of(base),
                           "SELECT min(owner) FROM leases WHERE queue = ?1 AND owner > ?2",
                           SQL_VALUES(sql_integer(line), sql_integer(*owner)), owner, err);
}

static bool take_lease(void *rows, const table_row *row)
{
    int64_t at[10];
    for (int i = 0; i < (int)COUNT_OF(at); i++)
        at[i] = row_integer(row, i);
    const queue_lease lease = {at[0], at[1],     {{at[2], at[3]}, {at[4], at[5]}}, at[6], at[7],
                               at[8], at[9] != 0};
    buffer_add(rows, &lease, sizeof lease);
    return true;
}

#define SELECT_LEASES                                                                              \
    "SELECT owner, number, after_due, after_serial, last_due, last_serial, count, company,"        \
    " crashes, resigned FROM leases WHERE queue = ?1 AND owner = ?2"                               \
    " AND number BETWEEN ?3 AND ?4 ORDER BY after_due, after_serial LIMIT ?5"

static bool leases(queue_storage *base, int64_t line, lease_filter wanted, arena *pool,
                   queue_leases *found, error *err)
{
    buffer *const rows = &queues_of(base)->rows;
    rows->size = 0;
    const bool ok = backend_query(
        database_of(base),
        wanted.claims ? SELECT_LEASES SQL_ON_SERVER("FOR UPDATE SKIP LOCKED") : SELECT_LEASES,
        SQL_VALUES(sql_integer(line), sql_integer(wanted.owner), sql_integer(wanted.first_number),
                   sql_integer(wanted.last_number), sql_limit(wanted.most)),
        take_lease, rows, err);
    *found = (queue_leases){(void *)arena_copy(pool, rows->data, rows->size),
                            rows->size / sizeof(queue_lease)};
    return ok;
}

static bool put_lease(queue_storage *base, int64_t line, const queue_lease *lease, error *err)
{
    const queue_range range = lease->range;
    return backend_run(
        database_of(base),
        lease->count ? "INSERT INTO leases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)"
                       " ON CONFLICT (queue, owner, after_due, after_serial) DO UPDATE SET "
                       "(last_due, last_serial, number, count, company, crashes, resigned)"
                       " = (?5, ?6, ?7, ?8, ?9, ?10, ?11)"
                     : "DELETE FROM leases"
                       " WHERE queue = ?1 AND owner = ?2 AND after_due = ?3 AND after_serial = ?4",
        SQL_VALUES(sql_integer(line), sql_integer(lease->owner), sql_integer(range.after.due),
                   sql_integer(range.after.serial), sql_integer(range.last.due),
                   sql_integer(range.last.serial), sql_integer(lease->number),
                   sql_integer(lease->count), sql_integer(lease->company),
                   sql_integer(lease->crashes), sql_integer(lease->resigned)),
        err);
}

int64_t queue_owner_new(void)
{
    uint64_t bits = 0;
    arc4random_buf(&bits, sizeof bits);
    return (int64_t)(bits >> 4 | 1);
}

queue_owner_id queue_owner_lock(int64_t owner)
{
    queue_owner_id id;
    (void)snprintf(id.text, sizeof id.text, "%015" PRIx64, (uint64_t)owner << 4 >> 4);
    return id;
}

static bool is_alive(queue_storage *base, int64_t owner, bool *alive, error *err)
{
    return backend_probe(database_of(base), queue_owner_lock(owner).text, LIVENESS_PROGRAMS, alive,
                         err);
}

/* ---- Marks ---- */

static bool load_mark(queue_storage *base, const char *producer, arena *pool,
                      batchrun_slice *position, error *err)
{
    return backend_blob(database_of(base), "SELECT position FROM marks WHERE producer = ?1",
                        SQL_VALUES(sql_text(producer)), pool, position, err);
}

static bool save_mark(queue_storage *base, const char *producer, batchrun_slice position,
                      error *err)
{
    return backend_run(database_of(base),
                       position.size ? "INSERT INTO marks VALUES (?1, ?2)"
                                       " ON CONFLICT (producer) DO UPDATE SET position = ?2"
                                     : "DELETE FROM marks WHERE producer = ?1",
                       SQL_VALUES(sql_text(producer), sql_blob(position)), err);
}

/* ---- Its life ---- */

static bool watch(queue_storage *base, int *descriptor, error *err)
{
    return queues_of(base)->dialect->watch(queues_of(base), descriptor, err);
}

static void close_queues(queue_storage *base)
{
    sql_queues *const self = queues_of(base);
    if (self->dialect->end_watch)
        self->dialect->end_watch(self);
    backend_close(self->db);
    buffer_free(&self->rows);
    free(self);
}

static const queue_storage_operations operations = {
    .begin = begin,
    .end = end,
    .recover = recover,
    .load_line = load_line,
    .save_line = save_line,
    .find = find,
    .scan = scan,
    .put = put,
    .erase = erase,
    .next_owner = next_owner,
    .leases = leases,
    .put_lease = put_lease,
    .is_alive = is_alive,
    .load_mark = load_mark,
    .save_mark = save_mark,
    .watch = watch,
    .close = close_queues,
};

queue_storage *sql_queues_start(sql_queues *self, backend *db, const queue_dialect *dialect)
{
    *self = (sql_queues){
        {&operations, .concurrent = dialect->enter != NULL}, db, dialect, .access = QUEUE_READING};
    if (!db->empty)
        return &self->base;
    close_queues(&self->base);
    return NULL;
}

void queue_storage_close(queue_storage *storage)
{
    if (storage)
        storage->operations->close(storage);
}
