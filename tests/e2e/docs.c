/* Runs the examples in README.md and docs/, each page as one test in a scratch folder.
 * docs/development.md gives the rules. */
#include "support/support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *page;
    size_t line; /* of the opening fence */
    const char *language;
    const char *const *lines;
} block;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *joined(const char *const *lines, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = text_format("%s%s\n", text, lines[i]);
    return text;
}

/* "..." matches anything, and on a line of its own it matches no lines too. */
static bool matches(const char *pattern, const char *text, bool line_start)
{
    for (; !starts_with(pattern, "..."); line_start = *pattern == '\n', pattern++, text++) {
        if (*pattern != *text || !*text)
            return *pattern == *text;
    }
    if (line_start && pattern[3] == '\n' && matches(pattern + 4, text, true))
        return true;
    while (!matches(pattern + 3, text, false))
        if (!*text++)
            return false;
    return true;
}

/* One shell runs the whole block, so that `cd`, variables and $? carry over. It prints each command
 * before its output, which makes the block itself the expected text. A command that fails without a
 * word is reported, unless the next one looks at its exit code. */
static const char console_script[] =
    "exec 2>&1; status=0\n"
    "commands=(\"$@\"); set --; said=$(mktemp -p \"$PWD\" .said-XXXXXX)\n"
    "for n in \"${!commands[@]}\"; do\n"
    "    printf '$ %s\\n' \"${commands[n]}\"\n"
    "    (exit \"$status\"); eval \"${commands[n]}\" >\"$said\" 2>&1; status=$?\n"
    "    cat \"$said\"\n"
    "    [[ $status = 0 || -s $said || ${commands[n+1]} = *'$?'* ]] || echo \"(exit $status)\"\n"
    "done\n"
    "rm \"$said\"\n";

static void run_console(block example)
{
    const char *const *shell = LIST("bash", "-c", console_script, "example");
    for (size_t i = 0; example.lines[i]; i++) {
        if (!starts_with(example.lines[i], "$ "))
            continue;
        const char *command = example.lines[i] + 2;
        while (command[0] && command[strlen(command) - 1] == '\\' && example.lines[i + 1])
            command = text_format("%s\n%s", command, example.lines[++i]);
        shell = list_join(shell, LIST(command));
    }
    const char *const expected = joined(example.lines, list_length(example.lines));
    const outcome ended = process_wait(process_start((launch){0}, shell));
    if (!matches(expected, ended.out, true))
        FAIL("%s:%zu shows:\n%sbut gives:\n%s", example.page, example.line, expected, ended.out);
}

static const char *file_name_of(block example)
{
    const char *const first = example.lines[0];
    if (!first || !starts_with(first, "# "))
        return NULL;
    const char *const suffix = strrchr(first, '.');
    const bool named = !strchr(first + 2, ' ') && suffix && strcmp(suffix, ".yaml") == 0;
    return named ? first + 2 : NULL;
}

/* A page may show a faulty file together with the message that it earns. */
static bool is_shown_as_faulty(block example, const char *name)
{
    return strstr(read_text(project_path(example.page)), text_format("\nbatchrun: %s:", name));
}

static void save_and_check(block example)
{
    const char *const text = joined(example.lines, list_length(example.lines));
    const char *const name = file_name_of(example) ?: "unnamed.yaml";
    write_text(name, text);
    if (!starts_with(text, "jobs:") && !strstr(text, "\njobs:"))
        return;
    const outcome ended = RUN("check", name);
    if (ended.exit_code != (is_shown_as_faulty(example, name) ? 2 : 0))
        FAIL("%s:%zu: check exits %d:\n%s", example.page, example.line, ended.exit_code, ended.err);
}

static void save_source(block example)
{
    char name[64];
    if (example.lines[0] && sscanf(example.lines[0], "/* %60[a-z_].c */", name) == 1 &&
        strcmp(example.lines[0], text_format("/* %s.c */", name)) == 0)
        write_text(text_format("%s.c", name), joined(example.lines, list_length(example.lines)));
}

static void prepare_project(void)
{
    jobs_copy_built_in();
    assert_exit(run_shell("mkdir build && ln -s '%s' '%s'* build/ && ln -s '%s' .",
                          build_path("batchrun"), build_path("libbatchrun.so"),
                          project_path("include")),
                0);
    if (file_exists(project_path("examples")))
        assert_exit(run_shell("cp -r '%s' .", project_path("examples")), 0);
}

static void check_page(void **state)
{
    prepare_project();
    test_setenv("LDFLAGS", strcmp(*state, "docs/library.md") ? "" : BUILD_FLAGS);
    block example = {.page = *state};
    char *rest = arena_text(test_pool(), read_text(project_path(example.page)));
    size_t number = 1, indent = 0;
    for (const char *line; (line = strsep(&rest, "\n")); number++) {
        const size_t spaces = strspn(line, " ");
        if (!starts_with(line + spaces, "```")) {
            if (example.language)
                example.lines = list_join(example.lines, LIST(line + size_min(spaces, indent)));
        } else if (!example.language) {
            example = (block){example.page, number, line + spaces + 3, list_join(NULL, NULL)};
            indent = spaces;
        } else {
            if (strcmp(example.language, "console") == 0)
                run_console(example);
            else if (strcmp(example.language, "yaml") == 0)
                save_and_check(example);
            else if (strcmp(example.language, "c") == 0)
                save_source(example);
            example.language = NULL;
        }
    }
    assert_null(example.language);
}

TEST(dots_match_anything_and_all_else_only_itself)
{
    assert_true(matches("a\n...\nz\n", "a\nz\n", true));
    assert_true(matches("a\n...\nz\n", "a\nb\nc\nz\n", true));
    assert_true(matches("took ... s\n", "took 12 s\n", true));
    assert_false(matches("took ... s\n", "took 12 s\nmore\n", true));
    assert_false(matches("a\nb\n", "a\n", true));
}

static bool has_examples(const char *page)
{
    const char *const text = read_text(page);
    return strstr(text, "```console\n") || strstr(text, "```yaml\n");
}

int main(void)
{
    glob_t pages;
    if (chdir(PROJECT_FOLDER) ||
        glob("{README.md,docs/*.md,docs/*/*.md}", GLOB_BRACE, NULL, &pages))
        return 1;
    struct CMUnitTest *const tests = memory_zeroed(pages.gl_pathc + 1, sizeof *tests);
    size_t count = 0;
    tests[count++] =
        (struct CMUnitTest)cmocka_unit_test(dots_match_anything_and_all_else_only_itself);
    for (char **page = pages.gl_pathv; *page; page++)
        if (has_examples(*page))
            tests[count++] =
                (struct CMUnitTest){*page, check_page, scratch_enter, scratch_leave, *page};
    const int failed = _cmocka_run_group_tests("docs", tests, count, NULL, NULL);
    free(tests);
    globfree(&pages);
    return failed;
}
