/* Reading an object over HTTP, for the sources that do: their connection's state is an http_client.
 */
#pragma once

#include "modules/http/client.h"

/* What sets one source's requests apart. */
typedef struct {
    /* Sets the request's URL and credentials for an object. */
    bool (*address)(arena *pool, const char *url, http_request *request, error *err);
    /* Describes a reply that is a failure, and returns false. */
    bool (*fail_with)(http_client *client, error *err);
} download_dialect;

/* Each is for the source's function of that name. */
bool download_open(batchrun_connection *connection, const download_dialect *dialect,
                   batchrun_object *object);
bool download_read(batchrun_connection *connection, const download_dialect *dialect,
                   const batchrun_object *object, uint64_t offset, uint64_t size);
void download_disconnect(batchrun_connection *connection);

/* Hands an error to the host, with the wait that the last reply asked for, and returns false. */
bool download_fail(batchrun_connection *connection, const error *err);
