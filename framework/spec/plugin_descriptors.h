/* A plugin's descriptors, copied into whole ones of today's size and checked. */
#pragma once

#include "spec/spec.h"

#define PLUGIN_NEWER_HINT "update batchrun, or build the plugin with this release's headers"

typedef struct {
    arena *pool;
    const plugin_file *plugin;
    source_place place; /* where the job file names it */
    diagnostics *found;
} plugin_review;

/* Reports a fault of the plugin, and returns false. */
bool plugin_refuse(const plugin_review *review, const char *hint, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Each returns a copy in the arena, or NULL once it has reported why not. */

/* Of a struct that starts with its size, which must be from `least` to `current`. */
void *plugin_take(const plugin_review *review, const char *what, const void *given, size_t least,
                  size_t current);
const batchrun_component *plugin_take_component(const plugin_review *review,
                                                const batchrun_component *given);
const batchrun_source *plugin_take_source(const plugin_review *review,
                                          const batchrun_source *given);
const batchrun_function *plugin_take_function(const plugin_review *review,
                                              const batchrun_function *given);
