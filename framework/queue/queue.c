/* The state machine of an item. Its state is read off its place:
 *
 *     due at QUEUE_DEAD          dead
 *     up to the line's head      running: it is in a lease
 *     after the head             waiting, or retrying if it has that flag
 *
 * So taking items only moves the head, and a row that is added once and succeeds is written once
 * and erased once. A new place is always after the head, because the queue's time never goes back
 * and serials only grow.
 *
 * An add replaces the payload in every state. A running item is marked as renewed, and however its
 * run ends it then goes to the end of the line. Only leases.c removes a living item, and never one
 * with that mark: this is why the newest payload cannot be lost. */
#include "queue/rules.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/pack.h"

#include <stdlib.h>

#define ADDED_TOGETHER 256
#define LISTED_TOGETHER 4096

static int64_t read_clock(const queue *self)
{
    if (self->clock)
        return self->clock(self->clock_argument);
    return self->storage->now ?: clock_wall();
}

queue queue_named(queue_storage *storage, const char *name)
{
    return (queue){.storage = storage, .name = name};
}

/* A clock that was set back must not hold up what is due, nor stretch a wait. */
static void advance_time(queue *self)
{
    queue_line *const line = &self->line;
    const int64_t now = read_clock(self) + line->skew;
    self->changed = now < line->time;
    if (self->changed)
        line->skew += line->time - now;
    else
        line->time = now;
}

static bool begin(queue *self, queue_access access, error *err)
{
    const bool writing = access == QUEUE_ALONE;
    self->access = access;
    self->needs_turn = false;
    const queue_storage_operations *const stored = self->storage->operations;
    if (!stored->begin(self->storage, access, err))
        return false;
    if (!stored->load_line(self->storage, self->name, &self->line, err) ||
        (writing && !self->line.id &&
         !stored->save_line(self->storage, self->name, &self->line, err)))
        return queue_end(self, false, err);
    advance_time(self);
    self->changed &= writing;
    return true;
}

bool queue_begin(queue *self, error *err)
{
    return begin(self, QUEUE_ALONE, err);
}

bool queue_recover(queue *self, batchrun_tries *tries, error *err)
{
    return self->storage->operations->recover(self->storage, tries, err);
}

bool queue_begin_reading(queue *self, error *err)
{
    return begin(self, QUEUE_READING, err);
}

bool queue_begin_side_by_side(queue *self, error *err)
{
    return begin(self, QUEUE_SIDE_BY_SIDE, err);
}

/* A transaction that changes nothing writes nothing, and so wakes nobody. */
bool queue_end(queue *self, bool succeeded, error *err)
{
    const queue_storage_operations *const stored = self->storage->operations;
    arena_free(&self->pool);
    if (succeeded && self->needs_turn)
        succeeded =
            error_set(err, ERROR_FATAL, "this change needs queue \"%s\" to itself", self->name);
    succeeded = succeeded && (!self->changed || self->access != QUEUE_ALONE ||
                              stored->save_line(self->storage, self->name, &self->line, err));
    const bool committed = stored->end(self->storage, succeeded, err);
    for (unpacker in = {.rest = buffer_slice(&self->unreported)}; committed && in.rest.size;) {
        const batchrun_slice key = unpack_bytes(&in);
        self->report_death(self->report_argument, key, unpack_text(&in));
    }
    buffer_free(&self->unreported);
    return committed;
}

static bool is_running(const queue *self, const queue_item *item)
{
    return item->place.due != QUEUE_DEAD && !queue_place_follows(item->place, self->line.head);
}

int64_t *rules_count_of(queue *self, const queue_item *item)
{
    queue_counts *const counts = &self->line.counts;
    if (item->place.due == QUEUE_DEAD)
        return &counts->dead;
    if (is_running(self, item))
        return &counts->running;
    return item->flags & ITEM_RETRYING ? &counts->retrying : &counts->waiting;
}

void rules_touch_line(queue *self)
{
    self->changed = true;
    self->needs_turn = self->access == QUEUE_SIDE_BY_SIDE;
}

static bool move(queue *self, queue_item *item, int64_t due, unsigned flags, error *err)
{
    --*rules_count_of(self, item);
    item->place = (queue_place){due, ++self->line.serial};
    item->flags = flags;
    ++*rules_count_of(self, item);
    rules_touch_line(self);
    return STORED(self, put, (queue_items){item, .count = 1}, err);
}

/* ---- Adding ---- */

/* `item` has the new payload, and what `find` knows of the old one. */
static void apply_add(queue *self, queue_item *item, int64_t serial)
{
    queue_line *const line = &self->line;
    const bool stored = item->place.serial != 0;
    item->last_add = line->time;
    if (!stored || item->place.due == QUEUE_DEAD) {
        line->counts.dead -= stored;
        line->counts.waiting++;
        item->place = (queue_place){line->time, serial};
        item->first_add = line->time;
        item->flags = 0;
    } else if (is_running(self, item)) {
        const bool renewed = item->flags & ITEM_RENEWED;
        line->counts.coalesced += renewed;
        item->first_add = renewed ? item->first_add : line->time;
        item->flags = ITEM_RENEWED;
    } else {
        line->counts.coalesced += !(item->flags & ITEM_DYING);
        item->flags &= ITEM_RETRYING;
    }
}

