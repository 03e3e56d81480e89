/* The host's functions by which a component says, in check or open, what it is and what it needs.
 * plugin.h describes each. */
#pragma once

#include "spec/spec.h"

void declare_memory(batchrun_context *context, size_t shared, size_t per_worker);
void declare_library(batchrun_context *context, size_t size);
bool declare_input(batchrun_context *context, const batchrun_input *request);
void *declare_allocation(batchrun_context *context, size_t size);
void *declare_shared(batchrun_context *context, const char *key, size_t size);
bool declare_parameter(batchrun_context *context, const char *name, batchrun_value *value);
void declare_schema(batchrun_context *context, const batchrun_schema *schema);
void declare_wanted_field(batchrun_context *context, const char *name);
batchrun_list declared_wanted_fields(batchrun_context *context);
void declare_traits(batchrun_context *context, unsigned traits);
void declare_chunk_size(batchrun_context *context, size_t size);

/* The text must lie in an arena, so that it has padding. */
batchrun_value parameter_value(const param_spec *param, const char *text);
