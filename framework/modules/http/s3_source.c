/* s3:// as a source of bytes and as an output. */
#include "base/path.h"
#include "modules/http/download.h"
#include "modules/http/http.h"
#include "modules/http/s3_request.h"

#include <fnmatch.h>

#define MARK_HEADER "x-amz-meta-batchrun-output"

/* One request to the store, whose reply is a short text. */
typedef struct {
    batchrun_connection *connection;
    http_client *client;
    arena *pool; /* until the next call */
    s3_name name;
    error err;
} call;

static bool parse_object(arena *pool, const char *url, bool reading, s3_name *name, error *err)
{
    if (!s3_parse(pool, url, name, err))
        return false;
    if (*name->key && url[strlen(url) - 1] != '/')
        return true;
    error_set(err, ERROR_FATAL, "it names no object");
    return error_hint(err, "add a key's last part%s",
                      reading ? " or, to read many objects, a pattern such as *.csv"
                              : ", such as report.csv");
}

static call call_on(batchrun_connection *connection)
{
    http_client *const client = connection->state;
    arena_reset(&client->pool);
    return (call){connection, client, .pool = &client->pool};
}

static bool stopping(void *argument)
{
    batchrun_connection *const connection = argument;
    return connection->stopping(connection);
}

/* `mark` is the one that the object is to carry, or NULL. */
static bool ask(call *self, const char *method, const char *query, const http_body *body,
                const char *mark)
{
    const char *const header = mark ? arena_format(self->pool, MARK_HEADER ": %s", mark) : NULL;
    http_request request = {.method = method,
                            .private_headers = {&header, header != NULL},
                            .body = body,
                            .timeout = self->connection->timeout,
                            .stopping = stopping,
                            .argument = self->connection};
    if (!s3_address(self->pool, self->name, query, &request, &self->err) ||
        !http_send(self->client, &request, &self->err))
        return false;
    self->connection->missing = self->client->reply.status == 404;
    return http_succeeded(&self->client->reply) || s3_fail_with(self->client, &self->err);
}

static bool fail_on_reply(call *self)
{
    error_set(&self->err, ERROR_TRANSIENT, "the reply is not one of S3's");
    return error_hint(&self->err, "check AWS_ENDPOINT_URL");
}

static bool conclude(const call *self, bool ok)
{
    return ok || download_fail(self->connection, &self->err);
}

/* ---- Reading ---- */

static bool address(arena *pool, const char *url, http_request *request, error *err)
{
    s3_name name;
    return parse_object(pool, url, true, &name, err) && s3_address(pool, name, "", request, err);
}

static const download_dialect dialect = {address, s3_fail_with};

static bool open_object(batchrun_connection *connection, batchrun_object *object)
{
    return download_open(connection, &dialect, object);
}

static bool read_object(batchrun_connection *connection, const batchrun_object *object,
                        uint64_t offset, uint64_t size)
{
    return download_read(connection, &dialect, object, offset, size);
}

typedef struct {
    arena pool, *page_pool;
    s3_name pattern;
    const char *spelled; /* its key without escapes */
    buffer urls;
    bool exact;        /* a key is spelled like the pattern */
    const char *token; /* of the next page, or "" */
    bool told, more;   /* by the last page */
    bool encoded;      /* that page's keys; not every store does as it is asked */
} listing;

static void note_key(listing *self, const char *key)
{
    if (!*key || key[strlen(key) - 1] == '/')
        return;
    self->exact |= !strcmp(key, self->spelled);
    if (fnmatch(self->pattern.key, key, FNM_PATHNAME | FNM_PERIOD) != 0)
        return;
    const char *const url = arena_format(&self->pool, "s3://%s/%s", self->pattern.bucket, key);
    buffer_add(&self->urls, url, strlen(url) + 1);
}

static void note_entry(void *argument, const char *element, const char *text)
{
    listing *const self = argument;
    if (!strcmp(element, "IsTruncated")) {
        self->told = true;
        self->more = !strcmp(text, "true");
    } else if (!strcmp(element, "Key")) {
        note_key(self, self->encoded ? s3_unescape(self->page_pool, text) : text);
    }
}

/* XML cannot hold every key, and one such key would spoil its whole page unless it is encoded. */
static const char *page_query(arena *pool, const listing *self)
{
    const char *const key = self->pattern.key;
    const size_t literal = (size_t)((path_wildcard(key) ?: key) - key);
    return arena_format(pool, "%s%s%s%sencoding-type=url&list-type=2&prefix=%s",
                        *self->token ? "continuation-token=" : "", s3_escape(pool, self->token),
                        *self->token ? "&" : "", strchr(key + literal, '/') ? "" : "delimiter=%2F&",
                        s3_escape(pool, path_unescape(pool, arena_copy(pool, key, literal))));
}

static bool list_page(batchrun_connection *connection, listing *self)
{
    call page = call_on(connection);
    page.name = (s3_name){self->pattern.bucket, ""};
    if (!ask(&page, "GET", page_query(page.pool, self), NULL, NULL))
        return conclude(&page, false);
    self->told = false;
    self->page_pool = page.pool;
    self->encoded = !strcmp(s3_field(page.client, "EncodingType"), "url");
    const char *const token = s3_field(page.client, "NextContinuationToken");
    const bool sound = s3_visit(&page.client->reply, note_entry, self) && self->told &&
                       (!self->more || (*token && strcmp(token, self->token) != 0));
    self->token = arena_text(&self->pool, token);
    return conclude(&page, sound || fail_on_reply(&page));
}

