/* libpq is used without blocking throughout, so that every wait can end on a stop. */
#include "modules/postgres/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "modules/postgres/address.h"
#include "modules/postgres/failure.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define POLL_PERIOD (100 * MILLISECOND)
#define STOP_GRACE (2 * SECOND)
#define NEVER INT64_MAX
#define OLDEST_SERVER 13

void postgres_close(postgres_connection *link)
{
    if (link->handle)
        link->pq.PQfinish(link->handle);
    link->handle = NULL;
}

/* Without this the statement would keep its locks until it next had something to say. */
static void cancel_statement(const postgres_connection *link)
{
    PGcancel *const request = link->pq.PQstatus(link->handle) == CONNECTION_OK
                                  ? link->pq.PQgetCancel(link->handle)
                                  : NULL;
    char ignored[256];
    if (!request)
        return;
    link->pq.PQcancel(request, ignored, sizeof ignored);
    link->pq.PQfreeCancel(request);
}

/* Also true when the deadline has come. */
static bool await_socket(postgres_connection *link, short events, int64_t deadline, error *err)
{
    struct pollfd watched = {.fd = link->pq.PQsocket(link->handle), .events = events};
    const int64_t start = clock_steady();
    for (int64_t now = start; now < deadline && watched.fd >= 0; now = clock_steady()) {
        const int64_t span = deadline - now < POLL_PERIOD ? deadline - now : POLL_PERIOD;
        if (poll(&watched, 1, (int)(span / MILLISECOND) + 1) > 0)
            break;
        if (now - start >= STOP_GRACE && link->stopping &&
            link->stopping(link->stopping_argument)) {
            cancel_statement(link);
            postgres_close(link);
            return error_stopped(err);
        }
    }
    return true;
}

static bool take_input(postgres_connection *link, error *err)
{
    return link->pq.PQconsumeInput(link->handle) || postgres_fail(link, NULL, err);
}

static void drop_notice(void *unused, const char *message)
{
    (void)unused, (void)message;
}

static bool fail_on_silence(postgres_connection *link, int64_t timeout, error *err)
{
    error_set(err, ERROR_TRANSIENT, "%s is unreachable: no answer within %lld s", link->name,
              (long long)(timeout / SECOND));
    return error_hint(err, "check the host and port, or raise connect_timeout in the URL");
}

/* libpq keeps no time here, and tries the next host or address only when this one fails. So a
 * silent one is made to fail. */
static bool complete_connection(postgres_connection *link, int64_t timeout, error *err)
{
    int64_t deadline = clock_steady() + timeout;
    bool silent = false;
    PostgresPollingStatusType next = link->pq.PQstatus(link->handle) == CONNECTION_BAD
                                         ? PGRES_POLLING_FAILED
                                         : PGRES_POLLING_WRITING;
    for (; next != PGRES_POLLING_OK; next = link->pq.PQconnectPoll(link->handle)) {
        if (next == PGRES_POLLING_FAILED) {
            postgres_fail_to_connect(link, err);
            return silent && err->class == ERROR_TRANSIENT && !*link->sqlstate &&
                   fail_on_silence(link, timeout, err);
        }
        if (!await_socket(link, next == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline, err))
            return false;
        if (clock_steady() >= deadline) {
            shutdown(link->pq.PQsocket(link->handle), SHUT_RDWR);
            deadline = clock_steady() + timeout;
            silent = true;
        }
    }
    return true;
}

static bool check_version(postgres_connection *link, error *err)
{
    const int major = link->pq.PQserverVersion(link->handle) / 10000;
    if (major >= OLDEST_SERVER)
        return true;
    postgres_close(link);
    error_set(err, ERROR_FATAL, "%s: the server's version is %d", link->name, major);
    return error_hint(err, "use PostgreSQL %d or later", OLDEST_SERVER);
}

static bool load_and_read(postgres_connection *link, const char *address, int64_t *timeout,
                          error *err)
{
    return libpq_table_load(&link->pq, err) && postgres_address_read(link, address, timeout, err);
}

bool postgres_identify(postgres_connection *link, const char *address, error *err)
{
    return load_and_read(link, address, &(int64_t){0}, err);
}

/* The address overrides what stands before it. Keepalives find a vanished server in a minute. */
bool postgres_connect(postgres_connection *link, const char *address, error *err)
{
    static const char *const keywords[] = {"fallback_application_name",
                                           "keepalives_idle",
                                           "keepalives_interval",
                                           "keepalives_count",
                                           "dbname",
                                           "client_encoding",
                                           NULL};
    const char *const values[] = {"batchrun", "30", "10", "3", address, "UTF8", NULL};
    int64_t timeout = 0;
    postgres_close(link);
    link->sqlstate[0] = '\0';
    if (!load_and_read(link, address, &timeout, err))
        return false;
    link->handle = link->pq.PQconnectStartParams(keywords, values, true);
    if (!link->handle)
        return error_set(err, ERROR_FATAL, "%s: out of memory", link->name);
    link->pq.PQsetNoticeProcessor(link->handle, drop_notice, NULL);
    link->pq.PQsetErrorVerbosity(link->handle, PQERRORS_VERBOSE);
    if (!complete_connection(link, timeout, err) || !check_version(link, err))
        return false;
    link->pq.PQsetErrorVerbosity(link->handle, PQERRORS_TERSE);
    return link->pq.PQsetnonblocking(link->handle, true) == 0 || postgres_fail(link, NULL, err);
}

