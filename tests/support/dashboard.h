/* `batchrun serve jobs.yaml` on a free port of 127.0.0.1, and requests to it. */
#pragma once

#include "support/process.h"

#include <jansson.h>

#define MARKUP "<script>document.title='taken'</script><img src=x>"

typedef struct {
    process *running;
    unsigned port;
} dashboard;

typedef struct {
    int status;
    const char *head, *body;
} dashboard_reply;

/* `options` are words for the shell. Standard error goes to serve.log. */
dashboard dashboard_start(launch how, const char *options);
/* `headers` are whole lines, Host among them. */
dashboard_reply dashboard_ask(dashboard site, const char *method, const char *target,
                              const char *headers);
dashboard_reply dashboard_get(dashboard site, const char *target);
/* The status must be 200. */
json_t *dashboard_json(dashboard site, const char *target);

/* Writes jobs.yaml and runs it, with MARKUP in every text that a user can give. Execution 1, of
 * "load", reads 4 records, skips 1, filters 1 and writes 2. Execution 2, of "broken", fails.
 * Execution 3, of "drain", leaves one dead item in the queue "mail", in which one more then waits.
 * "idle" has a schedule and never runs. */
void dashboard_make_history(void);
