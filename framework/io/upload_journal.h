/* What is known of one upload in parts, kept in a file so that a later run can continue it.
 *
 * The file starts with the URL, the mark and the id, which are synced. Receipts follow as they
 * come. One that is lost or torn only means that its part is sent again. */
#pragma once

#include "base/arena.h"

#include <batchrun/plugin.h>

#define UPLOAD_MOST_PARTS 10000

/* Start with `upload_journal_load`. Its texts live in the arena. */
typedef struct {
    arena *pool;
    const char *path;
    batchrun_upload upload; /* its id is NULL if none was begun */
    const char **receipts;  /* for each part from the first, or NULL */
    size_t size;            /* of the file's valid start */
} upload_journal;

/* A file that is missing or has no whole start gives a journal with no id. */
bool upload_journal_load(upload_journal *journal, arena *pool, const char *path, error *err);
/* Replaces all that it holds by this upload, which has an id. */
bool upload_journal_begin(upload_journal *journal, batchrun_upload upload, error *err);
/* For one thread at a time. */
bool upload_journal_add(upload_journal *journal, unsigned part, const char *receipt, error *err);
bool upload_journal_remove(upload_journal *journal, error *err);