/* As with files, a name that exists is never a pattern. */
static bool list_objects(batchrun_connection *connection, const char *pattern)
{
    listing self = {.token = "", .more = path_wildcard(pattern) != NULL};
    error err;
    self.exact = !self.more;
    bool ok = s3_parse(&self.pool, pattern, &self.pattern, &err) || download_fail(connection, &err);
    self.spelled = ok ? path_unescape(&self.pool, self.pattern.key) : "";
    const char *const url = path_unescape(&self.pool, pattern);
    while (ok && self.more)
        ok = list_page(connection, &self);
    ok = ok && (self.exact ? connection->deliver(connection, url, strlen(url) + 1)
                           : connection->deliver(connection, self.urls.data, self.urls.size));
    buffer_free(&self.urls);
    arena_free(&self.pool);
    return ok;
}

/* ---- Writing ---- */

static bool aim(call *self, const batchrun_upload *upload)
{
    return parse_object(self->pool, upload->url, false, &self->name, &self->err);
}

static const char *upload_query(const call *self, const batchrun_upload *upload)
{
    return arena_format(self->pool, "uploadId=%s", s3_escape(self->pool, upload->id));
}

static bool deliver_text(call *self, const char *text)
{
    return *text ? self->connection->deliver(self->connection, text, strlen(text))
                 : conclude(self, fail_on_reply(self));
}

static bool put(batchrun_connection *connection, const batchrun_upload *upload, unsigned part,
                uint64_t offset, uint64_t size)
{
    call self = call_on(connection);
    const http_body body = {.fd = upload->fd, .offset = offset, .size = size};
    const char *const query =
        part ? arena_format(self.pool, "partNumber=%u&%s", part, upload_query(&self, upload)) : "";
    return conclude(&self, aim(&self, upload) &&
                               ask(&self, "PUT", query, &body, part ? NULL : upload->mark)) &&
           deliver_text(&self, http_header(&self.client->reply, "ETag"));
}

static bool begin(batchrun_connection *connection, const batchrun_upload *upload)
{
    call self = call_on(connection);
    return conclude(&self,
                    aim(&self, upload) &&
                        ask(&self, "POST", "uploads=", &(http_body){.data = ""}, upload->mark)) &&
           deliver_text(&self, s3_field(self.client, "UploadId"));
}

static http_body list_parts(arena *pool, batchrun_list receipts)
{
    buffer parts = {0};
    for (size_t i = 0; i < receipts.count; i++) {
        const char *const part =
            arena_format(pool, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                         receipts.items[i]);
        buffer_add(&parts, part, strlen(part));
    }
    const char *const text =
        arena_format(pool, "<CompleteMultipartUpload>%.*s</CompleteMultipartUpload>",
                     (int)parts.size, parts.data);
    buffer_free(&parts);
    return (http_body){.data = text, .size = strlen(text)};
}

/* The store answers 200 before it has begun, so only the body tells how it went. */
static bool check_completion(call *self)
{
    if (*s3_field(self->client, "Code"))
        return s3_fail_with(self->client, &self->err);
    return *s3_field(self->client, "ETag") || fail_on_reply(self);
}

/* The store has lost the upload, or holds another part than the one of our receipt. */
static bool is_beyond_completing(http_client *client)
{
    const char *const code = client->reply.text.size ? s3_field(client, "Code") : "";
    return !strcmp(code, "NoSuchUpload") || !strcmp(code, "InvalidPart");
}

static bool complete(batchrun_connection *connection, const batchrun_upload *upload,
                     batchrun_list receipts)
{
    call self = call_on(connection);
    const http_body body = list_parts(self.pool, receipts);
    if (!aim(&self, upload))
        return conclude(&self, false);
    const bool ok =
        ask(&self, "POST", upload_query(&self, upload), &body, NULL) && check_completion(&self);
    connection->missing |= !ok && is_beyond_completing(self.client);
    return conclude(&self, ok);
}

static bool abort_upload(batchrun_connection *connection, const batchrun_upload *upload)
{
    call self = call_on(connection);
    return conclude(&self, aim(&self, upload) &&
                               ask(&self, "DELETE", upload_query(&self, upload), NULL, NULL));
}

/* A key that may only write is refused the look, and must still be able to upload. */
static bool find(batchrun_connection *connection, const batchrun_upload *upload, bool *found)
{
    call self = call_on(connection);
    const http_reply *const reply = &self.client->reply;
    if (!aim(&self, upload))
        return conclude(&self, false);
    const bool exists = ask(&self, "HEAD", "", NULL, NULL);
    *found = exists && !strcmp(http_header(reply, MARK_HEADER), upload->mark);
    connection->missing = false;
    return conclude(&self, exists || reply->status == 404 || reply->status == 403);
}

static bool remove_object(batchrun_connection *connection, const char *url)
{
    call self = call_on(connection);
    return conclude(&self, parse_object(self.pool, url, false, &self.name, &self.err) &&
                               ask(&self, "DELETE", "", NULL, NULL));
}

const batchrun_source s3_source = {
    .size = sizeof(batchrun_source),
    .scheme = "s3",
    .state_size = sizeof(http_client),
    .memory = HTTP_LIBRARY_MEMORY,
    .memory_each = HTTP_CONNECTION_MEMORY,
    .list = list_objects,
    .open = open_object,
    .read = read_object,
    .disconnect = download_disconnect,
    .put = put,
    .begin = begin,
    .complete = complete,
    .abort = abort_upload,
    .find = find,
    .remove = remove_object,
};
