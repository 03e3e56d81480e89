/* Ranges and keys are found by a survey: the step as a partition would run it, with a reader that
 * only frames. The position and the reader's state between two of its chunks are all that a resume
 * needs, so a partition can start from them. The last one reads to the end of the input, so the
 * survey breaks off where that one starts. */
#include "engine/partition_plan.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/memory.h"
#include "base/url.h"
#include "engine/flow.h"
#include "engine/step_run.h"
#include "engine/step_setup.h"
#include "engine/substitute.h"
#include "engine/worker.h"
#include "io/paths.h"
#include "repository/partitions.h"

#include <sys/stat.h>
#include <unistd.h>

/* Of a partition's plan, and of the spool that the partition writes. */
#define FORMAT_VERSION 1
/* How finely a small input is surveyed, so that its partitions come out about even. */
#define CHUNKS_PER_PARTITION 8
#define LEAST_CHUNK 64

typedef struct {
    arena pool;
    partition_part *parts;
    size_t count, wanted;
    bool unsplittable, all_found;
} planning;

static batchrun_slice pack_part(arena *pool, const partition_part *part)
{
    buffer out = {0};
    pack_number(&out, FORMAT_VERSION);
    pack_number(&out, part->nonce);
    pack_number(&out, part->count);
    pack_number(&out, part->listing);
    pack_number(&out, part->files.count);
    for (size_t i = 0; i < part->files.count; i++)
        pack_text(&out, url_shown(pool, part->files.items[i]));
    input_pack_position(&out, &part->start);
    input_pack_position(&out, &part->end);
    pack_bytes(&out, part->reader_state);
    const size_t size = out.size;
    return (batchrun_slice){buffer_keep(&out, pool), size};
}

bool partition_part_unpack(arena *pool, batchrun_slice packed, partition_part *part)
{
    unpacker in = {.rest = packed};
    in.damaged = unpack_number(&in) != FORMAT_VERSION;
    part->nonce = unpack_number(&in);
    part->count = unpack_number(&in);
    part->listing = unpack_number(&in);
    const size_t count = unpack_count(&in);
    const char **const files = ARENA_NEW(pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        files[i] = unpack_text(&in);
    part->files = (batchrun_list){files, count};
    part->start = input_unpack_position(&in);
    part->end = input_unpack_position(&in);
    part->reader_state = unpack_bytes(&in);
    return !in.damaged;
}

static void add_part(planning *self, input_position start, const buffer *reader_state)
{
    self->parts[self->count++] = (partition_part){
        .start = start,
        .reader_state = {arena_copy(&self->pool, reader_state->data, reader_state->size),
                         reader_state->size}};
}

/* ---- The survey ---- */

static planning *planning_of(const step *survey)
{
    return *(planning **)survey->plan.components[survey->plan.component_count - 1].state;
}

static bool parse_nothing(batchrun_context *context, const batchrun_chunk *chunk)
{
    (void)context, (void)chunk;
    return true;
}

static bool fetch_key_ranges(batchrun_context *context, size_t limit, bool *ended)
{
    (void)limit;
    planning *const self = planning_of(step_of(context));
    worker *const carrier = worker_of(context);
    carrier->saving = &carrier->reader_state;
    for (*ended = true; self->count < self->wanted;) {
        carrier->reader_state.size = 0;
        if (!((stage *)context)->component->divide(context, self->count, self->wanted))
            return false;
        add_part(self, (input_position){0}, &carrier->reader_state);
    }
    return true;
}

/* The step still stands where the chunk that is being written starts. */
static bool note_range(batchrun_context *context)
{
    const step *const survey = step_of(context);
    planning *const self = planning_of(survey);
    const input *const in = &survey->in;
    if (!survey->reads_bytes)
        return true;
    self->unsplittable = !in->source->seekable && !(in->source->jumps && in->total_bytes);
    if (self->unsplittable)
        return error_set(error_of(context), ERROR_FATAL, "the input cannot be split");
    const uint64_t passed = input_bytes_before(&survey->position);
    if (worker_of(context)->chunk->text.size && !survey->position.compressed &&
        passed > input_bytes_before(&self->parts[self->count - 1].start) &&
        passed >= in->total_bytes / self->wanted * self->count)
        add_part(self, survey->position, &survey->reader_state);
    self->all_found = self->count == self->wanted;
    return !self->all_found || error_set(error_of(context), ERROR_FATAL, "the survey is done");
}

static const batchrun_component surveyor = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_WRITER,
    .type = "survey",
    .flags = BATCHRUN_THREAD_SAFE,
    .state_size = sizeof(planning *),
    .write = note_range,
};

