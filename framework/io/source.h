/* A source of bytes: a file that can be read anywhere, or a stream that is read in order. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct byte_source byte_source;

typedef struct {
    size_t size;
    bool ended; /* no byte follows these */
} source_bytes;

/* What can be known of a source's content without reading it. */
typedef struct {
    uint64_t value; /* changes when the content does; 0 if nothing can be known */
    bool settled;   /* false if so recent a change could be followed by one that does not show */
} source_version;

typedef struct {
    bool (*read)(byte_source *, char *data, size_t size, uint64_t offset, source_bytes *, error *);
    source_version (*version)(byte_source *);
    void (*close)(byte_source *);
} source_operations;

struct byte_source {
    const source_operations *operations;
    const char *name; /* for messages */
    bool seekable;
    bool fleeting; /* opening it again would not give its bytes again */
    uint64_t size; /* of a seekable source, when it was opened; of a stream, if known, else 0 */
    bool jumps;    /* a stream that can be read from any offset, though still by one thread */
};

/* Opens a file, a pipe or a device; "-" is standard input. `path` must outlive the source. If
 * `spool_folder` is not NULL, a fleeting source keeps a nameless copy there of what it gives until
 * it is first read from offset 0 again, or `source_file_forget` is called. NULL on failure. */
byte_source *source_open_file(const char *path, const char *spool_folder, error *err);
void source_file_forget(byte_source *source);
/* Of a regular file that is read from the offset `start`. */
source_version source_version_of(const struct stat *found, uint64_t start);

/* A seekable source gives all the bytes asked for that it has, to any number of threads. A stream
 * is read at the offset where the last read ended, or at 0 if it has kept a copy. It gives what
 * arrives within a tenth of a second, which may be nothing. */
static inline bool source_read(byte_source *source, char *data, size_t size, uint64_t offset,
                               source_bytes *got, error *err)
{
    return source->operations->read(source, data, size, offset, got, err);
}

/* The first call may give the version as it was on opening, when `size` was found. */
static inline source_version source_current_version(byte_source *source)
{
    return source->operations->version(source);
}

static inline void source_close(byte_source *source)
{
    if (source)
        source->operations->close(source);
}
