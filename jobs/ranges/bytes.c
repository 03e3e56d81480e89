/* Reads records of any bytes, and passes each chunk on as one span. */
#include "base/memory.h"
#include "components/readers/text_input.h"
#include "components/records/span.h"
#include "ranges/ranges.h"

#include <stdlib.h>

#define LONGEST_DELIMITER 256
#define LARGEST_RANGE (1024 * MIB)

typedef struct {
    text_input input;
    const char *delimiter;
    int64_t range_size;
    span_format format;
} bytes_state;

static const batchrun_option options[] = {
    TEXT_INPUT_PATH_OPTIONS,
    {"delimiter", BATCHRUN_TEXT, offsetof(bytes_state, delimiter), .fallback = "\\n",
     .help = "What ends a record: any bytes, with the escapes \\n \\r \\t \\0 \\xHH and \\\\"},
    {"range_size", BATCHRUN_SIZE, offsetof(bytes_state, range_size), .tuning = true, .least = 1,
     .help = "How many bytes a worker reads at a time; chosen for speed if not set"},
    TEXT_INPUT_LIMIT_OPTION,
    {0},
};

/* `*at` is just after a backslash. Returns the byte that is meant, or -1. */
static int unescape(const char **at)
{
    static const char letters[] = "nrtfv\\", bytes[] = "\n\r\t\f\v\\";
    const char *const text = *at;
    const char *const letter = *text ? strchr(letters, *text) : NULL;
    if (letter) {
        ++*at;
        return bytes[letter - letters];
    }
    const bool hex = *text == 'x';
    const size_t count = hex ? size_min(strspn(text + 1, "0123456789abcdefABCDEF"), 2)
                             : size_min(strspn(text, "01234567"), 3);
    char digits[4] = {0};
    memcpy(digits, text + hex, count);
    *at += hex + count;
    const long value = strtol(digits, NULL, hex ? 16 : 8);
    return count > hex && value <= UINT8_MAX ? (int)value : -1;
}

static bool parse_delimiter(batchrun_context *context, const char *text, batchrun_slice *delimiter)
{
    char *const bytes = context->host->allocate(context, strlen(text) + 1);
    size_t size = 0;
    for (const char *at = text; *at;) {
        const unsigned char first = (unsigned char)*at++;
        const int byte = first == '\\' ? unescape(&at) : first;
        if (byte < 0)
            return context->host->fail(
                context, BATCHRUN_BAD_OPTION,
                "use \\n, \\r, \\t, \\0 or \\x and two hex digits; a backslash is \\\\, and other "
                "characters need none",
                "the delimiter \"%s\" has an unknown escape", text);
        bytes[size++] = (char)byte;
    }
    *delimiter = (batchrun_slice){bytes, size};
    return (size && size <= LONGEST_DELIMITER) ||
           context->host->fail(context, BATCHRUN_BAD_OPTION, "write a line feed as \\n, NUL as \\0",
                               "the delimiter must have from 1 to %d bytes", LONGEST_DELIMITER);
}

static bool check(batchrun_context *context)
{
    static const batchrun_column record = {.name = "record", .type = BATCHRUN_COLUMN_TEXT};
    bytes_state *const self = context->state;
    batchrun_schema schema = {&record, 1, .others = BATCHRUN_OTHERS_NONE};
    if (!parse_delimiter(context, self->delimiter, &schema.delimiter))
        return false;
    if ((size_t)self->range_size > LARGEST_RANGE)
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "range_size can be 1GiB at most");
    self->format = span_format_for(schema.delimiter);
    context->host->declare_schema(context, &schema);
    context->host->prefer_chunk_size(context, (size_t)self->range_size);
    return text_input_check(context);
}

static size_t frame(batchrun_context *context, batchrun_slice text, size_t *limit)
{
    const bytes_state *const self = context->state;
    return span_frame(&self->format, text, limit);
}

static bool parse(batchrun_context *context, const batchrun_chunk *chunk)
{
    const bytes_state *const self = context->state;
    const batchrun_slice delimiter = self->format.delimiter;
    const bool counted = delimiter.size == 1 && delimiter.data[0] == '\n' && !chunk->last;
    const size_t count = counted ? chunk->line_feeds : span_count(&self->format, chunk->text);
    return context->host->emit(context, &(batchrun_batch){.count = count, .span = chunk->text});
}

const batchrun_component bytes_reader = {
    .size = sizeof(batchrun_component),
    .kind = BATCHRUN_READER,
    .type = "bytes",
    .help = "Reads records of any bytes, each ended by a delimiter",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE,
    .options = options,
    .state_size = sizeof(bytes_state),
    .check = check,
    .frame = frame,
    .parse = parse,
};
