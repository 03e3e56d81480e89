/* The `columns` of a file reader, and the conversion of text to their types. */
#pragma once

#include <batchrun/plugin.h>

/* How a file spells its values. All but `columns` may be left zero. */
typedef struct {
    batchrun_pairs columns; /* names and types; the empty type is text */
    batchrun_list nulls;
    const char *decimal, *thousands, *date_format;
} column_options;

/* Rows for the option table of a reader that has its column_options at the offset `at`. The reader
 * adds its own row for `columns`. */
/* clang-format off */
#define COLUMN_SPELLING_OPTIONS(at)                                                                \
    {"null", BATCHRUN_TEXTS, (at) + offsetof(column_options, nulls),                               \
     .help = "Spellings of a missing value; an empty field is one for every type but text"},       \
    {"decimal", BATCHRUN_TEXT, (at) + offsetof(column_options, decimal), .fallback = ".",          \
     .help = "The decimal mark"},                                                                  \
    {"thousands", BATCHRUN_TEXT, (at) + offsetof(column_options, thousands),                       \
     .help = "The mark between groups of three digits"},                                           \
    {"date_format", BATCHRUN_TEXT, (at) + offsetof(column_options, date_format),                   \
     .help = "The order of a date's parts where it is not plain from the text, as in %d/%m/%Y"}
/* clang-format on */

/* The options, checked and made ready. It lasts as long as the step, and any worker may use it. */
typedef struct column_rules column_rules;

/* For a reader's check. Sets `*schema` to the columns, in their order, with undeclared others; the
 * caller declares it. NULL on failure. */
const column_rules *columns_check(batchrun_context *context, const column_options *options,
                                  batchrun_schema *schema);

/* The declared column that a file means by `name`, or -1. An exact match wins; otherwise letter
 * case, outer spaces, and a space or hyphen for an underscore make no difference. */
ptrdiff_t columns_find(const column_rules *rules, batchrun_slice name);

/* Converts one field of a batch that the reader is about to emit, which must have origins and
 * fates. Each value of a kept record becomes null, or the kind that suits `type` (TEXT, DIGITS,
 * DECIMAL or BOOL) in its plain spelling; one that is plain already keeps its bytes. The values may
 * be of any kind, as JSON's are. A value that does not fit rejects its record, naming the column,
 * the value and the option that would make it fit. With BATCHRUN_COLUMN_ANY, only `null` is
 * applied. */
void columns_convert(batchrun_context *context, const column_rules *rules, batchrun_batch *batch,
                     size_t field, batchrun_column_type type);
