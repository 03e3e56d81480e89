/* The interface between batchrun and a component: a reader, processor, writer or tasklet.
 *
 * A component is one descriptor: a table of options and a few functions. Built-in components use
 * nothing that is not here. A plugin is a shared object that exports descriptors, as the end of
 * this file describes. simple.h has helpers for short ones.
 *
 * A chunk step calls its components in this order:
 *
 *     check                       once, and also from `batchrun check`; must change nothing
 *     open                        once, with the last checkpoint
 *       start                     once for each worker that gets work
 *         begin                   reader of bytes: at the start of each file
 *         frame or fetch, save    reader: one chunk at a time, in source order
 *         parse, process, drain   on all workers at once
 *         write, settle, save     one chunk at a time, in source order
 *         prepare, commit         at a checkpoint
 *       finish, save, and so on   once, when the input has ended
 *       stop                      once for each worker that was started
 *     close                       once, if open was called, whatever happened
 *
 * One worker carries a chunk from frame to settle, and has no other meanwhile.
 *
 * A tasklet gets check, open, then call and save in turns, and close.
 * Every function may be left out except parse, process and call, for the kinds that have them.
 * A function that returns false has described its failure, or is passing on the host's. */
#ifndef BATCHRUN_PLUGIN_H
#define BATCHRUN_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BATCHRUN_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* This many bytes can be read after the end of any text in a chunk or a batch, so that vector code
 * needs no tail loop. Their content is arbitrary. Whoever makes such text keeps the same promise.
 */
#define BATCHRUN_PADDING 64

#define BATCHRUN_MORE SIZE_MAX

typedef struct batchrun_slice {
    const char *data;
    size_t size;
} batchrun_slice;

/* ---- Options ---- */

/* Each type names the C type that the host stores at the option's offset. An option that is not
 * given and has no fallback stays zero. */
typedef enum batchrun_type {
    BATCHRUN_TEXT,     /* const char * */
    BATCHRUN_INT,      /* int64_t */
    BATCHRUN_BOOL,     /* bool */
    BATCHRUN_NUMBER,   /* double */
    BATCHRUN_SIZE,     /* int64_t, in bytes */
    BATCHRUN_DURATION, /* int64_t, in nanoseconds */
    BATCHRUN_PATH,     /* const char *: an absolute path, a URL, or "-" */
    BATCHRUN_CHOICE,   /* int: an index into `choices` */
    BATCHRUN_STEP,     /* const char *: an earlier step, whose work files this step takes over */
    BATCHRUN_TEXTS,    /* batchrun_list, from one text or a list */
    BATCHRUN_PATHS,    /* batchrun_list, from one path or a list */
    BATCHRUN_PAIRS,    /* batchrun_pairs, from a mapping of names to texts, in the file's order, or
                          from a list of such mappings and of bare names, which get "" */
    BATCHRUN_GROUP,    /* a struct, laid out by `members` */
    BATCHRUN_GROUPS    /* batchrun_groups, from a list of such mappings */
} batchrun_type;

/* What ${...} means in an option's texts. */
typedef enum batchrun_references {
    BATCHRUN_REPLACED,
    BATCHRUN_SQL,     /* it is refused, since SQL takes parameters as :name */
    BATCHRUN_VERBATIM /* it is ordinary text, as for a shell */
} batchrun_references;

typedef struct batchrun_list {
    const char *const *items;
    size_t count;
} batchrun_list;

typedef struct batchrun_pairs {
    const char *const *names;
    const char *const *values;
    size_t count;
} batchrun_pairs;

typedef struct batchrun_groups {
    void *items; /* `count` structs of `member_size` bytes */
    size_t count;
} batchrun_groups;

/* A table of options ends with one that has no name. */
typedef struct batchrun_option {
    const char *name;
    batchrun_type type;
    size_t offset;        /* of the value in the component's state */
    const char *help;     /* one line, without a full stop */
    const char *fallback; /* the default, spelled as in a job file */
    bool required;
    bool tuning;                           /* never shapes the output, so may change on a resume */
    int64_t least;                         /* of an int, number, size or duration */
    const char *const *choices;            /* ends with NULL */
    const struct batchrun_option *members; /* of a group */
    size_t member_size;                    /* of each of several groups */
    batchrun_references references;
    bool secret; /* never quoted in a diagnostic, and may change on a resume */
} batchrun_option;

/* ---- Records ---- */

