/* What the http writer and the http tasklet share: where requests go, and how they are judged. */
#pragma once

#include "modules/http/client.h"

/* The start of a component's state. */
typedef struct {
    const char *url, *method;
    batchrun_pairs headers;
    batchrun_list expect;
    int64_t timeout;
    double rate; /* requests in a second at most; 0 for any number */
    int64_t next_request;
    http_client client;
    error failure; /* of the last request */
} endpoint;

/* clang-format off */
#define ENDPOINT_OPTIONS(method_help)                                                              \
    {"url", BATCHRUN_TEXT, offsetof(endpoint, url), .required = true,                              \
     .help = "Where requests go; starts with https:// or http://"},                                \
    {"method", BATCHRUN_TEXT, offsetof(endpoint, method), .help = (method_help)},                  \
    {"headers", BATCHRUN_PAIRS, offsetof(endpoint, headers), .secret = true,                       \
     .help = "Names and values; they go to no other host, and are never stored or shown"},         \
    {"expect", BATCHRUN_TEXTS, offsetof(endpoint, expect), .tuning = true,                         \
     .help = "The statuses that mean success, such as [200, 409] or 2xx; 2xx if not set"},         \
    {"timeout", BATCHRUN_DURATION, offsetof(endpoint, timeout), .fallback = "30s", .tuning = true, \
     .least = 1, .help = "How long a request may stall before it is dropped"}
/* clang-format on */

typedef struct {
    const http_body *body; /* or NULL */
    const char *type;      /* of the body, unless the user has given one */
    const char *key;       /* for Idempotency-Key, or NULL */
    /* Takes the body of the expected reply, in pieces; or is NULL. */
    bool (*take)(batchrun_context *, batchrun_slice);
} endpoint_message;

/* For check. */
bool endpoint_check(batchrun_context *context, const char *default_method);
/* Sends one request, no sooner than the rate allows. Fails unless the reply's status is expected.
 */
bool endpoint_try(batchrun_context *context, const endpoint_message *message);
/* After that has failed: as the host's try_again, and honouring Retry-After. */
bool endpoint_again(batchrun_context *context, batchrun_tries *tries);
/* A component's close. */
void endpoint_close(batchrun_context *context);
