#include "spec/node.h"

#include <string.h>
#include <strings.h>

const node *node_get(const node *mapping, const char *key)
{
    for (size_t i = 0; mapping && mapping->kind == NODE_MAPPING && i < mapping->count; i++)
        if (strcmp(mapping->entries[i].key->text, key) == 0)
            return mapping->entries[i].value;
    return NULL;
}

bool node_is_null(const node *value)
{
    return !value ||
           (value->kind == NODE_SCALAR && value->plain &&
            (!*value->text || !strcmp(value->text, "~") || !strcasecmp(value->text, "null")));
}

static const char *shape_hint(const node *value, node_kind wanted)
{
    if (wanted == NODE_SCALAR)
        return value->plain ? "check the indentation of this line"
                            : "if the brackets are part of the value, put it in quotes";
    if (wanted == NODE_LIST)
        return "start each item with a dash and a space";
    return value->kind == NODE_LIST ? "write key: value lines, without dashes"
                                    : "write key: value lines, with a space after each colon";
}

bool node_expect(const node *value, node_kind kind, const char *what, diagnostics *found)
{
    static const char *const shapes[] = {
        [NODE_SCALAR] = "a single value", [NODE_LIST] = "a list", [NODE_MAPPING] = "a mapping"};
    if (value->kind == kind)
        return true;
    /* The repeat is not shown, but it tells the caller's caller that a value is missing. */
    if (value->kind == NODE_FAULTY)
        return diagnostics_add(found, value->place, NULL, "%s", value->fault);
    return diagnostics_add(found, value->place, shape_hint(value, kind), "%s must be %s, not %s",
                           what, shapes[kind], node_is_null(value) ? "empty" : shapes[value->kind]);
}

size_t node_item_count(const node *items)
{
    if (!items)
        return 0;
    return items->kind == NODE_LIST ? items->count : 1;
}

const node *node_item(const node *items, size_t index)
{
    return items->kind == NODE_LIST ? items->entries[index].value : items;
}
