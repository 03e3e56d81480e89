/* One typed value, from the text of an option or of a parameter. */
#pragma once

#include "spec/diagnostics.h"

#include <batchrun/plugin.h>

typedef struct {
    const char *what;   /* starts each message: "memory" */
    source_place place; /* of the text */
    const char *folder; /* where a relative path starts */
    bool secret;        /* no message may quote the text */
    bool pattern;       /* a path is a pattern, so the folder put before it is escaped */
} value_origin;

/* Reports `WHAT: "TEXT" COMPLAINT`, and returns NULL. */
const char *value_refuse(value_origin origin, const char *text, const char *complaint,
                         const char *hint, diagnostics *found);
/* Checks `text` against the option's type, least and choices, and returns its one spelling, which
 * may be `text` itself; NULL after a diagnostic. Stores it in `field`, as plugin.h says, unless
 * that is NULL. For an int, size or duration, `choices` are words that stand for zero. */
const char *value_parse(arena *pool, const batchrun_option *option, const char *text,
                        value_origin origin, void *field, diagnostics *found);
