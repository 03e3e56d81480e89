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

enum {
    NOT_AN_OPTION = 1,
    OPTION_STATE = 256,
    OPTION_THREADS,
    OPTION_FRESH,
    OPTION_FORCE,
    OPTION_MAX_AGE,
    OPTION_OLDER_THAN,
    OPTION_STEP,
    OPTION_COUNT,
    OPTION_AFTER,
    OPTION_ONCE,
    OPTION_JOBS,
    OPTION_FROM,
    OPTION_TO,
    OPTION_FIRING,
    OPTION_LOG,
    OPTION_LOG_FORMAT,
    OPTION_LISTEN,
    OPTION_TOKEN_FILE,
    OPTION_ALLOW_HOST,
    OPTION_FORMAT,
    OPTION_JSON,
    OPTION_MARKDOWN,
    OPTION_MAN,
    OPTION_SCHEMA,
    OPTION_PLUGIN,
    OPTION_VERSION,
};

static const struct {
    const char *name;
    int code;          /* the letter of its short form, if it has one */
    const char *value; /* what its value is called, or NULL if it takes none */
    const char *help;  /* NULL if only batchrun itself gives it */
} options[] = {
    {"--state", OPTION_STATE, "PATH", "Use this state file in place of the job file's"},
    {"--threads", OPTION_THREADS, "N", "Run every step on at most N threads"},
    {"--fresh", OPTION_FRESH, NULL, "Start an unfinished instance over"},
    {"--force", OPTION_FORCE, NULL, "Let --fresh or verify repeat work that cannot be undone"},
    {"--max-age", OPTION_MAX_AGE, "D", "For status: exit 1 if the last success is older"},
    {"--older-than", OPTION_OLDER_THAN, "D", "For purge: drop what finished longer ago"},
    {"--step", OPTION_STEP, "NAME", "For preview: this step in place of the first with a reader"},
    {"--count", OPTION_COUNT, "N", "For preview and next: how many; 10 and 5 if not given"},
    {"--after", OPTION_AFTER, "INSTANT", "For next: start here in place of now"},
    {"--once", OPTION_ONCE, NULL, "For schedule and worker: do what is due, and exit"},
    {"--jobs", OPTION_JOBS, "N", "For schedule: run at most N jobs at once; 4 if not given"},
    {"--from", OPTION_FROM, "DATE", "For schedule: the first day of a backfill"},
    {"--to", OPTION_TO, "DATE", "For schedule: the last day of a backfill"},
    {"--firing", OPTION_FIRING, "F", NULL},
    {"--log", OPTION_LOG, "PATH", "Append each event of a run to a file; - is standard error"},
    {"--log-format", OPTION_LOG_FORMAT, "F", "Write the log as text or json"},
    {"--listen", OPTION_LISTEN, "A",
     "For serve: the address and port; 127.0.0.1:8080 if not given"},
    {"--token-file", OPTION_TOKEN_FILE, "F", "For serve: require the token in this file"},
    {"--allow-host", OPTION_ALLOW_HOST, "N",
     "For serve: accept these host names, with commas between"},
    {"--format", OPTION_FORMAT, "F", "For status: prometheus, to print metrics"},
    {"--json", OPTION_JSON, NULL, "Print the result as JSON"},
    {"--plugin", OPTION_PLUGIN, "NAME", "For init: write a starter plugin into the folder NAME"},
    {"--markdown", OPTION_MARKDOWN, NULL, "For components: print the reference page"},
    {"--man", OPTION_MAN, NULL, "For components: print the source of their man page"},
    {"--schema", OPTION_SCHEMA, NULL, "For components: print a JSON Schema of the job file"},
    {"--quiet", 'q', NULL, "Print errors only"},
    {"--verbose", 'v', NULL, "Print each step's start and end, with or without a terminal"},
    {"--help", 'h', NULL, "Print this help"},
    {"--version", OPTION_VERSION, NULL, "Print the version"},
};

const option_help *arguments_help(arena *pool)
{
    option_help *const described = ARENA_NEW(pool, option_help, COUNT_OF(options) + 1);
    for (size_t i = 0, count = 0; i < COUNT_OF(options); i++) {
        const char *const name = options[i].name, *const value = options[i].value;
        const char *form = value ? arena_format(pool, "%s %s", name, value) : name;
        if (options[i].code < OPTION_STATE)
            form = arena_format(pool, "-%c, %s", options[i].code, form);
        if (options[i].help)
            described[count++] = (option_help){name, options[i].help, value, form};
    }
    return described;
}

static void take_threads(const char *text, arguments *parsed, diagnostics *found)
{
    int64_t threads = 0;
    if (scalar_parse_int(text, &threads) && threads >= 1 && threads <= MAX_THREADS)
        parsed->threads = (unsigned)threads;
    else
        diagnostics_add(found, COMMAND_LINE, "leave the option out to use every core",
                        "--threads: \"%s\" is not a number from 1 to %d", text, MAX_THREADS);
}

static void take_count(const char *option, const char *text, size_t *taken, diagnostics *found)
{
    int64_t count = 0;
    if (scalar_parse_int(text, &count) && count >= 1 && count <= MAX_COUNT)
        *taken = (size_t)count;
    else
        diagnostics_add(found, COMMAND_LINE, NULL, "%s: \"%s\" is not a number from 1 to %d",
                        option, text, MAX_COUNT);
}

