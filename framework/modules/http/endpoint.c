#include "modules/http/endpoint.h"

#include "base/url.h"
#include "components/tasklets/pause.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define LONGEST_PAUSE (86400.0 * SECOND)
#define QUOTED_BYTES 200

typedef struct {
    batchrun_context *context;
    const endpoint_message *message;
    bool refused; /* by `take`, which has told the host why */
} exchange;

static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    return *text;
}

static bool is_one_line(const char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\t')
            return false;
    return true;
}

static bool check_headers(batchrun_context *context, batchrun_pairs headers)
{
    for (size_t i = 0; i < headers.count; i++) {
        const char *const name = headers.names[i];
        /* A name that is wrong may be a whole header, with its secret. */
        if (!is_token(name))
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "write them as headers: {Name: value}",
                                       "header %zu has no valid name", i + 1);
        if (!strcasecmp(name, "Content-Length") || !strcasecmp(name, "Transfer-Encoding"))
            return context->host->fail(context, BATCHRUN_BAD_OPTION, "leave it out",
                                       "the header %s is set for each request", name);
        if (!is_one_line(headers.values[i]))
            return context->host->fail(context, BATCHRUN_BAD_OPTION, "a header's value is one line",
                                       "the header %s holds a line end or a control character",
                                       name);
    }
    return true;
}

static bool check_statuses(batchrun_context *context, batchrun_list statuses)
{
    for (size_t i = 0; i < statuses.count; i++) {
        const char *const text = statuses.items[i];
        if (strlen(text) != 3 || *text < '2' || *text > '5' ||
            (strspn(text, "0123456789") != 3 && strcmp(text + 1, "xx") != 0))
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "give a number such as 204, or a class such as 2xx",
                                       "expect: \"%.20s\" is not a status", text);
    }
    return true;
}

bool endpoint_check(batchrun_context *context, const char *default_method)
{
    endpoint *const self = context->state;
    const char *const given = self->method ?: default_method;
    char *const method = context->host->allocate(context, strlen(given) + 1);
    for (size_t i = 0; given[i]; i++)
        method[i] = (char)toupper((unsigned char)given[i]);
    self->method = method;
    context->host->need_library(context, HTTP_LIBRARY_MEMORY);
    context->host->need_memory(context, HTTP_CONNECTION_MEMORY, 0);
    if ((strncasecmp(self->url, "http://", 7) != 0 && strncasecmp(self->url, "https://", 8) != 0) ||
        !is_one_line(self->url))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "write it as https://host/path, on one line",
                                   "`url` is not an http or https URL");
    if (!is_token(method))
        return context->host->fail(context, BATCHRUN_BAD_OPTION, "give one such as POST or PUT",
                                   "`method` is not the name of a method");
    return check_headers(context, self->headers) && check_statuses(context, self->expect);
}

static bool is_expected(const endpoint *self, long status)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%ld", status);
    for (size_t i = 0; i < self->expect.count; i++)
        if (!strncmp(self->expect.items[i], digits, strcspn(self->expect.items[i], "x")))
            return true;
    return !self->expect.count && status / 100 == 2;
}

static bool expects_redirect(const endpoint *self)
{
    for (size_t i = 0; i < self->expect.count; i++)
        if (*self->expect.items[i] == '3')
            return true;
    return false;
}

/* libcurl sends "Name;" as a header with no value. */
static batchrun_list user_headers(arena *pool, batchrun_pairs given)
{
    const char **const lines = ARENA_NEW(pool, const char *, given.count);
    for (size_t i = 0; i < given.count; i++)
        lines[i] = arena_format(pool, "%s%s%s", given.names[i], *given.values[i] ? ": " : ";",
                                given.values[i]);
    return (batchrun_list){lines, given.count};
}

