/* The components that speak to PostgreSQL. */
#pragma once

#include <batchrun/plugin.h>

extern const batchrun_component postgres_reader;
extern const batchrun_component postgres_writer;
extern const batchrun_component sql_tasklet; /* serves SQLite too */

/* For the initializer of a registry. */
#define POSTGRES_COMPONENTS &postgres_reader, &postgres_writer, &sql_tasklet
