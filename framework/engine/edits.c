#include "engine/edits.h"

#include "base/text.h"
#include "engine/worker.h"

void edits_add_field(batchrun_context *context, const char *name, batchrun_column_type type)
{
    const stage *const at = (stage *)context;
    member *const part = at->part;
    arena *const pool = &step_of(context)->pool;
    if (at->component->kind == BATCHRUN_READER && !part->emitted.count)
        part->emitted.others = BATCHRUN_OTHERS_NONE;
    name = arena_text(pool, name);

    batchrun_column *const columns = ARENA_NEW(pool, batchrun_column, part->emitted.count + 1);
    size_t place = part->emitted.count;
    for (size_t i = 0; i < part->emitted.count; i++) {
        columns[i] = part->emitted.columns[i];
        place = strcmp(columns[i].name, name) == 0 ? i : place;
    }
    columns[place] = (batchrun_column){.name = name, .type = type};
    part->emitted.columns = columns;
    part->emitted.count += place == part->emitted.count;

    const char **const names = ARENA_NEW(pool, const char *, part->added.count + 1);
    for (size_t i = 0; i < part->added.count; i++)
        names[i] = part->added.items[i];
    names[part->added.count] = name;
    part->added = (batchrun_list){names, part->added.count + 1};
}

static void *zeroed(arena *scratch, size_t size)
{
    return memset(arena_bytes(scratch, size), 0, size);
}

batchrun_batch *edits_begin(batchrun_context *context, const batchrun_batch *batch)
{
    const batchrun_list added = ((stage *)context)->part->added;
    arena *const scratch = &worker_of(context)->scratch;
    batchrun_batch *const copy = arena_bytes(scratch, sizeof *copy);
    worker_adopt(context, BATCHRUN_STAMP_batch, copy, batch);
    copy->fates = copy->fates ?: zeroed(scratch, copy->count);
    copy->fields = arena_bytes(scratch, (copy->field_count + added.count) * sizeof *copy->fields);
    for (size_t i = 0; i < copy->field_count; i++)
        copy->fields[i] = batch->fields[i];
    for (size_t i = 0; i < added.count; i++) {
        size_t place = 0;
        while (place < copy->field_count && strcmp(copy->fields[place].name, added.items[i]) != 0)
            place++;
        if (place == copy->field_count)
            copy->fields[copy->field_count++] = (batchrun_field){
                added.items[i], zeroed(scratch, copy->count * sizeof(batchrun_value)), false};
        copy->fields[place].hidden = false;
    }
    return copy;
}

bool edits_is_utf8(batchrun_context *context, batchrun_slice text)
{
    return text_valid_utf8(step_of(context)->level, text) == text.size;
}
