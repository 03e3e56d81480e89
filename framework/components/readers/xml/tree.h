/* One record as a tree, built from expat's events. An attribute is a child like any other. */
#pragma once

#include "base/buffer.h"
#include "components/readers/xml/paths.h"

#define XML_MOST_NODES 100000
#define XML_MOST_TEXT_BYTES (16 << 20)

/* Nodes name one another by index. Node 0 is the record, so 0 also means none. */
typedef struct {
    xml_path *path;
    uint32_t start, end; /* of its text, which includes that of the elements inside it */
    uint32_t parent;
    uint32_t after; /* the first node that is not inside it */
    uint32_t twin;  /* the next sibling of the same name */
    bool later;     /* it is another's twin */
    bool attribute; /* its text is among the attributes' */
    bool nil;
    bool has_elements, has_words; /* directly inside it */
} xml_node;

/* A zeroed one is ready once its paths are cleared. */
typedef struct {
    xml_paths paths;
    bool prefixes; /* stay in names */
    buffer nodes, text, attribute_text;
    uint64_t number; /* of the record */
    size_t depth;    /* 0 between records */
    uint32_t open;   /* the innermost open node */
    size_t path_count;
    const char *excess; /* the limit that the record has passed, or NULL */
} xml_tree;

void xml_tree_start(xml_tree *tree, batchrun_slice name, const char **attributes);
void xml_tree_add_text(xml_tree *tree, batchrun_slice text);
void xml_tree_end(xml_tree *tree);
void xml_tree_free(xml_tree *tree);

static inline xml_node *xml_tree_node(const xml_tree *tree, uint32_t index)
{
    return (xml_node *)(void *)tree->nodes.data + index;
}

static inline batchrun_slice xml_tree_text(const xml_tree *tree, const xml_node *node)
{
    const buffer *const text = node->attribute ? &tree->attribute_text : &tree->text;
    return (batchrun_slice){text->data + node->start, node->end - node->start};
}
