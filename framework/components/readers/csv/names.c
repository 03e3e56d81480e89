/* Gives a file's columns their names and types. */
#include "base/slice.h"
#include "components/readers/csv/reader.h"
#include "components/records/value.h"

#include "spec/nearest.h"

#include <search.h>
#include <stdlib.h>

static const char *positional_name(csv_file *file, size_t index)
{
    return arena_format(&file->pool, "column_%zu", index + 1);
}

void csv_name_by_position(csv_state *self, size_t count)
{
    csv_file *const file = &self->file;
    file->column_count = count;
    file->columns = ARENA_NEW(&file->pool, batchrun_column, count);
    for (size_t i = 0; i < count; i++)
        file->columns[i] = self->declared.count
                               ? self->declared.columns[i]
                               : (batchrun_column){.name = positional_name(file, i)};
}

static batchrun_slice without_spaces(batchrun_slice text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size && text.data[0] == ' ')
        text = (batchrun_slice){text.data + 1, text.size - 1};
    return text;
}

/* Columns without a name at the line's end come from a trailing delimiter, and are left out. */
static bool read_names(batchrun_context *context, csv_file *file, batchrun_slice line)
{
    file->columns = ARENA_NEW(&file->pool, batchrun_column, file->width);
    for (size_t i = 0; line.data; i++) {
        csv_field field = csv_take_field(&file->dialect, &line);
        if (field.damaged)
            return context->host->fail_at(
                context, field.text.data, "repair the header, or set `delimiter` or `quote`",
                "the quotes of the name %s do not enclose it", value_quote(field.text).text);
        if (!field.quoted)
            field.text = without_spaces(field.text);
        char *const name = ARENA_NEW(&file->pool, char, field.text.size + 1);
        csv_copy_field(&file->dialect, field, name);
        file->columns[i].name = name[0] ? name : positional_name(file, i);
        if (name[0] || !i)
            file->column_count = i + 1;
    }
    return true;
}

static bool fail_missing(batchrun_context *context, const char *line, const char *name)
{
    csv_file *const file = &((csv_state *)context->state)->file;
    nearest search = {.typed = name};
    for (size_t i = 0; i < file->column_count; i++)
        nearest_offer(&search, file->columns[i].name);
    const char *const hint = nearest_hint(&file->pool, &search);
    return context->host->fail_at(
        context, line,
        search.best
            ? hint
            : arena_format(&file->pool, "%s; or see `header`, `delimiter` and `skip_lines`", hint),
        "the header has no column \"%s\"", name);
}

typedef struct {
    size_t column;
    size_t rivals; /* columns that fit as well as this one, itself included */
    bool exact;
} claim;

static claim *claim_declared(csv_state *self)
{
    csv_file *const file = &self->file;
    claim *const claims = ARENA_NEW(&file->pool, claim, self->declared.count);
    for (size_t i = 0; i < file->column_count; i++) {
        const char *const name = file->columns[i].name;
        const ptrdiff_t found = columns_find(self->rules, slice_of(name));
        if (found < 0)
            continue;
        const bool exact = !strcmp(name, self->declared.columns[found].name);
        if (!claims[found].rivals || exact > claims[found].exact)
            claims[found] = (claim){i, 1, exact};
        else if (exact == claims[found].exact)
            claims[found].rivals++;
    }
    return claims;
}

static bool apply_declared(batchrun_context *context, csv_state *self, const char *line)
{
    const claim *const claims = claim_declared(self);
    for (size_t i = 0; i < self->declared.count; i++) {
        const char *const name = self->declared.columns[i].name;
        if (!claims[i].rivals)
            return fail_missing(context, line, name);
        if (claims[i].rivals > 1)
            return context->host->fail_at(
                context, line,
                "rename one, or name all fields in `columns` with `header: false` and `skip_lines`",
                "the header has %zu columns that could be \"%s\"", claims[i].rivals, name);
        self->file.columns[claims[i].column] = self->declared.columns[i];
    }
    return true;
}

/* The entry's data is the first column of that name. */
static batchrun_column *owner_of(struct hsearch_data *table, arena *pool, batchrun_column *column)
{
    ENTRY *entry = NULL;
    if (!hsearch_r((ENTRY){arena_text(pool, column->name), column}, ENTER, &entry, table))
        abort();
    return entry->data;
}

/* A second `name` becomes `name_2`, or the next such name that the header does not have. */
static void number_duplicates(csv_file *file)
{
    struct hsearch_data table = {0};
    if (!hcreate_r(4 * file->column_count, &table))
        abort();
    size_t *const repeats = ARENA_NEW(&file->pool, size_t, file->column_count);
    for (size_t i = 0; i < file->column_count; i++)
        owner_of(&table, &file->pool, &file->columns[i]);
    for (size_t i = 0; i < file->column_count; i++) {
        batchrun_column *const column = &file->columns[i];
        const batchrun_column *const first = owner_of(&table, &file->pool, column);
        while (owner_of(&table, &file->pool, column) != column)
            column->name = arena_format(&file->pool, "%s_%zu", first->name,
                                        ++repeats[first - file->columns] + 1);
    }
    hdestroy_r(&table);
}

bool csv_name_from_header(batchrun_context *context, batchrun_slice line)
{
    csv_state *const self = context->state;
    if (!read_names(context, &self->file, line) || !apply_declared(context, self, line.data))
        return false;
    number_duplicates(&self->file);
    return true;
}
