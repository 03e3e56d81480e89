/* What makes a SQLite writer or tasklet exactly-once: its row in the table batchrun_positions,
 * which changes in the same transaction as its data. */
#pragma once

#include "components/database/staging.h"
#include "components/sqlite/connection.h"

/* The four functions of a component whose state starts with database_options. */
bool positions_prepare(batchrun_context *context, batchrun_slice position);
bool positions_commit(batchrun_context *context);
bool positions_recall(batchrun_context *context);
bool positions_forget(batchrun_context *context);

/* Of the connection's caller, in an open transaction. */
bool positions_get_phase(connection *link, staging_phase *phase);
bool positions_set_phase(connection *link, staging_phase phase);
