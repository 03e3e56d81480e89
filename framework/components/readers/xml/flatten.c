/* A record has the declared columns, in their order, and then whatever else it holds, in the
 * document's. Its fields thus never depend on its neighbours or on where chunks fall. */
#include "components/readers/xml/flatten.h"

#include "base/memory.h"
#include "base/slice.h"
#include "components/json/encoder.h"
#include "components/records/value.h"

#define STORE_SIZE (256 * KIB)
/* Text inside text is stored once for each level, so a record can outgrow its tree. */
#define STORE_LIMIT (STORE_SIZE + XML_MOST_TEXT_BYTES)

static xml_path **paths_in(const buffer *list)
{
    return (xml_path **)(void *)list->data;
}

static batchrun_value *values_in(const buffer *list)
{
    return (batchrun_value *)(void *)list->data;
}

static xml_path *path_named(xml_flattener *self, const char *name)
{
    xml_paths *const table = &self->tree.paths;
    return xml_paths_find(table, &table->record, slice_of(name));
}

static void forget_paths(xml_flattener *self)
{
    const xml_plan *const plan = self->plan;
    xml_paths_clear(&self->tree.paths);
    self->paths.size = self->shape.size = 0;
    buffer_reserve(&self->paths, 0);
    buffer_reserve(&self->shape, 0);
    builder_reset(&self->table, 0);
    for (size_t i = 0; i < plan->schema.count; i++) {
        xml_path *const path = path_named(self, plan->schema.columns[i].name);
        path->column = i + 1;
        buffer_add(&self->paths, &path, sizeof path);
    }
    for (size_t i = 0; i < plan->repeated.count; i++)
        path_named(self, plan->repeated.items[i])->listed = true;
}

void xml_flatten_begin(xml_flattener *self, batchrun_context *context, const xml_plan *plan)
{
    if (!self->plan) {
        self->plan = plan;
        self->tree.prefixes = plan->prefixes;
        forget_paths(self);
    }
    self->context = context;
    self->tree.depth = self->table.batch.count = self->store.size = 0;
    buffer_reserve(&self->store, 0);
}

/* ---- Repeated elements, as JSON ---- */

static bool has_children(const xml_tree *tree, const xml_node *node)
{
    return xml_tree_node(tree, node->after) > node + 1;
}

/* White space between elements is only layout. */
static bool has_value(const xml_tree *tree, const xml_node *node)
{
    return node->nil || node->has_words || !has_children(tree, node) ||
           (!node->has_elements && node->end > node->start);
}

static bool is_list(const xml_node *node)
{
    return node->twin || node->path->listed;
}

static void spell_list(const xml_tree *tree, const xml_node *first, buffer *out);

static void spell_string(buffer *out, batchrun_slice text)
{
    const batchrun_value value = value_of_text(BATCHRUN_VALUE_TEXT, text.data, text.size);
    json_encode_value(&value, out);
}

static void spell_text(const xml_tree *tree, const xml_node *node, buffer *out)
{
    if (node->nil || out->size > STORE_LIMIT)
        buffer_add(out, "null", 4);
    else
        spell_string(out, xml_tree_text(tree, node));
}

static void spell_node(const xml_tree *tree, const xml_node *node, buffer *out)
{
    if (!has_children(tree, node)) {
        spell_text(tree, node, out);
        return;
    }
    const xml_node *const end = xml_tree_node(tree, node->after);
    for (const xml_node *child = node + 1; child < end; child = xml_tree_node(tree, child->after)) {
        if (child->later)
            continue;
        buffer_add(out, child == node + 1 ? "{" : ",", 1);
        spell_string(out, xml_path_step(child->path, node->path));
        buffer_add(out, ":", 1);
        (is_list(child) ? spell_list : spell_node)(tree, child, out);
    }
    if (has_value(tree, node)) {
        buffer_add(out, ",\"#text\":", 9);
        spell_text(tree, node, out);
    }
    buffer_add(out, "}", 1);
}

static void spell_list(const xml_tree *tree, const xml_node *first, buffer *out)
{
    buffer_add(out, "[", 1);
    for (const xml_node *node = first;; node = xml_tree_node(tree, node->twin)) {
        spell_node(tree, node, out);
        if (!node->twin)
            break;
        buffer_add(out, ",", 1);
    }
    buffer_add(out, "]", 1);
}

/* ---- Fields ---- */

static batchrun_slice trimmed(batchrun_slice text)
{
    while (text.size && xml_is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size && xml_is_space(*text.data))
        text = (batchrun_slice){text.data + 1, text.size - 1};
    return text;
}

static batchrun_column_type type_of(const xml_flattener *self, const xml_path *path)
{
    return path->column ? self->plan->schema.columns[path->column - 1].type : BATCHRUN_COLUMN_ANY;
}

