/* Each row is in a chained hash table, and in a treap: a search tree by place that is also a heap
 * by a hash of the row's serial, which keeps it balanced. */
#include "queue/memory_rows.h"

#include "queue/batch.h"

#include <stdlib.h>
#include <xxhash.h>

#define FEWEST_BUCKETS 64

typedef struct memory_row row;

struct memory_row {
    row *earlier, *later, *same_bucket;
    uint32_t hash, priority;
    queue_item item;
    char texts[];
};

/* ---- By key ---- */

/* The link to the row with this key, or the empty one at the end of its bucket. */
static row **link_for_key(const memory_rows *rows, batchrun_slice key, uint32_t hash)
{
    row **link = &rows->buckets[hash & (rows->bucket_count - 1)];
    while (*link && ((*link)->hash != hash || (*link)->item.key.size != key.size ||
                     memcmp((*link)->texts, key.data, key.size) != 0))
        link = &(*link)->same_bucket;
    return link;
}

static void grow(memory_rows *rows)
{
    const size_t count = size_max(FEWEST_BUCKETS, 4 * rows->bucket_count);
    row **const buckets = memory_zeroed(count, sizeof(row *));
    for (size_t i = 0; i < rows->bucket_count; i++)
        for (row *moved = NULL; (moved = rows->buckets[i]);) {
            rows->buckets[i] = moved->same_bucket;
            moved->same_bucket = buckets[moved->hash & (count - 1)];
            buckets[moved->hash & (count - 1)] = moved;
        }
    free(rows->buckets);
    rows->buckets = buckets;
    rows->bucket_count = count;
}

const queue_item *memory_rows_find(const memory_rows *rows, batchrun_slice key)
{
    const row *const found = rows->count ? *link_for_key(rows, key, queue_batch_hash(key)) : NULL;
    return found ? &found->item : NULL;
}

/* ---- By place ---- */

static row **toward(row *from, queue_place place)
{
    return queue_place_follows(place, from->item.place) ? &from->later : &from->earlier;
}

/* Goes down to the depth of its priority, and splits what was there into its two sides. */
static void plant(memory_rows *rows, row *added)
{
    row **link = &rows->root;
    while (*link && (*link)->priority > added->priority)
        link = toward(*link, added->item.place);
    row **earlier = &added->earlier, **later = &added->later;
    for (row *rest = *link; rest;) {
        row **const onward = toward(rest, added->item.place);
        row ***const side = onward == &rest->later ? &earlier : &later;
        **side = rest;
        *side = onward;
        rest = *onward;
    }
    *earlier = *later = NULL;
    *link = added;
}

/* Its two sides are zipped together in its place. */
static void uproot(memory_rows *rows, const row *gone)
{
    row **link = &rows->root;
    while (*link != gone)
        link = toward(*link, gone->item.place);
    row *earlier = gone->earlier, *later = gone->later;
    while (earlier && later) {
        row **const side = earlier->priority > later->priority ? &earlier : &later;
        *link = *side;
        link = side == &earlier ? &earlier->later : &later->earlier;
        *side = *link;
    }
    *link = earlier ?: later;
}

const queue_item *memory_rows_after(const memory_rows *rows, queue_place place)
{
    const queue_item *first = NULL;
    for (const row *at = rows->root; at;) {
        const bool follows = queue_place_follows(at->item.place, place);
        first = follows ? &at->item : first;
        at = follows ? at->earlier : at->later;
    }
    return first;
}

/* ---- Changes ---- */

static row *copy_of(const queue_item *item, uint32_t hash)
{
    const size_t error_size = item->last_error ? strlen(item->last_error) + 1 : 0;
    row *const copy =
        memory_resize(NULL, sizeof *copy + item->key.size + item->payload.size + error_size, 1);
    *copy = (row){.hash = hash,
                  .priority = (uint32_t)XXH3_64bits(&item->place.serial, sizeof(int64_t)),
                  .item = *item};
    char *const payload = mempcpy(copy->texts, item->key.data, item->key.size);
    copy->item.key.data = copy->texts;
    copy->item.payload.data = payload;
    if (item->payload.size)
        memcpy(payload, item->payload.data, item->payload.size);
    if (error_size)
        copy->item.last_error = memcpy(payload + item->payload.size, item->last_error, error_size);
    return copy;
}

static void unlink_row(memory_rows *rows, row **link)
{
    row *const gone = *link;
    if (!gone)
        return;
    *link = gone->same_bucket;
    uproot(rows, gone);
    rows->count--;
    free(gone);
}

void memory_rows_put(memory_rows *rows, const queue_item *item)
{
    if (rows->count >= rows->bucket_count / 2)
        grow(rows);
    row *const added = copy_of(item, queue_batch_hash(item->key));
    row **const link = link_for_key(rows, item->key, added->hash);
    unlink_row(rows, link);
    added->same_bucket = *link;
    *link = added;
    plant(rows, added);
    rows->count++;
}

void memory_rows_remove(memory_rows *rows, batchrun_slice key)
{
    if (rows->count)
        unlink_row(rows, link_for_key(rows, key, queue_batch_hash(key)));
}

void memory_rows_free(memory_rows *rows)
{
    while (rows->root)
        memory_rows_remove(rows, rows->root->item.key);
    free(rows->buckets);
    *rows = (memory_rows){0};
}
