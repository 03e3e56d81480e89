/* Who is alive, and whether a commit happened, when the database is on another machine.
 *
 * A session that writes has a row, which lists the names that it holds and says when it was last
 * heard of, by the server's clock. Each commit rewrites that row, so a claim and its lease come
 * into being together. The names are held until the lease runs out.
 *
 * Each connection also holds an advisory lock on the session's id. A lease whose lock is free has
 * ended, so a killed run can be resumed at once. But a restart of the server frees all locks, so a
 * lease from before it lasts a whole term from the restart, for its holder to come back.
 *
 * Either sign can be wrong about a process that is only paused or cut off. That costs work and
 * never a result, because each write also checks its claim's token.
 *
 * The row has the number of the session's last commit, too. If the reply to COMMIT is lost, a new
 * connection ends the old one, which it knows by getting the lock, and then reads that number. */
#include "modules/postgres/repository_session.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/memory.h"
#include "modules/postgres/repository.h"
#include "spec/scalar.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_LEASE (30 * SECOND)
#define SHORTEST_LEASE SECOND
#define LONGEST_LEASE (86400 * SECOND)
#define RENEWALS_PER_LEASE 4
#define LEAST_PATIENCE (60 * SECOND)

/* ---- Connections ---- */

/* A process that is paused inside a transaction keeps its locks no longer than its lease. Tables
 * that fill and empty within seconds are ahead of their statistics, so plans must not trust them.
 */
static const char *opening_script(const state_session *self, arena *pool)
{
    const char *const end_old =
        arena_format(pool,
                     "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"
                     " AND objsubid = 1 AND mode = 'ExclusiveLock'"
                     " AND (classid::bigint << 32 | objid::bigint) = %" PRId64 ";",
                     self->id);
    return arena_format(pool,
                        "SET search_path = batchrun; SET bytea_output = hex; SET jit = off;"
                        "SET enable_seqscan = off; SET enable_bitmapscan = off;"
                        "SET default_transaction_isolation = 'read committed';"
                        "SET idle_in_transaction_session_timeout = %" PRId64
                        ";" POSTGRES_COMMIT_DURABLY "%s SELECT pg_advisory_lock(%" PRId64 ")",
                        self->lease / MILLISECOND, self->has_connected ? end_old : "", self->id);
}

/* The supervisor of a run's programs gets a copy, so the lock lasts until they are gone. */
static bool copy_socket(state_session *self, error *err)
{
    const int current = self->link.pq.PQsocket(self->link.handle);
    const int copy = self->socket < 0 ? fcntl(current, F_DUPFD_CLOEXEC, 0)
                                      : dup3(current, self->socket, O_CLOEXEC);
    if (copy >= 0)
        self->socket = copy;
    return copy >= 0 || error_system(err, errno, "cannot use %s", self->link.name);
}

static bool announce(state_session *self, error *err);

bool state_session_connect(state_session *self, error *err)
{
    if (self->link.handle || self->in_transaction)
        return postgres_require_open(&self->link, err);
    arena pool = {0};
    self->prepared.size = 0;
    self->listening = false;
    const bool ok = postgres_connect(&self->link, self->url, err) && copy_socket(self, err) &&
                    postgres_script(&self->link, opening_script(self, &pool), err) &&
                    (!self->has_row || announce(self, err));
    arena_free(&pool);
    self->has_connected |= ok;
    self->given_up &= !ok;
    if (!ok)
        postgres_close(&self->link);
    return ok;
}

static bool recover(backend *base, batchrun_tries *tries, error *err)
{
    state_session *const self = state_session_of(base);
    const int64_t lease = self->lease;
    const backoff policy = {.attempts = INT64_MAX,
                            .delay = 20 * MILLISECOND,
                            .max_delay = SHORTEST_LEASE / 2,
                            .max_elapsed = lease > LEAST_PATIENCE ? lease : LEAST_PATIENCE,
                            .multiplier = 2,
                            .jitter = 0.5};
    if (!self->given_up && backoff_again(&policy, tries, 0, NULL, err))
        return true;
    self->given_up = !self->link.handle;
    return false;
}

/* ---- The session's row ---- */

