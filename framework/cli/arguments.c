#include "cli/arguments.h"

#include "base/memory.h"
#include "spec/nearest.h"
#include "spec/scalar.h"
#include "spec/spec.h"
#include "spec/value.h"

#include <getopt.h>

#define MAX_THREADS 1024
#define MAX_COUNT 100000
#define COMMAND_LINE ((source_place){0})
/* "-" returns the other words in order, whatever POSIXLY_CORRECT says; ":" silences getopt. */
#define SHORT_OPTIONS "-:qvh"

/* What getopt returns for a word, and for the first option of the table if it has no letter. */
enum { NOT_AN_OPTION = 1, FIRST_CODE = 256 };

typedef struct known_option known_option;

/* One option as it was given. */
typedef struct {
    const known_option *option;
    const char *text;
    arguments *parsed;
    diagnostics *found;
} given_option;

struct known_option {
    const char *name;
    const char *value; /* what its value is called, or NULL if it takes none */
    const char *help;  /* NULL if only batchrun itself gives it */
    void (*take)(given_option);
    size_t field; /* in `arguments`, for a function that serves several options */
    char letter;  /* of its short form, if it has one */
};

static void *field_of(given_option given)
{
    return (char *)given.parsed + given.option->field;
}

static void take_flag(given_option given)
{
    *(bool *)field_of(given) = true;
}

static void take_text(given_option given)
{
    *(const char **)field_of(given) = given.text;
}

static void take_verbosity(given_option given)
{
    given.parsed->verbosity = given.option->letter == 'q' ? VERBOSITY_QUIET : VERBOSITY_VERBOSE;
}

/* 0 after a mistake. */
static unsigned read_count(given_option given, int most, const char *hint)
{
    int64_t count = 0;
    if (scalar_parse_int(given.text, &count) && count >= 1 && count <= most)
        return (unsigned)count;
    diagnostics_add(given.found, COMMAND_LINE, hint, "%s: \"%s\" is not a number from 1 to %d",
                    given.option->name, given.text, most);
    return 0;
}

static void take_threads(given_option given)
{
    given.parsed->threads =
        read_count(given, MAX_THREADS, "leave the option out to use every core");
}

static void take_count(given_option given)
{
    *(size_t *)field_of(given) = read_count(given, MAX_COUNT, NULL);
}

static void take_max_age(given_option given)
{
    if (!scalar_parse_duration(given.text, &given.parsed->max_age) || given.parsed->max_age <= 0)
        diagnostics_add(given.found, COMMAND_LINE, scalar_type_hint(BATCHRUN_DURATION),
                        "--max-age: \"%s\" is not a duration above zero", given.text);
}

static void take_older_than(given_option given)
{
    given.parsed->has_older_than = true;
    if (!scalar_parse_duration(given.text, &given.parsed->older_than) ||
        given.parsed->older_than < 0)
        diagnostics_add(given.found, COMMAND_LINE, scalar_type_hint(BATCHRUN_DURATION),
                        "--older-than: \"%s\" is not a duration", given.text);
}

static void take_state(given_option given)
{
    /* A URL is not repeated, since it may hold a password. */
    if (!given.text[0] || given.text[0] == '-' ||
        (strstr(given.text, "://") && !spec_state_is_url(given.text)))
        diagnostics_add(given.found, COMMAND_LINE, "name a SQLite file, such as .batchrun/state.db",
                        "--state needs the path of a file, or a postgresql:// URL");
    given.parsed->state = given.text;
}

static void take_log(given_option given)
{
    if (!given.text[0] || (given.text[0] == '-' && given.text[1]))
        diagnostics_add(given.found, COMMAND_LINE, "name a file, or - for standard error",
                        "--log needs the path of a file");
    given.parsed->log = given.text;
}

static void take_log_format(given_option given)
{
    const value_origin origin = {.what = "--log-format", .place = COMMAND_LINE};
    given.parsed->has_log_format =
        value_parse(given.found->pool, &log_options[1], given.text, origin,
                    &given.parsed->log_format, given.found) != NULL;
}

static void take_format(given_option given)
{
    given.parsed->prometheus = !strcmp(given.text, "prometheus");
    if (!given.parsed->prometheus)
        diagnostics_add(given.found, COMMAND_LINE, "write --format prometheus, or --json for JSON",
                        "--format: \"%s\" is not a format", given.text);
}

#define AT(member) offsetof(arguments, member)

