/* The byte at offset N of the file waits at N modulo the size of a ring, so whatever is aligned in
 * the file is aligned in memory, as O_DIRECT demands. The file only ever grows at its end: whole
 * blocks go directly, and the odd bytes around a flush go through the cache. */
#include "io/write_behind.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RING_SIZE WRITE_BEHIND_MEMORY
/* One half fills while the other is written. */
#define PIECE_SIZE (RING_SIZE / 2)
/* A multiple of any page or sector. */
#define BLOCK_SIZE (64 * KIB)

struct write_behind {
    int fd;
    const char *name;
    char *ring;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t more_due, more_written;
    uint64_t written, due, added; /* offsets in the file, in rising order */
    bool stopping, failed;
    error err;
};

/* Returns how much was written, or -1. A file system that refuses O_DIRECT takes nothing. */
static ssize_t write_directly(int fd, const char *data, size_t size)
{
    const int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_DIRECT))
        return 0;
    const ssize_t done = write(fd, data, size);
    const int cause = errno;
    fcntl(fd, F_SETFL, flags);
    errno = cause;
    return done < 0 && (cause == EINVAL || cause == EINTR) ? 0 : done;
}

/* The range lies within one piece. */
static bool write_range(const write_behind *self, uint64_t offset, size_t size, error *err)
{
    const char *const data = self->ring + offset % RING_SIZE;
    const size_t head = size_min(size, -offset % BLOCK_SIZE);
    const size_t blocks = (size - head) / BLOCK_SIZE * BLOCK_SIZE;
    if (!file_write(self->fd, self->name, data, head, err))
        return false;
    const ssize_t direct = blocks ? write_directly(self->fd, data + head, blocks) : 0;
    if (direct < 0)
        return error_system(err, errno, "cannot write %s", self->name);
    const size_t done = head + (size_t)direct;
    return file_write(self->fd, self->name, data + done, size - done, err);
}

static void *write_what_is_due(void *argument)
{
    write_behind *const self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping && !self->failed) {
        const uint64_t offset = self->written;
        const size_t size = size_min(self->due - offset, PIECE_SIZE - offset % PIECE_SIZE);
        if (!size) {
            pthread_cond_wait(&self->more_due, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        const bool ok = write_range(self, offset, size, &self->err);
        pthread_mutex_lock(&self->lock);
        self->failed = !ok;
        self->written += ok ? size : 0;
        pthread_cond_broadcast(&self->more_written);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

write_behind *write_behind_start(int fd, const char *name, uint64_t size)
{
    write_behind *const self = memory_zeroed(1, sizeof *self);
    *self = (write_behind){.fd = fd,
                           .name = name,
                           .ring = region_map(RING_SIZE),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .more_due = PTHREAD_COND_INITIALIZER,
                           .more_written = PTHREAD_COND_INITIALIZER,
                           .written = size,
                           .due = size,
                           .added = size};
    if (self->ring)
        region_prefer_huge(self->ring, RING_SIZE);
    if (self->ring && pthread_create(&self->thread, NULL, write_what_is_due, self) == 0)
        return self;
    region_unmap(self->ring, RING_SIZE);
    free(self);
    return NULL;
}

/* Has the bytes before `due` written, and waits for those before `awaited`. Gives up the lock. */
static bool hand_over(write_behind *self, uint64_t due, uint64_t awaited, error *err)
{
    if (due > self->due) {
        self->due = due;
        pthread_cond_signal(&self->more_due);
    }
    while (self->written < awaited && !self->failed)
        pthread_cond_wait(&self->more_written, &self->lock);
    const bool failed = self->failed;
    pthread_mutex_unlock(&self->lock);
    if (failed)
        *err = self->err;
    return !failed;
}

bool write_behind_add(write_behind *self, const void *data, size_t size, error *err)
{
    for (size_t done = 0; done < size;) {
        const size_t count = size_min(size - done, PIECE_SIZE - self->added % PIECE_SIZE);
        memcpy(self->ring + self->added % RING_SIZE, (const char *)data + done, count);
        done += count;
        pthread_mutex_lock(&self->lock);
        self->added += count;
        /* The piece that is being filled lies where the last but one lay. */
        const uint64_t full = self->added - self->added % PIECE_SIZE;
        if (!hand_over(self, full, full - size_min(full, PIECE_SIZE), err))
            return false;
    }
    return true;
}

bool write_behind_flush(write_behind *self, error *err)
{
    pthread_mutex_lock(&self->lock);
    return hand_over(self, self->added, self->added, err);
}

void write_behind_stop(write_behind *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->more_due);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    region_unmap(self->ring, RING_SIZE);
    free(self);
}