/* `commit` is 0 if this is no part of a transaction. */
static const char *row_statement(const state_session *self, arena *pool, int64_t commit)
{
    const char *names = "";
    for (const hold *each = self->base.holds; each; each = each->next)
        names = arena_format(pool, "%s%.*s", names, (int)each->names.size, each->names.data);
    return arena_format(
        pool,
        "INSERT INTO sessions SELECT %" PRId64 ", clock_timestamp(), '%" PRId64
        " ms', '{%s}', %" PRId64 " WHERE %s ON CONFLICT (id) DO UPDATE SET renewed = "
        "excluded.renewed, names = excluded.names,"
        " last_commit = greatest(sessions.last_commit, excluded.last_commit)",
        self->id, self->lease / MILLISECOND, names + (*names == ','), commit,
        commit && !self->unannounced ? "pg_current_xact_id_if_assigned() IS NOT NULL" : "true");
}

/* A crash that loses this renews the lease anyway, so it does not wait for the disk. */
static bool announce(state_session *self, error *err)
{
    arena pool = {0};
    const int64_t now = clock_steady();
    const bool ok =
        postgres_script(&self->link,
                        arena_format(&pool, "BEGIN; SET LOCAL synchronous_commit = off; %s; COMMIT",
                                     row_statement(self, &pool, 0)),
                        err);
    arena_free(&pool);
    self->has_row = true;
    self->unannounced = !ok;
    if (ok)
        self->renewed = now;
    else
        postgres_close(&self->link);
    return ok;
}

static bool take_notifications(const postgres_connection *link)
{
    bool any = false;
    for (PGnotify *each = NULL; link->handle && (each = link->pq.PQnotifies(link->handle));
         any = true)
        link->pq.PQfreemem(each);
    return any;
}

static bool renew(backend *base, error *err)
{
    state_session *const self = state_session_of(base);
    self->news += take_notifications(&self->link); /* or they would pile up while it works */
    return state_session_connect(self, err) &&
           (!base->holds || clock_steady() - self->renewed < self->lease / RENEWALS_PER_LEASE ||
            announce(self, err));
}

/* ---- Transactions ---- */

static bool begin(backend *base, bool writing, error *err)
{
    state_session *const self = state_session_of(base);
    self->writing = writing;
    self->in_transaction =
        state_session_connect(self, err) &&
        postgres_script(&self->link, writing ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ",
                        err);
    return self->in_transaction;
}

static bool roll_back(state_session *self)
{
    error ignored;
    if (self->link.handle && !postgres_script(&self->link, "ROLLBACK", &ignored))
        postgres_close(&self->link);
    return false;
}

/* Leaves `err` alone if the commit is known not to have happened. */
static bool look_up_commit(state_session *self, error *err)
{
    int64_t last = 0;
    error failure;
    for (batchrun_tries tries = {0};
         !backend_integer(&self->base, "SELECT last_commit FROM sessions WHERE id = ?1",
                          SQL_VALUES(sql_integer(self->id)), &last, &failure);)
        if (!recover(&self->base, &tries, &failure)) {
            *err = failure;
            err->class = ERROR_FATAL;
            return false;
        }
    return last == self->commits;
}

static bool commit(state_session *self, error *err)
{
    arena pool = {0};
    const bool replied = postgres_script(
        &self->link, arena_format(&pool, "%s; COMMIT", row_statement(self, &pool, ++self->commits)),
        err);
    arena_free(&pool);
    self->has_row = true;
    if (replied)
        self->unannounced = false;
    return replied || (self->link.handle ? roll_back(self) : look_up_commit(self, err));
}

static bool end(backend *base, bool succeeded, error *err)
{
    state_session *const self = state_session_of(base);
    self->in_transaction = false;
    if (succeeded && self->writing)
        return commit(self, err);
    roll_back(self);
    return succeeded;
}

/* ---- Names ---- */

typedef struct {
    char text[sizeof ",123456789abcdef"]; /* with the comma that comes before it in a list */
} listed_name;

static listed_name listed(const char *name)
{
    listed_name result;
    (void)snprintf(result.text, sizeof result.text, ",%.15s", name);
    (void)snprintf(result.text, sizeof result.text, ",%015llx",
                   strtoull(result.text + 1, NULL, 16) << 4 >> 4);
    return result;
}

static bool has_name(const hold *held, const listed_name *name)
{
    return memmem(held->names.data, held->names.size, name->text, strlen(name->text));
}

static bool probe(backend *base, const char *name, liveness_part part, bool *alive, error *err)
{
    (void)part;
    const listed_name wanted = listed(name);
    int64_t found = 0;
    for (const hold *each = base->holds; each; each = each->next)
        found |= has_name(each, &wanted);
    const bool ok = found || backend_integer(base, "SELECT 1 FROM held_names WHERE name = ?1",
                                             SQL_VALUES(sql_text(wanted.text + 1)), &found, err);
    *alive = found;
    return ok;
}

