/* The list is cut into batches. Each is loaded by a thread of its own, which is joined before the
 * batch is used, so nothing is locked. Faults are not reported here: the caller meets them again
 * when it opens the file, in that file's turn. */
#include "io/preload.h"

#include "base/memory.h"

#include <batchrun/plugin.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define BATCHES 4
#define BATCH_BYTES (256 * KIB)
#define MOST_BATCH_FILES 128
#define LEAST_BATCH_FILES 8
#define LEAST_FILES 64

typedef struct {
    byte_source base;
    source_version version;
    char bytes[];
} loaded_file;

typedef struct {
    batchrun_list paths;
    byte_source *files[MOST_BATCH_FILES];
    size_t number; /* from 1; 0 if it holds none */
    pthread_t thread;
    bool loading;
} batch;

struct preloader {
    batchrun_list paths;
    size_t batch_files;
    batch batches[BATCHES];
};

static bool read_loaded(byte_source *source, char *data, size_t size, uint64_t offset,
                        source_bytes *got, error *err)
{
    (void)err;
    const size_t start = size_min(offset, source->size);
    got->size = size_min(size, source->size - start);
    got->ended = start + got->size == source->size;
    memcpy(data, ((const loaded_file *)source)->bytes + start, got->size);
    return true;
}

static source_version version_of_loaded(byte_source *source)
{
    return ((const loaded_file *)source)->version;
}

static void close_loaded(byte_source *source)
{
    free(source);
}

static const source_operations operations = {read_loaded, version_of_loaded, close_loaded};

static byte_source *load_file(byte_source *file)
{
    loaded_file *const copy = memory_resize(NULL, 1, sizeof *copy + file->size);
    copy->base = (byte_source){&operations, file->name, .seekable = true, .size = file->size};
    copy->version = source_current_version(file);
    source_bytes got;
    error unused;
    if (source_read(file, copy->bytes, file->size, 0, &got, &unused) &&
        source_current_version(file).value == copy->version.value)
        return &copy->base;
    free(copy);
    return NULL;
}

static void *load_batch(void *argument)
{
    batch *const self = argument;
    size_t room = BATCH_BYTES;
    for (size_t i = 0; i < self->paths.count; i++) {
        error unused;
        byte_source *const file = source_open_file(self->paths.items[i], NULL, &unused);
        if (file && file->seekable && file->size <= room) {
            self->files[i] = load_file(file);
            room -= file->size;
        }
        source_close(file);
    }
    return NULL;
}

static void await_batch(batch *self)
{
    if (self->loading)
        pthread_join(self->thread, NULL);
    self->loading = false;
}

static void empty_batch(batch *self)
{
    await_batch(self);
    for (size_t i = 0; i < self->paths.count; i++)
        source_close(self->files[i]);
    *self = (batch){0};
}

static void start_batch(preloader *self, size_t place)
{
    batch *const next = &self->batches[place % BATCHES];
    const size_t first = place * self->batch_files;
    if (next->number == place + 1 || first >= self->paths.count)
        return;
    empty_batch(next);
    next->number = place + 1;
    next->paths = (batchrun_list){self->paths.items + first,
                                  size_min(self->batch_files, self->paths.count - first)};
    next->loading = pthread_create(&next->thread, NULL, load_batch, next) == 0;
}

preloader *preload_create(const path_listing *listing)
{
    if (listing->files.count < LEAST_FILES || !listing->bytes)
        return NULL;
    /* Half of the room is for batches whose files are larger than the mean. */
    const size_t fitting = BATCH_BYTES / 2 / (listing->bytes / listing->files.count + 1);
    if (fitting < LEAST_BATCH_FILES)
        return NULL;
    preloader *const self = memory_zeroed(1, sizeof *self);
    self->paths = listing->files;
    self->batch_files = size_min(fitting, MOST_BATCH_FILES);
    return self;
}

byte_source *preload_take(preloader *self, size_t index)
{
    if (!self)
        return NULL;
    const size_t place = index / self->batch_files;
    for (size_t i = 0; i < BATCHES; i++)
        start_batch(self, place + i);
    batch *const current = &self->batches[place % BATCHES];
    await_batch(current);
    byte_source *const file = current->files[index % self->batch_files];
    current->files[index % self->batch_files] = NULL;
    return file;
}

void preload_free(preloader *self)
{
    for (size_t i = 0; self && i < BATCHES; i++)
        empty_batch(&self->batches[i]);
    free(self);
}
