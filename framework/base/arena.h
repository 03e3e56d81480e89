/* Memory that is released all at once. A zeroed arena is empty. Not for several threads at once. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct arena {
    struct arena_block *blocks; /* the newest first */
    size_t used;                /* of the newest */
} arena;

/* None of these fails. Arrays are zeroed and aligned for any type. */
void *arena_array(arena *pool, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(pool, type, count) ((type *)arena_array(pool, count, sizeof(type)))
/* Not zeroed, and followed by BATCHRUN_PADDING bytes that can be read. */
void *arena_bytes(arena *pool, size_t size) __attribute__((returns_nonnull));
/* Copies the bytes and adds a NUL. */
char *arena_copy(arena *pool, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_text(arena *pool, const char *text) __attribute__((returns_nonnull));
char *arena_format(arena *pool, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));
char *arena_format_list(arena *pool, const char *format, va_list arguments) PRINTF_LIKE(2, 0)
    __attribute__((returns_nonnull));
/* Leaves the arena empty and ready for use. */
void arena_free(arena *pool);
/* The same, but keeps as much memory as it held, in one piece. */
void arena_reset(arena *pool);
