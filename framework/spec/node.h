/* A YAML document as a tree of texts, with aliases and merges resolved. */
#pragma once

#include "spec/diagnostics.h"

/* The limits hold for the tree as it would be with every alias written out. */
#define NODE_MAX_DEPTH 64
#define NODE_MAX_COUNT 1000000
#define NODE_MAX_TEXT ((size_t)32 << 20)

typedef enum {
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAPPING,
    NODE_FAULTY /* a mistake that has been reported; say no more about it */
} node_kind;

typedef struct node node;

typedef struct {
    const node *key; /* a scalar, unique in its mapping; NULL in a list */
    const node *value;
} node_entry;

struct node {
    node_kind kind;
    source_place place;
    const char *text;  /* empty unless it is a scalar */
    bool plain;        /* a scalar without quotes, or a collection without brackets */
    bool commented;    /* a comment stands where its text would be */
    const char *fault; /* the message, if it is faulty */
    const node_entry *entries;
    size_t count;
};

/* Returns the root of the one document in `text`, or NULL if there is none to work with. There may
 * be diagnostics even if there is a root. The tree borrows `shown`. */
const node *node_parse(arena *pool, const char *text, const char *shown, diagnostics *found);

/* The value of a key; NULL if it has none, or if `mapping` is NULL or not one. */
const node *node_get(const node *mapping, const char *key);
/* Whether it is NULL, or YAML's null: nothing, ~ or null, without quotes. */
bool node_is_null(const node *value);
/* Whether it is of this kind. If not, reports that `what` must be. */
bool node_expect(const node *value, node_kind kind, const char *what, diagnostics *found);
/* Where a list is expected, a single item will do. NULL has none. */
size_t node_item_count(const node *items);
const node *node_item(const node *items, size_t index);
