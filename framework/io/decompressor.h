/* A source that may be compressed, read as what it holds. */
#pragma once

#include "io/compression.h"
#include "io/source.h"

/* Returns `raw` itself if it is seekable and not compressed, and otherwise a stream, which `raw`
 * must outlive. NULL on failure. */
byte_source *decompressor_open(byte_source *raw, size_t largest_window, error *err);
/* The same for a source that is known to have frames of this format from `offset` on. */
byte_source *decompressor_open_at(byte_source *raw, uint64_t offset, frame_decoder decoder);
/* Whether such a stream has turned out to be compressed. If so it cannot jump, and `*raw_offset`
 * becomes how far it has come in its raw source. */
bool decompressor_is_active(const byte_source *source, uint64_t *raw_offset);
