#include "modules/postgres/components/values.h"

#include "components/records/value.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static char *copy_of(batchrun_context *context, batchrun_slice text, size_t extra)
{
    return memcpy(context->host->scratch(context, text.size + extra), text.data, text.size);
}

static bool is_finite(batchrun_slice text)
{
    const char first = text.data[*text.data == '-'];
    return first >= '0' && first <= '9';
}

/* From 2027-01-02 03:04:05+01. Infinity and years BC stay as they are. */
static batchrun_value timestamp_of(batchrun_context *context, batchrun_slice text)
{
    const char *const blank = strchr(text.data, ' ');
    if (!blank || strchr(blank + 1, ' '))
        return value_of_text(BATCHRUN_VALUE_TEXT, text.data, text.size);
    char *const copy = copy_of(context, text, 3);
    const bool whole_hours = strchr("+-", text.data[text.size - 3]);
    copy[blank - text.data] = 'T';
    memcpy(copy + text.size, (const char[]){':', '0', '0'}, 3);
    return value_of_text(BATCHRUN_VALUE_TEXT, copy, text.size + (whole_hours ? 3 : 0));
}

static bool json_string_of(batchrun_context *context, batchrun_slice text, batchrun_value *value)
{
    json_t *const string = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!string)
        return false;
    const batchrun_slice plain = {json_string_value(string), json_string_length(string)};
    *value = value_of_text(BATCHRUN_VALUE_TEXT, copy_of(context, plain, 0), plain.size);
    json_decref(string);
    return true;
}

/* A line end can stand only between tokens. */
static batchrun_value on_one_line(batchrun_context *context, batchrun_slice text)
{
    if (!strpbrk(text.data, "\r\n"))
        return value_of_text(BATCHRUN_VALUE_JSON, text.data, text.size);
    char *const copy = copy_of(context, text, 0);
    for (size_t i = 0; i < text.size; i++)
        if (copy[i] == '\r' || copy[i] == '\n')
            copy[i] = ' ';
    return value_of_text(BATCHRUN_VALUE_JSON, copy, text.size);
}

static bool json_of(batchrun_context *context, batchrun_slice text, batchrun_value *value)
{
    const size_t blanks = strspn(text.data, " \t\r\n");
    text = (batchrun_slice){text.data + blanks, text.size - blanks};
    while (text.size && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    if (*text.data == '"')
        return json_string_of(context, text, value);
    if (*text.data == '{' || *text.data == '[')
        *value = on_one_line(context, text);
    else if (*text.data == 't' || *text.data == 'f')
        *value = (batchrun_value){.integer = *text.data == 't', .kind = BATCHRUN_VALUE_BOOL};
    else if (*text.data != 'n')
        *value = value_of_text(BATCHRUN_VALUE_DECIMAL, text.data, text.size);
    return true;
}

bool values_convert(batchrun_context *context, Oid type, batchrun_slice text, batchrun_value *value)
{
    *value = (batchrun_value){0};
    if (type == TYPE_JSON || type == TYPE_JSONB)
        return json_of(context, text, value);
    const bool is_real = type == TYPE_FLOAT4 || type == TYPE_FLOAT8;
    if ((is_real || type == TYPE_NUMERIC) && !is_finite(text))
        return false;
    if (values_are_integers(type))
        *value = (batchrun_value){.integer = strtoll(text.data, NULL, 10),
                                  .kind = BATCHRUN_VALUE_INTEGER};
    else if (is_real)
        *value = (batchrun_value){.real = strtod(text.data, NULL), .kind = BATCHRUN_VALUE_REAL};
    else if (type == TYPE_BOOL)
        *value = (batchrun_value){.integer = *text.data == 't', .kind = BATCHRUN_VALUE_BOOL};
    else if (type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ)
        *value = timestamp_of(context, text);
    else
        *value = value_of_text(type == TYPE_NUMERIC ? BATCHRUN_VALUE_DECIMAL : BATCHRUN_VALUE_TEXT,
                               text.data, text.size);
    return true;
}
