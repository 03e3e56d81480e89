/* One loop feeds the program, empties its pipes and watches the clock, so neither side can wait for
 * the other forever. Like a shell's $(...), it goes on until the program has exited and its pipes
 * have ended, since what it started may still be writing. */
#include "io/child.h"

#include "base/clock.h"
#include "base/memory.h"
#include "io/child_spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE (5 * SECOND) /* from SIGTERM to SIGKILL */
#define TICK_MILLISECONDS 50
#define READ_SIZE (64 * KIB)
#define LARGE_PIPE (256 * KIB)
#define TIMED_OUT_CODE 124
#define SIGNAL_CODE 128

enum { INPUT, OUTPUT, ERRORS, EXIT, WATCHED };

typedef struct {
    const child_settings *settings;
    const batchrun_program *program;
    batchrun_program_end *end;
    error *err;
    supervision lent;
    pid_t process;
    struct pollfd watched[WATCHED];
    size_t sent;
    int64_t deadline; /* for the next signal */
    int signalled;    /* the last that was sent */
    bool exited, failed;
} child;

static void unwatch(child *self, int which)
{
    if (self->watched[which].fd >= 0)
        close(self->watched[which].fd);
    self->watched[which].fd = -1;
}

static bool add_pipe(child *self, int which, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_system(self->err, errno, "cannot make a pipe");
    const bool writing = which == INPUT;
    self->watched[which] =
        (struct pollfd){.fd = ends[writing], .events = writing ? POLLOUT : POLLIN};
    *theirs = ends[!writing];
    if (which != ERRORS && self->program->input.size > READ_SIZE)
        fcntl(ends[0], F_SETPIPE_SZ, (int)LARGE_PIPE);
    return !writing || fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0 ||
           error_system(self->err, errno, "cannot set up a pipe");
}

static bool start(child *self)
{
    const batchrun_program *const program = self->program;
    int theirs[] = {-1, -1, -1};
    const bool started =
        (!program->input.size || add_pipe(self, INPUT, &theirs[INPUT])) &&
        (!program->output || add_pipe(self, OUTPUT, &theirs[OUTPUT])) &&
        add_pipe(self, ERRORS, &theirs[ERRORS]) &&
        child_spawn(
            program,
            (int[]){theirs[INPUT], theirs[program->output ? OUTPUT : ERRORS], theirs[ERRORS]},
            &self->lent, &self->process, self->err);
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        if (theirs[i] >= 0)
            close(theirs[i]);
    if (started)
        self->watched[EXIT] =
            (struct pollfd){.fd = (int)syscall(SYS_pidfd_open, self->process, 0), .events = POLLIN};
    return started;
}

/* A program such as timeout(1) leaves its group to lead one of its own. */
static void send_signal(const child *self, int number)
{
    kill(-self->lent.group, number);
    if (!self->exited && getpgid(self->process) == self->process)
        kill(-self->process, number);
}

static void begin_ending(child *self)
{
    if (self->signalled)
        return;
    self->signalled = SIGTERM;
    self->deadline = clock_steady() + GRACE;
    send_signal(self, SIGTERM);
    send_signal(self, SIGCONT);
}

static void give_up(child *self)
{
    self->failed = true;
    begin_ending(self);
}

/* A program need not read its input: its exit code says whether all is well. */
static void feed(child *self)
{
    const batchrun_slice input = self->program->input;
    const ssize_t count =
        write(self->watched[INPUT].fd, input.data + self->sent, input.size - self->sent);
    self->sent += count > 0 ? (size_t)count : 0;
    if (count < 0 && errno != EAGAIN && errno != EINTR && errno != EPIPE && !self->failed) {
        error_system(self->err, errno, "cannot write to %s", self->program->arguments.items[0]);
        give_up(self);
    }
    if (self->sent == input.size || (count < 0 && errno != EAGAIN && errno != EINTR))
        unwatch(self, INPUT);
}

static void remember(batchrun_program_end *end, batchrun_slice text)
{
    const size_t added = size_min(text.size, sizeof end->last_output);
    const size_t kept = size_min(end->last_size, sizeof end->last_output - added);
    memmove(end->last_output, end->last_output + end->last_size - kept, kept);
    memcpy(end->last_output + kept, text.data + text.size - added, added);
    end->last_size = kept + added;
}

