#include "components/readers/xml/tree.h"

#include "base/slice.h"
#include "components/readers/xml/markup.h"

#define SPELLED(number) #number
#define SPELL(number) SPELLED(number)

static uint32_t node_count(const xml_tree *tree)
{
    return (uint32_t)(tree->nodes.size / sizeof(xml_node));
}

static xml_node *append_node(xml_tree *tree, xml_path *path)
{
    xml_node *const node = (void *)buffer_reserve(&tree->nodes, sizeof *node);
    tree->nodes.size += sizeof *node;
    *node = (xml_node){.path = path, .parent = tree->open, .after = node_count(tree)};
    return node;
}

/* NULL if the record has passed a limit. */
static xml_node *add_child(xml_tree *tree, batchrun_slice name)
{
    xml_path *const path = xml_paths_find(&tree->paths, xml_tree_node(tree, tree->open)->path,
                                          tree->prefixes ? name : xml_local_name(name));
    const uint32_t index = node_count(tree);
    const bool known = path && path->seen_in == tree->number;
    if (!path)
        tree->excess = SPELL(XML_MOST_PATH_BYTES) " bytes in a field's name";
    else if (!known && ++tree->path_count > XML_MOST_PATHS)
        tree->excess = SPELL(XML_MOST_PATHS) " different fields";
    else if (index > XML_MOST_NODES)
        tree->excess = SPELL(XML_MOST_NODES) " elements and attributes";
    if (!path || tree->excess)
        return NULL;
    xml_node *const node = append_node(tree, path);
    node->later = known && xml_tree_node(tree, path->latest)->parent == tree->open;
    if (node->later)
        xml_tree_node(tree, path->latest)->twin = index;
    path->seen_in = tree->number;
    path->latest = index;
    return node;
}

static void keep_text(xml_tree *tree, buffer *to, batchrun_slice text)
{
    if (tree->text.size + tree->attribute_text.size + text.size > XML_MOST_TEXT_BYTES)
        tree->excess = "16MiB of text";
    else
        buffer_add(to, text.data, text.size);
}

static void add_attribute(xml_tree *tree, const char *name, const char *value)
{
    const char *const colon = strchr(name, ':');
    if (*name == 'x' && (!strcmp(name, "xmlns") || !strncmp(name, "xmlns:", 6)))
        return;
    if (colon && !strcmp(colon, ":nil")) {
        xml_tree_node(tree, tree->open)->nil = !strcmp(value, "true") || !strcmp(value, "1");
        return;
    }
    xml_node *const node = add_child(tree, slice_of(name));
    if (!node)
        return;
    node->attribute = true;
    node->start = (uint32_t)tree->attribute_text.size;
    keep_text(tree, &tree->attribute_text, slice_of(value));
    node->end = (uint32_t)tree->attribute_text.size;
}

static xml_node *start_record(xml_tree *tree)
{
    tree->nodes.size = tree->text.size = tree->attribute_text.size = tree->path_count = 0;
    buffer_reserve(&tree->text, 0);
    buffer_reserve(&tree->attribute_text, 0);
    tree->number++;
    tree->open = 0;
    tree->excess = NULL;
    return append_node(tree, &tree->paths.record);
}

void xml_tree_start(xml_tree *tree, batchrun_slice name, const char **attributes)
{
    const bool inside = tree->depth++;
    xml_node *const node = !inside        ? start_record(tree)
                           : tree->excess ? NULL
                                          : add_child(tree, name);
    if (!node)
        return;
    node->start = (uint32_t)tree->text.size;
    xml_tree_node(tree, tree->open)->has_elements = inside;
    tree->open = node_count(tree) - 1;
    for (; *attributes && !tree->excess; attributes += 2)
        add_attribute(tree, attributes[0], attributes[1]);
}

void xml_tree_add_text(xml_tree *tree, batchrun_slice text)
{
    xml_node *const node = xml_tree_node(tree, tree->open);
    for (size_t i = 0; i < text.size && !node->has_words; i++)
        node->has_words = !xml_is_space(text.data[i]);
    keep_text(tree, &tree->text, text);
}

void xml_tree_end(xml_tree *tree)
{
    tree->depth--;
    if (tree->excess)
        return;
    xml_node *const node = xml_tree_node(tree, tree->open);
    node->end = (uint32_t)tree->text.size;
    node->after = node_count(tree);
    tree->open = node->parent;
}

void xml_tree_free(xml_tree *tree)
{
    arena_free(&tree->paths.pool);
    buffer_free(&tree->nodes);
    buffer_free(&tree->text);
    buffer_free(&tree->attribute_text);
}
