#include "io/input.h"

#include "base/digest.h"
#include "base/url.h"
#include "io/decoder.h"
#include "io/decompressor.h"
#include "io/paths.h"

#include <sys/stat.h>

static const input_position beginning = {.versions = 1};

static uint64_t combine(uint64_t hash, uint64_t value)
{
    return digest_number(hash, value) | 1;
}

static bool list_files(input *in, bool *missing, error *err)
{
    if (in->raw)
        return true;
    path_listing found;
    const bool ok = paths_expand(&in->pool, in->settings.request.paths, in->settings.protected,
                                 &in->settings.remote, &found, err);
    *missing = found.missing;
    if (!ok)
        return false;
    in->files = found.files;
    preload_free(in->ahead);
    in->ahead = preload_create(&found);
    in->raw = ARENA_NEW(&in->pool, byte_source *, in->files.count);
    in->total_bytes = encoding_is_utf8(in->settings.request.encoding) ? found.bytes : 0;
    in->position = beginning;
    return true;
}

bool input_list(input *in, error *err)
{
    bool missing = false;
    return list_files(in, &missing, err);
}

static void close_raw(input *in, size_t index)
{
    source_close(in->raw[index]);
    in->raw[index] = NULL;
}

static bool is_known_not_zstd(const input *in, const char *path)
{
    struct stat found;
    error unused;
    if (!strcmp(path, "-") || stat(path, &found) || !S_ISREG(found.st_mode) ||
        !paths_check_unprotected(path, in->settings.protected, &unused))
        return false;
    char start[COMPRESSION_MAGIC_SIZE];
    source_bytes got = {0};
    byte_source *const file = source_open_file(path, NULL, &unused);
    const bool known =
        file && file->seekable && source_read(file, start, sizeof start, 0, &got, &unused);
    source_close(file);
    return known && compression_of_content((batchrun_slice){start, got.size}) != COMPRESSION_ZSTD;
}

bool input_may_need_window(const input *in)
{
    const batchrun_list paths = in->settings.request.paths;
    for (size_t i = 0; i < paths.count; i++)
        if (!is_known_not_zstd(in, paths.items[i]))
            return true;
    return false;
}

static void close_layers(input *in)
{
    if (in->source != in->plain)
        source_close(in->source);
    if (in->plain != in->raw[in->open_index])
        source_close(in->plain);
    in->source = in->plain = NULL;
}

/* Over the raw source, from its start: first decompression, then conversion to UTF-8. */
static bool open_layers(input *in, error *err)
{
    const char *const encoding = in->settings.request.encoding;
    in->source = in->plain =
        decompressor_open(in->raw[in->open_index], in->settings.largest_window, err);
    if (in->plain && !encoding_is_utf8(encoding))
        in->source = decoder_open(in->plain, encoding, err);
    if (!in->source)
        close_layers(in);
    return in->source;
}

static uint64_t compressed_offset(const input *in)
{
    uint64_t offset = 0;
    return in->plain != in->raw[in->open_index] && decompressor_is_active(in->plain, &offset)
               ? offset
               : 0;
}

static void close_file(input *in)
{
    if (!in->source)
        return;
    close_layers(in);
    if (!in->raw[in->open_index]->fleeting)
        close_raw(in, in->open_index);
}

static uint64_t hash_of_name(const input *in)
{
    arena pool = {0};
    const char *const path = url_shown(&pool, in->files.items[in->position.files]);
    const uint64_t hash = digest_text(0, path);
    arena_free(&pool);
    return hash;
}

static byte_source *open_raw(input *in, const char *path, const char *spool_folder, error *err)
{
    return url_is(path) ? remote_source_open(&in->connections, &in->settings.remote, path, err)
                        : source_open_file(path, spool_folder, err);
}

