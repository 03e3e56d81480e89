/* The commit protocol of a step.
 *
 * A snapshot is taken in memory, between chunks or calls. Committing it first syncs the files that
 * it names and then stores it, so the repository may lag the data but never leads it: a resume cuts
 * the files back to what it says. Only then are released files deleted and records acknowledged.
 * The step may run on meanwhile, because its files only grow.
 *
 * A step ends with a snapshot that says its outputs are whole. That is the intent to publish; after
 * it, a resume only renames what has not been renamed. The step is COMPLETED when the new names are
 * durable.
 *
 * A writer with transactions commits the snapshot itself along with its rows, after the files are
 * synced and before the repository has it. So a resume can ask the database where its rows end, and
 * gets the counters, rejects and input position that go with them. Such a step waits for the
 * database, but not for the repository.
 *
 * Once bytes have gone to an output that is not a regular file no more snapshots are taken, so a
 * resume writes that output from its start. */
#pragma once

#include "engine/step.h"

/* Lets the execution's work folder confirm its claim, if that can be lost while it lives. */
void commit_fence(execution *run);

/* All of these are for one thread at a time. */

/* Makes this the latest snapshot, and the last committed. */
void commit_start_from(step *self, const checkpoint *saved);
/* Goes back to the last committed snapshot, when the open transactions hold more than the latest.
 */
void commit_fall_back(step *self);
/* Replaces the latest snapshot. Nothing may be writing meanwhile. */
bool commit_take_snapshot(step *self, error *err);
/* Whether it is time for a commit, and the last has ended. */
bool commit_is_due(const step *self);
/* Commits the latest snapshot: in the background, unless the step wants one after every chunk. A
 * failure there is reported by the next call of this or of those below. */
bool commit_soon(step *self, error *err);
/* Waits for the commit in the background, if there is one. */
bool commit_await(step *self, error *err);
/* Commits the latest snapshot, with the step's status. */
bool commit_now(step *self, error *err);
/* Takes the last snapshot, commits it and publishes the outputs. */
bool commit_finish(step *self, error *err);
/* Publishes, and records as COMPLETED, a step whose last snapshot has been committed. */
bool commit_publication(step *self, error *err);
void commit_free(step *self);
