/* libbatchrun: jobs, the range processor, the coalescer and the retrier, for use in a program.
 * docs/library.md has an example of each.
 *
 * The library never prints, exits or installs a signal handler. It aborts if a small allocation
 * fails, which for a job is as safe as any other kill.
 *
 * A struct that starts with `size` may grow in later releases: zero it, and set that member to its
 * sizeof. A member that is left zero has its default. No other struct ever changes. Times are in
 * nanoseconds. A function that returns false or NULL has filled in its error, unless that is NULL.
 */
#ifndef BATCHRUN_BATCHRUN_H
#define BATCHRUN_BATCHRUN_H

#include <batchrun/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BATCHRUN_API __attribute__((visibility("default")))

/* ---- Errors ---- */

/* The values are the command line's exit codes. */
typedef enum batchrun_outcome {
    BATCHRUN_OUTCOME_COMPLETED,
    BATCHRUN_OUTCOME_FAILED,  /* a job can be resumed */
    BATCHRUN_OUTCOME_REFUSED, /* wrong usage or job file; nothing ran */
    BATCHRUN_OUTCOME_BUSY,    /* the job is already running with these parameters */
    BATCHRUN_OUTCOME_STOPPED
} batchrun_outcome;

typedef struct batchrun_error {
    batchrun_outcome outcome;
    char message[1536];
    char hint[512]; /* what to do about it; may be empty */
} batchrun_error;

/* For a callback: describes its failure, and returns false. */
BATCHRUN_API bool batchrun_error_set(batchrun_error *, const char *format, ...)
    BATCHRUN_PRINTF(2, 3);

/* ---- Jobs ---- */

typedef struct batchrun_counters {
    uint64_t read, filtered, skipped, written;
} batchrun_counters;

typedef enum batchrun_event_kind {
    BATCHRUN_JOB_BEGAN,
    BATCHRUN_JOB_ENDED, /* `outcome`, and `message` if it did not complete */
    BATCHRUN_STEP_BEGAN,
    BATCHRUN_STEP_ENDED,     /* `outcome`, and `counters` for the whole instance */
    BATCHRUN_CHUNK_WRITTEN,  /* `counters` for this chunk; a checkpoint may not cover it yet */
    BATCHRUN_RECORD_SKIPPED, /* `message`, `file`, `line` and `text` */
    BATCHRUN_RETRYING,       /* the wait is over: `message`, and `failures` so far */
    BATCHRUN_NOTICE,         /* `message`, such as that work is being redone */
    BATCHRUN_ALARM,          /* `message`: a failure that does not end the job, such as a hook's */
    BATCHRUN_PROGRAM_PRINTED /* `text`: the next bytes from a tasklet's program */
} batchrun_event_kind;

/* Valid during the listener's call. A listener passes over kinds that it does not know. */
typedef struct batchrun_event {
    size_t size;
    batchrun_event_kind kind;
    batchrun_outcome outcome;
    int64_t execution;
    const char *step; /* or NULL */
    batchrun_counters counters;
    const char *message; /* or NULL */
    const char *file;    /* or NULL */
    uint64_t line;       /* from 1, or 0 */
    batchrun_slice text;
    int64_t failures;
} batchrun_event;

typedef struct batchrun_job_settings {
    size_t size;
    const char *file;
    const char *job;
    const char *const *parameters; /* "name=value" texts that end with NULL; or NULL */
    const char *state;             /* in place of the job file's */
    unsigned threads;              /* in place of each step's */
    bool fresh, force;             /* as on the command line */
    /* The program's own components, sources and SQL functions: what batchrun_plugin_entry returns
     * once BATCHRUN_PLUGIN or BATCHRUN_COMPONENTS has defined it. */
    const batchrun_plugin *own;
    /* Called from any of the job's threads, one call at a time. The job waits for it. */
    void (*listen)(void *context, const batchrun_event *);
    void *context;
} batchrun_job_settings;

typedef struct batchrun_job batchrun_job;

