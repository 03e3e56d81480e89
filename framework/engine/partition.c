#include "engine/partition.h"

#include "base/digest.h"
#include "engine/spool.h"
#include "engine/step_setup.h"
#include "engine/substitute.h"
#include "repository/partitions.h"

static bool check_policy(const step *self, diagnostics *found)
{
    const batchrun_component *const first = step_component(self, 0);
    const source_place place = self->plan.components[0].place;
    const bool by_keys = self->plan.partition.by == PARTITION_BY_KEYS;
    if (self->plan.partition.count > MOST_PARTITIONS)
        return diagnostics_add(found, place, "a few for each worker are enough",
                               "a step can have at most %d partitions", MOST_PARTITIONS);
    if (!self->plan.components[0].complete)
        return true;
    if (step_is_tasklet(self) ? !step_has_trait(self, BATCHRUN_TRAIT_DIVIDES)
                              : !self->reads_bytes && !first->divide)
        return diagnostics_add(found, place, "leave out `partition`",
                               "the %s %s cannot be partitioned", first->type,
                               spec_kind_name(first->kind));
    if (!step_is_tasklet(self) && by_keys == self->reads_bytes)
        return diagnostics_add(found, place, by_keys ? "use ranges or files" : "use by: keys",
                               "the %s reader %s be partitioned by keys", first->type,
                               by_keys ? "cannot" : "can only");
    return true;
}

static unsigned thread_safety(const step *self)
{
    unsigned flags = BATCHRUN_THREAD_SAFE;
    for (size_t i = 0; i < self->plan.component_count; i++)
        flags &= step_component(self, i)->flags;
    return flags;
}

static void become_coordinator(step *self)
{
    const unsigned flags = thread_safety(self);
    self->role = ROLE_COORDINATOR;
    if (step_is_tasklet(self)) {
        self->joined_path = step_path_option(&self->plan.components[0]);
        substitute_some(self, 0, 1, &spool_joiner, flags);
        return;
    }
    /* No batch will come, so any writer that has no effect serves. */
    if (self->writes_inside)
        substitute_some(self, self->first_branch, self->plan.component_count, &spool_writer, 0);
    substitute_some(self, 0, self->first_branch, &spool_reader, flags);
}

/* The coordinator applies the limits, since it alone sees all records in order. But rows that are
 * added cannot be taken back, so there a partition stops once it has passed the limit by itself. */
static void become_partition(step *self)
{
    self->role = ROLE_PARTITION;
    self->plan.expect = (expectation){-1, -1, -1, -1};
    self->plan.skip.rejects = NULL;
    if (!self->writes_inside || !self->transactional)
        self->plan.skip.limit = INT64_MAX;
    if (!self->writes_inside && !step_is_tasklet(self))
        substitute_spool_for_writers(self);
}

bool partition_arrange(step *self, diagnostics *found)
{
    const execution *const run = self->run;
    if (self->plan.partition.count <= 1)
        return true;
    if (!check_policy(self, found))
        return false;
    if (!run->store || (run->transient && !run->in_partition))
        return true;
    const bool shares = step_has_trait(self, BATCHRUN_TRAIT_SHARES) && !self->provisional;
    self->writes_inside = self->branches == 1 && (step_is_unordered(self) || shares);
    self->plan.definition =
        digest_number(digest_text(self->plan.definition, "partitioned"), self->writes_inside);
    (run->in_partition ? become_partition : become_coordinator)(self);
    return true;
}

/* A database may be a commit ahead of the repository, so a partition that is under way is taken to
 * have written something. */
bool partition_recall(step *self, error *err)
{
    if (self->role != ROLE_COORDINATOR || self->status == STATUS_COMPLETED)
        return true;
    self->counters = self->resumed.counters;
    partition_record *records = NULL;
    size_t count = 0;
    if (!self->writes_inside)
        return true;
    if (!repository_list_partitions(self->run->store, self->run->held.instance, self->plan.name,
                                    false, &self->pool, &records, &count, err))
        return false;
    bool under_way = false;
    self->counters.written = 0;
    for (size_t i = 0; i < count; i++) {
        self->counters.written += records[i].progress.counters.written;
        under_way |= records[i].progress.status == STATUS_STARTED;
    }
    self->counters.written += under_way && !self->counters.written;
    return true;
}