bool postgres_require_open(postgres_connection *link, error *err)
{
    link->sqlstate[0] = '\0';
    return link->handle ||
           error_set(err, ERROR_TRANSIENT, "%s: the connection was lost", link->name);
}

bool postgres_await_input(postgres_connection *link, int64_t patience, error *err)
{
    return postgres_require_open(link, err) &&
           await_socket(link, POLLIN, clock_steady() + patience, err) && take_input(link, err);
}

/* The server may itself be waiting to send, so input is taken meanwhile. */
bool postgres_flush(postgres_connection *link, error *err)
{
    int pending = 0;
    while ((pending = link->pq.PQflush(link->handle)) > 0)
        if (!await_socket(link, POLLIN | POLLOUT, NEVER, err) || !take_input(link, err))
            return false;
    return pending == 0 || postgres_fail(link, NULL, err);
}

static bool await_result(postgres_connection *link, error *err)
{
    while (link->pq.PQisBusy(link->handle))
        if (!await_socket(link, POLLIN, NEVER, err) || !take_input(link, err))
            return false;
    return true;
}

bool postgres_receive(postgres_connection *link, PGresult **result, error *err)
{
    const bool ready = postgres_flush(link, err) && await_result(link, err);
    *result = ready ? link->pq.PQgetResult(link->handle) : NULL;
    if (!ready)
        postgres_close(link);
    return ready;
}

PGresult *postgres_collect(postgres_connection *link, error *err)
{
    PGresult *last = NULL, *next = NULL;
    bool failed = false;
    while (link->handle && postgres_receive(link, &next, err) && next) {
        const ExecStatusType status = link->pq.PQresultStatus(next);
        postgres_clear(link, last);
        last = next;
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
            break;
        if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE)
            failed = !postgres_fail(link, next, err);
    }
    if (link->handle && last && !failed)
        return last;
    postgres_clear(link, last);
    return NULL;
}

bool postgres_send(postgres_connection *link, const char *sql, const char *prepared,
                   postgres_values values, error *err)
{
    if (!postgres_require_open(link, err))
        return false;
    const size_t count = values.count;
    const char **const data =
        (const char **)memory_zeroed(count + 1, sizeof *data + 2 * sizeof(int) + sizeof(Oid));
    int *const sizes = (int *)(data + count), *const formats = sizes + count;
    Oid *const types = (Oid *)(formats + count);
    for (size_t i = 0; i < count; i++) {
        data[i] = values.items[i].data;
        sizes[i] = (int)values.items[i].size;
        formats[i] = values.items[i].binary;
        types[i] = values.items[i].type;
    }
    const int sent = sql ? link->pq.PQsendQueryParams(link->handle, sql, (int)count, types, data,
                                                      sizes, formats, 0)
                         : link->pq.PQsendQueryPrepared(link->handle, prepared, (int)count, data,
                                                        sizes, formats, 0);
    free((void *)data);
    return sent || postgres_fail(link, NULL, err);
}

PGresult *postgres_query(postgres_connection *link, const char *sql, postgres_values values,
                         error *err)
{
    return postgres_send(link, sql, NULL, values, err) ? postgres_collect(link, err) : NULL;
}

bool postgres_execute(postgres_connection *link, const char *sql, postgres_values values,
                      int64_t *changed, error *err)
{
    PGresult *const result = postgres_query(link, sql, values, err);
    if (result && changed)
        *changed = strtoll(link->pq.PQcmdTuples(result), NULL, 10);
    postgres_clear(link, result);
    return result != NULL;
}

bool postgres_script(postgres_connection *link, const char *sql, error *err)
{
    if (!postgres_require_open(link, err))
        return false;
    if (!link->pq.PQsendQuery(link->handle, sql))
        return postgres_fail(link, NULL, err);
    PGresult *const result = postgres_collect(link, err);
    postgres_clear(link, result);
    return result != NULL;
}

void postgres_clear(const postgres_connection *link, PGresult *rows)
{
    if (rows)
        link->pq.PQclear(rows);
}

const char *postgres_text(const postgres_connection *link, const PGresult *rows, size_t row,
                          size_t column)
{
    return link->pq.PQgetisnull(rows, (int)row, (int)column)
               ? NULL
               : link->pq.PQgetvalue(rows, (int)row, (int)column);
}

int64_t postgres_integer(const postgres_connection *link, const PGresult *rows, size_t row,
                         size_t column)
{
    return strtoll(postgres_text(link, rows, row, column) ?: "0", NULL, 10);
}

static int hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

batchrun_slice postgres_bytes(const postgres_connection *link, const PGresult *rows, size_t row,
                              size_t column, arena *pool)
{
    const char *const text = postgres_text(link, rows, row, column) ?: "";
    const size_t size = strncmp(text, "\\x", 2) == 0 ? strlen(text) / 2 - 1 : 0;
    char *const bytes = arena_bytes(pool, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(hex_digit(text[2 * i + 2]) * 16 + hex_digit(text[2 * i + 3]));
    return (batchrun_slice){bytes, size};
}
