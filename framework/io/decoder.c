#include "io/decoder.h"

#include "base/memory.h"
#include "base/slice.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_CONVERTER ((iconv_t)-1) /* NOLINT(performance-no-int-to-ptr): iconv's own value */

typedef struct {
    byte_source base;
    byte_source *raw;
    const char *encoding;
    iconv_t converter;
    struct {
        uint64_t offset; /* in the raw source, after the bytes that are held */
        size_t held;     /* raw bytes not yet converted */
        bool ended;
        size_t next, size; /* converted bytes not yet given */
    } at;
    char raw_bytes[32 * KIB];
    char converted[128 * KIB];
} decoder;

bool encoding_is_utf8(const char *encoding)
{
    return !encoding || !*encoding || !strcasecmp(encoding, "UTF-8") ||
           !strcasecmp(encoding, "UTF8") || !strcasecmp(encoding, "UTF-8-sig");
}

static bool open_converter(const char *encoding, iconv_t *converter, error *err)
{
    if (!strcasecmp(encoding, "latin-1"))
        encoding = "latin1";
    /* A suffix such as //IGNORE would drop bytes in silence. */
    *converter = strchr(encoding, '/') ? NO_CONVERTER : iconv_open("UTF-8", encoding);
    if (*converter != NO_CONVERTER)
        return true;
    error_set(err, ERROR_USAGE, "unknown encoding \"%s\"", encoding);
    return error_hint(err, "use a name that `iconv -l` lists, such as latin1, cp1252 or UTF-16");
}

bool encoding_check(const char *encoding, error *err)
{
    iconv_t converter = NO_CONVERTER;
    return encoding_is_utf8(encoding) ||
           (open_converter(encoding, &converter, err) && iconv_close(converter) == 0);
}

static bool fail_to_convert(const decoder *self, const char *problem, error *err)
{
    error_set(err, ERROR_FATAL, "%s: byte %" PRIu64 ": %s %s", self->base.name,
              self->at.offset - self->at.held, problem, self->encoding);
    return error_hint(err, "set `encoding` to the one that the file was saved in");
}

/* Refills the converted bytes. They stay empty if too few raw ones have arrived. */
static bool convert_more(decoder *self, error *err)
{
    source_bytes got = {.ended = true};
    if (!self->at.ended &&
        !source_read(self->raw, self->raw_bytes + self->at.held,
                     sizeof self->raw_bytes - self->at.held, self->at.offset, &got, err))
        return false;
    self->at.offset += got.size;
    self->at.held += got.size;
    self->at.ended = got.ended;

    if (self->at.offset == self->at.held &&
        slice_mark_size((batchrun_slice){self->raw_bytes, self->at.held}))
        return fail_to_convert(self, "the byte order mark says UTF-8, but `encoding` says", err);

    char *from = self->raw_bytes;
    char *to = self->converted;
    size_t room = sizeof self->converted;
    /* With no input, iconv gives up a letter that it held back in case an accent followed. */
    const bool draining = self->at.ended && !self->at.held;
    const size_t result =
        iconv(self->converter, draining ? NULL : &from, &self->at.held, &to, &room);
    const int code = result == (size_t)-1 ? errno : 0;
    memmove(self->raw_bytes, from, self->at.held);
    self->at.next = 0;
    self->at.size = sizeof self->converted - room;
    if (code == EILSEQ)
        return fail_to_convert(self, "the text is not valid", err);
    if (code == EINVAL && self->at.ended)
        return fail_to_convert(self, "the text ends inside a character of", err);
    if (!self->at.size && from != self->raw_bytes)
        return convert_more(self, err);
    return true;
}

static bool read_converted(byte_source *source, char *data, size_t size, uint64_t offset,
                           source_bytes *got, error *err)
{
    decoder *const self = (decoder *)source;
    *got = (source_bytes){0};
    (void)offset;
    while (got->size < size) {
        if (self->at.next == self->at.size && !convert_more(self, err))
            return false;
        const size_t count = size_min(size - got->size, self->at.size - self->at.next);
        memcpy(data + got->size, self->converted + self->at.next, count);
        self->at.next += count;
        got->size += count;
        got->ended = !count && self->at.ended;
        if (!count || (self->raw->fleeting && self->at.size < sizeof self->raw_bytes / 4))
            break;
    }
    return true;
}

static source_version version_of(byte_source *source)
{
    return source_current_version(((decoder *)source)->raw);
}

static void close_decoder(byte_source *source)
{
    iconv_close(((decoder *)source)->converter);
    free(source);
}

static const source_operations operations = {read_converted, version_of, close_decoder};

byte_source *decoder_open(byte_source *raw, const char *encoding, error *err)
{
    iconv_t converter = NO_CONVERTER;
    if (!open_converter(encoding, &converter, err))
        return NULL;
    decoder *const self = memory_zeroed(1, sizeof *self);
    self->base = (byte_source){&operations, raw->name, .fleeting = raw->fleeting};
    self->raw = raw;
    self->encoding = encoding;
    self->converter = converter;
    return &self->base;
}
