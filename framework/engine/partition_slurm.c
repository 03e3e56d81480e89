/* A step's workers as a Slurm job array.
 *
 * The array is known by its name, made from the instance's id and the step's name, and not by its
 * number. So nothing need be stored: a run that resumes after a kill, even one that came in the
 * middle of sbatch, cancels that name before it submits. An array that nobody cancels ends by
 * itself, since its workers leave when the step has no partition for them.
 *
 * Slurm only places the workers. Which of them runs what, and what becomes of a dead one's
 * partition, is settled in the repository. */
#include "engine/partition_launch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "engine/partition.h"
#include "engine/partition_handover.h"
#include "engine/progress.h"
#include "io/child.h"
#include "repository/partitions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#define COMMAND_TIMEOUT (120 * SECOND)
#define LONGEST_PAUSE (30 * SECOND)
#define LOG_TAIL 600
/* Within Slurm's default MaxArraySize. */
#define USUAL_MOST_WORKERS 1000

/* The worker's command line arrives as the script's arguments, so no value is ever shell text. */
static const char script[] = "#!/bin/sh\nexec \"$@\"\n";

typedef struct {
    step *owner;
    arena pool;
    const char *name, *log;
    const char *by_name, *by_user; /* the options that select the array */
    batchrun_pairs plain;          /* the environment in which they do */
    int64_t submitted, next_look;
    bool gone, unanswered;
} job_array;

/* ---- Slurm's commands ---- */

static bool note_output(batchrun_context *context, void *printed, batchrun_slice text)
{
    (void)context;
    *(bool *)printed |= text.size > 0;
    return true;
}

/* On one line, without white space at its end. */
static const char *flattened(arena *pool, const char *text, size_t size)
{
    while (size && (unsigned char)text[size - 1] <= ' ')
        size--;
    char *const line = arena_copy(pool, text, size);
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = ' ';
    return line;
}

/* A stop does not cut it short unless `stop` is given: an array must not be half cancelled. */
static bool run_command(job_array *self, batchrun_program program, const atomic_int *stop,
                        bool *printed, error *err)
{
    const execution *const run = self->owner->run;
    program.folder = run->job->file->folder;
    program.timeout = COMMAND_TIMEOUT;
    program.output = note_output;
    program.argument = printed;
    batchrun_program_end end;
    if (!child_run(&(child_settings){.keeper = run->children, .stop = stop}, &program, &end, err))
        return err->class != ERROR_STOPPED &&
               error_hint(err, "launch: slurm needs sbatch, squeue and scancel in PATH");
    if (end.exit_code == 0)
        return true;
    error_set(err, ERROR_FATAL, "%s %s: %s", program.arguments.items[0],
              end.timed_out ? "did not answer" : "failed",
              flattened(&self->pool, end.last_output, end.last_size));
    return error_hint(err,
                      "check `sinfo`, partition.sbatch and that the cluster allows an array of "
                      "partition.workers, then run the same command");
}

/* SQUEUE_STATES, SCANCEL_PARTITION and their like would change which jobs are selected. */
static batchrun_pairs without_preferences(arena *pool)
{
    size_t total = 0, count = 0;
    while (environ[total])
        total++;
    const char **const names = ARENA_NEW(pool, const char *, total);
    for (char *const *each = environ; *each; each++)
        if (!strncmp(*each, "SQUEUE_", 7) || !strncmp(*each, "SCANCEL_", 8))
            names[count++] = arena_copy(pool, *each, strcspn(*each, "="));
    return (batchrun_pairs){
        .names = names, .values = ARENA_NEW(pool, const char *, count), .count = count};
}

static bool cancel_array(job_array *self, error *err)
{
    const char *const words[] = {"scancel", "--quiet", self->by_name, self->by_user};
    return run_command(
        self, (batchrun_program){.arguments = {words, COUNT_OF(words)}, .environment = self->plain},
        NULL, &(bool){false}, err);
}

