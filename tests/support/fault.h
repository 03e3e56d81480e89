/* Makes one of batchrun's calls on files go wrong, through tests/crash/shim/faults.c.
 *
 *     fault at_rename = {FAULT_KILL, .at = 1, .call = "rename"};
 *     RUN_WITH(fault_launch(at_rename), "jobs.yaml", "wordsort"); */
#pragma once

#include "support/process.h"

typedef enum {
    FAULT_NONE,   /* but syncs are passed over, as with every fault */
    FAULT_KILL,   /* SIGKILL before the call, or halfway through a write */
    FAULT_PAUSE,  /* SIGSTOP before the call */
    FAULT_EIO,    /* the call fails */
    FAULT_FULL,   /* the call and every later write fail with ENOSPC */
    FAULT_SHORT,  /* a write takes only half of its bytes */
    FAULT_EINTR,  /* the call is interrupted before it has done anything */
    FAULT_MEMORY, /* an allocation fails; not under a sanitizer */
} fault_kind;

typedef struct {
    fault_kind kind;
    unsigned at;      /* which call, from 1 */
    const char *call; /* only "write", "sync", "truncate", "rename", "unlink" or "send" */
    const char *path; /* count only calls on paths that match this shell pattern */
    bool brief; /* writes in a row to one SQLite file count as one, unless FULL_SWEEP is set */
} fault;

const char *fault_name(fault_kind kind);
launch fault_launch(fault planned);
/* Whether the last fault that was launched has struck. */
bool fault_struck(void);
/* Starts batchrun with a FAULT_PAUSE and waits for it to strike. SIGCONT lets the run go on. */
process *fault_start_paused(fault planned, const char *const *arguments);