static batchrun_value store_value(xml_flattener *self, const xml_path *path, const xml_node *node)
{
    const size_t start = self->store.size;
    const batchrun_slice text = xml_tree_text(&self->tree, node);
    if (is_list(node))
        spell_list(&self->tree, node, &self->store);
    else if (node->nil)
        return (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
    else if (type_of(self, path) > BATCHRUN_COLUMN_TEXT)
        buffer_add(&self->store, trimmed(text).data, trimmed(text).size);
    else
        buffer_add(&self->store, text.data, text.size);
    return (batchrun_value){.integer = (int64_t)start,
                            .size = (uint32_t)(self->store.size - start),
                            .kind = is_list(node) ? BATCHRUN_VALUE_JSON : BATCHRUN_VALUE_TEXT};
}

static void add_field(xml_flattener *self, xml_path *path, const xml_node *node)
{
    if (path->placed_in == self->tree.number)
        self->clash = path;
    path->placed_in = self->tree.number;
    const size_t index = path->column ? path->column - 1 : self->paths.size / sizeof path;
    if (!path->column) {
        buffer_add(&self->paths, &path, sizeof path);
        buffer_add(&self->values, &(batchrun_value){0}, sizeof(batchrun_value));
    }
    values_in(&self->values)[index] = store_value(self, path, node);
}

static void gather_fields(xml_flattener *self, batchrun_slice name)
{
    xml_tree *const tree = &self->tree;
    const size_t declared = self->plan->schema.count;
    self->clash = NULL;
    self->paths.size = declared * sizeof(xml_path *);
    self->values.size = 0;
    memset(buffer_reserve(&self->values, declared * sizeof(batchrun_value)), 0,
           declared * sizeof(batchrun_value));
    self->values.size = declared * sizeof(batchrun_value);

    const xml_node *const record = xml_tree_node(tree, 0);
    for (uint32_t i = 1; i < record->after && self->store.size <= STORE_LIMIT;) {
        const xml_node *const node = xml_tree_node(tree, i);
        if (!node->later && (is_list(node) || has_value(tree, node)))
            add_field(self, node->path, node);
        i = node->later || is_list(node) ? node->after : i + 1;
    }
    if (!record->has_words)
        return;
    xml_path *const own =
        xml_paths_find(&tree->paths, record->path, tree->prefixes ? name : xml_local_name(name));
    add_field(self, own, record);
}

/* ---- Batches ---- */

bool xml_flatten_emit(xml_flattener *self)
{
    batchrun_batch batch = self->table.batch;
    self->table.batch.count = 0;
    for (size_t field = 0; batch.count && field < batch.field_count; field++) {
        batchrun_value *const values = batch.fields[field].values;
        for (size_t i = 0; i < batch.count; i++)
            if (value_has_text(&values[i]))
                values[i].text = self->store.data + values[i].integer;
        columns_convert(self->context, self->plan->rules, &batch, field,
                        type_of(self, paths_in(&self->shape)[field]));
    }
    return !batch.count || self->context->host->emit(self->context, &batch);
}

static bool take_shape(xml_flattener *self)
{
    if (self->shape.size == self->paths.size &&
        !memcmp(self->shape.data, self->paths.data, self->paths.size))
        return true;
    if (!xml_flatten_emit(self))
        return false;
    self->shape.size = 0;
    buffer_add(&self->shape, self->paths.data, self->paths.size);
    builder_reset(&self->table, self->shape.size / sizeof(xml_path *));
    for (size_t i = 0; i < self->table.batch.field_count; i++)
        self->table.batch.fields[i].name = paths_in(&self->shape)[i]->name;
    return true;
}

static bool add_record(xml_flattener *self, batchrun_slice name, batchrun_slice origin)
{
    const size_t before = self->store.size;
    if (!self->tree.excess)
        gather_fields(self, name);
    if (self->store.size - before > XML_MOST_TEXT_BYTES)
        self->tree.excess = "16MiB of text";
    const batchrun_origin place = {origin.data, (uint32_t)origin.size, 0};
    if (self->tree.excess) {
        self->context->host->reject(self->context, &place,
                                    "see whether `element` names the part that repeats",
                                    "the record has more than %s", self->tree.excess);
    } else if (self->clash) {
        self->context->host->reject(self->context, &place, NULL,
                                    "two different parts of the record are both named \"%s\"",
                                    self->clash->name);
    } else {
        if (!take_shape(self))
            return false;
        batchrun_value *const row = builder_next(&self->table, origin);
        for (size_t i = 0; i < self->table.batch.field_count; i++)
            row[i * self->table.capacity] = values_in(&self->values)[i];
        self->table.batch.count++;
    }
    return true;
}

bool xml_flatten_record(xml_flattener *self, batchrun_slice name, batchrun_slice origin)
{
    if (!add_record(self, name, origin))
        return false;
    const size_t given = self->plan->schema.count + self->plan->repeated.count;
    const bool crowded = self->tree.paths.count > given + XML_MOST_PATHS;
    if (!crowded && self->table.batch.count < self->table.capacity && self->store.size < STORE_SIZE)
        return true;
    const bool ok = xml_flatten_emit(self);
    self->store.size = 0;
    if (crowded)
        forget_paths(self);
    return ok;
}

void xml_flatten_free(xml_flattener *self)
{
    xml_tree_free(&self->tree);
    builder_free(&self->table);
    buffer_free(&self->shape);
    buffer_free(&self->paths);
    buffer_free(&self->values);
    buffer_free(&self->store);
}
