#include "io/remote.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/url.h"

#include <stdlib.h>

remote_settings remote_defaults(const batchrun_source *const *sources, const atomic_int *stop)
{
    return (remote_settings){sources, backoff_for_networks, 30 * SECOND, 8, 2 * MIB, stop};
}

const batchrun_source *remote_source_of(const remote_settings *settings, const char *url,
                                        error *err)
{
    const size_t size = url_scheme_size(url);
    const batchrun_source *const *const sources = settings->sources;
    for (size_t i = 0; sources && sources[i]; i++)
        if (strlen(sources[i]->scheme) == size && !strncasecmp(sources[i]->scheme, url, size))
            return sources[i];
    arena pool = {0};
    const char *known = "";
    for (size_t i = 0; sources && sources[i]; i++)
        known = arena_format(&pool, "%s%s %s://", known, i ? "," : "", sources[i]->scheme);
    error_set(err, ERROR_USAGE, "%.*s:// is not a known kind of URL", (int)size, url);
    error_hint(err, "give a file's path, or a URL that starts with%s", known);
    arena_free(&pool);
    return NULL;
}

/* The URL is stored with the instance, and becomes the start of a pattern. */
bool remote_check_workdir(const remote_settings *settings, const char *url, error *err)
{
    const batchrun_source *const source = remote_source_of(settings, url, err);
    if (!source)
        return false;
    if (source->put && source->list && source->remove && !strpbrk(url, "*?[\\@"))
        return true;
    error_set(err, ERROR_USAGE, "work files cannot be kept under this URL");
    return error_hint(err, "name a folder, or s3://BUCKET/PREFIX without *, ?, [, \\ or @");
}

bool remote_takes_patterns(const remote_settings *settings, const char *url)
{
    error unknown;
    const batchrun_source *const source = remote_source_of(settings, url, &unknown);
    return source && source->list;
}

size_t remote_memory(const remote_settings *settings, const char *url)
{
    error unknown;
    const batchrun_source *const source =
        url_is(url) ? remote_source_of(settings, url, &unknown) : NULL;
    return source ? source->memory + settings->connections * source->memory_each : 0;
}

PRINTF_LIKE(4, 5)
static bool fail(batchrun_connection *connection, batchrun_error_class class, const char *hint,
                 const char *format, ...)
{
    error *const err = &((remote_link *)connection)->err;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(err, class == BATCHRUN_TRANSIENT ? ERROR_TRANSIENT : ERROR_FATAL, format,
                   arguments);
    va_end(arguments);
    return class == BATCHRUN_STOPPED ? error_stopped(err) : error_hint(err, "%s", hint ? hint : "");
}

static bool stopping(batchrun_connection *connection)
{
    const remote_link *const link = (const remote_link *)connection;
    return link->stop && *link->stop;
}

static bool deliver(batchrun_connection *connection, const void *data, size_t size)
{
    remote_link *const link = (remote_link *)connection;
    if (link->take)
        return link->take(link->argument, (batchrun_slice){data, size});
    buffer_add(&link->gathered, data, size);
    *buffer_reserve(&link->gathered, 1) = '\0';
    return true;
}

static void forget_last_call(remote_link *link)
{
    link->connection.retry_after = 0;
    link->connection.missing = link->connection.ranges_refused = false;
    link->gathered.size = 0;
    *buffer_reserve(&link->gathered, 1) = '\0';
}

void remote_link_prepare(remote_link *link, const remote_settings *settings,
                         const batchrun_source *source)
{
    if (link->source != source)
        remote_link_close(link);
    void *const state = link->connection.state;
    link->connection = (batchrun_connection){
        .size = sizeof link->connection,
        .state = state ? state : memory_zeroed(1, source->state_size + 1),
        .timeout = settings->timeout,
        .fail = fail,
        .stopping = stopping,
        .deliver = deliver,
    };
    link->source = source;
    link->retry = &settings->retry;
    link->stop = settings->stop;
    link->take = NULL;
}

void remote_link_close(remote_link *link)
{
    if (link->source && link->source->disconnect)
        link->source->disconnect(&link->connection);
    free(link->connection.state);
    buffer_free(&link->gathered);
    *link = (remote_link){0};
}

bool remote_link_again(remote_link *link, batchrun_tries *tries)
{
    if (!backoff_again_or_fail(link->retry, tries, link->connection.retry_after, link->stop,
                               &link->err))
        return false;
    forget_last_call(link);
    return true;
}

bool remote_link_call(remote_link *link, remote_attempt *attempt, void *argument)
{
    forget_last_call(link);
    for (batchrun_tries tries = {0}; !attempt(link, argument);)
        if (!remote_link_again(link, &tries))
            return false;
    return true;
}

bool remote_link_failure(const remote_link *link, const char *verb, const char *url, error *err)
{
    arena pool = {0};
    *err = link->err;
    if (err->class != ERROR_STOPPED)
        error_wrap(err, "cannot %s %s", verb, url_shown(&pool, url));
    arena_free(&pool);
    return false;
}

static bool try_listing(remote_link *link, void *pattern)
{
    return link->source->list(&link->connection, *(const char **)pattern);
}

static void add_sorted(arena *pool, batchrun_slice urls, buffer *list)
{
    const size_t before = list->size;
    const char *const copy = arena_copy(pool, urls.data, urls.size);
    for (const char *url = copy; url < copy + urls.size; url += strlen(url) + 1)
        buffer_add(list, (const void *)&url, sizeof url);
    if (list->size > before)
        qsort(list->data + before, (list->size - before) / sizeof copy, sizeof copy, path_compare);
}

bool remote_list(arena *pool, const remote_settings *settings, const char *pattern, buffer *list,
                 error *err)
{
    const batchrun_source *const source = remote_source_of(settings, pattern, err);
    if (!source)
        return false;
    if (!source->list) {
        buffer_add(list, (const void *)&pattern, sizeof pattern);
        return true;
    }
    remote_link link = {0};
    remote_link_prepare(&link, settings, source);
    const bool ok = remote_link_call(&link, try_listing, (void *)&pattern) ||
                    remote_link_failure(&link, "list", pattern, err);
    if (ok)
        add_sorted(pool, buffer_slice(&link.gathered), list);
    remote_link_close(&link);
    return ok;
}

bool remote_try_opening(remote_link *link, void *object)
{
    batchrun_object *const wanted = object;
    *wanted = (batchrun_object){.url = wanted->url};
    return link->source->open(&link->connection, wanted);
}

bool remote_exists(const remote_settings *settings, const char *url, bool *exists, error *err)
{
    const batchrun_source *const source = remote_source_of(settings, url, err);
    if (!source)
        return false;
    remote_link link = {0};
    remote_link_prepare(&link, settings, source);
    *exists = remote_link_call(&link, remote_try_opening, &(batchrun_object){.url = url});
    const bool ok =
        *exists || link.connection.missing || remote_link_failure(&link, "look for", url, err);
    remote_link_close(&link);
    return ok;
}
