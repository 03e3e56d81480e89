#include "io/compression.h"

#include "base/memory.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define GZIP_LEVEL 2
#define GZIP_LEVEL_MEMORY ISAL_DEF_LVL2_DEFAULT
#define ZSTD_LEVEL 3
#define DAMAGE_HINT "fetch or make the file again"

/* The header is read apart, since isal_inflate loses its place in one that comes in pieces. */
typedef struct {
    struct inflate_state stream;
    struct isal_gzip_header header;
    bool past_header;
} gzip_decoder;

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[GZIP_LEVEL_MEMORY];
} gzip_encoder;

compression compression_of_content(batchrun_slice start)
{
    if (start.size >= 2 && !memcmp(start.data, "\x1F\x8B", 2))
        return COMPRESSION_GZIP;
    if (start.size < COMPRESSION_MAGIC_SIZE)
        return COMPRESSION_NONE;
    const bool skippable = (start.data[0] & 0xF0) == 0x50 && !memcmp(start.data + 1, "*M\x18", 3);
    return skippable || !memcmp(start.data, "\x28\xB5\x2F\xFD", 4) ? COMPRESSION_ZSTD
                                                                   : COMPRESSION_NONE;
}

compression compression_of_name(const char *path)
{
    const char *const dot = strrchr(path, '.');
    if (dot && !strcasecmp(dot, ".gz"))
        return COMPRESSION_GZIP;
    return dot && !strcasecmp(dot, ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

bool compression_check_name(const char *path, error *err)
{
    static const char *const endings[] = {".bz2", ".xz", ".lzma", ".lz4", ".zip", ".7z", ".xlsx"};
    const char *const dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++) {
        if (strcasecmp(dot, endings[i]) != 0)
            continue;
        error_set(err, ERROR_FATAL, "%s: %s files are neither read nor written", path, endings[i]);
        return error_hint(err, "use plain text, .gz or .zst; or give - as the path, and pipe it");
    }
    return true;
}

const char *compression_name(compression format)
{
    return format == COMPRESSION_GZIP ? "gzip" : "zstd";
}

static void move_on(coding_space *space, size_t used, size_t made)
{
    *space = (coding_space){space->from + used, space->to + made, space->from_size - used,
                            space->to_size - made};
}

static bool fail_damaged(const frame_decoder *self, bool checksum, bool foreign, error *err)
{
    const char *const name = compression_name(self->format);
    if (foreign)
        error_set(err, ERROR_FATAL, "the %s data is damaged, or followed by something else", name);
    else
        error_set(err, ERROR_FATAL, "the %s data is damaged%s", name,
                  checksum ? ": its checksum is wrong" : "");
    return error_hint(err, DAMAGE_HINT);
}

static void begin_member(frame_decoder *self)
{
    if (!self->state)
        self->state = memory_zeroed(1, sizeof(gzip_decoder));
    gzip_decoder *const gzip = self->state;
    isal_inflate_init(&gzip->stream);
    gzip->header = (struct isal_gzip_header){0};
    gzip->past_header = false;
}

static bool decode_gzip(frame_decoder *self, coding_space *space, error *err)
{
    if (!self->inside)
        begin_member(self);
    gzip_decoder *const gzip = self->state;
    struct inflate_state *const stream = &gzip->stream;
    const uint32_t given = (uint32_t)size_min(space->from_size, INT32_MAX);
    const uint32_t room = (uint32_t)size_min(space->to_size, INT32_MAX);
    stream->next_in = (uint8_t *)space->from;
    stream->avail_in = given;
    stream->next_out = (uint8_t *)space->to;
    stream->avail_out = room;
    int code = gzip->past_header ? ISAL_DECOMP_OK : isal_read_gzip_header(stream, &gzip->header);
    if (code == ISAL_DECOMP_OK) {
        gzip->past_header = true;
        stream->crc_flag = ISAL_GZIP_NO_HDR_VER;
        code = isal_inflate(stream);
    }
    move_on(space, given - stream->avail_in, room - stream->avail_out);
    self->inside = stream->block_state != ISAL_BLOCK_FINISH;
    return code >= 0 ||
           fail_damaged(self, code == ISAL_INCORRECT_CHECKSUM, code == ISAL_INVALID_WRAPPER, err);
}

static int window_bits(const frame_decoder *self)
{
    const ZSTD_bounds allowed = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax);
    int bits = allowed.lowerBound;
    while (bits < allowed.upperBound && (size_t)2 << bits <= self->largest_window)
        bits++;
    return bits;
}

