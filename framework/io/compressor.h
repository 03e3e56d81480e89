/* Compresses an output whose name ends in .gz or .zst, in step with the checkpoints. */
#pragma once

#include "base/executor.h"
#include "io/compression.h"
#include "io/tracked_file.h"

/* What one holds, and what each of its threads adds. */
#define COMPRESSOR_MEMORY ((size_t)2 << 20)
#define COMPRESSOR_THREAD_MEMORY (ENCODING_MEMORY + ((size_t)260 << 10))

typedef struct {
    const executor *executor;
    unsigned threads;
} compressor_crew;

/* Sets `file->compressor` if `file->wanted` calls for one. `crew` is first read by an append. It,
 * `pool` and `folder` must outlive the file. */
void compressor_attach(batchrun_file *file, arena *pool, const work_folder *folder,
                       const compressor_crew *crew);

/* Each of the rest takes any file. Without a compressor, these two are the tracked file's own, and
 * the others do nothing. */
bool compressor_append(batchrun_file *file, const void *data, size_t size, error *err);
bool compressor_sync(batchrun_file *file, error *err);
/* What has been appended, and is not yet in the file. */
batchrun_slice compressor_pending(const batchrun_file *file);
/* Makes the file whole. Nothing more may be appended. */
bool compressor_finish(batchrun_file *file, error *err);
/* Once the finished file is synced: removes what was kept for a resume. */
void compressor_discard_tail(batchrun_file *file);
void compressor_close(batchrun_file *file);

/* Its part of a snapshot. */
void compressor_pack(const batchrun_file *file, buffer *out);
void compressor_unpack(batchrun_file *file, unpacker *in);
/* The name in the work folder of what a resume needs, or "". */
const char *compressor_entry(const batchrun_file *file);
/* The same for a file of this name, whether or not there is any. */
const char *compressor_entry_for(arena *pool, const char *entry);
/* After a comparison that found the file the same, and before it is cut back: gets back what was
 * pending at the snapshot, or clears `*same`. Unless `new_entry` is NULL, the file is about to get
 * that name, and what it has under its old one is only read. */
bool compressor_recover(batchrun_file *file, arena *pool, const char *new_entry, bool *same,
                        error *err);
