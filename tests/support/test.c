#include "support/test.h"

#include "base/path.h"
#include "support/files.h"
#include "support/surroundings.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct deferred {
    void (*action)(void *);
    void *argument;
    struct deferred *next;
} deferred;

/* Global, because a failed assertion leaves a test by longjmp, and its frames with it. */
static struct {
    arena pool;
    const char *folder;
    deferred *actions;
} current;

arena *test_pool(void)
{
    return &current.pool;
}

void test_defer(void (*action)(void *), void *argument)
{
    deferred *const entry = ARENA_NEW(&current.pool, deferred, 1);
    *entry = (deferred){action, argument, current.actions};
    current.actions = entry;
}

int scratch_enter(void **state)
{
    (void)state;
    const char *const parent = getenv("TMPDIR");
    char *const folder = arena_format(&current.pool, "%s/batchrun-test-XXXXXX", parent ?: "/tmp");
    char resolved[PATH_MAX];
    MUST(mkdtemp(folder) && realpath(folder, resolved) && chdir(resolved) == 0);
    current.folder = arena_text(&current.pool, resolved);
    surroundings_reset(current.folder);
    return 0;
}

int scratch_leave(void **state)
{
    (void)state;
    /* Each leaves the list before it is called, since it may defer another. */
    while (current.actions) {
        const deferred *const latest = current.actions;
        current.actions = latest->next;
        latest->action(latest->argument);
    }
    MUST(chdir(PROJECT_FOLDER) == 0);
    if (getenv("KEEP_SCRATCH"))
        print_message("kept %s\n", current.folder);
    else
        remove_tree(current.folder);
    arena_free(&current.pool);
    current.folder = NULL;
    return 0;
}

void test_fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const message = arena_format_list(&current.pool, format, arguments);
    va_end(arguments);
    /* cmocka's own printing cuts long messages short. */
    fflush(stdout);
    fprintf(stderr, "ERROR: %s\n", message);
    _fail(file, line);
    abort();
}

void test_must_at(const char *file, int line, bool succeeded, const char *call)
{
    if (!succeeded)
        test_fail_at(file, line, "%s: %s", call, strerror(errno));
}

void test_skip(const char *reason)
{
    print_message("skipped: %s\n", reason);
    skip();
}

void test_setenv(const char *name, const char *value)
{
    MUST(setenv(name, value, true) == 0);
}

const char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const text = arena_format_list(&current.pool, format, arguments);
    va_end(arguments);
    return text;
}

const char *text_repeat(const char *text, size_t times)
{
    const size_t size = strlen(text);
    char *const result = ARENA_NEW(&current.pool, char, (size * times) + 1);
    for (size_t i = 0; i < times; i++)
        memcpy(result + i * size, text, size);
    return result;
}

batchrun_slice text_slice(const char *text)
{
    return (batchrun_slice){text, strlen(text)};
}

size_t text_count(const char *text, const char *part)
{
    const size_t size = strlen(part);
    size_t count = 0;
    while (*text) {
        const bool found = *text == *part && strncmp(text, part, size) == 0;
        count += found;
        text += found ? size : 1;
    }
    return count;
}

size_t list_length(const char *const *list)
{
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

const char *const *list_join(const char *const *first, const char *const *second)
{
    const size_t before = list_length(first), total = before + list_length(second);
    const char **const joined = ARENA_NEW(&current.pool, const char *, total + 1);
    for (size_t i = 0; i < total; i++)
        joined[i] = i < before ? first[i] : second[i - before];
    return joined;
}

void assert_contains_at(const char *file, int line, const char *text, const char *part)
{
    if (!strstr(text, part))
        test_fail_at(file, line, "\"%s\" is not in:\n%.4000s", part, text);
}

const char *project_path(const char *name)
{
    return path_absolute(&current.pool, PROJECT_FOLDER, name);
}

const char *build_path(const char *name)
{
    char folder[PATH_MAX]; /* of BUILD/tests/KIND/PROGRAM */
    MUST(realpath("/proc/self/exe", folder) != NULL);
    for (int level = 0; level < 3; level++)
        *strrchr(folder, '/') = '\0';
    return path_absolute(&current.pool, folder, name);
}

const char *scratch_path(const char *name)
{
    if (!current.folder)
        FAIL("this test must be listed with SCRATCH_TEST");
    return path_absolute(&current.pool, current.folder, name);
}
