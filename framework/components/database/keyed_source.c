#include "components/database/keyed_source.h"

#include "base/memory.h"
#include "base/pack.h"
#include "components/records/value.h"

#include <inttypes.h>
#include <xxhash.h>

enum { BATCH_ROWS = 1024, BATCH_VALUES = 16384 };

static bool check_query(batchrun_context *context, sql_splitter *next_statement,
                        const source_options *source)
{
    const char *cursor = source->query;
    sql_statement next;
    if (!next_statement(&cursor, &next) || next_statement(&cursor, &next))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "run the others in an earlier sql step",
                                   "the query must be a single SELECT");
    return source->key.count ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "name the columns to order its rows by, as in key: id",
                               "a query needs a key");
}

bool source_check(batchrun_context *context, sql_dialect dialect, sql_splitter *next_statement,
                  const source_options *source)
{
    const batchrun_host *const host = context->host;
    if (!source->query == !source->table)
        return host->fail(context, BATCHRUN_BAD_OPTION,
                          "name a table to read whole, or give a SELECT",
                          "exactly one of table and query is needed");
    host->need_memory(context, 12 * MIB, 4 * MIB);
    host->declare_schema(context, &(batchrun_schema){.others = BATCHRUN_OTHERS_TYPED});
    if (source->incremental)
        host->declare_traits(context, BATCHRUN_TRAIT_INCREMENTAL);
    return !source->query || (script_check_parameters(context, dialect, source->query) &&
                              check_query(context, next_statement, source));
}

const char *source_key_label(arena *pool, batchrun_list key)
{
    const char *label = "";
    for (size_t i = 0; i < key.count; i++)
        label = arena_format(pool, "%s%s%s", label, key.items[i], i + 1 < key.count ? ", " : " = ");
    return label;
}

/* The parameters may be secrets, so the scope is a digest. */
const char *source_scope(batchrun_context *context, arena *pool, sql_dialect dialect,
                         const source_options *source, const char *const *facts)
{
    buffer packed = {0};
    for (; *facts; facts++)
        pack_text(&packed, *facts);
    batchrun_slice name;
    for (const char *cursor = source->query ?: ""; sql_next_parameter(dialect, &cursor, &name);) {
        batchrun_value value = {0};
        value_spelling room;
        context->host->parameter(context, arena_copy(pool, name.data + 1, name.size - 1), &value);
        pack_number(&packed, value.kind);
        pack_bytes(&packed, value_text(&value, &room));
    }
    const XXH128_hash_t digest = XXH3_128bits(packed.data, packed.size);
    buffer_free(&packed);
    return arena_format(pool, "%s %016" PRIx64 "%016" PRIx64,
                        dialect == DIALECT_SQLITE ? "sqlite" : "postgres", digest.high64,
                        digest.low64);
}

void source_save_range(batchrun_context *context, const buffer *after, const buffer *last)
{
    buffer packed = {0};
    pack_bytes(&packed, buffer_slice(after));
    pack_bytes(&packed, buffer_slice(last));
    context->host->save(context, packed.data, packed.size);
    buffer_free(&packed);
}

bool source_open_range(batchrun_context *context, const source_options *source, const char *scope,
                       batchrun_slice saved, buffer *after, buffer *last)
{
    unpacker in = {.rest = saved};
    const batchrun_slice saved_after = unpack_bytes(&in), saved_last = unpack_bytes(&in);
    const char *mark = NULL;
    after->size = last->size = 0;
    buffer_add(after, saved_after.data, saved_after.size);
    buffer_add(last, saved_last.data, saved_last.size);
    if (!saved.size && source->incremental && !context->host->carried_result(context, scope, &mark))
        return false;
    if (mark)
        buffer_add(after, mark, strlen(mark) + 1);
    return true;
}

bool source_drop_mark(batchrun_context *context, buffer *after, const buffer *last)
{
    if (!context->run->forced)
        return context->host->fail(
            context, BATCHRUN_FATAL,
            "if the table was made anew, add --fresh --force to read it from its first row; if "
            "only its newest rows were deleted, this ends once a key passes the mark",
            "the greatest key is %.200s, but earlier runs have read up to the mark %.200s, so no "
            "row counts as new",
            last->data, after->data);
    after->size = 0;
    return true;
}

void source_leave_mark(batchrun_context *context, const source_options *source, const char *scope,
                       const buffer *after)
{
    if (source->incremental && after->size)
        context->host->set_result(context, "mark", after->data, scope);
}

bool source_emit(batchrun_context *context, batchrun_list names, size_t rows, source_filler *fill)
{
    const size_t width = names.count;
    const size_t most = size_min(BATCH_ROWS, BATCH_VALUES / width);
    batchrun_field *const fields = context->host->scratch(context, width * sizeof *fields);
    uint8_t *const fates = context->host->scratch(context, most);
    for (size_t i = 0; i < width; i++)
        fields[i] = (batchrun_field){
            .name = names.items[i],
            .values = context->host->scratch(context, most * sizeof(batchrun_value))};
    for (size_t first = 0; first == 0 || first < rows; first += most) {
        batchrun_batch batch = {size_min(most, rows - first), width, fields, .fates = fates};
        memset(fates, BATCHRUN_KEPT, batch.count);
        fill(context, &batch, first);
        if (!context->host->emit(context, &batch))
            return false;
    }
    return true;
}

const batchrun_origin *source_origins(batchrun_context *context, const char *label,
                                      source_key_speller *spell, size_t first, size_t count)
{
    batchrun_origin *const origins = context->host->scratch(context, count * sizeof *origins);
    const size_t label_size = strlen(label);
    buffer texts = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t start = texts.size;
        buffer_add(&texts, label, label_size);
        spell(context, first + i, &texts);
        origins[i] = (batchrun_origin){NULL, (uint32_t)(texts.size - start), (uint32_t)(first + i)};
    }
    char *const kept = context->host->scratch(context, texts.size);
    if (texts.size)
        memcpy(kept, texts.data, texts.size);
    for (size_t i = 0, at = 0; i < count; at += origins[i++].size)
        origins[i].text = kept + at;
    buffer_free(&texts);
    return origins;
}

bool source_refuse_ties(batchrun_context *context, const char *place, const char *key)
{
    return context->host->fail(context, BATCHRUN_FATAL,
                               "add a column to `key` that tells them apart, as in key: [day, id]",
                               "%s: more than 7 MiB of rows have the key %.200s", place, key);
}

bool source_refuse_new_columns(batchrun_context *context, const char *place)
{
    return context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                               "%s: the columns changed while they were being read", place);
}
