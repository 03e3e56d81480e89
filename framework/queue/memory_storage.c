#include "queue/memory_storage.h"

#include "queue/batch.h"
#include "queue/memory_rows.h"

#include <stdlib.h>

typedef struct {
    queue_storage base;
    queue_line line;
    memory_rows rows;
    buffer leases; /* in the order of their ranges; about one for each thread */
    buffer found;
} memory_queue;

static memory_queue *memory_of(queue_storage *base)
{
    return (memory_queue *)base;
}

#define UNUSED __attribute__((unused))

static bool begin(queue_storage *base UNUSED, queue_access access UNUSED, error *err UNUSED)
{
    return true;
}

static bool end(queue_storage *base UNUSED, bool succeeded UNUSED, error *err UNUSED)
{
    return true;
}

static bool load_line(queue_storage *base, const char *name UNUSED, queue_line *line,
                      error *err UNUSED)
{
    *line = memory_of(base)->line;
    return true;
}

static bool save_line(queue_storage *base, const char *name UNUSED, queue_line *line,
                      error *err UNUSED)
{
    line->id = 1;
    memory_of(base)->line = *line;
    return true;
}

/* Moves what has been gathered in `found` to the arena. */
static void *keep_found(memory_queue *self, arena *pool)
{
    const size_t size = self->found.size;
    self->found.size = 0;
    return size ? memcpy(arena_bytes(pool, size), self->found.data, size) : NULL;
}

/* ---- Items ---- */

static bool find(queue_storage *base, int64_t line UNUSED, queue_items wanted, error *err UNUSED)
{
    for (size_t i = 0; i < wanted.count; i++) {
        queue_item *const item = &wanted.items[i];
        const queue_item *const stored = memory_rows_find(&memory_of(base)->rows, item->key);
        if (stored) {
            item->place = stored->place;
            item->flags = stored->flags;
            item->first_add = stored->first_add;
        }
    }
    return true;
}

static const queue_item *first_in(const memory_queue *self, queue_range range)
{
    const queue_item *const item = memory_rows_after(&self->rows, range.after);
    return item && !queue_place_follows(item->place, range.last) ? item : NULL;
}

static batchrun_slice copy_of(arena *pool, batchrun_slice text)
{
    return (batchrun_slice){memcpy(arena_bytes(pool, text.size), text.data, text.size), text.size};
}

static bool scan(queue_storage *base, int64_t line UNUSED, const queue_scan *wanted, arena *pool,
                 queue_items *found, error *err UNUSED)
{
    memory_queue *const self = memory_of(base);
    queue_range rest = wanted->range;
    *found = (queue_items){0};
    for (const queue_item *stored = NULL;
         found->count < wanted->most && found->bytes < wanted->most_bytes &&
         queue_place_follows(rest.last, rest.after) && (stored = first_in(self, rest));) {
        rest.after = stored->place;
        if ((stored->flags & wanted->flags) != wanted->flags)
            continue;
        queue_item item = *stored;
        item.key = copy_of(pool, item.key);
        item.payload = copy_of(pool, item.payload);
        item.last_error = item.last_error ? arena_text(pool, item.last_error) : NULL;
        buffer_add(&self->found, &item, sizeof item);
        found->count++;
        found->bytes += sizeof item + item.key.size + item.payload.size;
    }
    found->items = keep_found(self, pool);
    return true;
}

static bool put(queue_storage *base, int64_t line UNUSED, queue_items given, error *err UNUSED)
{
    for (size_t i = 0; i < given.count; i++)
        memory_rows_put(&memory_of(base)->rows, &given.items[i]);
    return true;
}

static bool erase(queue_storage *base, int64_t line UNUSED, queue_range range, error *err UNUSED)
{
    memory_queue *const self = memory_of(base);
    for (const queue_item *item = NULL; (item = first_in(self, range));)
        memory_rows_remove(&self->rows, item->key);
    return true;
}

/* ---- Leases ---- */

static queue_leases all_leases(queue_storage *base)
{
    const buffer *const stored = &memory_of(base)->leases;
    return (queue_leases){(queue_lease *)stored->data, stored->size / sizeof(queue_lease)};
}

static bool next_owner(queue_storage *base, int64_t line UNUSED, int64_t *owner, error *err UNUSED)
{
    const queue_leases all = all_leases(base);
    int64_t least = 0;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].owner > *owner && (!least || all.items[i].owner < least))
            least = all.items[i].owner;
    *owner = least;
    return true;
}

static bool leases(queue_storage *base, int64_t line UNUSED, lease_filter wanted, arena *pool,
                   queue_leases *found, error *err UNUSED)
{
    const queue_leases all = all_leases(base);
    found->count = 0;
    for (size_t i = 0; i < all.count && found->count < wanted.most; i++) {
        const queue_lease *const lease = &all.items[i];
        if (lease->owner == wanted.owner && lease->number >= wanted.first_number &&
            lease->number <= wanted.last_number) {
            buffer_add(&memory_of(base)->found, lease, sizeof *lease);
            found->count++;
        }
    }
    found->items = keep_found(memory_of(base), pool);
    return true;
}

static bool put_lease(queue_storage *base, int64_t line UNUSED, const queue_lease *lease,
                      error *err UNUSED)
{
    buffer *const stored = &memory_of(base)->leases;
    buffer_reserve(stored, sizeof *lease);
    const queue_leases all = all_leases(base);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].owner != lease->owner ||
            memcmp(&all.items[i].range.after, &lease->range.after, sizeof(queue_place)) != 0)
            all.items[count++] = all.items[i];
    if (lease->count) {
        size_t at = count++;
        for (; at && queue_place_follows(all.items[at - 1].range.after, lease->range.after); at--)
            all.items[at] = all.items[at - 1];
        all.items[at] = *lease;
    }
    stored->size = count * sizeof *lease;
    return true;
}

static bool is_alive(queue_storage *base UNUSED, int64_t owner UNUSED, bool *alive,
                     error *err UNUSED)
{
    *alive = true;
    return true;
}

static void release(queue_storage *base)
{
    memory_queue *const self = memory_of(base);
    memory_rows_free(&self->rows);
    buffer_free(&self->leases);
    buffer_free(&self->found);
    free(self);
}

static const queue_storage_operations operations = {
    .begin = begin,
    .end = end,
    .load_line = load_line,
    .save_line = save_line,
    .find = find,
    .scan = scan,
    .put = put,
    .erase = erase,
    .next_owner = next_owner,
    .leases = leases,
    .put_lease = put_lease,
    .is_alive = is_alive,
    .close = release,
};

queue_storage *queue_memory_storage_new(void)
{
    memory_queue *const self = memory_zeroed(1, sizeof *self);
    self->base.operations = &operations;
    return &self->base;
}
