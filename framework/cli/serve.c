/* batchrun serve: the dashboard and the metrics.
 *
 * Each request opens the state for reading and closes it again. So the server holds no lock between
 * requests, and follows a state file that appears or is replaced. */
#include "cli/serve.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "cli/metrics.h"
#include "cli/signals.h"
#include "io/source.h"
#include "spec/scalar.h"
#include "spec/secret_file.h"

#include <stdlib.h>

#define USUAL_ADDRESS "127.0.0.1:8080"
#define TOKEN_VARIABLE "BATCHRUN_TOKEN"
#define TOKEN_HINT "set " TOKEN_VARIABLE " or --token-file; `openssl rand -hex 16` makes a token"

typedef struct {
    const invocation *call;
    const spec_file *file;  /* the last that had no mistakes */
    invocation *loaded;     /* what owns it, unless `call` does */
    source_version version; /* of the text that was last tried */
    bool tried, broken;
} dashboard;

static const struct {
    const char *path;
    json_t *(*show)(serve_request *request);
} views[] = {
    {"/api/jobs", serve_jobs},
    {"/api/job", serve_job},
    {"/api/execution", serve_execution},
    {"/api/queue", serve_queue},
};

static invocation *invocation_like(const dashboard *self)
{
    invocation *const call = memory_zeroed(1, sizeof *call);
    *call = (invocation){.given = self->call->given,
                         .here = self->call->here,
                         .file = self->file,
                         .found.pool = &call->pool};
    return call;
}

static void invocation_free(invocation *call)
{
    if (call)
        arena_free(&call->pool);
    free(call);
}

/* Mistakes go to standard error alone: they quote the file, which may hold what is not for all. */
static void follow_job_file(dashboard *self)
{
    const char *const path = self->call->file->shown;
    struct stat found;
    const bool exists = stat(path, &found) == 0;
    if (exists && !S_ISREG(found.st_mode))
        return;
    const source_version version = exists ? source_version_of(&found, 0) : (source_version){0};
    const bool changed = !self->tried || version.value != self->version.value;
    if (!changed && self->version.settled)
        return;
    self->version = version;
    self->tried = true;
    invocation *const fresh = invocation_like(self);
    self->broken =
        !spec_load(&fresh->pool, path, fresh->here, &command_registry, &fresh->file, &fresh->found);
    if (self->broken && changed)
        command_print_diagnostics(fresh);
    invocation_free(self->broken ? fresh : self->loaded);
    if (!self->broken) {
        self->loaded = fresh;
        self->file = fresh->file;
    }
}

json_t *serve_refuse(serve_request *request, web_status status, const char *message,
                     const char *hint)
{
    request->refusal = status;
    error_set(&request->err, ERROR_USAGE, "%s", message);
    error_hint(&request->err, "%s", hint);
    return NULL;
}

bool serve_number(serve_request *request, const char *name, int64_t *number)
{
    const char *const text = web_query_value(request->query, name);
    *number = 0;
    return !text || (scalar_parse_int(text, number) && *number > 0) ||
           serve_refuse(request, WEB_BAD_REQUEST,
                        arena_format(&request->call->pool, "%s is not a number above 0", name),
                        "check the address");
}

static json_t *show_view(serve_request *request, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (!strcmp(path, views[i].path))
            return views[i].show(request);
    return serve_refuse(request, WEB_NOT_FOUND, "there is no such page", "the dashboard is at /");
}

static web_answer answer_as_json(const dashboard *self, const serve_request *request, json_t *view)
{
    web_answer answer = {view ? WEB_OK : request->refusal, "application/json", {0}};
    if (!view)
        view = json_pack("{so so}", "error", json_from_text(request->err.message), "hint",
                         json_from_text(request->err.hint));
    json_object_set_new(view, "file", json_from_text(self->file->name));
    json_object_set_new(view, "file_broken", json_boolean(self->broken));
    json_object_set_new(view, "now",
                        json_string(calendar_format_instant(&request->call->pool, clock_wall())));
    char *const text = json_dumps(view, JSON_COMPACT);
    buffer_add(&answer.body, text, text ? strlen(text) : 0);
    free(text);
    json_decref(view);
    return answer;
}

static web_answer answer_request(const dashboard *self, serve_request *request, const char *path)
{
    if (!request->store)
        return answer_as_json(self, request, NULL);
    if (strcmp(path, "/metrics") != 0)
        return answer_as_json(self, request, show_view(request, path));
    web_answer answer = {WEB_OK, METRICS_TYPE, {0}};
    return metrics_write(request->call, request->store, &answer.body, &request->err)
               ? answer
               : answer_as_json(self, request, NULL);
}

static web_answer handle(void *context, const char *path, const web_query *query)
{
    dashboard *const self = context;
    follow_job_file(self);
    serve_request request = {
        .call = invocation_like(self), .query = query, .refusal = WEB_UNAVAILABLE};
    request.store = command_open_state(request.call, REPOSITORY_READ, &request.err);
    const web_answer answer = answer_request(self, &request, path);
    repository_close(request.store);
    invocation_free(request.call);
    return answer;
}

static bool find_token(invocation *call, const char **token, error *err)
{
    const char *const file = call->given.token_file;
    *token = file ? secret_file_read(&call->pool, path_absolute(&call->pool, call->here, file), err)
                  : getenv(TOKEN_VARIABLE);
    if (!*token && file) {
        err->class = ERROR_USAGE;
        return error_wrap(err, "--token-file");
    }
    if (!*token || (strlen(*token) >= WEB_SHORTEST_TOKEN && !strpbrk(*token, " \t\r\n")))
        return true;
    error_set(err, ERROR_USAGE, "the token in %s must be one word of at least %d characters",
              file ?: TOKEN_VARIABLE, WEB_SHORTEST_TOKEN);
    return error_hint(err, TOKEN_HINT);
}

static web_site *open_site(invocation *call, dashboard *self, error *err)
{
    const char *const address = call->given.listen ?: USUAL_ADDRESS;
    web_settings settings = {.hosts = call->given.allow_host, .handle = handle, .context = self};
    if (!web_address_parse(address, &settings.address)) {
        error_set(err, ERROR_USAGE, "--listen: \"%s\" is not an IP address with a port", address);
        error_hint(err, "write it as " USUAL_ADDRESS ", [::1]:8080 or 0.0.0.0:8080");
        return NULL;
    }
    if (!find_token(call, &settings.token, err))
        return NULL;
    web_site *const site = web_site_open(&settings, err);
    if (!site && !settings.token && !web_address_is_loopback(&settings.address))
        error_hint(err, TOKEN_HINT);
    return site;
}

static exit_code perform(invocation *call)
{
    dashboard self = {.call = call, .file = call->file};
    const atomic_int *const stop = signals_catch_stop();
    error err;
    web_site *const site = open_site(call, &self, &err);
    if (site && call->given.verbosity != VERBOSITY_QUIET)
        console_line("serving %s at http://%s/", call->file->shown,
                     web_address_text(&call->pool, web_site_address(site)));
    const bool served = site && web_site_run(site, stop, &err);
    web_site_close(site);
    invocation_free(self.loaded);
    return served ? EXIT_STOPPED : command_fail(&err);
}

const command serve_command = {
    .name = "serve",
    .operands = "FILE [--listen ADDRESS:PORT]",
    .help = "Serve a read-only dashboard, and metrics at /metrics",
    .perform = perform,
};
