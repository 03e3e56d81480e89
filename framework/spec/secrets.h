/* Keeps the values of secret parameters out of what is shown or stored. */
#pragma once

#include "spec/spec.h"

#define SECRET_MASK "***"

/* `text` with SECRET_MASK in place of each secret: as it is, with JSON's escapes, percent-encoded,
 * or cut short at the end of the text or before "...". Each line of a secret counts as one too, if
 * it has more than punctuation. May return `text` itself, which may be NULL. */
const char *secrets_hide(arena *pool, const job_spec *job, param_values values, const char *text);
/* The same for messages and hints. */
void secrets_hide_in_error(const job_spec *job, param_values values, error *err);
void secrets_hide_in_diagnostics(const job_spec *job, param_values values, diagnostics *found);
