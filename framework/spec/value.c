#include "spec/value.h"

#include "base/path.h"
#include "base/url.h"
#include "spec/nearest.h"
#include "spec/scalar.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    arena *pool;
    const batchrun_option *option;
    const char *text;
    value_origin origin;
    diagnostics *found;
} typed_text;

const char *value_refuse(value_origin origin, const char *text, const char *complaint,
                         const char *hint, diagnostics *found)
{
    diagnostics_add(found, origin.place, hint, "%s: %s %s", origin.what,
                    origin.secret ? "the secret value"
                                  : diagnostic_quote(found->pool, url_shown(found->pool, text)),
                    complaint);
    return NULL;
}

static const char *refuse(const typed_text *typed, const char *hint, const char *complaint)
{
    return value_refuse(typed->origin, typed->text, complaint, hint, typed->found);
}

static const char *refuse_type(const typed_text *typed)
{
    const batchrun_option *option = typed->option;
    const char *hint = scalar_type_hint(option->type);
    if (option->choices)
        hint = arena_format(typed->pool, "%s; or write %s", hint, option->choices[0]);
    return refuse(typed, hint,
                  arena_format(typed->pool, "is not %s %s",
                               option->type == BATCHRUN_INT ? "an" : "a",
                               scalar_type_name(option->type)));
}

static const char *refuse_small(const typed_text *typed, const char *least)
{
    return refuse(typed, arena_format(typed->pool, "use %s or more", least),
                  arena_format(typed->pool, "is less than %s", least));
}

/* An exact match wins, since choices may differ only in case. */
static int find_choice(const char *const *choices, const char *text)
{
    int match = -1;
    for (int i = 0; choices && choices[i]; i++)
        if (strcmp(choices[i], text) == 0 || (match < 0 && strcasecmp(choices[i], text) == 0))
            match = i;
    return match;
}

static const char *parse_choice(const typed_text *typed, int *value)
{
    const char *const *choices = typed->option->choices;
    const int index = find_choice(choices, typed->text);
    if (index >= 0) {
        *value = index;
        return choices[index];
    }
    nearest search = {.typed = typed->text};
    nearest_offer_all(&search, choices);
    return refuse(typed, nearest_hint(typed->pool, &search), "is not one of the choices");
}

static const char *parse_whole(const typed_text *typed, bool (*parse)(const char *, int64_t *),
                               const char *(*spell)(arena *, int64_t), int64_t *value)
{
    int64_t parsed = 0;
    if (find_choice(typed->option->choices, typed->text) < 0) {
        if (!parse(typed->text, &parsed))
            return refuse_type(typed);
        if (parsed < typed->option->least)
            return refuse_small(typed, spell(typed->pool, typed->option->least));
    }
    *value = parsed;
    return spell(typed->pool, parsed);
}

static const char *parse_number(const typed_text *typed, double *value)
{
    if (!scalar_parse_number(typed->text, value))
        return refuse_type(typed);
    if (*value < (double)typed->option->least)
        return refuse_small(typed, scalar_spell_int(typed->pool, typed->option->least));
    return scalar_spell_number(typed->pool, *value);
}

static const char *path_from(const typed_text *typed, const char *folder, const char *path)
{
    if (typed->origin.pattern)
        folder = path_escape(typed->pool, folder, PATH_SPECIAL);
    return path_absolute(typed->pool, folder, path);
}

/* No shell has seen a path in a job file, and not every shell expands the ~ in name=~/file. */
static const char *parse_path(const typed_text *typed)
{
    if (strcmp(typed->text, "-") == 0)
        return "-";
    if (url_is(typed->text))
        return typed->text;
    if (strncmp(typed->text, "~/", 2) != 0)
        return path_from(typed, typed->origin.folder, typed->text);
    const char *home = getenv("HOME");
    if (!home || *home != '/')
        return refuse(typed, "set HOME, or write the whole path", "needs a home folder");
    return path_from(typed, home, arena_format(typed->pool, ".%s", typed->text + 1));
}

const char *value_parse(arena *pool, const batchrun_option *option, const char *text,
                        value_origin origin, void *field, diagnostics *found)
{
    const typed_text typed = {pool, option, text, origin, found};
    union {
        const char *text;
        int64_t whole;
        double number;
        int choice;
        bool flag;
    } unwanted;
    if (!field)
        field = &unwanted;

    switch (option->type) {
    case BATCHRUN_INT:
        return parse_whole(&typed, scalar_parse_int, scalar_spell_int, field);
    case BATCHRUN_SIZE:
        return parse_whole(&typed, scalar_parse_size, scalar_spell_size, field);
    case BATCHRUN_DURATION:
        return parse_whole(&typed, scalar_parse_duration, scalar_spell_duration, field);
    case BATCHRUN_NUMBER:
        return parse_number(&typed, field);
    case BATCHRUN_BOOL:
        return scalar_parse_bool(text, field) ? scalar_spell_bool(*(bool *)field)
                                              : refuse_type(&typed);
    case BATCHRUN_CHOICE:
        return parse_choice(&typed, field);
    case BATCHRUN_PATH:
    case BATCHRUN_PATHS:
        return *(const char **)field = parse_path(&typed);
    default:
        return *(const char **)field = text;
    }
}
