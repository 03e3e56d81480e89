/* The job repository and the queues on PostgreSQL, in the schema `batchrun`. */
#pragma once

#include "repository/repository.h"

/* How long a run that has fallen silent keeps its work. */
#define POSTGRES_LEASE_VARIABLE "BATCHRUN_LEASE"

extern const state_server postgres_state;
