#include "support/sort_host.h"

#include "base/buffer.h"
#include "wordsort/wordsort.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_WORKERS 4
#define MOST_FILES 1024

struct batchrun_file {
    buffer bytes;
    uint64_t id;
    bool released, read_only;
};

typedef struct {
    batchrun_host table; /* first, so that a context leads here */
    sort_setup setup;
    sort_result result;
    batchrun_file output, files[MOST_FILES];
    size_t file_count;
    buffer saved;
    atomic_uint_least64_t file_calls;
    atomic_flag failed;
    char error[256];
} sort_host;

static sort_host *host_of(const batchrun_context *context)
{
    return (sort_host *)(uintptr_t)context->host;
}

static PRINTF_LIKE(2, 0) void describe(sort_host *host, const char *format, va_list arguments)
{
    if (!atomic_flag_test_and_set(&host->failed))
        (void)vsnprintf(host->error, sizeof host->error, format, arguments);
}

static PRINTF_LIKE(4, 5) bool report(batchrun_context *context, batchrun_error_class class,
                                     const char *hint, const char *format, ...)
{
    (void)class, (void)hint;
    va_list arguments;
    va_start(arguments, format);
    describe(host_of(context), format, arguments);
    va_end(arguments);
    return false;
}

static PRINTF_LIKE(4, 5) bool report_at(batchrun_context *context, const char *at, const char *hint,
                                        const char *format, ...)
{
    (void)at, (void)hint;
    va_list arguments;
    va_start(arguments, format);
    describe(host_of(context), format, arguments);
    va_end(arguments);
    return false;
}

static bool require(batchrun_context *context, bool condition, const char *otherwise)
{
    return condition || report(context, BATCHRUN_FATAL, NULL, "%s", otherwise);
}

static size_t spare_memory(batchrun_context *context)
{
    return host_of(context)->setup.spare;
}

static void save(batchrun_context *context, const void *data, size_t size)
{
    buffer_add(&host_of(context)->saved, data, size);
}

static batchrun_file *output(batchrun_context *context, const char *path)
{
    (void)path;
    return &host_of(context)->output;
}

static batchrun_file *create_work_file(batchrun_context *context)
{
    sort_host *const host = host_of(context);
    if (!require(context, host->file_count < MOST_FILES, "too many files"))
        return NULL;
    host->files[host->file_count].id = 100 + host->file_count;
    return &host->files[host->file_count++];
}

static batchrun_file *work_file(batchrun_context *context, size_t index)
{
    sort_host *const host = host_of(context);
    for (size_t i = 0; i < host->file_count; i++)
        if (!host->files[i].released && index-- == 0)
            return &host->files[i];
    return NULL;
}

static uint64_t file_id(const batchrun_file *file)
{
    return file->id;
}

static uint64_t file_size(const batchrun_file *file)
{
    return file->bytes.size;
}

static bool may_use(batchrun_context *context, const batchrun_file *file)
{
    sort_host *const host = host_of(context);
    return require(context, ++host->file_calls != host->setup.failing_call, "the disk failed") &&
           require(context, !file->released, "a released file was used");
}

static bool append(batchrun_context *context, batchrun_file *file, const void *data, size_t size)
{
    if (!may_use(context, file) || !require(context, !file->read_only, "an old file was written"))
        return false;
    buffer_add(&file->bytes, data, size);
    return true;
}

static bool read_at(batchrun_context *context, batchrun_file *file, void *data, size_t size,
                    uint64_t offset)
{
    if (!may_use(context, file) ||
        !require(context, offset + size <= file->bytes.size, "a read passed the end"))
        return false;
    memcpy(data, file->bytes.data + offset, size);
    return true;
}

static void release(batchrun_context *context, batchrun_file *file)
{
    (void)context;
    file->released = true;
}

typedef struct {
    batchrun_context context;
    batchrun_task *task;
    void *argument;
    size_t count;
    atomic_size_t *next;
    bool failed;
    pthread_t thread;
} task_runner;

static void *run_tasks(void *argument)
{
    task_runner *const self = argument;
    for (size_t index; (index = (*self->next)++) < self->count;)
        self->failed |= !self->task(&self->context, self->argument, index);
    return NULL;
}

static bool parallel(batchrun_context *context, size_t count, batchrun_task *task, void *argument)
{
    task_runner runners[MOST_WORKERS];
    atomic_size_t next = 0;
    const unsigned workers = context->workers;
    for (unsigned i = 0; i < workers; i++) {
        runners[i] = (task_runner){*context, task, argument, count, .next = &next};
        runners[i].context.worker_index = i;
        if (i)
            assert_int_equal(pthread_create(&runners[i].thread, NULL, run_tasks, &runners[i]), 0);
    }
    run_tasks(runners);
    bool failed = runners->failed;
    for (unsigned i = 1; i < workers; i++) {
        pthread_join(runners[i].thread, NULL);
        failed |= runners[i].failed;
    }
    return !failed;
}

static bool checkpoint_due(batchrun_context *context)
{
    return host_of(context)->setup.resume;
}

