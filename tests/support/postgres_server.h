/* A real PostgreSQL server in a SCRATCH_TEST's folder, on a free port of 127.0.0.1, which ends with
 * the test. Under root it runs as nobody. It wants passwords; its superuser is `tester`, who owns
 * the database `postgres`. */
#pragma once

#include "support/test.h"

#define POSTGRES_PASSWORD "open-sesame-7"

typedef struct postgres_server postgres_server;

/* Its files are in the folder `postgres`, and its log is postgres/log. */
postgres_server *postgres_server_start(void);
/* Ends it as a crash would, so that it has to recover when it is started again. */
void postgres_server_halt(postgres_server *server);
/* Halts it if it is running, and starts it on the same port with the same data. */
void postgres_server_restart(postgres_server *server);

unsigned postgres_server_port(const postgres_server *server);
/* The superuser's, with the password. */
const char *postgres_server_url(const postgres_server *server);
const char *postgres_server_url_as(const postgres_server *server, const char *user,
                                   const char *password);
/* Runs a script through psql. Returns its rows, each as "a|b\n". */
const char *postgres_server_run(const postgres_server *server, const char *sql);

#define assert_postgres_rows(server, sql, expected)                                                \
    assert_string_equal(postgres_server_run(server, sql), expected)
