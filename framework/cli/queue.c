/* batchrun queue: counts a queue's items, or lists, puts back or discards the dead ones. */

#include "base/memory.h"
#include "cli/format.h"
#include "cli/queues.h"
#include "queue/sqlite_storage.h"

typedef struct {
    const char *word;
    bool (*change)(queue *, queue_items dead, error *); /* NULL if they are only listed */
    const char *done, *json_key;
} dead_action;

static const dead_action actions[] = {
    {.word = "dead"},
    {"retry", queue_revive, "put back", "retried"},
    {"discard", queue_discard, "discarded", "discarded"},
};

static bool show_counts(invocation *call, const char *name, error *err)
{
    queue_counts counts;
    if (!queues_count(call, name, &counts, err))
        return false;
    arena *const pool = &call->pool;
    if (call->given.json)
        output_json(&call->out, queues_counts_json(name, &counts));
    else
        output_line(&call->out, "%s: waiting %s, running %s, retrying %s, dead %s, coalesced %s",
                    name, format_count(pool, (uint64_t)counts.waiting),
                    format_count(pool, (uint64_t)counts.running),
                    format_count(pool, (uint64_t)counts.retrying),
                    format_count(pool, (uint64_t)counts.dead),
                    format_count(pool, (uint64_t)counts.coalesced));
    return true;
}

static void show_dead(invocation *call, const queue_item *item)
{
    if (call->given.json)
        output_json_item(&call->out,
                         json_pack("{so so sI so}", "key",
                                   json_from_bytes(item->key.data, item->key.size), "payload",
                                   json_from_bytes(item->payload.data, item->payload.size),
                                   "attempts", (json_int_t)item->failures, "error",
                                   json_from_text(item->last_error)));
    else
        output_line(&call->out, "%.*s: after %lld attempt%s: %s", (int)item->key.size,
                    item->key.data, (long long)item->failures, item->failures == 1 ? "" : "s",
                    item->last_error);
}

/* Only those that were dead at the start, or a drainer could keep this going for ever. */
static bool visit_some(queue *source, const dead_action *action, queue_range *rest, arena *pool,
                       queue_items *dead, error *err)
{
    if (!(action->change ? queue_begin : queue_begin_reading)(source, err))
        return false;
    if (rest->last.serial > source->line.serial)
        rest->last.serial = source->line.serial;
    return queue_end(source,
                     queue_list(source, rest, pool, dead, err) &&
                         (!action->change || action->change(source, *dead, err)),
                     err);
}

/* Items are shown between transactions, since standard output may block. */
static bool visit_dead(invocation *call, const char *name, const dead_action *action,
                       uint64_t *count, error *err)
{
    queue_storage *storage = NULL;
    bool ok = queues_open(call, false, &storage, err);
    queue source = queue_named(storage, name);
    queue_range rest = QUEUE_ALL_DEAD;
    for (bool more = storage != NULL; ok && more;) {
        arena pool = {0};
        queue_items dead = {0};
        ok = visit_some(&source, action, &rest, &pool, &dead, err);
        for (size_t i = 0; ok && !action->change && i < dead.count; i++)
            show_dead(call, &dead.items[i]);
        *count += dead.count;
        more = dead.count;
        arena_free(&pool);
    }
    queue_storage_close(storage);
    return ok;
}

static bool act_on_dead(invocation *call, const char *name, const dead_action *action, error *err)
{
    uint64_t count = 0;
    if (!visit_dead(call, name, action, &count, err))
        return false;
    if (call->given.json && !action->change)
        output_json_end(&call->out);
    else if (call->given.json)
        output_json(&call->out, json_pack("{so sI}", "queue", json_from_text(name),
                                          action->json_key, (json_int_t)count));
    else if (action->change && call->given.verbosity != VERBOSITY_QUIET)
        output_line(&call->out, "%s: %s %s dead item%s", name, action->done,
                    format_count(&call->pool, count), count == 1 ? "" : "s");
    return true;
}

static exit_code perform(invocation *call)
{
    const batchrun_list words = call->settings;
    if (!words.count || !*words.items[0])
        return queues_refuse(call, &queue_command, "no queue was named");
    const dead_action *action = NULL;
    for (size_t i = 0; words.count > 1 && i < COUNT_OF(actions); i++)
        if (!strcmp(words.items[1], actions[i].word))
            action = &actions[i];
    const size_t expected = action ? 2 : 1;
    if (words.count > expected)
        return queues_refuse(
            call, &queue_command,
            arena_format(&call->pool, "unexpected argument \"%s\"", words.items[expected]));
    const char *const name = words.items[0];
    error err;
    /* A queue may outlive the job that used it. */
    if (!queues_check_name(call, name, &err) && call->given.verbosity != VERBOSITY_QUIET)
        console_complain(err.message, err.hint);
    return (action ? act_on_dead(call, name, action, &err) : show_counts(call, name, &err))
               ? EXIT_DONE
               : command_fail(&err);
}

const command queue_command = {
    .name = "queue",
    .operands = "FILE QUEUE [dead | retry | discard]",
    .help = "Count a queue's items, or list, put back or discard the dead ones",
    .takes_settings = true,
    .perform = perform,
};
