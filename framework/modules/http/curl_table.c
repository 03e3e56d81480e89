#include "modules/http/curl_table.h"

#include "base/memory.h"

#include <pthread.h>
#include <string.h>

static const char *const functions[] = {CURL_FUNCTIONS(LIBRARY_NAME) NULL};
static const library libcurl = {"libcurl.so.4", "libcurl4", "a URL", functions};

static void *reallocate(void *memory, size_t size)
{
    return memory_resize(memory, size, 1);
}

static char *duplicate(const char *text)
{
    return memory_required(strdup(text));
}

/* Its allocations never fail, since it would otherwise leave out an option of a request, or hang.
 */
static CURLcode start(const curl_table *table)
{
    return table->curl_global_init_mem(CURL_GLOBAL_DEFAULT, memory_allocate, free, reallocate,
                                       duplicate, memory_zeroed);
}

bool curl_table_load(curl_table *table, error *err)
{
    /* Before 7.84 the start-up is not for several threads at once. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&starting);
    const bool loaded = library_load(&libcurl, table, err);
    const CURLcode code = loaded ? start(table) : CURLE_OK;
    pthread_mutex_unlock(&starting);
    return loaded && (!code || error_set(err, ERROR_FATAL, "libcurl cannot start: %s",
                                         table->curl_easy_strerror(code)));
}
