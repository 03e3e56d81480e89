/* Whole reads, whole writes and durable folders. `path` arguments beside a descriptor only name the
 * file in errors. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Reads until `size` bytes have come or the file ends, and says how many came. */
bool file_read_at(int fd, const char *path, void *data, size_t size, uint64_t offset, size_t *got,
                  error *err);
/* Writes everything at the descriptor's position. */
bool file_write(int fd, const char *path, const void *data, size_t size, error *err);
/* A failure is final: the kernel may have dropped the data, and a second try would not say so. */
bool file_sync(int fd, const char *path, error *err);
/* A file that is gone already is no failure. */
bool file_remove(const char *path, error *err);
/* Accepts -1. */
void file_close(int fd);

/* Makes the folder's list of names durable. */
bool folder_sync(const char *path, error *err);
/* Makes an absolute folder and its missing parents, durably. Only the last one gets `mode`. */
bool folder_make(const char *path, mode_t mode, error *err);
