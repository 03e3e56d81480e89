/* Queues on PostgreSQL: the table of items, and the news that a queue has changed.
 *
 * Items travel in batches, as one array for each column of numbers, and one string of all their
 * bytes. Each index is on a single string of bytes: a scan by (due, serial) would not stop before
 * the end of its due time, and a long key would not fit. */
#include "modules/postgres/repository_queues.h"

#include "base/clock.h"
#include "base/memory.h"
#include "modules/postgres/repository_session.h"
#include "queue/sql_storage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CLOSE_CHECK_INTERVAL (20 * MILLISECOND)
#define PAUSE_WHILE_AWAY (200 * MILLISECOND)

/* To change the tables, add a migration at the end. */
static const char *const migrations[] = {
    SQL_QUEUES_TABLES
    "CREATE TABLE items (\n"
    "  queue bigint, due bigint, serial bigint, flags bigint,\n"
    "  first_add bigint, last_add bigint, failures bigint, first_failure bigint,\n"
    "  witness bigint, key bytea, last_error bytea, payload bytea);\n"
    "CREATE FUNCTION place_of(queue bigint, due bigint, serial bigint) RETURNS bytea\n"
    "  IMMUTABLE LANGUAGE sql AS\n"
    "  'SELECT int8send(queue) || int8send(due # (1::bigint << 63)) || int8send(serial)';\n"
    "CREATE FUNCTION key_of(queue bigint, key bytea) RETURNS bytea IMMUTABLE LANGUAGE sql AS\n"
    "  'SELECT int8send(queue) || CASE WHEN length(key) < 256 THEN key\n"
    "   ELSE substr(key, 1, 256) || sha256(key) END';\n"
    "CREATE INDEX places ON items (place_of(queue, due, serial));\n"
    "CREATE UNIQUE INDEX keys ON items (key_of(queue, key));\n",
};

static const database_schema queue_schema = {
    .name = "queues", .migrations = migrations, .count = COUNT_OF(migrations)};

typedef struct {
    sql_queues base;
    backend *listener; /* NULL unless it is watched */
    pthread_t thread;
    int news;
    atomic_bool closing;
} postgres_queues;

/* ---- Items ---- */

enum { MOST_COLUMNS = 12 };

/* The values of a statement: the queue, the bytes, and then the arrays. */
typedef struct {
    buffer bytes;
    buffer arrays[MOST_COLUMNS];
} item_columns;

static void add_numbers(item_columns *columns, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer *const array = &columns->arrays[i];
        char *const room = buffer_reserve(array, 24);
        array->size +=
            (size_t)snprintf(room, 24, "%c%" PRId64, array->size ? ',' : '{', numbers[i]);
    }
}

/* Frees the columns. */
static bool run_with(backend *db, const char *sql, int64_t line, item_columns *columns,
                     row_visitor *visit, void *context, error *err)
{
    sql_value values[2 + MOST_COLUMNS] = {sql_integer(line),
                                          sql_blob(buffer_slice(&columns->bytes))};
    size_t count = 0;
    for (; count < MOST_COLUMNS && columns->arrays[count].size; count++) {
        buffer_add(&columns->arrays[count], "}", sizeof "}");
        values[2 + count] = sql_text(columns->arrays[count].data);
    }
    const bool ok =
        !count || backend_query(db, sql, (sql_values){values, 2 + count}, visit, context, err);
    buffer_free(&columns->bytes);
    for (size_t i = 0; i < count; i++)
        buffer_free(&columns->arrays[i]);
    return ok;
}

static bool take_found(void *items, const table_row *row)
{
    return sql_queues_take_standing((queue_item *)items + row_integer(row, 4) - 1, row);
}

static bool find(sql_queues *self, int64_t line, queue_items wanted, error *err)
{
    static const char sql[] =
        "SELECT " SQL_QUEUES_STANDING ", number"
        " FROM unnest(?3::int[], ?4::int[]) WITH ORDINALITY AS wanted (start, size, number),"
        " substr(?2, start, size) AS bytes, LATERAL (SELECT * FROM items"
        " WHERE key_of(queue, key) = key_of(?1, bytes) LIMIT 1) AS found";
    item_columns columns = {0};
    for (const queue_item *item = wanted.items; item < wanted.items + wanted.count; item++) {
        add_numbers(&columns, (int64_t[]){(int64_t)columns.bytes.size + 1, (int64_t)item->key.size},
                    2);
        buffer_add(&columns.bytes, item->key.data, item->key.size);
    }
    return run_with(self->db, sql, line, &columns, take_found, wanted.items, err);
}

