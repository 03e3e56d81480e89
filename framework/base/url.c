#include "base/url.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/slice.h"

#include <ctype.h>
#include <fnmatch.h>

#define BLANKS " \t\r\n"

static const char *const secret_names[] = {
    "*signature",     "*token",       "*key",   "*keyid",  "*secret", "*password", "*passwd",
    "*credential",    "*credentials", "*auth",  "*hmac",   "*jwt",    "x-amz-*",   "x-goog-*",
    "authorization",  "key-pair-id",  "policy", "expires", "sig",     "s[et]",     "sk[et]",
    "googleaccessid", "pwd",          "pass",   "md5",
};

/* Each part ends where the next starts. */
typedef struct {
    const char *scheme, *user, *host, *path, *query; /* `user` has its @, and `query` its ? */
} url_parts;

size_t url_scheme_size(const char *text)
{
    size_t size = 0;
    while (isalpha((unsigned char)text[size]) ||
           (size && (isdigit((unsigned char)text[size]) || text[size] == '+' || text[size] == '-')))
        size++;
    return strncmp(text + size, "://", 3) == 0 ? size : 0;
}

/* A password with a bare / or ? makes the URL wrong, but must not show in the complaint. */
static const char *find_host(const char *authority)
{
    const size_t size = strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', size);
    const char *const colon = memchr(authority, ':', size);
    if (!at && colon && *authority != '[' &&
        colon + 1 + strspn(colon + 1, "0123456789") < authority + size)
        at = strrchr(authority, '@');
    return at ? at + 1 : authority;
}

static url_parts split(const char *url)
{
    url_parts parts = {.scheme = url, .user = url + url_scheme_size(url) + strlen("://")};
    parts.host = find_host(parts.user);
    parts.path = parts.host + strcspn(parts.host, "/?#");
    parts.query = strchrnul(parts.path, '?');
    return parts;
}

static batchrun_slice between(const char *start, const char *end)
{
    return (batchrun_slice){start, (size_t)(end - start)};
}

static bool is_secret(arena *pool, batchrun_slice name)
{
    const char *const text = arena_copy(pool, name.data, name.size);
    for (size_t i = 0; i < COUNT_OF(secret_names); i++)
        if (fnmatch(secret_names[i], text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* `pair` is at the ? or & before it. */
static batchrun_slice name_of(const char *pair)
{
    return (batchrun_slice){pair + 1, strcspn(pair + 1, "=&")};
}

static const char *next_pair(const char *pair)
{
    return strchrnul(pair + 1, '&');
}

static batchrun_slice value_in(const char *query, batchrun_slice name)
{
    for (const char *pair = query; *pair; pair = next_pair(pair))
        if (slice_equal(name_of(pair), name) && pair[1 + name.size] == '=')
            return between(pair + name.size + 2, next_pair(pair));
    return slice_of(URL_MASK);
}

static void add(buffer *out, batchrun_slice text)
{
    buffer_add(out, text.data, text.size);
}

/* The URL with this user, and with each secret value as `query` has it, or else masked. */
static const char *with_secrets(arena *pool, url_parts url, batchrun_slice user, const char *query)
{
    buffer out = {0};
    add(&out, between(url.scheme, url.user));
    if (url.user != url.host)
        add(&out, user);
    add(&out, between(url.host, url.query));
    for (const char *pair = url.query; *pair; pair = next_pair(pair)) {
        const batchrun_slice name = name_of(pair);
        const bool replaced = pair[1 + name.size] == '=' && is_secret(pool, name);
        add(&out, between(pair, replaced ? pair + name.size + 2 : next_pair(pair)));
        if (replaced)
            add(&out, value_in(query, name));
    }
    return buffer_keep(&out, pool);
}

/* Moves `*cursor` past one key=value pair of a connection string. False if none stands there. */
static bool next_setting(const char **cursor, batchrun_slice *name, batchrun_slice *value)
{
    const char *at = *cursor + strspn(*cursor, BLANKS);
    *name = (batchrun_slice){at, strspn(at, "abcdefghijklmnopqrstuvwxyz_")};
    at += name->size + strspn(at + name->size, BLANKS);
    if (!name->size || *at != '=')
        return false;
    const char *const start = at + 1 + strspn(at + 1, BLANKS);
    const bool quoted = *start == '\'';
    for (at = start + quoted; *at && !strchr(quoted ? "'" : BLANKS, *at); at++)
        at += *at == '\\' && at[1];
    *cursor = at + (quoted && *at);
    *value = between(start, *cursor);
    return true;
}

static bool is_among(batchrun_slice name, const char *const *names)
{
    for (; *names; names++)
        if (slice_equal(name, (batchrun_slice){*names, strlen(*names)}))
            return true;
    return false;
}

static bool is_connection_string(const char *text)
{
    static const char *const telling[] = {"host", "hostaddr", "dbname", "service", NULL};
    for (batchrun_slice name, value; next_setting(&text, &name, &value);)
        if (is_among(name, telling))
            return true;
    return false;
}

static const char *without_passwords(arena *pool, const char *text)
{
    static const char *const hidden[] = {"password", "sslpassword", NULL};
    const char *shown = "", *rest = text;
    for (batchrun_slice name, value; next_setting(&text, &name, &value);)
        if (is_among(name, hidden)) {
            shown = arena_format(pool, "%s%.*s" URL_MASK, shown, (int)(value.data - rest), rest);
            rest = text;
        }
    return arena_format(pool, "%s%s", shown, rest);
}

bool url_is_postgres(const char *text)
{
    return strncmp(text, "postgresql://", strlen("postgresql://")) == 0 ||
           strncmp(text, "postgres://", strlen("postgres://")) == 0 || is_connection_string(text);
}

const char *url_shown(arena *pool, const char *text)
{
    if (text && is_connection_string(text))
        return without_passwords(pool, text);
    if (!text || !url_is(text))
        return text;
    return with_secrets(pool, split(text), (batchrun_slice){URL_MASK "@", strlen(URL_MASK "@")},
                        "");
}

const char *url_restored(arena *pool, const char *shown, const char *donor)
{
    if (shown && donor && is_connection_string(donor))
        return strcmp(without_passwords(pool, donor), shown) == 0 ? donor : shown;
    if (!shown || !donor || !url_is(shown) || !url_is(donor))
        return shown;
    const url_parts url = split(shown);
    const url_parts given = split(donor);
    if (!slice_equal(between(url.scheme, url.user), between(given.scheme, given.user)) ||
        !slice_equal(between(url.host, url.path), between(given.host, given.path)))
        return shown;
    return with_secrets(pool, url, between(given.user, given.host), given.query);
}
