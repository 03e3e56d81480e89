/* Raw memory. A small allocation that fails ends the process, which is as safe as any other kill.
 * A large region can fail for reasons that the user can cure, so it reports an error. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The result of an allocation, which ends the process if it is NULL. */
#define memory_required(allocated) ((allocated) ?: (abort(), NULL))

/* malloc, calloc and realloc that never return NULL. Release with free. */
void *memory_allocate(size_t size) __attribute__((malloc, returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed pages that count as resident only once touched. NULL, with errno set, on failure. */
void *region_map(size_t size);
/* Asks for huge pages in the whole ones that lie within these bytes of a region. Touching one byte
 * of a huge page makes all 2 MiB resident. A region of 2 MiB or more starts on such a page. */
void region_prefer_huge(void *start, size_t size);
/* Accepts NULL. */
void region_unmap(void *region, size_t size);
