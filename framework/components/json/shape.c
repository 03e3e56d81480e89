#include "components/json/shape.h"

#include "base/slice.h"

static json_slot *slots_of(const json_shape *shape)
{
    return (json_slot *)shape->slots.data;
}

static json_branch *branches_of(const json_shape *shape)
{
    return (json_branch *)shape->branches.data;
}

static batchrun_slice name_of(const json_shape *shape, size_t index)
{
    const json_slot *const slot = &slots_of(shape)[index];
    return (batchrun_slice){shape->text.data + slot->name, slot->name_size};
}

static uint32_t find_slot(const json_shape *shape, batchrun_slice name)
{
    for (uint32_t i = 0; i < shape->slot_count; i++)
        if (json_same_text(name_of(shape, i), name))
            return i;
    return JSON_NO_FIELD;
}

static uint32_t store(json_shape *shape, batchrun_slice text)
{
    const size_t start = shape->text.size;
    char *const to = buffer_reserve(&shape->text, text.size + 1);
    memcpy(to, text.data, text.size);
    to[text.size] = 0;
    shape->text.size += text.size + 1;
    return (uint32_t)start;
}

static bool has_key(const json_member *members, size_t count, batchrun_slice key)
{
    for (size_t i = 0; i < count; i++)
        if (json_same_text(members[i].key, key))
            return true;
    return false;
}

/* Records that differ still have most of their keys in the same places. */
static ptrdiff_t find_column(const json_plan *plan, const json_shape *last, size_t index,
                             const json_member *member)
{
    const json_slot *const slot = index < last->slot_count ? &slots_of(last)[index] : NULL;
    if (slot && json_same_text(member->lead,
                               (batchrun_slice){last->text.data + slot->lead, slot->lead_size}))
        return slot->resembled;
    return plan->schema.count ? columns_find(plan->rules, member->key) : -1;
}

/* A key that only resembles a declared column takes its name, unless another key is that name. */
static const char *add_slot(json_shape *shape, const json_shape *last, const json_plan *plan,
                            const json_member *members, size_t count)
{
    const json_member *const member = &members[shape->slot_count];
    const ptrdiff_t found = find_column(plan, last, shape->slot_count, member);
    batchrun_slice name = member->key;
    json_slot slot = {.resembled = (int32_t)found, .type = BATCHRUN_COLUMN_ANY};
    if (found >= 0) {
        const batchrun_column *const column = &plan->schema.columns[found];
        const batchrun_slice declared = {column->name, strlen(column->name)};
        const bool exact = json_same_text(name, declared);
        if (!exact && !has_key(members, count, declared)) {
            if (find_slot(shape, declared) != JSON_NO_FIELD)
                return column->name;
            name = declared;
        }
        if (exact || name.data == declared.data)
            slot.type = column->type;
    }
    slot.lead = store(shape, member->lead);
    slot.lead_size = (uint32_t)member->lead.size;
    slot.name = store(shape, name);
    slot.name_size = (uint32_t)name.size;
    buffer_add(&shape->slots, &slot, sizeof slot);
    shape->slot_count++;
    return NULL;
}

static void add_branch(json_shape *shape, const json_nested_field *nested, json_scanner *scanner,
                       const json_member *members)
{
    if (find_slot(shape, slice_of(nested->name)) != JSON_NO_FIELD)
        return;
    json_branch branch = {nested, find_slot(shape, nested->root), nested->declared};
    if (!branch.present && branch.root != JSON_NO_FIELD)
        branch.present = json_path_find(scanner, nested->rest, members[branch.root].value);
    buffer_add(&shape->branches, &branch, sizeof branch);
    shape->branch_count++;
    shape->field_count += branch.present;
}

