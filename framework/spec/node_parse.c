/* From libyaml's events to nodes.
 *
 * libyaml's own tree has no limits, keeps duplicate keys, lets an alias contain itself and leaves
 * << alone, so we build ours. An alias shares its anchor's node, which is never copied; but later
 * stages walk a node once for each use, so each use is charged against the limits in full.
 *
 * A mistake that leaves the structure clear becomes a faulty node, and parsing goes on so that the
 * user hears of the others. A syntax error or a limit ends it: those functions return NULL. */
#include "spec/node.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "spec/name_table.h"
#include "spec/syntax.h"

typedef struct {
    size_t nodes;
    size_t text;
    size_t depth;
} extent;

typedef struct {
    const node *target; /* NULL until it is complete */
    extent size;
} anchor;

typedef struct {
    arena *pool;
    arena scratch;
    diagnostics *found;
    source_cursor cursor;
    yaml_parser_t yaml;
    yaml_event_t event; /* the current one */
    name_table anchor_names;
    buffer anchors;
    extent total; /* its depth is the greatest within the node being read */
} tree_parser;

static const node *parse_node(tree_parser *parser, size_t depth);

static bool next_event(tree_parser *parser)
{
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event))
        return true;
    syntax_report(&parser->yaml, &parser->cursor, parser->found);
    return false;
}

static source_place event_place(const tree_parser *parser)
{
    return syntax_place(&parser->cursor, parser->event.start_mark);
}

static node *new_node(tree_parser *parser, node_kind kind)
{
    node *made = ARENA_NEW(parser->pool, node, 1);
    *made = (node){.kind = kind, .place = event_place(parser), .text = ""};
    return made;
}

static const node *faulty(tree_parser *parser, const char *hint, const char *message)
{
    diagnostics_add(parser->found, event_place(parser), hint, "%s", message);
    node *const made = new_node(parser, NODE_FAULTY);
    made->fault = arena_text(parser->pool, message);
    return made;
}

static bool charge(tree_parser *parser, extent size, size_t depth)
{
    extent *total = &parser->total;
    total->nodes += size.nodes;
    total->text += size.text;
    total->depth = size_max(total->depth, depth + size.depth);
    if (total->depth > NODE_MAX_DEPTH)
        return diagnostics_add(parser->found, event_place(parser), "check the brackets",
                               "a job file may nest at most %d levels deep", NODE_MAX_DEPTH);
    if (total->nodes > NODE_MAX_COUNT || total->text > NODE_MAX_TEXT)
        return diagnostics_add(
            parser->found, event_place(parser), "split the file, or use fewer aliases",
            "with its aliases written out, a job file may have at most %d values and %zu MiB",
            NODE_MAX_COUNT, NODE_MAX_TEXT / MIB);
    return true;
}

/* ---- Anchors ---- */

static anchor *anchor_at(const tree_parser *parser, size_t index)
{
    return (anchor *)(void *)parser->anchors.data + index;
}

static size_t open_anchor(tree_parser *parser, const yaml_char_t *name)
{
    const size_t index = parser->anchors.size / sizeof(anchor);
    buffer_add(&parser->anchors, &(anchor){0}, sizeof(anchor));
    name_table_set(&parser->scratch, &parser->anchor_names,
                   arena_text(&parser->scratch, (const char *)name), index);
    return index;
}

static const node *parse_alias(tree_parser *parser, size_t depth)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const ptrdiff_t index = name_table_get(&parser->anchor_names, name);
    const anchor *used = index < 0 ? NULL : anchor_at(parser, (size_t)index);
    if (used && used->target)
        return charge(parser, used->size, depth) ? used->target : NULL;
    const char *shown = diagnostic_quote(&parser->scratch, name);
    if (used)
        return faulty(parser, "move the alias out of its anchor",
                      arena_format(&parser->scratch, "the anchor %s contains itself", shown));
    return faulty(parser, "if the value starts with *, put it in quotes",
                  arena_format(&parser->scratch, "no anchor %s comes before this alias", shown));
}

/* ---- Scalars ---- */

