#include "engine/group.h"

#include "engine/flow_step.h"
#include "engine/progress.h"

typedef struct {
    flow_step *group;
    pthread_mutex_t lock;
    size_t next;
    size_t failed; /* the first member that has, or 0 */
    error *err;
} group_run;

static bool run_if_due(flow_step *self, error *err)
{
    return self->record.status == STATUS_COMPLETED || flow_step_run(self, err);
}

static void run_members(void *argument, unsigned index)
{
    (void)index;
    group_run *const shared = argument;
    flow_step *const steps = shared->group->owner->steps;
    pthread_mutex_lock(&shared->lock);
    while (shared->next < shared->group->spec->end) {
        const size_t mine = shared->next;
        shared->next = steps[mine].spec->end;
        pthread_mutex_unlock(&shared->lock);
        error err;
        const bool ok = run_if_due(&steps[mine], &err);
        pthread_mutex_lock(&shared->lock);
        /* A stop outranks a failure, since no route may be taken before every member has ended. */
        const bool outranks = !shared->failed || (!ok && err.class == ERROR_STOPPED) ||
                              (mine < shared->failed && shared->err->class != ERROR_STOPPED);
        const error *const lesser = outranks ? shared->err : &err;
        if (!ok && shared->failed && lesser->class != ERROR_STOPPED)
            progress_notice(&shared->group->run, lesser->step, "%s", lesser->message);
        if (!ok && outranks) {
            shared->failed = mine;
            *shared->err = err;
        }
    }
    pthread_mutex_unlock(&shared->lock);
}

bool group_run_members(flow_step *group, error *err)
{
    group_run shared = {group, PTHREAD_MUTEX_INITIALIZER, flow_step_index(group) + 1, 0, err};
    group->run.executor->run(group->run.executor, flow_group_width(group), run_members, &shared);
    return !shared.failed;
}
