/* The valid name that a mistyped one was probably meant to be. */
#pragma once

#include "base/arena.h"

#define NEAREST_LISTED 12

/* Start with {.typed = ...} and offer every valid name. The names are borrowed. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while no name is near */
    size_t distance;  /* of the best */
    size_t count;     /* of names offered */
    const char *listed[NEAREST_LISTED];
} nearest;

/* A name is near if few edits lead to it, letter case aside, or if one begins with the other. */
void nearest_offer(nearest *search, const char *name);
/* Offers each name of a list that ends with NULL. */
void nearest_offer_all(nearest *search, const char *const *names);
/* `did you mean "x"?`, or else `choose from: a, b, c`. NULL if nothing was offered. */
const char *nearest_hint(arena *pool, const nearest *search);