static bool fail_zstd(const frame_decoder *self, ZSTD_ErrorCode code, error *err)
{
    if (code == ZSTD_error_frameParameter_windowTooLarge) {
        error_set(err, ERROR_FATAL,
                  "the zstd data needs a window of more than the %zuKiB that fit in memory",
                  ((size_t)1 << window_bits(self)) / KIB);
        return error_hint(err, "set the job's memory to eight times the window that `zstd -lv` "
                               "shows, and at least 32MiB; or compress with a smaller window");
    }
    if (code == ZSTD_error_dictionary_wrong || code == ZSTD_error_memory_allocation)
        return error_set(err, ERROR_FATAL, "cannot decompress: %s", ZSTD_getErrorString(code));
    return fail_damaged(self, code == ZSTD_error_checksum_wrong, code == ZSTD_error_prefix_unknown,
                        err);
}

static bool decode_zstd(frame_decoder *self, coding_space *space, error *err)
{
    if (!self->state) {
        self->state = memory_required(ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(self->state, ZSTD_d_windowLogMax, window_bits(self));
    }
    ZSTD_inBuffer from = {space->from, space->from_size, 0};
    ZSTD_outBuffer to = {space->to, space->to_size, 0};
    const size_t left = ZSTD_decompressStream(self->state, &to, &from);
    move_on(space, from.pos, to.pos);
    self->inside = left != 0;
    return !ZSTD_isError(left) || fail_zstd(self, ZSTD_getErrorCode(left), err);
}

bool frame_decode(frame_decoder *self, coding_space *space, error *err)
{
    while (!self->inside && space->from_size && !*space->from)
        move_on(space, 1, 0);
    if (!self->inside && !space->from_size)
        return true;
    if (self->format == COMPRESSION_ZSTD)
        return decode_zstd(self, space, err);
    return self->inside || *space->from == '\x1F' ? decode_gzip(self, space, err)
                                                  : fail_damaged(self, false, true, err);
}

void frame_decoder_free(frame_decoder *self)
{
    if (self->format == COMPRESSION_ZSTD)
        ZSTD_freeDCtx(self->state);
    else
        free(self->state);
    self->state = NULL;
}

static bool encode_gzip(frame_encoder *self, coding_space *space, error *err)
{
    if (!self->state)
        self->state = memory_zeroed(1, sizeof(gzip_encoder));
    gzip_encoder *const gzip = self->state;
    struct isal_zstream *const stream = &gzip->stream;
    isal_deflate_stateless_init(stream);
    stream->level = GZIP_LEVEL;
    stream->level_buf = gzip->tables;
    stream->level_buf_size = sizeof gzip->tables;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)space->from;
    stream->avail_in = (uint32_t)space->from_size;
    stream->next_out = (uint8_t *)space->to;
    stream->avail_out = (uint32_t)space->to_size;
    const int code = isal_deflate_stateless(stream);
    move_on(space, space->from_size, stream->total_out);
    return code == COMP_OK || error_set(err, ERROR_FATAL, "cannot compress: error %d", code);
}

static bool encode_zstd(frame_encoder *self, coding_space *space, error *err)
{
    if (!self->state) {
        self->state = memory_required(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(self->state, ZSTD_c_compressionLevel, ZSTD_LEVEL);
        ZSTD_CCtx_setParameter(self->state, ZSTD_c_checksumFlag, 1);
    }
    const size_t size =
        ZSTD_compress2(self->state, space->to, space->to_size, space->from, space->from_size);
    if (ZSTD_isError(size))
        return error_set(err, ERROR_FATAL, "cannot compress: %s", ZSTD_getErrorName(size));
    move_on(space, space->from_size, size);
    return true;
}

bool frame_encode(frame_encoder *self, char *data, size_t size, buffer *frame, error *err)
{
    /* Both formats store what they cannot shrink, with a few bytes for each block. */
    const size_t room = size + size / 128 + KIB;
    frame->size = 0;
    coding_space space = {data, buffer_reserve(frame, room), size, room};
    const bool ok =
        (self->format == COMPRESSION_GZIP ? encode_gzip : encode_zstd)(self, &space, err);
    frame->size = room - space.to_size;
    return ok;
}

void frame_encoder_free(frame_encoder *self)
{
    if (self->format == COMPRESSION_ZSTD)
        ZSTD_freeCCtx(self->state);
    else
        free(self->state);
    self->state = NULL;
}
