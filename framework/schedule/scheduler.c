/* The scheduler keeps nothing that matters: what has run is in the repository, and the claim of
 * each process decides whether it runs at all. So any number of schedulers may share a job, and
 * each may be killed. What is kept here only says when to look again.
 *
 * A process performs one firing. A job with a long backlog therefore takes turns with the others,
 * and picks up a changed job file as it goes. */
#include "schedule/scheduler.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define TROUBLE_PAUSE (10 * SECOND)
/* Long enough for a process that was just killed to lose its locks. */
#define WAITS_OF_ONCE 5

static const backoff while_running = {
    .attempts = INT64_MAX, .delay = 25 * MILLISECOND, .max_delay = SECOND, .multiplier = 2};
static const backoff after_crash = {.attempts = INT64_MAX, .delay = SECOND, .multiplier = 2};

typedef struct {
    pid_t process;
    arena pool;
    const char *job;
    schedule_firing firing;
} child;

typedef struct {
    const scheduler_settings *settings;
    roster *list;
    child *children;
    size_t running;
    int64_t began;
    scheduler_end end;
} scheduler;

static void complain(scheduler *self, const error *trouble)
{
    self->settings->complain(self->settings->context, trouble);
    self->end.exit_code = EXIT_FAILURE;
}

static void sleep_until(const scheduler *self, roster_entry *entry, int64_t time)
{
    entry->wake = self->settings->once ? NEVER : time;
    entry->seen = entry->waits = 0;
}

static void wait_for_other_run(const scheduler *self, roster_entry *entry)
{
    const bool gives_up = self->settings->once && !*entry->plan.track;
    entry->wake = ++entry->waits > WAITS_OF_ONCE && gives_up
                      ? NEVER
                      : clock_calendar_now() + backoff_delay(&while_running, entry->waits, 0);
}

static bool has_child(const scheduler *self, const roster_entry *entry)
{
    for (size_t i = 0; i < self->running; i++)
        if (!strcmp(self->children[i].job, entry->plan.job))
            return true;
    return false;
}

static bool start_child(scheduler *self, roster_entry *entry, schedule_firing firing, error *err)
{
    child *const added = &self->children[self->running];
    *added = (child){.firing = firing};
    if (!self->settings->start(self->settings->context, &entry->plan, &firing, &added->process,
                               err))
        return false;
    added->job = arena_text(&added->pool, entry->plan.job);
    added->firing.track = ""; /* the roster's text may be gone when the process ends */
    self->running++;
    entry->wake = NEVER;
    return true;
}

/* As when a secret's file is missing: the process ended before it could claim anything. */
static bool got_nowhere(const schedule_firing *ended, const schedule_firing *next)
{
    return ended->track && ended->time == next->time && ended->resumes == next->resumes;
}

static bool take_turn(scheduler *self, roster_entry *entry, repository *store, error *err)
{
    const schedule *const plan = &entry->plan;
    const int64_t now = self->settings->once ? self->began : clock_calendar_now();
    const schedule_firing ended = entry->ended;
    schedule_move move;
    entry->ended.track = NULL;
    if ((ended.track && plan->scans && !roster_pass(self->list, plan, store, ended.time, err)) ||
        !roster_next_move(self->list, entry, store, now, &move, err))
        return false;
    if (move.kind == MOVE_SLEEP)
        sleep_until(self, entry, move.time);
    else if (move.kind == MOVE_WAIT)
        wait_for_other_run(self, entry);
    else if (got_nowhere(&ended, &move.firing))
        sleep_until(self, entry, timetable_next(&plan->times, now));
    else
        return start_child(self, entry, move.firing, err);
    return true;
}

/* The one that has been due for longest, or NULL. `*later` is the first wake that is yet to come.
 */
static roster_entry *find_due(const scheduler *self, int64_t *later)
{
    const int64_t now = clock_calendar_now();
    const roster *const list = self->list;
    roster_entry *oldest = NULL;
    *later = NEVER;
    for (roster_entry *entry = list->entries; entry < list->entries + list->count; entry++) {
        if (entry->wake > now) {
            *later = entry->wake < *later ? entry->wake : *later;
            continue;
        }
        entry->seen = entry->seen ?: now;
        oldest = oldest && oldest->wake <= entry->wake ? oldest : entry;
    }
    return oldest;
}

