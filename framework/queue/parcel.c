#include "queue/parcel.h"

#include <stdlib.h>

void parcels_push(parcel_list *list, parcel *added)
{
    added->next = NULL;
    *(list->count++ ? &list->last->next : &list->first) = added;
    list->last = added;
    list->bytes += added->taken.bytes;
}

parcel *parcels_pop(parcel_list *list)
{
    parcel *const first = list->first;
    list->first = first->next;
    list->count--;
    list->bytes -= first->taken.bytes;
    return first;
}

void parcels_move(parcel_list *from, size_t count, parcel_list *to)
{
    while (from->count && count--)
        parcels_push(to, parcels_pop(from));
}

void parcels_free(parcel_list *list)
{
    while (list->count)
        parcel_free(parcels_pop(list));
}

void parcel_fail(parcel *self, size_t index, const char *reason, bool for_good)
{
    if (!self->failures)
        self->failures = ARENA_NEW(&self->pool, item_failure, self->taken.count);
    if (!self->failures[index].reason)
        self->failures[index] = (item_failure){arena_text(&self->pool, reason), for_good};
}

void parcel_free(parcel *self)
{
    if (self)
        arena_free(&self->pool);
    free(self);
}
