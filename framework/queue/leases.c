/* Who holds the running items.
 *
 * A lease is a range of the line. One that is returned stays where it is, without an owner, and is
 * lent again before anything after the head. So its items keep their places, and no row is touched.
 *
 * Moving the head takes the whole queue, but taking such a lease takes only its row. So where there
 * are several holders, one stocks up on them, and all can then take and complete side by side.
 *
 * When an owner dies, any of its items may be the cause. They become suspects, which are lent only
 * in a much smaller company, and in the end alone. Only the death of an owner that was given one
 * item alone counts against that item. */
#include "queue/rules.h"

#include "base/memory.h"

#include <inttypes.h>

/* Each crash divides the company by this, which bounds the commits that the next run needs. */
#define NARROWING 64

static lease_filter all_of(int64_t owner, size_t most)
{
    return (lease_filter){owner, 0, INT64_MAX, most, .claims = false};
}

static bool first_of(queue *self, lease_filter wanted, queue_lease *lease, error *err)
{
    queue_leases found;
    if (!STORED(self, leases, wanted, &self->pool, &found, err))
        return false;
    *lease = found.count ? found.items[0] : (queue_lease){0};
    return true;
}

static bool first_lease(queue *self, int64_t owner, queue_lease *lease, error *err)
{
    return first_of(self, all_of(owner, 1), lease, err);
}

static bool drop_lease(queue *self, queue_lease lease, error *err)
{
    lease.count = 0;
    self->changed = true;
    return STORED(self, put_lease, &lease, err);
}

static void let_go(queue_holder *holder, int64_t count)
{
    holder->held -= count;
    if (holder->held <= 0)
        holder->held = holder->company = 0;
}

/* An owner loses all of its leases or none. */
bool queue_confirm(queue *self, const queue_holder *holder, error *err)
{
    queue_lease first = {.count = 1};
    if (holder->held && !first_lease(self, holder->owner, &first, err))
        return false;
    if (first.count)
        return true;
    error_set(err, ERROR_FATAL, "another run has taken over this one's items of queue \"%s\"",
              self->name);
    return error_hint(err,
                      "this one had been paused or cut off from the database; no item is lost");
}

/* ---- Taking ---- */

/* How many more items the holder may have, if it also takes some of this company. */
static size_t room_for(const queue_holder *holder, int64_t company)
{
    if (!company || (holder->company && holder->company < company))
        company = holder->company;
    if (!company || holder->hoards)
        return SIZE_MAX;
    return company > holder->held ? (size_t)(company - holder->held) : 0;
}

/* A payload that came while the lease had no living owner is the one that runs now. */
static bool take_returned(queue *self, queue_lease rest, queue_scan wanted, arena *pool,
                          queue_lease *lease, queue_items *taken, error *err)
{
    wanted.range = rest.range;
    if (!STORED(self, scan, &wanted, pool, taken, err) || !drop_lease(self, rest, err))
        return false;
    if (!taken->count)
        return true;
    *lease = rest;
    lease->range.last = rest.range.after = taken->items[taken->count - 1].place;
    for (queue_item *item = taken->items; item < taken->items + taken->count; item++) {
        if (!(item->flags & ITEM_RENEWED))
            continue;
        item->flags = 0;
        lease->crashes = 0;
        self->line.counts.coalesced++;
        rules_touch_line(self);
        if (!STORED(self, put, (queue_items){item, .count = 1}, err))
            return false;
    }
    rest.count -= (int64_t)taken->count;
    return !rest.count || STORED(self, put_lease, &rest, err);
}

