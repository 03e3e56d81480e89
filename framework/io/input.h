/* The files that a reader reads one after another, and a position in them that can be stored.
 *
 * A position carries hashes of all that lies before it, so going back to one proves that those
 * bytes are the same. Files whose times and sizes show that they are untouched are not read again.
 */
#pragma once

#include "base/arena.h"
#include "io/fingerprint.h"
#include "io/preload.h"
#include "io/remote_source.h"

typedef struct {
    uint64_t files;    /* how many have been read to their end */
    uint64_t contents; /* the sum of a hash of the name and bytes of each */
    uint64_t versions; /* the same for their versions; 0 if one could not be trusted */
    uint64_t bytes;    /* their sizes together, as stored */
    /* In the next file: */
    fingerprint_mark read;
    uint64_t line_feeds;
    char line_end;    /* the byte that they count */
    uint64_t version; /* 0 if it cannot be trusted */
    /* How far its compressed bytes have been read; 0 if it is not compressed. */
    uint64_t compressed;
} input_position;

typedef struct {
    batchrun_input request;
    batchrun_list protected;  /* files that must not be opened */
    const char *spool_folder; /* for the copy of a pipe that is being checked */
    const atomic_int *stop;
    size_t largest_window; /* of zstd */
    remote_settings remote;
    const input_position *end; /* at which to stop, as an earlier reading found it; or NULL */
} input_settings;

/* Start with {.settings = ...}. The other fields are for reading. */
typedef struct {
    input_settings settings;
    arena pool;
    batchrun_list files;
    uint64_t total_bytes; /* 0 if not known */
    input_position position;
    byte_source *source; /* of the open file, as UTF-8; or NULL */
    byte_source **raw;   /* for each file; a pipe stays open until it has been read for good */
    byte_source *plain;  /* of the open file, decompressed; it may be either of those two */
    size_t open_index;
    char line_end; /* of the open file; its reader may change it before anything is consumed */
    source_version opened;
    fingerprint print;
    remote_pool connections;
    preloader *ahead;
    bool borrowed;
} input;

typedef enum { INPUT_SAME, INPUT_CHANGED, INPUT_MISSING } input_verdict;

/* For a splitter alone: one open source, whose position is never stored and so has no hashes. It
 * needs no `input_close`. */
static inline input input_borrow(byte_source *source)
{
    return (input){.source = source, .line_end = '\n', .borrowed = true};
}

/* The bytes, as stored, that lie before a position. */
static inline uint64_t input_bytes_before(const input_position *position)
{
    return position->bytes + (position->compressed ?: position->read.size);
}

/* False only if each path names a file that is not in zstd. */
bool input_may_need_window(const input *in);
/* Finds the files, if that has not been done. */
bool input_list(input *in, error *err);
/* Goes to a stored position, if all before it is as it was and, with `whole`, nothing follows it.
 * Then either `input_keep` or `input_rewind` must be called. */
bool input_seek(input *in, const input_position *stored, bool whole, input_verdict *verdict,
                error *err);
void input_keep(input *in);
/* Goes back to the start. The files will be listed again, unless one of them is an open pipe. */
void input_rewind(input *in);

bool input_ended(const input *in);
/* The offset at which to stop in the open file; UINT64_MAX if it is read whole. */
uint64_t input_stop_offset(const input *in);
/* Once it has ended: fails if it has an `end`, and what came before that is not as it was. */
bool input_check_end(const input *in, error *err);
/* Says that the input is not the one for which partitions were planned, and returns false. */
bool input_fail_changed(error *err);
/* For the ends of two inputs: makes `sum` that of one input with the files of both. */
void input_position_add(input_position *sum, const input_position *more);

/* Opens the file that the position is in, if it is not open. */
bool input_open_file(input *in, error *err);
/* Moves the position past the open file's next bytes. */
void input_consume(input *in, batchrun_slice bytes, uint64_t line_feeds);
/* Moves the position from the open file's end to the next file. Fails if the file was rewritten
 * while it was being read. It stays open until the next is opened. */
bool input_end_file(input *in, error *err);
void input_close(input *in);

void input_pack_position(buffer *out, const input_position *position);
input_position input_unpack_position(unpacker *in);
