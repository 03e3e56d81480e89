/* Appends to a large file from a thread of its own, past the page cache where the file system
 * allows that. Filling the cache with bytes that are about to be synced anyway costs more than
 * making them. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdint.h>

#define WRITE_BEHIND_MEMORY (4 * MIB)

typedef struct write_behind write_behind;

/* `fd` is at the end of a file of `size` bytes, and until the stop is for syncs only. `name` is for
 * messages, and is not copied. NULL if no thread or memory can be had. */
write_behind *write_behind_start(int fd, const char *name, uint64_t size);
/* Copies the bytes. One thread at a time may add. A failed write fails every later call. */
bool write_behind_add(write_behind *self, const void *data, size_t size, error *err);
/* Waits until the file has what was added before the call. Another thread may be adding. */
bool write_behind_flush(write_behind *self, error *err);
/* Drops what has not been flushed. Accepts NULL. */
void write_behind_stop(write_behind *self);
