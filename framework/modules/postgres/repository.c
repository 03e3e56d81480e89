#include "modules/postgres/repository.h"

#include "modules/postgres/repository_queues.h"
#include "modules/postgres/repository_session.h"
#include "repository/store.h"

static repository *open_repository(const char *url, const char *folder, repository_access access,
                                   error *err)
{
    backend *const db = state_session_open(url, &state_schema, access == REPOSITORY_WRITE, err);
    if (!db)
        return NULL;
    repository *const store = store_new(db);
    store->shared = true;
    store->location = arena_text(&store->pool, url);
    store->folder = arena_text(&store->pool, folder);
    return store;
}

const state_server postgres_state = {open_repository, postgres_queues_open};
