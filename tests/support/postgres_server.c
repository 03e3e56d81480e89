#include "support/postgres_server.h"

#include "base/clock.h"
#include "support/files.h"
#include "support/process.h"
#include "support/services.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534

struct postgres_server {
    const char *programs, *folder;
    unsigned port;
    process *running;
};

static const char *find_programs(void)
{
    glob_t found;
    if (glob("/usr/lib/postgresql/*/bin/initdb", 0, NULL, &found) != 0)
        FAIL("PostgreSQL is not installed; `make deps test-services` installs it");
    const char *const initdb = found.gl_pathv[found.gl_pathc - 1];
    const char *const folder =
        text_format("%.*s", (int)(strlen(initdb) - strlen("/initdb")), initdb);
    globfree(&found);
    return folder;
}

/* The server refuses to be root. A change of user would clear the signal for the test's death. */
static process *start_program(const postgres_server *server, const char *name,
                              const char *const *arguments)
{
    const char *const *const as_nobody =
        LIST("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=QUIT");
    const char *const *const command =
        list_join(LIST(text_format("%s/%s", server->programs, name)), arguments);
    return process_start((launch){.folder = server->folder},
                         list_join(geteuid() == 0 ? as_nobody : NULL, command));
}

/* initdb is slow, so its first result is kept in memory, as an archive, for the later tests. */
static void make_data_folder(const postgres_server *server)
{
    static int archive = -1;
    if (archive >= 0) {
        assert_exit(run_shell("tar -C '%s' -xf /proc/%d/fd/%d", server->folder, getpid(), archive),
                    0);
        return;
    }
    const char *const *const options =
        LIST("--pgdata=data", "--username=tester", "--pwfile=password", "--auth=md5",
             "--encoding=UTF8", "--locale=C", "--no-sync");
    assert_exit(process_wait(start_program(server, "initdb", options)), 0);
    archive = memfd_create("cluster", MFD_CLOEXEC);
    assert_exit(run_shell("tar -C '%s' -cf /proc/%d/fd/%d data", server->folder, getpid(), archive),
                0);
}

static void create_cluster(const postgres_server *server)
{
    write_text(text_format("%s/password", server->folder), POSTGRES_PASSWORD);
    if (geteuid() == 0)
        MUST(chmod(scratch_path("."), 0711) == 0 && chown(server->folder, NOBODY, NOBODY) == 0);
    make_data_folder(server);
    append_text(text_format("%s/data/postgresql.conf", server->folder),
                text_format("listen_addresses = '127.0.0.1'\nport = %u\n"
                            "unix_socket_directories = ''\nshared_buffers = 32MB\nfsync = off\n"
                            "autovacuum = off\n"
                            "logging_collector = on\nlog_directory = '..'\nlog_filename = 'log'\n",
                            server->port));
}

static bool is_ready(const postgres_server *server)
{
    if (process_ends_within(server->running, 10 * MILLISECOND))
        FAIL("PostgreSQL did not start:\n%s", process_wait(server->running).err);
    const char *const *const ask =
        LIST(text_format("%s/pg_isready", server->programs), "-d", postgres_server_url(server));
    return process_wait(process_start((launch){0}, ask)).exit_code == 0;
}

void postgres_server_halt(postgres_server *server)
{
    if (server->running)
        process_kill(server->running, SIGQUIT);
    server->running = NULL;
}

static void halt(void *server)
{
    postgres_server_halt(server);
}

/* Deferred after the start, so that it comes before the SIGKILL, which would leak shared memory. */
void postgres_server_restart(postgres_server *server)
{
    postgres_server_halt(server);
    server->running = start_program(server, "postgres", LIST("-D", "data"));
    test_defer(halt, server);
    WAIT_UNTIL(is_ready(server));
}

postgres_server *postgres_server_start(void)
{
    postgres_server *const server = ARENA_NEW(test_pool(), postgres_server, 1);
    *server = (postgres_server){.programs = find_programs(), .folder = scratch_path("postgres")};
    test_setenv("PGPASSFILE", scratch_path(".pgpass"));
    server->port = service_free_port();
    create_cluster(server);
    postgres_server_restart(server);
    return server;
}

unsigned postgres_server_port(const postgres_server *server)
{
    return server->port;
}

const char *postgres_server_url_as(const postgres_server *server, const char *user,
                                   const char *password)
{
    return text_format("postgresql://%s%s%s@127.0.0.1:%u/postgres", user, password ? ":" : "",
                       password ?: "", server->port);
}

const char *postgres_server_url(const postgres_server *server)
{
    return postgres_server_url_as(server, "tester", POSTGRES_PASSWORD);
}

const char *postgres_server_run(const postgres_server *server, const char *sql)
{
    const launch how = {.input = sql, .environment = LIST("PGCLIENTENCODING=UTF8")};
    const char *const *const psql = LIST(text_format("%s/psql", server->programs), "-XqAt", "-v",
                                         "ON_ERROR_STOP=1", postgres_server_url(server));
    return assert_exit(process_wait(process_start(how, psql)), 0).out;
}
