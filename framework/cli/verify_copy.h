/* The files in the scratch folder of `batchrun verify`. */
#pragma once

#include "cli/verify_redirect.h"

/* Copies into the mirror what a canonical path or pattern names, if anything, with a database's
 * journal. Each file is copied once, so one that the job removes stays away. A folder is made
 * empty, unless `deep`. */
bool verify_copy(const verify_redirection *to, const char *pattern, bool deep, error *err);
/* The files at any depth in a folder, in byte order, each as a path that starts with a slash. */
batchrun_list verify_list_files(arena *pool, const char *folder);
/* Removes a folder and all that is in it, as far as it can. */
void verify_remove(const char *folder);