static const known_option options[] = {
    {"--state", "PATH", "Use this state file in place of the job file's", .take = take_state},
    {"--threads", "N", "Run every step on at most N threads", .take = take_threads},
    {"--fresh", NULL, "Start an unfinished instance over", .take = take_flag, .field = AT(fresh)},
    {"--force", NULL, "Let --fresh or verify repeat work that cannot be undone", .take = take_flag,
     .field = AT(force)},
    {"--max-age", "D", "For status: exit 1 if the last success is older", .take = take_max_age},
    {"--older-than", "D", "For purge: drop what finished longer ago", .take = take_older_than},
    {"--step", "NAME", "For preview: this step in place of the first with a reader",
     .take = take_text, .field = AT(step)},
    {"--count", "N", "For preview and next: how many; 10 and 5 if not given", .take = take_count,
     .field = AT(count)},
    {"--after", "INSTANT", "For next: start here in place of now", .take = take_text,
     .field = AT(after)},
    {"--once", NULL, "For schedule and worker: do what is due, and exit", .take = take_flag,
     .field = AT(once)},
    {"--jobs", "N", "For schedule: run at most N jobs at once; 4 if not given", .take = take_count,
     .field = AT(jobs)},
    {"--from", "DATE", "For schedule: the first day of a backfill", .take = take_text,
     .field = AT(from)},
    {"--to", "DATE", "For schedule: the last day of a backfill", .take = take_text,
     .field = AT(to)},
    {"--firing", "F", NULL, .take = take_text, .field = AT(firing)},
    {"--log", "PATH", "Append each event of a run to a file; - is standard error",
     .take = take_log},
    {"--log-format", "F", "Write the log as text or json", .take = take_log_format},
    {"--listen", "A", "For serve: the address and port; 127.0.0.1:8080 if not given",
     .take = take_text, .field = AT(listen)},
    {"--token-file", "F", "For serve: require the token in this file", .take = take_text,
     .field = AT(token_file)},
    {"--allow-host", "N", "For serve: accept these host names, with commas between",
     .take = take_text, .field = AT(allow_host)},
    {"--format", "F", "For status: prometheus, to print metrics", .take = take_format},
    {"--json", NULL, "Print the result as JSON", .take = take_flag, .field = AT(json)},
    {"--plugin", "NAME", "For init: write a starter plugin into the folder NAME", .take = take_text,
     .field = AT(plugin)},
    {"--markdown", NULL, "For components: print the reference page", .take = take_flag,
     .field = AT(markdown)},
    {"--man", NULL, "For components: print the source of their man page", .take = take_flag,
     .field = AT(man)},
    {"--schema", NULL, "For components: print a JSON Schema of the job file", .take = take_flag,
     .field = AT(schema)},
    {"--quiet", NULL, "Print errors only", .take = take_verbosity, .letter = 'q'},
    {"--verbose", NULL, "Print each step's start and end, with or without a terminal",
     .take = take_verbosity, .letter = 'v'},
    {"--help", NULL, "Print this help", .take = take_flag, .field = AT(help), .letter = 'h'},
    {"--version", NULL, "Print the version", .take = take_flag, .field = AT(version)},
};

static int code_of(size_t index)
{
    return options[index].letter ?: FIRST_CODE + (int)index;
}

/* NULL if there is none. */
static const known_option *option_with(int code)
{
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (code_of(i) == code)
            return &options[i];
    return NULL;
}

const option_help *arguments_help(arena *pool)
{
    option_help *const described = ARENA_NEW(pool, option_help, COUNT_OF(options) + 1);
    for (size_t i = 0, count = 0; i < COUNT_OF(options); i++) {
        const char *const name = options[i].name, *const value = options[i].value;
        const char *form = value ? arena_format(pool, "%s %s", name, value) : name;
        if (options[i].letter)
            form = arena_format(pool, "-%c, %s", options[i].letter, form);
        if (options[i].help)
            described[count++] = (option_help){name, options[i].help, value, form};
    }
    return described;
}

static void refuse_unknown(arena *pool, const char *word, diagnostics *found)
{
    nearest search = {.typed = arena_copy(pool, word, strcspn(word, "="))};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        nearest_offer(&search, options[i].name);
    const char *const usual = "a job's parameters are written name=value, without dashes";
    const char *const hint =
        search.best ? arena_format(pool, "%s If not: %s", nearest_hint(pool, &search), usual)
                    : arena_format(pool, "%s; `batchrun --help` lists the options", usual);
    diagnostics_add(found, COMMAND_LINE, hint, "unknown option \"%s\"", search.typed);
}

/* `culprit` is getopt's optopt: a known option's code, an unknown letter, or 0. */
static void refuse_option(arena *pool, int culprit, const char *word, diagnostics *found)
{
    const known_option *const known = option_with(culprit);
    if (known)
        diagnostics_add(found, COMMAND_LINE, "`batchrun --help` lists the options", "%s %s",
                        known->name, known->value ? "needs a value" : "takes no value");
    else
        refuse_unknown(pool, word, found);
}

bool arguments_parse(arena *pool, int count, char **values, arguments *parsed, diagnostics *found)
{
    struct option table[COUNT_OF(options) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        table[i] = (struct option){options[i].name + 2, options[i].value != NULL, NULL, code_of(i)};
    const char **const words = ARENA_NEW(pool, const char *, (size_t)count);
    size_t word_count = 0;
    const size_t mistakes = found->count;
    for (int at = 1, code = 0;
         (code = getopt_long(count, values, SHORT_OPTIONS, table, NULL)) != -1; at = optind) {
        const known_option *const known = option_with(code);
        if (code == NOT_AN_OPTION)
            words[word_count++] = optarg;
        else if (known)
            known->take((given_option){known, optarg, parsed, found});
        else
            refuse_option(pool, optopt, values[at], found);
    }
    for (int i = optind; i < count; i++)
        words[word_count++] = values[i];
    parsed->words = (batchrun_list){words, word_count};
    return found->count == mistakes;
}
