/* Calls a repository's operations, one thread at a time. */
#include "repository/repository.h"
#include "repository/partitions.h"

static const repository_operations *enter(repository *store)
{
    pthread_mutex_lock(&store->lock);
    return store->operations;
}

static bool leave(repository *store, bool result)
{
    pthread_mutex_unlock(&store->lock);
    return result;
}

bool repository_claim(repository *store, const claim_request *request, arena *pool, claim *held,
                      error *err)
{
    return leave(store, enter(store)->claim(store, request, pool, held, err));
}

bool repository_load_steps(repository *store, const claim *held, arena *pool, step_record **steps,
                           size_t *count, error *err)
{
    return leave(store, enter(store)->load_steps(store, held, pool, steps, count, err));
}

bool repository_checkpoint(repository *store, const claim *held, const step_record *steps,
                           size_t count, error *err)
{
    return leave(store, enter(store)->checkpoint(store, held, steps, count, err));
}

bool repository_mark_running(repository *store, const claim *held, const char *step,
                             int64_t started, error *err)
{
    return leave(store, enter(store)->mark_running(store, held, step, started, err));
}

bool repository_complete(repository *store, const claim *held, const completion *outcome,
                         error *err)
{
    return leave(store, enter(store)->complete(store, held, outcome, err));
}

bool repository_carried(repository *store, const claim *held, const char *step, const char *scope,
                        arena *pool, const char **value, error *err)
{
    return leave(store, enter(store)->carried(store, held, step, scope, pool, value, err));
}

bool repository_request_stop(repository *store, int64_t execution, error *err)
{
    return leave(store, enter(store)->request_stop(store, execution, err));
}

bool repository_stop_requested(repository *store, const claim *held, bool *requested, error *err)
{
    return leave(store, enter(store)->stop_requested(store, held, requested, err));
}

bool repository_executions(repository *store, const execution_filter *filter,
                           execution_visitor *visit, void *context, error *err)
{
    return leave(store, enter(store)->executions(store, filter, visit, context, err));
}

bool repository_purge(repository *store, const char *file, const char *job, int64_t before,
                      uint64_t *instances, error *err)
{
    return leave(store, enter(store)->purge(store, file, job, before, instances, err));
}

bool repository_load_note(repository *store, note_key key, arena *pool, batchrun_slice *note,
                          error *err)
{
    return leave(store, enter(store)->load_note(store, key, pool, note, err));
}

bool repository_save_note(repository *store, note_key key, batchrun_slice note, error *err)
{
    return leave(store, enter(store)->save_note(store, key, note, err));
}

bool repository_schedules(repository *store, const char *file, const char *job, const char *track,
                          arena *pool, schedule_record **records, size_t *count, error *err)
{
    return leave(store,
                 enter(store)->schedules(store, file, job, track, pool, records, count, err));
}

bool repository_change_schedules(repository *store, const char *file,
                                 const schedule_change *changes, size_t count, error *err)
{
    return leave(store, enter(store)->change_schedules(store, file, changes, count, err));
}

bool repository_plan_partitions(repository *store, const claim *held, const partition_plan *plan,
                                error *err)
{
    return leave(store, enter(store)->plan_partitions(store, held, plan, err));
}

bool repository_open_partitions(repository *store, const claim *held, const char *step, bool open,
                                error *err)
{
    return leave(store, enter(store)->open_partitions(store, held, step, open, err));
}

bool repository_list_partitions(repository *store, int64_t instance, const char *step, bool whole,
                                arena *pool, partition_record **records, size_t *count, error *err)
{
    return leave(store, enter(store)->list_partitions(store, instance, step, whole, pool, records,
                                                      count, err));
}

bool repository_take_partition(repository *store, const partition_request *request, arena *pool,
                               partition_claim *taken, error *err)
{
    return leave(store, enter(store)->take_partition(store, request, pool, taken, err));
}

bool repository_leave_partition(repository *store, const claim *held, error *err)
{
    return leave(store, enter(store)->leave_partition(store, held, err));
}

void repository_close(repository *store)
{
    if (store)
        store->operations->close(store);
}
