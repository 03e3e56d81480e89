/* A read-only HTTP server on libmicrohttpd, which is loaded when one is opened. It turns away what
 * access.h does not allow, serves the assets, and passes every other request to a handler. */
#pragma once

#include "base/buffer.h"
#include "modules/web/access.h"

#include <stdatomic.h>

typedef enum {
    WEB_OK = 200,
    WEB_BAD_REQUEST = 400,
    WEB_UNAUTHORIZED = 401,
    WEB_FORBIDDEN = 403,
    WEB_NOT_FOUND = 404,
    WEB_WRONG_METHOD = 405,
    WEB_UNAVAILABLE = 503,
} web_status;

typedef struct {
    web_status status;
    const char *type;
    buffer body; /* the server frees it */
} web_answer;

typedef struct web_query web_query;
/* The value of a name in the URL, or NULL. It lasts until the handler returns. */
const char *web_query_value(const web_query *query, const char *name);

/* The texts must outlive the server. */
typedef struct {
    web_address address; /* port 0 takes any that is free */
    const char *token;   /* not empty; or NULL, which only loopback allows */
    const char *hosts;   /* as for `web_host_is_allowed` */
    web_answer (*handle)(void *context, const char *path, const web_query *query);
    void *context;
} web_settings;

typedef struct web_site web_site;

/* Starts to listen. NULL on failure, which is ERROR_USAGE if a token is needed. */
web_site *web_site_open(const web_settings *settings, error *err);
const web_address *web_site_address(const web_site *site);
/* Answers requests on this thread, one at a time, until `stop` is not 0. */
bool web_site_run(web_site *site, const atomic_int *stop, error *err);
/* Accepts NULL. */
void web_site_close(web_site *site);
