/* Publishes a staged output whose target is a URL. */
#pragma once

#include "io/remote.h"
#include "io/tracked_file.h"

/* Fails unless the URL's source takes outputs. */
bool upload_check(const remote_settings *settings, const char *url, error *err);
/* Replaces the object, or finds that this has been done. It goes on where an earlier call ended. */
bool upload_publish(const remote_settings *settings, const work_folder *folder,
                    const batchrun_file *file, error *err);
/* Aborts the folder's unfinished uploads, except those of the `kept` entries. Each is forgotten
 * even if it cannot be aborted; then the last such failure is returned. */
bool upload_abort_others(const remote_settings *settings, const work_folder *folder,
                         batchrun_list kept, error *err);