typedef enum batchrun_value_kind {
    BATCHRUN_VALUE_NULL,
    BATCHRUN_VALUE_INTEGER, /* `integer` */
    BATCHRUN_VALUE_REAL,    /* `real`, which is finite */
    BATCHRUN_VALUE_BOOL,    /* `integer`: 0 or 1 */
    /* The rest have `text` and `size`: valid UTF-8, with no terminator. */
    BATCHRUN_VALUE_TEXT,
    BATCHRUN_VALUE_DIGITS,  /* an integer that fits 64 bits, as it was read, in JSON's syntax */
    BATCHRUN_VALUE_DECIMAL, /* any number, as it was read, in JSON's syntax */
    BATCHRUN_VALUE_JSON     /* an object or an array, as it was read, on one line */
} batchrun_value_kind;

typedef struct batchrun_value {
    union {
        const char *text;
        int64_t integer;
        double real;
    };
    uint32_t size;
    uint32_t kind; /* a batchrun_value_kind */
} batchrun_value;

/* One field of every record in a batch. */
typedef struct batchrun_field {
    const char *name;
    batchrun_value *values;
    /* It is there for whoever names it, as a part of a nested field is, but is not written. */
    bool hidden;
} batchrun_field;

/* What a record was made from. It stays valid until its chunk is settled. */
typedef struct batchrun_origin {
    /* The record as it stands in the chunk's text, without its line end. A reader that fetches
     * gives any text by which a user can find the record. */
    const char *text;
    uint32_t size;
    uint32_t number; /* of a fetched record: its place in the chunk, from 0 */
} batchrun_origin;

typedef enum batchrun_fate { BATCHRUN_KEPT, BATCHRUN_DROPPED, BATCHRUN_REJECTED } batchrun_fate;

/* Records that have the same fields, stored by field. A batch and all it points to are valid until
 * the call that received it returns. Only its fates may be changed; to change more, emit a copy
 * that points to new arrays. Keep batches small enough to stay in the cache: about a thousand
 * records, or fewer wide ones. One with no records tells which fields there would be. */
typedef struct batchrun_batch {
    size_t count;
    size_t field_count;
    batchrun_field *fields;
    /* For a component that takes spans, a reader may send its lines unsplit: then this holds them
     * all, as valid UTF-8 with their line ends, and there are no fields. Records of bytes always
     * come so, with their delimiters. The last may lack its end. The bytes stay valid until their
     * chunk is settled. */
    batchrun_slice span;
    const batchrun_origin *origins; /* for each record, or NULL */
    /* A batchrun_fate for each record. Emit passes on only the kept ones, and counts the dropped as
     * filtered. A batch that is received has them, all kept; one that is emitted may have NULL. */
    uint8_t *fates;
    /* Set by the host: equal in batches whose fields have the same names, order and hiding. */
    uint64_t shape;
} batchrun_batch;

typedef enum batchrun_column_type {
    BATCHRUN_COLUMN_ANY,
    BATCHRUN_COLUMN_TEXT,
    BATCHRUN_COLUMN_INT,
    BATCHRUN_COLUMN_DECIMAL,
    BATCHRUN_COLUMN_BOOL,
    BATCHRUN_COLUMN_DATE,     /* text: 2027-01-02 */
    BATCHRUN_COLUMN_TIMESTAMP /* text: 2027-01-02T03:04:05, then any fraction and offset */
} batchrun_column_type;

typedef struct batchrun_column {
    const char *name;
    batchrun_column_type type;
    bool hidden;
    /* It comes from a file and was not declared there, so no expression may use it. */
    bool undeclared;
} batchrun_column;

typedef enum batchrun_others {
    BATCHRUN_OTHERS_UNDECLARED, /* there may be others, which no expression may use */
    BATCHRUN_OTHERS_TYPED,      /* there may be others, with types of their own, as from a query */
    BATCHRUN_OTHERS_NONE        /* the columns are all the fields, in their order */
} batchrun_others;

/* What is known of the records before any is read. A column that a batch lacks counts as null. */
typedef struct batchrun_schema {
    const batchrun_column *columns;
    size_t count;
    batchrun_others others;
    /* Unless it is empty, the records are any bytes, each ended by this, and travel as spans. */
    batchrun_slice delimiter;
} batchrun_schema;

/* Whole records of one input, converted to UTF-8 if it has another encoding, but not validated. */
typedef struct batchrun_chunk {
    batchrun_slice text;
    const char *file;    /* its name, for messages */
    uint64_t offset;     /* of the text in the file, after conversion */
    uint64_t first_line; /* from 1 */
    uint64_t line_feeds; /* how many the text holds */
    bool last;           /* the input ends here */
} batchrun_chunk;

/* What a reader of bytes asks the host to read for it. */
typedef struct batchrun_input {
    batchrun_list paths;  /* files, patterns, URLs or "-", read one after another */
    const char *encoding; /* a name that iconv knows, or NULL for UTF-8 */
    size_t max_record;    /* a longer record is an error; 0 for the host's limit */
    unsigned connections; /* for a URL; 0 for the host's default */
    int64_t timeout;      /* how long a connection may stall; 0 for the host's default */
} batchrun_input;

