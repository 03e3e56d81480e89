/* An object is opened by asking for its first bytes, since a signed URL may not allow HEAD. A 206
 * with a size and a strong ETag means that ranges can be joined. Each later reply must then have
 * that ETag and size and start where it was asked to, which is checked before a byte is passed on.
 */
#include "modules/http/download.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HEAD_SIZE 512

typedef struct {
    batchrun_connection *connection;
    const batchrun_object *object; /* NULL while it is being opened */
    uint64_t offset, size;         /* asked for; a size of 0 is for all */
    uint64_t promised, received;
    uint64_t total; /* the object's size, as a 206 gives it; UINT64_MAX if it does not */
    bool checked;
    bool faulty;  /* `err` says how */
    bool refused; /* by the host, which knows why */
    error err;
} download;

bool download_fail(batchrun_connection *connection, const error *err)
{
    const batchrun_error_class class =
        err->class == ERROR_TRANSIENT ? BATCHRUN_TRANSIENT : BATCHRUN_FATAL;
    connection->retry_after = http_retry_after(connection->state);
    return connection->fail(connection, err->class == ERROR_STOPPED ? BATCHRUN_STOPPED : class,
                            err->hint, "%s", err->message);
}

/* Reads `prefix` and then a number. */
static bool take_number(const char **text, const char *prefix, uint64_t *number)
{
    const size_t skipped = strlen(prefix);
    if (strncasecmp(*text, prefix, skipped) != 0 || !isdigit((unsigned char)(*text)[skipped]))
        return false;
    char *end = NULL;
    *number = strtoull(*text + skipped, &end, 10);
    *text = end;
    return *number <= INT64_MAX;
}

static bool fail_as_changed(download *self)
{
    error_set(&self->err, ERROR_FATAL, "it changed while it was being read");
    return error_hint(&self->err, "run the same command again to read the new version");
}

static bool fail_on_range(download *self, const char *complaint, const http_reply *reply)
{
    error_set(&self->err, ERROR_FATAL,
              "asked for %" PRIu64 " bytes from byte %" PRIu64 ", the server sends %s \"%.60s\"",
              self->size, self->offset, complaint, http_header(reply, "Content-Range"));
    return error_hint(&self->err, "the server, or a proxy before it, mishandles ranges");
}

static bool check_range(download *self, const http_reply *reply)
{
    const char *text = http_header(reply, "Content-Range");
    uint64_t first = 0;
    uint64_t last = 0;
    if (!take_number(&text, "bytes ", &first) || !take_number(&text, "-", &last) ||
        first != self->offset || last < first || last - first >= self->size)
        return fail_on_range(self, "the range", reply);
    self->promised = last - first + 1;
    if (!take_number(&text, "/", &self->total))
        self->total = UINT64_MAX;
    if (last >= self->total)
        return fail_on_range(self, "the range", reply);
    return !self->object || self->total == self->object->size || fail_as_changed(self);
}

static bool check_reply(download *self, const http_reply *reply)
{
    const batchrun_object *const object = self->object;
    self->checked = true;
    self->promised = UINT64_MAX;
    if (object && *object->version && strcmp(http_header(reply, "ETag"), object->version) != 0)
        return fail_as_changed(self);
    if (reply->status == 206)
        return check_range(self, reply);
    if (reply->status != 200 && reply->status != 203 && reply->status != 204)
        return http_fail_with_status(reply, &self->err);
    self->connection->ranges_refused = object && self->size;
    return !self->connection->ranges_refused ||
           error_set(&self->err, ERROR_FATAL, "the server has stopped sending ranges");
}

static bool take(void *argument, const http_reply *reply, batchrun_slice bytes)
{
    download *const self = argument;
    self->faulty = !(self->checked || check_reply(self, reply)) ||
                   !(bytes.size <= self->promised - self->received ||
                     fail_on_range(self, "more than the range", reply));
    if (self->faulty || (!self->object && reply->status != 206))
        return false;
    self->received += bytes.size;
    self->refused = !self->connection->deliver(self->connection, bytes.data, bytes.size);
    return !self->refused;
}

static bool stopping(void *argument)
{
    batchrun_connection *const connection = ((download *)argument)->connection;
    return connection->stopping(connection);
}

static bool send_request(download *self, const download_dialect *dialect, const char *url)
{
    http_client *const client = self->connection->state;
    arena *const pool = &client->pool;
    arena_reset(pool);
    const char *headers[3] = {"Accept-Encoding: identity"};
    size_t count = 1;
    if (self->size)
        headers[count++] = arena_format(pool, "Range: bytes=%" PRIu64 "-%" PRIu64, self->offset,
                                        self->offset + self->size - 1);
    if (self->object && *self->object->version)
        headers[count++] = arena_format(pool, "If-Match: %s", self->object->version);
    http_request request = {.method = "GET",
                            .headers = {headers, count},
                            .timeout = self->connection->timeout,
                            .stopping = stopping,
                            .take = take,
                            .argument = self};
    return dialect->address(pool, url, &request, &self->err) &&
           http_send(client, &request, &self->err) && !self->faulty && !self->refused;
}

static bool judge_reply(download *self, const download_dialect *dialect)
{
    http_client *const client = self->connection->state;
    const http_reply *const reply = &client->reply;
    self->connection->missing = reply->status == 404 || reply->status == 410;
    if (self->object && (reply->status == 412 || reply->status == 416))
        return fail_as_changed(self);
    if (!http_succeeded(reply))
        return dialect->fail_with(client, &self->err);
    return self->checked || check_reply(self, reply);
}

static void describe(const download *self, const http_reply *reply, batchrun_object *object)
{
    const char *const tag = http_header(reply, "ETag");
    if (*tag == '"' && strlen(tag) < sizeof object->version)
        (void)snprintf(object->version, sizeof object->version, "%s", tag);
    object->ranges = reply->status == 206 && self->total != UINT64_MAX;
    object->size = object->ranges ? self->total : 0;
}

bool download_open(batchrun_connection *connection, const download_dialect *dialect,
                   batchrun_object *object)
{
    const http_reply *const reply = &((const http_client *)connection->state)->reply;
    download self = {connection, .size = HEAD_SIZE};
    if (!send_request(&self, dialect, object->url))
        return !self.refused && download_fail(connection, &self.err);
    /* An empty object has no first byte. It is read as a stream, which shows that it is empty. */
    if (reply->status == 416)
        return true;
    if (!judge_reply(&self, dialect))
        return download_fail(connection, &self.err);
    describe(&self, reply, object);
    return true;
}

bool download_read(batchrun_connection *connection, const download_dialect *dialect,
                   const batchrun_object *object, uint64_t offset, uint64_t size)
{
    download self = {connection, object, offset, size, .received = 0};
    return (send_request(&self, dialect, object->url) && judge_reply(&self, dialect)) ||
           (!self.refused && download_fail(connection, &self.err));
}

void download_disconnect(batchrun_connection *connection)
{
    http_client_close(connection->state);
}