/* Returns when to come back. The repository is open only meanwhile, so a scheduler that sleeps
 * holds nothing of it, and one whose state file was replaced carries on with the new one. */
static int64_t start_what_is_due(scheduler *self)
{
    repository *store = NULL;
    int64_t later = NEVER;
    for (roster_entry *entry = NULL;
         (entry = find_due(self, &later)) && self->running < self->settings->most_running;) {
        error err;
        store = store
                    ?: repository_open_at(self->list->server, self->list->state, "",
                                          REPOSITORY_WRITE, &err);
        if (store && take_turn(self, entry, store, &err))
            continue;
        error_wrap(&err, "%s", entry->plan.job);
        complain(self, &err);
        sleep_until(self, entry, clock_calendar_now() + TROUBLE_PAUSE);
    }
    repository_close(store);
    return later;
}

static void note_crash(scheduler *self, roster_entry *entry, int signal)
{
    error err;
    error_set(&err, ERROR_FATAL, "%s: its process ended by signal %d (%s)", entry->plan.job, signal,
              strsignal(signal));
    error_hint(&err, "the run will be resumed");
    complain(self, &err);
    const int64_t now = clock_calendar_now();
    const int64_t soon = now + backoff_delay(&after_crash, ++entry->crashes, 0);
    const int64_t next = timetable_next(&entry->plan.times, now);
    sleep_until(self, entry, soon < next ? soon : next);
}

static void note_exit(scheduler *self, roster_entry *entry, const child *ended, int code)
{
    if (code == self->settings->busy_code) {
        wait_for_other_run(self, entry);
        return;
    }
    self->end.exit_code = code ?: self->end.exit_code;
    entry->crashes = entry->waits = 0;
    entry->ended = ended->firing;
    entry->wake = code && *entry->plan.track ? NEVER : clock_calendar_now();
}

/* As the first process of a container, this one inherits children that are not its own. */
static void collect_children(scheduler *self)
{
    int status = 0;
    for (pid_t process = 0; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
        child *ended = self->children;
        while (ended < self->children + self->running && ended->process != process)
            ended++;
        if (ended == self->children + self->running)
            continue;
        roster_entry *const entry = self->end.signal ? NULL : roster_find(self->list, ended->job);
        if (entry && WIFSIGNALED(status))
            note_crash(self, entry, WTERMSIG(status));
        else if (entry)
            note_exit(self, entry, ended, WEXITSTATUS(status));
        arena_free(&ended->pool);
        *ended = self->children[--self->running];
    }
}

static void reload(scheduler *self)
{
    roster fresh = {0};
    if (!self->settings->reload(self->settings->context, &fresh)) {
        arena_free(&fresh.pool);
        return;
    }
    for (roster_entry *entry = fresh.entries; entry < fresh.entries + fresh.count; entry++) {
        const roster_entry *const old = roster_find(self->list, entry->plan.job);
        entry->seen = old ? old->seen : 0;
        entry->wake = has_child(self, entry) ? NEVER : entry->wake;
    }
    arena_free(&self->list->pool);
    *self->list = fresh;
}

/* A second signal is passed on too, and ends them at once. */
static void stop_children(scheduler *self, int signal)
{
    self->end.signal = signal;
    for (size_t i = 0; i < self->running; i++)
        kill(self->children[i].process, signal);
}

static bool has_work_left(const scheduler *self, int64_t later)
{
    const roster *const list = self->list;
    if (self->running || self->end.signal || !self->settings->once)
        return self->running || !self->end.signal;
    for (size_t i = 0; later != NEVER && i < list->count; i++)
        if (list->entries[i].wake != NEVER && list->entries[i].waits)
            return true;
    return false;
}

scheduler_end scheduler_run(const scheduler_settings *settings, roster *list,
                            event_sources *sources)
{
    scheduler self = {.settings = settings,
                      .list = list,
                      .children = memory_zeroed(settings->most_running, sizeof(child)),
                      .began = clock_calendar_now()};
    for (;;) {
        const int64_t later = self.end.signal ? NEVER : start_what_is_due(&self);
        if (!has_work_left(&self, later))
            break;
        const events found = events_wait(sources, later);
        if (found.stop)
            stop_children(&self, found.stop);
        if (found.reload && !self.end.signal)
            reload(&self);
        collect_children(&self);
    }
    free(self.children);
    return self.end;
}
