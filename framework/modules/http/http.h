/* All that speaks HTTP. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_source http_source;
extern const batchrun_source https_source;

/* For the initializer of a registry. */
#define HTTP_SOURCES &http_source, &https_source
