#include "engine/declarations.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/url.h"
#include "engine/worker.h"
#include "io/decoder.h"
#include "spec/scalar.h"

struct shared_piece {
    struct shared_piece *next;
    const char *key;
    void *memory;
};

void declare_memory(batchrun_context *context, size_t shared, size_t per_worker)
{
    step_of(context)->shared_need += shared;
    step_of(context)->worker_need += per_worker;
}

void declare_library(batchrun_context *context, size_t size)
{
    step *const self = step_of(context);
    self->shared_need += size;
    self->library_need = size_max(self->library_need, size);
}

static bool declare_urls(step *self, const batchrun_input *request, error *err)
{
    remote_settings *const remote = &self->in.settings.remote;
    remote->connections = request->connections ?: remote->connections;
    remote->timeout = request->timeout ?: remote->timeout;
    for (size_t i = 0; i < request->paths.count; i++)
        if (url_is(request->paths.items[i]) &&
            !remote_source_of(remote, request->paths.items[i], err))
            return false;
    return true;
}

bool declare_input(batchrun_context *context, const batchrun_input *request)
{
    if (worker_plugin(context) && !((stage *)context)->component->frame)
        return error_set(error_of(context), ERROR_USAGE, "%s calls read_input, but has no frame",
                         ((stage *)context)->component->type);
    step_of(context)->reads_bytes = true;
    worker_adopt(context, BATCHRUN_STAMP_input, &step_of(context)->in.settings.request, request);
    request = &step_of(context)->in.settings.request;
    return declare_urls(step_of(context), request, error_of(context)) &&
           encoding_check(request->encoding, error_of(context));
}

void *declare_allocation(batchrun_context *context, size_t size)
{
    return arena_array(&step_of(context)->pool, 1, size);
}

void *declare_shared(batchrun_context *context, const char *key, size_t size)
{
    step *const self = step_of(context);
    for (const struct shared_piece *piece = self->shared; piece; piece = piece->next)
        if (!strcmp(piece->key, key))
            return piece->memory;
    struct shared_piece *const added = ARENA_NEW(&self->pool, struct shared_piece, 1);
    *added = (struct shared_piece){self->shared, arena_text(&self->pool, key),
                                   declare_allocation(context, size)};
    self->shared = added;
    return added->memory;
}

batchrun_value parameter_value(const param_spec *param, const char *text)
{
    const batchrun_type type = param->type;
    batchrun_value value = {.kind = BATCHRUN_VALUE_INTEGER};
    bool truth = false;
    if (!text || (!*text && (type != BATCHRUN_TEXT || param->date)))
        return (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
    if (type == BATCHRUN_BOOL && scalar_parse_bool(text, &truth))
        return (batchrun_value){.integer = truth, .kind = BATCHRUN_VALUE_BOOL};
    if ((type == BATCHRUN_INT && scalar_parse_int(text, &value.integer)) ||
        (type == BATCHRUN_SIZE && scalar_parse_size(text, &value.integer)))
        return value;
    return (batchrun_value){
        .text = text, .size = (uint32_t)strlen(text), .kind = BATCHRUN_VALUE_TEXT};
}

bool declare_parameter(batchrun_context *context, const char *name, batchrun_value *value)
{
    step *const self = step_of(context);
    const job_spec *const job = self->run->job;
    for (size_t i = 0; i < job->param_count; i++) {
        const char *const text = self->run->scope.params[i];
        if (strcmp(job->params[i].name, name) != 0)
            continue;
        if (text && !job->params[i].secret && !self->worker_count) /* still in check */
            self->plan.definition =
                digest_text(digest_text(self->plan.definition, name), url_shown(&self->pool, text));
        *value = parameter_value(&job->params[i], text);
        return true;
    }
    return false;
}

void declare_schema(batchrun_context *context, const batchrun_schema *schema)
{
    batchrun_schema whole;
    worker_adopt(context, BATCHRUN_STAMP_schema, &whole, schema);
    schema = &whole;
    arena *const pool = &step_of(context)->pool;
    batchrun_column *const columns = ARENA_NEW(pool, batchrun_column, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        columns[i] = schema->columns[i];
        columns[i].name = arena_text(pool, columns[i].name);
    }
    batchrun_slice delimiter = schema->delimiter;
    if (delimiter.size)
        delimiter.data = arena_copy(pool, delimiter.data, delimiter.size);
    ((stage *)context)->part->emitted =
        (batchrun_schema){columns, schema->count, schema->others, delimiter};
}

batchrun_list declared_wanted_fields(batchrun_context *context)
{
    const buffer *const wanted = &step_of(context)->wanted;
    return (batchrun_list){(const char *const *)wanted->data, wanted->size / sizeof(char *)};
}

void declare_wanted_field(batchrun_context *context, const char *name)
{
    step *const self = step_of(context);
    const batchrun_list wanted = declared_wanted_fields(context);
    for (size_t i = 0; i < wanted.count; i++)
        if (!strcmp(wanted.items[i], name))
            return;
    const char *const copy = arena_text(&self->pool, name);
    buffer_add(&self->wanted, (const void *)&copy, sizeof copy);
}

void declare_traits(batchrun_context *context, unsigned traits)
{
    ((stage *)context)->part->traits |= traits;
}

void declare_chunk_size(batchrun_context *context, size_t size)
{
    step *const self = step_of(context);
    if (!self->chunk_size_stands)
        self->chunk_size = size_max(self->chunk_size, size);
    self->chunk_size_stands |= size && ((stage *)context)->component->kind == BATCHRUN_READER;
}
