#include "spec/syntax.h"

#include "base/memory.h"

#include <string.h>

#define QUOTE_FIRST "if the value starts with this character, put it in quotes"

/* By a part of libyaml's problem or of its context. The first that fits is used. */
static const struct {
    const char *part;
    const char *hint;
} known_problems[] = {
    {"Unicode character escape",
     "write the character itself, or as in \\U0001F600; YAML has no surrogate pairs"},
    {"escape", "a backslash is special in double quotes: put the value in single quotes"},
    {"hexdecimal", "a backslash is special in double quotes: put the value in single quotes"},
    {"quoted scalar", "close the quote that opens there"},
    {"an alias", "if the value starts with *, put it in quotes: \"*/5 * * * *\""},
    {"an anchor", "if the value starts with &, put it in quotes"},
    {"a tag", "if the value starts with !, put it in quotes"},
    {"tag handle", "if the value starts with !, put it in quotes"},
    {"block scalar", "if the value starts with | or >, put it in quotes"},
    {"cannot start any token", QUOTE_FIRST},
    {"expected node content", QUOTE_FIRST},
    {"mapping keys are not allowed", QUOTE_FIRST},
    {"sequence entries are not allowed", "if the value is a dash, put it in quotes: \"-\""},
    {"mapping values are not allowed",
     "if the value holds a colon, put it in quotes; otherwise check the indentation, and that the "
     "line above has a colon and a space after its key"},
    {"simple key", "write key: value, with a space after the colon"},
    {"a flow", "close the bracket; if a value holds any of , : ? [ ] { }, put it in quotes"},
    {"a block", "line this up with its neighbours; if a value starts with a quote or a bracket "
                "and goes on after it, put it in quotes as a whole"},
};

source_place syntax_place(const source_cursor *cursor, yaml_mark_t mark)
{
    return (source_place){cursor->place.file, (unsigned)mark.line + 1, (unsigned)mark.column + 1};
}

static const char *hint_from_text(source_cursor *cursor, source_place place)
{
    const char *line = source_seek(cursor, (source_place){.line = place.line, .column = 1});
    const char *at = source_seek(cursor, place);
    if (*at == '\t' || line[strspn(line, " ")] == '\t')
        return "indent with spaces: YAML does not allow tabs here";
    if (*at == '{' && at > line && at[-1] == '$')
        return "if a value inside { } or [ ] holds ${...}, put it in quotes: {path: \"${input}\"}";
    return NULL;
}

static const char *hint_from_problem(const char *problem, const char *context)
{
    for (size_t i = 0; i < COUNT_OF(known_problems); i++)
        if (strstr(problem, known_problems[i].part) || strstr(context, known_problems[i].part))
            return known_problems[i].hint;
    return NULL;
}

void syntax_report(const yaml_parser_t *parser, source_cursor *cursor, diagnostics *found)
{
    const char *problem = parser->problem ?: "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        diagnostics_add(found, source_place_of(cursor, parser->problem_offset),
                        strstr(problem, "control")
                            ? "remove it, or write it in double quotes as in \"\\x1B\""
                            : "a job file is YAML text: save it as UTF-8",
                        "%s", problem);
        return;
    }
    const source_place place = syntax_place(cursor, parser->problem_mark);
    const source_place start = syntax_place(cursor, parser->context_mark);
    const char *hint = hint_from_text(cursor, place);
    if (!hint)
        hint = hint_from_problem(problem, parser->context ?: "");
    if (parser->context && start.line != place.line)
        diagnostics_add(found, place, hint, "invalid YAML: %s (%s that starts on line %u)", problem,
                        parser->context, start.line);
    else
        diagnostics_add(found, place, hint, "invalid YAML: %s", problem);
}
