/* Both formats show the same fields, so an entry becomes a JSON object first. */
#include "cli/log_line.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/json_text.h"
#include "cli/format.h"

#include <string.h>

/* JSON lets some control characters through. Escaping all but ASCII leaves only DEL. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII)

static json_t *number_or_null(int64_t number)
{
    return number ? json_integer(number) : json_null();
}

static void add_text(json_t *fields, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(fields, key, json_from_text(text));
}

static void add_counters(json_t *fields, const step_counters *counters)
{
    json_object_set_new(fields, "read", json_integer((json_int_t)counters->read));
    json_object_set_new(fields, "filtered", json_integer((json_int_t)counters->filtered));
    json_object_set_new(fields, "skipped", json_integer((json_int_t)counters->skipped));
    json_object_set_new(fields, "written", json_integer((json_int_t)counters->written));
}

static json_t *entry_fields(arena *pool, const log_entry *entry)
{
    json_t *const fields =
        json_pack("{ss ss ss so so so so}", "time", calendar_format_instant(pool, entry->time),
                  "level", entry->level, "event", entry->event, "job", json_from_text(entry->job),
                  "step", json_from_text(entry->step), "instance", number_or_null(entry->instance),
                  "execution", number_or_null(entry->execution));
    add_text(fields, "status", entry->status);
    if (entry->counters)
        add_counters(fields, entry->counters);
    if (entry->duration)
        json_object_set_new(fields, "duration_ms", json_integer(*entry->duration / MILLISECOND));
    add_text(fields, "message", entry->message);
    add_text(fields, "hint", entry->hint);
    return fields;
}

/* A text is in quotes if it could otherwise pass for several fields. */
static const char *value_as_text(arena *pool, const json_t *value)
{
    if (json_is_integer(value))
        return arena_format(pool, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    const char *const text = json_is_string(value) ? json_string_value(value) : "-";
    if (!strpbrk(text, " =\"\\"))
        return format_harmless(pool, text);
    char *const escaped = ARENA_NEW(pool, char, strlen(text) * 2 + 1);
    for (size_t from = 0, to = 0; text[from]; escaped[to++] = text[from++])
        if (text[from] == '"' || text[from] == '\\')
            escaped[to++] = '\\';
    return arena_format(pool, "\"%s\"", format_harmless(pool, escaped));
}

static const char *as_text(arena *pool, json_t *fields)
{
    const char *line = "", *key = NULL;
    json_t *value = NULL;
    json_object_foreach(fields, key, value)
    {
        line = arena_format(pool, "%s%s%s=%s", line, *line ? " " : "", key,
                            value_as_text(pool, value));
    }
    return line;
}

static const char *as_json(arena *pool, const json_t *fields)
{
    const size_t size = json_dumpb(fields, NULL, 0, JSON_FLAGS);
    char *const line = ARENA_NEW(pool, char, size + 1);
    json_dumpb(fields, line, size, JSON_FLAGS);
    const char *done = "", *rest = line;
    for (const char *at; (at = strchr(rest, '\x7f')); rest = at + 1)
        done = arena_format(pool, "%s%.*s\\u007F", done, (int)(at - rest), rest);
    return arena_format(pool, "%s%s", done, rest);
}

const char *log_line(arena *pool, const log_entry *entry, log_format format)
{
    json_t *const fields = entry_fields(pool, entry);
    const char *const line = format == LOG_JSON ? as_json(pool, fields) : as_text(pool, fields);
    json_decref(fields);
    return arena_format(pool, "%s\n", line);
}