static bool put(sql_queues *self, int64_t line, queue_items given, error *err)
{
    static const char sql[] =
        "INSERT INTO items SELECT ?1, due, serial, flags, first_add, last_add, failures,"
        " first_failure, witness, substr(?2, start, key), substr(?2, start + key, error),"
        " substr(?2, start + key + error, payload)"
        " FROM unnest(?3::bigint[], ?4::bigint[], ?5::bigint[], ?6::bigint[], ?7::bigint[],"
        " ?8::bigint[], ?9::bigint[], ?10::bigint[], ?11::int[], ?12::int[], ?13::int[], "
        "?14::int[])"
        " AS given (due, serial, flags, first_add, last_add, failures, first_failure, witness,"
        " start, key, error, payload)"
        " ON CONFLICT (key_of(queue, key)) DO UPDATE SET (due, serial, flags, first_add, last_add,"
        " failures, first_failure, witness, last_error, payload) = (excluded.due, excluded.serial,"
        " excluded.flags, excluded.first_add, excluded.last_add, excluded.failures,"
        " excluded.first_failure, excluded.witness, excluded.last_error, excluded.payload)";
    item_columns columns = {0};
    for (const queue_item *item = given.items; item < given.items + given.count; item++) {
        const int64_t due = item->place.due;
        const size_t error_size = item->last_error ? strlen(item->last_error) : 0;
        const int64_t numbers[MOST_COLUMNS] = {due,
                                               item->place.serial,
                                               item->flags,
                                               item->first_add - due,
                                               item->last_add - due,
                                               item->failures,
                                               item->first_failure,
                                               item->witness,
                                               (int64_t)columns.bytes.size + 1,
                                               (int64_t)item->key.size,
                                               (int64_t)error_size,
                                               (int64_t)item->payload.size};
        add_numbers(&columns, numbers, MOST_COLUMNS);
        buffer_add(&columns.bytes, item->key.data, item->key.size);
        buffer_add(&columns.bytes, item->last_error, error_size);
        buffer_add(&columns.bytes, item->payload.data, item->payload.size);
    }
    return run_with(self->db, sql, line, &columns, NULL, NULL, err);
}

/* ---- Watching ---- */

static void *pass_on_news(void *argument)
{
    postgres_queues *const self = argument;
    state_session *const listener = state_session_of(self->listener);
    while (!self->closing)
        if (state_session_listen(listener, "LISTEN batchrun_queues",
                                 listener->link.handle ? CLOSE_CHECK_INTERVAL : PAUSE_WHILE_AWAY))
            eventfd_write(self->news, 1);
    return NULL;
}

static bool watch(sql_queues *base, int *descriptor, error *err)
{
    postgres_queues *const self = (postgres_queues *)base;
    self->news = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    *descriptor = fcntl(self->news, F_DUPFD_CLOEXEC, 0);
    if (*descriptor < 0)
        return error_system(err, errno, "cannot make an event descriptor");
    self->listener = state_session_open(state_session_of(base->db)->url, NULL, false, err);
    if (!self->listener)
        return false;
    const int code = pthread_create(&self->thread, NULL, pass_on_news, self);
    self->closing = code != 0;
    return !code || error_system(err, code, "cannot start a thread");
}

static void end_watch(sql_queues *base)
{
    postgres_queues *const self = (postgres_queues *)base;
    if (self->listener && !atomic_exchange(&self->closing, true))
        pthread_join(self->thread, NULL);
    backend_close(self->listener);
    if (self->news >= 0)
        close(self->news);
}

#define PLACE "place_of(queue, due, serial)"
#define IN_RANGE PLACE " > place_of(?1, ?2, ?3) AND " PLACE " <= place_of(?1, ?4, ?5)"

_Static_assert(QUEUE_SIDE_BY_SIDE == 1 && QUEUE_ALONE == 2, "as `enter` spells them");

static const queue_dialect dialect = {
    .enter = "SELECT (extract(epoch FROM clock_timestamp()) * 1e9)::bigint"
             " FROM (SELECT CASE ?2 WHEN 1 THEN share_turn('queue', ?1)"
             " WHEN 2 THEN take_turn('queue', ?1) END OFFSET 0) AS turn",
    .announce = "NOTIFY batchrun_queues",
    .scan =
        "SELECT " SQL_QUEUES_WHOLE_ITEM " FROM (SELECT *, length(payload) AS size,"
        " sum(length(payload)) OVER (ORDER BY " PLACE " ROWS UNBOUNDED PRECEDING) AS total"
        " FROM items WHERE " IN_RANGE " AND flags & ?6 = ?6 ORDER BY " PLACE " LIMIT ?7) AS first"
        " WHERE total - size < ?8 ORDER BY due, serial",
    .erase = "DELETE FROM items WHERE " IN_RANGE,
    .find = find,
    .put = put,
    .watch = watch,
    .end_watch = end_watch,
};

bool postgres_queues_open(const char *url, bool create, queue_storage **storage, error *err)
{
    backend *const db = state_session_open(url, &queue_schema, create, err);
    *storage = NULL;
    if (!db)
        return false;
    postgres_queues *const self = memory_zeroed(1, sizeof *self);
    self->news = -1;
    *storage = sql_queues_start(&self->base, db, &dialect);
    return true;
}
