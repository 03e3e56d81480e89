/* Where the server listens, and whom it answers. */
#pragma once

#include "base/arena.h"

#include <netinet/in.h>

#define WEB_SHORTEST_TOKEN 16

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} web_address;

/* Takes 127.0.0.1:8080, [::1]:8080 or localhost:8080. No name is looked up. */
bool web_address_parse(const char *text, web_address *address);
const char *web_address_text(arena *pool, const web_address *address);
bool web_address_is_loopback(const web_address *address);

/* Whether a Host header is localhost, an IP address, or one of the `names`, which commas separate.
 * Either may be NULL. Any other name could be one that a foreign site has pointed at this machine,
 * so as to read its answers through a visitor's browser. */
bool web_host_is_allowed(const char *header, const char *names);
/* The time taken depends only on the length of `offered`, which may be NULL. */
bool web_token_matches(const char *token, const char *offered);
