/* It has no thread of its own. A stream is read during a worker's turn, straight into that worker's
 * range, so one worker decompresses while the others process what they took. */
#include "io/decompressor.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    byte_source base;
    byte_source *raw;
    bool recognised;
    frame_decoder frames;
    uint64_t offset; /* in the raw source, after the bytes that are held */
    bool ended;      /* the raw source has */
    bool paused;     /* it is a pipe, and had no more to give for now */
    char *next;      /* of the bytes that are held */
    size_t held;
    char bytes[128 * KIB];
} decompressor;

static bool read_raw(decompressor *self, char *data, size_t size, size_t *count, error *err)
{
    source_bytes got = {.ended = true};
    if (!self->ended && !source_read(self->raw, data, size, self->offset, &got, err))
        return false;
    self->offset += got.size;
    self->ended = got.ended;
    self->paused = got.size < size && !got.ended;
    *count += got.size;
    return true;
}

/* No magic number holds a line feed, so a short first line from a pipe need not wait for more. */
static bool recognise(decompressor *self, error *err)
{
    if (!read_raw(self, self->bytes + self->held, COMPRESSION_MAGIC_SIZE - self->held, &self->held,
                  err))
        return false;
    self->frames.format = compression_of_content((batchrun_slice){self->bytes, self->held});
    self->recognised = self->held == COMPRESSION_MAGIC_SIZE || self->ended ||
                       memchr(self->bytes, '\n', self->held);
    return true;
}

static bool read_plain(decompressor *self, char *data, size_t size, source_bytes *got, error *err)
{
    got->size = size_min(size, self->held);
    memcpy(data, self->next, got->size);
    self->next += got->size;
    self->held -= got->size;
    if (got->size < size && !read_raw(self, data + got->size, size - got->size, &got->size, err))
        return false;
    got->ended = self->ended && !self->held;
    return true;
}

static bool refill(decompressor *self, error *err)
{
    self->next = self->bytes;
    return read_raw(self, self->bytes, sizeof self->bytes, &self->held, err);
}

static bool fail_cut_short(const decompressor *self, error *err)
{
    error_set(err, ERROR_FATAL, "%s: the %s data is cut short after %" PRIu64 " bytes",
              self->base.name, compression_name(self->frames.format), self->offset);
    return error_hint(err, "wait until the file is whole, or fetch or make it again");
}

static bool read_frames(decompressor *self, char *data, size_t size, source_bytes *got, error *err)
{
    for (self->paused = false; got->size < size;) {
        if (!self->held && !self->paused && !refill(self, err))
            return false;
        coding_space space = {self->next, data + got->size, self->held, size - got->size};
        if (!frame_decode(&self->frames, &space, err))
            return error_wrap(err, "%s: near byte %" PRIu64, self->base.name,
                              self->offset - space.from_size);
        const bool starved = !self->held && space.to_size;
        self->next = space.from;
        self->held = space.from_size;
        got->size = size - space.to_size;
        got->ended = self->ended && !self->held && !self->frames.inside;
        if (starved && self->ended && self->frames.inside)
            return fail_cut_short(self, err);
        if (got->ended || (starved && self->paused))
            break;
    }
    return true;
}

static bool read_source(byte_source *source, char *data, size_t size, uint64_t offset,
                        source_bytes *got, error *err)
{
    decompressor *const self = (decompressor *)source;
    *got = (source_bytes){0};
    if (!self->recognised && offset) { /* a jump, which is made only in what is not compressed */
        self->recognised = true;
        self->offset = offset;
    }
    if (!self->recognised && !recognise(self, err))
        return false;
    return !self->recognised ||
           (self->frames.format ? read_frames : read_plain)(self, data, size, got, err);
}

static source_version version_of(byte_source *source)
{
    return source_current_version(((decompressor *)source)->raw);
}

static void close_source(byte_source *source)
{
    frame_decoder_free(&((decompressor *)source)->frames);
    free(source);
}

static const source_operations operations = {
    .read = read_source, .version = version_of, .close = close_source};

byte_source *decompressor_open_at(byte_source *raw, uint64_t offset, frame_decoder decoder)
{
    decompressor *const self = memory_zeroed(1, sizeof *self);
    self->base = (byte_source){&operations, raw->name, .fleeting = raw->fleeting, .size = raw->size,
                               .jumps = raw->jumps};
    self->raw = raw;
    self->recognised = decoder.format != COMPRESSION_NONE;
    self->frames = decoder;
    self->offset = offset;
    self->next = self->bytes;
    return &self->base;
}

byte_source *decompressor_open(byte_source *raw, size_t largest_window, error *err)
{
    char start[COMPRESSION_MAGIC_SIZE];
    source_bytes got = {0};
    if (raw->seekable && !source_read(raw, start, sizeof start, 0, &got, err))
        return NULL;
    const compression format = compression_of_content((batchrun_slice){start, got.size});
    if (raw->seekable && !format)
        return raw;
    return decompressor_open_at(raw, 0, (frame_decoder){format, .largest_window = largest_window});
}

bool decompressor_is_active(const byte_source *source, uint64_t *raw_offset)
{
    const decompressor *const self = (const decompressor *)source;
    *raw_offset = self->offset - self->held;
    return self->frames.format != COMPRESSION_NONE;
}
