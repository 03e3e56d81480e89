#include "components/readers/fixed/gather.h"

#include "components/json/encoder.h"
#include "components/records/value.h"

static fixed_cursor lines_of(const fixed_record *record)
{
    return (fixed_cursor){record->text.data, record->text.data + record->text.size, true};
}

/* A first or last line that is nothing but its prefix needs no layout. */
static bool is_bare(batchrun_slice line, const char *prefix)
{
    return fixed_starts_with(line, prefix) &&
           fixed_is_blank((batchrun_slice){line.data + strlen(prefix), line.size - strlen(prefix)});
}

static bool add_item(fixed_gatherer *self, const fixed_cutter *cutter, const fixed_layout *layout,
                     batchrun_slice line)
{
    batchrun_batch *const item = &self->item.batch;
    builder_reset(&self->item, layout->spellings.count);
    const batchrun_slice origin = {cutter->origin->text, cutter->origin->size};
    if (!fixed_cut(cutter, layout, line, builder_next(&self->item, origin), self->item.capacity))
        return false;
    item->count = 1;
    buffer_add(&self->list, "{", 1);
    for (size_t i = 0; i < item->field_count; i++) {
        item->fields[i].name = layout->columns[i].name;
        columns_convert(cutter->context, cutter->plan->rules, item, i, layout->columns[i].type);
        buffer_add(&self->list, ",", i > 0);
        json_encode_value(&layout->columns[i].key, &self->list);
        buffer_add(&self->list, ":", 1);
        json_encode_value(item->fields[i].values, &self->list);
    }
    buffer_add(&self->list, "}", 1);
    return item->fates[0] == BATCHRUN_KEPT;
}

static bool make_list(fixed_gatherer *self, const fixed_cutter *cutter, const fixed_layout *layout,
                      const fixed_record *record, batchrun_value *value)
{
    self->list.size = 0;
    buffer_add(&self->list, "[", 1);
    fixed_cursor lines = lines_of(record);
    for (batchrun_slice line; fixed_next_line(cutter->plan, &lines, &line);) {
        if (fixed_layout_of(cutter->plan, line) != layout)
            continue;
        buffer_add(&self->list, ",", self->list.size > 1);
        if (!add_item(self, cutter, layout, line))
            return false;
        if (self->list.size > FIXED_MOST_LIST_BYTES)
            return FIXED_REJECT(cutter, NULL, "column \"%s\": the list has more than %d bytes",
                                layout->name, FIXED_MOST_LIST_BYTES);
    }
    buffer_add(&self->list, "]", 1);
    char *const copy = cutter->context->host->scratch(cutter->context, self->list.size);
    *value = value_of_text(BATCHRUN_VALUE_JSON, memcpy(copy, self->list.data, self->list.size),
                           self->list.size);
    return true;
}

static bool cut_single_lines(fixed_gatherer *self, const fixed_cutter *cutter,
                             const fixed_record *record, batchrun_value *row, size_t stride)
{
    const fixed_plan *const plan = cutter->plan;
    char *const seen =
        memset(buffer_reserve(&self->seen, plan->layout_count), 0, plan->layout_count);
    fixed_cursor lines = lines_of(record);
    for (batchrun_slice line; fixed_next_line(plan, &lines, &line);) {
        const fixed_layout *const layout = fixed_layout_of(plan, line);
        if (!layout && !is_bare(line, plan->first_line) && !is_bare(line, plan->last_line))
            return fixed_reject_unknown(cutter, line);
        if (!layout || layout->repeats || !layout->spellings.count)
            continue;
        if (seen[layout - plan->layouts]++)
            return FIXED_REJECT(cutter, "if that is allowed, give the layout `repeats: true`",
                                "%s is the record's second line of layout \"%s\"",
                                value_quote(line).text, layout->name);
        if (!fixed_cut(cutter, layout, line, row, stride))
            return false;
    }
    return true;
}

bool fixed_gather(fixed_gatherer *self, const fixed_cutter *cutter, const fixed_record *record,
                  batchrun_value *row, size_t stride)
{
    const fixed_plan *const plan = cutter->plan;
    if (record->flaw == FIXED_LACKS_FIRST)
        return FIXED_REJECT(cutter, NULL, "%s is in no record: one starts with \"%s\"",
                            value_quote(record->text).text, plan->first_line);
    if (record->flaw == FIXED_LACKS_LAST)
        return FIXED_REJECT(cutter, NULL, "the record has no last line that starts with \"%s\"",
                            plan->last_line);
    if (!cut_single_lines(self, cutter, record, row, stride))
        return false;
    for (size_t i = 0; i < plan->layout_count; i++) {
        const fixed_layout *const layout = &plan->layouts[i];
        if (layout->repeats &&
            !make_list(self, cutter, layout, record, &row[layout->list_field * stride]))
            return false;
    }
    return true;
}

void fixed_gatherer_free(fixed_gatherer *self)
{
    buffer_free(&self->seen);
    buffer_free(&self->list);
    builder_free(&self->item);
}
