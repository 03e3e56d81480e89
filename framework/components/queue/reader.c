/* Takes items from a queue, on lease to this execution.
 *
 * Its checkpoint names the owner and the last lease. Acknowledging that is safe to repeat, and is
 * the first thing that a resume does. So items that were written just before a kill are completed
 * and not given again, unless another drainer has taken them meanwhile. */
#include "components/queue/reader.h"

#include "base/digest.h"
#include "base/pack.h"
#include "components/components.h"

#include <inttypes.h>

#define PARCEL_ITEMS 8192
#define CACHE_MEMORY (16 * MIB)
#define USUAL_WAITS 10 /* of `debounce`, in the default `max_wait` */

static const batchrun_option program_options[] = {PROGRAM_OPTIONS, {0}};

static const batchrun_option options[] = {
    QUEUE_LINK_OPTION,
    {"follow", BATCHRUN_BOOL, offsetof(queue_reader_state, follow), .fallback = "false",
     .tuning = true, .help = "Keep waiting for items when the queue is empty"},
    {"format", BATCHRUN_CHOICE, offsetof(queue_reader_state, format), .fallback = "json",
     .choices = (const char *const[]){"json", "text", NULL},
     .help = "Whether a payload is an object whose keys become fields, or one field, `payload`"},
    {"columns", BATCHRUN_PAIRS, offsetof(queue_reader_state, columns.columns),
     .help = "Keys, or paths such as user.name, with their types; other keys pass through"},
    COLUMN_SPELLING_OPTIONS(offsetof(queue_reader_state, columns)),
    {"retry", BATCHRUN_GROUP, offsetof(queue_reader_state, policy.retry), .fallback = "{}",
     .members = backoff_options, .tuning = true,
     .help = "How often and when an item is tried; it waits in the queue meanwhile"},
    {"crashes", BATCHRUN_INT, offsetof(queue_reader_state, policy.crashes), .fallback = "3",
     .least = 1, .tuning = true,
     .help = "An item is dead once the job has been killed this often while it ran alone"},
    {"debounce", BATCHRUN_DURATION, offsetof(queue_reader_state, policy.debounce), .tuning = true,
     .help = "Hold an item back until its key has had no add for this long"},
    {"max_wait", BATCHRUN_DURATION, offsetof(queue_reader_state, policy.max_wait), .tuning = true,
     .least = 1, .help = "The longest that `debounce` holds one back; ten times that if not set"},
    {"on_failure", BATCHRUN_GROUP, offsetof(queue_reader_state, on_failure),
     .members = program_options, .tuning = true,
     .help = "A command that gets each item that is about to be dead"},
    {0},
};

static bool check(batchrun_context *context)
{
    queue_reader_state *const self = context->state;
    queue_policy *const policy = &self->policy;
    const batchrun_host *const host = context->host;
    if (!policy->max_wait &&
        __builtin_mul_overflow(policy->debounce, USUAL_WAITS, &policy->max_wait))
        policy->max_wait = QUEUE_NEVER;
    policy->announces = program_is_set(&self->on_failure);
    policy->witness = (int64_t)digest_text(0, context->run->id);
    host->declare_traits(context, self->follow ? BATCHRUN_TRAIT_ENDLESS : 0);
    host->need_memory(context, CACHE_MEMORY, DRAINER_PARCEL_BYTES + QUEUE_LONGEST_PAYLOAD);
    return queue_records_check(context) &&
           (!policy->announces || program_check(context, &self->on_failure));
}

static queue source_of(const queue_reader_state *self, queue_storage *storage)
{
    queue source = queue_named(storage, self->link.name);
    source.policy = self->policy;
    return source;
}

/* ---- Answering for items ---- */

static bool complete_for(const batchrun_context *context, int64_t owner, int64_t last, error *err)
{
    queue_storage *storage = NULL;
    bool ok = queue_link_storage(context, false, &storage, err);
    queue source = source_of(context->state, storage);
    queue_holder earlier = {.owner = owner};
    for (bool more = storage != NULL; ok && more;)
        ok = queue_begin(&source, err) &&
             queue_end(&source, queue_complete(&source, &earlier, 0, last, &more, err), err);
    queue_storage_close(storage);
    return ok;
}

static bool acknowledge(batchrun_context *context, batchrun_slice saved)
{
    const queue_reader_state *const self = context->state;
    unpacker in = {.rest = saved};
    const int64_t owner = (int64_t)unpack_number(&in);
    const int64_t last = (int64_t)unpack_number(&in);
    error err;
    return !last ||
           (self->feed && owner == self->owner ? drainer_acknowledge(self->feed, last, &err)
                                               : complete_for(context, owner, last, &err)) ||
           queue_link_fail(context, &err);
}

static bool save(batchrun_context *context)
{
    const queue_reader_state *const self = context->state;
    buffer packed = {0};
    pack_number(&packed, (uint64_t)self->owner);
    pack_number(&packed, (uint64_t)self->last_lease);
    if (context->run->acknowledgement != BATCHRUN_AT_SETTLE)
        context->host->save(context, packed.data, packed.size);
    buffer_free(&packed);
    return true;
}

static void refuse(batchrun_context *context, const batchrun_origin *origin, const char *reason,
                   bool for_good)
{
    parcel *const held = ((queue_reader_worker *)context->worker)->held;
    if (held && origin)
        parcel_fail(held, origin->number, reason, for_good);
    for (size_t i = 0; held && !origin && i < held->taken.count; i++)
        parcel_fail(held, i, reason, for_good);
}

/* An attempt that is not kept may be repeated with the same parcel. */
static bool settle(batchrun_context *context, bool kept)
{
    const queue_reader_state *const self = context->state;
    queue_reader_worker *const worker = context->worker;
    if (!kept || !worker->held)
        return true;
    if (self->feed)
        drainer_report(self->feed, worker->held);
    else
        parcel_free(worker->held);
    worker->held = NULL;
    return true;
}

