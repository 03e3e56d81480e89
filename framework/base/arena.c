#include "base/arena.h"

#include "base/memory.h"

#include <batchrun/plugin.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_SIZE (16 * KIB)

struct arena_block {
    struct arena_block *older;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static void add_block(arena *pool, size_t capacity)
{
    struct arena_block *const block =
        memory_resize(NULL, sizeof *block + capacity + BATCHRUN_PADDING, 1);
    block->older = pool->blocks;
    block->capacity = capacity;
    *pool = (arena){.blocks = block};
}

void *arena_bytes(arena *pool, size_t size)
{
    if (size > (size_t)-1 / 2)
        abort();
    const size_t total = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!pool->blocks || total > pool->blocks->capacity - pool->used)
        add_block(pool, size_max(total, BLOCK_SIZE));
    pool->used += total;
    return pool->blocks->bytes + pool->used - total;
}

void *arena_array(arena *pool, size_t count, size_t size)
{
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total))
        abort();
    return memset(arena_bytes(pool, total), 0, total);
}

char *arena_copy(arena *pool, const void *data, size_t size)
{
    char *const copy = arena_array(pool, size + 1, 1);
    if (size)
        memcpy(copy, data, size);
    return copy;
}

char *arena_text(arena *pool, const char *text)
{
    return arena_copy(pool, text, strlen(text));
}

char *arena_format_list(arena *pool, const char *format, va_list arguments)
{
    char short_text[256];
    va_list again;
    va_copy(again, arguments);
    const int size = vsnprintf(short_text, sizeof short_text, format, arguments);
    if (size < 0)
        abort();
    char *const text = arena_array(pool, (size_t)size + 1, 1);
    if ((size_t)size < sizeof short_text)
        memcpy(text, short_text, (size_t)size);
    else
        (void)vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    return text;
}

char *arena_format(arena *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const text = arena_format_list(pool, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(arena *pool)
{
    while (pool->blocks) {
        struct arena_block *const older = pool->blocks->older;
        free(pool->blocks);
        pool->blocks = older;
    }
    pool->used = 0;
}

void arena_reset(arena *pool)
{
    pool->used = 0;
    if (!pool->blocks || !pool->blocks->older)
        return;
    size_t capacity = 0;
    for (const struct arena_block *block = pool->blocks; block; block = block->older)
        capacity += block->capacity;
    arena_free(pool);
    add_block(pool, capacity);
}