/* ---- The host ---- */

typedef enum batchrun_error_class {
    BATCHRUN_FATAL,      /* fails the step */
    BATCHRUN_TRANSIENT,  /* may pass if tried again */
    BATCHRUN_BAD_OPTION, /* the job file or a parameter is at fault */
    BATCHRUN_STOPPED,    /* it gave up because the run was asked to stop */
    BATCHRUN_UNDONE      /* its open transaction is lost; a retry starts at the last checkpoint */
} batchrun_error_class;

/* A file that the host keeps in step with the checkpoints. It only grows. The host syncs it before
 * each checkpoint, and on a resume verifies it and cuts it back to what that checkpoint saw. A file
 * made after the last checkpoint is gone on a resume. */
typedef struct batchrun_file batchrun_file;

typedef struct batchrun_host batchrun_host;

/* When the records of a reader that has `acknowledge` count as done. The host decides, by the
 * step's writers. */
typedef enum batchrun_acknowledgement {
    BATCHRUN_NEVER,         /* the reader has none, or this is a preview */
    BATCHRUN_AT_END,        /* once the step's outputs are published */
    BATCHRUN_AT_CHECKPOINT, /* so a writer must hold back nothing from one chunk for the next */
    BATCHRUN_AT_SETTLE      /* each chunk once it is kept, in any order; it has one record */
} batchrun_acknowledgement;

/* The key of a result that asks for a person's attention. Its value is shown as an error, and the
 * run exits 1 even though its instance completes. */
#define BATCHRUN_ATTENTION "attention"

/* The run that a component is part of. */
typedef struct batchrun_run {
    const char *job;
    const char *step;
    const char *folder;        /* the job file's */
    batchrun_pairs parameters; /* in check, a value that is not known yet is NULL */
    int64_t instance;          /* 0 if the job is only being checked or previewed */
    /* Names this component in this instance, and in no other anywhere. Letters, digits and _. */
    const char *id;
    const char *status; /* for a hook, the execution as `status --json` shows it; otherwise NULL */
    const struct batchrun_function *const *functions; /* of plugins; ends with NULL, or is NULL */
    const char *state; /* the state's absolute path, or its secret URL; may be NULL in check */
    batchrun_acknowledgement acknowledgement; /* from open on */
    /* From open on, inside a partition: its number from 0, and how many there are. Otherwise 0. */
    size_t partition, partitions;
    const void *state_server; /* the host's own */
    bool forced;              /* the execution was started with --fresh --force */
    /* Greater in each process that takes this `id` over, so a store can refuse an earlier one. */
    int64_t token;
} batchrun_run;

/* The first argument of every call, in both directions. Each worker has its own. */
typedef struct batchrun_context {
    const batchrun_host *host;
    void *state;           /* `state_size` bytes for all workers: the options, and zeros */
    void *worker;          /* `worker_size` zeroed bytes for this worker; NULL if there is none */
    unsigned worker_index; /* below `workers` */
    unsigned workers;      /* the most that will run at once; known from open on */
    bool spans_wanted;     /* the next component takes spans */
    const batchrun_run *run;
    const batchrun_schema *schema;  /* of the records that reach this component */
    const batchrun_schema *emitted; /* of those that leave it */
} batchrun_context;

typedef bool batchrun_task(batchrun_context *context, void *argument, size_t index);

/* Another program, for the host to run. */
typedef struct batchrun_program {
    batchrun_list arguments;    /* the first is its path, or a name to look for in its PATH */
    batchrun_pairs environment; /* on top of the host's own; the last of a name wins */
    const char *folder;         /* absolute */
    batchrun_slice input;       /* which it need not read */
    int64_t timeout;            /* in nanoseconds; 0 for none */
    /* Takes its standard output, in pieces without padding. If NULL, that joins standard error. */
    bool (*output)(batchrun_context *, void *argument, batchrun_slice);
    void *argument;
} batchrun_program;

typedef struct batchrun_program_end {
    int exit_code; /* as a shell gives it: 128 plus the number of a signal, or 124 on a timeout */
    int signal;    /* that ended it, or 0 */
    bool timed_out;
    size_t last_size;
    char last_output[1024]; /* the end of its standard error; any bytes, with no terminator */
} batchrun_program_end;

/* How a request has fared so far. Start with zeros. */
typedef struct batchrun_tries {
    int64_t failures;
    int64_t first_failure;
} batchrun_tries;

typedef bool batchrun_file_visitor(batchrun_context *, void *argument, const char *path);

struct batchrun_host {
    size_t size;

