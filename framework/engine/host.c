#include "engine/host.h"

#include "base/clock.h"
#include "base/url.h"
#include "engine/declarations.h"
#include "engine/edits.h"
#include "engine/progress.h"
#include "engine/rejects.h"
#include "engine/relay.h"
#include "engine/results.h"
#include "engine/retry.h"
#include "engine/tasks.h"
#include "engine/worker.h"
#include "io/child.h"
#include "io/paths.h"

#include <inttypes.h>

PRINTF_LIKE(4, 5)
static bool fail(batchrun_context *context, batchrun_error_class class, const char *hint,
                 const char *format, ...)
{
    static const error_class classes[] = {
        [BATCHRUN_FATAL] = ERROR_FATAL,     [BATCHRUN_TRANSIENT] = ERROR_TRANSIENT,
        [BATCHRUN_STOPPED] = ERROR_STOPPED, [BATCHRUN_BAD_OPTION] = ERROR_USAGE,
        [BATCHRUN_UNDONE] = ERROR_UNDONE,
    };
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error_of(context), classes[class], format, arguments);
    va_end(arguments);
    return error_hint(error_of(context), "%s", hint ? hint : "");
}

static void name_place(worker *self, const char *at)
{
    const batchrun_chunk *const chunk = self->chunk;
    const uint64_t line = worker_line(self, at);
    if (line)
        error_wrap(&self->err, "%s:%" PRIu64 ": byte %" PRIu64, chunk->file, line,
                   chunk->offset + (uint64_t)(at - chunk->text.data));
    else
        error_wrap(&self->err, "%s", chunk->file);
}

PRINTF_LIKE(4, 5)
static bool fail_at(batchrun_context *context, const char *at, const char *hint, const char *format,
                    ...)
{
    worker *const self = worker_of(context);
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&self->err, ERROR_FATAL, format, arguments);
    va_end(arguments);
    if (self->chunk)
        name_place(self, at);
    return error_hint(&self->err, "%s", hint ? hint : "");
}

static size_t spare_memory(batchrun_context *context)
{
    return step_of(context)->spare_memory - step_of(context)->window_memory;
}

static void save(batchrun_context *context, const void *data, size_t size)
{
    buffer_add(worker_of(context)->saving, data, size);
}

static batchrun_file *output(batchrun_context *context, const char *path)
{
    step *const self = step_of(context);
    if (self->spool && step_is_tasklet(self))
        return self->spool;
    if (*path != '/' && strcmp(path, "-") != 0 && !url_is(path)) {
        context->host->fail(context, BATCHRUN_FATAL,
                            "take it from an option of the type BATCHRUN_PATH",
                            "the output \"%s\" is not an absolute path", path);
        return NULL;
    }
    batchrun_file *const file = ledger_output(&self->files, path, error_of(context));
    if (file && file->role == FILE_STAGED)
        file->may_lag = self->writes_behind;
    return file;
}

static void count_lines_by(batchrun_context *context, char line_end)
{
    step_of(context)->in.line_end = line_end;
}

static batchrun_file *create_work_file(batchrun_context *context)
{
    return ledger_create_work_file(&step_of(context)->files, error_of(context));
}

static batchrun_file *work_file(batchrun_context *context, size_t index)
{
    return ledger_work_file(&step_of(context)->files, index);
}

static uint64_t file_id(const batchrun_file *file)
{
    return file->id;
}

static uint64_t file_size(const batchrun_file *file)
{
    return file->mark.size;
}

static bool append(batchrun_context *context, batchrun_file *file, const void *data, size_t size)
{
    return compressor_append(file, data, size, error_of(context));
}

static bool read_at(batchrun_context *context, batchrun_file *file, void *data, size_t size,
                    uint64_t offset)
{
    return ledger_read(&step_of(context)->files, file, data, size, offset, error_of(context));
}

static void release(batchrun_context *context, batchrun_file *file)
{
    ledger_release(&step_of(context)->files, file);
}

static bool parallel(batchrun_context *context, size_t count, batchrun_task *task, void *argument)
{
    return tasks_run(step_of(context), count, task, argument, error_of(context));
}

static bool checkpoint_due(batchrun_context *context)
{
    const step *const self = step_of(context);
    return *self->run->stop || clock_steady() >= self->checkpoint_due;
}

static void count(batchrun_context *context, uint64_t read, uint64_t written)
{
    step_of(context)->counters.read += read;
    step_of(context)->counters.written += written;
}

static void progress(batchrun_context *context, uint64_t bytes_done, uint64_t bytes_total)
{
    progress_move(step_of(context), bytes_done, bytes_total);
}

static void *scratch(batchrun_context *context, size_t size)
{
    worker_of(context)->scratch_size += size;
    return arena_bytes(&worker_of(context)->scratch, size);
}

static void count_filtered(batchrun_context *context, uint64_t records)
{
    worker_of(context)->counters.filtered += records;
}

static const char *source_file(batchrun_context *context)
{
    const batchrun_chunk *const chunk = worker_of(context)->chunk;
    return chunk ? chunk->file : "";
}

