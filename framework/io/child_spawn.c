#include "io/child_spawn.h"

#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

/* Where `added` last gives a value to the name, or its count if it does not. */
static size_t find_variable(batchrun_pairs added, const char *name, size_t size)
{
    for (size_t i = added.count; i-- > 0;)
        if (!strncmp(added.names[i], name, size) && !added.names[i][size])
            return i;
    return added.count;
}

static char **make_environment(arena *pool, batchrun_pairs added, const char *mark)
{
    size_t inherited = 0;
    while (environ[inherited])
        inherited++;
    char **const entries = ARENA_NEW(pool, char *, inherited + added.count + 2);
    size_t count = 0;

    entries[count++] = arena_format(pool, SUPERVISOR_VARIABLE "=%s", mark);
    for (size_t i = 0; i < inherited; i++)
        if (find_variable(added, environ[i], strcspn(environ[i], "=")) == added.count &&
            strncmp(environ[i], SUPERVISOR_VARIABLE "=", sizeof SUPERVISOR_VARIABLE) != 0)
            entries[count++] = environ[i];
    for (size_t i = 0; i < added.count; i++)
        if (added.values[i] && find_variable(added, added.names[i], strlen(added.names[i])) == i)
            entries[count++] = arena_format(pool, "%s=%s", added.names[i], added.values[i]);
    return entries;
}

static char **make_arguments(arena *pool, batchrun_list given)
{
    char **const arguments = ARENA_NEW(pool, char *, given.count + 1);
    for (size_t i = 0; i < given.count; i++)
        arguments[i] = arena_text(pool, given.items[i]);
    return arguments;
}

/* posix_spawnp would search our PATH, not the one that the program is given. NULL on failure. */
static const char *find_program(arena *pool, const batchrun_program *program, error *err)
{
    const char *const name = program->arguments.items[0];
    if (strchr(name, '/'))
        return path_absolute(pool, program->folder, name);
    const batchrun_pairs added = program->environment;
    const size_t given = find_variable(added, "PATH", strlen("PATH"));
    const char *search = given < added.count ? added.values[given] : getenv("PATH");
    search = search ?: USUAL_PATH;
    for (const char *at = search; *at; at += *at == ':') {
        const size_t size = strcspn(at, ":");
        const char *const path = path_absolute(
            pool, program->folder, arena_format(pool, "%.*s/%s", (int)size, size ? at : ".", name));
        struct stat found;
        if (access(path, X_OK) == 0 && stat(path, &found) == 0 && S_ISREG(found.st_mode))
            return path;
        at += size;
    }
    error_set(err, ERROR_FATAL, "there is no program \"%s\" in PATH, which is %s", name, search);
    error_hint(err, "%s",
               strchr(name, ' ')
                   ? "give `run` a list, as in [gzip, -9, out.csv], or use `shell` for a whole line"
                   : "give its path, as in ./name, or set PATH under `env`");
    return NULL;
}

static bool explain(const batchrun_program *program, const char *path, int code, error *err)
{
    if (access(program->folder, X_OK)) {
        error_system(err, errno, "cannot enter the folder %s", program->folder);
        return error_hint(err, "make it, or correct `folder`");
    }
    error_system(err, code, "cannot run %s", path);
    if (code == ENOEXEC)
        error_hint(err, "start a script with a line such as #!/bin/sh");
    else if (code == EACCES)
        error_hint(err, "allow it to be run, with chmod +x");
    else if (code == ENOENT && access(path, F_OK) == 0)
        error_hint(err, "its #! line names a missing program, or ends with a carriage return");
    return false;
}

/* Returns an errno value. With an action missing, the program would run on the wrong input. */
static int plan_files(posix_spawn_file_actions_t *actions, const int streams[3], const char *folder)
{
    int code = posix_spawn_file_actions_init(actions);
    for (int i = 0; i < 3 && !code; i++)
        code = streams[i] >= 0
                   ? posix_spawn_file_actions_adddup2(actions, streams[i], i)
                   : posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDONLY, 0);
    return code ?: posix_spawn_file_actions_addchdir_np(actions, folder);
}

/* An ignored signal stays ignored across exec, and a pipeline needs SIGPIPE to end. */
static void plan_signals(posix_spawnattr_t *attributes, pid_t group)
{
    sigset_t signals;
    posix_spawnattr_init(attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setpgroup(attributes, group);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             POSIX_SPAWN_SETPGROUP);
}

bool child_spawn(const batchrun_program *program, const int streams[3], const supervision *lent,
                 pid_t *process, error *err)
{
    arena pool = {0};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int code = plan_files(&actions, streams, program->folder);
    plan_signals(&attributes, lent->group);
    const char *const path = find_program(&pool, program, err);
    if (path && !code)
        code = posix_spawn(process, path, &actions, &attributes,
                           make_arguments(&pool, program->arguments),
                           make_environment(&pool, program->environment, lent->mark));
    const bool started = path && (!code || explain(program, path, code, err));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    arena_free(&pool);
    return started;
}
