/* Tells the listener how a step is getting on. Secrets are hidden on the way. */
#pragma once

#include "engine/step.h"

void progress_begin(step *self);
void progress_move(step *self, uint64_t bytes_done, uint64_t bytes_total);
void progress_end(const step *self);
/* In turn, once the worker's chunk is kept: tells of its bad records, and then of the chunk. */
void progress_chunk(const worker *self);
void progress_retry(const step *self, error *cause, int64_t failures);
/* `about` names a step; it is NULL or empty for the whole job. */
void progress_notice(const execution *run, const char *about, const char *format, ...)
    PRINTF_LIKE(3, 4);
void progress_alarm(const execution *run, error *err);

const char *progress_hidden(const execution *run, arena *pool, const char *text);
void progress_hide_secrets(const execution *run, error *err);
