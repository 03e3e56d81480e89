#include "support/process.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (240 * SECOND)
#define NOBODY 65534
#define PEAK_MARK "peak-kib="

struct process {
    pid_t pid;
    const char *command;
    bool measured, ended;
    int status;
    int input;    /* our end of the pipe, or -1 */
    int out, err; /* files in memory, so that a talkative child never blocks */
    int terminal; /* the master side, which is copied into `err`; or -1 */
};

launch launch_with(launch how, const char *variable)
{
    how.environment = list_join(how.environment, LIST(variable));
    return how;
}

/* LD_PRELOAD cannot hold a path with a space, so the loader searches for them. */
launch launch_with_shims(launch how, const char *names)
{
    const char *const others = getenv("LD_LIBRARY_PATH");
    how = launch_with(how, text_format("LD_LIBRARY_PATH=%s%s%s", build_path("tests/crash/shim"),
                                       others ? ":" : "", others ?: ""));
    return launch_with(how, text_format("LD_PRELOAD=%s", names));
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void release(void *argument)
{
    process *const running = argument;
    if (!running->ended && running->pid > 0) {
        kill(-running->pid, SIGKILL);
        kill(running->pid, SIGKILL);
        waitpid(running->pid, NULL, 0);
        running->ended = true;
    }
    close_once(&running->input);
    close_once(&running->out);
    close_once(&running->err);
    close_once(&running->terminal);
}

static bool set_limit(int resource, uint64_t limit)
{
    return !limit || setrlimit((unsigned)resource, &(struct rlimit){limit, limit}) == 0;
}

/* All that the child needs. It is made before the fork, since another thread, such as one of the
 * test's web server, may hold a lock of a sanitizer's allocator, which the child would never get.
 */
typedef struct {
    char **arguments, **environment;
    const char *built; /* the program's path in the build folder */
} image;

static char **writable(const char *const *list)
{
    const size_t count = list_length(list);
    return memcpy(ARENA_NEW(test_pool(), char *, count + 1), list, count * sizeof *list);
}

static bool is_set_again(char *const *entry)
{
    const size_t name = strcspn(*entry, "=") + 1;
    for (char *const *later = entry + 1; *later; later++)
        if (!strncmp(*entry, *later, name))
            return true;
    return false;
}

static image prepare_image(launch how, const char *const *command)
{
    const char *const path = text_format("PATH=%s:%s", build_path("."), getenv("PATH"));
    char **const environment =
        writable(list_join(list_join((const char *const *)environ, LIST(path)), how.environment));
    char **kept = environment;
    for (char **entry = environment; *entry; entry++)
        if (!is_set_again(entry))
            *kept++ = *entry;
    *kept = NULL;
    return (image){writable(command), environment, build_path(command[0])};
}

/* The build folder may be out of nobody's reach, so the program is opened first. */
static void exec_as_nobody(image next)
{
    const int program = open(next.built, O_RDONLY | O_CLOEXEC);
    if (program >= 0 && setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0)
        fexecve(program, next.arguments, environ);
}

/* Makes system calls only. */
static _Noreturn void become(launch how, image next, const int streams[3])
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, how.max_file_size ? SIG_IGN : SIG_DFL);
    /* Descriptors that the test has inherited would count against a limit. */
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    environ = next.environment;
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(streams[0], 0) == 0 &&
        dup2(streams[1], 1) == 1 && dup2(streams[2], 2) == 2 && chdir(how.folder ?: ".") == 0 &&
        set_limit(RLIMIT_FSIZE, how.max_file_size) && set_limit(RLIMIT_DATA, how.max_data_size) &&
        set_limit(RLIMIT_CPU, how.max_cpu_seconds) &&
        set_limit(RLIMIT_NOFILE, how.max_descriptors)) {
        if (how.unprivileged && geteuid() == 0)
            exec_as_nobody(next);
        else
            execvp(next.arguments[0], next.arguments);
    }
    const char *const reason = strerrordesc_np(errno);
    _exit(write(STDERR_FILENO, reason, strlen(reason)) < 0 ? 126 : 127);
}

static int open_terminal(process *running)
{
    int slave;
    const struct winsize size = {.ws_row = 24, .ws_col = 100};
    MUST(openpty(&running->terminal, &slave, NULL, NULL, &size) == 0);
    MUST(fcntl(running->terminal, F_SETFL, O_NONBLOCK) == 0);
    MUST(fcntl(running->terminal, F_SETFD, FD_CLOEXEC) == 0);
    MUST(fcntl(slave, F_SETFD, FD_CLOEXEC) == 0);
    return slave;
}

/* Threads or processes that write to such a file at once overwrite each other, unless they append.
 */
