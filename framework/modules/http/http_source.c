/* http:// and https:// as sources of bytes. */
#include "modules/http/download.h"
#include "modules/http/http.h"

static bool address(arena *pool, const char *url, http_request *request, error *err)
{
    (void)pool;
    (void)err;
    request->url = url;
    request->follows = true;
    return true;
}

static bool fail_with(http_client *client, error *err)
{
    return http_fail_with_status(&client->reply, err);
}

static const download_dialect dialect = {address, fail_with};

static bool open_object(batchrun_connection *connection, batchrun_object *object)
{
    return download_open(connection, &dialect, object);
}

static bool read_object(batchrun_connection *connection, const batchrun_object *object,
                        uint64_t offset, uint64_t size)
{
    return download_read(connection, &dialect, object, offset, size);
}

#define HTTP_SOURCE                                                                                \
    .size = sizeof(batchrun_source), .state_size = sizeof(http_client),                            \
    .memory = HTTP_LIBRARY_MEMORY, .memory_each = HTTP_CONNECTION_MEMORY, .open = open_object,     \
    .read = read_object, .disconnect = download_disconnect

const batchrun_source http_source = {HTTP_SOURCE, .scheme = "http"};
const batchrun_source https_source = {HTTP_SOURCE, .scheme = "https"};
