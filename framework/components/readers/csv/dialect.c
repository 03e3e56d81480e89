#include "components/readers/csv/dialect.h"

#include "base/memory.h"
#include "base/slice.h"

#include <string.h>

static bool can_delimit(char byte)
{
    return byte > 0 && !strchr("\r\n\".+-", byte) && !(byte >= '0' && byte <= '9') &&
           !((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

bool csv_check_delimiter(batchrun_context *context, const char *option, char *delimiter)
{
    static const struct {
        const char *name;
        char byte;
    } named[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'},
                 {"bar", '|'},   {"pipe", '|'},      {"space", ' '}};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (!strcmp(option, named[i].name)) {
            *delimiter = named[i].byte;
            return true;
        }
    }
    *delimiter = option[0];
    if (strlen(option) == 1 && can_delimit(option[0]))
        return true;
    return context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "give comma, semicolon, tab, bar or space, or in quotes one ASCII "
                               "character that is no letter, quote, line end or part of a number",
                               "\"%s\" cannot be the delimiter", option);
}

bool csv_is_blank(char delimiter, batchrun_slice line)
{
    for (size_t i = 0; i < line.size; i++)
        if (!csv_is_filler(delimiter, line.data[i]))
            return false;
    return true;
}

bool csv_is_comment(const csv_dialect *dialect, batchrun_slice line)
{
    return dialect->comment.size && slice_starts_with(line, dialect->comment.data);
}

bool csv_is_record(const csv_dialect *dialect, batchrun_slice line)
{
    return !csv_is_blank(dialect->delimiter, line) && !csv_is_comment(dialect, line);
}

/* `end` if there is none. */
static const char *closing_quote(char quote, const char *at, const char *end)
{
    for (; (at = memchr(at, quote, (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != quote)
            return at;
    return end;
}

static bool only_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at == end;
}

csv_field csv_take_field(const csv_dialect *dialect, batchrun_slice *rest)
{
    const char *const start = rest->data;
    const char *const end = start + rest->size;
    const bool quoted = dialect->quoting && start < end && *start == dialect->quote;
    const char *const closer = quoted ? closing_quote(dialect->quote, start + 1, end) : start;
    const char *const delimiter = memchr(closer, dialect->delimiter, (size_t)(end - closer));
    const char *const stop = delimiter ?: end;
    *rest = (batchrun_slice){0};
    if (delimiter) {
        const char *const next =
            stop + (dialect->spaced && stop + 1 < end && stop[1] == ' ' ? 2 : 1);
        *rest = (batchrun_slice){next, (size_t)(end - next)};
    }
    if (quoted && closer < end && only_spaces(closer + 1, stop))
        return (csv_field){{start + 1, (size_t)(closer - start - 1)}, .quoted = true};
    return (csv_field){{start, (size_t)(stop - start)}, .damaged = quoted};
}

char *csv_copy_field(const csv_dialect *dialect, csv_field field, char *to)
{
    for (size_t i = 0; i < field.text.size; i++) {
        *to++ = field.text.data[i];
        if (field.quoted && field.text.data[i] == dialect->quote)
            i++;
    }
    return to;
}
