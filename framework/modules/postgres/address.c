#include "modules/postgres/address.h"

#include "base/clock.h"
#include "base/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TIMEOUT_SECONDS = 10 };

static const char *setting(const PQconninfoOption *options, const char *keyword)
{
    for (; options->keyword; options++)
        if (strcmp(options->keyword, keyword) == 0)
            return options->val;
    return NULL;
}

/* libpq would take the rest of a password with a bare @ or / for the host or the database. */
static bool has_stray_at_sign(const char *address)
{
    if (!url_is(address))
        return false;
    const char *const rest = strpbrk(address + url_scheme_size(address) + strlen("://"), "@/");
    return rest && rest[1 + strcspn(rest + 1, "@=")] == '@';
}

static bool refuse(error *err)
{
    error_set(err, ERROR_USAGE, "the PostgreSQL URL or connection string is malformed");
    return error_hint(err,
                      "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %%40 for @, "
                      "%%2F for / and %%25 for %% in a password; or host=HOST dbname=DATABASE");
}

bool postgres_address_read(postgres_connection *link, const char *address, int64_t *timeout,
                           error *err)
{
    PQconninfoOption *const options =
        has_stray_at_sign(address) ? NULL : link->pq.PQconninfoParse(address, NULL);
    if (!options)
        return refuse(err);
    const char *const port = setting(options, "port") ?: "";
    const char *const limit = setting(options, "connect_timeout") ?: getenv("PGCONNECT_TIMEOUT");
    const int64_t seconds = limit ? strtol(limit, NULL, 10) : USUAL_TIMEOUT_SECONDS;
    const bool sound = !port[strspn(port, "0123456789,")];
    *timeout = (seconds > 0 && seconds < INT32_MAX ? seconds : INT32_MAX) * SECOND;
    if (sound)
        snprintf(link->name, sizeof link->name, "postgresql://%s%s%s/%s",
                 setting(options, "host") ?: setting(options, "hostaddr") ?: "", *port ? ":" : "",
                 port, setting(options, "dbname") ?: "");
    link->pq.PQconninfoFree(options);
    return sound || refuse(err);
}
