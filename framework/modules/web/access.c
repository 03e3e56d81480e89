#include "modules/web/access.h"

#include "spec/scalar.h"

#include <arpa/inet.h>
#include <string.h>

enum { LONGEST_HOST = 255 };

typedef struct {
    char name[LONGEST_HOST + 1]; /* with its brackets, if it has any */
    int64_t port;                /* or -1 */
} authority;

static bool split(const char *text, authority *parts)
{
    const char *const end = strchrnul(*text == '[' ? strchrnul(text, ']') : text, ':');
    if (end == text || end - text > LONGEST_HOST)
        return false;
    *parts = (authority){.port = -1};
    memcpy(parts->name, text, (size_t)(end - text));
    return !*end || (scalar_parse_int(end + 1, &parts->port) && parts->port >= 0 &&
                     parts->port <= UINT16_MAX);
}

static bool to_address(authority parts, web_address *address)
{
    const uint16_t port = htons((uint16_t)parts.port);
    char *const last = parts.name + strlen(parts.name) - 1;
    if (*parts.name == '[' && *last == ']') {
        *last = '\0';
        *address = (web_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};
        return inet_pton(AF_INET6, parts.name + 1, &address->v6.sin6_addr) == 1;
    }
    *address = (web_address){.v4 = {.sin_family = AF_INET, .sin_port = port}};
    return inet_pton(AF_INET, strcasecmp(parts.name, "localhost") ? parts.name : "127.0.0.1",
                     &address->v4.sin_addr) == 1;
}

bool web_address_parse(const char *text, web_address *address)
{
    authority parts;
    return split(text, &parts) && parts.port >= 0 && to_address(parts, address);
}

const char *web_address_text(arena *pool, const web_address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET)
        return arena_format(pool, "%s:%u",
                            inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host),
                            ntohs(address->v4.sin_port));
    return arena_format(pool, "[%s]:%u",
                        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                        ntohs(address->v6.sin6_port));
}

bool web_address_is_loopback(const web_address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool web_host_is_allowed(const char *header, const char *names)
{
    authority parts;
    if (!header || !split(header, &parts))
        return false;
    if (to_address(parts, &(web_address){0}))
        return true;
    for (const char *name = names; name && *(name += strspn(name, ", "));) {
        const size_t size = strcspn(name, ", ");
        if (size == strlen(parts.name) && !strncasecmp(name, parts.name, size))
            return true;
        name += size;
    }
    return false;
}

bool web_token_matches(const char *token, const char *offered)
{
    if (!offered)
        return false;
    const size_t size = strlen(token);
    const size_t offered_size = strlen(offered);
    volatile size_t difference = size ^ offered_size;
    for (size_t i = 0; i < offered_size; i++)
        difference |= (unsigned char)(offered[i] ^ token[i % size]);
    return !difference;
}
