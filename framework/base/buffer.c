#include "base/buffer.h"

#include "base/arena.h"
#include "base/memory.h"

#include <stdlib.h>

void buffer_grow(buffer *bytes, size_t extra)
{
    bytes->capacity = size_max(bytes->size + extra, bytes->capacity + bytes->capacity / 2 + 256);
    bytes->data = memory_resize(bytes->data, bytes->capacity + BATCHRUN_PADDING, 1);
}

void buffer_free(buffer *bytes)
{
    free(bytes->data);
    *bytes = (buffer){0};
}

void *buffer_keep(buffer *bytes, arena *pool)
{
    char *const kept = arena_copy(pool, bytes->data, bytes->size);
    buffer_free(bytes);
    return kept;
}
