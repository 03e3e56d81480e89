/* Leased items on their way to a worker and back. */
#pragma once

#include "queue/storage.h"

typedef struct {
    const char *reason; /* NULL unless the attempt has failed */
    bool for_good;
} item_failure;

/* The items of one lease. */
typedef struct parcel {
    struct parcel *next;
    arena pool;
    queue_lease lease;
    queue_items taken;
    item_failure *failures; /* one for each item, or NULL */
    int64_t duration;       /* of the work on it; until that ends, when it began */
} parcel;

/* First in, first out. It owns its parcels, and a zeroed one is empty. */
typedef struct {
    parcel *first, *last;
    size_t count, bytes;
} parcel_list;

/* Notes that an item's attempt has failed, unless that is known. The reason is copied. */
void parcel_fail(parcel *self, size_t index, const char *reason, bool for_good);
/* Accepts NULL. */
void parcel_free(parcel *self);

void parcels_push(parcel_list *list, parcel *added);
/* The list must not be empty. */
parcel *parcels_pop(parcel_list *list);
/* The first `count`, or as many as there are. */
void parcels_move(parcel_list *from, size_t count, parcel_list *to);
void parcels_free(parcel_list *list);
