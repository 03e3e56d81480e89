#include "library/registry.h"

const batchrun_component *const registry_components[] = {REGISTRY_COMPONENTS};
const batchrun_source *const registry_sources[] = {HTTP_SOURCES, NULL};
