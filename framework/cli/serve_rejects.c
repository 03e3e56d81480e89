/* The start of a rejects file. Its path is the one that the step recorded, never one from a
 * request, and only lines that are rejects are shown, whatever the file has become since. */
#include "cli/serve.h"

#include "base/clock.h"
#include "base/memory.h"
#include "io/decompressor.h"
#include "spec/secrets.h"

enum { MOST_REJECTS = 20, LONGEST_EXCERPT = 1000 };
#define MOST_BYTES (256 * KIB)
#define LARGEST_WINDOW (8 * MIB)

const param_values *serve_known_secrets(invocation *call)
{
    param_values *const all = ARENA_NEW(&call->pool, param_values, call->file->job_count);
    for (size_t i = 0; i < call->file->job_count; i++) {
        const job_spec *const job = &call->file->jobs[i];
        for (size_t j = 0; !all[i] && j < job->param_count; j++)
            if (job->params[j].secret)
                spec_resolve_params(&call->pool, job, (batchrun_list){0}, command_origin(call),
                                    &all[i], &(diagnostics){.pool = &call->pool});
    }
    return all;
}

/* Secrets are hidden before the cut, which could otherwise leave the start of one. */
json_t *serve_excerpt(invocation *call, const param_values *secrets, batchrun_slice data)
{
    const size_t size = size_min(data.size, MOST_BYTES);
    char *const copy = arena_copy(&call->pool, data.data, size);
    for (char *nul = copy; (nul = memchr(nul, '\0', size - (size_t)(nul - copy)));)
        *nul = ' ';
    const char *text = copy;
    for (size_t i = 0; i < call->file->job_count; i++)
        text = secrets_hide(&call->pool, &call->file->jobs[i], secrets[i], text);
    return json_from_text(strlen(text) <= LONGEST_EXCERPT
                              ? text
                              : arena_format(&call->pool, "%.*s...", LONGEST_EXCERPT, text));
}

static bool read_start(const char *path, buffer *start, error *err)
{
    byte_source *const raw = source_open_file(path, NULL, err);
    byte_source *const source = raw ? decompressor_open(raw, LARGEST_WINDOW, err) : NULL;
    bool ok = source != NULL;
    for (source_bytes got = {0}; ok && !got.ended && start->size < MOST_BYTES;) {
        const size_t room = MOST_BYTES - start->size;
        ok = source_read(source, buffer_reserve(start, room), room, start->size, &got, err);
        start->size += ok ? got.size : 0;
    }
    if (source != raw)
        source_close(source);
    source_close(raw);
    return ok;
}

static void add_record(invocation *call, const param_values *secrets, batchrun_slice line,
                       json_t *records)
{
    json_t *const parsed = json_loadb(line.data, line.size, JSON_ALLOW_NUL, NULL);
    json_t *number = NULL;
    batchrun_slice file = {0};
    batchrun_slice reason = {0};
    batchrun_slice hint = {0};
    batchrun_slice raw = {0};
    if (!json_unpack(parsed, "{so ss%}", "line", &number, "reason", &reason.data, &reason.size)) {
        (void)json_unpack(parsed, "{ss%}", "file", &file.data, &file.size);
        (void)json_unpack(parsed, "{ss%}", "hint", &hint.data, &hint.size);
        (void)json_unpack(parsed, "{ss%}", "raw", &raw.data, &raw.size);
        json_array_append_new(records, json_pack("{so sI so so so}", "file",
                                                 serve_excerpt(call, secrets, file), "line",
                                                 json_integer_value(number), "reason",
                                                 serve_excerpt(call, secrets, reason), "hint",
                                                 serve_excerpt(call, secrets, hint), "raw",
                                                 serve_excerpt(call, secrets, raw)));
    }
    json_decref(parsed);
}

static void add_records(invocation *call, batchrun_slice rest, json_t *records)
{
    const param_values *const secrets = serve_known_secrets(call);
    for (size_t i = 0; i < MOST_REJECTS && rest.size; i++) {
        const char *const end = memchr(rest.data, '\n', rest.size);
        if (!end)
            return;
        const size_t size = (size_t)(end + 1 - rest.data);
        add_record(call, secrets, (batchrun_slice){rest.data, size}, records);
        rest = (batchrun_slice){end + 1, rest.size - size};
    }
}

/* Returns what the reader should know about the records, or NULL. */
static const char *read_records(invocation *call, const execution_report *report,
                                const step_report *step, json_t *records)
{
    if (step->status != STATUS_COMPLETED && (step->status != STATUS_FAILED || !step->ended))
        return "The rejects are published when the step ends.";
    struct stat found;
    if (stat(step->details.rejects, &found) != 0 || !S_ISREG(found.st_mode))
        return "The rejects file is missing, or is not a regular file.";
    const int64_t changed = found.st_mtim.tv_sec * SECOND + found.st_mtim.tv_nsec;
    if (!step->counters.skipped && changed < report->started - SECOND)
        return NULL; /* it failed without a bad record, and the file is an earlier run's */
    buffer start = {0};
    error err;
    const bool read = read_start(step->details.rejects, &start, &err);
    add_records(call, buffer_slice(&start), records);
    buffer_free(&start);
    if (!read)
        return arena_text(&call->pool, err.message);
    if (report->ended && changed > report->ended)
        return "The file has changed since this execution, so it may hold a later run's rejects.";
    return json_array_size(records) ? NULL
                                    : "The file does not start with rejects short enough to show.";
}

json_t *serve_rejects(invocation *call, const execution_report *report, const step_report *step)
{
    json_t *const records = json_array();
    const char *const note = read_records(call, report, step, records);
    return json_pack("{so so so}", "path", json_from_text(step->details.rejects), "note",
                     json_from_text(note), "records", records);
}
