/* The range processor: a chunk step's reading, with a caller's parser, consumer and executor.
 *
 * Each task claims the next range until there is none. A task waits only for ranges that a running
 * task has claimed, so the executor may run tasks in any order, or one after another. After a
 * failure no range is claimed, but all earlier ones have been, and are finished: so the failure
 * that is reported does not depend on timing. */
#include "base/memory.h"
#include "base/text.h"
#include "base/turnstile.h"
#include "components/records/span.h"
#include "io/splitter.h"
#include "library/boundary.h"

#define RANGE_SIZE (256 * KIB)
#define LARGEST_RANGE (1024 * MIB)
#define LONGEST_RECORD (64 * MIB)
#define SEARCHED_TOGETHER (4 * KIB)
#define NO_RANGE UINT64_MAX

typedef struct {
    byte_source base; /* first; for the caller's `read` */
    batchrun_ranges given;
    span_format format;
    input in;
    splitter cutter;
    turnstile gate;
    bool broken; /* in turn: an earlier range was not taken */
    uint64_t range_count;
    _Atomic uint64_t next_range;
    atomic_uint next_task;
    atomic_bool failed;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t task_ended;
    unsigned unfinished;
    uint64_t items;
    uint64_t failed_range;
    batchrun_error failure;
} operation;

typedef struct {
    operation *owner;
    unsigned index;
    range part;
    bool has_parser;
    void *parser;
    uint64_t items;
    batchrun_error failure;
} task;

static void note_failure(operation *self, uint64_t index, batchrun_error *failure)
{
    if (!failure->message[0])
        batchrun_error_set(failure, "a callback failed without saying why");
    pthread_mutex_lock(&self->lock);
    if (!self->failed || index < self->failed_range) {
        self->failed_range = index;
        self->failure = *failure;
    }
    self->failed = true;
    pthread_mutex_unlock(&self->lock);
}

/* ---- Records to items ---- */

/* Takes the records that a delimiter of one byte ends, finding many ends at once. */
static bool consume_ended(task *self, batchrun_slice *text)
{
    const operation *const owner = self->owner;
    __typeof__(owner->given.consume) const consume = owner->given.consume;
    void *const context = owner->given.context;
    const char *start = text->data, *const end = start + text->size;
    uint32_t places[SEARCHED_TOGETHER + TEXT_SPARE_PLACES];
    for (const char *block = start; block < end;) {
        const batchrun_slice searched = {block, size_min(SEARCHED_TOGETHER, (size_t)(end - block))};
        const size_t count =
            text_find_each(owner->format.level, searched, *owner->format.delimiter.data, places);
        for (size_t i = 0; i < count; i++) {
            const batchrun_slice record = {start, (size_t)(block + places[i] - start)};
            start = block + places[i] + 1;
            if (!consume(context, self->index, record, &self->failure))
                return false;
        }
        self->items += count;
        block += searched.size;
    }
    *text = (batchrun_slice){start, (size_t)(end - start)};
    return true;
}

static bool consume_item(task *self, batchrun_slice item)
{
    const batchrun_ranges *const given = &self->owner->given;
    self->items++;
    return given->consume(given->context, self->index, item, &self->failure);
}

static bool consume_records(task *self, batchrun_slice text)
{
    const span_format *const format = &self->owner->format;
    bool ok = format->delimiter.size > 1 || consume_ended(self, &text);
    while (ok && text.size)
        ok = consume_item(self, span_next(format, &text));
    return ok;
}

static bool consume_parsed(task *self, batchrun_slice text)
{
    const batchrun_ranges *const given = &self->owner->given;
    if (text.size && given->create_parser && !self->has_parser) {
        self->has_parser = given->create_parser(given->context, &self->parser, &self->failure);
        if (!self->has_parser)
            return false;
    }
    while (text.size) {
        const size_t before = text.size;
        batchrun_slice item = {0};
        if (!given->parse(self->parser, &text, &item, &self->failure))
            return false;
        if (text.size > before || (text.size == before && !item.data))
            return batchrun_error_set(&self->failure,
                                      "the parser left %zu bytes of whole records unread", before);
        if (item.data && !consume_item(self, item))
            return false;
    }
    return true;
}

/* ---- Tasks ---- */

static size_t frame(void *format, batchrun_slice text, size_t *limit)
{
    return span_frame(format, text, limit);
}

static bool process_range(task *self, uint64_t index)
{
    operation *const owner = self->owner;
    error err;
    bool ok = splitter_read(&owner->cutter, &self->part, index, &err);
    turnstile_enter(&owner->gate, index);
    const bool orphaned = owner->broken;
    ok = ok && (orphaned || splitter_take(&owner->cutter, &self->part, &owner->format, &err));
    owner->broken |= !ok;
    turnstile_leave(&owner->gate);
    if (!ok)
        return boundary_fail(&self->failure, &err);
    boundary_clear(&self->failure);
    return orphaned ||
           (owner->given.parse ? consume_parsed : consume_records)(self, self->part.chunk.text);
}

