/* Fills a struct from a mapping, as a table of options says. The keys of the file, of jobs, of
 * parameters and of steps are such tables, like the options of components. */
#pragma once

#include "spec/binder.h"

/* Two more types, for the job file's own keys. Each stores a `const node *`, or leaves NULL. */
#define OPTION_NODE ((batchrun_type)100)    /* any value but null, for the caller to read */
#define OPTION_LITERAL ((batchrun_type)101) /* a single value, in which ${ is ordinary text */

typedef struct {
    const char *what; /* for messages: "the lines reader" */
    const batchrun_option *options;
    bool (*ignores)(const char *key); /* keys that are not unknown, though not options; or NULL */
} option_table;

/* Stores every option that has a valid, known value, and the fallback of every other. `mapping` may
 * be YAML's null, which gives no options. Returns the digest of the options that shape the output.
 */
uint64_t options_bind(binder *bind, option_table table, const node *mapping, void *target);
