/* Calls a repository's operations, one thread at a time, and again if the database was away. */
#include "repository/store.h"

#include "base/memory.h"
#include "base/url.h"

#include <poll.h>
#include <stdlib.h>

/* Uses the caller's `store` and `err`. */
#define PERSISTENTLY(operation)                                                                    \
    ({                                                                                             \
        bool done = false;                                                                         \
        batchrun_tries tries = {0};                                                                \
        pthread_mutex_lock(&store->lock);                                                          \
        do                                                                                         \
            done = (operation);                                                                    \
        while (!done && backend_recover(store->db, &tries, err));                                  \
        pthread_mutex_unlock(&store->lock);                                                        \
        done;                                                                                      \
    })

static bool unlock(repository *store, bool result)
{
    pthread_mutex_unlock(&store->lock);
    return result;
}

static bool give_up(repository *store, const claim *held, bool result)
{
    pthread_mutex_lock(&store->lock);
    backend_release(store->db, backend_find_hold(store->db, held->partition, held->token));
    return unlock(store, result);
}

repository *store_new(backend *db)
{
    repository *const store = memory_zeroed(1, sizeof *store);
    store->db = db;
    store->checkpoint = store_checkpoint;
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

repository *repository_open_at(const state_server *server, const char *location, const char *folder,
                               repository_access access, error *err)
{
    return server && url_is(location) ? server->open(location, folder, access, err)
                                      : repository_open(location, access, err);
}

bool repository_claim(repository *store, const claim_request *request, arena *pool, claim *held,
                      error *err)
{
    return PERSISTENTLY(store_claim(store, request, pool, held, err));
}

bool repository_load_steps(repository *store, const claim *held, arena *pool, step_record **steps,
                           size_t *count, error *err)
{
    return PERSISTENTLY(store_load_steps(store, held, pool, steps, count, err));
}

bool repository_checkpoint(repository *store, const claim *held, const step_record *steps,
                           size_t count, error *err)
{
    return PERSISTENTLY(store->checkpoint(store, held, steps, count, err));
}

/* The watcher calls this and `repository_stop_requested`. It must not wait, and soon asks again. */
bool repository_mark_running(repository *store, const claim *held, const char *step,
                             int64_t started, error *err)
{
    pthread_mutex_lock(&store->lock);
    return unlock(store, store_mark_running(store, held, step, started, err));
}

bool repository_complete(repository *store, const claim *held, const completion *outcome,
                         error *err)
{
    return give_up(store, held, PERSISTENTLY(store_complete(store, held, outcome, err)));
}

bool repository_carried(repository *store, const claim *held, const char *step, const char *scope,
                        arena *pool, const char **value, error *err)
{
    return PERSISTENTLY(store_carried(store, held, step, scope, pool, value, err));
}

bool repository_take_export(repository *store, const claim *held, const char *step,
                            const char *scope, arena *pool, export_turn *turn, error *err)
{
    return PERSISTENTLY(store_take_export(store, held, step, scope, pool, turn, err));
}

bool repository_load_export(repository *store, const claim *held, const char *step, arena *pool,
                            export_state *state, error *err)
{
    return PERSISTENTLY(store_load_export(store, held, step, pool, state, err));
}

bool repository_save_export(repository *store, const claim *held, const char *step,
                            batchrun_slice receipt, error *err)
{
    return PERSISTENTLY(store_save_export(store, held, step, receipt, err));
}

bool repository_request_stop(repository *store, int64_t execution, error *err)
{
    return PERSISTENTLY(store_request_stop(store, execution, err));
}

bool repository_stop_requested(repository *store, const claim *held, bool *requested, error *err)
{
    pthread_mutex_lock(&store->lock);
    return unlock(store, store->db->operations->renew(store->db, err) &&
                             store_stop_requested(store, held, requested, err));
}

static bool hold_name(backend *db, const claim *held, const char *name, error *err)
{
    hold *const own = backend_find_hold(db, held->partition, held->token);
    return own ? db->operations->add_name(db, own, name, err)
               : error_set(err, ERROR_FATAL, "the run has given up its claim");
}

bool repository_hold_name(repository *store, const claim *held, const char *name, error *err)
{
    return PERSISTENTLY(hold_name(store->db, held, name, err));
}

bool repository_executions(repository *store, const execution_filter *filter,
                           execution_visitor *visit, void *context, error *err)
{
    pthread_mutex_lock(&store->lock);
    return unlock(store, store_executions(store, filter, visit, context, err));
}

bool repository_purge(repository *store, const char *file, const char *job, int64_t before,
                      uint64_t *instances, error *err)
{
    *instances = 0;
    return PERSISTENTLY(store_purge(store, file, job, before, instances, err));
}

bool repository_load_note(repository *store, note_key key, arena *pool, batchrun_slice *note,
                          error *err)
{
    return PERSISTENTLY(store_load_note(store, key, pool, note, err));
}

bool repository_save_note(repository *store, note_key key, batchrun_slice note, error *err)
{
    return PERSISTENTLY(store_save_note(store, key, note, err));
}

bool repository_schedules(repository *store, const char *file, const char *job, const char *track,
                          arena *pool, schedule_record **records, size_t *count, error *err)
{
    return PERSISTENTLY(store_schedules(store, file, job, track, pool, records, count, err));
}

bool repository_change_schedules(repository *store, const char *file,
                                 const schedule_change *changes, size_t count, error *err)
{
    return PERSISTENTLY(store_change_schedules(store, file, changes, count, err));
}

bool repository_plan_partitions(repository *store, const claim *held, const partition_plan *plan,
                                error *err)
{
    return PERSISTENTLY(store_plan_partitions(store, held, plan, err));
}

bool repository_open_partitions(repository *store, const claim *held, const char *step, bool open,
                                error *err)
{
    return PERSISTENTLY(store_open_partitions(store, held, step, open, err));
}

bool repository_list_partitions(repository *store, int64_t instance, const char *step, bool whole,
                                arena *pool, partition_record **records, size_t *count, error *err)
{
    return PERSISTENTLY(
        store_list_partitions(store, instance, step, whole, pool, records, count, err));
}

bool repository_take_partition(repository *store, const partition_request *request, arena *pool,
                               partition_claim *taken, error *err)
{
    return PERSISTENTLY(store_take_partition(store, request, pool, taken, err));
}

bool repository_leave_partition(repository *store, const claim *held, error *err)
{
    return give_up(store, held, PERSISTENTLY(store_leave_partition(store, held, err)));
}

static backend_news read_news(repository *store)
{
    pthread_mutex_lock(&store->lock);
    const backend_news news = store->db->operations->news(store->db);
    pthread_mutex_unlock(&store->lock);
    return news;
}

uint64_t repository_partition_news(repository *store)
{
    return read_news(store).number;
}

bool repository_await_partitions(repository *store, uint64_t seen, int64_t patience)
{
    const backend_news news = read_news(store);
    if (news.number != seen)
        return true;
    poll(&(struct pollfd){news.descriptor, POLLIN, 0}, 1,
         (int)((news.lasts < patience ? news.lasts : patience) / MILLISECOND));
    return repository_partition_news(store) != seen;
}

void repository_close(repository *store)
{
    if (!store)
        return;
    backend_close(store->db);
    arena_free(&store->pool);
    free(store);
}
