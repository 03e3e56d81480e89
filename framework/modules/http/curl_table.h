/* libcurl, which is loaded when the first URL is used. Without CURL_DISABLE_TYPECHECK its header
 * turns these names into macros. */
#pragma once

#include "base/library.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_global_init_mem) X(curl_version_info) X(curl_free) X(curl_getdate)                      \
    X(curl_easy_init) X(curl_easy_reset) X(curl_easy_setopt) X(curl_easy_getinfo)                  \
    X(curl_easy_strerror) X(curl_easy_cleanup)                                                     \
    X(curl_multi_init) X(curl_multi_add_handle) X(curl_multi_perform) X(curl_multi_poll)           \
    X(curl_multi_info_read) X(curl_multi_remove_handle) X(curl_multi_cleanup)                      \
    X(curl_slist_append) X(curl_slist_free_all)                                                    \
    X(curl_url) X(curl_url_set) X(curl_url_get) X(curl_url_cleanup)
/* clang-format on */

typedef struct {
    CURL_FUNCTIONS(LIBRARY_POINTER)
} curl_table;

bool curl_table_load(curl_table *table, error *err);