/* Loads the file, and checks the job with its parameters. It changes nothing. The texts are copied,
 * and relative paths are taken from the current folder. */
BATCHRUN_API batchrun_job *batchrun_job_open(const batchrun_job_settings *, batchrun_error *);
/* Runs or resumes the job, as its command line would now. For one thread at a time. */
BATCHRUN_API batchrun_outcome batchrun_job_run(batchrun_job *, batchrun_error *);
/* Asks the run that is under way, or else the next, to checkpoint and stop. For any thread, a
 * listener or a signal handler. */
BATCHRUN_API void batchrun_job_stop(batchrun_job *);
/* The object of `batchrun status --json` for this handle's last execution, or before it has one for
 * the job's; "null" if there is none. For any thread. Release it with free. */
BATCHRUN_API char *batchrun_job_status(batchrun_job *, batchrun_error *);
/* Once no other call on it is under way. Accepts NULL. */
BATCHRUN_API void batchrun_job_close(batchrun_job *);

/* ---- The range processor ---- */

typedef struct batchrun_ranges {
    size_t size;
    void *context; /* for all the functions below */

    /* The source: a regular file, or else `length` bytes that do not change. `read` gives exactly
     * the bytes asked for, to several tasks at once. No byte is asked for twice. */
    const char *path;
    uint64_t length;
    bool (*read)(void *context, char *data, size_t size, uint64_t offset, batchrun_error *);

    batchrun_slice delimiter; /* a line feed by default */
    size_t range_size;        /* 256 KiB by default; 1 GiB at most */
    size_t max_record;        /* with its delimiter; 64 MiB by default */

    /* The parser factory: each task that gets records makes one parser. Without it, `parse` gets
     * the context. */
    bool (*create_parser)(void *context, void **parser, batchrun_error *);
    void (*destroy_parser)(void *context, void *parser);
    /* `*records` are whole, with their delimiters, though the source's last may lack its own. Takes
     * some off the front, or sets `item->data`, or both. It is called until none are left. Without
     * it, the items are the records without their delimiters. */
    bool (*parse)(void *parser, batchrun_slice *records, batchrun_slice *item, batchrun_error *);
    /* Called by several tasks at once, in no set order. `task` is below `parallelism`, and no two
     * calls have the same one at the same time. The item is valid during the call. */
    bool (*consume)(void *context, unsigned task, batchrun_slice item, batchrun_error *);

    /* The executor: has `task(argument)` called once, on any thread and at any time, or refuses.
     * Without it, all the work is done by the calling thread. */
    bool (*submit)(void *context, void (*task)(void *), void *argument, batchrun_error *);
    unsigned parallelism; /* the most tasks that are submitted; 1 by default */
} batchrun_ranges;

/* Gives every item of the source to the consumer, and sets `*count` to their number. It starts no
 * thread, and returns only when every task has ended. Of several failures it reports that of the
 * earliest range. */
BATCHRUN_API bool batchrun_process_ranges(const batchrun_ranges *, uint64_t *count,
                                          batchrun_error *);

/* ---- The coalescer and the retrier ---- */

/* Where this is asked for, NULL means one attempt. */
typedef struct batchrun_retry {
    size_t size;
    int64_t attempts;    /* all tries, the first included; 1 by default */
    int64_t delay;       /* after the first failure */
    double multiplier;   /* each wait is this many times the last; 1 by default */
    int64_t max_delay;   /* an hour by default, or `delay` if that is longer */
    double jitter;       /* the largest part of a wait that is left out at random, from 0 to 1 */
    int64_t max_elapsed; /* no try starts later than this after the first failure */
} batchrun_retry;

typedef enum batchrun_verdict {
    BATCHRUN_DONE,
    BATCHRUN_TRY_AGAIN, /* if an attempt is left */
    BATCHRUN_GIVE_UP
} batchrun_verdict;

/* Valid during a handler's call. */
typedef struct batchrun_item {
    size_t size;
    batchrun_slice key, payload; /* the payload is aligned for any type */
    int64_t attempt;             /* from 1; for `failed`, how many were made */
} batchrun_item;

