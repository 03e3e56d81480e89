/* What the two files of the SQLite storage share. */
#pragma once

#include "base/buffer.h"
#include "queue/storage.h"
#include "repository/database.h"

typedef struct {
    queue_storage base;
    arena pool;
    database db;
    const char *lock_path;
    buffer rows; /* while a result is gathered */
} sqlite_queues;

static inline sqlite_queues *sqlite_queues_of(queue_storage *base)
{
    return (sqlite_queues *)base;
}

bool sqlite_queues_find(queue_storage *base, int64_t line, queue_items wanted, error *err);
bool sqlite_queues_scan(queue_storage *base, int64_t line, const queue_scan *wanted, arena *pool,
                        queue_items *found, error *err);
bool sqlite_queues_put(queue_storage *base, int64_t line, queue_items given, error *err);
bool sqlite_queues_erase(queue_storage *base, int64_t line, queue_range range, error *err);
