#include "io/remote_source.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/url.h"
#include "io/read_ahead.h"

#include <stdlib.h>

#define SMALLEST_BLOCK (128 * KIB)

typedef struct {
    byte_source base;
    arena names;
    remote_pool *pool;
    const remote_settings *settings;
    const batchrun_source *source;
    batchrun_object object;
    /* What came with the opening. A look at the first bytes therefore starts no download. */
    batchrun_slice head;
    read_ahead *ahead; /* or NULL */
    uint64_t next;     /* the offset of its next byte */
} remote_object;

size_t remote_source_plan(remote_settings *settings, batchrun_list paths, size_t memory)
{
    size_t need = 0;
    for (size_t i = 0; i < paths.count; i++)
        need = size_max(need, remote_memory(settings, paths.items[i]));
    while (read_ahead_memory(settings) > memory / 8 && settings->block_size > SMALLEST_BLOCK)
        settings->block_size /= 2;
    return need ? need + read_ahead_memory(settings) : 0;
}

static void stop_reading(remote_object *self)
{
    read_ahead_end(self->ahead);
    self->ahead = NULL;
}

static bool read_object(byte_source *source, char *data, size_t size, uint64_t offset,
                        source_bytes *got, error *err)
{
    remote_object *const self = (remote_object *)source;
    if (offset < self->head.size || (self->object.ranges && offset >= self->object.size)) {
        const size_t from = size_min(offset, self->head.size);
        got->size = size_min(size, self->head.size - from);
        got->ended = self->object.ranges && offset + got->size >= self->object.size;
        memcpy(data, self->head.data + from, got->size);
        return true;
    }
    if (offset != self->next)
        stop_reading(self);
    if (!self->ahead)
        self->ahead = read_ahead_start(self->settings, self->source, self->pool->links,
                                       &self->object, offset, err);
    if (!self->ahead)
        return false;
    const remote_link *const failed = read_ahead_take(self->ahead, data, size, got);
    self->next = offset + got->size;
    if (!failed)
        return true;
    if (!failed->connection.ranges_refused || !self->object.ranges)
        return remote_link_failure(failed, "read", self->object.url, err);
    stop_reading(self);
    self->object.ranges = false;
    return true;
}

static source_version version_of(byte_source *source)
{
    const remote_object *const self = (const remote_object *)source;
    const char *const version = self->object.version;
    if (!*version)
        return (source_version){0};
    return (source_version){digest_text(self->object.size, version) | 1, true};
}

static void close_object(byte_source *source)
{
    remote_object *const self = (remote_object *)source;
    stop_reading(self);
    arena_free(&self->names);
    free(self);
}

static const source_operations operations = {read_object, version_of, close_object};

byte_source *remote_source_open(remote_pool *pool, const remote_settings *settings, const char *url,
                                error *err)
{
    const batchrun_source *const source = remote_source_of(settings, url, err);
    if (!source)
        return NULL;
    if (!pool->links) {
        pool->count = settings->connections;
        pool->links = memory_zeroed(pool->count, sizeof *pool->links);
    }
    remote_link *const link = pool->links;
    batchrun_object object = {.url = url};
    remote_link_prepare(link, settings, source);
    const bool opened = remote_link_call(link, remote_try_opening, &object);
    pool->missing = !opened && link->connection.missing;
    if (!opened) {
        remote_link_failure(link, "read", url, err);
        return NULL;
    }
    /* Ranges of different versions must never be joined. */
    object.ranges &= *object.version != '\0';
    remote_object *const self = memory_zeroed(1, sizeof *self);
    *self = (remote_object){.pool = pool, .settings = settings, .source = source, .object = object};
    self->base = (byte_source){&operations, url_shown(&self->names, url), .size = object.size,
                               .jumps = *object.version != '\0'};
    self->head.size = object.ranges ? link->gathered.size : 0;
    self->head.data = arena_copy(&self->names, link->gathered.data, self->head.size);
    return &self->base;
}

void remote_pool_close(remote_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        remote_link_close(&pool->links[i]);
    free(pool->links);
    *pool = (remote_pool){0};
}
