/* The files of `batchrun init --plugin NAME`. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

/* The folder that holds the headers, inside the plugin's. */
#define INIT_PLUGIN_HEADERS "batchrun"

/* Their paths and texts, in the arena. False if no plugin can have this name. */
bool init_plugin_files(arena *pool, const char *name, batchrun_pairs *files, error *err);
