/* The host's side of a batchrun_source: connections, and calls that are tried again. */
#pragma once

#include "base/arena.h"
#include "base/backoff.h"
#include "base/buffer.h"

typedef struct {
    const batchrun_source *const *sources; /* ends with NULL; NULL if there are none */
    backoff retry;
    int64_t timeout;
    unsigned connections;
    size_t block_size; /* the most that one request reads ahead */
    const atomic_int *stop;
} remote_settings;

/* For the registered sources, with defaults for the rest. */
remote_settings remote_defaults(const batchrun_source *const *sources, const atomic_int *stop);
/* The source for a URL's scheme. NULL on failure. */
const batchrun_source *remote_source_of(const remote_settings *settings, const char *url,
                                        error *err);

/* Fails unless work files can be kept under this URL. */
bool remote_check_workdir(const remote_settings *settings, const char *url, error *err);

/* What its connections take for this URL; 0 if it is none, or has no known scheme. */
size_t remote_memory(const remote_settings *settings, const char *url);

/* One connection, for one thread at a time. */
typedef struct remote_link {
    batchrun_connection connection; /* first, so that the host can get from it to the rest */
    const batchrun_source *source;
    const backoff *retry;
    const atomic_int *stop;
    /* Takes what the source delivers. If NULL, that is gathered, with a NUL after the last byte. */
    bool (*take)(void *argument, batchrun_slice);
    void *argument;
    buffer gathered;
    error err;
} remote_link;

/* The link may be zeroed, or left from earlier work; then its connection is kept if it can be. */
void remote_link_prepare(remote_link *link, const remote_settings *settings,
                         const batchrun_source *source);
void remote_link_close(remote_link *link);
/* After a call that failed: waits and returns true if it is to be made again. Otherwise the link's
 * error is final. */
bool remote_link_again(remote_link *link, batchrun_tries *tries);

/* Makes a call of the link's source, with the retries that it needs. */
typedef bool remote_attempt(remote_link *link, void *argument);
bool remote_link_call(remote_link *link, remote_attempt *attempt, void *argument);

/* Gives the link's error, under the name that may be shown of the URL, and returns false. */
bool remote_link_failure(const remote_link *link, const char *verb, const char *url, error *err);

/* An attempt that fills in a batchrun_object, given its URL. */
bool remote_try_opening(remote_link *link, void *object);
bool remote_exists(const remote_settings *settings, const char *url, bool *exists, error *err);

/* Adds the URLs that a pattern names to `list`, an array of pointers, in byte order. */
bool remote_list(arena *pool, const remote_settings *settings, const char *pattern, buffer *list,
                 error *err);
/* Whether a URL of this kind can be a pattern. Any other has no escapes. */
bool remote_takes_patterns(const remote_settings *settings, const char *url);
