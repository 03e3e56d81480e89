#include "engine/tasks.h"

#include "base/memory.h"
#include "engine/worker.h"

typedef struct {
    step *owner;
    size_t count;
    batchrun_task *task;
    void *argument;
    atomic_size_t next;
    pthread_mutex_t lock;
    atomic_size_t failed; /* the lowest index that has, or SIZE_MAX */
    error *err;
} task_list;

static void work_through(void *argument, unsigned worker_index)
{
    task_list *const list = argument;
    worker *const self = &list->owner->workers[worker_index];
    while (list->failed == SIZE_MAX) {
        const size_t index = list->next++;
        if (index >= list->count)
            return;
        if (worker_start(list->owner, worker_index) &&
            worker_outcome(self->stages, list->task(&self->stages->context, list->argument, index)))
            continue;
        pthread_mutex_lock(&list->lock);
        if (index < list->failed) {
            list->failed = index;
            *list->err = self->err;
        }
        pthread_mutex_unlock(&list->lock);
    }
}

bool tasks_run(step *owner, size_t count, batchrun_task *task, void *argument, error *err)
{
    task_list list = {owner, count, task, argument, 0, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, err};
    const executor *const pool = owner->run->executor;
    pool->run(pool, (unsigned)size_min(count, owner->worker_count), work_through, &list);
    return list.failed == SIZE_MAX;
}
