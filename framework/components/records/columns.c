/* Checks a reader's column options, and matches a file's names to them. */
#include "base/memory.h"
#include "base/slice.h"
#include "components/records/column_rules.h"
#include "components/records/cursor.h"
#include "components/records/fields.h"
#include "spec/nearest.h"

#include <utf8proc.h>

/* The types' own names come first. */
#define OWN_TYPE_NAMES 6
static const struct {
    const char *name;
    batchrun_column_type type;
} type_names[] = {
    {"text", BATCHRUN_COLUMN_TEXT},       {"int", BATCHRUN_COLUMN_INT},
    {"decimal", BATCHRUN_COLUMN_DECIMAL}, {"bool", BATCHRUN_COLUMN_BOOL},
    {"date", BATCHRUN_COLUMN_DATE},       {"timestamp", BATCHRUN_COLUMN_TIMESTAMP},
    {"", BATCHRUN_COLUMN_TEXT},           {"string", BATCHRUN_COLUMN_TEXT},
    {"str", BATCHRUN_COLUMN_TEXT},        {"varchar", BATCHRUN_COLUMN_TEXT},
    {"integer", BATCHRUN_COLUMN_INT},     {"bigint", BATCHRUN_COLUMN_INT},
    {"long", BATCHRUN_COLUMN_INT},        {"number", BATCHRUN_COLUMN_DECIMAL},
    {"numeric", BATCHRUN_COLUMN_DECIMAL}, {"float", BATCHRUN_COLUMN_DECIMAL},
    {"double", BATCHRUN_COLUMN_DECIMAL},  {"real", BATCHRUN_COLUMN_DECIMAL},
    {"boolean", BATCHRUN_COLUMN_BOOL},    {"datetime", BATCHRUN_COLUMN_TIMESTAMP},
};

static bool check_type(batchrun_context *context, const char *typed, batchrun_column *column)
{
    nearest own = {.typed = typed}, any = own;
    for (size_t i = 0; i < COUNT_OF(type_names); i++) {
        if (cursor_spells(cursor_trim(slice_of(typed)), type_names[i].name)) {
            column->type = type_names[i].type;
            return true;
        }
        if (type_names[i].name[0])
            nearest_offer(&any, type_names[i].name);
        if (i < OWN_TYPE_NAMES)
            nearest_offer(&own, type_names[i].name);
    }
    arena pool = {0};
    context->host->fail(context, BATCHRUN_BAD_OPTION, nearest_hint(&pool, any.best ? &any : &own),
                        "column \"%s\": unknown type \"%s\"", column->name, typed);
    arena_free(&pool);
    return false;
}

static bool check_columns(batchrun_context *context, batchrun_pairs declared,
                          batchrun_schema *schema)
{
    batchrun_column *const columns =
        context->host->allocate(context, declared.count * sizeof *columns);
    *schema = (batchrun_schema){columns, 0, .others = BATCHRUN_OTHERS_UNDECLARED};
    for (; schema->count < declared.count; schema->count++) {
        const char *const name = declared.names[schema->count];
        if (fields_find_column(schema, name))
            return context->host->fail(context, BATCHRUN_BAD_OPTION, "rename or remove one of them",
                                       "`columns` names \"%s\" twice", name);
        if (strchr(name, ':') && !*declared.values[schema->count])
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "write name: type, with a space after the colon",
                                       "the column \"%s\" has no type", name);
        columns[schema->count].name = name;
        if (!check_type(context, declared.values[schema->count], &columns[schema->count]))
            return false;
    }
    return true;
}

static bool check_mark(batchrun_context *context, const char *option, const char *mark)
{
    utf8proc_int32_t code;
    if (!mark || (utf8proc_iterate((const utf8proc_uint8_t *)mark, -1, &code) ==
                      (utf8proc_ssize_t)strlen(mark) &&
                  !strpbrk(mark, "0123456789+-eE")))
        return true;
    return context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "give one character in quotes, such as \",\" or \".\"",
                               "`%s` cannot be \"%s\"", option, mark);
}

static bool check_marks(batchrun_context *context, const number_marks *marks)
{
    if (!check_mark(context, "decimal", marks->decimal) ||
        !check_mark(context, "thousands", marks->thousands))
        return false;
    if (!marks->thousands || strcmp(marks->decimal, marks->thousands) != 0)
        return true;
    return context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "for numbers like 1.234,5 set `thousands: \".\"` and "
                               "`decimal: \",\"`",
                               "`decimal` and `thousands` are both \"%s\"", marks->decimal);
}

static bool check_date_format(batchrun_context *context, const char *format)
{
    const char *const problem = format ? spelling_check_date_format(format) : NULL;
    return !problem ||
           context->host->fail(context, BATCHRUN_BAD_OPTION,
                               "write it like \"%d/%m/%Y %H:%M\"; the parts are %Y %y %m %b %B %d "
                               "%H %I %p %M %S %f %z",
                               "`date_format` \"%s\" %s", format, problem);
}

static const char *text_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

const column_rules *columns_check(batchrun_context *context, const column_options *options,
                                  batchrun_schema *schema)
{
    batchrun_slice *const nulls =
        context->host->allocate(context, options->nulls.count * sizeof *nulls);
    for (size_t i = 0; i < options->nulls.count; i++)
        nulls[i] = slice_of(options->nulls.items[i]);
    column_rules *const rules = context->host->allocate(context, sizeof *rules);
    *rules = (column_rules){
        .names = {options->columns.names, options->columns.count},
        .nulls = nulls,
        .null_count = options->nulls.count,
        .marks = {text_or(options->decimal, "."), text_or(options->thousands, NULL)},
        .date_format = text_or(options->date_format, NULL),
    };
    const bool ok = check_columns(context, options->columns, schema) &&
                    check_marks(context, &rules->marks) &&
                    check_date_format(context, rules->date_format);
    return ok ? rules : NULL;
}

/* The next character of a name, in the form in which names are compared. */
static int32_t take_folded(cursor *in)
{
    if (cursor_take_space(in) || cursor_take(in, "-"))
        return '_';
    utf8proc_int32_t code;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)in->at, in->end - in->at, &code);
    if (size <= 0)
        return -(unsigned char)*in->at++;
    in->at += size;
    return utf8proc_tolower(code);
}

static bool alike(batchrun_slice a, batchrun_slice b)
{
    cursor left = cursor_over(cursor_trim(a)), right = cursor_over(cursor_trim(b));
    while (!cursor_done(&left) && !cursor_done(&right))
        if (take_folded(&left) != take_folded(&right))
            return false;
    return cursor_done(&left) && cursor_done(&right);
}

ptrdiff_t columns_find(const column_rules *rules, batchrun_slice name)
{
    const char *const *const names = rules->names.items;
    for (size_t i = 0; i < rules->names.count; i++)
        if (slice_equal(slice_of(names[i]), name))
            return (ptrdiff_t)i;
    ptrdiff_t found = -1;
    for (size_t i = 0; i < rules->names.count; i++) {
        if (!alike(slice_of(names[i]), name))
            continue;
        if (found >= 0)
            return -1;
        found = (ptrdiff_t)i;
    }
    return found;
}
