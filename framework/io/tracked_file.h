/* A file that only grows, with a fingerprint of all that it holds: a work file or an output. */
#pragma once

#include "io/fingerprint.h"
#include "io/work_folder.h"

typedef enum {
    FILE_WORK,
    FILE_STAGED,    /* an output under its staging name */
    FILE_DIRECT,    /* an output that is not a regular file, so cannot be taken back */
    FILE_WITHDRAWN, /* no file, but a name that is to be free once the outputs are published */
} file_role;

struct batchrun_file {
    uint64_t id;
    file_role role;
    const char *entry;     /* its name in the work folder */
    const char *inherited; /* that name in the last checkpoint, if it has had to move; or NULL */
    const char *path;      /* where its bytes are */
    const char *wanted;    /* of an output: the path that was asked for */
    const char *target;    /* and the same with symbolic links followed */
    fingerprint_mark mark;
    int fd;         /* -1 unless it is open for appending */
    int reading_fd; /* only if `kept_open` */
    atomic_bool kept_open;
    fingerprint print;
    uint64_t sent;   /* how much the kernel has been asked to write out */
    uint64_t copied; /* how much its copy among the folder's objects is known to hold */
    bool may_lag;    /* nobody reads it, and there is memory for a write_behind */
    struct write_behind *_Atomic behind; /* takes its bytes once it is large; or NULL */
    struct compressor *compressor;       /* through which all its bytes must come; or NULL */
    atomic_bool unsynced;                /* its bytes */
    atomic_bool unlisted;                /* its name may not be durable */
    uint64_t released;                   /* the first snapshot that left it out, or 0 */
};

/* Makes `file->path`, which must not exist. */
bool tracked_file_create(batchrun_file *file, unsigned mode, error *err);
/* Says whether the file at `path` starts with the bytes that `file` should hold or, with `whole`,
 * is just those. */
bool tracked_file_compare(batchrun_file *file, const char *path, bool whole, const atomic_int *stop,
                          bool *same, error *err);
/* After a comparison that found its own path the same: drops the bytes that came later. */
bool tracked_file_cut_back(const batchrun_file *file, error *err);
/* After that, lets it grow again. */
bool tracked_file_reopen(batchrun_file *file, error *err);
bool tracked_file_append(batchrun_file *file, const void *data, size_t size, error *err);
/* Spares later reads the opening, until it is closed. If this fails, they will tell why. */
bool tracked_file_keep_open(batchrun_file *file);
bool tracked_file_read(const batchrun_file *file, void *data, size_t size, uint64_t offset,
                       error *err);
/* Makes durable what was appended before the call. Another thread may be appending. */
bool tracked_file_sync(batchrun_file *file, error *err);
void tracked_file_close(batchrun_file *file);
