/* One ordered pipeline. Each worker takes the next ticket and carries that chunk all the way:
 *
 *     read its range               side by side
 *     take the chunk               in turn: the edge fragment and the framing
 *     parse, process, encode       side by side
 *     write, and perhaps commit    in turn
 *
 * Writes come in source order, so a checkpoint is one position, and the first failure to reach its
 * turn is the earliest. A ticket that was taken always passes both turns, even after a failure.
 *
 * A writer to which order means nothing has no second turn. Its checkpoint is a barrier instead:
 * no more tickets are taken, every worker flushes, and the snapshot then covers exactly the chunks
 * before the position. A failure discards what came since the last barrier.
 *
 * Nor is there a second turn if each chunk is acknowledged to its reader on its own, so a slow one
 * holds up no other. A reader with nothing to give may rest: the workers end, as at a barrier, and
 * start again when it has news. */
#include "engine/chunk_step.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/turnstile.h"
#include "engine/chunk.h"
#include "engine/commit.h"
#include "engine/progress.h"
#include "engine/retry.h"
#include "engine/worker.h"

#define NO_TICKET UINT64_MAX
#define CATCH_UP_RECORDS 4096

typedef struct {
    step *owner;
    bool unordered;
    splitter cutter;
    input_position start; /* where a step stays whose reader fetches */
    /* Tickets count on from file to file. */
    uint64_t first_ticket;
    _Atomic uint64_t next_ticket, end_ticket;
    turnstile taking, writing;
    bool ended;           /* the file or the fetching has; for the first turn */
    bool barren;          /* a chunk could not be taken; likewise */
    bool resting;         /* the reader is; likewise */
    pthread_mutex_t lock; /* in place of the second turn */
    atomic_bool halted;   /* apart from the flags above, which a compiler may load as one word */
    uint64_t failed_ticket;
    error *err;
    int64_t snapshot_time; /* spent so far */
} pipeline;

/* A chunk on its way through one worker. */
typedef struct {
    worker *carrier;
    uint64_t ticket;
    bool ok;
    bool taken;
    input_position after;
} passage;

/* The processor at whose cuts a chunk may end, if there is one. */
static stage *cutting_stage(const worker *self)
{
    stage *const next = &self->stages[1];
    return next->component->cut && self->stages[0].context.spans_wanted ? next : NULL;
}

static size_t frame(void *argument, batchrun_slice text, size_t *limit)
{
    const worker *const self = argument;
    stage *const reader = &self->stages[0];
    stage *const cutter = cutting_stage(self);
    const size_t size = reader->component->frame(&reader->context, text, limit);
    const bool long_line =
        text.size >= size_min(self->step->splitting.range_size, self->step->splitting.longest);
    return size || !cutter || !long_line ? size : cutter->component->cut(&cutter->context, text);
}

static bool begin(void *argument, const batchrun_chunk *start, size_t *size, error *err)
{
    worker *const lead = argument;
    stage *const reader = &lead->stages[0];
    lead->chunk = start;
    lead->counted_to = NULL;
    const bool ok = worker_outcome(reader, reader->component->begin(&reader->context, start, size));
    lead->chunk = NULL;
    return ok || worker_failure(lead, err);
}

static bool fetch(pipeline *line, worker *self)
{
    stage *const reader = &self->stages[0];
    const size_t limit = line->cutter.settings.most_records;
    for (tries count = {0};
         !worker_outcome(reader, reader->component->fetch(&reader->context, limit, &line->ended));)
        if (!retry_again(self, &count))
            return false;
    return true;
}

static void take_in_turn(pipeline *line, passage *way)
{
    worker *const self = way->carrier;
    self->wants_checkpoint = self->rests = false;
    if (line->ended || line->barren || line->resting)
        return;
    if (way->ok && step_splits_input(line->owner)) {
        way->ok = splitter_take(&line->cutter, &self->part, self, &self->err);
        way->after = line->owner->in.position;
        line->ended = way->ok && line->cutter.ended;
    } else if (way->ok) {
        way->ok = fetch(line, self);
    }
    way->ok =
        way->ok && worker_collect(self->stages, self->stages->component->save, &self->reader_state);
    way->taken = way->ok;
    line->barren = !way->ok;
    line->resting = self->rests;
    if (line->resting)
        line->halted = true;
    if (line->ended)
        line->end_ticket = way->ticket + 1;
}

