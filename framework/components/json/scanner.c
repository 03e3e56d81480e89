#include "components/json/scanner.h"

#include "base/memory.h"

#include <stdlib.h>

#define ROOM_SIZE (16 * KIB)
#define FEW_KEYS 24 /* are compared in pairs; more are sorted */

static char *reserve(json_scanner *scanner, size_t size)
{
    if (!scanner->room || size > scanner->room_size) {
        scanner->room_size = size + ROOM_SIZE;
        scanner->room = arena_array(&scanner->pool, scanner->room_size + BATCHRUN_PADDING, 1);
    }
    return scanner->room;
}

static batchrun_value keep(json_scanner *scanner, batchrun_value_kind kind, const char *end)
{
    const batchrun_value kept = value_of_text(kind, scanner->room, (size_t)(end - scanner->room));
    scanner->room += kept.size;
    scanner->room_size -= kept.size;
    return kept;
}

const char *json_scan_escaped(json_scanner *scanner, const char *at, const char *end,
                              batchrun_value *value)
{
    char *to = reserve(scanner, (size_t)(end - at));
    at = json_read_string(at + 1, end, &to, &scanner->fault);
    *value = keep(scanner, BATCHRUN_VALUE_TEXT, to);
    return at;
}

static inline const char *skip_space(json_scanner *scanner, const char *at, const char *end)
{
    for (; json_is_space(*at) && at < end; at++)
        scanner->broke_line |= *at == '\n' || *at == '\r';
    return at;
}

static int compare_keys(const void *first, const void *second)
{
    const batchrun_slice *const a = first;
    const batchrun_slice *const b = second;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->data, b->data, a->size);
}

static inline const batchrun_slice *find_repeated(batchrun_slice *keys, size_t count)
{
    const bool sorted = count > FEW_KEYS;
    if (sorted)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        for (size_t other = sorted ? i - 1 : 0; other < i; other++)
            if (json_same_text(keys[i], keys[other]))
                return &keys[i];
    return NULL;
}

/* Ends the object whose keys start at `base` in the stack. */
static inline const char *close_object(json_scanner *scanner, const char *at, size_t base)
{
    const size_t count = (scanner->keys.size - base) / sizeof(batchrun_slice);
    const batchrun_slice *const repeated =
        find_repeated((batchrun_slice *)(scanner->keys.data + base), count);
    scanner->keys.size = base;
    if (!repeated)
        return at + 1;
    scanner->repeated = *repeated;
    return json_fail(&scanner->fault, at, "an object has this key twice");
}

/* Reads a key onto the stack, and goes on to the start of its value. */
__attribute__((always_inline)) static inline const char *scan_key(json_scanner *scanner,
                                                                  const char *at, const char *end)
{
    if (json_peek(at, end) != '"')
        return json_fail(&scanner->fault, at, "expected a key in double quotes");
    if (scanner->keys.size >= JSON_MAX_KEYS * sizeof(batchrun_slice))
        return json_fail(&scanner->fault, at,
                         "an object has more than " JSON_SPELL(JSON_MAX_KEYS) " keys");
    batchrun_slice *const key = (batchrun_slice *)buffer_reserve(&scanner->keys, sizeof *key);
    scanner->keys.size += sizeof *key;
    batchrun_value text;
    if (!(at = json_scan_string(scanner, at, end, &text)))
        return NULL;
    *key = (batchrun_slice){text.text, text.size};
    at = skip_space(scanner, at, end);
    if (json_peek(at, end) != ':')
        return json_fail(&scanner->fault, at, "expected a colon");
    return skip_space(scanner, at + 1, end);
}

static const char *check_nested(json_scanner *scanner, const char *at, const char *end,
                                unsigned depth);

/* `depth` counts the objects and arrays around the value, and bounds the recursion. */
/* NOLINTBEGIN(misc-no-recursion) */
static inline const char *check_value(json_scanner *scanner, const char *at, const char *end,
                                      unsigned depth)
{
    const char first = json_peek(at, end);
    if (first == '"') {
        at = json_skip_plain(at + 1, end);
        return json_peek(at, end) == '"'
                   ? at + 1
                   : json_read_string(at, end, &(char *){NULL}, &scanner->fault);
    }
    if (first == '{' || first == '[')
        return check_nested(scanner, at, end, depth);
    return json_read_word(at, end, &(batchrun_value){0}, &scanner->fault);
}

