/* What the `queue` reader and writer have in common. The state of each starts with a queue_link. */
#pragma once

#include "queue/queue.h"
#include "queue/sqlite_storage.h"

typedef struct {
    const char *name;
    queue_storage *storage; /* NULL unless it is open */
} queue_link;

/* clang-format off */
#define QUEUE_LINK_OPTION                                                                          \
    {"queue", BATCHRUN_TEXT, offsetof(queue_link, name), .required = true,                         \
     .help = "The queue's name"}
/* clang-format on */

/* Passes on a failure to the host. */
static inline bool queue_link_fail(batchrun_context *context, const error *err)
{
    return context->host->fail(context,
                               err->class == ERROR_TRANSIENT ? BATCHRUN_TRANSIENT : BATCHRUN_FATAL,
                               err->hint, "%s", err->message);
}

/* As `queue_storage_open`, for the run's state. */
static inline bool queue_link_storage(const batchrun_context *context, bool create,
                                      queue_storage **storage, error *err)
{
    return queue_storage_settle(context->run->state, err) &&
           queue_storage_open_at(context->run->state_server, context->run->state, create, storage,
                                 err);
}

static inline bool queue_link_open(batchrun_context *context, bool create)
{
    queue_link *const self = context->state;
    error err;
    return self->storage || queue_link_storage(context, create, &self->storage, &err) ||
           queue_link_fail(context, &err);
}

static inline void queue_link_close(queue_link *self)
{
    queue_storage_close(self->storage);
    self->storage = NULL;
}
