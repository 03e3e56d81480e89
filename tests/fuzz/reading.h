/* Runs a reader of bytes, and perhaps a processor after it, on a text in memory. */
#pragma once

#include "fuzz/fuzz.h"

#include <jansson.h>

/* How jansson is to read what is compared with a reading's records. */
#define READING_JSON (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

typedef struct {
    const batchrun_component *component;
    const char *options; /* a YAML mapping */
} reading_part;

typedef struct {
    reading_part reader, processor;
    /* If not NULL, they choose the kernel, the sizes of reads and chunks, and the chunks after
     * which the reader starts again from its checkpoint. */
    random_source *dice;
    batchrun_slice damage; /* a script for `fuzz_damage`, for one of those checkpoints */
} reading_setup;

typedef struct {
    batchrun_slice records; /* a JSON array of objects, one to a line */
    size_t rejected;
    uint64_t rejects;  /* a hash of their places and reasons */
    const char *error; /* NULL if there was none */
    bool refused;      /* the error came from a check */
} reading;

reading reading_of(reading_setup setup, batchrun_slice text);
/* Reads the input whole and in pieces, which must make no difference. */
reading reading_however_cut(reading_part reader, fuzz_input given);
/* Fails unless the reading has these records and so many bad ones. Releases `expected`. */
void reading_expect(reading found, json_t *expected, size_t rejected);