static void list_name(state_session *self, hold *held, const char *name)
{
    const listed_name added = listed(name);
    if (!held->names.size || !has_name(held, &added))
        buffer_add(&held->names, added.text, strlen(added.text));
    self->unannounced = true;
}

static bool acquire(backend *base, hold *fresh, const char *name, bool *acquired, error *err)
{
    bool alive = false;
    if (!probe(base, name, LIVENESS_PROGRAMS, &alive, err))
        return false;
    *acquired = !alive;
    fresh->descriptor = state_session_of(base)->socket;
    if (*acquired)
        list_name(state_session_of(base), fresh, name);
    return true;
}

static bool add_name(backend *base, hold *held, const char *name, error *err)
{
    list_name(state_session_of(base), held, name);
    return state_session_connect(state_session_of(base), err) &&
           announce(state_session_of(base), err);
}

/* Without a connection the name is not held, and the next connection says so. */
static void release(backend *base, hold *held)
{
    error ignored;
    buffer_free(&held->names);
    if (state_session_of(base)->link.handle)
        announce(state_session_of(base), &ignored);
}

/* ---- Waiting ---- */

bool state_session_listen(state_session *self, const char *statement, int64_t patience)
{
    error ignored;
    if (!self->listening || !self->link.handle) {
        self->listening = state_session_connect(self, &ignored) &&
                          postgres_script(&self->link, statement, &ignored);
        if (!self->listening)
            clock_sleep(patience);
        return self->listening;
    }
    return take_notifications(&self->link) ||
           (postgres_await_input(&self->link, patience, &ignored) &&
            take_notifications(&self->link));
}

static backend_news news(backend *base)
{
    state_session *const self = state_session_of(base);
    self->news += state_session_listen(self, "LISTEN batchrun_partitions", 0);
    return (backend_news){self->news, self->link.handle ? self->socket : -1, INT64_MAX};
}

/* ---- Its life ---- */

/* The rows of killed sessions go too, once nobody can be looking up a commit in them. */
static void close_session(backend *base)
{
    state_session *const self = state_session_of(base);
    error ignored;
    if (self->link.handle && self->has_row)
        postgres_script(
            &self->link,
            arena_format(
                &self->pool,
                "BEGIN; SET LOCAL synchronous_commit = off; DELETE FROM sessions WHERE id IN"
                " (SELECT id FROM sessions WHERE id = %" PRId64
                " OR renewed + lease < now() - interval '7 days'"
                " FOR UPDATE SKIP LOCKED); COMMIT",
                self->id),
            &ignored);
    postgres_close(&self->link);
    if (self->socket >= 0)
        close(self->socket);
    buffer_free(&self->prepared);
    arena_free(&self->pool);
    free(self);
}

static const backend_operations operations = {
    state_session_query, begin, end, recover, acquire, add_name, release, probe, renew, news,
    close_session,
};

static bool read_lease(int64_t *lease, error *err)
{
    const char *const text = getenv(POSTGRES_LEASE_VARIABLE);
    *lease = USUAL_LEASE;
    if (!text || !*text ||
        (scalar_parse_duration(text, lease) && *lease >= SHORTEST_LEASE && *lease <= LONGEST_LEASE))
        return true;
    error_set(err, ERROR_USAGE, POSTGRES_LEASE_VARIABLE ": \"%s\" is not a duration from 1s to 24h",
              text);
    return error_hint(err, "write it like 30s or 5m");
}

/* A server that cannot be reached at all is more likely mistyped than restarting. */
static bool start(state_session *self, const database_schema *schema, bool writing, error *err)
{
    for (batchrun_tries tries = {0};
         !state_session_connect(self, err) ||
         (schema && !state_session_prepare_tables(self, schema, writing, err));)
        if ((!self->has_connected && !*self->link.sqlstate) || !recover(&self->base, &tries, err))
            return false;
    return true;
}

backend *state_session_open(const char *url, const database_schema *schema, bool writing,
                            error *err)
{
    state_session *const self = memory_zeroed(1, sizeof *self);
    self->base = (backend){
        &operations,
        .takeover_hint =
            "this one had been paused or cut off from the database; " POSTGRES_LEASE_VARIABLE
            " sets how long a run may be silent"};
    self->url = arena_text(&self->pool, url);
    self->socket = -1;
    arc4random_buf(&self->id, sizeof self->id);
    self->id &= INT64_MAX;
    if (read_lease(&self->lease, err) && start(self, schema, writing, err))
        return &self->base;
    close_session(&self->base);
    return NULL;
}
