/* The shared objects that a job file names under `plugins`. */
#pragma once

#include "spec/node.h"
#include "spec/spec.h"

/* Loads each absolute path, for as long as the process lasts, and returns a registry with what
 * `known` has and what they add. `declared` is the node that named them. NULL if one is at fault.
 */
const component_registry *plugins_load(arena *pool, const component_registry *known,
                                       batchrun_list paths, const node *declared,
                                       diagnostics *found);
/* The same for descriptors that are part of the program that embeds the library. */
const component_registry *plugins_add_own(arena *pool, const component_registry *known,
                                          const batchrun_plugin *own, diagnostics *found);
/* The plugin that a component came from, or NULL. */
const plugin_file *plugins_find(const component_registry *registry,
                                const batchrun_component *component);
/* Adds to a digest the versions of the SQL functions that a text names. */
uint64_t plugins_digest_functions(const component_registry *registry, const char *sql,
                                  uint64_t digest);
/* Copies a struct that a plugin has made into a whole one of today's, with zeros for what the
 * plugin's header did not have. `plugin` may be NULL, for a built-in component. */
void plugins_adopt(const plugin_file *plugin, batchrun_stamp stamp, void *whole, const void *given);