static void count_records(batchrun_context *context, uint64_t read, uint64_t written)
{
    host_of(context)->result.read += read;
    host_of(context)->result.written += written;
}

static void progress(batchrun_context *context, uint64_t done, uint64_t total)
{
    require(context, done <= total, "the progress passed its end");
}

static void *option_in(void *state, const char *name)
{
    const batchrun_option *option = sorted_runs_writer.options;
    while (strcmp(option->name, name) != 0)
        option++;
    return (char *)state + option->offset;
}

static bool flush_all(batchrun_context *contexts, unsigned workers)
{
    for (unsigned i = 0; i < workers; i++)
        if (!sorted_runs_writer.flush(&contexts[i]))
            return false;
    return true;
}

static bool feed(sort_host *host, batchrun_context *contexts, batchrun_value *values, size_t count)
{
    const sort_setup *const setup = &host->setup;
    const size_t period = setup->flush_every ? setup->flush_every : SIZE_MAX;
    random_source dice = {setup->seed};
    for (size_t done = 0; done < count;) {
        const size_t most = size_min(count - done, period - done % period);
        batchrun_field field = {.name = "word", .values = values + done};
        batchrun_batch batch = {size_min(1 + random_below(&dice, 1500), most), 1, .fields = &field};
        if (!sorted_runs_writer.process(&contexts[random_below(&dice, setup->workers)], &batch))
            return false;
        done += batch.count;
        if (done % period == 0 && !flush_all(contexts, setup->workers))
            return false;
    }
    return flush_all(contexts, setup->workers);
}

static bool write_runs(sort_host *host, batchrun_value *values, size_t count)
{
    const unsigned workers = host->setup.workers;
    void *const state = arena_array(test_pool(), 1, sorted_runs_writer.state_size);
    *(int *)option_in(state, "order") = host->setup.dictionary;
    *(bool *)option_in(state, "counts") = host->setup.counts;
    *(const char **)option_in(state, "field") = host->setup.field;
    batchrun_context contexts[MOST_WORKERS];
    for (unsigned i = 0; i < workers; i++) {
        void *const worker = arena_array(test_pool(), 1, sorted_runs_writer.worker_size);
        contexts[i] = (batchrun_context){&host->table, state, worker, i, .workers = workers};
        assert_true(sorted_runs_writer.start(&contexts[i]));
    }
    const bool written = feed(host, contexts, values, count);
    for (unsigned i = 0; i < workers; i++)
        sorted_runs_writer.stop(&contexts[i]);
    return written;
}

/* One execution, which ends after the first call. */
static bool merge_once(sort_host *host, bool *finished)
{
    const sort_setup *const setup = &host->setup;
    if (setup->damage)
        setup->damage(&host->saved, true, setup->damage_argument);
    for (size_t i = 0; i < host->file_count; i++) {
        host->files[i].read_only = true;
        if (setup->damage)
            setup->damage(&host->files[i].bytes, false, setup->damage_argument);
    }
    void *const state = memory_zeroed(1, merge_runs_tasklet.state_size);
    batchrun_context context = {&host->table, state, .workers = host->setup.workers};
    bool merged = merge_runs_tasklet.open(&context, buffer_slice(&host->saved));
    host->saved.size = 0;
    merged =
        merged && merge_runs_tasklet.call(&context, finished) && merge_runs_tasklet.save(&context);
    merge_runs_tasklet.close(&context);
    free(state);
    return merged;
}

static bool merge_runs(sort_host *host)
{
    random_source dice = {host->setup.seed};
    const size_t runs_files = host->file_count;
    for (size_t i = 0; i < runs_files; i++)
        host->result.spilled += host->files[i].bytes.size;
    for (bool finished = false; !finished; host->result.calls++) {
        if (!merge_once(host, &finished))
            return false;
        host->setup.workers = 1 + (unsigned)random_below(&dice, 3) / 2;
        host->setup.spare = random_below(&dice, 3) / 2 * 2 * MIB;
    }
    host->result.files_made = host->file_count - runs_files;
    return true;
}

sort_result sort_values(sort_setup setup, batchrun_value *values, size_t count)
{
    sort_host *const host = ARENA_NEW(test_pool(), sort_host, 1);
    host->setup = setup;
    host->table = (batchrun_host){
        .size = sizeof host->table,
        .fail = report,
        .fail_at = report_at,
        .spare_memory = spare_memory,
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
        .count = count_records,
        .progress = progress,
    };
    const bool succeeded = write_runs(host, values, count) && merge_runs(host);
    sort_result result = host->result;
    result.error = host->error;
    result.file_calls = host->file_calls;
    const batchrun_slice text = buffer_slice(&host->output.bytes);
    result.output.data = arena_copy(test_pool(), text.size ? text.data : "", text.size);
    result.output.size = text.size;
    for (size_t i = 0; i < host->file_count; i++) {
        result.files_kept += !host->files[i].released;
        buffer_free(&host->files[i].bytes);
    }
    buffer_free(&host->output.bytes);
    buffer_free(&host->saved);
    if (succeeded != !*result.error)
        FAIL("the result does not fit the error \"%s\"", result.error);
    return result;
}