static bool find_array(job_array *self, bool *found, error *err)
{
    const char *const words[] = {"squeue",      "--all",       "--noheader",
                                 "--format=%i", self->by_name, self->by_user};
    return run_command(
        self, (batchrun_program){.arguments = {words, COUNT_OF(words)}, .environment = self->plain},
        self->owner->run->stop, found, err);
}

/* Slurm signals a worker's programs too, which can fail its partition. So the partitions are opened
 * once more when an earlier run's array has gone. One that lingers on a dead node is left behind.
 */
static bool replace_earlier_array(job_array *self, error *err)
{
    const execution *const run = self->owner->run;
    if (!cancel_array(self, err))
        return false;
    const int64_t deadline = clock_steady() + LONGEST_PAUSE;
    for (bool found = true; found && clock_steady() < deadline;) {
        found = false;
        if (!find_array(self, &found, err))
            return false;
        if (found)
            clock_sleep(SECOND);
    }
    return repository_open_partitions(run->store, &run->held, self->owner->plan.name, true, err);
}

/* ---- Submitting ---- */

static bool check_arguments(batchrun_list given, error *err)
{
    static const char *const taken[] = {"--array", "--job-name", "--chdir",   "--export",
                                        "--wait",  "--wrap",     "--clusters"};
    for (size_t i = 0; i < given.count; i++) {
        const char *const word = given.items[i];
        if (strncmp(word, "--", 2) != 0 || !word[2]) {
            error_set(err, ERROR_FATAL, "partition.sbatch: \"%s\" is not a long option", word);
            return error_hint(err, "write each as one item, such as --partition=short");
        }
        for (size_t j = 0; j < COUNT_OF(taken); j++)
            if (!strncmp(word, taken[j], strcspn(word, "="))) { /* sbatch takes abbreviations */
                error_set(err, ERROR_FATAL, "partition.sbatch cannot have %s", taken[j]);
                return error_hint(err, "remove it; partition.workers sets the array's size");
            }
    }
    return true;
}

static bool check_variables(error *err)
{
    static const char *const taken[] = {"SBATCH_WAIT", "SBATCH_CLUSTERS"};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (getenv(taken[i])) {
            error_set(err, ERROR_FATAL, "launch: slurm cannot follow its array with %s set",
                      taken[i]);
            return error_hint(err, "unset it; SLURM_CLUSTERS can name another cluster");
        }
    return true;
}

/* A program that embeds the library is no worker, so then it is the one in PATH. */
static const char *worker_program(arena *pool)
{
    char own[PATH_MAX] = {0};
    return readlink("/proc/self/exe", own, sizeof own - 1) > 0 &&
                   !strcmp(path_name(own), "batchrun")
               ? arena_text(pool, own)
               : "batchrun";
}

/* To sbatch, the name of an output is a pattern. */
static const char *as_pattern(arena *pool, const char *path)
{
    char *const pattern = ARENA_NEW(pool, char, 2 * strlen(path) + 1);
    const char special = strchr(path, '\\') ? '\\' : '%';
    for (char *to = pattern; *path; *to++ = *path++)
        if (*path == special)
            *to++ = special;
    return pattern;
}

static bool submit(job_array *self, size_t size, error *err)
{
    arena *const pool = &self->pool;
    const execution *const run = self->owner->run;
    const spec_file *const file = run->job->file;
    const batchrun_list given = self->owner->plan.partition.sbatch;
    const char *const before[] = {"sbatch", "--open-mode=append",
                                  arena_format(pool, "--output=%s", as_pattern(pool, self->log))};
    const char *const after[] = {arena_format(pool, "--array=0-%zu", size - 1),
                                 arena_format(pool, "--job-name=%s", self->name),
                                 arena_format(pool, "--chdir=%s", file->folder),
                                 "--export=ALL",
                                 "/dev/stdin",
                                 worker_program(pool),
                                 "worker",
                                 path_absolute(pool, file->own_folder, file->name),
                                 "--once"};
    const char *const threads = arena_format(pool, "--threads=%u", run->threads);
    buffer words = {0};
    buffer_add(&words, (const void *)before, sizeof before);
    buffer_add(&words, (const void *)given.items, given.count * sizeof *given.items);
    buffer_add(&words, (const void *)after, sizeof after);
    if (run->threads)
        buffer_add(&words, (const void *)&threads, sizeof threads);
    const batchrun_program program = {
        .arguments = {(const char *const *)words.data, words.size / sizeof threads},
        .environment = partition_handover_give(pool, self->owner),
        .input = {script, sizeof script - 1}};
    const bool ok = run_command(self, program, NULL, &(bool){false}, err);
    buffer_free(&words);
    return ok;
}