static void take_max_age(const char *text, arguments *parsed, diagnostics *found)
{
    if (!scalar_parse_duration(text, &parsed->max_age) || parsed->max_age <= 0)
        diagnostics_add(found, COMMAND_LINE, scalar_type_hint(BATCHRUN_DURATION),
                        "--max-age: \"%s\" is not a duration above zero", text);
}

static void take_older_than(const char *text, arguments *parsed, diagnostics *found)
{
    parsed->has_older_than = true;
    if (!scalar_parse_duration(text, &parsed->older_than) || parsed->older_than < 0)
        diagnostics_add(found, COMMAND_LINE, scalar_type_hint(BATCHRUN_DURATION),
                        "--older-than: \"%s\" is not a duration", text);
}

static void take_state(const char *text, arguments *parsed, diagnostics *found)
{
    /* A URL is not repeated, since it may hold a password. */
    if (!text[0] || text[0] == '-' || (strstr(text, "://") && !spec_state_is_url(text)))
        diagnostics_add(found, COMMAND_LINE, "name a SQLite file, such as .batchrun/state.db",
                        "--state needs the path of a file, or a postgresql:// URL");
    parsed->state = text;
}

static void take_log(const char *text, arguments *parsed, diagnostics *found)
{
    if (!text[0] || (text[0] == '-' && text[1]))
        diagnostics_add(found, COMMAND_LINE, "name a file, or - for standard error",
                        "--log needs the path of a file, or a postgresql:// URL");
    parsed->log = text;
}

static void take_log_format(const char *text, arguments *parsed, diagnostics *found)
{
    const value_origin origin = {.what = "--log-format", .place = COMMAND_LINE};
    parsed->has_log_format =
        value_parse(found->pool, &log_options[1], text, origin, &parsed->log_format, found) != NULL;
}

static void take_format(const char *text, arguments *parsed, diagnostics *found)
{
    parsed->prometheus = !strcmp(text, "prometheus");
    if (!parsed->prometheus)
        diagnostics_add(found, COMMAND_LINE, "write --format prometheus, or --json for JSON",
                        "--format: \"%s\" is not a format", text);
}

static void take_option(int code, const char *value, arguments *parsed, diagnostics *found)
{
    if (code == OPTION_STATE)
        take_state(value, parsed, found);
    else if (code == OPTION_THREADS)
        take_threads(value, parsed, found);
    else if (code == OPTION_COUNT)
        take_count("--count", value, &parsed->count, found);
    else if (code == OPTION_JOBS)
        take_count("--jobs", value, &parsed->jobs, found);
    else if (code == OPTION_AFTER)
        parsed->after = value;
    else if (code == OPTION_FROM)
        parsed->from = value;
    else if (code == OPTION_TO)
        parsed->to = value;
    else if (code == OPTION_FIRING)
        parsed->firing = value;
    else if (code == OPTION_PLUGIN)
        parsed->plugin = value;
    else if (code == OPTION_LISTEN)
        parsed->listen = value;
    else if (code == OPTION_TOKEN_FILE)
        parsed->token_file = value;
    else if (code == OPTION_ALLOW_HOST)
        parsed->allow_host = value;
    else if (code == OPTION_FORMAT)
        take_format(value, parsed, found);
    else if (code == OPTION_STEP)
        parsed->step = value;
    else if (code == OPTION_MAX_AGE)
        take_max_age(value, parsed, found);
    else if (code == OPTION_OLDER_THAN)
        take_older_than(value, parsed, found);
    else if (code == OPTION_LOG)
        take_log(value, parsed, found);
    else if (code == OPTION_LOG_FORMAT)
        take_log_format(value, parsed, found);
    else if (code == 'q' || code == 'v')
        parsed->verbosity = code == 'q' ? VERBOSITY_QUIET : VERBOSITY_VERBOSE;
    parsed->once |= code == OPTION_ONCE;
    parsed->fresh |= code == OPTION_FRESH;
    parsed->force |= code == OPTION_FORCE;
    parsed->json |= code == OPTION_JSON;
    parsed->markdown |= code == OPTION_MARKDOWN;
    parsed->man |= code == OPTION_MAN;
    parsed->schema |= code == OPTION_SCHEMA;
    parsed->help |= code == 'h';
    parsed->version |= code == OPTION_VERSION;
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
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].code == culprit) {
            diagnostics_add(found, COMMAND_LINE, "`batchrun --help` lists the options", "%s %s",
                            options[i].name, options[i].value ? "needs a value" : "takes no value");
            return;
        }
    refuse_unknown(pool, word, found);
}

bool arguments_parse(arena *pool, int count, char **values, arguments *parsed, diagnostics *found)
{
    struct option table[COUNT_OF(options) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        table[i] =
            (struct option){options[i].name + 2, options[i].value != NULL, NULL, options[i].code};
    const char **const words = ARENA_NEW(pool, const char *, (size_t)count);
    size_t word_count = 0;
    const size_t mistakes = found->count;
    for (int at = 1, code = 0;
         (code = getopt_long(count, values, SHORT_OPTIONS, table, NULL)) != -1; at = optind) {
        if (code == NOT_AN_OPTION)
            words[word_count++] = optarg;
        else if (code == '?' || code == ':')
            refuse_option(pool, optopt, values[at], found);
        else
            take_option(code, optarg, parsed, found);
    }
    for (int i = optind; i < count; i++)
        words[word_count++] = values[i];
    parsed->words = (batchrun_list){words, word_count};
    return found->count == mistakes;
}