    /* Describes a failure and returns false. `hint` says what to do about it, or is NULL. */
    bool (*fail)(batchrun_context *, batchrun_error_class, const char *hint, const char *format,
                 ...) BATCHRUN_PRINTF(4, 5);
    /* The same for a fatal fault in the input. If `at` points into the current chunk, the message
     * names its file, line and byte. */
    bool (*fail_at)(batchrun_context *, const char *at, const char *hint, const char *format, ...)
        BATCHRUN_PRINTF(4, 5);

    /* In check: declares the most memory that the component will touch, for all workers together
     * and for each. The host runs fewer workers if it must, and refuses if one does not fit. */
    void (*need_memory)(batchrun_context *, size_t shared, size_t per_worker);
    /* From open on: what is left of the job's memory after every declared need. It belongs to the
     * step's writer or tasklet. */
    size_t (*spare_memory)(batchrun_context *);

    /* In a reader's check: has the host read these bytes and call frame and parse. */
    bool (*read_input)(batchrun_context *, const batchrun_input *);
    /* In parse and process: passes records to the next component, any number of times. */
    bool (*emit)(batchrun_context *, batchrun_batch *);
    /* In save: adds bytes to the component's checkpoint. */
    void (*save)(batchrun_context *, const void *data, size_t size);

    /* Returns the output for `path`, as the last checkpoint left it. It replaces the file of that
     * name when the step succeeds. The path is as a BATCHRUN_PATH gives it. NULL on failure. */
    batchrun_file *(*output)(batchrun_context *, const char *path);
    /* Makes an empty work file, from any worker. NULL on failure. */
    batchrun_file *(*create_work_file)(batchrun_context *);
    /* The step's work files, oldest first, with those that it took over; NULL past the last. Those
     * of an earlier execution or step can only be read. */
    batchrun_file *(*work_file)(batchrun_context *, size_t index);
    /* A number that names this work file in every execution of the step. */
    uint64_t (*file_id)(const batchrun_file *);
    uint64_t (*file_size)(const batchrun_file *);
    /* Meant for large pieces. One thread at a time may append to a file. */
    bool (*append)(batchrun_context *, batchrun_file *, const void *data, size_t size);
    /* Reads exactly `size` bytes of a work file, from any number of threads. */
    bool (*read_at)(batchrun_context *, batchrun_file *, void *data, size_t size, uint64_t offset);
    /* Gives up a work file. It is deleted once the next checkpoint is durable. */
    void (*release)(batchrun_context *, batchrun_file *);

    /* In a tasklet: runs `task` for each index below `count`, on up to `workers` threads, each with
     * its own context. Tasks start in the order of their indexes, and must not wait for one
     * another. After all have ended, reports the failure of the lowest index. */
    bool (*parallel)(batchrun_context *, size_t count, batchrun_task *task, void *argument);
    /* In a tasklet: whether call should return soon, for a checkpoint or because of a stop. */
    bool (*checkpoint_due)(batchrun_context *);
    /* In a tasklet's call: adds to the step's counters, and moves its progress bar. */
    void (*count)(batchrun_context *, uint64_t read, uint64_t written);
    void (*progress)(batchrun_context *, uint64_t bytes_done, uint64_t bytes_total);

    /* Zeroed memory that lasts as long as the step, in check and open. */
    void *(*allocate)(batchrun_context *, size_t size);
    /* The same, but one piece for all the step's components that give this key. */
    void *(*share)(batchrun_context *, const char *key, size_t size);
    /* Memory for this worker, with padding and not zeroed, until its chunk is settled. */
    void *(*scratch)(batchrun_context *, size_t size);
    /* A parameter's value, typed: null if it is not set or not known yet. False if the job has no
     * such parameter. One that is asked for in check becomes part of the step's definition. */
    bool (*parameter)(batchrun_context *, const char *name, batchrun_value *);

    /* In check: says what this component emits, if that is not what reaches it. It is copied. */
    void (*declare_schema)(batchrun_context *, const batchrun_schema *);
    /* In check: says that this component will look for a field that is not in its schema. From open
     * on, `wanted_fields` gives all such names, for a reader that makes some only on demand. */
    void (*want_field)(batchrun_context *, const char *name);
    batchrun_list (*wanted_fields)(batchrun_context *);
    /* In check: says what the step must know of this component; a sum of BATCHRUN_TRAIT_*. */
    void (*declare_traits)(batchrun_context *, unsigned traits);
    /* In check: asks for chunks of about this many bytes, where each has a high fixed cost. The
     * reader's wish stands if it has one, and otherwise the largest. */
    void (*prefer_chunk_size)(batchrun_context *, size_t size);