/* ---- The launcher ---- */

static job_array *array_for(step *owner)
{
    job_array *const self = memory_zeroed(1, sizeof *self);
    arena *const pool = &self->pool;
    const work_folder *const folder = &owner->run->folder;
    const uint32_t which = XXH32(owner->plan.name, strlen(owner->plan.name), 0);
    self->owner = owner;
    self->name = arena_format(pool, "batchrun-%s-%08" PRIx32, folder->id, which);
    self->log = arena_format(pool, "%s/" PARTITION_FILE_PREFIX "slurm-%08" PRIx32 ".log",
                             folder->path, which);
    self->by_name = arena_format(pool, "--name=%s", self->name);
    self->by_user = arena_format(pool, "--user=%u", getuid());
    self->plain = without_preferences(pool);
    return self;
}

static void array_free(job_array *self)
{
    arena_free(&self->pool);
    free(self);
}

static bool start(step *owner, size_t unfinished, void **handle, error *err)
{
    const partition_policy *const policy = &owner->plan.partition;
    job_array *const self = array_for(owner);
    const size_t size =
        size_min(policy->workers ? (size_t)policy->workers : USUAL_MOST_WORKERS, unfinished);
    unlink(self->log);
    if (!check_arguments(policy->sbatch, err) || !check_variables(err) ||
        !work_folder_make(&owner->run->folder, err) || !replace_earlier_array(self, err) ||
        !submit(self, size, err)) {
        array_free(self);
        return false;
    }
    self->submitted = clock_steady();
    self->next_look = self->submitted + SECOND;
    *handle = self;
    return true;
}

static const char *end_of_log(job_array *self)
{
    const int log = open(self->log, O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return "";
    char tail[LOG_TAIL];
    const off_t size = lseek(log, 0, SEEK_END);
    const ssize_t count = pread(log, tail, sizeof tail, size > LOG_TAIL ? size - LOG_TAIL : 0);
    close(log);
    return flattened(&self->pool, tail, count > 0 ? (size_t)count : 0);
}

static bool fail_without_workers(job_array *self, error *err)
{
    const char *const said = end_of_log(self);
    error_set(err, ERROR_FATAL, "the Slurm array %s has ended, but partitions are unfinished%s%s",
              self->name, *said ? "; its log ends: " : "", said);
    return error_hint(err,
                      "`sacct %s` may say why; every node must see the program, the job file and "
                      "the work folder. The same command submits the rest again",
                      self->by_name);
}

/* The controller serves a whole cluster, so it is asked less often as time passes. An array that
 * is gone counts only at the next call, when the partitions have been looked at once more. */
static bool look_at_array(void *handle, error *err)
{
    job_array *const self = handle;
    if (self->gone)
        return fail_without_workers(self, err);
    if (clock_steady() < self->next_look)
        return true;
    bool found = false;
    error failure;
    const bool answered = find_array(self, &found, &failure);
    if (!answered && !self->unanswered && failure.class != ERROR_STOPPED)
        progress_notice(self->owner->run, self->owner->plan.name,
                        "%s; the workers go on without it", failure.message);
    self->unanswered = !answered;
    self->gone = answered && !found;
    const int64_t now = clock_steady(), pause = SECOND + (now - self->submitted) / 10;
    self->next_look = now + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
    return true;
}

static void cancel(void *handle)
{
    job_array *const self = handle;
    error failure;
    if (!self->gone && !cancel_array(self, &failure))
        progress_notice(self->owner->run, self->owner->plan.name,
                        "%s; the array %s will end by itself", failure.message, self->name);
    array_free(self);
}

const partition_launcher slurm_launcher = {start, look_at_array, cancel};
