/* The line at a file's end that says how many records it has. */
#include "base/memory.h"
#include "components/readers/csv/reader.h"
#include "components/records/value.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <inttypes.h>
#include <pcre2.h>

/* It is used once for each file, so it is not kept. NULL on failure. */
static pcre2_code *compile(batchrun_context *context, const char *pattern)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *const compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(code, message, sizeof message);
        context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                            "the trailer's pattern, at byte %zu: %s", offset, (char *)message);
    }
    return compiled;
}

static bool check_pattern(batchrun_context *context, const char *pattern)
{
    pcre2_code *const compiled = compile(context, pattern);
    if (!compiled)
        return false;
    uint32_t groups = 0;
    pcre2_pattern_info(compiled, PCRE2_INFO_CAPTURECOUNT, &groups);
    pcre2_code_free(compiled);
    return groups || context->host->fail(context, BATCHRUN_BAD_OPTION,
                                         "put parentheses around the count, as in '^END,(\\d+)'",
                                         "the trailer's pattern has no group");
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
        return csv_starts_with(line, trailer->prefix)
                   ? (batchrun_slice){line.data + size, line.size - size}
                   : part;
    }
    pcre2_code *const compiled = memory_required(compile(context, trailer->pattern));
    pcre2_match_data *const match = memory_required(pcre2_match_data_create(2, NULL));
    if (pcre2_match(compiled, (PCRE2_SPTR)line.data, line.size, 0, 0, match, NULL) >= 0) {
        const PCRE2_SIZE *const group = pcre2_get_ovector_pointer(match) + 2;
        if (group[0] != PCRE2_UNSET)
            part = (batchrun_slice){line.data + group[0], group[1] - group[0]};
    }
    pcre2_match_data_free(match);
    pcre2_code_free(compiled);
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
