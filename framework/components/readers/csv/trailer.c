/* The line at a file's end that says how many records it has. */
#include "base/slice.h"
#include "components/readers/csv/reader.h"
#include "components/records/matcher.h"
#include "components/records/value.h"

#include <inttypes.h>

/* It is used once for each file, so it is not kept. */
static bool compile(batchrun_context *context, const char *pattern, matcher *search)
{
    error err;
    if (matcher_compile(search, slice_of(pattern), MATCHER_DOUBTS_TEXT, &err))
        return true;
    const char *const place = strrchr(err.message, ',');
    return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL, "the trailer's pattern%s: %.*s",
                               place, (int)(place - err.message), err.message);
}

static bool check_pattern(batchrun_context *context, const char *pattern)
{
    matcher search;
    const bool sound = compile(context, pattern, &search) &&
                       (matcher_has_group(&search) ||
                        context->host->fail(context, BATCHRUN_BAD_OPTION,
                                            "put parentheses around the count, as in '^END,(\\d+)'",
                                            "the trailer's pattern has no group"));
    matcher_free(&search);
    return sound;
}

bool csv_trailer_check(batchrun_context *context, const csv_trailer *trailer)
{
    if (trailer->prefix && trailer->pattern)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "a trailer has a `prefix` or a `pattern`, not both");
    if (trailer->prefix || trailer->pattern)
        context->host->declare_traits(context, BATCHRUN_TRAIT_CHECKS_AT_END);
    return !trailer->pattern || check_pattern(context, trailer->pattern);
}

/* The part of the line that holds the count; empty if the line is no trailer. */
static batchrun_slice count_part(batchrun_context *context, const csv_trailer *trailer,
                                 batchrun_slice line)
{
    batchrun_slice part = {0};
    if (trailer->prefix) {
        const size_t size = strlen(trailer->prefix);
        return slice_starts_with(line, trailer->prefix)
                   ? (batchrun_slice){line.data + size, line.size - size}
                   : part;
    }
    matcher search;
    if (compile(context, trailer->pattern, &search))
        part = matcher_first_group(&search, line);
    matcher_free(&search);
    return part;
}

static bool first_number(batchrun_slice text, uint64_t *number)
{
    bool found = false;
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        const unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 && found)
            break;
        if (digit > 9)
            continue;
        if (*number >= UINT64_MAX / 10)
            return false;
        *number = *number * 10 + digit;
        found = true;
    }
    return found;
}

bool csv_trailer_take(batchrun_context *context, const batchrun_chunk *chunk, batchrun_slice *text)
{
    static const char hint[] = "the file may be incomplete: get it again, or correct `trailer`";
    const csv_state *const self = context->state;
    const size_t framed = self->file.framed_bytes - chunk->offset;
    if (framed > chunk->text.size)
        return csv_fail_checkpoint(context);
    uint64_t records = self->file.framed_records;
    batchrun_slice last = {0};
    for (batchrun_slice rest = {chunk->text.data + framed, chunk->text.size - framed}; rest.size;) {
        batchrun_slice line;
        csv_take_line(self, &self->file.dialect, &rest, &line);
        if (csv_is_record(&self->file.dialect, line)) {
            records += last.data != NULL;
            last = line;
        }
    }
    uint64_t stated = 0;
    if (!last.data)
        return context->host->fail(context, BATCHRUN_FATAL, hint, "%s: the trailer is missing",
                                   chunk->file);
    if (!first_number(count_part(context, &self->trailer, last), &stated))
        return context->host->fail_at(context, last.data, hint,
                                      "the trailer is missing: the last record is %s",
                                      value_quote(last).text);
    if (stated != records)
        return context->host->fail_at(
            context, last.data, hint,
            "the trailer counts %" PRIu64 " records, but the file has %" PRIu64, stated, records);
    text->size = (size_t)(last.data - text->data);
    return true;
}