static const char *check_nested(json_scanner *scanner, const char *at, const char *end,
                                unsigned depth)
{
    if (depth == JSON_MAX_DEPTH)
        return json_fail(&scanner->fault, at, JSON_TOO_DEEP);
    const bool object = *at == '{';
    const char closer = object ? '}' : ']';
    const size_t base = scanner->keys.size;
    at = skip_space(scanner, at + 1, end);
    if (json_peek(at, end) == closer)
        return at + 1;
    for (;; at = skip_space(scanner, at + 1, end)) {
        if ((object && !(at = scan_key(scanner, at, end))) ||
            !(at = check_value(scanner, at, end, depth + 1)))
            return NULL;
        at = skip_space(scanner, at, end);
        if (json_peek(at, end) == closer)
            return object ? close_object(scanner, at, base) : at + 1;
        if (json_peek(at, end) != ',')
            return json_fail(&scanner->fault, at, json_expected_next(object));
    }
}
/* NOLINTEND(misc-no-recursion) */

static batchrun_value without_space(json_scanner *scanner, const char *at, const char *end)
{
    char *to = reserve(scanner, (size_t)(end - at));
    for (; at < end; at = json_skip_space(at, end)) {
        const size_t size = *at == '"' ? (size_t)(json_skip_string(at, end) - at) : 1;
        memcpy(to, at, JSON_STRIDE);
        if (size > JSON_STRIDE)
            memcpy(to, at, size);
        to += size;
        at += size;
    }
    return keep(scanner, BATCHRUN_VALUE_JSON, to);
}

const char *json_scan_nested(json_scanner *scanner, const char *at, const char *end,
                             batchrun_value *value)
{
    scanner->broke_line = false;
    scanner->keys.size = 0;
    end = check_nested(scanner, at, end, 1);
    if (end)
        *value = scanner->broke_line ? without_space(scanner, at, end)
                                     : value_of_text(BATCHRUN_VALUE_JSON, at, (size_t)(end - at));
    return end;
}

/* `lead` is where the text before the member starts, and `at` is at its key. */
static const char *scan_member(json_scanner *scanner, const char *lead, const char *at,
                               const char *end, buffer *members)
{
    json_member member = {0};
    if (members->size == JSON_MAX_FIELDS * sizeof member)
        return json_fail(&scanner->fault, at,
                         "a record has more than " JSON_SPELL(JSON_MAX_FIELDS) " keys");
    const char *const value = scan_key(scanner, at, end);
    if (!value)
        return NULL;
    member.key = *(const batchrun_slice *)scanner->keys.data;
    if (member.key.data != at + 1 && memchr(member.key.data, 0, member.key.size))
        return json_fail(&scanner->fault, at, "a field's name cannot hold \\u0000");
    scanner->keys.size = 0;
    at = check_value(scanner, value, end, 1);
    member.lead = (batchrun_slice){lead, (size_t)(value - lead)};
    member.value = (batchrun_slice){value, at ? (size_t)(at - value) : 0};
    buffer_add(members, &member, sizeof member);
    return at;
}

/* A record's own keys stay off the stack until now, so that a nested value meets the same limit
 * here as in `json_scan_nested`. */
static const char *close_record(json_scanner *scanner, const char *at, const buffer *members)
{
    const json_member *const all = (const json_member *)members->data;
    for (size_t i = 0; i < members->size / sizeof *all; i++)
        buffer_add(&scanner->keys, &all[i].key, sizeof all[i].key);
    return close_object(scanner, at, 0);
}

/* `at` is after the opening brace. */
static const char *scan_members(json_scanner *scanner, const char *lead, const char *at,
                                const char *end, buffer *members)
{
    at = json_skip_space(at, end);
    if (json_peek(at, end) == '}')
        return at + 1;
    for (; (lead = scan_member(scanner, lead, at, end, members));
         at = json_skip_space(at + 1, end)) {
        at = json_skip_space(lead, end);
        if (json_peek(at, end) == '}')
            return close_record(scanner, at, members);
        if (json_peek(at, end) != ',')
            return json_fail(&scanner->fault, at, json_expected_next(true));
    }
    return NULL;
}

bool json_scan_record(json_scanner *scanner, batchrun_slice text, buffer *members)
{
    const char *const end = text.data + text.size;
    const char *at = json_skip_space(text.data, end);
    members->size = scanner->keys.size = 0;
    scanner->repeated = (batchrun_slice){0};
    if (json_peek(at, end) != '{')
        return json_fail(&scanner->fault, at, "expected an object");
    if (!(at = scan_members(scanner, text.data, at + 1, end, members)))
        return false;
    at = json_skip_space(at, end);
    return at == end || json_fail(&scanner->fault, at, "there is more after the object");
}

void json_scanner_clear(json_scanner *scanner)
{
    arena_free(&scanner->pool);
    scanner->room = NULL;
}

void json_scanner_free(json_scanner *scanner)
{
    json_scanner_clear(scanner);
    buffer_free(&scanner->keys);
}
