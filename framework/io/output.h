/* How an output is begun and published. A regular file is written under a staging name beside it
 * and renamed at the end, so the last good one stays until then. A URL is staged in the work
 * folder and uploaded at the end. Anything else is written directly. */
#pragma once

#include "io/remote.h"
#include "io/tracked_file.h"

/* Opens the output for `file->wanted`, given that and `file->entry`. Sets its role and paths. */
bool output_begin(batchrun_file *file, arena *pool, const work_folder *folder,
                  batchrun_list protected, const remote_settings *remote, error *err);
/* Whether publishing a staged or withdrawn file would replace or remove something. */
bool output_exists(const batchrun_file *file, const remote_settings *remote, bool *exists,
                   error *err);
/* Gives a staged file the mode and, if allowed, the owner of the file that it will replace. */
bool output_inherit_mode(batchrun_file *file, error *err);
/* Renames or uploads a staged file or removes a withdrawn one, unless that has been done. Its
 * folder is left to be synced. */
bool output_publish(const batchrun_file *file, const work_folder *folder,
                    const remote_settings *remote, error *err);
/* For a staged file that was found as it should be: goes on in a copy of it, called `entry`. */
bool output_move(batchrun_file *file, arena *pool, const work_folder *folder, const char *entry,
                 error *err);