static const node *parse_scalar(tree_parser *parser)
{
    const char *text = (const char *)parser->event.data.scalar.value;
    const size_t size = parser->event.data.scalar.length;
    const yaml_scalar_style_t style = parser->event.data.scalar.style;
    const bool plain = style == YAML_PLAIN_SCALAR_STYLE;
    if (memchr(text, 0, size))
        return faulty(parser, "remove the \\0", "a value cannot hold a NUL");
    if (!size && (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE))
        return faulty(parser, "if the value is | or >, put it in quotes",
                      "this starts a block of text, and the block is empty");
    if (!size && plain && parser->event.data.scalar.anchor)
        return faulty(parser, "if the value starts with &, put it in quotes",
                      "this is an anchor, and its value is empty");

    node *scalar = new_node(parser, NODE_SCALAR);
    scalar->text = arena_copy(parser->pool, text, size);
    scalar->plain = plain && !parser->event.data.scalar.tag;
    if (!size && plain) {
        const char *rest = source_seek(&parser->cursor, scalar->place);
        scalar->commented = rest[strspn(rest, " \t")] == '#';
    }
    return scalar;
}

/* ---- Mappings ---- */

typedef struct {
    name_table keys;
    node_entry *entries;
    size_t count;
} entry_set;

static bool is_merge(const node *key)
{
    return key->plain && strcmp(key->text, "<<") == 0;
}

/* Returns the entry that already has this key, if there is one. */
static const node_entry *add_entry(tree_parser *parser, entry_set *set, node_entry entry)
{
    const ptrdiff_t earlier = name_table_get(&set->keys, entry.key->text);
    if (earlier >= 0)
        return &set->entries[earlier];
    name_table_set(&parser->scratch, &set->keys, entry.key->text, set->count);
    set->entries[set->count++] = entry;
    return NULL;
}

static void add_own_entry(tree_parser *parser, entry_set *set, node_entry entry)
{
    const node_entry *earlier = add_entry(parser, set, entry);
    if (earlier)
        diagnostics_add(parser->found, entry.key->place,
                        "remove one of them; if this starts a new list item, put a dash before it",
                        "duplicate key %s, first given on line %u",
                        diagnostic_quote(&parser->scratch, entry.key->text),
                        earlier->key->place.line);
}

/* Appends the entries of what follows <<: one mapping, or a list of them. */
static void gather_merged(tree_parser *parser, const node *value, buffer *merged)
{
    const size_t count = value->kind == NODE_LIST ? value->count : 1;
    for (size_t i = 0; i < count; i++) {
        const node *from = value->kind == NODE_LIST ? value->entries[i].value : value;
        if (node_expect(from, NODE_MAPPING, "what << merges", parser->found))
            buffer_add(merged, from->entries, from->count * sizeof(node_entry));
    }
}

/* A mapping's own keys win over merged ones, and an earlier merge over a later. */
static void fill_mapping(tree_parser *parser, node *mapping, const node_entry *own, size_t count)
{
    buffer merged = {0};
    for (size_t i = 0; i < count; i++)
        if (is_merge(own[i].key))
            gather_merged(parser, own[i].value, &merged);
    const size_t merged_count = merged.size / sizeof(node_entry);

    entry_set set = {.entries = ARENA_NEW(parser->pool, node_entry, count + merged_count)};
    for (size_t i = 0; i < count; i++)
        if (!is_merge(own[i].key) && node_expect(own[i].key, NODE_SCALAR, "a key", parser->found))
            add_own_entry(parser, &set, own[i]);
    for (size_t i = 0; i < merged_count; i++)
        add_entry(parser, &set, ((const node_entry *)(void *)merged.data)[i]);
    buffer_free(&merged);
    mapping->entries = set.entries;
    mapping->count = set.count;
}

/* ---- Nodes of any kind ---- */

static bool parse_entries(tree_parser *parser, node_kind kind, size_t depth, buffer *entries)
{
    while (next_event(parser)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT ||
            parser->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        node_entry entry = {0};
        if (kind == NODE_MAPPING) {
            entry.key = parse_node(parser, depth);
            if (!entry.key || !next_event(parser))
                return false;
        }
        entry.value = parse_node(parser, depth);
        if (!entry.value)
            return false;
        buffer_add(entries, &entry, sizeof entry);
    }
    return false;
}

