/* Bytes that grow. A zeroed buffer is empty. BATCHRUN_PADDING bytes past its capacity exist too. */
#pragma once

#include <batchrun/plugin.h>

#include <string.h>

typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} buffer;

void buffer_grow(buffer *bytes, size_t extra);
void buffer_free(buffer *bytes);
struct arena;
/* Frees the buffer, and returns a copy of its bytes in the arena, with a NUL after them. */
void *buffer_keep(buffer *bytes, struct arena *pool) __attribute__((returns_nonnull));

/* Makes room for `extra` more bytes and returns where they go. The caller adds to `size`. */
static inline char *buffer_reserve(buffer *bytes, size_t extra)
{
    if (!bytes->data || extra > bytes->capacity - bytes->size)
        buffer_grow(bytes, extra);
    return bytes->data + bytes->size;
}

static inline void buffer_add(buffer *bytes, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_reserve(bytes, size), data, size);
    bytes->size += size;
}

/* Without its NUL. */
static inline void buffer_add_text(buffer *bytes, const char *text)
{
    buffer_add(bytes, text, strlen(text));
}

static inline batchrun_slice buffer_slice(const buffer *bytes)
{
    return (batchrun_slice){bytes->data, bytes->size};
}
