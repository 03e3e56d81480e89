/* A transfer is driven through libcurl's multi interface, so that a stop and a stall are noticed
 * within a moment. Time that is spent in `take`, which may wait for the reader, is no stall. */
#include "modules/http/transfer.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#define POLL_MILLISECONDS 50
#define RECEIVE_SIZE (256L * 1024)
#define LONGEST_HEADERS (256 * KIB)
/* The first that takes the payload's hash from x-amz-content-sha256. */
#define SIGNING_VERSION 0x075700
#define NETWORK_HINT "check the URL and the network, then run the same command to resume"

typedef struct {
    http_client *client;
    const http_request *request;
    uint64_t sent;
    int64_t last_progress;
    bool unreadable; /* the body's file */
    error *err;
    char detail[CURL_ERROR_SIZE];
} transfer;

/* A status line starts the headers afresh, since a 100 or a proxy's reply may come first. */
static size_t take_header(const char *line, size_t one, size_t size, void *argument)
{
    transfer *const self = argument;
    http_reply *const reply = &self->client->reply;
    size_t kept = size;
    while (kept && strchr(" \t\r\n", line[kept - 1]))
        kept--;
    if (kept > 5 && !memcmp(line, "HTTP/", 5)) {
        reply->headers.size = 0;
        self->client->curl.curl_easy_getinfo(self->client->easy, CURLINFO_RESPONSE_CODE,
                                             &reply->status);
    }
    buffer_add(&reply->headers, line, kept);
    buffer_add(&reply->headers, "", 1);
    self->last_progress = clock_steady();
    return reply->headers.size > LONGEST_HEADERS ? 0 : one * size;
}

static size_t take_body(const char *data, size_t one, size_t size, void *argument)
{
    transfer *const self = argument;
    const http_request *const request = self->request;
    http_reply *const reply = &self->client->reply;
    if (request->take && http_succeeded(reply))
        reply->cut_off = !request->take(request->argument, reply, (batchrun_slice){data, size});
    else if (reply->text.size + size <= HTTP_LONGEST_TEXT)
        buffer_add(&reply->text, data, size);
    else
        reply->cut_off = true;
    self->last_progress = clock_steady();
    return reply->cut_off ? 0 : one * size;
}

static size_t give_body(char *data, size_t one, size_t room, void *argument)
{
    transfer *const self = argument;
    const http_body *const body = self->request->body;
    const size_t size = size_min(one * room, body->size - self->sent);
    size_t got = size;
    if (body->data)
        memcpy(data, body->data + self->sent, size);
    else if (!file_read_at(body->fd, "its staged file", data, size, body->offset + self->sent, &got,
                           self->err))
        self->unreadable = true;
    self->sent += got;
    return self->unreadable ? CURL_READFUNC_ABORT : got;
}

/* libcurl sends a body again if a connection that it had kept turns out to be closed. */
static int seek_body(void *argument, curl_off_t offset, int origin)
{
    ((transfer *)argument)->sent = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static curl_socket_t open_socket(void *argument, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)argument;
    (void)purpose;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static const char *trusted_certificates(const http_request *request)
{
    const char *const files[] = {request->certificates, getenv("CURL_CA_BUNDLE"),
                                 getenv("SSL_CERT_FILE")};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] && *files[i])
            return files[i];
    return NULL;
}

#define SET(option, value) self->client->curl.curl_easy_setopt(self->client->easy, option, value)

static void set_connection(transfer *self, CURLU *url)
{
    const char *const certificates = trusted_certificates(self->request);
    SET(CURLOPT_CURLU, url);
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_ERRORBUFFER, self->detail);
    SET(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_BUFFERSIZE, RECEIVE_SIZE);
    /* With HTTP/2, libcurl may hold many megabytes for a reader that is slow. */
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (certificates) {
        SET(CURLOPT_CAINFO, certificates);
        SET(CURLOPT_CAPATH, (const char *)NULL);
    }
}

static void set_request(transfer *self, const struct curl_slist *headers)
{
    const http_request *const request = self->request;
    SET(CURLOPT_USERAGENT, "batchrun");
    SET(CURLOPT_HTTPHEADER, headers);
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    SET(CURLOPT_NOBODY, (long)!strcmp(request->method, "HEAD"));
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_HEADERDATA, self);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_WRITEDATA, self);
    if (request->body) {
        SET(CURLOPT_UPLOAD, 1L);
        SET(CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body->size);
        SET(CURLOPT_READFUNCTION, give_body);
        SET(CURLOPT_READDATA, self);
        SET(CURLOPT_SEEKFUNCTION, seek_body);
        SET(CURLOPT_SEEKDATA, self);
    }
}

