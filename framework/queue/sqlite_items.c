/* The table of items. The times of adds are stored relative to the due time, since they mostly
 * equal it and a zero takes no room. */
#include "queue/sqlite_tables.h"

#define IN_RANGE "queue = ?1 AND (due, serial) > (?2, ?3) AND (due, serial) <= (?4, ?5)"

static sql_value sql_key(batchrun_slice key)
{
    return (sql_value){.type = SQLITE_TEXT, .bytes = key};
}

/* The columns that every query here starts with. */
#define STANDING "due, serial, flags, first_add"

static bool take_standing(void *context, sqlite3_stmt *row)
{
    queue_item *const item = context;
    item->place = (queue_place){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    item->flags = (unsigned)sqlite3_column_int(row, 2);
    item->first_add = item->place.due + sqlite3_column_int64(row, 3);
    return true;
}

bool sqlite_queues_find(queue_storage *base, int64_t line, queue_items wanted, error *err)
{
    for (queue_item *item = wanted.items; item < wanted.items + wanted.count; item++)
        if (!database_query(&sqlite_queues_of(base)->db,
                            "SELECT " STANDING " FROM items WHERE queue = ?1 AND key = ?2",
                            SQL_VALUES(sql_integer(line), sql_key(item->key)), take_standing, item,
                            err))
            return false;
    return true;
}

typedef struct {
    const queue_scan *wanted;
    arena *pool;
    buffer *rows;
    queue_items *found;
} gathering;

static bool take_item(void *context, sqlite3_stmt *row)
{
    const gathering *const into = context;
    queue_item item = {.failures = sqlite3_column_int64(row, 7)};
    take_standing(&item, row);
    const void *const key = sqlite3_column_blob(row, 4);
    const void *const payload = sqlite3_column_blob(row, 5);
    const size_t key_size = (size_t)sqlite3_column_bytes(row, 4);
    const size_t payload_size = (size_t)sqlite3_column_bytes(row, 5);
    char *const text = arena_bytes(into->pool, key_size + payload_size);
    memcpy(text, key_size ? key : "", key_size);
    memcpy(text + key_size, payload_size ? payload : "", payload_size);
    item.key = (batchrun_slice){text, key_size};
    item.payload = (batchrun_slice){text + key_size, payload_size};
    item.last_add = item.place.due + sqlite3_column_int64(row, 6);
    if (item.failures) {
        item.first_failure = sqlite3_column_int64(row, 8);
        item.last_error = sql_column_text(into->pool, row, 9);
        item.witness = sqlite3_column_int64(row, 10);
        into->found->bytes += (size_t)sqlite3_column_bytes(row, 9);
    }
    buffer_add(into->rows, &item, sizeof item);
    into->found->bytes += sizeof item + key_size + payload_size;
    return ++into->found->count < into->wanted->most &&
           into->found->bytes < into->wanted->most_bytes;
}

bool sqlite_queues_scan(queue_storage *base, int64_t line, const queue_scan *wanted, arena *pool,
                        queue_items *found, error *err)
{
    static const char sql[] =
        "SELECT " STANDING ", key, payload, last_add, failures, first_failure, last_error, witness"
        " FROM items WHERE " IN_RANGE " AND flags & ?6 = ?6 ORDER BY due, serial";
    sqlite_queues *const self = sqlite_queues_of(base);
    const queue_range range = wanted->range;
    *found = (queue_items){0};
    self->rows.size = 0;
    const bool ok =
        database_query(&self->db, sql,
                       SQL_VALUES(sql_integer(line), sql_integer(range.after.due),
                                  sql_integer(range.after.serial), sql_integer(range.last.due),
                                  sql_integer(range.last.serial), sql_integer(wanted->flags)),
                       take_item, &(gathering){wanted, pool, &self->rows, found}, err);
    found->items = (void *)arena_copy(pool, self->rows.data, self->rows.size);
    return ok;
}

/* An item that keeps its place is updated, which leaves the index of keys alone. */
bool sqlite_queues_put(queue_storage *base, int64_t line, queue_items given, error *err)
{
    static const char sql[] =
        "INSERT OR REPLACE INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
        " ON CONFLICT (queue, due, serial) DO UPDATE SET flags = ?4, first_add = ?5, last_add = ?6,"
        " failures = ?7, first_failure = ?8, witness = ?9, last_error = ?11, payload = ?12";
    for (const queue_item *item = given.items; item < given.items + given.count; item++) {
        const int64_t due = item->place.due;
        if (!database_run(
                &sqlite_queues_of(base)->db, sql,
                SQL_VALUES(sql_integer(line), sql_integer(due), sql_integer(item->place.serial),
                           sql_integer(item->flags), sql_integer(item->first_add - due),
                           sql_integer(item->last_add - due), sql_integer(item->failures),
                           sql_integer(item->first_failure), sql_integer(item->witness),
                           sql_key(item->key), sql_text(item->last_error), sql_blob(item->payload)),
                err))
            return false;
    }
    return true;
}

bool sqlite_queues_erase(queue_storage *base, int64_t line, queue_range range, error *err)
{
    return database_run(&sqlite_queues_of(base)->db, "DELETE FROM items WHERE " IN_RANGE,
                        SQL_VALUES(sql_integer(line), sql_integer(range.after.due),
                                   sql_integer(range.after.serial), sql_integer(range.last.due),
                                   sql_integer(range.last.serial)),
                        err);
}
