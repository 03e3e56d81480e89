/* batchrun queue: counts a queue's items, or lists, puts back or discards the dead ones. */

#include "base/memory.h"
#include "cli/format.h"
#include "cli/queues.h"
#include "queue/sqlite_storage.h"
#include "spec/name_table.h"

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

/* The dead items that the command is about. */
typedef struct {
    batchrun_list keys; /* all, if there are none */
    name_table places;  /* of the keys */
    bool *found;
    uint64_t count;
} dead_choice;

static dead_choice choose(arena *pool, batchrun_list keys)
{
    dead_choice choice = {keys, .found = ARENA_NEW(pool, bool, keys.count)};
    for (size_t i = 0; i < keys.count; i++)
        name_table_set(pool, &choice.places, keys.items[i], i);
    return choice;
}

static bool is_chosen(dead_choice *choice, arena *pool, batchrun_slice key)
{
    if (!choice->keys.count)
        return true;
    const ptrdiff_t place = name_table_get(&choice->places, arena_copy(pool, key.data, key.size));
    if (place >= 0)
        choice->found[place] = true;
    return place >= 0;
}

static bool check_all_found(const dead_choice *choice, const char *name, error *err)
{
    for (size_t i = 0; i < choice->keys.count; i++) {
        const char *const key = choice->keys.items[i];
        if (choice->found[name_table_get(&choice->places, key)])
            continue;
        error_set(err, ERROR_FATAL, "queue \"%s\" has no dead item with the key \"%s\"", name, key);
        return error_hint(err, "`batchrun queue FILE %s dead` lists them", name);
    }
    return true;
}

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

static bool change_chosen(queue *source, const dead_action *action, dead_choice *choice,
                          arena *pool, queue_items dead, error *err)
{
    if (!choice->keys.count) {
        choice->count += dead.count;
        return action->change(source, dead, err);
    }
    for (size_t i = 0; i < dead.count; i++) {
        if (!is_chosen(choice, pool, dead.items[i].key))
            continue;
        choice->count++;
        if (!action->change(source, (queue_items){&dead.items[i], .count = 1}, err))
            return false;
    }
    return true;
}

/* Only those that were dead at the start, or a drainer could keep this going for ever. */
static bool visit_some(queue *source, const dead_action *action, dead_choice *choice,
                       queue_range *rest, arena *pool, queue_items *dead, error *err)
{
    if (!(action->change ? queue_begin : queue_begin_reading)(source, err))
        return false;
    if (rest->last.serial > source->line.serial)
        rest->last.serial = source->line.serial;
    return queue_end(
        source,
        queue_list(source, rest, pool, dead, err) &&
            (!action->change || change_chosen(source, action, choice, pool, *dead, err)),
        err);
}

/* Items are shown between transactions, since standard output may block. */
static bool visit_dead(invocation *call, const char *name, const dead_action *action,
                       dead_choice *choice, error *err)
{
    queue_storage *storage = NULL;
    bool ok = queues_open(call, false, &storage, err);
    queue source = queue_named(storage, name);
    queue_range rest = QUEUE_ALL_DEAD;
    for (bool more = storage != NULL; ok && more;) {
        arena pool = {0};
        queue_items dead = {0};
        ok = visit_some(&source, action, choice, &rest, &pool, &dead, err);
        for (size_t i = 0; ok && !action->change && i < dead.count; i++)
            if (is_chosen(choice, &pool, dead.items[i].key))
                show_dead(call, &dead.items[i]);
        more = dead.count;
        arena_free(&pool);
    }
    queue_storage_close(storage);
    return ok;
}

static bool act_on_dead(invocation *call, const char *name, const dead_action *action, error *err)
{
    dead_choice choice =
        choose(&call->pool, (batchrun_list){call->settings.items + 2, call->settings.count - 2});
    if (!visit_dead(call, name, action, &choice, err))
        return false;
    const uint64_t count = choice.count;
    if (call->given.json && !action->change)
        output_json_end(&call->out);
    else if (call->given.json)
        output_json(&call->out, json_pack("{so sI}", "queue", json_from_text(name),
                                          action->json_key, (json_int_t)count));
    else if (action->change && call->given.verbosity != VERBOSITY_QUIET)
        output_line(&call->out, "%s: %s %s dead item%s", name, action->done,
                    format_count(&call->pool, count), count == 1 ? "" : "s");
    return check_all_found(&choice, name, err);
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
    if (!action && words.count > 1)
        return queues_refuse(
            call, &queue_command,
            arena_format(&call->pool, "unexpected argument \"%s\"", words.items[1]));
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
    .operands = "FILE QUEUE [dead | retry | discard] [KEY...]",
    .help = "Count a queue's items, or list, put back or discard the dead ones",
    .takes_settings = true,
    .perform = perform,
};