static int open_capture(void)
{
    const int fd = memfd_create("capture", MFD_CLOEXEC);
    MUST(fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    return fd;
}

static process *new_process(const char *const *command, int input)
{
    process *const running = ARENA_NEW(test_pool(), process, 1);
    *running = (process){.command = command[0], .input = input, .terminal = -1};
    for (const char *const *word = command + 1; *word; word++)
        running->command = text_format("%s %s", running->command, *word);
    running->out = open_capture();
    running->err = open_capture();
    test_defer(release, running);
    return running;
}

process *process_start(launch how, const char *const *command)
{
    if (how.unprivileged && geteuid() == 0)
        assert_exit(run_shell("chown -hR %d:%d '%s'", NOBODY, NOBODY, scratch_path(".")), 0);
    int ends[2];
    MUST(pipe2(ends, O_CLOEXEC) == 0);
    process *const running = new_process(command, ends[1]);
    /* A child's peak starts at the size of whoever forked it, so a small program has to. */
    running->measured = how.measure_memory;
    if (how.measure_memory)
        command = list_join(LIST("time", "-q", "-f", text_format("%s%%M", PEAK_MARK)), command);
    const int err = how.terminal ? open_terminal(running) : running->err;

    const image next = prepare_image(how, command);
    running->pid = fork();
    if (running->pid == 0)
        become(how, next, (int[]){ends[0], running->out, err});
    close(ends[0]);
    if (how.terminal)
        close(err);
    MUST(running->pid > 0);

    if (how.input)
        process_send(running, text_slice(how.input));
    if (!how.open_input)
        close_once(&running->input);
    return running;
}

void process_send(process *running, batchrun_slice bytes)
{
    /* A process may rightly end before it has read everything; its outcome tells. */
    signal(SIGPIPE, SIG_IGN);
    error ignored;
    file_write(running->input, "the pipe", bytes.data, bytes.size, &ignored);
}

void process_signal(process *running, int signal)
{
    if (!running->ended)
        MUST(kill(running->pid, signal) == 0);
}

bool process_is_paused(const process *running)
{
    siginfo_t change = {0};
    return waitid(P_PID, (id_t)running->pid, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           change.si_pid != 0;
}

static void drain_terminal(process *running)
{
    char bytes[4096];
    ssize_t count;
    while (running->terminal >= 0 && (count = read(running->terminal, bytes, sizeof bytes)) > 0)
        MUST(write(running->err, bytes, (size_t)count) == count);
}

bool process_ends_within(process *running, int64_t patience)
{
    const int64_t deadline = clock_steady() + patience, pause = MILLISECOND / 2;
    for (;;) {
        running->ended = running->ended || waitpid(running->pid, &running->status, WNOHANG) > 0;
        drain_terminal(running);
        const int64_t left = deadline - clock_steady();
        if (running->ended || left <= 0)
            return running->ended;
        clock_sleep(left < pause ? left : pause);
    }
}

int64_t process_watch_file_grow(process *running, const char *path, int64_t duration)
{
    const int64_t start = clock_steady();
    int64_t longest = 0;
    for (int64_t earlier = start, before = start;; earlier = before, before = clock_steady()) {
        append_text(path, "2\n");
        const int64_t after = clock_steady();
        longest = after - earlier > longest ? after - earlier : longest;
        if (process_ends_within(running, 0) || after - start > duration)
            return longest;
        clock_sleep(10 * MILLISECOND);
    }
}

static char *captured(int fd)
{
    const size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *const text = ARENA_NEW(test_pool(), char, size + 1);
    MUST(pread(fd, text, size, 0) == (ssize_t)size);
    return text;
}

static size_t take_peak_memory(char *err)
{
    char *const mark = strstr(err, PEAK_MARK);
    if (!mark)
        FAIL("GNU time, which `make deps` installs, gave no figure: %s", err);
    *mark = '\0';
    return strtoul(mark + strlen(PEAK_MARK), NULL, 10) * KIB;
}

static outcome collect(process *running)
{
    const bool ended = process_ends_within(running, PATIENCE);
    char *const err = captured(running->err);
    if (!ended)
        FAIL("`%s` hangs; it has said:\n%s", running->command, err);
    /* A kill can land while LeakSanitizer works, which then complains but has found nothing. */
    if (strstr(err, "ERROR: AddressSanitizer") || strstr(err, "ERROR: LeakSanitizer") ||
        strstr(err, "WARNING: ThreadSanitizer") || strstr(err, "runtime error:"))
        FAIL("`%s`:\n%s", running->command, err);
    const outcome result = {
        .command = running->command,
        .exit_code = WIFEXITED(running->status) ? WEXITSTATUS(running->status) : -1,
        .signal = WIFSIGNALED(running->status) ? WTERMSIG(running->status) : 0,
        .out = captured(running->out),
        .err = err,
        .peak_memory = running->measured ? take_peak_memory(err) : 0,
    };
    release(running);
    return result;
}

outcome process_wait(process *running)
{
    close_once(&running->input);
    return collect(running);
}

outcome process_kill(process *running, int signal)
{
    process_signal(running, signal);
    return collect(running);
}

process *start_batchrun(launch how, const char *const *arguments)
{
    return process_start(how, list_join(LIST("batchrun"), arguments));
}

outcome run_batchrun(launch how, const char *const *arguments)
{
    return process_wait(start_batchrun(how, arguments));
}

outcome run_shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const script = arena_format_list(test_pool(), format, arguments);
    va_end(arguments);
    return process_wait(process_start((launch){0}, LIST("bash", "-o", "pipefail", "-c", script)));
}

outcome assert_exit_at(const char *file, int line, outcome ended, int code,
                       const char *const *parts)
{
    if (ended.exit_code != code)
        test_fail_at(file, line, "`%s` should exit %d, but ended with %s %d:\n%s", ended.command,
                     code, ended.signal ? "signal" : "exit", ended.signal ?: ended.exit_code,
                     ended.err);
    for (; parts && *parts; parts++)
        if (!strstr(ended.err, *parts))
            test_fail_at(file, line, "`%s` should say \"%s\", but said:\n%s", ended.command, *parts,
                         ended.err);
    return ended;
}

int64_t wait_deadline(void)
{
    return clock_steady() + PATIENCE;
}

void wait_a_moment(const char *file, int line, int64_t deadline, const char *condition)
{
    if (clock_steady() > deadline)
        test_fail_at(file, line, "waited in vain for %s", condition);
    clock_sleep(2 * MILLISECOND);
}
