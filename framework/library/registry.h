/* The built-in components and sources:  const component_registry known = {REGISTRY_BUILT_IN}; */
#pragma once

#include "base/memory.h"
#include "components/components.h"
#include "modules/http/http.h"
#include "modules/postgres/components/components.h"
#include "modules/postgres/repository.h"
#include "spec/spec.h"

#include "ranges/ranges.h"
#include "wordsort/wordsort.h"

#define REGISTRY_COMPONENTS                                                                        \
    FRAMEWORK_COMPONENTS, HTTP_COMPONENTS, POSTGRES_COMPONENTS, RANGES_COMPONENTS,                 \
        WORDSORT_COMPONENTS
#define REGISTRY_COUNT COUNT_OF(((const batchrun_component *const[]){REGISTRY_COMPONENTS}))
#define REGISTRY_BUILT_IN                                                                          \
    .items = registry_components, .count = REGISTRY_COUNT, .sources = registry_sources,            \
    .server = &postgres_state

extern const batchrun_component *const registry_components[];
extern const batchrun_source *const registry_sources[];
