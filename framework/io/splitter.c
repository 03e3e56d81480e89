#include "io/splitter.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>

/* A fragment up to this size is copied in front of the next range. */
#define HEADROOM (32 * KIB)

size_t splitter_shared_memory(const splitter_settings *settings)
{
    return settings->longest + settings->range_size;
}

size_t splitter_range_memory(const splitter_settings *settings)
{
    return HEADROOM + settings->range_size + splitter_shared_memory(settings);
}

static bool reads_in_turn(const splitter *cutter)
{
    return !cutter->in->source->seekable || cutter->settings.most_records;
}

uint64_t splitter_plan(splitter *cutter)
{
    cutter->start = cutter->next;
    if (reads_in_turn(cutter))
        return UINT64_MAX;
    const uint64_t left = size_min(cutter->in->source->size, cutter->stop) - cutter->start;
    return left ? (left - 1) / cutter->settings.range_size + 1 : 1;
}

static uint64_t count_lines(const splitter *cutter, batchrun_slice text)
{
    return text_count_byte(cutter->level, text, cutter->in->line_end);
}

static batchrun_slice bytes_of(const range *part)
{
    return (batchrun_slice){part->bytes.data + HEADROOM, part->got.size};
}

static bool read_range(const splitter *cutter, range *part, uint64_t offset, error *err)
{
    const size_t size = size_min(cutter->settings.range_size, cutter->stop - offset);
    char *const data = buffer_reserve(&part->bytes, HEADROOM + size) + HEADROOM;
    part->got = (source_bytes){0};
    if (size && !source_read(cutter->in->source, data, size, offset, &part->got, err))
        return false;
    part->got.ended |= offset + part->got.size == cutter->stop;
    part->line_feeds = count_lines(cutter, bytes_of(part));
    return true;
}

bool splitter_read(const splitter *cutter, range *part, uint64_t index, error *err)
{
    return reads_in_turn(cutter) ||
           read_range(cutter, part, cutter->start + index * cutter->settings.range_size, err);
}

static batchrun_slice rest_of(splitter *cutter)
{
    buffer_reserve(&cutter->rest, 0);
    return (batchrun_slice){cutter->rest.data + cutter->rest_start,
                            cutter->rest.size - cutter->rest_start};
}

static bool fail_too_long(const splitter *cutter, batchrun_slice before, error *err)
{
    const input_position *const at = &cutter->in->position;
    error_set(
        err, ERROR_FATAL, "%s:%" PRIu64 ": byte %" PRIu64 ": %s within the limit of %zu bytes",
        cutter->in->source->name, at->line_feeds + count_lines(cutter, before) + 1,
        at->read.size + before.size, "what starts here does not end", cutter->settings.longest);
    return error_hint(err, "%s", cutter->settings.hint);
}

/* How much of a text has gone into the chunk. */
typedef struct {
    size_t size;
    size_t room; /* for records, if their number is limited */
} framing;

static bool is_full(const splitter *cutter, const framing *done)
{
    return cutter->settings.most_records && !done->room;
}

/* The reader never sees more than the longest record at once, so that limit is exact wherever the
 * ranges fall. */
static bool frame_text(const splitter *cutter, batchrun_slice text, void *argument, framing *done,
                       error *err)
{
    const splitter_settings *const settings = &cutter->settings;
    while (done->size < text.size && !is_full(cutter, done)) {
        const size_t left = text.size - done->size;
        const batchrun_slice window = {text.data + done->size, size_min(left, settings->longest)};
        const size_t size = settings->frame(argument, window, &done->room);
        done->size += size;
        if (window.size == left)
            break;
        if (!size)
            return fail_too_long(cutter, (batchrun_slice){text.data, done->size}, err);
    }
    if (cutter->drained && !is_full(cutter, done))
        done->size = text.size;
    return true;
}

/* The usual case: a small fragment is joined to the range where it lies. */
static bool take_in_place(splitter *cutter, range *part, void *argument, error *err)
{
    const batchrun_slice fragment = rest_of(cutter);
    char *const start = part->bytes.data + HEADROOM - fragment.size;
    memcpy(start, fragment.data, fragment.size);
    const batchrun_slice text = {start, fragment.size + part->got.size};
    framing done = {0};
    if (!frame_text(cutter, text, argument, &done, err))
        return false;
    const size_t framed = done.size;
    const batchrun_slice left = {start + framed, text.size - framed};
    part->chunk.text = (batchrun_slice){start, framed};
    part->chunk.line_feeds =
        count_lines(cutter, fragment) + part->line_feeds - count_lines(cutter, left);
    cutter->rest.size = cutter->rest_start = 0;
    buffer_add(&cutter->rest, left.data, left.size);
    return true;
}

static void add_to_rest(splitter *cutter, batchrun_slice bytes)
{
    const batchrun_slice rest = rest_of(cutter);
    if (cutter->rest_start)
        memmove(cutter->rest.data, rest.data, rest.size);
    cutter->rest.size = rest.size;
    cutter->rest_start = 0;
    buffer_add(&cutter->rest, bytes.data, bytes.size);
}

static void copy_from_rest(splitter *cutter, range *part, size_t size)
{
    part->joined.size = 0;
    buffer_reserve(&part->joined, size);
    buffer_add(&part->joined, rest_of(cutter).data, size);
    cutter->rest_start += size;
    part->chunk.text = buffer_slice(&part->joined);
    part->chunk.line_feeds = count_lines(cutter, part->chunk.text);
}