static bool take_due(queue *self, queue_scan wanted, arena *pool, queue_lease *lease,
                     queue_items *taken, error *err)
{
    queue_line *const line = &self->line;
    wanted.range = (queue_range){line->head, {line->time, INT64_MAX}};
    if (!STORED(self, scan, &wanted, pool, taken, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < taken->count; i++) {
        bool deferred = false;
        if (!rules_debounce(self, &taken->items[i], &deferred, err))
            return false;
        if (deferred)
            continue;
        --*rules_count_of(self, &taken->items[i]);
        taken->items[kept++] = taken->items[i];
    }
    taken->count = kept;

    lease->range.after = line->head;
    if (kept)
        lease->range.last = line->head = taken->items[kept - 1].place;
    return true;
}

bool queue_take(queue *self, queue_holder *holder, size_t most, size_t most_bytes, arena *pool,
                queue_lease *lease, queue_items *taken, error *err)
{
    queue_lease returned;
    *lease = (queue_lease){0};
    *taken = (queue_items){0};
    const bool shares = self->access == QUEUE_SIDE_BY_SIDE;
    if (!first_of(self, (lease_filter){0, 0, INT64_MAX, 1, .claims = shares}, &returned, err))
        return false;
    const queue_scan wanted = {.most = size_min(most, room_for(holder, returned.company)),
                               .most_bytes = most_bytes};
    if (wanted.most && (returned.count || !shares) &&
        !(returned.count ? take_returned(self, returned, wanted, pool, lease, taken, err)
                         : take_due(self, wanted, pool, lease, taken, err)))
        return false;
    if (!taken->count)
        return true;
    lease->owner = holder->owner;
    lease->number = ++holder->last_number;
    lease->count = (int64_t)taken->count;
    lease->company = holder->hoards ? 0 : lease->company;
    holder->held += lease->count;
    if (lease->company && (!holder->company || lease->company < holder->company))
        holder->company = lease->company;
    self->changed = true;
    return STORED(self, put_lease, lease, err);
}

/* An add to an item in stock could no longer hold it back. */
bool queue_stock(queue *self, size_t leases, size_t most, size_t most_bytes, error *err)
{
    const queue_scan wanted = {.most = leases * most, .most_bytes = most_bytes};
    queue_lease lease;
    queue_items due = {0};
    if (!first_lease(self, 0, &lease, err) ||
        (!lease.count && !self->policy.debounce &&
         !take_due(self, wanted, &self->pool, &lease, &due, err)))
        return false;
    for (size_t done = 0; done < due.count; lease.range.after = lease.range.last) {
        lease.count = (int64_t)size_min(most, due.count - done);
        done += (size_t)lease.count;
        lease.range.last = due.items[done - 1].place;
        self->changed = true;
        if (!STORED(self, put_lease, &lease, err))
            return false;
    }
    return true;
}

/* ---- Outcomes ---- */

static bool fail_first_in(queue *self, queue_range range, const char *reason, bool for_good,
                          error *err)
{
    arena pool = {0};
    queue_items found;
    const bool ok =
        STORED(self, scan, &(queue_scan){range, 1, SIZE_MAX, 0}, &pool, &found, err) &&
        (found.count ? rules_fail(self, found.items, reason, for_good, err)
                     : error_set(err, ERROR_FATAL, "a running item of queue \"%s\" has vanished",
                                 self->name));
    arena_free(&pool);
    return ok;
}

bool queue_fail(queue *self, queue_holder *holder, queue_lease *lease, queue_place place,
                const char *reason, bool for_good, error *err)
{
    lease->count--;
    let_go(holder, 1);
    return fail_first_in(self, (queue_range){{place.due, place.serial - 1}, place}, reason,
                         for_good, err) &&
           STORED(self, put_lease, lease, err);
}

static bool complete_lease(queue *self, const queue_lease *lease, error *err)
{
    queue_scan renewed = {lease->range, SIZE_MAX, QUEUE_BATCH_BYTES, ITEM_RENEWED};
    queue_items found = {0};

    bool ok = true;
    do {
        arena pool = {0};
        ok = STORED(self, scan, &renewed, &pool, &found, err);
        for (size_t i = 0; ok && i < found.count; i++)
            ok = rules_run_again(self, &found.items[i], err);
        arena_free(&pool);
    } while (ok && found.bytes >= renewed.most_bytes);

    return ok && STORED(self, erase, lease->range, err) && drop_lease(self, *lease, err);
}

bool queue_complete(queue *self, queue_holder *holder, int64_t first_number, int64_t last_number,
                    bool *more, error *err)
{
    const lease_filter wanted = {holder->owner, first_number, last_number, QUEUE_BATCH_KEYS,
                                 .claims = false};
    queue_leases found;
    if (!STORED(self, leases, wanted, &self->pool, &found, err))
        return false;
    size_t completed = 0;
    for (size_t i = 0; i < found.count && completed < QUEUE_BATCH_KEYS; i++) {
        if (!complete_lease(self, &found.items[i], err))
            return false;
        completed += (size_t)found.items[i].count;
    }
    let_go(holder, (int64_t)completed);
    *more = completed >= QUEUE_BATCH_KEYS;
    return true;
}

/* ---- Returning ---- */

static bool disown(queue *self, queue_lease lease, error *err)
{
    if (!drop_lease(self, lease, err))
        return false;
    lease.owner = 0;
    lease.resigned = false;
    return STORED(self, put_lease, &lease, err);
}

bool queue_return(queue *self, queue_holder *holder, const queue_lease *lease, error *err)
{
    let_go(holder, lease->count);
    return disown(self, *lease, err);
}

bool queue_resign(queue *self, const queue_holder *holder, error *err)
{
    queue_leases own;
    bool ok = STORED(self, leases, all_of(holder->owner, SIZE_MAX), &self->pool, &own, err);
    for (size_t i = 0; ok && i < own.count; i++) {
        own.items[i].resigned = true;
        ok = STORED(self, put_lease, &own.items[i], err);
    }
    return ok;
}

/* Whether it has resigned or died. So has the owner 0. */
static bool is_gone(queue *self, int64_t owner, bool *gone, error *err)
{
    queue_lease first;
    bool alive = false;
    const bool ok = first_lease(self, owner, &first, err) &&
                    (!owner || first.resigned ||
                     self->storage->operations->is_alive(self->storage, owner, &alive, err));
    *gone = !alive;
    return ok;
}

static bool leases_of(queue *self, int64_t owner, queue_leases *found, error *err)
{
    return STORED(self, leases, all_of(owner, SIZE_MAX), &self->pool, found, err);
}

static int64_t items_in(queue_leases leases)
{
    int64_t count = 0;
    for (size_t i = 0; i < leases.count; i++)
        count += leases.items[i].count;
    return count;
}

static bool reclaim_lease(queue *self, queue_lease lease, int64_t held, error *err)
{
    if (lease.resigned)
        return disown(self, lease, err);
    lease.crashes += lease.company == 1;
    if (lease.company == 1 && lease.crashes >= self->policy.crashes) {
        const char *const reason = arena_format(
            &self->pool, "the job was killed %" PRId64 " time%s while this item ran alone",
            lease.crashes, lease.crashes == 1 ? "" : "s");
        return fail_first_in(self, lease.range, reason, true, err) && drop_lease(self, lease, err);
    }
    lease.company = held > NARROWING ? held / NARROWING : 1;
    return disown(self, lease, err);
}

bool queue_reclaim(queue *self, const queue_holder *holder, error *err)
{
    if (self->access == QUEUE_SIDE_BY_SIDE)
        return true;
    for (int64_t owner = 0; STORED(self, next_owner, &owner, err);) {
        queue_leases left = {0};
        bool gone = false;
        if (!owner)
            return true;
        if ((owner != holder->owner && !is_gone(self, owner, &gone, err)) ||
            (gone && !leases_of(self, owner, &left, err)))
            return false;
        const int64_t held = items_in(left);
        for (size_t i = 0; i < left.count; i++)
            if (!reclaim_lease(self, left.items[i], held, err))
                return false;
    }
    return false;
}

/* ---- Looking ---- */

bool queue_look_ahead(queue *self, const queue_holder *holder, queue_outlook *outlook, error *err)
{
    const queue_line *const line = &self->line;
    const queue_scan wanted = {{line->head, {QUEUE_NEVER, INT64_MAX}}, 1, SIZE_MAX, 0};
    queue_lease returned;
    queue_items next;
    if (!first_lease(self, 0, &returned, err) ||
        !STORED(self, scan, &wanted, &self->pool, &next, err))
        return false;
    int64_t owner = 0;
    if (!STORED(self, next_owner, &owner, err) ||
        (owner == holder->owner && !STORED(self, next_owner, &owner, err)))
        return false;
    *outlook = (queue_outlook){QUEUE_NEVER, !returned.count && !next.count, owner != 0,
                               returned.count != 0};
    if (!outlook->empty && room_for(holder, returned.company))
        outlook->wait = returned.count || next.items->place.due < line->time
                            ? 0
                            : next.items->place.due - line->time;
    return true;
}

bool queue_count(queue *self, queue_counts *counts, error *err)
{
    *counts = self->line.counts;
    counts->running = 0;
    int64_t owner = 0;
    do {
        queue_leases held;
        bool gone = false;
        if (!is_gone(self, owner, &gone, err) || !leases_of(self, owner, &held, err) ||
            !STORED(self, next_owner, &owner, err))
            return false;
        *(gone ? &counts->waiting : &counts->running) += items_in(held);
    } while (owner);
    return true;
}
