#include "components/sqlite/affinity.h"

#include "components/expression/sql_values.h"
#include "components/records/fields.h"
#include "components/records/value.h"

#include <string.h>

affinity affinity_of_type(const char *type)
{
    if (strcasestr(type, "INT"))
        return AFFINITY_NUMERIC;
    if (strcasestr(type, "CHAR") || strcasestr(type, "CLOB") || strcasestr(type, "TEXT"))
        return AFFINITY_TEXT;
    if (!*type || strcasestr(type, "BLOB") || strcasecmp(type, "ANY") == 0)
        return AFFINITY_NONE;
    if (strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB"))
        return AFFINITY_REAL;
    return AFFINITY_NUMERIC;
}

/* The converters below return NULL, or what is wrong with the value. */

static const char *take_plain(affinity column, const batchrun_value *from, batchrun_value *to)
{
    const batchrun_column_type type =
        column == AFFINITY_REAL ? BATCHRUN_COLUMN_DECIMAL : BATCHRUN_COLUMN_ANY;
    return sql_values_plain(from, type, to) ? NULL : "would lose digits as a REAL";
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

/* Text that is plainly a number becomes one in a numeric column. Other text is left to SQLite. */
static const char *take_numeric_text(affinity column, const batchrun_value *from,
                                     batchrun_value *to)
{
    const char *const end = from->text + from->size;
    const char *const first = from->text + (from->size && *from->text == '-');
    const char *const point = skip_digits(first, end);
    const bool whole = point == end;
    if (point == first ||
        (!whole && (*point != '.' || point + 1 == end || skip_digits(point + 1, end) != end)))
        return NULL;
    if (*first == '0' && point - first > 1)
        return "would lose its leading zeros in a numeric column";
    const char *const largest = first == from->text ? "9223372036854775807" : "9223372036854775808";
    const size_t digits = (size_t)(point - first), most = strlen(largest);
    const bool fits =
        whole && (digits < most || (digits == most && memcmp(first, largest, most) <= 0));
    const batchrun_value number = value_of_text(
        fits ? BATCHRUN_VALUE_DIGITS : BATCHRUN_VALUE_DECIMAL, from->text, from->size);
    return take_plain(column, &number, to);
}

static void take_spelling(batchrun_context *context, const batchrun_value *from, batchrun_value *to)
{
    value_spelling room;
    const batchrun_slice text = value_text(from, &room);
    char *const copy = context->host->scratch(context, text.size);
    *to = value_of_text(BATCHRUN_VALUE_TEXT, memcpy(copy, text.data, text.size), text.size);
}

static const char *convert(batchrun_context *context, affinity column, const batchrun_value *from,
                           batchrun_value *to)
{
    *to = *from;
    if (value_has_text(from))
        to->kind = BATCHRUN_VALUE_TEXT;
    if (column == AFFINITY_TEXT) {
        if (from->kind == BATCHRUN_VALUE_REAL || from->kind == BATCHRUN_VALUE_BOOL)
            take_spelling(context, from, to);
        return NULL;
    }
    if (from->kind != BATCHRUN_VALUE_TEXT)
        return take_plain(column, from, to);
    return column == AFFINITY_NONE ? NULL : take_numeric_text(column, from, to);
}

void affinity_convert(batchrun_context *context, batchrun_batch *batch, const char *name,
                      affinity column, const batchrun_value *from, batchrun_value *to)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->fates[i] != BATCHRUN_KEPT)
            continue;
        const char *const fault = convert(context, column, &from[i], &to[i]);
        if (!fault)
            continue;
        value_spelling room;
        fields_reject(context, batch, i,
                      "to keep it as it is, store it as text in a TEXT column; otherwise declare "
                      "its type under `columns`, and round it if need be",
                      "column \"%s\": %s %s", name, value_quote(value_text(&from[i], &room)).text,
                      fault);
    }
}
