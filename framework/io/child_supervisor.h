/* Makes sure that the programs of a run, and their descendants, end when the run does. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <pthread.h>
#include <sys/types.h>

/* Start with `supervisor_for`. It has no process until a group is first asked for. */
typedef struct {
    pthread_mutex_t guard;
    int lock;
    pid_t process;
    int lifeline; /* the pipe whose end tells the process of ours */
    buffer idle;  /* of pid_t: the groups that nobody has taken */
    uint64_t last_mark;
} supervisor;

/* `lock` is a descriptor that is kept open until the programs have been killed, or -1. It is not
 * used after the last call of `supervisor_take_group`. */
static inline supervisor supervisor_for(int lock)
{
    return (supervisor){PTHREAD_MUTEX_INITIALIZER, .lock = lock};
}

/* The environment variable by which a program's descendants are known if they leave its group. */
#define SUPERVISOR_VARIABLE "BATCHRUN_PROGRAM"

/* For one program: an empty process group, and a value for that variable. */
typedef struct {
    pid_t group;
    char mark[24];
} supervision;

/* Until it is returned, what has the group or the mark is killed if this process dies. For any
 * thread. */
bool supervisor_take_group(supervisor *self, supervision *lent, error *err);
/* Kills whatever is left in the group and, with `cut_short`, whatever has the mark. So only a
 * program that comes to its own end can leave a daemon behind. */
void supervisor_return_group(supervisor *self, const supervision *lent, bool cut_short);
/* Once every group is back. Afterwards no other process has the lock's descriptor. */
void supervisor_end(supervisor *self);
