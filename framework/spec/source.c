#include "spec/source.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/slice.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

/* Stops soon after the limit. Returns 0 or an errno value. */
static int read_bytes(const char *path, buffer *bytes)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    const size_t piece = 16 * KIB;
    ssize_t got = 1;
    while (got > 0 && bytes->size <= SOURCE_MAX_SIZE) {
        got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(bytes, piece), piece));
        bytes->size += got > 0 ? (size_t)got : 0;
    }
    const int code = got < 0 ? errno : 0;
    close(fd);
    return code;
}

/* By the byte order mark, or else as YAML does it: the first character is ASCII. */
static const char *utf16_encoding(const buffer *bytes)
{
    if (bytes->size < 2)
        return NULL;
    const unsigned char first = (unsigned char)bytes->data[0];
    const unsigned char second = (unsigned char)bytes->data[1];
    if ((first == 0xFF && second == 0xFE) || (first && !second))
        return "UTF-16LE";
    if ((first == 0xFE && second == 0xFF) || (!first && second))
        return "UTF-16BE";
    return NULL;
}

static bool convert_to_utf8(buffer *bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    buffer converted = {0};
    char *in = bytes->data;
    size_t in_left = bytes->size;
    size_t out_left = bytes->size * 2;
    char *out = buffer_reserve(&converted, out_left);
    const bool whole = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    converted.size = (size_t)(out - converted.data);
    buffer_free(bytes);
    *bytes = converted;
    return whole;
}

static bool decode(arena *pool, buffer *bytes, const char *shown, const char **text,
                   diagnostics *found)
{
    const source_place whole_file = {.file = shown};
    const char *const save_hint = "a job file is YAML text: save it as UTF-8";
    if (bytes->size > SOURCE_MAX_SIZE)
        return diagnostics_add(found, whole_file, "the job file comes first, before any data file",
                               "a job file may have at most %zu MiB", SOURCE_MAX_SIZE / MIB);
    const char *encoding = utf16_encoding(bytes);
    if (encoding && !convert_to_utf8(bytes, encoding))
        return diagnostics_add(found, whole_file, save_hint, "the file is not UTF-8 or UTF-16");

    const size_t mark = slice_mark_size(buffer_slice(bytes));
    *text = arena_copy(pool, bytes->data + mark, bytes->size - mark);
    const size_t size = strlen(*text);
    if (size == bytes->size - mark)
        return true;
    source_cursor cursor = source_start(*text, shown);
    return diagnostics_add(found, source_place_of(&cursor, size), save_hint,
                           "the file holds a NUL byte");
}

bool source_read(arena *pool, const char *path, const char *shown, const char **text,
                 diagnostics *found)
{
    buffer bytes = {0};
    const int code = read_bytes(path, &bytes);
    if (code)
        diagnostics_add(found, (source_place){.file = shown},
                        code == EACCES ? "check its permissions"
                                       : "give the path of a job file, such as jobs.yaml",
                        "cannot read the job file: %s", strerror(code));
    const bool decoded = !code && decode(pool, &bytes, shown, text, found);
    buffer_free(&bytes);
    return decoded;
}

source_cursor source_start(const char *text, const char *shown)
{
    return (source_cursor){text, text, {shown, 1, 1}};
}

/* libyaml follows YAML 1.1, in which three characters beyond ASCII end a line too. */
static size_t line_break_size(const char *at)
{
    static const char *const breaks[] = {"\r\n", "\n", "\r", "\xC2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(breaks); i++)
        if (*at == *breaks[i] && strncmp(at, breaks[i], strlen(breaks[i])) == 0)
            return strlen(breaks[i]);
    return 0;
}

static void advance(source_cursor *cursor)
{
    const size_t line_break = line_break_size(cursor->at);
    if (line_break) {
        cursor->at += line_break;
        cursor->place.line++;
        cursor->place.column = 1;
        return;
    }
    const bool wide = (unsigned char)*cursor->at++ >= 0xC0;
    while (wide && ((unsigned char)*cursor->at & 0xC0) == 0x80)
        cursor->at++;
    cursor->place.column++;
}

const char *source_seek(source_cursor *cursor, source_place place)
{
    if (source_place_before(place, cursor->place))
        *cursor = source_start(cursor->text, cursor->place.file);
    while (*cursor->at && source_place_before(cursor->place, place))
        advance(cursor);
    return cursor->at;
}

source_place source_place_of(source_cursor *cursor, size_t offset)
{
    *cursor = source_start(cursor->text, cursor->place.file);
    while (*cursor->at && cursor->at < cursor->text + offset)
        advance(cursor);
    return cursor->place;
}
