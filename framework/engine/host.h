/* What the engine does for components. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_host engine_host;
