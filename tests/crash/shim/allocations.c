/* Preloaded into batchrun beside faults.c, fails its Nth allocation. It takes FAULT_AT and
 * FAULT_MARK as that does. It cannot be used with a sanitizer, which has an allocator of its own.
 *
 * One in SQLITE_STRIDE of SQLite's allocations is counted, since they far outnumber the rest. Those
 * of the loader and of the TLS libraries are not, since these do not all survive a failure. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* glibc's allocator, under names that this file does not replace. dlsym would allocate. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

#define SQLITE_STRIDE 16

static atomic_long left, by_sqlite;

__attribute__((constructor)) static void arm(void)
{
    if (strcmp(program_invocation_short_name, "batchrun") == 0)
        left = strtol(getenv("FAULT_AT") ?: "0", NULL, 10);
}

static bool counts(void *caller)
{
    static const char *const spared[] = {"ld-linux", "gnutls",    "tasn1",
                                         "p11-kit",  "libcrypto", "libssl"};
    struct dl_find_object found;
    const char *const name =
        _dl_find_object(caller, &found) == 0 ? found.dlfo_link_map->l_name : "";
    for (size_t i = 0; i < sizeof spared / sizeof *spared; i++)
        if (strstr(name, spared[i]))
            return false;
    return !strstr(name, "libsqlite3") || ++by_sqlite % SQLITE_STRIDE == 0;
}

static bool fails(void *caller)
{
    if (left <= 0 || !counts(caller) || --left != 0)
        return false;
    mkdir(getenv("FAULT_MARK") ?: "", 0777);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_memalign(alignment, size);
}
