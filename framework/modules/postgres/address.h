/* Connection URLs and strings. No part of one is quoted in a complaint: it might be the password.
 */
#pragma once

#include "modules/postgres/connection.h"

/* Sets the connection's name, and gives the time that connecting may take, in nanoseconds. */
bool postgres_address_read(postgres_connection *link, const char *address, int64_t *timeout,
                           error *err);
