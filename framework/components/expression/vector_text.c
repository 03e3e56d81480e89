/* The fast path's text functions. Several of SQLite's stop at a NUL, so that is left to it. */

#include "components/expression/vector_operators.h"

#include "base/memory.h"
#include "components/records/value.h"

#include <sqlite3.h>
#include <string.h>

#define MAX_JOINED (64 * KIB)
#define MAX_MATCHED 512

static bool is_text(const batchrun_value *value)
{
    return value->kind == BATCHRUN_VALUE_TEXT;
}

static bool is_text_without_nul(const batchrun_value *value)
{
    return is_text(value) && !memchr(value->text, 0, value->size);
}

/* Whether it is text of ASCII other than NUL. */
static bool is_simple(const batchrun_value *value)
{
    if (!is_text(value))
        return false;
    bool simple = true;
    for (size_t i = 0; i < value->size; i++)
        simple &= (signed char)value->text[i] > 0;
    return simple;
}

/* The most bytes that the value takes as text, or too many if SQLite must spell it. */
static size_t joined_size(const batchrun_value *value)
{
    return is_text(value) ? value->size : value->kind == BATCHRUN_VALUE_INTEGER ? 20 : SIZE_MAX / 2;
}

static char *join(char *to, const batchrun_value *value)
{
    return is_text(value) ? mempcpy(to, value->text, value->size)
                          : value_spell_integer(to, value->integer);
}

void vector_concatenate(const vector_block *block, batchrun_value *values,
                        const batchrun_value *right)
{
    size_t total = 0;
    for (size_t i = 0; i < block->count; i++) {
        const size_t size = joined_size(&values[i]) + joined_size(&right[i]);
        total += size <= MAX_JOINED ? size : 0;
    }
    char *to = block->context->host->scratch(block->context, total);
    for (size_t i = 0; i < block->count; i++) {
        if (joined_size(&values[i]) + joined_size(&right[i]) > MAX_JOINED) {
            values[i] = vector_null_or_unsure(&values[i], &right[i]);
            continue;
        }
        char *const end = join(join(to, &values[i]), &right[i]);
        values[i] = value_of_text(BATCHRUN_VALUE_TEXT, to, (size_t)(end - to));
        to = end;
    }
}

void vector_change_case(const vector_block *block, term_kind kind, batchrun_value *values)
{
    const unsigned first = kind == TERM_LOWER ? 'A' : 'a';
    size_t total = 0;
    for (size_t i = 0; i < block->count; i++)
        total += is_text(&values[i]) ? values[i].size : 0;
    char *to = block->context->host->scratch(block->context, total);
    for (batchrun_value *value = values; value < values + block->count; value++) {
        if (!is_simple(value)) {
            *value = vector_null_or_unsure(value, value);
            continue;
        }
        const char *const from = value->text;
        value->text = to;
        for (size_t i = 0, size = value->size; i < size; i++)
            *to++ = (char)(from[i] ^ (((unsigned)from[i] - first < 26) << 5));
    }
}

void vector_length(batchrun_value *values, size_t count)
{
    for (batchrun_value *value = values; value < values + count; value++) {
        if (!is_text_without_nul(value)) {
            *value = vector_null_or_unsure(value, value);
            continue;
        }
        int64_t characters = 0;
        for (size_t i = 0; i < value->size; i++)
            characters += (value->text[i] & 0xc0) != 0x80;
        *value = vector_integer(characters);
    }
}

void vector_trim(batchrun_value *values, size_t count)
{
    for (batchrun_value *value = values; value < values + count; value++) {
        if (!is_text(value)) {
            *value = vector_null_or_unsure(value, value);
            continue;
        }
        for (; value->size && value->text[0] == ' '; value->size--)
            value->text++;
        while (value->size && value->text[value->size - 1] == ' ')
            value->size--;
    }
}

/* Some versions of SQLite take only the low 32 bits of a position. */
static bool is_position(const batchrun_value *value, int64_t least)
{
    return value->kind == BATCHRUN_VALUE_INTEGER && value->integer >= least &&
           value->integer < INT32_MAX / 2;
}

void vector_skip(batchrun_value *values, const batchrun_value *starts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        batchrun_value *const value = &values[i];
        if (!is_position(&starts[i], 1) || !is_simple(value)) {
            *value = vector_null_or_unsure(value, &starts[i]);
            continue;
        }
        const size_t skipped = size_min((size_t)starts[i].integer - 1, value->size);
        *value = value_of_text(BATCHRUN_VALUE_TEXT, value->text + skipped, value->size - skipped);
    }
}

void vector_take(batchrun_value *values, const batchrun_value *lengths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_position(&lengths[i], 0) && is_text(&values[i]))
            values[i].size = (uint32_t)size_min((size_t)lengths[i].integer, values[i].size);
        else
            values[i] = vector_null_or_unsure(&values[i], &lengths[i]);
}

static bool terminate(const batchrun_value *value, char *copy)
{
    if (!is_text(value) || value->size >= MAX_MATCHED)
        return false;
    *(char *)mempcpy(copy, value->text, value->size) = 0;
    return true;
}

void vector_match(term_kind kind, batchrun_value *values, const batchrun_value *patterns,
                  size_t count)
{
    char text[MAX_MATCHED];
    char pattern[MAX_MATCHED];
    for (size_t i = 0; i < count; i++)
        if (!terminate(&values[i], text) || !terminate(&patterns[i], pattern))
            values[i] = vector_null_or_unsure(&values[i], &patterns[i]);
        else if (kind == TERM_LIKE)
            values[i] = vector_integer(sqlite3_strlike(pattern, text, 0) == 0);
        else
            values[i] = vector_integer(sqlite3_strglob(pattern, text) == 0);
}
