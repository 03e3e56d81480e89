/* Copies of work files in an object store, through which machines with no file system in common
 * pass them on. A copy has its file's name, which holds the token of the claim that made it. It is
 * trusted no more than the file: whoever fetches it compares it with the fingerprint. */
#pragma once

#include "io/remote.h"
#include "io/tracked_file.h"

/* All need a folder that has `objects`. */

/* Uploads the file, unless its copy is known to be whole. */
bool work_objects_send(const remote_settings *settings, const work_folder *folder,
                       batchrun_file *file, error *err);
/* Replaces the file by its copy. If there is none, it does nothing. */
bool work_objects_fetch(const remote_settings *settings, const work_folder *folder,
                        const batchrun_file *file, error *err);
bool work_objects_remove_all(const remote_settings *settings, const work_folder *folder,
                             error *err);
