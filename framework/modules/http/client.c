/* Redirects are followed here, because libcurl would pass custom headers on to any host. */
#include "modules/http/client.h"

#include "base/clock.h"
#include "base/url.h"
#include "modules/http/transfer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_REDIRECTS 10
#define LONGEST_WAIT_SECONDS 3600

static bool connect_library(http_client *client, error *err)
{
    if (client->easy)
        return true;
    if (!curl_table_load(&client->curl, err))
        return false;
    client->multi = memory_required(client->curl.curl_multi_init());
    client->easy = memory_required(client->curl.curl_easy_init());
    return true;
}

void http_client_close(http_client *client)
{
    if (client->easy) {
        client->curl.curl_easy_cleanup(client->easy);
        client->curl.curl_multi_cleanup(client->multi);
    }
    arena_free(&client->pool);
    buffer_free(&client->reply.headers);
    buffer_free(&client->reply.text);
    *client = (http_client){0};
}

/* People write a file's name in a URL as it is, with its spaces and accents. */
static const char *escape_path(arena *pool, const char *url)
{
    const char *const host = url_is(url) ? url + url_scheme_size(url) + strlen("://") : url;
    const char *const path = url_is(url) ? host + strcspn(host, "/?#") : url;
    char *const escaped = arena_array(pool, 3, strlen(url) + 1);
    char *end = escaped;
    for (const char *at = url; *at; at++)
        if (at >= path && (*at == ' ' || (unsigned char)*at >= 0x80))
            end += snprintf(end, 4, "%%%02X", (unsigned char)*at);
        else
            *end++ = *at;
    return escaped;
}

/* NULL if the URL has no such part. */
static const char *part_of(http_client *client, CURLU *url, CURLUPart part)
{
    char *value = NULL;
    if (client->curl.curl_url_get(url, part, &value, CURLU_DEFAULT_PORT))
        return NULL;
    const char *const copy = arena_text(&client->pool, value);
    client->curl.curl_free(value);
    return copy;
}

/* Moves `url` to `text`, which may be relative to it. Returns its scheme, host and port, or NULL if
 * it is no URL of HTTP's. Only `flags` can keep dots in the path: later versions of libcurl refuse
 * to sign a request that has CURLOPT_PATH_AS_IS. */
static const char *move_to(http_client *client, CURLU *url, const char *text, unsigned flags)
{
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            return NULL;
    if (client->curl.curl_url_set(url, CURLUPART_URL, escape_path(&client->pool, text), flags))
        return NULL;
    const char *const scheme = part_of(client, url, CURLUPART_SCHEME);
    if (!scheme || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        return NULL;
    return arena_format(&client->pool, "%s://%s:%s", scheme, part_of(client, url, CURLUPART_HOST),
                        part_of(client, url, CURLUPART_PORT));
}

/* The other redirects would turn a request with a body into one without. */
static bool is_redirect(const http_request *request, const http_reply *reply)
{
    const bool reads = !strcmp(request->method, "GET") || !strcmp(request->method, "HEAD");
    return request->follows && *http_header(reply, "Location") &&
           (reply->status == 307 || reply->status == 308 ||
            (reads && reply->status >= 301 && reply->status <= 303));
}

static bool refuse_redirect(const char *complaint, error *err)
{
    error_set(err, ERROR_FATAL, "the server redirects %s", complaint);
    return error_hint(err, "give the URL at which the redirects should end");
}

static bool is_secure(const char *origin)
{
    return strncmp(origin, "https:", 6) == 0;
}

static bool send_from(http_client *client, const http_request *request, CURLU *url, error *err)
{
    const char *const home =
        move_to(client, url, request->url, request->literal_path ? CURLU_PATH_AS_IS : 0);
    if (!home) {
        error_set(err, ERROR_FATAL, "it is not a valid URL");
        return error_hint(err, "write it as https://host/path, on one line; in a password, write "
                               "a character such as / or @ as %%2F or %%40");
    }
    const char *const user = part_of(client, url, CURLUPART_USER);
    const char *const password = part_of(client, url, CURLUPART_PASSWORD);
    const char *origin = home;
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        const bool trusted = !strcasecmp(origin, home);
        client->curl.curl_url_set(url, CURLUPART_USER, trusted ? user : NULL, 0);
        client->curl.curl_url_set(url, CURLUPART_PASSWORD, trusted ? password : NULL, 0);
        if (!transfer_run(client, request, url, trusted, err))
            return false;
        if (!is_redirect(request, &client->reply))
            return true;
        const bool was_secure = is_secure(origin);
        origin = move_to(client, url, http_header(&client->reply, "Location"), 0);
        if (!origin)
            return refuse_redirect("to something that is not an http or https URL", err);
        if (was_secure && !is_secure(origin))
            return refuse_redirect("from https to http", err);
    }
    return refuse_redirect("more than 10 times", err);
}

bool http_send(http_client *client, const http_request *request, error *err)
{
    if (!connect_library(client, err))
        return false;
    CURLU *const url = memory_required(client->curl.curl_url());
    const bool ok = send_from(client, request, url, err);
    client->curl.curl_url_cleanup(url);
    return ok;
}

const char *http_header(const http_reply *reply, const char *name)
{
    const size_t size = strlen(name);
    for (size_t at = 0; at < reply->headers.size; at += strlen(reply->headers.data + at) + 1) {
        const char *const line = reply->headers.data + at;
        if (!strncasecmp(line, name, size) && line[size] == ':')
            return line + size + 1 + strspn(line + size + 1, " \t");
    }
    return "";
}

typedef struct {
    long status;
    const char *phrase;
    bool transient;
    const char *hint;
} status_meaning;

#define ACCESS_HINT "check the credentials, and that a signed URL has not expired"

static const status_meaning meanings[] = {
    {400, " Bad Request", false, "check what the request holds"},
    {401, " Unauthorized", false, ACCESS_HINT},
    {403, " Forbidden", false, ACCESS_HINT},
    {404, " Not Found", false, "check the URL, then run the command again"},
    {405, " Method Not Allowed", false, "check the URL and the method"},
    {408, " Request Timeout", true, HTTP_LATER_HINT},
    {410, " Gone", false, "check the URL, then run the command again"},
    {413, " Content Too Large", false, "send less at once"},
    {429, " Too Many Requests", true, HTTP_LATER_HINT},
    {500, " Internal Server Error", true, HTTP_LATER_HINT},
    {502, " Bad Gateway", true, HTTP_LATER_HINT},
    {503, " Service Unavailable", true, HTTP_LATER_HINT},
    {504, " Gateway Timeout", true, HTTP_LATER_HINT},
};

bool http_fail_with_status(const http_reply *reply, error *err)
{
    status_meaning found = {reply->status, "", false,
                            "run the same command to resume once the cause is gone"};
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].status == reply->status)
            found = meanings[i];
    error_set(err, found.transient ? ERROR_TRANSIENT : ERROR_FATAL, "the server answers %ld%s",
              found.status, found.phrase);
    return error_hint(err, "%s", found.hint);
}

int64_t http_retry_after(const http_client *client)
{
    const char *const value = http_header(&client->reply, "Retry-After");
    if (!*value)
        return 0;
    const int64_t seconds = isdigit((unsigned char)*value)
                                ? strtoll(value, NULL, 10)
                                : client->curl.curl_getdate(value, NULL) - clock_wall() / SECOND;
    return seconds < 0 ? 0 : (int64_t)size_min((size_t)seconds, LONGEST_WAIT_SECONDS) * SECOND;
}
