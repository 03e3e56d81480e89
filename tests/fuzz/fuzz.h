/* Fuzz targets. libfuzzer.c drives them for `make fuzz`, and seeded.c for `make test`.
 *
 * An input's first byte picks one of the target's variants, counted from '0'. Its second seeds the
 * other choices, such as where the text is cut. A target reports a finding as a test does. */
#pragma once

#include "base/buffer.h"
#include "support/files.h"
#include "support/random.h"

typedef struct {
    uint8_t variant;
    uint8_t seed;
    batchrun_slice text; /* followed by a NUL and by padding */
} fuzz_input;

typedef struct {
    const char *name;
    void (*run)(fuzz_input);
    const char *const *seeds; /* whole inputs; ends with NULL */
} fuzz_target;

extern const fuzz_target csv_target, json_target, fixed_target, xml_target, words_target,
    cron_target, references_target, spec_target, expression_target, runs_target, checkpoint_target;
/* Ends with NULL. */
extern const fuzz_target *const fuzz_targets[];

/* Runs one input, and empties the test's arena. */
void fuzz_run(const fuzz_target *target, batchrun_slice bytes);

#define FUZZ_VARIANT(input, array) (array)[(input).variant % COUNT_OF(array)]

/* Whether it is UTF-8 without a NUL. */
bool fuzz_is_text(batchrun_slice text);
/* Whether a PCRE2 pattern, in UTF mode, matches anywhere in such a text. */
bool fuzz_matches(const char *pattern, const char *text);
/* Moves the bytes to the test's arena, and adds a NUL. */
batchrun_slice fuzz_keep(buffer *bytes);
/* Each three bytes of `script` are an offset and the byte to put there, or else cut off the end. */
void fuzz_damage(buffer *bytes, batchrun_slice script);

/* Sets BATCHRUN_KERNEL to a kernel that the dice choose, or unsets it if they are NULL. Returns its
 * value. */
const char *fuzz_choose_kernel(random_source *dice);