/* The first processor stays if it has a say in where chunks end. */
static void become_survey(step *survey, planning *self, uint64_t total_bytes)
{
    const size_t kept = step_component(survey, 1)->cut ? 2 : 1;
    *(planning **)substitute_some(survey, kept, survey->plan.component_count, &surveyor, 0) = self;
    batchrun_component *const reader = substitute_own_reader(survey);
    reader->parse = parse_nothing;
    reader->fetch = fetch_key_ranges;
    reader->finish = NULL;
    survey->plan.chunk = 0;
    if (total_bytes)
        survey->splitting.range_size =
            size_min(survey->splitting.range_size,
                     size_max(total_bytes / self->wanted / CHUNKS_PER_PARTITION, LEAST_CHUNK));
}

static bool run_survey(step *owner, planning *self, error *err)
{
    execution run = *owner->run;
    run.in_partition = run.transient = true;
    diagnostics found = {.pool = &self->pool};
    step survey;
    bool ok = step_prepare(&survey, &run, owner->index, &found) || flow_fail_with(&found, err);
    if (ok) {
        become_survey(&survey, self, owner->in.total_bytes);
        ok = step_run(&survey, err);
    }
    step_free(&survey);
    return ok;
}

/* ---- The three ways ---- */

bool partition_plan_listing(step *self, uint64_t *listing, error *err)
{
    input_close(&self->in);
    if (!input_list(&self->in, err))
        return false;
    *listing = 1;
    for (size_t i = 0; i < self->in.files.count; i++) {
        const char *const path = self->in.files.items[i];
        *listing = digest_text(*listing, url_shown(&self->in.pool, path));
        if (!paths_is_stream(path) || !strcmp(path, "/dev/null"))
            continue;
        error_set(err, ERROR_USAGE, "%s can be read only once, so it cannot be partitioned",
                  strcmp(path, "-") ? path : "standard input");
        return error_hint(err, "save it to a file first, or run without partitions");
    }
    return true;
}

static uint64_t weight_of(const char *path)
{
    struct stat found;
    return 1 + (stat(path, &found) == 0 ? (uint64_t)found.st_size : 0);
}

/* Each gets files that follow one another, of about an even share of the bytes that are left. */
static void deal_files(planning *self, batchrun_list files, uint64_t listing)
{
    uint64_t *const before = ARENA_NEW(&self->pool, uint64_t, files.count + 1);
    for (size_t i = 0; i < files.count; i++)
        before[i + 1] = before[i] + weight_of(files.items[i]);
    const size_t count = size_min(self->wanted, files.count);
    self->count = 0;
    for (size_t first = 0, end = 1; self->count < count; first = end++) {
        const size_t left = count - self->count;
        const uint64_t share = (before[files.count] - before[first]) / left;
        while (end + left <= files.count && before[end + 1] - before[first] <= share)
            end++;
        self->parts[self->count++] =
            (partition_part){.files = {files.items + first, end - first}, .listing = listing};
    }
}

static bool plan_bytes(step *owner, planning *self, error *err)
{
    uint64_t listing = 0;
    if (!partition_plan_listing(owner, &listing, err))
        return false;
    if (owner->plan.partition.by == PARTITION_BY_RANGES) {
        add_part(self, (input_position){0}, &(buffer){0});
        if (!run_survey(owner, self, err) && !self->unsplittable && !self->all_found)
            return false;
        for (size_t i = 0; i + 1 < self->count; i++)
            self->parts[i].end = self->parts[i + 1].start;
        if (!self->unsplittable)
            owner->position = self->parts[self->count - 1].start;
    }
    if (!self->count || self->unsplittable)
        deal_files(self, owner->in.files, listing);
    return true;
}

static bool store_plan(const step *owner, planning *self, error *err)
{
    const uint64_t nonce = digest_number((uint64_t)clock_wall(), (uint64_t)getpid());
    batchrun_slice *const plans = ARENA_NEW(&self->pool, batchrun_slice, self->count);
    for (size_t i = 0; i < self->count; i++) {
        self->parts[i].nonce = nonce;
        self->parts[i].count = self->count;
        plans[i] = pack_part(&self->pool, &self->parts[i]);
    }
    const partition_plan plan = {owner->plan.name, owner->plan.definition, plans, self->count};
    return repository_plan_partitions(owner->run->store, &owner->run->held, &plan, err);
}

bool partition_plan_make(step *self, error *err)
{
    planning made = {.wanted = (size_t)self->plan.partition.count};
    made.parts = ARENA_NEW(&made.pool, partition_part, made.wanted);
    made.count = step_is_tasklet(self) ? made.wanted : 0;
    self->position = (input_position){0};
    const bool ok =
        (made.count || (self->reads_bytes ? plan_bytes : run_survey)(self, &made, err)) &&
        store_plan(self, &made, err);
    arena_free(&made.pool);
    return ok;
}
