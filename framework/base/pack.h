/* The encoding of checkpoints: a number is eight bytes, lowest first; bytes follow their count. */
#pragma once

#include "base/buffer.h"

void pack_number(buffer *out, uint64_t number);
void pack_bytes(buffer *out, batchrun_slice bytes);
void pack_text(buffer *out, const char *text);

/* Reading past the end gives zeros and empty values and sets `damaged`, so one check at the end is
 * enough. What is returned points into the packed bytes. */
typedef struct {
    batchrun_slice rest;
    bool damaged;
} unpacker;

uint64_t unpack_number(unpacker *in);
/* A number of items that follow, each of at least one number. */
size_t unpack_count(unpacker *in);
batchrun_slice unpack_bytes(unpacker *in);
const char *unpack_text(unpacker *in);
