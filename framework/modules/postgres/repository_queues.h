#pragma once

#include "queue/storage.h"

/* As `queue_storage_open`. */
bool postgres_queues_open(const char *url, bool create, queue_storage **storage, error *err);
