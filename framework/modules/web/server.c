#include "modules/web/server.h"

#include "base/library.h"
#include "base/memory.h"
#include "base/slice.h"
#include "modules/web/assets.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 20, STOP_CHECK_MILLISECONDS = 1000 };

/* clang-format off */
#define MHD_FUNCTIONS(X)                                                                           \
    X(MHD_start_daemon) X(MHD_run_wait) X(MHD_stop_daemon) X(MHD_free)                             \
    X(MHD_lookup_connection_value) X(MHD_basic_auth_get_username_password)                         \
    X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response)            \
    X(MHD_destroy_response)
/* clang-format on */

static const char *const functions[] = {MHD_FUNCTIONS(LIBRARY_NAME) NULL};
static const library microhttpd = {"libmicrohttpd.so.12", "libmicrohttpd12", "serve", functions};

struct web_site {
    struct {
        MHD_FUNCTIONS(LIBRARY_POINTER)
    } mhd;
    web_settings settings;
    struct MHD_Daemon *daemon;
};

struct web_query {
    const web_site *site;
    struct MHD_Connection *connection;
};

static const struct {
    web_status status; /* or 0 for every answer */
    const char *name, *value;
} headers[] = {
    {0, "Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {0, "X-Content-Type-Options", "nosniff"},
    {0, "Cross-Origin-Resource-Policy", "same-origin"},
    {0, "Referrer-Policy", "no-referrer"},
    {0, "Cache-Control", "no-store"},
    {WEB_WRONG_METHOD, "Allow", "GET, HEAD"},
    {WEB_UNAUTHORIZED, "WWW-Authenticate", "Basic realm=\"batchrun\", charset=\"UTF-8\""},
};

const char *web_query_value(const web_query *query, const char *name)
{
    return query->site->mhd.MHD_lookup_connection_value(query->connection, MHD_GET_ARGUMENT_KIND,
                                                        name);
}

static const char *header_of(const web_query *query, const char *name)
{
    return query->site->mhd.MHD_lookup_connection_value(query->connection, MHD_HEADER_KIND, name);
}

/* Programs send a bearer token. A browser asks its user for a password, and sends that. */
static bool has_token(const web_query *query)
{
    static const char bearer[] = "Bearer ";
    const web_site *const site = query->site;
    const char *const header = header_of(query, "Authorization");
    if (header && !strncasecmp(header, bearer, strlen(bearer)))
        return web_token_matches(site->settings.token, header + strlen(bearer));
    char *password = NULL;
    site->mhd.MHD_free(
        site->mhd.MHD_basic_auth_get_username_password(query->connection, &password));
    const bool matches = web_token_matches(site->settings.token, password);
    site->mhd.MHD_free(password);
    return matches;
}

static web_answer answer_with(web_status status, const char *type, batchrun_slice bytes)
{
    web_answer answer = {status, type, {0}};
    buffer_add(&answer.body, bytes.data, bytes.size);
    return answer;
}

static web_answer refuse(web_status status, const char *text)
{
    return answer_with(status, "text/plain; charset=utf-8", slice_of(text));
}

static web_answer answer_request(const web_query *query, bool reads, const char *path)
{
    const web_settings *const settings = &query->site->settings;
    if (!web_host_is_allowed(header_of(query, "Host"), settings->hosts))
        return refuse(WEB_FORBIDDEN, "This host name is not allowed. Use an IP address, or give "
                                     "the name to batchrun serve with --allow-host.\n");
    if (settings->token && !has_token(query))
        return refuse(WEB_UNAUTHORIZED, "The token is missing or wrong. Give it as the password, "
                                        "with any user name, or as a bearer token.\n");
    if (!reads)
        return refuse(WEB_WRONG_METHOD, "This server is read-only. Use GET or HEAD.\n");
    const web_asset asset = web_asset_at(path);
    return asset.type ? answer_with(WEB_OK, asset.type, asset.bytes)
                      : settings->handle(settings->context, path, query);
}

static enum MHD_Result send_answer(const web_query *query, const web_answer *answer)
{
    const web_site *const site = query->site;
    struct MHD_Response *const response = site->mhd.MHD_create_response_from_buffer(
        answer->body.size, answer->body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    bool ok = site->mhd.MHD_add_response_header(response, "Content-Type", answer->type);
    for (size_t i = 0; ok && i < COUNT_OF(headers); i++)
        if (!headers[i].status || headers[i].status == answer->status)
            ok = site->mhd.MHD_add_response_header(response, headers[i].name, headers[i].value);
    ok = ok && site->mhd.MHD_queue_response(query->connection, answer->status, response);
    site->mhd.MHD_destroy_response(response);
    return ok ? MHD_YES : MHD_NO;
}

/* The first call comes with the headers alone. An answer then closes the connection, which suits
 * only a request that is refused for its method. */
static enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version __attribute__((unused)),
                                  const char *body __attribute__((unused)), size_t *body_size,
                                  void **seen)
{
    const bool reads = !strcmp(method, "GET") || !strcmp(method, "HEAD");
    if (reads && (!*seen || *body_size)) {
        *seen = site;
        *body_size = 0;
        return MHD_YES;
    }
    const web_query query = {site, connection};
    web_answer answer = answer_request(&query, reads, path);
    const enum MHD_Result sent = send_answer(&query, &answer);
    buffer_free(&answer.body);
    return sent;
}

/* Gives the socket, or -1. The address gets the port that was taken. */
static int listen_on(web_address *address, error *err)
{
    const int on = 1;
    socklen_t size = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    const int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) &&
        !bind(fd, &address->any, size) && !listen(fd, SOMAXCONN) &&
        !getsockname(fd, &address->any, &size))
        return fd;
    const int code = errno;
    arena pool = {0};
    error_system(err, code, "cannot listen on %s", web_address_text(&pool, address));
    error_hint(err, "choose another address or port with --listen");
    arena_free(&pool);
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool start(web_site *site, error *err)
{
    if (!site->settings.token && !web_address_is_loopback(&site->settings.address))
        return error_set(err, ERROR_USAGE, "an address other than loopback needs a token");
    const int fd =
        library_load(&microhttpd, &site->mhd, err) ? listen_on(&site->settings.address, err) : -1;
    if (fd < 0)
        return false;
    site->daemon = site->mhd.MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, site, MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return site->daemon || error_system(err, errno, "libmicrohttpd cannot start");
}

web_site *web_site_open(const web_settings *settings, error *err)
{
    web_site *const site = memory_zeroed(1, sizeof *site);
    site->settings = *settings;
    if (start(site, err))
        return site;
    free(site);
    return NULL;
}

const web_address *web_site_address(const web_site *site)
{
    return &site->settings.address;
}

bool web_site_run(web_site *site, const atomic_int *stop, error *err)
{
    while (!*stop)
        if (!site->mhd.MHD_run_wait(site->daemon, STOP_CHECK_MILLISECONDS))
            return error_system(err, errno, "libmicrohttpd cannot wait for requests");
    return true;
}

void web_site_close(web_site *site)
{
    if (site)
        site->mhd.MHD_stop_daemon(site->daemon);
    free(site);
}