static void count_tasks(operation *self, int more, uint64_t items)
{
    pthread_mutex_lock(&self->lock);
    self->unfinished += (unsigned)more;
    self->items += items;
    pthread_cond_signal(&self->task_ended);
    pthread_mutex_unlock(&self->lock);
}

static void run_task(void *argument)
{
    operation *const owner = argument;
    task self = {owner, owner->next_task++, .parser = owner->given.context};
    for (uint64_t index = 0; !owner->failed && (index = owner->next_range++) < owner->range_count;)
        if (!process_range(&self, index))
            note_failure(owner, index, &self.failure);
    if (self.has_parser && owner->given.destroy_parser)
        owner->given.destroy_parser(owner->given.context, self.parser);
    range_free(&self.part);
    count_tasks(owner, -1, self.items);
}

static void run_tasks(operation *self)
{
    const batchrun_ranges *const given = &self->given;
    const size_t count = size_min(size_max(given->parallelism, 1), self->range_count);
    for (size_t i = 0; i < count && !self->failed; i++) {
        batchrun_error refusal;
        boundary_clear(&refusal);
        count_tasks(self, 1, 0);
        if (!given->submit) {
            run_task(self);
        } else if (!given->submit(given->context, run_task, self, &refusal)) {
            note_failure(self, NO_RANGE, &refusal);
            count_tasks(self, -1, 0);
        }
    }
    pthread_mutex_lock(&self->lock);
    while (self->unfinished)
        pthread_cond_wait(&self->task_ended, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

/* ---- The source ---- */

static bool read_given(byte_source *source, char *data, size_t size, uint64_t offset,
                       source_bytes *got, error *err)
{
    const batchrun_ranges *const given = &((operation *)source)->given;
    batchrun_error failure;
    boundary_clear(&failure);
    *got = (source_bytes){size_min(size, given->length - offset), size >= given->length - offset};
    if (given->read(given->context, data, got->size, offset, &failure))
        return true;
    error_set(err, failure.outcome == BATCHRUN_OUTCOME_STOPPED ? ERROR_STOPPED : ERROR_FATAL, "%s",
              failure.message);
    return error_hint(err, "%s", failure.hint);
}

static bool process_source(operation *self, byte_source *source, batchrun_error *told)
{
    const batchrun_ranges *const given = &self->given;
    if (!source->seekable)
        return boundary_refuse(told, "%s is not a regular file, so has no ranges", source->name);
    self->format = span_format_for(given->delimiter.size ? given->delimiter : span_lines.delimiter);
    self->in = input_borrow(source);
    self->cutter.settings = (splitter_settings){
        .range_size = given->range_size ?: RANGE_SIZE,
        .longest = given->max_record ? size_min(given->max_record, SIZE_MAX / 4) : LONGEST_RECORD,
        .hint = "check the delimiter, or raise max_record",
        .frame = frame,
    };
    error err;
    if (!splitter_begin(&self->cutter, &self->in, NULL, &err))
        return boundary_fail(told, &err);
    self->range_count = source->size ? splitter_plan(&self->cutter) : 0;
    run_tasks(self);
    splitter_free(&self->cutter);
    if (self->failed && told)
        *told = self->failure;
    return !self->failed;
}

static bool check_given(const batchrun_ranges *given, batchrun_error *told)
{
    if (!given->path == !given->read)
        return boundary_refuse(told, "ranges need either a `path` or a `read` function");
    if (!given->consume)
        return boundary_refuse(told, "ranges need a `consume` function");
    if (given->create_parser && !given->parse)
        return boundary_refuse(told, "`create_parser` needs a `parse` function");
    return given->range_size <= LARGEST_RANGE ||
           boundary_refuse(told, "range_size can be 1 GiB at most");
}

bool batchrun_process_ranges(const batchrun_ranges *ranges, uint64_t *count, batchrun_error *told)
{
    static const source_operations given_operations = {.read = read_given};
    operation self = {.gate = TURNSTILE_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .task_ended = PTHREAD_COND_INITIALIZER};
    if (!boundary_adopt(&self.given, sizeof self.given, ranges, "batchrun_ranges", told) ||
        !check_given(&self.given, told))
        return false;
    self.base = (byte_source){&given_operations, "source", true, .size = self.given.length};
    error err;
    byte_source *const file =
        self.given.path ? source_open_file(self.given.path, NULL, &err) : NULL;
    if (self.given.path && !file)
        return boundary_fail(told, &err);
    const bool ok = process_source(&self, file ?: &self.base, told);
    source_close(file);
    pthread_cond_destroy(&self.task_ended);
    pthread_mutex_destroy(&self.lock);
    if (ok && count)
        *count = self.items;
    return ok;
}
