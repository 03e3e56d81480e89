#include "engine/step_memory.h"

#include "base/memory.h"
#include "base/url.h"
#include "engine/step_setup.h"
#include "io/upload.h"
#include "io/write_behind.h"

#include <stdlib.h>

/* Resident whatever the step is: the program, its libraries, the job file and the repository. They
 * take about 6 MiB, a little more or less as the kernel maps neighbouring pages. */
#define PROCESS_MEMORY (6656 * KIB)
#define THREAD_MEMORY (128 * KIB)
/* A range and what is made from it stay in a core's own cache. */
#define RANGE_SIZE (256 * KIB)
#define LONGEST_RECORD (16 * MIB)
/* What every level of zstd but the "ultra" ones is content with. */
#define USUAL_WINDOW (8 * MIB)
#define MOST_THREADS 1024

static void note_library(step *self, const char *path)
{
    remote_settings closed = self->in.settings.remote;
    closed.connections = 0;
    self->library_need = size_max(self->library_need, remote_memory(&closed, path));
}

static bool plan_upload(step *self, const char *path, source_place place, size_t *need,
                        diagnostics *found)
{
    const remote_settings *const remote = &self->files.settings.remote;
    error err;
    if (!path || !url_is(path))
        return true;
    note_library(self, path);
    *need = size_max(*need, remote_memory(remote, path));
    return upload_check(remote, path, &err) ||
           diagnostics_add(found, place, err.hint, "%s", err.message);
}

/* With what the process needs anyway. */
static size_t memory_of(const step *self)
{
    return PROCESS_MEMORY +
           ((size_t)self->run->settings.memory - PROCESS_MEMORY) / self->run->share;
}

/* Outputs, and the work files of partitions, travel one after another. */
bool step_memory_plan_uploads(step *self, diagnostics *found)
{
    const component_plan *const plans = self->plan.components;
    const batchrun_list objects = {&self->run->folder.objects,
                                   self->run->folder.objects && self->plan.partition.count > 1};
    size_t need = remote_source_plan(&self->files.settings.remote, objects, memory_of(self));
    bool ok = plan_upload(self, self->plan.skip.rejects, plans->place, &need, found);
    for (size_t i = step_is_tasklet(self) ? 0 : self->first_branch; i < self->plan.component_count;
         i++)
        ok = plan_upload(self, step_path_option(&plans[i]), plans[i].place, &need, found) && ok;
    self->shared_need += need;
    return ok;
}

static size_t range_size(const step *self)
{
    const char *const wanted = getenv("BATCHRUN_RANGE_SIZE");
    const size_t given = wanted ? size_min(strtoull(wanted, NULL, 10), 1024 * MIB) : 0;
    if (given)
        return given;
    return self->chunk_size ? self->chunk_size : RANGE_SIZE;
}

static void plan_splitting(step *self)
{
    const size_t asked = self->in.settings.request.max_record;
    const size_t fitting = size_min(LONGEST_RECORD, memory_of(self) / 16);
    const batchrun_component *const next = step_component(self, 1);
    const bool cuts = next->cut && self->lead.stages[0].context.spans_wanted;
    self->splitting = (splitter_settings){
        .range_size = range_size(self),
        .longest = cuts    ? next->max_uncut
                   : asked ? asked
                           : fitting,
        .hint = cuts ? "check that this file is text, and that `encoding` is right"
                     : "check the file's format and that its quotes close, or raise max_record",
        .most_records = (size_t)self->plan.chunk,
    };
    /* An ordered writer holds a chunk's output until its turn. */
    const size_t copies = step_is_unordered(self) ? 1 : 1 + self->branches;
    self->shared_need += splitter_shared_memory(&self->splitting) + DECODING_MEMORY;
    self->shared_need += remote_source_plan(&self->in.settings.remote,
                                            self->in.settings.request.paths, memory_of(self));
    for (size_t i = 0; i < self->in.settings.request.paths.count; i++)
        note_library(self, self->in.settings.request.paths.items[i]);
    self->worker_need += copies * splitter_range_memory(&self->splitting);
}

static void plan_compressor(step *self, const char *path)
{
    if (!path || !compression_of_name(path))
        return;
    self->shared_need += COMPRESSOR_MEMORY;
    self->worker_need += COMPRESSOR_THREAD_MEMORY;
}

void step_memory_plan_buffers(step *self)
{
    if (self->reads_bytes)
        plan_splitting(self);
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (step_component(self, i)->kind != BATCHRUN_READER)
            plan_compressor(self, step_path_option(&self->plan.components[i]));
    plan_compressor(self, self->plan.skip.rejects);
}

static size_t wanted_workers(const step *self)
{
    /* A step that is only checked has none, and counting the cores means reading files. */
    if (!self->run->executor)
        return 1;
    for (size_t i = 0; i < self->plan.component_count; i++)
        if (!(step_component(self, i)->flags & BATCHRUN_THREAD_SAFE))
            return 1;
    if (self->plan.threads && !self->run->threads)
        return size_min((size_t)self->plan.threads, MOST_THREADS);
    return size_max(1, (self->run->threads ? self->run->threads : cpu_cores()) / self->run->share);
}

/* A library stays once it is loaded. Counts the step's own, and returns what earlier steps have
 * loaded beyond that. The members of a group are prepared on several threads. */
static size_t count_libraries(const step *self)
{
    atomic_size_t *const count = self->run->libraries;
    size_t loaded = count ? *count : 0;
    while (count && loaded < self->library_need)
        if (atomic_compare_exchange_weak(count, &loaded, self->library_need))
            break;
    return loaded - size_min(loaded, self->library_need);
}

bool step_memory_share(step *self, diagnostics *found)
{
    const size_t memory = memory_of(self);
    self->shared_need += count_libraries(self) / self->run->share;
    const size_t fixed = PROCESS_MEMORY + self->shared_need;
    const size_t each = THREAD_MEMORY + self->worker_need;
    if (fixed + each > memory)
        return diagnostics_add(
            found, self->plan.components[0].place,
            arena_format(
                &self->pool, "set memory to %zuMiB or more",
                (PROCESS_MEMORY + (self->shared_need + each) * self->run->share - 1) / MIB + 1),
            "step \"%s\" does not fit in %zuMiB of memory", self->plan.name,
            (size_t)self->run->settings.memory / MIB);
    /* Workers beyond the first leave half of the room to a writer or tasklet that can use it. */
    const size_t fitting = size_max(1, (memory - fixed) / (2 * each));
    self->worker_count = (unsigned)size_min(wanted_workers(self), fitting);
    self->spare_memory = memory - fixed - self->worker_count * each;
    const size_t rings = step_is_unordered(self) ? 0 : self->branches * WRITE_BEHIND_MEMORY;
    self->writes_behind = rings && rings <= self->spare_memory / 2;
    self->spare_memory -= self->writes_behind ? rings : 0;
    self->in.settings.largest_window =
        size_min(self->spare_memory / 2, size_max(USUAL_WINDOW, memory / 8));
    self->files.settings.crew = (compressor_crew){self->run->executor, self->worker_count};
    for (size_t i = 0; i < self->plan.component_count; i++)
        self->lead.stages[i].context.workers = self->worker_count;
    return true;
}
