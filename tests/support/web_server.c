#include "support/web_server.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "support/process.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each accepts a connection and serves it to its end. */
#define THREADS 24

struct web_server {
    web_handler *handler;
    void *argument;
    int listener;
    unsigned port;
    pthread_t threads[THREADS];
    pthread_mutex_t door; /* held by the thread that accepts next */
    atomic_uint connections;
    pthread_mutex_t lock;
    arena pool;
    buffer requests; /* of pointers */
    unsigned count;
};

int web_bind(unsigned *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    MUST(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
         getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static bool read_head(web_request *request)
{
    char *const head = request->head;
    for (size_t size = 0; size < 4 || strcmp(head + size - 4, "\r\n\r\n") != 0; size++)
        if (size == sizeof request->head - 1 || recv(request->socket, head + size, 1, 0) != 1)
            return false;
    return sscanf(head, "%15s %2047s", request->method, request->target) == 2;
}

static const char *value_after(const web_request *request, const char *start)
{
    const char *const found = strcasestr(request->head, start);
    return found ? found + strlen(start) : NULL;
}

static bool read_request(web_request *request, buffer *body)
{
    if (!read_head(request))
        return false;
    const char *const range = value_after(request, "\r\nRange: bytes=");
    const char *const length = value_after(request, "\r\nContent-Length: ");
    if (range) {
        char *dash = NULL;
        request->ranged = true;
        request->first = strtoull(range, &dash, 10);
        request->last = strtoull(dash + 1, NULL, 10);
    }
    const size_t size = length ? strtoull(length, NULL, 10) : 0;
    body->size = 0;
    char *const room = buffer_reserve(body, size);
    body->size = size;
    return !size || recv(request->socket, room, size, MSG_WAITALL) == (ssize_t)size;
}

static web_request *enter(web_server *server, const web_request *read, const buffer *body)
{
    pthread_mutex_lock(&server->lock);
    web_request *const request = ARENA_NEW(&server->pool, web_request, 1);
    *request = *read;
    request->body = (batchrun_slice){arena_copy(&server->pool, body->data, body->size), body->size};
    request->number = server->count++;
    request->arrived = clock_steady();
    buffer_add(&server->requests, (const void *)&request, sizeof(web_request *));
    pthread_mutex_unlock(&server->lock);
    return request;
}

static void serve_connection(web_server *server, int fd)
{
    buffer body = {0};
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (bool open = true; open;) {
        web_request read = {.socket = fd};
        if (!read_request(&read, &body))
            break;
        open = server->handler(enter(server, &read, &body), server->argument);
    }
    buffer_free(&body);
    close(fd);
}

static bool has_caller(const web_server *server, int milliseconds)
{
    return poll(&(struct pollfd){.fd = server->listener, .events = POLLIN}, 1, milliseconds) > 0;
}

/* A connection is counted before it leaves the backlog, so that it is never out of sight. */
static void *serve(void *argument)
{
    web_server *const server = argument;
    for (int fd = 0; fd >= 0; server->connections--) {
        pthread_mutex_lock(&server->door);
        while (!has_caller(server, -1))
            continue;
        server->connections++;
        fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        pthread_mutex_unlock(&server->door);
        if (fd >= 0)
            serve_connection(server, fd);
    }
    return NULL;
}

/* The processes that a test starts later are ended before this, and their connections with them. */
static void stop(void *argument)
{
    web_server *const server = argument;
    shutdown(server->listener, SHUT_RDWR);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(server->threads[i], NULL);
    close(server->listener);
    buffer_free(&server->requests);
    arena_free(&server->pool);
}

web_server *web_start(web_handler *handler, void *argument)
{
    web_server *const server = ARENA_NEW(test_pool(), web_server, 1);
    *server = (web_server){handler, argument, .door = PTHREAD_MUTEX_INITIALIZER,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    server->listener = web_bind(&server->port);
    MUST(listen(server->listener, 128) == 0);
    for (size_t i = 0; i < THREADS; i++)
        MUST(pthread_create(&server->threads[i], NULL, serve, server) == 0);
    test_defer(stop, server);
    return server;
}

const char *web_url(const web_server *server, const char *target)
{
    return text_format("http://127.0.0.1:%u%s", server->port, target);
}

const web_request *const *web_take_requests(web_server *server)
{
    WAIT_UNTIL(!has_caller(server, 0) && !server->connections);
    pthread_mutex_lock(&server->lock);
    buffer_add(&server->requests, (const void *)&(web_request *){NULL}, sizeof(web_request *));
    const void *const list = arena_copy(test_pool(), server->requests.data, server->requests.size);
    server->requests.size = 0;
    pthread_mutex_unlock(&server->lock);
    return list;
}

static size_t send_all(int fd, batchrun_slice bytes)
{
    size_t done = 0;
    for (ssize_t count = 0; done < bytes.size; done += (size_t)count) {
        count = send(fd, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        if (count <= 0)
            break;
    }
    return done;
}

bool web_send_head(web_request *request, int status, const char *headers, ...)
{
    arena pool = {0};
    va_list arguments;
    va_start(arguments, headers);
    const batchrun_slice head =
        text_slice(arena_format(&pool, "HTTP/1.1 %d Status\r\n%s\r\n", status,
                                arena_format_list(&pool, headers, arguments)));
    va_end(arguments);
    const bool sent = send_all(request->socket, head) == head.size;
    arena_free(&pool);
    return sent;
}

bool web_send_body(web_request *request, batchrun_slice bytes)
{
    const size_t sent = send_all(request->socket, bytes);
    request->sent += sent;
    return sent == bytes.size;
}

bool web_reply(web_request *request, int status, const char *headers, const char *text)
{
    return web_send_head(request, status, "%sContent-Length: %zu\r\n", headers, strlen(text)) &&
           web_send_body(request, text_slice(text));
}

bool web_serve(web_request *request, batchrun_slice object, const char *etag, size_t most)
{
    if (request->ranged && request->first >= object.size)
        return web_reply(request, 416, "", "");
    const size_t first = request->ranged ? request->first : 0;
    const size_t end = request->ranged ? size_min(request->last + 1, object.size) : object.size;
    char range[96] = "";
    if (request->ranged)
        (void)snprintf(range, sizeof range, "Content-Range: bytes %zu-%zu/%zu\r\n", first, end - 1,
                       object.size);
    return web_send_head(request, request->ranged ? 206 : 200,
                         "%sETag: %s\r\nContent-Length: %zu\r\n", range, etag, end - first) &&
           web_send_body(request,
                         (batchrun_slice){object.data + first, size_min(most, end - first)}) &&
           most >= end - first;
}

bool web_stall(web_request *request)
{
    char byte = 0;
    while (recv(request->socket, &byte, 1, 0) > 0)
        continue;
    return false;
}