static bool add_some(queue *self, const queue_add_entry *entries, size_t count, error *err)
{
    queue_item items[ADDED_TOGETHER];
    const queue_items all = {items, .count = count};
    for (size_t i = 0; i < count; i++)
        items[i] = (queue_item){.key = entries[i].key, .payload = entries[i].payload};
    if (!STORED(self, find, all, err))
        return false;
    for (size_t i = 0; i < count; i++)
        apply_add(self, &items[i], self->line.serial + 1 + (int64_t)entries[i].arrival);
    return STORED(self, put, all, err);
}

bool queue_add_entries(queue *self, const queue_add_entry *entries, size_t count, size_t replaced,
                       error *err)
{
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += ADDED_TOGETHER)
        ok = add_some(self, entries + done, size_min(ADDED_TOGETHER, count - done), err);
    self->line.serial += (int64_t)count;
    self->line.counts.coalesced += (int64_t)replaced;
    self->changed |= count || replaced;
    return ok;
}

/* In the order of the keys, so that each page of their index is visited once. */
bool queue_add(queue *self, const queue_batch *batch, error *err)
{
    queue_add_entry *const entries = queue_batch_sorted(batch);
    const bool ok = queue_add_entries(self, entries, batch->count, batch->adds - batch->count, err);
    free(entries);
    return ok;
}

/* ---- Before and after a run ---- */

static int64_t later_by(int64_t time, int64_t duration)
{
    return duration < QUEUE_NEVER - time ? time + duration : QUEUE_NEVER - 1;
}

bool queue_add_later(queue *self, batchrun_slice key, batchrun_slice payload, int64_t delay,
                     error *err)
{
    queue_item item = {.key = key, .payload = payload};
    apply_add(self, &item, self->line.serial + 1);
    return move(self, &item, later_by(self->line.time, delay), 0, err);
}

bool rules_debounce(queue *self, queue_item *item, bool *deferred, error *err)
{
    const int64_t quiet = later_by(item->last_add, self->policy.debounce);
    const int64_t latest = later_by(item->first_add, self->policy.max_wait);
    const int64_t due = quiet < latest ? quiet : latest;
    *deferred = !item->flags && due > self->line.time;
    return !*deferred || move(self, item, due, 0, err);
}

bool rules_run_again(queue *self, queue_item *item, error *err)
{
    return move(self, item, self->line.time, 0, err);
}

static bool bury(queue *self, queue_item *item, error *err)
{
    item->witness = self->policy.witness;
    self->deaths++;
    if (self->report_death) {
        pack_bytes(&self->unreported, item->key);
        pack_text(&self->unreported, item->last_error ?: "");
    }
    return move(self, item, QUEUE_DEAD, 0, err);
}

bool rules_fail(queue *self, queue_item *item, const char *reason, bool for_good, error *err)
{
    const int64_t now = self->line.time;
    if (item->flags & ITEM_RENEWED)
        return rules_run_again(self, item, err);
    if (item->flags & ITEM_DYING)
        return bury(self, item, err);
    if (!item->failures++)
        item->first_failure = now;
    item->last_error = reason;
    const int64_t delay =
        for_good ? -1
                 : backoff_delay(&self->policy.retry, item->failures, now - item->first_failure);
    if (delay >= 0)
        return move(self, item, now + delay, ITEM_RETRYING, err);
    return self->policy.announces ? move(self, item, now, ITEM_DYING, err) : bury(self, item, err);
}

/* ---- Listing, and the dead ---- */

bool queue_list(queue *self, queue_range *rest, arena *pool, queue_items *listed, error *err)
{
    if (!STORED(self, scan, &(queue_scan){*rest, LISTED_TOGETHER, MIB, 0}, pool, listed, err))
        return false;
    if (listed->count)
        rest->after = listed->items[listed->count - 1].place;
    return true;
}

bool queue_count_witnessed(queue *self, int64_t *count, error *err)
{
    queue_range rest = QUEUE_ALL_DEAD;
    queue_items dead = {0};
    *count = 0;
    do {
        arena_free(&self->pool);
        if (!queue_list(self, &rest, &self->pool, &dead, err))
            return false;
        for (size_t i = 0; i < dead.count; i++)
            *count += dead.items[i].witness == self->policy.witness;
    } while (dead.count);
    return true;
}

bool queue_revive(queue *self, queue_items dead, error *err)
{
    const int64_t now = self->line.time;
    for (size_t i = 0; i < dead.count; i++) {
        const queue_item *const old = &dead.items[i];
        queue_item item = {old->key, old->payload, old->place, .first_add = now, .last_add = now};
        if (!move(self, &item, now, 0, err))
            return false;
    }
    return true;
}

bool queue_discard(queue *self, queue_items dead, error *err)
{
    if (!dead.count)
        return true;
    const queue_range listed = {{QUEUE_DEAD, dead.items[0].place.serial - 1},
                                dead.items[dead.count - 1].place};
    self->line.counts.dead -= (int64_t)dead.count;
    self->changed = true;
    return STORED(self, erase, listed, err);
}
