/* What the page cache holds of the scratch folder at each moment of a run. */
#pragma once

#include "support/test.h"

#include <sys/types.h>

/* In the scratch folder, but no part of what is recorded. */
#define POWER_FOLDER ".power"

enum { POWER_MOST_NODES = 128, POWER_MOST_NAMES = 128, POWER_MOST_MOMENTS = 1024 };

/* What a file holds, or where a symbolic link leads. */
typedef struct {
    batchrun_slice bytes;
    mode_t mode;
    uint64_t hash;
} power_content;

/* A node is a file, link or folder, whatever its name. Node 0 is none, and 1 the scratch folder. */
typedef struct {
    ino_t inode;
    mode_t type;
    const char *anchor; /* a hard link that keeps it in being, unless it is a folder */
} power_node;

/* Comes after the name of its folder. */
typedef struct {
    size_t folder;
    const char *path;
} power_name;

typedef struct {
    size_t named[POWER_MOST_NAMES];                  /* the node under each name */
    const power_content *contents[POWER_MOST_NODES]; /* NULL without a name, and for a folder */
    size_t returned;                                 /* how many commands have exited */
    size_t synced;                                   /* the node that is synced next, or 0 */
    const char *synced_path, *callers;               /* the callers are addresses */
} power_moment;

typedef struct {
    power_node nodes[POWER_MOST_NODES];
    power_name names[POWER_MOST_NAMES];
    power_moment *moments[POWER_MOST_MOMENTS]; /* the first is before the first command */
    size_t node_count, name_count, moment_count, sync_count;
    const char *said; /* by the last command, on standard error */
} power_record;

/* Runs batchrun with each list of arguments in turn. Each run must exit 0. Unless `kill_at` is 0,
 * the one that is about to make that sync is killed and started again. The syncs of paths that
 * match `counted` count, from 1. */
const power_record *power_record_run(const char *const *const *commands, size_t count,
                                     const char *counted, size_t kill_at);
