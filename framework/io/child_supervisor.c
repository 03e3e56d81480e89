/* Nothing runs in a process that gets SIGKILL, so another has to clean up after it. That is a shell
 * in a process group of its own, which reads the numbers of groups from a pipe and kills them when
 * the pipe ends. It holds the instance's lock until then, so a resume cannot start too early.
 *
 * If each program led a new group, we could die between starting it and naming it. So groups are
 * made and named first, and used again and again. A group lasts as long as one member does, and an
 * ended process that has not been waited for is a member that no signal can remove. A program that
 * is being started shares our end of the pipe until it has joined its group.
 *
 * timeout(1) and setsid(1) leave the group. They are found by a random mark in their environment.
 */
#include "io/child_supervisor.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_DESCRIPTOR 3

/* Returns an errno value. */
static int plan_files(posix_spawn_file_actions_t *actions, int input, int lock)
{
    int code = posix_spawn_file_actions_init(actions);
    if (!code && input >= 0)
        code = posix_spawn_file_actions_adddup2(actions, input, STDIN_FILENO);
    if (!code && lock >= 0)
        code = posix_spawn_file_actions_adddup2(actions, lock, LOCK_DESCRIPTOR);
    if (!code)
        code = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    return code ?: posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
}

static bool start_shell(char *script, int input, int lock, pid_t *process, error *err)
{
    posix_spawn_file_actions_t actions;
    int code = plan_files(&actions, input, lock);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char *const arguments[] = {(char[]){"sh"}, (char[]){"-c"}, script, NULL};
    if (!code)
        code = posix_spawn(process, "/bin/sh", &actions, &attributes, arguments,
                           (char *const[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return !code || error_system(err, code, "cannot start /bin/sh to supervise the job's programs");
}

static void reap(pid_t process)
{
    while (waitpid(process, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static bool start_watching(supervisor *self, error *err)
{
    char script[] = "trap '' HUP INT TERM\n"
                    "hunt() {\n"
                    "  for round in 1 2 3 4 5 6 7 8; do\n"
                    "    found=$(grep -lsxz \"" SUPERVISOR_VARIABLE
                    "=$1\" /proc/[0-9]*/environ | cut -d / -f 3)\n"
                    "    [ -n \"$found\" ] || break\n"
                    "    kill -s KILL $found\n"
                    "  done\n"
                    "}\n"
                    "while read -r news word; do case $news in\n"
                    "  group) set -- \"$@\" \"-$word\" ;;\n"
                    "  +) eval \"mark$word=\" ;;\n"
                    "  -) unset \"mark$word\" ;;\n"
                    "  !) unset \"mark$word\"; hunt \"$word\" ;;\n"
                    "esac; done\n"
                    "kill -s KILL -- \"$@\"\n"
                    "[ \"$news\" = end ] ||\n"
                    "  for mark in $(set | sed -n 's/^mark\\([0-9a-f]*\\)=.*/\\1/p'); do hunt "
                    "\"$mark\"; done\n";
    arc4random_buf(&self->last_mark, sizeof self->last_mark);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_system(err, errno, "cannot make a pipe");
    const bool started = start_shell(script, ends[0], self->lock, &self->process, err);
    close(ends[0]);
    if (started)
        self->lifeline = ends[1];
    else
        close(ends[1]);
    return started;
}

static bool tell(const supervisor *self, const char *news, const char *word, error *err)
{
    char line[48];
    const int size = snprintf(line, sizeof line, "%s %s\n", news, word);
    return file_write(self->lifeline, "to the supervisor of the job's programs", line, (size_t)size,
                      err);
}

static bool add_group(supervisor *self, error *err)
{
    pid_t group = 0;
    if (!start_shell((char[]){":"}, -1, -1, &group, err))
        return false;
    char number[16];
    (void)snprintf(number, sizeof number, "%d", group);
    if (!tell(self, "group", number, err)) {
        reap(group);
        return false;
    }
    buffer_add(&self->idle, &group, sizeof group);
    return true;
}

static pid_t pop_group(supervisor *self)
{
    pid_t group = 0;
    self->idle.size -= sizeof group;
    memcpy(&group, self->idle.data + self->idle.size, sizeof group);
    return group;
}

bool supervisor_take_group(supervisor *self, supervision *lent, error *err)
{
    pthread_mutex_lock(&self->guard);
    bool ok =
        (self->process || start_watching(self, err)) && (self->idle.size || add_group(self, err));
    (void)snprintf(lent->mark, sizeof lent->mark, "%" PRIx64, ++self->last_mark);
    ok = ok && tell(self, "+", lent->mark, err);
    if (ok)
        lent->group = pop_group(self);
    pthread_mutex_unlock(&self->guard);
    return ok;
}

void supervisor_return_group(supervisor *self, const supervision *lent, bool cut_short)
{
    error unheard; /* the next program cannot be started then, and that is reported */
    kill(-lent->group, SIGKILL);
    pthread_mutex_lock(&self->guard);
    tell(self, cut_short ? "!" : "-", lent->mark, &unheard);
    buffer_add(&self->idle, &lent->group, sizeof lent->group);
    pthread_mutex_unlock(&self->guard);
}

void supervisor_end(supervisor *self)
{
    if (!self->process)
        return;
    /* Without a line feed, so that it is what the last read leaves. */
    error unheard;
    file_write(self->lifeline, "", "end", strlen("end"), &unheard);
    close(self->lifeline);
    reap(self->process);
    while (self->idle.size)
        reap(pop_group(self));
    buffer_free(&self->idle);
    self->process = 0;
}
