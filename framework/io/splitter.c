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

void splitter_begin(splitter *cutter, input *in)
{
    const uint64_t start = in->position.read.size;
    *cutter =
        (splitter){cutter->settings, in, cpu_best_level(), start, start, .rest = cutter->rest};
    cutter->rest.size = 0;
}

static bool reads_in_turn(const splitter *cutter)
{
    return !cutter->in->source->seekable || cutter->settings.most_records;
}

uint64_t splitter_count(const splitter *cutter)
{
    if (reads_in_turn(cutter))
        return UINT64_MAX;
    const uint64_t left = cutter->in->source->size - cutter->start;
    return left ? (left - 1) / cutter->settings.range_size + 1 : 1;
}

static batchrun_slice bytes_of(const range *part)
{
    return (batchrun_slice){part->bytes.data + HEADROOM, part->got.size};
}

static bool read_range(const splitter *cutter, range *part, uint64_t offset, error *err)
{
    const size_t size = cutter->settings.range_size;
    char *const data = buffer_reserve(&part->bytes, HEADROOM + size) + HEADROOM;
    if (!source_read(cutter->in->source, data, size, offset, &part->got, err))
        return false;
    part->line_feeds = text_count_line_feeds(cutter->level, bytes_of(part));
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
        cutter->in->source->name, at->line_feeds + text_count_line_feeds(cutter->level, before) + 1,
        at->read.size + before.size, "what starts here does not end", cutter->settings.longest);
    return error_hint(err, "%s", cutter->settings.hint);
}

/* Finds how much of `text` goes into the chunk. The reader never sees more than the longest record
 * at once, so that limit is exact wherever the ranges fall. `*full` says that the chunk has as many
 * records as it may. */
static bool frame_text(const splitter *cutter, batchrun_slice text, void *argument, size_t *framed,
                       bool *full, error *err)
{
    const splitter_settings *const settings = &cutter->settings;
    size_t limit = settings->most_records;
    *full = false;
    for (*framed = 0; *framed < text.size && !*full;) {
        const size_t left = text.size - *framed;
        const batchrun_slice window = {text.data + *framed, size_min(left, settings->longest)};
        const size_t size = settings->frame(argument, window, &limit);
        *framed += size;
        *full = settings->most_records && !limit;
        if (window.size == left)
            break;
        if (!size)
            return fail_too_long(cutter, (batchrun_slice){text.data, *framed}, err);
    }
    if (cutter->drained && !*full)
        *framed = text.size;
    return true;
}

/* The usual case: a small fragment is joined to the range where it lies. */
static bool take_in_place(splitter *cutter, range *part, void *argument, error *err)
{
    const batchrun_slice fragment = rest_of(cutter);
    char *const start = part->bytes.data + HEADROOM - fragment.size;
    memcpy(start, fragment.data, fragment.size);
    const batchrun_slice text = {start, fragment.size + part->got.size};
    size_t framed = 0;
    bool full = false;
    if (!frame_text(cutter, text, argument, &framed, &full, err))
        return false;
    const batchrun_slice left = {start + framed, text.size - framed};
    part->chunk.text = (batchrun_slice){start, framed};
    part->chunk.line_feeds = text_count_line_feeds(cutter->level, fragment) + part->line_feeds -
                             text_count_line_feeds(cutter->level, left);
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
    part->chunk.line_feeds = text_count_line_feeds(cutter->level, part->chunk.text);
}

/* A record of many ranges is searched for its end each time it has doubled, not after each range.
 */
static bool take_gathered(splitter *cutter, range *part, void *argument, error *err)
{
    add_to_rest(cutter, bytes_of(part));
    const batchrun_slice rest = rest_of(cutter);
    size_t framed = 0;
    bool full = false;
    if (rest.size >= cutter->retry_size || cutter->drained) {
        if (!frame_text(cutter, rest, argument, &framed, &full, err))
            return false;
        cutter->retry_size = framed ? 0 : size_min(2 * rest.size, cutter->settings.longest + 1);
    }
    copy_from_rest(cutter, part, framed);
    return true;
}

static bool read_next(splitter *cutter, range *part, error *err)
{
    if (!read_range(cutter, part, cutter->next, err))
        return false;
    cutter->next += part->got.size;
    return true;
}

/* Chunks of so many records are dealt from the rest, which is refilled when it has too few. */
static bool take_counted(splitter *cutter, range *part, void *argument, error *err)
{
    size_t framed = 0;
    bool full = false;
    if (!frame_text(cutter, rest_of(cutter), argument, &framed, &full, err))
        return false;
    if (full || cutter->drained || framed >= cutter->settings.range_size) {
        copy_from_rest(cutter, part, framed);
        return true;
    }
    if (!read_next(cutter, part, err))
        return false;
    cutter->drained = part->got.ended;
    return take_gathered(cutter, part, argument, err);
}

static bool take_text(splitter *cutter, range *part, void *argument, error *err)
{
    if (cutter->settings.most_records)
        return take_counted(cutter, part, argument, err);
    if (reads_in_turn(cutter) && !read_next(cutter, part, err))
        return false;
    cutter->drained = part->got.ended;
    return (rest_of(cutter).size <= HEADROOM ? take_in_place : take_gathered)(cutter, part,
                                                                              argument, err);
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
    part->chunk.last = cutter->drained && !rest_of(cutter).size;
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