static bool open_file(input *in, const char *spool_folder, error *err)
{
    const size_t index = in->position.files;
    if (in->source && in->open_index == index)
        return true;
    close_file(in);
    if (!in->raw[index])
        in->raw[index] = open_raw(in, in->files.items[index], spool_folder, err);
    if (!in->raw[index])
        return false;
    in->open_index = index;
    in->line_end = '\n';
    if (!compression_check_name(in->raw[index]->name, err) || !open_layers(in, err))
        return false;
    if (in->source->jumps && in->files.count == 1)
        in->total_bytes = in->source->size;
    in->opened = source_current_version(in->source);
    fingerprint_start(&in->print, (fingerprint_mark){.chain = hash_of_name(in)});
    in->position.read = fingerprint_now(&in->print);
    in->position.version = in->opened.settled ? combine(hash_of_name(in), in->opened.value) : 0;
    return true;
}

bool input_open_file(input *in, error *err)
{
    const size_t index = in->position.files;
    if (!in->raw[index])
        in->raw[index] = preload_take(in->ahead, index);
    return open_file(in, NULL, err);
}

void input_consume(input *in, batchrun_slice bytes, uint64_t line_feeds)
{
    in->position.line_feeds += line_feeds;
    if (in->borrowed) {
        in->position.read.size += bytes.size;
        return;
    }
    fingerprint_add(&in->print, bytes.data, bytes.size);
    in->position.read = fingerprint_now(&in->print);
    in->position.compressed = compressed_offset(in);
    in->position.line_end = in->line_end;
}

static void pass_file(input *in)
{
    const input_position at = in->position;
    const uint64_t compressed = compressed_offset(in);
    in->position = (input_position){
        .files = at.files + 1,
        .contents = at.contents + combine(hash_of_name(in), fingerprint_now(&in->print).digest),
        .versions = at.versions && at.version ? at.versions + at.version : 0,
        .bytes = at.bytes + (compressed ?: in->print.size),
    };
}

void input_position_add(input_position *sum, const input_position *more)
{
    sum->files += more->files;
    sum->contents += more->contents;
    sum->versions =
        sum->versions && more->versions ? sum->versions + more->versions - beginning.versions : 0;
    sum->bytes += more->bytes;
}

bool input_ended(const input *in)
{
    const input_position *const at = &in->position, *const end = in->settings.end;
    return at->files == in->files.count ||
           (end &&
            (at->files == end->files ? at->read.size >= end->read.size : at->files > end->files));
}

uint64_t input_stop_offset(const input *in)
{
    const input_position *const end = in->settings.end;
    return end && in->position.files == end->files ? end->read.size : UINT64_MAX;
}

bool input_fail_changed(error *err)
{
    error_set(err, ERROR_FATAL, "the input has changed since its partitions were planned");
    return error_hint(err, "run the same command again once nothing writes to it");
}

bool input_check_end(const input *in, error *err)
{
    const input_position *const at = &in->position, *const end = in->settings.end;
    return !end ||
           (at->files == end->files && at->contents == end->contents &&
            at->read.size == end->read.size &&
            (!end->read.size || at->read.digest == end->read.digest)) ||
           input_fail_changed(err);
}

/* A file that only grew, as a log does, or was only renamed, was read as it once was. */
static bool check_unchanged(input *in, error *err)
{
    if (source_current_version(in->source).value == in->opened.value)
        return true;
    const fingerprint_mark read = in->position.read;
    close_layers(in);
    fingerprint_start(&in->print, (fingerprint_mark){.chain = hash_of_name(in)});
    const bool ok = open_layers(in, err) &&
                    fingerprint_read(&in->print, in->source, read.size, in->settings.stop, err);
    if (!ok || fingerprint_matches(&in->print, read))
        return ok;
    error_set(err, ERROR_FATAL, "%s changed while it was being read", in->source->name);
    return error_hint(err, "run the same command again once nothing writes to it");
}

bool input_end_file(input *in, error *err)
{
    if (in->borrowed)
        return true;
    if (!check_unchanged(in, err))
        return false;
    pass_file(in);
    return true;
}