static bool set_signing(transfer *self)
{
    const http_request *const request = self->request;
    const curl_version_info_data *const found =
        self->client->curl.curl_version_info(CURLVERSION_NOW);
    if (found->version_num < SIGNING_VERSION) {
        error_set(self->err, ERROR_FATAL, "libcurl %s cannot sign for S3", found->version);
        return error_hint(self->err, "install libcurl 7.87 or later");
    }
    SET(CURLOPT_AWS_SIGV4, arena_format(&self->client->pool, "aws:amz:%s:s3", request->aws_region));
    SET(CURLOPT_USERNAME, request->aws_key);
    SET(CURLOPT_PASSWORD, request->aws_secret);
    return true;
}

static struct curl_slist *add_headers(const curl_table *curl, struct curl_slist *list,
                                      batchrun_list lines)
{
    for (size_t i = 0; i < lines.count; i++)
        list = memory_required(curl->curl_slist_append(list, lines.items[i]));
    return list;
}

static bool is_transient(CURLcode code)
{
    static const CURLcode passing[] = {
        CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,
        CURLE_PARTIAL_FILE,          CURLE_OPERATION_TIMEDOUT,   CURLE_SSL_CONNECT_ERROR,
        CURLE_GOT_NOTHING,           CURLE_SEND_ERROR,           CURLE_RECV_ERROR,
    };
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (passing[i] == code)
            return true;
    return false;
}

static bool judge(const transfer *self, CURLcode code)
{
    if (self->unreadable)
        return false;
    if (code == CURLE_OK || self->client->reply.cut_off)
        return true;
    const bool certificate =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    error_set(self->err, is_transient(code) ? ERROR_TRANSIENT : ERROR_FATAL, "%s",
              *self->detail ? self->detail : self->client->curl.curl_easy_strerror(code));
    return error_hint(self->err, certificate ? "check the host's name; to trust a private "
                                               "authority, name its certificate in SSL_CERT_FILE"
                                             : NETWORK_HINT);
}

static bool await_end(transfer *self)
{
    const http_client *const client = self->client;
    const http_request *const request = self->request;
    for (uint64_t sent = 0;; sent = self->sent) {
        int count = 0;
        if (client->curl.curl_multi_perform(client->multi, &count))
            return error_set(self->err, ERROR_FATAL, "libcurl failed");
        const CURLMsg *const end = client->curl.curl_multi_info_read(client->multi, &count);
        if (end)
            return judge(self, end->data.result);
        if (request->stopping(request->argument))
            return error_stopped(self->err);
        if (self->sent != sent)
            self->last_progress = clock_steady();
        if (clock_steady() - self->last_progress > request->timeout) {
            error_set(self->err, ERROR_TRANSIENT, "timed out: nothing came for %g s",
                      (double)request->timeout / SECOND);
            return error_hint(self->err, "run the same command to resume, or raise `timeout`");
        }
        client->curl.curl_multi_poll(client->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
}

bool transfer_run(http_client *client, const http_request *request, CURLU *url, bool trusted,
                  error *err)
{
    const curl_table *const curl = &client->curl;
    transfer self = {client, request, .last_progress = clock_steady(), .err = err};
    http_reply *const reply = &client->reply;
    reply->status = 0;
    reply->headers.size = reply->text.size = 0;
    reply->cut_off = false;
    struct curl_slist *headers = add_headers(curl, NULL, request->headers);
    /* Many servers never answer a 100-continue. S3 does, and libcurl would sign the empty header.
     */
    if (!request->aws_key)
        headers = add_headers(curl, headers, (batchrun_list){&(const char *){"Expect:"}, 1});
    if (trusted)
        headers = add_headers(curl, headers, request->private_headers);
    curl->curl_easy_reset(client->easy);
    set_connection(&self, url);
    set_request(&self, headers);
    bool ok = !request->aws_key || !trusted || set_signing(&self);
    if (ok) {
        curl->curl_multi_add_handle(client->multi, client->easy);
        ok = await_end(&self);
        curl->curl_multi_remove_handle(client->multi, client->easy);
    }
    /* The handle must not point into this frame when it is cleaned up. */
    curl->curl_easy_reset(client->easy);
    curl->curl_slist_free_all(headers);
    *buffer_reserve(&reply->text, 1) = '\0';
    return ok;
}
