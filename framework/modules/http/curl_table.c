#include "modules/http/curl_table.h"

#include <pthread.h>

static const char *const functions[] = {CURL_FUNCTIONS(LIBRARY_NAME) NULL};
static const library libcurl = {"libcurl.so.4", "libcurl4", "a URL", functions};

bool curl_table_load(curl_table *table, error *err)
{
    /* Before 7.84 the start-up is not for several threads at once. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&starting);
    const bool loaded = library_load(&libcurl, table, err);
    const CURLcode code = loaded ? table->curl_global_init(CURL_GLOBAL_DEFAULT) : CURLE_OK;
    pthread_mutex_unlock(&starting);
    return loaded && (!code || error_set(err, ERROR_FATAL, "libcurl cannot start: %s",
                                         table->curl_easy_strerror(code)));
}
