/* A job of one step on a test's PostgreSQL server. */
#pragma once

#include "support/postgres_server.h"
#include "support/process.h"

/* Starts a server, and puts its URL into the environment for the two macros below. */
postgres_server *postgres_job_begin(void);
/* Has later runs use this URL or connection string. */
void postgres_job_connect_as(const char *address);

#define POSTGRES_DATABASE "database: '${env.TEST_DATABASE}', "
/* Starts the options of a reader or writer. */
#define POSTGRES "type: postgres, " POSTGRES_DATABASE

/* Writes job.yaml with a job `step` of one step, which has these keys, as in "chunk: 2". */
void postgres_job_write(const char *params, const char *keys, ...) PRINTF_LIKE(2, 3);
#define RUN_STEP(...) RUN("job.yaml", "step", ##__VA_ARGS__)