    /* From parse to write: reports a bad record, which the caller then leaves out, by its fate or
     * by not emitting it. `origin` may be NULL. The host decides later whether it is skipped. */
    void (*reject)(batchrun_context *, const batchrun_origin *, const char *hint,
                   const char *format, ...) BATCHRUN_PRINTF(4, 5);
    /* In process and drain: counts records as filtered that were in no emitted batch. */
    void (*count_filtered)(batchrun_context *, uint64_t records);
    /* From parse to write: the current file's name, and the line on which a record starts, which is
     * quickest to ask in order. Without a file they are "" and 0. */
    const char *(*source_file)(batchrun_context *);
    uint64_t (*source_line)(batchrun_context *, const batchrun_origin *);
    /* In process: waits until every earlier chunk is written. From then on, for this chunk, the
     * caller may use what otherwise only write may. */
    void (*await_turn)(batchrun_context *);
    /* Whether the run has been asked to stop. A wait that ends for that reason fails with
     * BATCHRUN_STOPPED. */
    bool (*stopping)(batchrun_context *);

    /* Says that an output is whole, so that it needs no descriptor until it is published. */
    bool (*end_output)(batchrun_context *, batchrun_file *);
    /* Has the regular file of this name removed when the step's outputs are published. */
    void (*withdraw_output)(batchrun_context *, const char *path);

    /* In finish or call: sets one of the step's results, which `status` shows. If `scope` is not
     * NULL, the value is also carried over to later instances of the job once this one completes.
     * The scope says what the value is about, such as a database and a query. */
    void (*set_result)(batchrun_context *, const char *key, const char *value, const char *scope);
    /* In open: the value last carried over for this step and scope; `*value` is NULL if none was.
     */
    bool (*carried_result)(batchrun_context *, const char *scope, const char **value);

    /* From open on, on any worker: runs a program until it has exited and its output has ended.
     * Neither it nor what it starts outlives the call, even if the host is killed. False if it
     * could not start, `output` failed or the run was asked to stop; any exit code is true. */
    bool (*run_program)(batchrun_context *, const batchrun_program *, batchrun_program_end *);
    /* Visits what an absolute path or pattern names, if anything, in byte order. A pattern matches
     * neither folders nor the files of the job repository, and a path to one of those files fails.
     */
    bool (*visit_files)(batchrun_context *, const char *pattern, batchrun_file_visitor *visit,
                        void *argument);

    /* In begin: says what ends this file's lines, if not a line feed. Line numbers, and a chunk's
     * `line_feeds`, then count that byte. */
    void (*count_lines_by)(batchrun_context *, char line_end);

    /* After `fail` for a request to another machine: if the failure is transient and the step
     * allows another try, waits for it, at least `least` nanoseconds, and returns true. Otherwise
     * the failure is final. A step without `retry` allows a few. */
    bool (*try_again)(batchrun_context *, batchrun_tries *, int64_t least);

    /* In fetch or a writer's settle: asks for a checkpoint as soon as this chunk is written. */
    void (*request_checkpoint)(batchrun_context *);
    /* In fetch: says that nothing is to be had for now, and that no chunk is under way. The workers
     * then end until the reader's await has returned. */
    void (*rest)(batchrun_context *);
    /* As reject, for a record that would fail again if its reader gave it another time. */
    void (*reject_for_good)(batchrun_context *, const batchrun_origin *, const char *reason);
    /* In open: locks the byte of the state's lock file that 15 random hex digits name, until this
     * execution and all its programs have ended, however they do. */
    bool (*hold_lock)(batchrun_context *, const char *digits);

    /* In check, for a component that uses edit: adds a field to what it emits, or gives one a new
     * type. A reader that declares nothing else has only these fields. */
    void (*add_field)(batchrun_context *, const char *name, batchrun_column_type);
    /* From parse to process: a copy of a batch with its own array of fields, until the chunk is
     * settled. It has fates, and each added field that the batch lacks, with writable nulls. */
    batchrun_batch *(*edit)(batchrun_context *, const batchrun_batch *);
    /* The text must have padding. */
    bool (*is_utf8)(batchrun_context *, batchrun_slice text);
    /* In check: as need_memory, for a library that this component loads. That stays resident, so
     * the steps that come later get less. */
    void (*need_library)(batchrun_context *, size_t size);
    /* From parse to process: fails unless this worker may go on with its chunk while it holds so
     * many bytes besides its scratch. For a component that can make much of a small record. */
    bool (*may_hold)(batchrun_context *, size_t size);
    /* From open until close, on any thread: tells the user of something, on standard error and in
     * the log. */
    void (*notice)(batchrun_context *, const char *text);
};

/* ---- Components ---- */

typedef enum batchrun_kind {
    BATCHRUN_READER,
    BATCHRUN_PROCESSOR,
    BATCHRUN_WRITER,
    BATCHRUN_TASKLET
} batchrun_kind;