/* Goes from the start to the file that `stored` is in, reading the files between or not. */
static bool pass_files(input *in, const input_position *stored, bool reading, error *err)
{
    close_file(in);
    for (in->position = beginning; in->position.files < stored->files; pass_file(in))
        if (!open_file(in, in->settings.spool_folder, err) ||
            !fingerprint_read(&in->print, in->source, reading ? UINT64_MAX : 0, in->settings.stop,
                              err))
            return false;
    return true;
}

static bool seek_file(input *in, const input_position *stored, bool *same, error *err)
{
    if (stored->versions && !pass_files(in, stored, false, err))
        return false;
    if (stored->versions && in->position.versions == stored->versions) {
        in->position.contents = stored->contents;
        in->position.bytes = stored->bytes;
    } else if (!pass_files(in, stored, true, err)) {
        return false;
    }
    *same = in->position.contents == stored->contents;
    return true;
}

static bool seek_in_file(input *in, const input_position *stored, bool *same, error *err)
{
    if (!open_file(in, in->settings.spool_folder, err))
        return false;
    if ((in->source->seekable || in->source->jumps) && !stored->compressed && stored->version &&
        stored->version == in->position.version)
        fingerprint_start(&in->print, stored->read);
    if (!fingerprint_read(&in->print, in->source, stored->read.size, in->settings.stop, err))
        return false;
    *same = fingerprint_matches(&in->print, stored->read);
    in->position.read = stored->read;
    in->position.compressed = stored->compressed;
    in->position.line_feeds = stored->line_feeds;
    in->position.line_end = in->line_end = stored->line_end;
    return true;
}

bool input_seek(input *in, const input_position *stored, bool whole, input_verdict *verdict,
                error *err)
{
    bool missing = false;
    *verdict = INPUT_MISSING;
    if (!list_files(in, &missing, err))
        return missing;
    const bool inside = stored->read.size > 0;
    bool same =
        whole ? stored->files == in->files.count : stored->files + inside <= in->files.count;
    if (same && !seek_file(in, stored, &same, err))
        return in->connections.missing;
    if (same && inside && !seek_in_file(in, stored, &same, err))
        return in->connections.missing;
    *verdict = same ? INPUT_SAME : INPUT_CHANGED;
    /* A resume does this for each completed step, and there may be thousands. */
    if (whole) {
        close_file(in);
        remote_pool_close(&in->connections);
    }
    return true;
}

void input_keep(input *in)
{
    for (size_t i = 0; in->raw && i < in->files.count; i++)
        if (in->raw[i] && in->raw[i]->fleeting)
            source_file_forget(in->raw[i]);
}

void input_rewind(input *in)
{
    close_file(in);
    in->position = beginning;
    for (size_t i = 0; in->raw && i < in->files.count; i++)
        if (in->raw[i])
            return;
    in->raw = NULL;
}

void input_close(input *in)
{
    close_file(in);
    for (size_t i = 0; in->raw && i < in->files.count; i++)
        close_raw(in, i);
    preload_free(in->ahead);
    remote_pool_close(&in->connections);
    fingerprint_free(&in->print);
    arena_free(&in->pool);
    *in = (input){.settings = in->settings};
}

void input_pack_position(buffer *out, const input_position *position)
{
    pack_number(out, position->files);
    pack_number(out, position->contents);
    pack_number(out, position->versions);
    pack_number(out, position->bytes);
    fingerprint_pack(out, position->read);
    pack_number(out, position->line_feeds);
    pack_number(out, (unsigned char)position->line_end);
    pack_number(out, position->version);
    pack_number(out, position->compressed);
}

input_position input_unpack_position(unpacker *in)
{
    input_position position;
    position.files = unpack_number(in);
    position.contents = unpack_number(in);
    position.versions = unpack_number(in);
    position.bytes = unpack_number(in);
    position.read = fingerprint_unpack(in);
    position.line_feeds = unpack_number(in);
    position.line_end = (char)unpack_number(in);
    position.version = unpack_number(in);
    position.compressed = unpack_number(in);
    return position;
}
