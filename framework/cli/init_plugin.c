#include "cli/init_plugin.h"

#include "base/memory.h"
#include "cli/command.h"

/* Only so that this file is built again when a header that it embeds changes. */
#include <batchrun/simple.h>

#include <ctype.h>

#define LONGEST_NAME 64
#define NAME_MARK "@NAME@"

/* The copies let a plugin be built where batchrun is not installed. */
#define EMBED(symbol, path)                                                                        \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");      \
    extern const char(symbol)[] __attribute__((visibility("hidden")))
EMBED(embedded_plugin_header, "include/batchrun/plugin.h");
EMBED(embedded_simple_header, "include/batchrun/simple.h");

static const char source[] =
    "/* A processor that hides all but the end of a field. */\n"
    "#include <batchrun/simple.h>\n"
    "\n"
    "typedef struct {\n"
    "    const char *field;\n"
    "    int64_t keep;\n"
    "} settings;\n"
    "\n"
    "static const batchrun_option options[] = {\n"
    "    {\"field\", BATCHRUN_TEXT, offsetof(settings, field), .required = true,\n"
    "     .help = \"The field to mask\"},\n"
    "    {\"keep\", BATCHRUN_INT, offsetof(settings, keep), .fallback = \"4\",\n"
    "     .help = \"How many bytes to leave at its end\"},\n"
    "    {0},\n"
    "};\n"
    "\n"
    "static void mask(batchrun_record *record)\n"
    "{\n"
    "    const settings *given = record->context->state;\n"
    "    const batchrun_slice text = batchrun_get_text(record, given->field);\n"
    "    if (text.size <= (size_t)given->keep)\n"
    "        batchrun_reject(record, \"%s is too short to mask\", given->field);\n"
    "    else\n"
    "        batchrun_set_format(record, given->field, \"****%.*s\", (int)given->keep,\n"
    "                            text.data + text.size - given->keep);\n"
    "}\n"
    "BATCHRUN_PROCESS(process, mask)\n"
    "\n"
    "static const batchrun_component processor = {\n"
    "    .size = sizeof(batchrun_component),\n"
    "    .kind = BATCHRUN_PROCESSOR,\n"
    "    .type = \"" NAME_MARK "\",\n"
    "    .help = \"Hides all but the end of a field\",\n"
    "    .version = 1, /* raise it when the output changes */\n"
    "    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,\n"
    "    .options = options,\n"
    "    .state_size = sizeof(settings),\n"
    "    .process = process,\n"
    "};\n"
    "BATCHRUN_COMPONENTS(&processor)\n";

static const char job_file[] = "plugins: [" NAME_MARK ".so]\n"
                               "jobs:\n"
                               "  demo:\n"
                               "    steps:\n"
                               "      - name: mask\n"
                               "        reader: {type: csv, path: sample.csv}\n"
                               "        processors:\n"
                               "          - {type: \"" NAME_MARK "\", field: card}\n"
                               "        writer: {type: csv, path: out/masked.csv}\n";

/* The default is the program that wrote the file, which need not be on PATH. */
static const char makefile[] = "BATCHRUN ?= $(or $(shell command -v batchrun),@PROGRAM@)\n"
                               "CFLAGS ?= -O2 -g -Wall -Wextra\n"
                               "\n" NAME_MARK ".so: " NAME_MARK ".c\n"
                               "\t$(CC) $(CFLAGS) -I. -shared -fPIC -o $@ $<\n"
                               "\n"
                               "test: " NAME_MARK ".so\n"
                               "\t\"$(BATCHRUN)\" jobs.yaml demo\n"
                               "\tdiff expected.csv out/masked.csv\n"
                               "\t\"$(BATCHRUN)\" verify jobs.yaml demo\n"
                               "\n"
                               "clean:\n"
                               "\trm -rf " NAME_MARK ".so out .batchrun\n"
                               "\n"
                               ".PHONY: test clean\n";

static const struct {
    const char *name, *text;
} templates[] = {
    {NAME_MARK ".c", source},
    {"jobs.yaml", job_file},
    {"Makefile", makefile},
    {"sample.csv", "id,card\n1,4111111111111111\n2,5555555555554444\n3,378282246310005\n"},
    {"expected.csv", "id,card\n1,****1111\n2,****4444\n3,****0005\n"},
    {INIT_PLUGIN_HEADERS "/plugin.h", embedded_plugin_header},
    {INIT_PLUGIN_HEADERS "/simple.h", embedded_simple_header},
};

static const char *replace(arena *pool, const char *text, const char *mark, const char *value)
{
    const char *const at = strstr(text, mark);
    return at ? arena_format(pool, "%.*s%s%s", (int)(at - text), text, value,
                             replace(pool, at + strlen(mark), mark, value))
              : text;
}

/* Its path, if make and the shell would take that as it is. */
static const char *this_program(arena *pool)
{
    char *const path = realpath("/proc/self/exe", NULL);
    const bool plain = path && !strpbrk(path, "$#(),\"`\\\n");
    const char *const program = arena_text(pool, plain ? path : "batchrun");
    free(path);
    return program;
}

static bool check_name(const char *name, error *err)
{
    bool sound = isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
    for (const char *at = name; sound && *at; at++)
        sound = isalnum((unsigned char)*at) || *at == '_' || *at == '-';
    if (!sound) {
        error_set(err, ERROR_USAGE, "\"%s\" cannot be the name of a plugin", name);
        return error_hint(err, "start with a letter, then use letters, digits, _ and -");
    }
    for (size_t i = 0; i < command_registry.count; i++) {
        const batchrun_component *const other = command_registry.items[i];
        if (other->kind == BATCHRUN_PROCESSOR && strcmp(other->type, name) == 0) {
            error_set(err, ERROR_USAGE, "there is already a processor \"%s\"", name);
            return error_hint(err, "choose another name");
        }
    }
    return true;
}

bool init_plugin_files(arena *pool, const char *name, batchrun_pairs *files, error *err)
{
    const char **const paths = ARENA_NEW(pool, const char *, COUNT_OF(templates));
    const char **const texts = ARENA_NEW(pool, const char *, COUNT_OF(templates));
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        paths[i] =
            arena_format(pool, "%s/%s", name, replace(pool, templates[i].name, NAME_MARK, name));
        texts[i] = replace(pool, replace(pool, templates[i].text, NAME_MARK, name), "@PROGRAM@",
                           this_program(pool));
    }
    *files = (batchrun_pairs){paths, texts, COUNT_OF(templates)};
    return check_name(name, err);
}