static void collect(child *self, int which)
{
    const child_settings *const settings = self->settings;
    char bytes[READ_SIZE];
    const ssize_t count = read(self->watched[which].fd, bytes, sizeof bytes);
    if (count <= 0) {
        if (count == 0 || errno != EINTR)
            unwatch(self, which);
        return;
    }
    const batchrun_slice text = {bytes, (size_t)count};
    if (which == ERRORS) {
        remember(self->end, text);
        if (settings->echo)
            settings->echo(settings->argument, text);
    } else if (!self->failed &&
               !self->program->output(settings->context, self->program->argument, text)) {
        give_up(self);
    }
}

/* Outside the terminal's foreground group, a prompt for a password would wait forever. */
static void refuse_terminal(child *self)
{
    error_set(self->err, ERROR_FATAL, "%s tried to use the terminal",
              self->program->arguments.items[0]);
    error_hint(self->err, "a job's programs cannot ask questions; give it its answers or "
                          "credentials in a file or under `env`");
    give_up(self);
}

static void raise_peak(_Atomic uint64_t *peak, uint64_t size)
{
    for (uint64_t old = *peak; old < size && !atomic_compare_exchange_weak(peak, &old, size);)
        continue;
}

static void check_process(child *self)
{
    int status = 0;
    struct rusage used = {0};
    const pid_t changed = wait4(self->process, &status, WNOHANG | WUNTRACED, &used);
    if (!changed)
        return;
    if (changed > 0 && WIFSTOPPED(status)) {
        if (!self->signalled && (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU))
            refuse_terminal(self);
        return;
    }
    if (changed < 0)
        self->failed = !error_system(self->err, errno, "cannot learn how %s ended",
                                     self->program->arguments.items[0]);
    if (self->settings->peak_memory)
        raise_peak(self->settings->peak_memory, (uint64_t)used.ru_maxrss * KIB);
    self->exited = true;
    self->end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    self->end->exit_code =
        self->end->signal ? SIGNAL_CODE + self->end->signal : WEXITSTATUS(status);
    unwatch(self, EXIT);
}

static void check_time(child *self)
{
    if (!self->signalled && self->settings->stop && *self->settings->stop) {
        error_stopped(self->err);
        give_up(self);
    } else if (clock_steady() < self->deadline) {
        return;
    } else if (!self->signalled) {
        self->end->timed_out = true;
        begin_ending(self);
    } else {
        self->signalled = SIGKILL;
        send_signal(self, SIGKILL);
    }
}

/* After SIGKILL, only a process that has left the group can be holding a pipe. */
static bool has_ended(const child *self)
{
    return self->exited && (self->signalled == SIGKILL ||
                            (self->watched[OUTPUT].fd < 0 && self->watched[ERRORS].fd < 0));
}

static void pump(child *self)
{
    const int64_t timeout = self->program->timeout;
    if (!timeout || __builtin_add_overflow(clock_steady(), timeout, &self->deadline))
        self->deadline = INT64_MAX;
    while (!has_ended(self)) {
        check_time(self);
        const int ready = poll(self->watched, WATCHED, TICK_MILLISECONDS);
        if (ready > 0 && self->watched[INPUT].revents)
            feed(self);
        for (int which = OUTPUT; ready > 0 && which <= ERRORS; which++)
            if (self->watched[which].revents)
                collect(self, which);
        if (!self->exited)
            check_process(self);
    }
    if (self->end->timed_out)
        self->end->exit_code = TIMED_OUT_CODE;
}

/* Slurm and systemd signal all the processes of a job, one after another. A program that gets its
 * SIGTERM just before we get ours has not failed. */
static bool shares_our_stop(const child *self)
{
    const atomic_int *const stop = self->settings->stop;
    if (!stop || self->end->exit_code != 128 + SIGTERM)
        return false;
    for (const int64_t deadline = clock_steady() + SECOND; !*stop && clock_steady() < deadline;)
        clock_sleep(5 * MILLISECOND);
    return *stop;
}

bool child_run(const child_settings *settings, const batchrun_program *program,
               batchrun_program_end *end, error *err)
{
    child self = {settings, program, end, err,
                  .watched = {{.fd = -1}, {.fd = -1}, {.fd = -1}, {.fd = -1}}};
    *end = (batchrun_program_end){0};
    if (settings->stop && *settings->stop)
        return error_stopped(err);
    if (!supervisor_take_group(settings->keeper, &self.lent, err))
        return false;
    const bool started = start(&self);
    if (started)
        pump(&self);
    for (int which = 0; which < WATCHED; which++)
        unwatch(&self, which);
    supervisor_return_group(settings->keeper, &self.lent, self.signalled);
    return started && !self.failed && (!shares_our_stop(&self) || error_stopped(err));
}