/* They are called on the library's threads or an executor's, never for one key twice at once. They
 * may add items, but not wait or close. Only `process` is required. */
typedef struct batchrun_handlers {
    size_t size;
    void *context;
    batchrun_verdict (*process)(void *context, const batchrun_item *, batchrun_error *);
    void (*succeeded)(void *context, const batchrun_item *);
    /* It has no attempt left, or, with BATCHRUN_OUTCOME_STOPPED, was waiting at the close. */
    void (*failed)(void *context, const batchrun_item *, const batchrun_error *);
} batchrun_handlers;

typedef struct batchrun_figures {
    size_t size;
    uint64_t waiting, running, retrying;
    uint64_t succeeded, failed;
    uint64_t coalesced; /* adds that were replaced before they ran */
    unsigned threads;
    /* Of the whole process: */
    int64_t cpu_time;
    uint64_t memory, peak_memory; /* resident, in bytes */
} batchrun_figures;

/* A queue in memory in which each key has one payload, the newest. It has threads only while it has
 * items. Any thread may call it. */
typedef struct batchrun_coalescer batchrun_coalescer;

/* Copies both. At most `threads` items run at once; 0 means as many as there are cores. */
BATCHRUN_API batchrun_coalescer *batchrun_coalescer_open(const batchrun_handlers *,
                                                         const batchrun_retry *, unsigned threads,
                                                         batchrun_error *);
/* Copies a key of 1 to 4096 bytes other than NUL, and a payload of at most 1 MiB. */
BATCHRUN_API bool batchrun_coalescer_add(batchrun_coalescer *, batchrun_slice key,
                                         batchrun_slice payload, batchrun_error *);
/* Returns once no item is waiting, running or to be retried. */
BATCHRUN_API void batchrun_coalescer_wait(batchrun_coalescer *);
/* Fills in as many bytes as the `size` of the figures says. */
BATCHRUN_API void batchrun_coalescer_figures(batchrun_coalescer *, batchrun_figures *);
/* Lets running items end, gives the others to `failed` on the calling thread, and frees it. Only
 * handlers may still be calling it, and their adds are refused. Accepts NULL. */
BATCHRUN_API void batchrun_coalescer_close(batchrun_coalescer *);

/* A pool of the program's own. */
typedef struct batchrun_executor {
    void *context;
    /* Has `task(argument)` called once, on any thread and at any time, or refuses. All of a
     * retrier's retries are submitted by one thread, so it should return soon. */
    bool (*submit)(void *context, void (*task)(void *), void *argument, batchrun_error *);
} batchrun_executor;

/* Runs tasks that never replace one another, each with its own handlers, policy and executor. Any
 * thread may call it. */
typedef struct batchrun_retrier batchrun_retrier;

/* `threads` is for the tasks without an executor, as in a coalescer. It cannot fail. */
BATCHRUN_API batchrun_retrier *batchrun_retrier_open(unsigned threads);
/* Copies all three; the executor may be NULL. If it returns true, the task ends with one call of
 * `succeeded` or `failed`, and otherwise no handler is called. Its item has no key or payload. If
 * the executor refuses a retry, `failed` gets that error. */
BATCHRUN_API bool batchrun_retrier_submit(batchrun_retrier *, const batchrun_handlers *,
                                          const batchrun_retry *, const batchrun_executor *,
                                          batchrun_error *);
/* Returns once every task has ended. */
BATCHRUN_API void batchrun_retrier_wait(batchrun_retrier *);
/* Its `threads` leave out those of executors. */
BATCHRUN_API void batchrun_retrier_figures(batchrun_retrier *, batchrun_figures *);
/* As for a coalescer. It also waits until executors have called the tasks that they hold, which
 * then go to `failed` untried. So close it before its executors. */
BATCHRUN_API void batchrun_retrier_close(batchrun_retrier *);

#ifdef __cplusplus
}
#endif

#endif