/* ---- Taking items ---- */

static bool is_stopping(void *lead)
{
    batchrun_context *const context = lead;
    return context->host->stopping(context);
}

static void mention_death(void *lead, batchrun_slice key, const char *reason)
{
    batchrun_context *const context = lead;
    const queue_reader_state *const self = context->state;
    arena pool = {0};
    context->host->notice(context, arena_format(&pool, "item \"%.*s\" of queue \"%s\" died: %s",
                                                (int)key.size, key.data, self->link.name, reason));
    arena_free(&pool);
}

static bool open_queue(batchrun_context *context, batchrun_slice saved)
{
    queue_reader_state *const self = context->state;
    const bool previewing = !context->run->instance;
    json_plan_open(context, &self->plan);
    self->unseen = QUEUE_ALL_LIVING;
    self->owner = queue_owner_new();
    if (!queue_link_open(context, !previewing))
        return false;
    if (previewing)
        return true;
    if (!acknowledge(context, saved) ||
        !context->host->hold_lock(context, queue_owner_lock(self->owner).text))
        return false;
    error err;
    queue source = source_of(self, self->link.storage);
    /* A follower never comes to the end, at which deaths are summed up. */
    source.report_death = self->follow ? mention_death : NULL;
    source.report_argument = context;
    self->feed = drainer_open(&(drainer_settings){.source = source,
                                                  .owner = self->owner,
                                                  .workers = context->workers,
                                                  .follows = self->follow,
                                                  .acknowledgement = context->run->acknowledgement,
                                                  .stopping = is_stopping,
                                                  .argument = context},
                              &err);
    return self->feed || queue_link_fail(context, &err);
}

/* A preview only looks. */
static bool peek(batchrun_context *context, bool *ended)
{
    queue_reader_state *const self = context->state;
    parcel *const seen = memory_zeroed(1, sizeof *seen);
    ((queue_reader_worker *)context->worker)->held = seen;
    queue source = source_of(self, self->link.storage);
    error err;
    const bool ok =
        !self->link.storage ||
        (queue_begin_reading(&source, &err) &&
         queue_end(&source, queue_list(&source, &self->unseen, &seen->pool, &seen->taken, &err),
                   &err));
    *ended = !seen->taken.count;
    return ok || queue_link_fail(context, &err);
}

static bool fetch(batchrun_context *context, size_t limit, bool *ended)
{
    queue_reader_state *const self = context->state;
    queue_reader_worker *const worker = context->worker;
    if (!self->feed)
        return peek(context, ended);
    drainer_answer answer = DRAINER_STOPPED;
    error err;
    if (!drainer_take(self->feed, limit ?: PARCEL_ITEMS, &answer, &worker->held, &err))
        return queue_link_fail(context, &err);
    if (answer == DRAINER_PARCEL)
        self->last_lease = worker->held->lease.number;
    if (answer == DRAINER_CHECKPOINT)
        context->host->request_checkpoint(context);
    if (answer == DRAINER_IDLE)
        context->host->rest(context);
    *ended = answer == DRAINER_ENDED;
    return true;
}

static bool await(batchrun_context *context)
{
    drainer_await(((const queue_reader_state *)context->state)->feed);
    return true;
}

/* ---- The end ---- */

static void report_deaths(batchrun_context *context, int64_t deaths)
{
    const queue_reader_state *const self = context->state;
    arena pool = {0};
    const unsigned unannounced = self->failed_announcements;
    const char *const message = arena_format(
        &pool, "%" PRId64 " item%s of queue \"%s\" died%s; see `batchrun queue FILE %s dead`",
        deaths, deaths == 1 ? "" : "s", self->link.name,
        unannounced ? arena_format(&pool, ", and on_failure failed for %u", unannounced) : "",
        self->link.name);
    context->host->set_result(context, BATCHRUN_ATTENTION, message, NULL);
    arena_free(&pool);
}

/* The queue remembers those that died in earlier executions, unless they live again. */
static bool finish(batchrun_context *context)
{
    const queue_reader_state *const self = context->state;
    if (!self->feed)
        return true;
    queue_storage *storage = NULL;
    int64_t deaths = 0;
    error err;
    bool ok = queue_link_storage(context, true, &storage, &err);
    queue source = source_of(self, storage);
    ok = ok && queue_begin_reading(&source, &err) &&
         queue_end(&source, queue_count_witnessed(&source, &deaths, &err), &err);
    queue_storage_close(storage);
    const int64_t recent = drainer_deaths(self->feed);
    if (ok && (deaths || recent))
        report_deaths(context, deaths > recent ? deaths : recent);
    return ok || queue_link_fail(context, &err);
}

static void stop(batchrun_context *context)
{
    queue_reader_worker *const worker = context->worker;
    parcel_free(worker->held);
    json_batcher_free(&worker->batcher);
    buffer_free(&worker->fields);
    buffer_free(&worker->values);
}

static void close_queue(batchrun_context *context)
{
    queue_reader_state *const self = context->state;
    drainer_close(self->feed);
    self->feed = NULL;
    queue_link_close(&self->link);
}

const batchrun_component queue_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "queue",
    .help = "Takes items from a durable queue; one that is rejected is tried again later",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(queue_reader_state),
    .worker_size = sizeof(queue_reader_worker),
    .check = check,
    .open = open_queue,
    .save = save,
    .finish = finish,
    .stop = stop,
    .close = close_queue,
    .fetch = fetch,
    .parse = queue_records_parse,
    .acknowledge = acknowledge,
    .refuse = refuse,
    .await = await,
    .settle = settle,
};