enum {
    /* Several workers may use the component at once. Without this its step runs on one thread. */
    BATCHRUN_THREAD_SAFE = 1U << 0,
    /* process understands a batch that is a span. */
    BATCHRUN_TAKES_SPANS = 1U << 1,
    /* A writer to which order means nothing. It gets flush in place of write. */
    BATCHRUN_UNORDERED = 1U << 2,
    /* A writer that is done with each record when process returns, and keeps no state. */
    BATCHRUN_IMMEDIATE = 1U << 6,
    /* process understands a span of records that are bytes. Without this they are refused. */
    BATCHRUN_TAKES_BYTES = 1U << 3,
    /* It changes nothing but the files that its path options name, and a reader not even those. So
     * `batchrun verify` can run it, with those paths redirected. */
    BATCHRUN_CONTAINED = 1U << 8
};

enum {
    /* A writer whose work stays, and would be doubled if the step were done again. */
    BATCHRUN_TRAIT_ADDS = 1U << 0,
    /* A reader that can tell only in finish whether its input was whole. */
    BATCHRUN_TRAIT_CHECKS_AT_END = 1U << 1,
    /* A reader that gives only what is new since the last instance. Its `carried_result` fails
     * while another unfinished instance has asked for the same one, and no output replaces
     * another's. */
    BATCHRUN_TRAIT_INCREMENTAL = 1U << 2,
    /* A writer that replaces what was there, not before its finish. After an incremental reader,
     * the host refuses it unless its options differ from one instance to the next. */
    BATCHRUN_TRAIT_REPLACES = 1U << 3,
    /* A reader with `acknowledge` whose input never ends. */
    BATCHRUN_TRAIT_ENDLESS = 1U << 4,
    /* A writer with transactions of which several may write at once, in any order and on any
     * machine, each under its own id. It then runs inside a step's partitions. */
    BATCHRUN_TRAIT_SHARES = 1U << 5,
    /* A tasklet that does only its part when its run has partitions. Its one output, which its
     * option `path` names, is then the parts in order. */
    BATCHRUN_TRAIT_DIVIDES = 1U << 6
};

typedef struct batchrun_component {
    size_t size; /* sizeof(batchrun_component) */
    batchrun_kind kind;
    const char *type; /* its name in a job file */
    const char *help;
    unsigned version; /* of its checkpoint and work files; those of another version are not used */
    unsigned flags;
    const batchrun_option *options;
    size_t state_size;
    size_t worker_size;

    bool (*check)(batchrun_context *);
    /* `saved` is what save last gave, valid during this call; it is empty at the step's start. */
    bool (*open)(batchrun_context *, batchrun_slice saved);
    bool (*start)(batchrun_context *);
    bool (*save)(batchrun_context *);
    /* Called again after a transient failure, unless the component has transactions. */
    bool (*finish)(batchrun_context *);
    void (*stop)(batchrun_context *);
    void (*close)(batchrun_context *);

    /* Reader of bytes: looks at the start of a file, and sets `*size` to the length of what comes
     * before its first record, or to BATCHRUN_MORE to be called again with a longer start. The
     * start may end inside a character. It has no worker, and no chunk is under way. */
    bool (*begin)(batchrun_context *, const batchrun_chunk *start, size_t *size);
    /* Reader of bytes: `text` starts where the last call's result ended. Returns the length of the
     * whole records at its start: all of them, or the first `*limit` if that is not zero, lowering
     * `*limit` by their number. A chunk is the results of one or more calls by its worker, and if
     * it is a file's last, all the bytes left. save comes straight after each chunk is framed. */
    size_t (*frame)(batchrun_context *, batchrun_slice text, size_t *limit);
    /* Any other reader: moves its next records (at most `limit`, if that is not zero) into the
     * worker, and sets `*ended` when no more will follow. save comes straight after each fetch. */
    bool (*fetch)(batchrun_context *, size_t limit, bool *ended);
    /* Reader: emits the records of a chunk, or with a NULL chunk those that this worker fetched.
     * After a transient failure further on, it is called again for the same chunk. */
    bool (*parse)(batchrun_context *, const batchrun_chunk *);
    /* A reader that fetches may lend its records, with both of these. acknowledge says that all it
     * had fetched when save gave `saved` is durably written, or was refused. It may be repeated,
     * may come during a fetch, and needs only check to have been called. open must take its own
     * `saved` as acknowledged too. */
    bool (*acknowledge)(batchrun_context *, batchrun_slice saved);
    /* Hands back a bad record of this worker's chunk, just before that is kept; all of them if the
     * origin is NULL. It counts as skipped, but not against the step's limit. */
    void (*refuse)(batchrun_context *, const batchrun_origin *, const char *reason, bool for_good);
    /* Reader that has called the host's rest: sleeps until it has news, or the run is stopping. */
    bool (*await)(batchrun_context *);

    /* Processor or writer: takes a batch. A processor emits what is to go on. */
    bool (*process)(batchrun_context *, batchrun_batch *);
    /* Processor: emits what it has gathered from this chunk, after the last batch. */
    bool (*drain)(batchrun_context *);
    /* Processor that takes spans and does not care where lines end: returns a length below
     * `text.size` at which the text can be split with no effect on the result, or 0 if there is
     * none. The text may be invalid, and may end inside a character. Lines of any length then pass
     * in bounded memory, provided that a cut comes every `max_uncut` bytes. */
    size_t (*cut)(batchrun_context *, batchrun_slice text);
    size_t max_uncut;

    /* Writer: puts out what process gathered in this worker for one chunk. If it fails in a way
     * that is transient it must have had no effect, and is called again. */
    bool (*write)(batchrun_context *);
    /* Ends this worker's attempt at a chunk, last component first: forget what was gathered. Unless
     * `kept`, a writer with transactions also undoes its write, if there was one. It is not in turn
     * if the chunk did not get as far as write. */
    bool (*settle)(batchrun_context *, bool kept);
    /* Unordered writer: moves all that this worker holds into work files, before a checkpoint. */
    bool (*flush)(batchrun_context *);

    /* A writer or tasklet with transactions of its own is exactly-once through these four. At a
     * checkpoint, prepare stores the host's `position` under the run's id in the open transaction.
     * When all have prepared, each commits. What is not committed at close must be undone. */
    bool (*prepare)(batchrun_context *, batchrun_slice position);
    bool (*commit)(batchrun_context *);
    /* These two need only check to have been called. recall gives the position last committed, if
     * any, to the host's save, and creates nothing. forget drops it, and any staged rows, for good.
     */
    bool (*recall)(batchrun_context *);
    bool (*forget)(batchrun_context *);

    /* Tasklet: does some work, and sets `*finished` when none is left. Its state is saved, durably,
     * between calls. */
    bool (*call)(batchrun_context *, bool *finished);

    /* Reader that fetches, for `partition: {by: keys}`: gives the host's save a state from which
     * it would read only one part of its records, which may be empty. It is called after an open at
     * the step's start, for each number below `count` in order. Only the last part gets finish. */
    bool (*divide)(batchrun_context *, size_t number, size_t count);
} batchrun_component;

