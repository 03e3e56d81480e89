/* An HTTP server on loopback whose every reply the test writes itself. It runs on threads of the
 * test's own process until the test ends, so a handler must use no other helper and no assertion.
 */
#pragma once

#include "support/test.h"

typedef struct {
    int socket;
    unsigned number; /* among all requests to this server, from 0 */
    int64_t arrived; /* by the steady clock */
    char method[16], target[2048];
    char head[8192]; /* with its request line */
    batchrun_slice body;
    bool ranged;
    uint64_t first, last; /* of its Range */
    size_t sent;          /* bytes of the reply's body */
} web_request;

typedef struct web_server web_server;
/* Is called for several requests at once. Returns whether the connection stays open. */
typedef bool web_handler(web_request *request, void *argument);

/* A socket that is bound to a free port of 127.0.0.1. */
int web_bind(unsigned *port);

web_server *web_start(web_handler *handler, void *argument);
/* "http://127.0.0.1:PORT" and then `target`. */
const char *web_url(const web_server *server, const char *target);
/* Waits until all connections have ended, and returns the requests so far in order, then forgets
 * them. The list ends with NULL. */
const web_request *const *web_take_requests(web_server *server);

/* For handlers. `headers` are whole lines. Each is false if the client has gone. */
bool web_send_head(web_request *request, int status, const char *headers, ...) PRINTF_LIKE(3, 4);
bool web_send_body(web_request *request, batchrun_slice bytes);
bool web_reply(web_request *request, int status, const char *headers, const char *text);
/* Answers as a good server does, with the range that was asked for, but sends at most `most` bytes
 * of the body. True if that was all of it. */
bool web_serve(web_request *request, batchrun_slice object, const char *etag, size_t most);
/* Says nothing more until the client has gone, and returns false. */
bool web_stall(web_request *request);