static const node *parse_collection(tree_parser *parser, node_kind kind, bool plain, size_t depth)
{
    node *collection = new_node(parser, kind);
    collection->plain = plain;
    buffer entries = {0};
    const bool parsed = parse_entries(parser, kind, depth + 1, &entries);
    const size_t count = entries.size / sizeof(node_entry);
    if (parsed && kind == NODE_MAPPING) {
        fill_mapping(parser, collection, (const node_entry *)(void *)entries.data, count);
    } else if (parsed) {
        collection->entries = (void *)arena_copy(parser->pool, entries.data, entries.size);
        collection->count = count;
    }
    buffer_free(&entries);
    return parsed ? collection : NULL;
}

/* What the three events that start a node have in common. */
typedef struct {
    node_kind kind;
    const yaml_char_t *anchor;
    const yaml_char_t *tag;
    size_t text_size;
    bool block;
} node_start;

static node_start describe_start(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (node_start){NODE_SCALAR, event->data.scalar.anchor, event->data.scalar.tag,
                            event->data.scalar.length, false};
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (node_start){NODE_LIST, event->data.sequence_start.anchor,
                            event->data.sequence_start.tag, 0,
                            event->data.sequence_start.style == YAML_BLOCK_SEQUENCE_STYLE};
    return (node_start){NODE_MAPPING, event->data.mapping_start.anchor,
                        event->data.mapping_start.tag, 0,
                        event->data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE};
}

/* Any tag but !!str would be dropped, and is most likely the start of a value. */
static const node *parse_content(tree_parser *parser, node_start start, size_t depth)
{
    const node *refused = NULL;
    if (start.tag && strcmp((const char *)start.tag, YAML_STR_TAG) != 0)
        refused = faulty(parser, "if the value starts with !, put it in quotes",
                         "this is a YAML tag, and job files have none");
    if (start.kind == NODE_SCALAR)
        return refused ?: parse_scalar(parser);
    const node *collection = parse_collection(parser, start.kind, start.block, depth);
    return collection && refused ? refused : collection;
}

/* Reads the node that starts at the current event, which then is the node's last. */
static const node *parse_node(tree_parser *parser, size_t depth)
{
    if (parser->event.type == YAML_ALIAS_EVENT)
        return parse_alias(parser, depth);

    const node_start start = describe_start(&parser->event);
    const ptrdiff_t index = start.anchor ? (ptrdiff_t)open_anchor(parser, start.anchor) : -1;
    const extent before = parser->total;
    parser->total.depth = 0;
    if (!charge(parser, (extent){1, start.text_size, 1}, depth))
        return NULL;
    const node *parsed = parse_content(parser, start, depth);
    const extent after = parser->total;
    if (index >= 0)
        *anchor_at(parser, (size_t)index) = (anchor){
            parsed, {after.nodes - before.nodes, after.text - before.text, after.depth - depth}};
    parser->total.depth = size_max(before.depth, after.depth);
    return parsed;
}

static bool skip_events(tree_parser *parser, unsigned count)
{
    while (count--)
        if (!next_event(parser))
            return false;
    return true;
}

static const node *parse_stream(tree_parser *parser)
{
    if (!skip_events(parser, 2))
        return NULL;
    if (parser->event.type == YAML_STREAM_END_EVENT) {
        diagnostics_add(parser->found, (source_place){.file = parser->cursor.place.file},
                        "a job file starts with the line jobs:", "the file is empty");
        return NULL;
    }
    const node *root = next_event(parser) ? parse_node(parser, 0) : NULL;
    if (!root || !skip_events(parser, 2))
        return NULL;
    if (parser->event.type != YAML_STREAM_END_EVENT)
        faulty(parser, "remove this line, and put every job under one jobs: key",
               "a second YAML document starts here");
    return root;
}

const node *node_parse(arena *pool, const char *text, const char *shown, diagnostics *found)
{
    tree_parser parser = {.pool = pool, .found = found, .cursor = source_start(text, shown)};
    const node *root = NULL;
    if (yaml_parser_initialize(&parser.yaml)) {
        yaml_parser_set_encoding(&parser.yaml, YAML_UTF8_ENCODING);
        yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text, strlen(text));
        root = parse_stream(&parser);
    } else {
        syntax_report(&parser.yaml, &parser.cursor, found);
    }
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    buffer_free(&parser.anchors);
    arena_free(&parser.scratch);
    return root;
}
