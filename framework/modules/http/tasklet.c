/* Makes one HTTP request as a step or a hook. */
#include "components/tasklets/copy.h"
#include "components/writers/deliveries.h"
#include "modules/http/endpoint.h"
#include "modules/http/http.h"

#include <jansson.h>
#include <stdio.h>

typedef struct {
    endpoint target;
    const char *body, *output;
    batchrun_file *attempt; /* holds the reply's body so far, since an output only grows */
} tasklet_state;

static const batchrun_option options[] = {
    ENDPOINT_OPTIONS("POST if there is a body, and otherwise GET, if not set"),
    {"body", BATCHRUN_TEXT, offsetof(tasklet_state, body),
     .help = "The text to send; for a hook, the execution's status as JSON if not set"},
    {"output", BATCHRUN_PATH, offsetof(tasklet_state, output),
     .help = "A file for the reply's body, or - for standard output"},
    {0},
};

static bool only_reads(const endpoint *target)
{
    return !strcmp(target->method, "GET") || !strcmp(target->method, "HEAD");
}

static bool check(batchrun_context *context)
{
    const tasklet_state *const self = context->state;
    if (!endpoint_check(context, self->body || context->run->status ? "POST" : "GET"))
        return false;
    if (!only_reads(&self->target))
        context->host->declare_traits(context, BATCHRUN_TRAIT_ADDS);
    return true;
}

static const char *type_of(const char *body)
{
    json_t *const parsed = json_loads(body, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    const bool is_json = parsed;
    json_decref(parsed);
    return is_json ? "application/json" : "text/plain; charset=utf-8";
}

static bool keep_body(batchrun_context *context, batchrun_slice bytes)
{
    const tasklet_state *const self = context->state;
    return context->host->append(context, self->attempt, bytes.data, bytes.size);
}

static bool try_once(batchrun_context *context, const endpoint_message *message,
                     batchrun_file *output)
{
    tasklet_state *const self = context->state;
    if (!output)
        return endpoint_try(context, message);
    self->attempt = context->host->create_work_file(context);
    if (!self->attempt)
        return false;
    const bool ok = endpoint_try(context, message) && tasklet_copy(context, self->attempt, output);
    context->host->release(context, self->attempt);
    return ok;
}

static bool request(batchrun_context *context, batchrun_file *output)
{
    const tasklet_state *const self = context->state;
    const bool reads = only_reads(&self->target);
    const char *const text = self->body ?: reads ? NULL : context->run->status;
    const http_body body = {.data = text ?: "", .size = text ? strlen(text) : 0};
    const delivery keyed = delivery_of(context, 0, (batchrun_slice){body.data, body.size});
    const endpoint_message message = {
        .body = text || !reads ? &body : NULL,
        .type = text ? type_of(text) : NULL,
        .key = reads ? NULL : keyed.key,
        .take = output ? keep_body : NULL,
    };
    for (batchrun_tries tries = {0}; !try_once(context, &message, output);)
        if (!endpoint_again(context, &tries))
            return false;
    return true;
}

static bool call(batchrun_context *context, bool *finished)
{
    const tasklet_state *const self = context->state;
    batchrun_file *const output =
        self->output ? context->host->output(context, self->output) : NULL;
    if (self->output && !output)
        return false;
    *finished = request(context, output);
    char code[24];
    (void)snprintf(code, sizeof code, "%ld", self->target.client.reply.status);
    if (self->target.client.reply.status)
        context->host->set_result(context, "status_code", code, NULL);
    return *finished;
}

const batchrun_component http_tasklet = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_TASKLET,
    .type = "http",
    .help = "Makes one HTTP request",
    .version = 1,
    .options = options,
    .state_size = sizeof(tasklet_state),
    .check = check,
    .call = call,
    .close = endpoint_close,
};
