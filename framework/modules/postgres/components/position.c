/* A server outlives its clients, which SQLite does not, and that leaves three dangers.
 *
 * A killed run's COMMIT may still be under way. So each transaction holds an advisory lock on the
 * component's id, and whoever reads the position takes that lock first. A holder that does not end
 * soon belongs to a paused or vanished process, and its session is ended.
 *
 * A paused process may go on after it has been replaced. So the row has its owner's token. Recall
 * takes the row from an earlier owner, open takes it only if the position is still the recalled
 * one, and a transaction of anyone but the owner is refused. Where a successor has finished and
 * left no row, it is the engine that refuses the commit.
 *
 * The reply to a COMMIT may be lost. The position is then read on a new connection. */
#include "modules/postgres/components/position.h"

#include "base/clock.h"
#include "base/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define TABLE "batchrun_positions"
#define HOLDER_GRACE (2 * SECOND)

static postgres_value own_id(const session *server)
{
    return POSTGRES_TEXT(server->caller->run->id);
}

static postgres_value own_token(session *server)
{
    return POSTGRES_TEXT(arena_format(&server->pool, "%" PRId64, server->caller->run->token));
}

/* Positive, and spelled for SQL. */
static const char *lock_key(session *server, const char *name)
{
    return arena_format(&server->pool, "%" PRIu64, digest_text(0, name) >> 1);
}

bool position_lock_name(session *server, const char *name)
{
    return session_run(server, "SELECT pg_advisory_xact_lock(%s)", lock_key(server, name));
}

static bool refuse_replaced(session *server)
{
    postgres_close(&server->link);
    error_set(&server->err, ERROR_FATAL, "%s: another process has taken this step over",
              server->link.name);
    error_hint(&server->err, "`batchrun status` shows how it is doing");
    return session_fail(server);
}

static bool yield_to_successor(session *server)
{
    const char *later = NULL;
    bool exists = false;
    return session_has_table(server, TABLE, &exists) &&
           (!exists ||
            session_text(server, &later, "SELECT 1 FROM " TABLE " WHERE id = $1 AND owner > $2",
                         POSTGRES_VALUES(own_id(server), own_token(server)))) &&
           (!later || refuse_replaced(server));
}

static bool seize_lock(session *server)
{
    const char *const key = lock_key(server, own_id(server).data);
    const char *taken = NULL;
    for (const int64_t deadline = clock_steady() + HOLDER_GRACE; clock_steady() < deadline;
         clock_sleep(10 * MILLISECOND)) {
        if (!session_text(server, &taken, "SELECT 1 WHERE pg_try_advisory_xact_lock($1::bigint)",
                          POSTGRES_VALUES(POSTGRES_TEXT(key))))
            return false;
        if (taken)
            return yield_to_successor(server);
    }
    return yield_to_successor(server) &&
           session_run(server,
                       "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' "
                       "AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = %s",
                       key) &&
           position_lock_name(server, own_id(server).data) && yield_to_successor(server);
}

typedef bool row_action(session *server, position *self, void *argument);

/* A transaction that holds no data, so that it can simply be tried again. */
static bool transact_alone(session *server, position *self, row_action *action, void *argument)
{
    session_roll_back(server);
    if (session_connect(server) && session_run(server, "BEGIN ISOLATION LEVEL READ COMMITTED") &&
        seize_lock(server) && action(server, self, argument) && session_run(server, "COMMIT"))
        return true;
    session_roll_back(server);
    return false;
}

static bool transact_patiently(session *server, position *self, row_action *action, void *argument)
{
    for (batchrun_tries tries = {0}; !transact_alone(server, self, action, argument);)
        if (!server->caller->host->try_again(server->caller, &tries, 0))
            return false;
    return true;
}