static uint64_t source_line(batchrun_context *context, const batchrun_origin *origin)
{
    return origin ? worker_line(worker_of(context), origin->text) : 0;
}

static void await_turn(batchrun_context *context)
{
    const worker *const self = worker_of(context);
    if (self->writing)
        turnstile_enter(self->writing, self->ticket);
}

static bool stopping(batchrun_context *context)
{
    const step *const self = step_of(context);
    const atomic_int *const stop = self->run->stop;
    return (stop && *stop) || (((stage *)context)->component->await && self->failing);
}

static void request_checkpoint(batchrun_context *context)
{
    worker_of(context)->wants_checkpoint = true;
}

static void rest(batchrun_context *context)
{
    worker_of(context)->rests = true;
}

static bool hold_lock(batchrun_context *context, const char *digits)
{
    const execution *const run = step_of(context)->run;
    return repository_hold_name(run->store, &run->held, digits, error_of(context));
}

static bool end_output(batchrun_context *context, batchrun_file *file)
{
    return ledger_end_output(&step_of(context)->files, file, error_of(context));
}

static void withdraw_output(batchrun_context *context, const char *path)
{
    ledger_withdraw(&step_of(context)->files, path);
}

static bool run_whole_program(batchrun_context *context, const batchrun_program *program,
                              batchrun_program_end *end)
{
    step *const self = step_of(context);
    const execution *const run = self->run;
    /* The programs of a chunk step run side by side, and their words would be jumbled. */
    const child_settings settings = {run->children,
                                     run->stop,
                                     context,
                                     step_is_tasklet(self) ? run->listener.program_printed : NULL,
                                     run->listener.context,
                                     &self->largest_program};
    if (run->children)
        return child_run(&settings, program, end, error_of(context));
    supervisor own = supervisor_for(-1);
    const bool ran = child_run(&(child_settings){&own, run->stop, context, NULL, NULL, NULL},
                               program, end, error_of(context));
    supervisor_end(&own);
    return ran;
}

static bool run_program(batchrun_context *context, const batchrun_program *program,
                        batchrun_program_end *end)
{
    const plugin_file *const plugin = worker_plugin(context);
    batchrun_program whole;
    batchrun_program_end ended = {0};
    worker_adopt(context, BATCHRUN_STAMP_program, &whole, program);
    const bool ran = run_whole_program(context, &whole, &ended);
    memcpy(end, &ended, plugin ? plugin->sizes[BATCHRUN_STAMP_program_end] : sizeof ended);
    return ran;
}

static bool visit_files(batchrun_context *context, const char *pattern,
                        batchrun_file_visitor *visit, void *argument)
{
    arena pool = {0};
    path_listing found;
    error failure;
    bool ok = paths_expand(&pool, (batchrun_list){&pattern, 1},
                           step_of(context)->in.settings.protected, NULL, &found, &failure) ||
              found.missing;
    if (!ok)
        *error_of(context) = failure;
    for (size_t i = 0; ok && i < found.files.count; i++)
        ok = visit(context, argument, found.files.items[i]);
    arena_free(&pool);
    return ok;
}

static void notice(batchrun_context *context, const char *text)
{
    const batchrun_run *const run = context->run;
    progress_notice(step_of(context)->run, run->step, "%s/%s: %s", run->job, run->step, text);
}

const batchrun_host engine_host = {
    .size = sizeof engine_host,
    .fail = fail,
    .fail_at = fail_at,
    .need_memory = declare_memory,
    .need_library = declare_library,
    .spare_memory = spare_memory,
    .read_input = declare_input,
    .emit = relay_batch,
    .save = save,
    .output = output,
    .create_work_file = create_work_file,
    .work_file = work_file,
    .file_id = file_id,
    .file_size = file_size,
    .append = append,
    .read_at = read_at,
    .release = release,
    .parallel = parallel,
    .checkpoint_due = checkpoint_due,
    .count = count,
    .progress = progress,
    .allocate = declare_allocation,
    .share = declare_shared,
    .scratch = scratch,
    .parameter = declare_parameter,
    .declare_schema = declare_schema,
    .want_field = declare_wanted_field,
    .wanted_fields = declared_wanted_fields,
    .declare_traits = declare_traits,
    .prefer_chunk_size = declare_chunk_size,
    .reject = rejects_report,
    .count_filtered = count_filtered,
    .source_file = source_file,
    .source_line = source_line,
    .await_turn = await_turn,
    .stopping = stopping,
    .end_output = end_output,
    .withdraw_output = withdraw_output,
    .set_result = results_set,
    .carried_result = results_carried,
    .run_program = run_program,
    .visit_files = visit_files,
    .request_checkpoint = request_checkpoint,
    .rest = rest,
    .reject_for_good = rejects_report_for_good,
    .hold_lock = hold_lock,
    .try_again = retry_request,
    .count_lines_by = count_lines_by,
    .add_field = edits_add_field,
    .edit = edits_begin,
    .is_utf8 = edits_is_utf8,
    .may_hold = worker_may_hold,
    .notice = notice,
};