static batchrun_list own_headers(arena *pool, batchrun_pairs given, const endpoint_message *message)
{
    const char *const names[] = {"Content-Type", "Idempotency-Key"};
    const char *const values[] = {message->body ? message->type : NULL, message->key};
    const char **const lines = ARENA_NEW(pool, const char *, COUNT_OF(names));
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool wanted = values[i];
        for (size_t j = 0; j < given.count; j++)
            wanted &= strcasecmp(given.names[j], names[i]) != 0;
        if (wanted)
            lines[count++] = arena_format(pool, "%s: %s", names[i], values[i]);
    }
    return (batchrun_list){lines, count};
}

static bool stopping(void *argument)
{
    batchrun_context *const context = ((exchange *)argument)->context;
    return context->host->stopping(context);
}

static bool take(void *argument, const http_reply *reply, batchrun_slice bytes)
{
    exchange *const self = argument;
    if (self->message->take && is_expected(self->context->state, reply->status))
        self->refused = !self->message->take(self->context, bytes);
    return !self->refused;
}

/* A receiver that dislikes what it was sent usually says why. Not if it quotes a header back. */
static void quote_reason(const endpoint *self, error *err)
{
    const http_reply *const reply = &self->client.reply;
    if ((reply->status != 400 && reply->status != 409 && reply->status != 422) || !reply->text.size)
        return;
    for (size_t i = 0; i < self->headers.count; i++) {
        const char *const space = strrchr(self->headers.values[i], ' ');
        if (strstr(reply->text.data, space ? space + 1 : self->headers.values[i]))
            return;
    }
    const size_t used = strlen(err->message);
    (void)snprintf(err->message + used, sizeof err->message - used, ": %.*s",
                   (int)size_min(strcspn(reply->text.data, "\r\n"), QUOTED_BYTES),
                   reply->text.data);
}

static bool judge(const endpoint *self, const endpoint_message *message, error *err)
{
    const http_reply *const reply = &self->client.reply;
    if (is_expected(self, reply->status))
        return !(message->take && reply->cut_off) ||
               error_set(err, ERROR_FATAL, "the body of a %ld reply can be 4MiB at most",
                         reply->status);
    http_fail_with_status(reply, err);
    quote_reason(self, err);
    if (reply->status < 400)
        error_hint(err, "check the URL, or list that status in `expect`");
    return false;
}

static bool keep_pace(batchrun_context *context, endpoint *self)
{
    if (!tasklet_pause(context, self->next_request - clock_steady()))
        return false;
    if (self->rate > 0)
        self->next_request = clock_steady() + (int64_t)fmin(SECOND / self->rate, LONGEST_PAUSE);
    return true;
}

bool endpoint_try(batchrun_context *context, const endpoint_message *message)
{
    endpoint *const self = context->state;
    arena *const pool = &self->client.pool;
    const http_reply *const reply = &self->client.reply;
    arena_reset(pool);
    exchange current = {context, message, false};
    const http_request request = {
        .method = self->method,
        .url = self->url,
        .headers = own_headers(pool, self->headers, message),
        .private_headers = user_headers(pool, self->headers),
        .body = message->body,
        .follows = !expects_redirect(self),
        .timeout = self->timeout,
        .stopping = stopping,
        .take = take,
        .argument = &current,
    };
    error *const err = &self->failure;
    if (!keep_pace(context, self))
        return false;
    const bool answered = http_send(&self->client, &request, err);
    if (current.refused)
        return false;
    if (answered && judge(self, message, err))
        return !reply->text.size || take(&current, reply, buffer_slice(&reply->text));
    if (err->class != ERROR_STOPPED)
        error_wrap(err, "%s %s", self->method, url_shown(pool, self->url));
    return component_fail(context, err);
}

bool endpoint_again(batchrun_context *context, batchrun_tries *tries)
{
    const endpoint *const self = context->state;
    return context->host->try_again(context, tries, http_retry_after(&self->client));
}

void endpoint_close(batchrun_context *context)
{
    http_client_close(&((endpoint *)context->state)->client);
}
