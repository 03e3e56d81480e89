/* All that speaks HTTP. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_source http_source;
extern const batchrun_source https_source;
extern const batchrun_source s3_source;

extern const batchrun_component http_writer;
extern const batchrun_component http_tasklet;

/* For the initializer of a registry. */
#define HTTP_SOURCES &http_source, &https_source, &s3_source
#define HTTP_COMPONENTS &http_writer, &http_tasklet
