/* Validates JSON values that are whole in memory, and turns them into the values of records. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "components/json/token.h"
#include "components/records/value.h"

#define JSON_MAX_FIELDS 16384
#define JSON_MAX_KEYS 262144 /* of a nested object and those around it */

/* For one thread. A zeroed one is ready. What it returns points into the text or, where that had to
 * be rewritten, into its own memory, which lasts until it is cleared. */
typedef struct {
    json_fault fault;        /* of the last call that failed */
    batchrun_slice repeated; /* the key, if that was the fault of `json_scan_record` */
    bool broke_line;
    buffer keys; /* batchrun_slice, of the objects that are open */
    arena pool;
    char *room;
    size_t room_size;
} json_scanner;

/* A member of a record, as it stands in the text. */
typedef struct {
    batchrun_slice lead;  /* from the end of the last value, or the record's start, to this value */
    batchrun_slice key;   /* without its escapes */
    batchrun_slice value; /* empty if the fault is in it */
} json_member;

/* Validates a text that must be one object. Replaces `members` with its json_member array, which
 * after a fault holds those that were reached. */
bool json_scan_record(json_scanner *scanner, batchrun_slice text, buffer *members);

/* The two slow parts of `json_scan_value`. */
const char *json_scan_escaped(json_scanner *scanner, const char *at, const char *end,
                              batchrun_value *value);
const char *json_scan_nested(json_scanner *scanner, const char *at, const char *end,
                             batchrun_value *value);

/* From a string's opening quote. Returns its end, or NULL after a fault. */
static inline const char *json_scan_string(json_scanner *scanner, const char *at, const char *end,
                                           batchrun_value *value)
{
    const char *const stop = json_skip_plain(at + 1, end);
    if (json_peek(stop, end) != '"')
        return json_scan_escaped(scanner, at, end, value);
    *value = value_of_text(BATCHRUN_VALUE_TEXT, at + 1, (size_t)(stop - at - 1));
    return stop + 1;
}

/* Reads the value of a record's member. Returns its end, or NULL after a fault. */
static inline const char *json_scan_value(json_scanner *scanner, const char *at, const char *end,
                                          batchrun_value *value)
{
    const char first = json_peek(at, end);
    if (first == '"')
        return json_scan_string(scanner, at, end, value);
    if (first == '{' || first == '[')
        return json_scan_nested(scanner, at, end, value);
    return json_read_word(at, end, value, &scanner->fault);
}

void json_scanner_clear(json_scanner *scanner);
void json_scanner_free(json_scanner *scanner);

static inline bool json_same_text(batchrun_slice a, batchrun_slice b)
{
    return a.size == b.size && (!a.size || (*a.data == *b.data && !memcmp(a.data, b.data, a.size)));
}
