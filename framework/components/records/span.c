#include "components/records/span.h"

#include "base/memory.h"
#include "base/text.h"

#define BATCH_SIZE 1024
#define NOWHERE SIZE_MAX

const span_format span_lines = {{"\n", 1}, true, CPU_PORTABLE};

span_format span_format_for(batchrun_slice delimiter)
{
    return (span_format){delimiter.size ? delimiter : span_lines.delimiter, !delimiter.size,
                         cpu_best_level()};
}

static bool rest_follows(batchrun_slice delimiter, const char *first)
{
    return delimiter.size == 1 || !memcmp(first + 1, delimiter.data + 1, delimiter.size - 1);
}

/* Where the first delimiter at or after `from` starts. */
static inline size_t find_next(batchrun_slice delimiter, batchrun_slice text, size_t from)
{
    while (from + delimiter.size <= text.size) {
        const char *const first =
            memchr(text.data + from, delimiter.data[0], text.size - from - delimiter.size + 1);
        if (!first)
            break;
        from = (size_t)(first - text.data);
        if (rest_follows(delimiter, first))
            return from;
        from++;
    }
    return NOWHERE;
}

/* The last place in [from, to) where the delimiter's bytes start. */
static size_t find_last(batchrun_slice delimiter, const char *text, size_t from, size_t to)
{
    for (const char *first; (first = memrchr(text + from, delimiter.data[0], to - from));) {
        to = (size_t)(first - text);
        if (rest_follows(delimiter, first))
            return to;
    }
    return NOWHERE;
}

static inline batchrun_slice take_next(const span_format *format, batchrun_slice *text)
{
    const size_t end = find_next(format->delimiter, *text, 0);
    batchrun_slice record = *text;
    if (end != NOWHERE)
        record.size = end - (format->lines && end && text->data[end - 1] == '\r');
    const size_t taken = end == NOWHERE ? text->size : end + format->delimiter.size;
    *text = (batchrun_slice){text->data + taken, text->size - taken};
    return record;
}

batchrun_slice span_next(const span_format *format, batchrun_slice *text)
{
    return take_next(format, text);
}

/* Bytes that spell the delimiter are surely one if no earlier such bytes overlap them. So the scan
 * can start there, and need not start at the first record. */
size_t span_whole(const span_format *format, batchrun_slice text)
{
    const batchrun_slice delimiter = format->delimiter;
    if (text.size < delimiter.size)
        return 0;
    size_t at = find_last(delimiter, text.data, 0, text.size - delimiter.size + 1);
    for (size_t earlier = at; earlier != NOWHERE && delimiter.size > 1;) {
        at = earlier;
        earlier = find_last(delimiter, text.data, at - size_min(at, delimiter.size - 1), at);
    }
    size_t end = 0;
    for (; at != NOWHERE; at = find_next(delimiter, text, end))
        end = at + delimiter.size;
    return end;
}

size_t span_frame(const span_format *format, batchrun_slice text, size_t *limit)
{
    if (!*limit)
        return span_whole(format, text);
    size_t end = 0;
    for (size_t at; *limit && (at = find_next(format->delimiter, text, end)) != NOWHERE; --*limit)
        end = at + format->delimiter.size;
    return end;
}

size_t span_count(const span_format *format, batchrun_slice text)
{
    const char first = format->delimiter.data[0];
    if (format->delimiter.size == 1)
        return text_count_byte(format->level, text, first) +
               (text.size && text.data[text.size - 1] != first);
    size_t count = 0;
    for (; text.size; count++)
        take_next(format, &text);
    return count;
}

bool span_is_plain(const span_format *format, batchrun_slice text)
{
    return span_whole(format, text) == text.size &&
           !(format->lines && memchr(text.data, '\r', text.size));
}

void span_copy(const span_format *format, batchrun_slice text, buffer *out)
{
    if (span_is_plain(format, text)) {
        buffer_add(out, text.data, text.size);
        return;
    }
    while (text.size) {
        const batchrun_slice record = take_next(format, &text);
        buffer_add(out, record.data, record.size);
        buffer_add(out, format->delimiter.data, format->delimiter.size);
    }
}

bool span_split(batchrun_context *context, const span_format *format, batchrun_slice text,
                const char *name, bool (*take)(batchrun_context *, batchrun_batch *))
{
    batchrun_value values[BATCH_SIZE];
    batchrun_origin origins[BATCH_SIZE];
    while (text.size) {
        uint8_t fates[BATCH_SIZE] = {BATCHRUN_KEPT};
        size_t count = 0;
        for (; text.size && count < BATCH_SIZE; count++) {
            const batchrun_slice record = take_next(format, &text);
            const uint32_t size = (uint32_t)record.size;
            values[count] =
                (batchrun_value){.text = record.data, .size = size, .kind = BATCHRUN_VALUE_TEXT};
            origins[count] = (batchrun_origin){.text = record.data, .size = size};
        }
        batchrun_field field = {.name = name, .values = values};
        batchrun_batch batch = {count, 1, &field, .origins = origins, .fates = fates, .shape = 1};
        if (!take(context, &batch))
            return false;
    }
    return true;
}