const char *json_shape_learn(json_shape *shape, const json_shape *last, const json_plan *plan,
                             json_scanner *scanner, batchrun_slice record, const buffer *members)
{
    const json_member *const all = (const json_member *)members->data;
    const size_t count = members->size / sizeof *all;
    shape->text.size = shape->slots.size = shape->branches.size = 0;
    shape->slot_count = shape->branch_count = 0;
    shape->field_count = count;
    const char *tail = record.data;
    for (size_t i = 0; i < count; i++) {
        const char *const ambiguous = add_slot(shape, last, plan, all, count);
        if (ambiguous)
            return ambiguous;
        tail = all[i].value.data + all[i].value.size;
    }
    shape->tail_size = (uint32_t)(record.data + record.size - tail);
    shape->tail = store(shape, (batchrun_slice){tail, shape->tail_size});
    for (size_t i = 0; i < plan->nested_count; i++)
        add_branch(shape, &plan->nested[i], scanner, all);
    return NULL;
}

bool json_shape_same_fields(const json_shape *a, const json_shape *b)
{
    if (!a->tail_size || a->slot_count != b->slot_count)
        return false;
    for (size_t i = 0; i < a->slot_count; i++)
        if (!json_same_text(name_of(a, i), name_of(b, i)))
            return false;
    for (size_t i = 0; i < a->branch_count; i++)
        if (branches_of(a)[i].present != branches_of(b)[i].present)
            return false;
    return true;
}

static inline bool starts_with(const char *at, const char *end, const char *start, size_t size)
{
    if (size > (size_t)(end - at))
        return false;
    if (size > JSON_STRIDE)
        return !memcmp(at, start, size);
    return !(json_differences(at, start) & ((1U << size) - 1));
}

static bool match_branches(const json_shape *shape, json_scanner *scanner, batchrun_value *values,
                           size_t stride)
{
    batchrun_value *out = values + shape->slot_count * stride;
    for (size_t i = 0; i < shape->branch_count; i++) {
        const json_branch *const branch = &branches_of(shape)[i];
        const bool nests = branch->root != JSON_NO_FIELD &&
                           values[branch->root * stride].kind == BATCHRUN_VALUE_JSON;
        const batchrun_value *const root = nests ? &values[branch->root * stride] : values;
        const char *const found = nests ? json_path_find(scanner, branch->nested->rest,
                                                         (batchrun_slice){root->text, root->size})
                                        : NULL;
        if (!branch->nested->declared && branch->present != (found != NULL))
            return false;
        if (!branch->present)
            continue;
        if (found)
            json_scan_value(scanner, found, root->text + root->size, out);
        else
            *out = (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
        out += stride;
    }
    return true;
}

bool json_shape_match(const json_shape *shape, json_scanner *scanner, batchrun_slice record,
                      batchrun_value *values, size_t stride)
{
    const char *const text = shape->text.data;
    const char *const end = record.data + record.size;
    const char *at = record.data;
    const json_slot *slot = slots_of(shape);
    batchrun_value *out = values;
    for (size_t left = shape->slot_count; left; left--, slot++, out += stride)
        if (!starts_with(at, end, text + slot->lead, slot->lead_size) ||
            !(at = json_scan_value(scanner, at + slot->lead_size, end, out)))
            return false;
    return shape->tail_size && end - at == shape->tail_size &&
           starts_with(at, end, text + shape->tail, shape->tail_size) &&
           match_branches(shape, scanner, values, stride);
}

void json_shape_describe(const json_shape *shape, batchrun_field *fields,
                         batchrun_column_type *types)
{
    for (size_t i = 0; i < shape->slot_count; i++) {
        *fields = (batchrun_field){name_of(shape, i).data, fields->values, .hidden = false};
        fields++;
        *types++ = slots_of(shape)[i].type;
    }
    for (size_t i = 0; i < shape->branch_count; i++) {
        const json_branch *const branch = &branches_of(shape)[i];
        if (branch->present) {
            *fields = (batchrun_field){branch->nested->name, fields->values, .hidden = true};
            fields++;
            *types++ = branch->nested->type;
        }
    }
}

void json_shape_free(json_shape *shape)
{
    buffer_free(&shape->text);
    buffer_free(&shape->slots);
    buffer_free(&shape->branches);
}
