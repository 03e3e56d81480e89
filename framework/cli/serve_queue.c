/* The view of a queue: its counts and its first dead items. */
#include "base/slice.h"
#include "cli/queues.h"
#include "cli/serve.h"
#include "cli/status.h"
#include "queue/sqlite_storage.h"

enum { MOST_DEAD = 50 };

static json_t *counts_json(serve_request *request, const char *name)
{
    queue_counts counts;
    return queues_count(request->call, name, &counts, &request->err)
               ? queues_counts_json(name, &counts)
               : NULL;
}

bool serve_count_queues(serve_request *request, json_t *queues)
{
    for (void *at = json_object_iter(queues); at; at = json_object_iter_next(queues, at))
        if (json_object_iter_set_new(queues, at, counts_json(request, json_object_iter_key(at))))
            return false;
    return true;
}

static bool list_dead(serve_request *request, const char *name, queue_items *dead)
{
    error *const err = &request->err;
    queue_storage *storage = NULL;
    if (!queues_open(request->call, false, &storage, err))
        return false;
    queue source = queue_named(storage, name);
    queue_range range = QUEUE_ALL_DEAD;
    const bool ok =
        !storage ||
        (queue_begin_reading(&source, err) &&
         queue_end(&source, queue_list(&source, &range, &request->call->pool, dead, err), err));
    queue_storage_close(storage);
    return ok;
}

static json_t *dead_json(invocation *call, queue_items dead)
{
    const param_values *const secrets = serve_known_secrets(call);
    json_t *const list = json_array();
    for (size_t i = 0; i < dead.count && i < MOST_DEAD; i++) {
        const queue_item *const item = &dead.items[i];
        const char *const reason = item->last_error ?: "";
        json_array_append_new(list, json_pack("{so so sI so}", "key",
                                              serve_excerpt(call, secrets, item->key), "payload",
                                              serve_excerpt(call, secrets, item->payload),
                                              "attempts", (json_int_t)item->failures, "error",
                                              serve_excerpt(call, secrets, slice_of(reason))));
    }
    return list;
}

/* Another job file may share the state, and its queues are not this dashboard's to show. */
static bool expect_used(serve_request *request, const char *name)
{
    const spec_file *const file = request->call->file;
    json_t *const queues = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < file->job_count && !json_object_get(queues, name); i++) {
        json_t *const status =
            status_json(request->call, request->store, &file->jobs[i], queues, &request->err);
        ok = status != NULL;
        json_decref(status);
    }
    const bool used = json_object_get(queues, name);
    json_decref(queues);
    return ok && (used || serve_refuse(request, WEB_NOT_FOUND, "there is no such queue",
                                       "only those that the file's jobs use are shown"));
}

json_t *serve_queue(serve_request *request)
{
    const char *const name = web_query_value(request->query, "name");
    queue_items dead = {0};
    if (!expect_used(request, name ?: "") || !list_dead(request, name, &dead))
        return NULL;
    json_t *const view = counts_json(request, name);
    json_object_set_new(view, "dead_items", dead_json(request->call, dead));
    return view;
}
