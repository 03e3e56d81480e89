/* What the writers of both kinds of database share for mode replace. */
#pragma once

/* Starts the name of a table that takes the rows until the step ends. */
#define STAGING_PREFIX "batchrun_staging_"

/* It is stored beside a writer's position. */
typedef enum { STAGING_NOT_BEGUN, STAGING_BEGUN, STAGING_SWAPPED } staging_phase;