/* A record of many ranges is searched for its end each time it has doubled, not after each range.
 */
static bool frame_rest(splitter *cutter, void *argument, framing *done, error *err)
{
    const batchrun_slice rest = rest_of(cutter);
    const size_t before = done->size;
    if (rest.size - before < cutter->retry_size && !cutter->drained)
        return true;
    if (!frame_text(cutter, rest, argument, done, err))
        return false;
    const bool stuck = done->size == before && rest.size - before > HEADROOM;
    cutter->retry_size =
        stuck ? size_min(2 * (rest.size - before), cutter->settings.longest + 1) : 0;
    return true;
}

static bool advance(splitter *cutter, range *part, error *err)
{
    if (reads_in_turn(cutter) && !read_range(cutter, part, cutter->next, err))
        return false;
    cutter->next += part->got.size;
    cutter->drained = part->got.ended;
    return true;
}

/* Chunks of so many records are dealt from the rest, which is refilled when it has too few. */
static bool frame_counted(splitter *cutter, range *part, void *argument, framing *done, error *err)
{
    const size_t most_bytes = size_max(cutter->settings.range_size, 4 * MIB);
    for (bool waited = false; frame_rest(cutter, argument, done, err);) {
        if (is_full(cutter, done) || cutter->drained || waited ||
            done->size >= size_min(most_bytes, cutter->settings.longest / 2 + 1))
            return true;
        if (!advance(cutter, part, err))
            return false;
        add_to_rest(cutter, bytes_of(part));
        waited = !cutter->in->source->seekable && part->got.size < cutter->settings.range_size;
    }
    return false;
}

static bool take_text(splitter *cutter, range *part, void *argument, error *err)
{
    framing done = {.room = cutter->settings.most_records};
    if (done.room) {
        if (!frame_counted(cutter, part, argument, &done, err))
            return false;
    } else {
        if (!advance(cutter, part, err))
            return false;
        if (rest_of(cutter).size <= HEADROOM)
            return take_in_place(cutter, part, argument, err);
        add_to_rest(cutter, bytes_of(part));
        if (!frame_rest(cutter, argument, &done, err))
            return false;
    }
    copy_from_rest(cutter, part, done.size);
    return true;
}

static bool read_more_of_start(splitter *cutter, error *err)
{
    const size_t size = size_min(size_max(cutter->rest.size, HEADROOM / 2), 16 * MIB);
    source_bytes got = {0};
    while (!got.size && !got.ended) {
        if (*cutter->in->settings.stop)
            return error_stopped(err);
        if (!source_read(cutter->in->source, buffer_reserve(&cutter->rest, size), size,
                         cutter->next, &got, err))
            return false;
    }
    cutter->rest.size += got.size;
    cutter->next += got.size;
    cutter->drained = got.ended;
    return true;
}

static bool pass_preamble(splitter *cutter, void *argument, error *err)
{
    size_t size = BATCHRUN_MORE;
    while (size == BATCHRUN_MORE && !cutter->drained) {
        if (cutter->rest.size > size_max(cutter->settings.longest, MIB))
            return fail_too_long(cutter, (batchrun_slice){"", 0}, err);
        if (!read_more_of_start(cutter, err))
            return false;
        const batchrun_chunk start = {
            .text = rest_of(cutter),
            .file = cutter->in->source->name,
            .first_line = 1,
            .line_feeds = count_lines(cutter, rest_of(cutter)),
            .last = cutter->drained,
        };
        if (!cutter->settings.begin(argument, &start, &size, err))
            return false;
    }
    const batchrun_slice preamble = {cutter->rest.data, size_min(size, cutter->rest.size)};
    input_consume(cutter->in, preamble, count_lines(cutter, preamble));
    cutter->rest_start = preamble.size;
    if (cutter->next >= cutter->stop) {
        cutter->rest.size = size_max(preamble.size, cutter->stop);
        cutter->next = cutter->stop;
        cutter->drained = true;
    }
    return true;
}

bool splitter_begin(splitter *cutter, input *in, void *argument, error *err)
{
    const uint64_t start = in->position.read.size;
    *cutter = (splitter){cutter->settings,     in,
                         cpu_best_level(),     .next = start,
                         .rest = cutter->rest, .stop = input_stop_offset(in)};
    cutter->rest.size = 0;
    return start || !cutter->settings.begin || pass_preamble(cutter, argument, err);
}

bool splitter_take(splitter *cutter, range *part, void *argument, error *err)
{
    input *const in = cutter->in;
    part->chunk = (batchrun_chunk){.file = in->source->name,
                                   .offset = in->position.read.size,
                                   .first_line = in->position.line_feeds + 1};
    if (!take_text(cutter, part, argument, err))
        return false;
    input_consume(in, part->chunk.text, part->chunk.line_feeds);
    cutter->ended = cutter->drained && !rest_of(cutter).size;
    part->chunk.last = cutter->ended && cutter->stop == UINT64_MAX;
    if (cutter->ended && !part->chunk.last)
        return input_check_end(in, err);
    return !part->chunk.last || input_end_file(in, err);
}

void splitter_free(splitter *cutter)
{
    buffer_free(&cutter->rest);
}

void range_free(range *part)
{
    buffer_free(&part->bytes);
    buffer_free(&part->joined);
}