/* ---- Sources of bytes ----
 *
 * A source gives every reader and file writer the URLs of one scheme. It makes single requests. The
 * host runs them side by side, reads ahead, tries again after a transient failure, and keeps the
 * state of uploads. The host names the URL in messages; a source must not, as it may hold secrets.
 */

typedef struct batchrun_connection batchrun_connection;

/* The first argument of every call to a source. One thread at a time uses it, for any objects. */
struct batchrun_connection {
    size_t size;
    void *state;     /* `state_size` bytes, zeroed at first */
    int64_t timeout; /* nanoseconds without progress after which a call should fail as transient */

    /* A source may set these when it fails. */
    int64_t retry_after; /* the least wait before another try */
    bool missing;        /* there is no such object or upload */
    bool ranges_refused; /* the object can only be read whole after all */

    /* As the host's functions of these names. */
    bool (*fail)(batchrun_connection *, batchrun_error_class, const char *hint, const char *format,
                 ...) BATCHRUN_PRINTF(4, 5);
    bool (*stopping)(batchrun_connection *);
    /* Passes on the next bytes of a call's result. It may wait for room. If it returns false, so
     * must the call. */
    bool (*deliver)(batchrun_connection *, const void *data, size_t size);
};

typedef struct batchrun_object {
    const char *url;
    char version[256]; /* differs whenever the bytes do; empty if there is no such thing */
    bool ranges;       /* it can be read at any offset; of no use without a version */
    uint64_t size;     /* if it has ranges */
} batchrun_object;

typedef struct batchrun_upload {
    const char *url;
    const char *mark; /* letters, digits and -; equal only for uploads of the same output */
    const char *id;   /* what begin delivered; NULL before that */
    int fd;           /* holds the bytes; to be read with pread */
} batchrun_upload;

