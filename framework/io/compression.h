/* gzip and zstd, behind one interface for each direction. Both formats are a series of frames (gzip
 * calls them members) that stand alone and carry a checksum. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } compression;

/* So many bytes tell the formats apart. */
#define COMPRESSION_MAGIC_SIZE 4
/* What decoding holds besides a zstd window, and what encoding a frame of 256 KiB does. */
#define DECODING_MEMORY ((size_t)640 << 10)
#define ENCODING_MEMORY ((size_t)1600 << 10)

compression compression_of_content(batchrun_slice start);
/* By the ending .gz or .zst. */
compression compression_of_name(const char *path);
/* Fails if the name promises a format that would be taken for plain bytes, such as .xz. */
bool compression_check_name(const char *path, error *err);
const char *compression_name(compression format);

/* Each pointer and size moves on as bytes are used. */
typedef struct {
    char *from, *to;
    size_t from_size, to_size;
} coding_space;

/* Start with the first two fields. */
typedef struct {
    compression format;
    size_t largest_window; /* a zstd frame that needs more is refused */
    bool inside;           /* a frame has begun and not ended */
    void *state;
} frame_decoder;

/* Decodes until either side of `space` runs out or a frame ends. Zeros between frames are passed
 * over. The error names no file. */
bool frame_decode(frame_decoder *self, coding_space *space, error *err);
void frame_decoder_free(frame_decoder *self);

/* Start with the format. */
typedef struct {
    compression format;
    void *state;
} frame_encoder;

/* Replaces `frame` by one that depends on these bytes alone. */
bool frame_encode(frame_encoder *self, char *data, size_t size, buffer *frame, error *err);
void frame_encoder_free(frame_encoder *self);
