/* What makes a PostgreSQL writer or tasklet exactly-once: its row in the table batchrun_positions,
 * which changes in the same transaction as its data. */
#pragma once

#include "base/buffer.h"
#include "components/database/staging.h"
#include "modules/postgres/components/session.h"

/* Start with zeros. */
typedef struct {
    bool claimed;         /* open has made the row this execution's */
    char committed[40];   /* the digest of the position that it knows of; empty if there is none */
    char prepared[40];    /* that of the position in the open transaction */
    uint64_t transaction; /* the last in which it took its lock */
} position;

/* These enter and leave the session themselves. */

/* For open: retains the session, and makes the row this execution's if it is as recall left it. */
bool position_open(batchrun_context *context, const server_options *options, position *self);
/* For close: undoes what is not committed, removes a row that never got a position, and releases
 * the session. */
void position_close(batchrun_context *context, const server_options *options, position *self);
/* As the component's functions of these names. `staging` is a table to drop too, or NULL. */
bool position_prepare(batchrun_context *context, const server_options *options, position *self,
                      batchrun_slice bytes);
bool position_commit(batchrun_context *context, const server_options *options, position *self);
bool position_recall(batchrun_context *context, const server_options *options, position *self);
bool position_forget(batchrun_context *context, const server_options *options, position *self,
                     const char *staging);

/* The rest are for a session that has been entered. */

/* Before any change: session_begin, and a check that the row is still this execution's. */
bool position_begin(session *server, position *self);

/* In an open transaction. */
bool position_get_phase(session *server, staging_phase *phase);
bool position_set_phase(session *server, staging_phase phase);

/* Waits until no other transaction has called this with the same name. */
bool position_lock_name(session *server, const char *name);