static void note_digest(char digest[static 40], batchrun_slice bytes)
{
    const XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    snprintf(digest, 40, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/* Even CREATE TABLE IF NOT EXISTS needs a privilege, and fails if two sessions run it at once. */
static bool ensure_table(session *server)
{
    bool exists = false;
    return session_has_table(server, TABLE, &exists) &&
           (exists ||
            (position_lock_name(server, TABLE) &&
             session_run(server, "CREATE TABLE IF NOT EXISTS " TABLE
                                 " (id text PRIMARY KEY, owner bigint, digest text NOT NULL "
                                 "DEFAULT '', position bytea, staging int NOT NULL DEFAULT 0)")));
}

static bool claim(session *server, position *self, void *unused)
{
    (void)unused;
    const char *same = NULL;
    if (!ensure_table(server) ||
        !session_text(
            server, &same,
            "INSERT INTO " TABLE " (id, owner) VALUES ($1, $2) ON CONFLICT (id) "
            "DO UPDATE SET owner = $2 RETURNING CASE digest WHEN $3 THEN 1 END",
            POSTGRES_VALUES(own_id(server), own_token(server), POSTGRES_TEXT(self->committed))))
        return false;
    self->claimed = same != NULL;
    return self->claimed || refuse_replaced(server);
}

bool position_open(batchrun_context *context, const server_options *options, position *self)
{
    session_retain(options);
    session *const server = session_enter(context, options);
    return session_leave(server, transact_patiently(server, self, claim, NULL));
}

/* If this fails the row stays, and harms nothing. */
void position_close(batchrun_context *context, const server_options *options, position *self)
{
    session *const server = session_enter(context, options);
    error ignored;
    session_roll_back(server);
    if (self->claimed && !*self->committed)
        postgres_execute(&server->link,
                         "DELETE FROM " TABLE " WHERE id = $1 AND owner = $2 AND digest = ''",
                         POSTGRES_VALUES(own_id(server), own_token(server)), NULL, &ignored);
    self->claimed = false;
    session_leave(server, true);
    session_release(options);
}

/* A connection that was dropped between transactions has lost nothing, so it is made again. */
static bool begin_or_reconnect(session *server)
{
    const bool was_idle = server->link.handle && !server->writing;
    return session_begin(server) ||
           (was_idle && server->err.class == ERROR_TRANSIENT && session_begin(server));
}

bool position_begin(session *server, position *self)
{
    if (!begin_or_reconnect(server))
        return false;
    if (self->transaction == server->transactions)
        return true;
    const char *found = NULL;
    if (!position_lock_name(server, own_id(server).data) ||
        !session_text(
            server, &found,
            "SELECT 1 FROM " TABLE " WHERE id = $1 AND owner = $2 AND digest = $3 FOR UPDATE",
            POSTGRES_VALUES(own_id(server), own_token(server), POSTGRES_TEXT(self->committed)))) {
        postgres_close(&server->link);
        return session_fail(server);
    }
    self->transaction = server->transactions;
    return found || refuse_replaced(server);
}

bool position_prepare(batchrun_context *context, const server_options *options, position *self,
                      batchrun_slice bytes)
{
    session *const server = session_enter(context, options);
    const char *unused = NULL;
    note_digest(self->prepared, bytes);
    const bool prepared =
        position_begin(server, self) &&
        session_text(
            server, &unused, "UPDATE " TABLE " SET digest = $2, position = $3 WHERE id = $1",
            POSTGRES_VALUES(own_id(server), POSTGRES_TEXT(self->prepared), POSTGRES_BYTES(bytes)));
    return session_leave(server, prepared);
}

static bool require_prepared(session *server, position *self, void *unused)
{
    (void)unused;
    const char *found = NULL;
    return session_text(
               server, &found,
               "SELECT 1 FROM " TABLE " WHERE id = $1 AND owner = $2 AND digest = $3",
               POSTGRES_VALUES(own_id(server), own_token(server), POSTGRES_TEXT(self->prepared))) &&
           found;
}

/* If the server cannot be asked now, the next recall settles it. */
static bool look_up_commit(session *server, position *self)
{
    const error cause = server->err;
    if (cause.class == ERROR_UNDONE && transact_alone(server, self, require_prepared, NULL))
        return true;
    server->err = cause;
    server->lost = true;
    return session_fail(server);
}

bool position_commit(batchrun_context *context, const server_options *options, position *self)
{
    session *const server = session_enter(context, options);
    const bool committed = session_commit(server) || look_up_commit(server, self);
    if (committed)
        memcpy(self->committed, self->prepared, sizeof self->committed);
    return session_leave(server, committed);
}

static bool recall(session *server, position *self, void *result)
{
    const postgres_connection *const link = &server->link;
    batchrun_slice *const bytes = result;
    bool exists = false;
    self->committed[0] = '\0';
    if (!session_has_table(server, TABLE, &exists))
        return false;
    if (!exists)
        return true;
    PGresult *const rows = session_query(
        server, "UPDATE " TABLE " SET owner = $2 WHERE id = $1 RETURNING digest, position",
        POSTGRES_VALUES(own_id(server), own_token(server)));
    if (rows && postgres_row_count(link, rows)) {
        snprintf(self->committed, sizeof self->committed, "%s", postgres_text(link, rows, 0, 0));
        *bytes = postgres_bytes(link, rows, 0, 1, &server->pool);
    }
    postgres_clear(link, rows);
    return rows != NULL;
}

bool position_recall(batchrun_context *context, const server_options *options, position *self)
{
    session *const server = session_enter(context, options);
    batchrun_slice bytes = {0};
    session_retain(options);
    const bool recalled = transact_patiently(server, self, recall, &bytes);
    session_release(options);
    if (recalled)
        context->host->save(context, bytes.data, bytes.size);
    return session_leave(server, recalled);
}

static bool forget(session *server, position *self, void *staging)
{
    const char *unused = NULL;
    bool exists = false;
    *self = (position){0};
    return (!staging || session_run(server, "DROP TABLE IF EXISTS %s", (const char *)staging)) &&
           session_has_table(server, TABLE, &exists) &&
           (!exists || session_text(server, &unused, "DELETE FROM " TABLE " WHERE id = $1",
                                    POSTGRES_VALUES(own_id(server))));
}

bool position_forget(batchrun_context *context, const server_options *options, position *self,
                     const char *staging)
{
    session *const server = session_enter(context, options);
    session_retain(options);
    const bool forgotten = transact_patiently(server, self, forget,
                                              staging ? arena_text(&server->pool, staging) : NULL);
    session_release(options);
    return session_leave(server, forgotten);
}

bool position_get_phase(session *server, staging_phase *phase)
{
    const char *text = NULL;
    const bool ran = session_text(server, &text, "SELECT staging FROM " TABLE " WHERE id = $1",
                                  POSTGRES_VALUES(own_id(server)));
    *phase = (staging_phase)strtol(text ?: "0", NULL, 10);
    return ran;
}

bool position_set_phase(session *server, staging_phase phase)
{
    const char *unused = NULL;
    return session_text(
        server, &unused,
        arena_format(&server->pool, "UPDATE " TABLE " SET staging = %d WHERE id = $1", (int)phase),
        POSTGRES_VALUES(own_id(server)));
}
