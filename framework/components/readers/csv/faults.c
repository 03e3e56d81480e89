/* Says what is wrong with a record that does not fit its file.
 *
 * A stray quote at the start of a field swallows lines until the next quote. Skipping such a record
 * would drop good ones and count them as one, so where that may have happened the step fails. */
#include "base/slice.h"
#include "components/readers/csv/reader.h"
#include "components/records/value.h"

#define QUOTE_HINT "close or remove the quote; if the file never quotes fields, set `quote` to ''"

typedef struct {
    size_t fields;
    size_t damaged_column;
    batchrun_slice damaged; /* the first such field */
    batchrun_slice surplus; /* the first field past the columns that is not empty */
    bool spaced_quote;      /* a field starts with a space and a quote */
    bool bare_return;       /* outside quotes */
} findings;

static findings examine(const csv_file *file, batchrun_slice record)
{
    findings found = {0};
    for (; record.data; found.fields++) {
        const csv_field field = csv_take_field(&file->dialect, &record);
        if (field.damaged && !found.damaged.data) {
            found.damaged = field.text;
            found.damaged_column = found.fields;
        }
        if (found.fields >= file->column_count && field.text.size && !found.surplus.data)
            found.surplus = field.text;
        found.spaced_quote |= !field.quoted && slice_starts_with(field.text, " \"");
        found.bare_return |= !field.quoted && memchr(field.text.data, '\r', field.text.size);
    }
    return found;
}

/* Whether a line after the record's first has at least this many delimiters. */
static bool has_later_line(const csv_dialect *dialect, batchrun_slice record, size_t delimiters)
{
    bool later = false;
    size_t count = 0;
    for (size_t i = 0; i < record.size; i++) {
        count += record.data[i] == dialect->delimiter;
        if (record.data[i] == '\n' || record.data[i] == dialect->line_end) {
            later = true;
            count = 0;
        }
        if (later && count >= delimiters)
            return true;
    }
    return false;
}

static const char *count_hint(const csv_file *file, const findings *found)
{
    if (found->fields < file->width)
        return "add the missing fields; if the line is no record, see `comment` and `trailer`";
    if (found->spaced_quote)
        return "remove the space between the delimiter and the opening quote";
    if (!found->surplus.data)
        return "remove the delimiter at the line's end, or add one to the header";
    return "put quotes around a field that holds the delimiter, or name the extra column";
}

static void reject(batchrun_context *context, batchrun_slice record, const findings *found)
{
    const csv_file *const file = &((const csv_state *)context->state)->file;
    const batchrun_origin origin = {.text = record.data, .size = (uint32_t)record.size};
    if (slice_starts_with(record, BYTE_ORDER_MARK))
        context->host->reject(context, &origin,
                              "if files were joined, give them to `path` one by one",
                              "a byte order mark starts the line %s", value_quote(record).text);
    else if (found->damaged.data && found->damaged_column < file->column_count)
        context->host->reject(context, &origin, "double each quote inside a quoted field",
                              "column \"%s\": %s goes on after its closing quote",
                              file->columns[found->damaged_column].name,
                              value_quote(found->damaged).text);
    else if (found->fields < file->column_count)
        context->host->reject(context, &origin, count_hint(file, found),
                              "expected %zu fields but found %zu: column \"%s\" is missing",
                              file->width, found->fields, file->columns[found->fields].name);
    else if (found->fields == file->width)
        context->host->reject(context, &origin, "give that column a name in the header",
                              "%s stands after the last column, \"%s\"",
                              value_quote(found->surplus).text,
                              file->columns[file->column_count - 1].name);
    else
        context->host->reject(context, &origin, count_hint(file, found),
                              "expected %zu fields but found %zu in %s", file->width, found->fields,
                              value_quote(record).text);
}

bool csv_report_bad_record(batchrun_context *context, batchrun_slice record)
{
    const csv_file *const file = &((const csv_state *)context->state)->file;
    const findings found = examine(file, record);
    if (has_later_line(&file->dialect, record, found.damaged.data ? 0 : file->width - 1))
        return context->host->fail_at(context, record.data, QUOTE_HINT,
                                      "a quote in this malformed record takes in the lines after "
                                      "it, so it cannot be skipped");
    if (found.bare_return && found.fields >= 2 * file->width - 1)
        return context->host->fail_at(
            context, record.data, "save the file with one kind of line end",
            "lines end with a bare carriage return here, but the file's first line does not");
    reject(context, record, &found);
    return true;
}

bool csv_fail_unclosed(batchrun_context *context, const char *record)
{
    return context->host->fail_at(context, record, QUOTE_HINT,
                                  "the input ends inside a quoted field of this record");
}

bool csv_fail_checkpoint(batchrun_context *context)
{
    return context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                               "the csv reader's checkpoint is damaged");
}
