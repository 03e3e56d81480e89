/* The tokens of JSON. Every text is valid UTF-8 and has padding. A function that takes `at` and
 * `end` looks only at what lies between them, and returns where its token ends. */
#pragma once

#include "components/json/bytes.h"

#include <batchrun/plugin.h>

#include <endian.h>
#include <string.h>

#define JSON_MAX_DEPTH 512
#define JSON_LONGEST_ESCAPE 12 /* a pair of surrogates */

#define JSON_SPELL_TOKEN(token) #token
#define JSON_SPELL(limit) JSON_SPELL_TOKEN(limit)
#define JSON_TOO_DEEP "values are nested more than " JSON_SPELL(JSON_MAX_DEPTH) " deep"

typedef struct {
    const char *at;
    const char *problem; /* a constant */
} json_fault;

/* Returns NULL, as every function that takes a fault does when it sets it. */
static inline const char *json_fail(json_fault *fault, const char *at, const char *problem)
{
    *fault = (json_fault){at, problem};
    return NULL;
}

static inline const char *json_expected_next(bool in_object)
{
    return in_object ? "expected a comma or }" : "expected a comma or ]";
}

/* NUL at the end. */
static inline char json_peek(const char *at, const char *end)
{
    if (at < end)
        return *at;
    return 0;
}

static inline bool json_is_space(char byte)
{
    return (unsigned char)byte <= ' ' &&
           (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}

static inline const char *json_skip_space(const char *at, const char *end)
{
    while (json_is_space(*at) && at < end)
        at++;
    return at;
}

/* The first quote, backslash or control, or `end`. */
static inline const char *json_skip_plain(const char *at, const char *end)
{
    unsigned stops = 0;
    while (!(stops = json_stops(at)))
        if ((at += JSON_STRIDE) >= end)
            return end;
    at += __builtin_ctz(stops);
    return at < end ? at : end;
}

static inline const char *json_skip_digits(const char *at, const char *end)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    for (; at < end; at += sizeof each) {
        uint64_t word = 0;
        memcpy(&word, at, sizeof word);
        word = le64toh(word) ^ '0' * each;
        const uint64_t others = ((word + (0x80 - 10) * each) | word) & 0x80 * each;
        if (others) {
            at += __builtin_ctzll(others) / 8;
            break;
        }
    }
    return at < end ? at : end;
}

/* At a stop other than a quote: reads an escape and writes its character, of up to 4 bytes. */
const char *json_read_escape(const char *at, const char *end, char **to, json_fault *fault);
/* From inside a string to after its closing quote. Unless `*to` is NULL, the characters go there,
 * which needs room for `end - at` bytes and padding. */
const char *json_read_string(const char *at, const char *end, char **to, json_fault *fault);
/* A number, true, false or null. */
const char *json_read_word(const char *at, const char *end, batchrun_value *value,
                           json_fault *fault);

/* These validate nothing. Each returns NULL if there is no end before `end`. */

/* A string, from its opening quote. */
const char *json_skip_string(const char *at, const char *end);
/* An object or array, by counting the brackets outside strings. */
const char *json_skip_nested(const char *at, const char *end);
/* Whatever stands before the next punctuation or space. It returns `end` if none comes. */
const char *json_skip_word(const char *at, const char *end);
/* Any of the three. */
const char *json_skip_value(const char *at, const char *end);