static void show_progress(step *owner, const passage *way)
{
    if (owner->records_staged) {
        const double loaded = (double)owner->counters.read / (double)owner->records_staged;
        progress_move(owner, (uint64_t)(loaded * (double)owner->bytes_total), owner->bytes_total);
        return;
    }
    if (!step_splits_input(owner) || input_bytes_before(&way->after) >= owner->bytes_done)
        progress_move(owner, input_bytes_before(&way->after), owner->in.total_bytes);
}

static void keep_position(step *owner, const worker *self, const input_position *position)
{
    owner->position = *position;
    owner->reader_state.size = 0;
    buffer_add(&owner->reader_state, self->reader_state.data, self->reader_state.size);
}

/* A snapshot after every chunk lets a failure keep all the chunks before it. Components with much
 * to save get fewer, so that snapshots take a small part of the time. */
static bool checkpoint_chunk(pipeline *line, bool wanted, error *err)
{
    step *const owner = line->owner;
    const int64_t now = clock_steady();
    const bool due = (wanted && !owner->provisional) || commit_is_due(owner);
    if (!due && !owner->transactional &&
        line->snapshot_time > 100 * MILLISECOND + (now - owner->started) / 50)
        return true;
    const bool ok = commit_take_snapshot(owner, err);
    line->snapshot_time += clock_steady() - now;
    return ok && (!due || commit_soon(owner, err));
}

static void record_failure(pipeline *line, uint64_t ticket, const worker *self)
{
    line->halted = line->owner->failing = true;
    if (ticket < line->failed_ticket) {
        line->failed_ticket = ticket;
        *line->err = self->err;
    }
}

static void conclude(pipeline *line, passage *way)
{
    worker *const self = way->carrier;
    step *const owner = line->owner;
    if (line->failed_ticket < way->ticket && owner->acknowledgement != BATCHRUN_AT_SETTLE)
        return;
    way->ok = way->ok && (!way->taken || chunk_write(self));
    if (way->ok && way->taken) {
        show_progress(owner, way);
        if (line->unordered) {
            line->halted |= commit_is_due(owner);
        } else {
            keep_position(owner, self, &way->after);
            way->ok = checkpoint_chunk(line, self->wants_checkpoint, &self->err);
        }
    }
    if (!way->ok)
        record_failure(line, way->ticket, self);
}

static void carry(pipeline *line, unsigned worker_index, uint64_t ticket)
{
    step *const owner = line->owner;
    worker *const self = &owner->workers[worker_index];
    passage way = {.carrier = self, .ticket = ticket, .after = line->start};
    way.ok = worker_start(owner, worker_index) &&
             (!step_splits_input(owner) ||
              splitter_read(&line->cutter, &self->part, ticket - line->first_ticket, &self->err));

    turnstile_enter(&line->taking, ticket);
    take_in_turn(line, &way);
    if (way.taken && line->unordered)
        keep_position(owner, self, &way.after);
    turnstile_leave(&line->taking);

    /* Rejects are written in order, whatever the writer. */
    const bool any_order = (line->unordered && !owner->plan.skip.limit) ||
                           owner->acknowledgement == BATCHRUN_AT_SETTLE;
    self->writing = any_order ? NULL : &line->writing;
    self->ticket = ticket;
    way.ok = way.ok && (!way.taken || chunk_process(self));
    if (self->writing) {
        turnstile_enter(&line->writing, ticket);
        conclude(line, &way);
        turnstile_leave(&line->writing);
    } else {
        pthread_mutex_lock(&line->lock);
        conclude(line, &way);
        pthread_mutex_unlock(&line->lock);
    }
    self->chunk = NULL;
}

static void work(void *argument, unsigned worker_index)
{
    pipeline *const line = argument;
    while (!line->halted && !*line->owner->run->stop) {
        uint64_t ticket = line->next_ticket;
        if (ticket >= line->end_ticket)
            return;
        if (atomic_compare_exchange_weak(&line->next_ticket, &ticket, ticket + 1))
            carry(line, worker_index, ticket);
    }
}

