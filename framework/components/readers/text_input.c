#include "components/readers/text_input.h"

#include "base/memory.h"
#include "base/slice.h"
#include "base/text.h"
#include "components/records/span.h"

#include <string.h>

#define MOST_CONNECTIONS 256
#define MOST_RECORD_BYTES (1024 * MIB)
#define TELLING_BYTES 4 /* two characters of UTF-16, or one of UTF-32 */
#define COUNTED_BYTES 512

bool text_input_check(batchrun_context *context)
{
    text_input *const self = context->state;
    self->level = cpu_best_level();
    if ((size_t)self->max_record > MOST_RECORD_BYTES)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "max_record can be 1GiB at most");
    if (self->connections > MOST_CONNECTIONS)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "connections can be %d at most", MOST_CONNECTIONS);
    return context->host->read_input(
        context,
        &(batchrun_input){self->paths, self->encoding, (size_t)self->max_record,
                          .connections = (unsigned)self->connections, .timeout = self->timeout});
}

static bool line_has_many_nuls(const char *text, size_t most)
{
    size_t size = 0, count = 0;
    for (; size < size_min(most, COUNTED_BYTES) && text[size] != '\n'; size++)
        count += !text[size];
    return count >= 2 && count >= size / 8;
}

/* Latin text in UTF-16 with no byte order mark is valid UTF-8, but every other byte is a NUL. They
 * are counted within a line, since a chunk may end after any. */
static const char *leading_nul(const batchrun_chunk *chunk)
{
    const batchrun_slice text = chunk->text;
    for (size_t i = 0; chunk->offset + i < TELLING_BYTES && i < text.size; i++)
        if (!text.data[i] && line_has_many_nuls(text.data + i, text.size - i))
            return text.data + i;
    return NULL;
}

static const char *encoding_hint(const batchrun_chunk *chunk)
{
    if (chunk->offset == 0 &&
        (slice_starts_with(chunk->text, "\xFF\xFE") || slice_starts_with(chunk->text, "\xFE\xFF")))
        return "the file starts as UTF-16 does: set `encoding` to UTF-16";
    return "set `encoding` to the one that the file was saved in, such as latin1 or cp1252";
}

bool text_input_validate(batchrun_context *context, const batchrun_chunk *chunk,
                         batchrun_slice *text)
{
    const text_input *const self = context->state;
    const size_t valid = text_valid_utf8(self->level, chunk->text);
    const char *const nul = valid ? leading_nul(chunk) : NULL;
    if (nul)
        return context->host->fail_at(
            context, nul, "if it is text, set `encoding` to UTF-16LE or UTF-16BE",
            "the file starts with many NUL bytes, so it is not UTF-8 text");
    if (valid < chunk->text.size)
        return context->host->fail_at(context, chunk->text.data + valid, encoding_hint(chunk),
                                      "0x%02X is not valid UTF-8 here",
                                      (unsigned char)chunk->text.data[valid]);
    const size_t mark = chunk->offset ? 0 : slice_mark_size(chunk->text);
    *text = (batchrun_slice){chunk->text.data + mark, chunk->text.size - mark};
    return true;
}

size_t text_input_frame_lines(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    (void)context;
    return span_frame(&span_lines, text, limit);
}

void text_input_find_line_end(batchrun_context *context, const batchrun_chunk *start)
{
    const char *at = start->text.data;
    const char *const end = at + start->text.size;
    while (at < end && *at != '\r' && *at != '\n')
        at++;
    while (at < end && *at == '\r')
        at++;
    context->host->count_lines_by(context, at < end && *at != '\n' ? '\r' : '\n');
}
