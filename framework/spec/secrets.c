/* Programs do not agree on which characters to escape, so no list of a secret's encodings would be
 * complete. The text is decoded instead, from each position and in each way, and compared with the
 * secret. Matches are marked first and replaced last, so that secrets which overlap both go. */
#include "spec/secrets.h"

#include "base/memory.h"
#include "base/slice.h"
#include "base/url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* A shorter start of a secret is as likely to be chance. */
enum { SHORTEST_CUT = 8 };

/* What the next `used` bytes of a text stand for. */
typedef struct {
    uint8_t bytes[4];
    size_t size, used;
} decoded;

typedef decoded decoder(const char *text);

static decoded decode_plain(const char *text)
{
    return (decoded){{(uint8_t)*text}, 1, 1};
}

/* The number that `prefix` and then this many hex digits spell, or -1. */
static int32_t hex_after(const char *text, const char *prefix, size_t digits)
{
    const size_t skipped = strlen(prefix);
    char copy[5] = "";
    if (strncmp(text, prefix, skipped) != 0)
        return -1;
    for (size_t i = 0; i < digits; i++) {
        copy[i] = text[skipped + i];
        if (!isxdigit((unsigned char)copy[i]))
            return -1;
    }
    return (int32_t)strtol(copy, NULL, 16);
}

static decoded decode_percent(const char *text)
{
    const int32_t byte = hex_after(text, "%", 2);
    return byte < 0 ? decode_plain(text) : (decoded){{(uint8_t)byte}, 1, 3};
}

static decoded decode_form(const char *text)
{
    return *text == '+' ? decode_plain(" ") : decode_percent(text);
}

static decoded decode_code_point(const char *text, int32_t point)
{
    decoded result = {.used = 6};
    const int32_t low = point >> 10 == 0xD800 >> 10 ? hex_after(text + 6, "\\u", 4) : -1;
    if (low >= 0) {
        point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
        result.used = 12;
    }
    result.size = (size_t)utf8proc_encode_char(point, result.bytes);
    return result;
}

/* JSON's escapes, and the \x1b of our own messages. */
static decoded decode_escape(const char *text)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (*text != '\\' || !text[1])
        return decode_plain(text);
    const char *const letter = strchr(letters, text[1]);
    if (letter)
        return (decoded){{(uint8_t)meanings[letter - letters]}, 1, 2};
    const int32_t byte = hex_after(text, "\\x", 2), point = hex_after(text, "\\u", 4);
    if (byte >= 0)
        return (decoded){{(uint8_t)byte}, 1, 4};
    return point < 0 ? decode_plain(text) : decode_code_point(text, point);
}

/* How many bytes at the start of the text spell the secret, or a long start of it that was cut. */
static size_t match(const char *text, batchrun_slice secret, decoder *decode)
{
    size_t used = 0, matched = 0;
    while (matched < secret.size && text[used]) {
        const decoded next = decode(text + used);
        if (next.size > secret.size - matched ||
            memcmp(next.bytes, secret.data + matched, next.size) != 0)
            break;
        matched += next.size;
        used += next.used;
    }
    const bool cut = matched >= SHORTEST_CUT && (!text[used] || !strncmp(text + used, "...", 3));
    return matched == secret.size || cut ? used : 0;
}

static void mark(const char *text, batchrun_slice secret, bool *hidden)
{
    static decoder *const decoders[] = {decode_plain, decode_percent, decode_form, decode_escape};
    const char starts[] = {'%', '+', '\\', *secret.data, '\0'};
    for (const char *at = strpbrk(text, starts); at; at = strpbrk(at + 1, starts))
        for (size_t i = 0; i < COUNT_OF(decoders); i++)
            memset(hidden + (at - text), true, match(at, secret, decoders[i]));
}

static bool is_punctuation(batchrun_slice line)
{
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] >= 0x80 || isalnum((unsigned char)line.data[i]))
            return false;
    return true;
}

static void mark_lines(const char *text, const char *secret, bool *hidden)
{
    while (*(secret += strspn(secret, " \t\r\n"))) {
        batchrun_slice line = {secret, strcspn(secret, "\r\n")};
        secret += line.size;
        while (strchr(" \t", line.data[line.size - 1]))
            line.size--;
        if (!is_punctuation(line))
            mark(text, line, hidden);
    }
}

static const char *replace_marked(arena *pool, const char *text, const bool *hidden)
{
    char *const result = ARENA_NEW(pool, char, strlen(text) * strlen(SECRET_MASK) + 1);
    char *end = result;
    for (size_t i = 0; text[i]; i++)
        if (!hidden[i])
            *end++ = text[i];
        else if (!i || !hidden[i - 1])
            end = stpcpy(end, SECRET_MASK);
    return result;
}

const char *secrets_hide(arena *pool, const job_spec *job, param_values values, const char *text)
{
    bool *hidden = NULL;
    for (size_t i = 0; text && values && i < job->param_count; i++) {
        const char *const secret = values[i];
        if (!job->params[i].secret || !secret || !*secret)
            continue;
        if (!hidden)
            hidden = ARENA_NEW(pool, bool, strlen(text) + 1);
        mark(text, slice_of(secret), hidden);
        mark_lines(text, secret, hidden);
        /* A message names a URL with some of it masked already. */
        if (url_is(secret))
            mark_lines(text, url_shown(pool, secret), hidden);
    }
    return hidden ? replace_marked(pool, text, hidden) : text;
}

static void hide_in_place(const job_spec *job, param_values values, char *text, size_t room)
{
    arena pool = {0};
    const char *const hidden = secrets_hide(&pool, job, values, text);
    if (hidden != text)
        (void)snprintf(text, room, "%s", hidden);
    arena_free(&pool);
}

void secrets_hide_in_error(const job_spec *job, param_values values, error *err)
{
    hide_in_place(job, values, err->message, sizeof err->message);
    hide_in_place(job, values, err->hint, sizeof err->hint);
}

void secrets_hide_in_diagnostics(const job_spec *job, param_values values, diagnostics *found)
{
    for (diagnostic *item = found->first; item; item = item->next) {
        item->message = secrets_hide(found->pool, job, values, item->message);
        item->hint = secrets_hide(found->pool, job, values, item->hint);
    }
}
