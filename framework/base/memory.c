#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)

void *memory_allocate(size_t size)
{
    return memory_required(malloc(size_max(size, 1)));
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_required(calloc(size_max(count, 1), size_max(size, 1)));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return memory_required(reallocarray(memory, size_max(count, 1), size_max(size, 1)));
}

static size_t gap_to(const void *address, size_t alignment)
{
    return -(uintptr_t)address & (alignment - 1);
}

void *region_map(size_t size)
{
    const size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *const mapped = mmap(NULL, size + slack, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (!slack)
        return mapped;
    const size_t before = gap_to(mapped, HUGE_PAGE);
    char *const start = mapped + before;
    char *const end = start + size + gap_to(start + size, (size_t)getpagesize());
    if (before)
        munmap(mapped, before);
    munmap(end, slack - before);
    /* Where huge pages are the default, a sparsely used region would outgrow its budget. */
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}

void region_prefer_huge(void *start, size_t size)
{
    const size_t before = gap_to(start, HUGE_PAGE);
    if (size >= before + HUGE_PAGE)
        madvise((char *)start + before, (size - before) & ~(HUGE_PAGE - 1), MADV_HUGEPAGE);
}

void region_unmap(void *region, size_t size)
{
    if (region)
        munmap(region, size);
}
