/* What makes a PostgreSQL writer or tasklet exactly-once: its row in the table batchrun_positions,
 * which changes in the same transaction as its data. */
#pragma once

#include "base/buffer.h"
#include "modules/postgres/components/session.h"

/* Start with zeros. */
typedef struct {
    bool claimed;         /* open has made the row this execution's */
    char committed[40];   /* the digest of the position that it knows of; empty if there is none */
    char prepared[40];    /* that of the position in the open transaction */
    uint64_t transaction; /* the last in which it took its lock */
} position;

/* For open: makes the row this execution's, if it is as recall left it. */
bool position_claim(session *server, position *self);
/* For close: undoes what is not committed, and removes a row that never got a position. */
void position_give_up(session *server, position *self);
/* Before any change: session_begin, and a check that the row is still this execution's. */
bool position_begin(session *server, position *self);

/* As the component's functions of these names. `staging` is a table to drop too, or NULL. */
bool position_prepare(session *server, position *self, batchrun_slice bytes);
bool position_commit(session *server, position *self);
bool position_recall(session *server, position *self);
bool position_forget(session *server, position *self, const char *staging);

typedef enum { STAGING_NOT_BEGUN, STAGING_BEGUN, STAGING_SWAPPED } staging_phase;

/* In an open transaction. */
bool position_get_phase(session *server, staging_phase *phase);
bool position_set_phase(session *server, staging_phase phase);

/* Waits until no other transaction has called this with the same name. */
bool position_lock_name(session *server, const char *name);