typedef struct batchrun_source {
    size_t size;        /* sizeof(batchrun_source) */
    const char *scheme; /* what comes before "://" */
    size_t state_size;
    size_t memory, memory_each; /* the most that it touches: once, and for each connection */

    /* Delivers each URL that a pattern names, with its NUL, in any order. Without this function a
     * URL names only itself. */
    bool (*list)(batchrun_connection *, const char *pattern);
    /* Fills in the object, given its URL. Of one with ranges it may deliver the first few bytes. */
    bool (*open)(batchrun_connection *, batchrun_object *);
    /* Delivers at least one and at most `size` bytes from `offset` on, or with both 0 the whole
     * object. It must fail rather than deliver a byte of another version. */
    bool (*read)(batchrun_connection *, const batchrun_object *, uint64_t offset, uint64_t size);
    void (*disconnect)(batchrun_connection *);

    /* For outputs, all five or none. Each may be called again after it has succeeded.
     * put with `part` 0 replaces the object at once. A larger output goes up in at most 10,000
     * parts, numbered from 1, of 8 MiB or more but for the last: begin delivers an id, put delivers
     * a receipt for each part, and complete replaces the object. */
    bool (*put)(batchrun_connection *, const batchrun_upload *, unsigned part, uint64_t offset,
                uint64_t size);
    bool (*begin)(batchrun_connection *, const batchrun_upload *);
    bool (*complete)(batchrun_connection *, const batchrun_upload *, batchrun_list receipts);
    bool (*abort)(batchrun_connection *, const batchrun_upload *);
    /* Says whether the object is the result of a completed upload with this mark. */
    bool (*find)(batchrun_connection *, const batchrun_upload *, bool *found);
    /* With this, `list` and those five, a job's `workdir` can be one of its URLs. */
    bool (*remove)(batchrun_connection *, const char *url);
} batchrun_source;

/* ---- SQL functions ---- */

typedef struct batchrun_call batchrun_call;

/* One use of a function. Its result is null unless it gives one. */
struct batchrun_call {
    const batchrun_value *arguments; /* of kind NULL, INTEGER, REAL or TEXT, without padding */
    size_t count;
    void (*give_integer)(batchrun_call *, int64_t);
    void (*give_real)(batchrun_call *, double);
    /* Copies the text. If that is not valid UTF-8, the call fails. */
    void (*give_text)(batchrun_call *, const char *data, size_t size);
    /* In an expression, this makes the record a bad one. */
    void (*fail)(batchrun_call *, const char *format, ...) BATCHRUN_PRINTF(2, 3);
};

typedef struct batchrun_function {
    size_t size; /* sizeof(batchrun_function) */
    const char *name;
    const char *help;
    int argument_count; /* or -1 for any number */
    unsigned version;   /* of its results; work that used another version is not continued */
    /* From any number of threads at once. Equal arguments must give equal results. */
    void (*call)(batchrun_call *);
} batchrun_function;

/* ---- Plugins ----
 *
 * A plugin works with every later host. Descriptors carry their size, and the plugin carries the
 * sizes of the structs in BATCHRUN_STAMPED. These only grow, past their old size, and the host
 * takes what a plugin's header did not have as zeros. No other struct ever changes. A host refuses
 * a plugin with a higher ABI or a larger size than its own. */

#define BATCHRUN_ABI 1

/* clang-format off */
#define BATCHRUN_STAMPED(X) \
    X(host) X(context) X(run) X(option) X(batch) X(schema) X(chunk) X(input) X(program) \
    X(program_end) X(connection) X(object) X(upload) X(call)
/* clang-format on */
#define BATCHRUN_STAMP_NAME_(name) BATCHRUN_STAMP_##name,
#define BATCHRUN_STAMP_SIZE_(name) sizeof(batchrun_##name),

typedef enum batchrun_stamp {
    BATCHRUN_STAMPED(BATCHRUN_STAMP_NAME_) BATCHRUN_STAMP_COUNT
} batchrun_stamp;

typedef struct batchrun_plugin {
    size_t size;
    unsigned abi;
    const size_t *sizes; /* by batchrun_stamp */
    size_t size_count;
    /* Each list ends with NULL, or is NULL. */
    const batchrun_component *const *components;
    const batchrun_source *const *sources;
    const batchrun_function *const *functions;
} batchrun_plugin;

/* What a plugin exports. All that the result points to must last as long as the process. */
__attribute__((visibility("default"))) const batchrun_plugin *batchrun_plugin_entry(void);

/* Defines it, from the three lists. */
#define BATCHRUN_PLUGIN(components, sources, functions)                                            \
    const batchrun_plugin *batchrun_plugin_entry(void)                                             \
    {                                                                                              \
        static const size_t sizes_[] = {BATCHRUN_STAMPED(BATCHRUN_STAMP_SIZE_)};                   \
        static const batchrun_plugin plugin_ = {                                                   \
            sizeof plugin_, BATCHRUN_ABI, sizes_,   BATCHRUN_STAMP_COUNT,                          \
            components,     sources,      functions};                                              \
        return &plugin_;                                                                           \
    }

/* The same for a plugin that has only components: BATCHRUN_COMPONENTS(&first, &second) */
#define BATCHRUN_COMPONENTS(...)                                                                   \
    static const batchrun_component *const batchrun_components_[] = {__VA_ARGS__, NULL};           \
    BATCHRUN_PLUGIN(batchrun_components_, NULL, NULL)

#ifdef __cplusplus
}
#endif

#endif
