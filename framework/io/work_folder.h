/* The folder in which one instance keeps its work files. Only it is ever listed or emptied.
 *
 * A staged output must lie beside the file that it will replace, so the folder holds a symbolic
 * link to it. The link is made first. Whatever an instance leaves behind, even after its last
 * checkpoint, can therefore be found from here. Links are not synced, so a power cut may keep a
 * staged file and lose its link. The resume stages it again, and the new link leads to the folder
 * in which the stray one lies. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

typedef struct {
    const char *path;   /* made when first needed */
    const char *id;     /* the instance's */
    int64_t token;      /* the execution's */
    const char *spared; /* a sweep keeps the names that start so; or NULL */
    /* If an execution can be replaced while it lives: fails once it has been. Otherwise NULL. */
    bool (*confirm)(const void *argument, error *err);
    const void *confirm_argument;
    const char *objects; /* the URL of its twin in a store, as in work_objects.h; or NULL */
    bool resumed;        /* an earlier execution may have left strays */
} work_folder;

/* If `workdir` is a URL, the folder itself is made in `local`. */
work_folder work_folder_at(arena *pool, const char *workdir, const char *local, const char *id,
                           int64_t token);
bool work_folder_make(const work_folder *folder, error *err);
/* Fails if the execution has been replaced. */
bool work_folder_confirm(const work_folder *folder, error *err);
/* The hidden name beside `target` under which this instance stages it. A URL is staged in the
 * folder itself. */
const char *work_folder_staging_path(arena *pool, const work_folder *folder, const char *target,
                                     const char *entry);
/* Removes each entry whose name is not among `kept`, and with a link its staged file. The folder
 * itself goes too if nothing is to be kept, durably, and so do the strays. */
bool work_folder_sweep(const work_folder *folder, batchrun_list kept, error *err);
