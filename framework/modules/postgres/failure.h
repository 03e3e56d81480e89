/* What PostgreSQL's failures mean to a user. postgres_fail is here too. */
#pragma once

#include "modules/postgres/connection.h"

/* For an attempt that libpq gave up, made with verbose errors. Closes the connection. */
bool postgres_fail_to_connect(postgres_connection *link, error *err);