static void flush_worker(void *argument, unsigned worker_index)
{
    pipeline *const line = argument;
    const worker *const self = &line->owner->workers[worker_index];
    stage *const writer =
        self->stages ? &self->stages[line->owner->plan.component_count - 1] : NULL;
    if (!writer || worker_outcome(writer, writer->component->flush(&writer->context)))
        return;
    pthread_mutex_lock(&line->lock);
    record_failure(line, worker_index, self);
    pthread_mutex_unlock(&line->lock);
}

static bool run_workers(pipeline *line, uint64_t most, executor_work *task)
{
    const executor *const pool = line->owner->run->executor;
    pool->run(pool, (unsigned)size_min(line->owner->worker_count, most), task, line);
    return line->failed_ticket == NO_TICKET;
}

static bool flush_workers(pipeline *line)
{
    unsigned started = line->owner->worker_count;
    while (started && !line->owner->workers[started - 1].stages)
        started--;
    return !line->unordered || run_workers(line, started, flush_worker);
}

static void issue_tickets(pipeline *line, size_t most_records, uint64_t most_tickets)
{
    line->cutter.settings.most_records = most_records;
    const uint64_t chunks =
        step_splits_input(line->owner) ? splitter_plan(&line->cutter) : NO_TICKET;
    const uint64_t count = size_min(chunks, most_tickets);
    line->first_ticket = line->next_ticket;
    line->end_ticket = count == NO_TICKET ? NO_TICKET : line->first_ticket + count;
}

/* Reads, for the writers that lack them, just the records that the others have. */
static bool catch_up(pipeline *line)
{
    step *const owner = line->owner;
    while (owner->catching_up && owner->resumed.phase == PHASE_RUNNING) {
        const uint64_t missing = owner->resumed.counters.read - owner->behind.counters.read;
        if (!missing) {
            chunk_end_catching_up(owner);
            break;
        }
        if (line->ended)
            break;
        issue_tickets(line, size_min(missing, CATCH_UP_RECORDS), 1);
        if (!run_workers(line, 1, work))
            return false;
        if (*owner->run->stop)
            return error_stopped(line->err);
    }
    return true;
}

static bool await_reader(pipeline *line)
{
    stage *const reader = &line->owner->lead.stages[0];
    line->resting = false;
    return worker_call(reader, reader->component->await) ||
           worker_failure(reader->owner, line->err);
}

/* Runs to the end of the open file or of the fetching, through any number of barriers. */
static bool run_tickets(pipeline *line)
{
    step *const owner = line->owner;
    line->ended = false;
    if (!catch_up(line))
        return false;
    if (!line->ended)
        issue_tickets(line, (size_t)owner->plan.chunk, NO_TICKET);
    while (!line->ended) {
        if (!run_workers(line, line->end_ticket - line->next_ticket, work))
            return false;
        const bool stopping = *owner->run->stop;
        if ((line->halted || stopping) &&
            !(flush_workers(line) && commit_take_snapshot(owner, line->err)))
            return false;
        if (stopping)
            return error_stopped(line->err);
        if (line->halted && !commit_soon(owner, line->err))
            return false;
        if (line->resting && !await_reader(line))
            return false;
        line->halted = false;
    }
    return true;
}

static bool run_files(pipeline *line)
{
    step *const owner = line->owner;
    if (!input_list(&owner->in, line->err))
        return false;
    progress_move(owner, input_bytes_before(&owner->in.position), owner->in.total_bytes);
    while (!input_ended(&owner->in)) {
        if (!input_open_file(&owner->in, line->err) ||
            !splitter_begin(&line->cutter, &owner->in, &owner->lead, line->err) ||
            !run_tickets(line))
            return false;
    }
    return input_check_end(&owner->in, line->err);
}

bool chunk_step_run(step *self, error *err)
{
    pipeline line = {
        .owner = self,
        .unordered = step_is_unordered(self),
        .cutter = {.settings = self->splitting},
        .start = self->position,
        .taking = TURNSTILE_INITIALIZER,
        .writing = TURNSTILE_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .failed_ticket = NO_TICKET,
        .err = err,
    };
    line.cutter.settings.frame = frame;
    line.cutter.settings.begin = step_component(self, 0)->begin ? begin : NULL;
    const bool ok =
        (step_splits_input(self) ? run_files(&line) : run_tickets(&line)) && flush_workers(&line);
    splitter_free(&line.cutter);
    return ok && commit_await(self, err);
}
