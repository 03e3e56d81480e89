#include "engine/partition_coordinate.h"

#include "engine/commit.h"
#include "engine/partition_plan.h"
#include "engine/partition_wait.h"
#include "engine/progress.h"
#include "repository/partitions.h"

typedef struct {
    step *owner;
    arena pool;
    partition_record *records;
    size_t count;
    partition_part first;
    checkpoint *ends;   /* of each partition, once all are complete */
    const char *change; /* why the partitions' work does not stand; or NULL */
} coordination;

static bool load(coordination *self, error *err)
{
    const step *const owner = self->owner;
    if (!repository_list_partitions(owner->run->store, owner->run->held.instance, owner->plan.name,
                                    true, &self->pool, &self->records, &self->count, err))
        return false;
    if (!self->count || !partition_part_unpack(&self->pool, self->records[0].plan, &self->first))
        self->change = "its partitions cannot be read";
    return true;
}

static step_counters sum_of(const coordination *self)
{
    step_counters sum = {0};
    for (size_t i = 0; i < self->count; i++)
        step_counters_add(&sum, &self->records[i].progress.counters);
    return sum;
}

/* No writer is open yet, so even a step that must commit no rows early can do this. */
static bool commit_stage(step *owner, error *err)
{
    const bool provisional = owner->provisional;
    owner->provisional = false;
    const bool ok = commit_take_snapshot(owner, err) && commit_now(owner, err);
    owner->provisional = provisional;
    return ok;
}

static bool check_listing(coordination *self, error *err)
{
    uint64_t listing = 0;
    if (self->change || !self->first.files.count)
        return true;
    if (!partition_plan_listing(self->owner, &listing, err))
        return false;
    self->change = listing == self->first.listing ? NULL : "its input has changed";
    return true;
}

static ledger files_of(const coordination *self, size_t number)
{
    ledger files = ledger_for(self->owner->files.settings);
    ledger_restore(&files, &(unpacker){.rest = self->ends[number].files});
    return files;
}

static bool read_ends(coordination *self, bool distrusted, error *err)
{
    self->ends = ARENA_NEW(&self->pool, checkpoint, self->count);
    bool ok = true;
    for (size_t i = 0; ok && !self->change && i < self->count; i++) {
        const char *damaged = NULL;
        if (!checkpoint_unpack(&self->pool, self->records[i].progress.checkpoint, &self->ends[i]))
            self->change = "a partition's checkpoint cannot be read";
        ledger files = files_of(self, i);
        ok = !(distrusted || files.settings.folder->objects) ||
             ledger_recover(&files, FILE_WORK, &damaged, err);
        if (damaged)
            self->change = arena_format(&self->pool, "%s is not as it was left", damaged);
        ledger_clear(&files);
    }
    return ok;
}

/* Only now is it known where the input ends. Partitions that go by files have each read their own.
 */
static bool join_positions(coordination *self, bool distrusted, error *err)
{
    step *const owner = self->owner;
    if (self->change || !owner->reads_bytes)
        return true;
    const size_t first = self->first.files.count ? 0 : self->count - 1;
    input_position end = self->ends[first].position;
    for (size_t i = first + 1; i < self->count; i++)
        input_position_add(&end, &self->ends[i].position);
    input_verdict verdict = INPUT_SAME;
    if ((distrusted && !input_seek(&owner->in, &end, true, &verdict, err)) ||
        verdict == INPUT_MISSING)
        return false;
    if (verdict == INPUT_SAME)
        owner->position = end;
    else
        self->change = "its input has changed";
    return true;
}

static bool adopt_work(coordination *self, error *err)
{
    step *const owner = self->owner;
    const bool tasklet = step_is_tasklet(owner);
    for (size_t i = 0; i < self->count; i++) {
        ledger files = files_of(self, i);
        for (size_t j = 0; j < files.count; j++) {
            files.files[j]->copied = files.files[j]->mark.size; /* by its partition */
            if (!tasklet || ledger_is_spool(files.files[j]))
                ledger_adopt(&owner->files, files.files[j]);
        }
        ledger_clear(&files);
    }
    checkpoint last;
    checkpoint_unpack(&owner->pool, self->ends[self->count - 1].packed, &last);
    owner->results = last.results;
    owner->counters = tasklet ? sum_of(self) : (step_counters){0};
    return commit_stage(owner, err);
}

/* Work that an earlier execution planned is distrusted. */
static bool run_partitions(coordination *self, bool distrusted, error *err)
{
    if (!partition_wait(self->owner, err) || !load(self, err))
        return false;
    return read_ends(self, distrusted, err) && join_positions(self, distrusted, err) &&
           (self->change || adopt_work(self, err));
}

static bool refuse_or_announce(const coordination *self, error *err)
{
    const step *const owner = self->owner;
    bool begun = sum_of(self).written;
    for (size_t i = 0; i < self->count; i++)
        begun |= self->records[i].progress.status == STATUS_STARTED;
    if (begun && owner->writes_inside && step_has_trait(owner, BATCHRUN_TRAIT_ADDS)) {
        error_set(err, ERROR_USAGE,
                  "cannot resume, since %s, and the rows that its partitions have committed would "
                  "be added again",
                  self->change);
        return error_hint(err, "undo that change and run the same command; or undo that work "
                               "yourself, and start over with --fresh --force");
    }
    progress_notice(owner->run, owner->plan.name, "%s/%s: %s, so its partitions are run again",
                    owner->run->outermost->name, owner->plan.name, self->change);
    return true;
}

static bool plan_and_run(coordination *self, error *err)
{
    self->change = NULL;
    self->owner->counters = (step_counters){0};
    return ledger_send(&self->owner->files, err) && partition_plan_make(self->owner, err) &&
           commit_stage(self->owner, err) && run_partitions(self, false, err) &&
           (!self->change || error_set(err, ERROR_FATAL, "%s", self->change));
}

static bool resume(coordination *self, error *err)
{
    if (!load(self, err) || !check_listing(self, err) ||
        (!self->change && !run_partitions(self, true, err)))
        return false;
    return !self->change || (refuse_or_announce(self, err) && plan_and_run(self, err));
}

bool partition_coordinate(step *self, error *err)
{
    coordination state = {.owner = self};
    self->position = self->resumed.position;
    self->counters = self->resumed.counters;
    const bool ok = !self->resumed.sequence           ? plan_and_run(&state, err)
                    : ledger_has_spools(&self->files) ? load(&state, err)
                                                      : resume(&state, err);
    /* The gathering is bound to fail, and must leave no rows that would forbid a repair. */
    if (sum_of(&state).skipped > (uint64_t)self->plan.skip.limit)
        self->provisional = self->transactional;
    arena_free(&state.pool);
    return ok;
}
