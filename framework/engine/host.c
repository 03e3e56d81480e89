#include "engine/host.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/progress.h"
#include "engine/tasks.h"
#include "engine/worker.h"
#include "io/decoder.h"

#include <inttypes.h>

static worker *worker_of(batchrun_context *context)
{
    return ((stage *)context)->owner;
}

static step *step_of(batchrun_context *context)
{
    return worker_of(context)->step;
}

static error *error_of(batchrun_context *context)
{
    return &worker_of(context)->err;
}

PRINTF_LIKE(4, 5)
static bool fail(batchrun_context *context, batchrun_error_class class, const char *hint,
                 const char *format, ...)
{
    static const error_class classes[] = {
        [BATCHRUN_FATAL] = ERROR_FATAL,
        [BATCHRUN_TRANSIENT] = ERROR_TRANSIENT,
        [BATCHRUN_STOPPED] = ERROR_STOPPED,
        [BATCHRUN_BAD_OPTION] = ERROR_USAGE,
    };
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error_of(context), classes[class], format, arguments);
    va_end(arguments);
    return error_hint(error_of(context), "%s", hint ? hint : "");
}

static void name_place(error *err, const batchrun_chunk *chunk, const char *at)
{
    const uintptr_t into = (uintptr_t)at - (uintptr_t)chunk->text.data;
    if (into > chunk->text.size) {
        error_wrap(err, "%s", chunk->file);
        return;
    }
    const size_t lines = text_count_line_feeds(CPU_PORTABLE, (batchrun_slice){at - into, into});
    error_wrap(err, "%s:%" PRIu64 ": byte %" PRIu64, chunk->file, chunk->first_line + lines,
               chunk->offset + into);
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
        name_place(&self->err, self->chunk, at);
    return error_hint(&self->err, "%s", hint ? hint : "");
}

static void need_memory(batchrun_context *context, size_t shared, size_t per_worker)
{
    step_of(context)->shared_need += shared;
    step_of(context)->worker_need += per_worker;
}

static size_t spare_memory(batchrun_context *context)
{
    return step_of(context)->spare_memory;
}

static bool read_input(batchrun_context *context, const batchrun_input *request)
{
    step_of(context)->reads_bytes = true;
    step_of(context)->in.settings.request = *request;
    return encoding_check(request->encoding, error_of(context));
}

static bool emit(batchrun_context *context, batchrun_batch *batch)
{
    stage *const from = (stage *)context;
    stage *const to = from + 1;
    if (from->component->kind == BATCHRUN_READER)
        from->owner->counters.read += batch->count;
    if (to->component->kind == BATCHRUN_WRITER)
        from->owner->counters.written += batch->count;
    return (!batch->count && !batch->span.size) ||
           worker_outcome(to, to->component->process(&to->context, batch));
}

static void save(batchrun_context *context, const void *data, size_t size)
{
    buffer_add(worker_of(context)->saving, data, size);
}

static batchrun_file *output(batchrun_context *context, const char *path)
{
    return ledger_output(&step_of(context)->files, path, error_of(context));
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
    return tracked_file_append(file, data, size, error_of(context));
}

static bool read_at(batchrun_context *context, batchrun_file *file, void *data, size_t size,
                    uint64_t offset)
{
    return tracked_file_read(file, data, size, offset, error_of(context));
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

const batchrun_host engine_host = {
    .size = sizeof engine_host,
    .fail = fail,
    .fail_at = fail_at,
    .need_memory = need_memory,
    .spare_memory = spare_memory,
    .read_input = read_input,
    .emit = emit,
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
};
