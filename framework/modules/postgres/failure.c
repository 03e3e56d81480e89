#include "modules/postgres/failure.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

#define REACH_HINT "check the host and port, and that the server is running"
#define PASSWORD_HINT "give the right password in the URL, in PGPASSWORD or in ~/.pgpass"

typedef struct {
    const char *prefix; /* of a SQLSTATE; the first that matches counts */
    error_class class;
    const char *cause, *hint;
} meaning;

static const meaning meanings[] = {
    {"28P01", ERROR_FATAL, "wrong user or password: ", PASSWORD_HINT},
    {"28", ERROR_FATAL, "login refused: ", "check the user, and the server's pg_hba.conf"},
    {"3D", ERROR_FATAL, "", "check the database's name, or create it"},
    {"42501", ERROR_FATAL, "missing privilege: ", "have the owner GRANT it to this user"},
    {"25006", ERROR_FATAL, "", "connect to the primary server, as a user who may write"},
    {"53100", ERROR_FATAL, "", "free some space on the server, and run the same command"},
    {"08P01", ERROR_FATAL, "", ""},
    {"08", ERROR_TRANSIENT, "", ""},
    {"40001", ERROR_TRANSIENT, "", ""},
    {"40P01", ERROR_TRANSIENT, "", ""},
    {"53300", ERROR_TRANSIENT, "", "close other connections, or raise max_connections"},
    {"55P03", ERROR_TRANSIENT, "", "another session holds a lock; pg_stat_activity shows which"},
    {"57P", ERROR_TRANSIENT, "", ""},
    {"", ERROR_FATAL, "", ""},
};

static bool describe(const postgres_connection *link, const char *text, int size, error *err)
{
    const meaning *found = meanings;
    while (strncmp(link->sqlstate, found->prefix, strlen(found->prefix)) != 0)
        found++;
    error_set(err, found->class, "%s: %s%.*s", link->name, found->cause, size, text);
    return error_hint(err, "%s", found->hint);
}

static int first_line(const char *text)
{
    return (int)strcspn(text, "\n");
}

/* libpq has no call for the SQLSTATE of a refused connection, but a verbose message holds it, as in
 * "FATAL:  28P01: text". Returns that text. */
static const char *take_sqlstate(postgres_connection *link, const char *message)
{
    for (const char *at = message; (at = strstr(at, ":  ")); at++)
        if (strspn(at + 3, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 && at[8] == ':' && at[9]) {
            snprintf(link->sqlstate, sizeof link->sqlstate, "%.5s", at + 3);
            return at + 10;
        }
    return NULL;
}

bool postgres_fail_to_connect(postgres_connection *link, error *err)
{
    const char *const message = link->pq.PQerrorMessage(link->handle);
    const char *const refusal = take_sqlstate(link, message);
    if (refusal) {
        describe(link, refusal, first_line(refusal), err);
    } else if (link->pq.PQconnectionNeedsPassword(link->handle)) {
        error_set(err, ERROR_FATAL, "%s: the server wants a password, and none was given",
                  link->name);
        error_hint(err, PASSWORD_HINT);
    } else {
        error_set(err, ERROR_TRANSIENT, "%s is unreachable: %.*s", link->name, first_line(message),
                  message);
        error_hint(err, REACH_HINT);
    }
    postgres_close(link);
    return false;
}

static const char *field(const postgres_connection *link, const PGresult *result, int code)
{
    return result ? link->pq.PQresultErrorField(result, code) : NULL;
}

bool postgres_fail(postgres_connection *link, const PGresult *result, error *err)
{
    const char *const primary = field(link, result, PG_DIAG_MESSAGE_PRIMARY);
    const char *const detail = field(link, result, PG_DIAG_MESSAGE_DETAIL);
    const char *const hint = field(link, result, PG_DIAG_MESSAGE_HINT);
    const char *const severity = field(link, result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *const message = primary ?: link->pq.PQerrorMessage(link->handle);
    snprintf(link->sqlstate, sizeof link->sqlstate, "%s",
             field(link, result, PG_DIAG_SQLSTATE) ?: "");
    if (link->pq.PQstatus(link->handle) != CONNECTION_OK ||
        (severity && strcmp(severity, "ERROR") != 0)) {
        error_set(err, ERROR_TRANSIENT, "%s: the connection was lost: %.*s", link->name,
                  first_line(message), message);
        postgres_close(link);
        return false;
    }
    char text[KIB];
    snprintf(text, sizeof text, "%.*s%s%.*s", first_line(message), message, detail ? ": " : "",
             first_line(detail ?: ""), detail ?: "");
    describe(link, text, (int)sizeof text, err);
    return hint && !*err->hint && error_hint(err, "%s", hint);
}
