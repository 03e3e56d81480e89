#include "support/postgres_job.h"

#include "support/files.h"

#include <stdlib.h>

postgres_server *postgres_job_begin(void)
{
    postgres_server *const server = postgres_server_start();
    postgres_job_connect_as(postgres_server_url(server));
    return server;
}

void postgres_job_connect_as(const char *address)
{
    test_setenv("TEST_DATABASE", address);
}

void postgres_job_write(const char *params, const char *keys, ...)
{
    va_list arguments;
    va_start(arguments, keys);
    const char *const step = arena_format_list(test_pool(), keys, arguments);
    va_end(arguments);
    write_text(
        "job.yaml",
        text_format("jobs:\n  step:\n    params: {%s}\n    steps:\n      - {name: only, %s}\n",
                    params, step));
}
