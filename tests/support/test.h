/* cmocka, and a fixture that gives a test its own folder and memory.
 *
 * Helpers in this folder fail the test when they cannot do their work, so callers check nothing.
 * What they return lives until the test ends. They are for the test's own thread. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

#include <batchrun/plugin.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The test runs with a new, empty folder under TMPDIR as its current folder and its HOME. It
 * has a fixed environment with the zone UTC, and the usual umask, signals and limits. */
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Starts the definition of a test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* A list of texts that ends with NULL. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

arena *test_pool(void);
/* Calls `action` when a scratch test ends, even by failing; the latest first. */
void test_defer(void (*action)(void *), void *argument);

/* Fails at the caller's line. Unlike with fail_msg, the compiler knows that it does not return. */
#define FAIL(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)
_Noreturn void test_fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
/* Fails with errno's text unless a system call succeeded. */
#define MUST(succeeded) test_must_at(__FILE__, __LINE__, succeeded, #succeeded)
void test_must_at(const char *file, int line, bool succeeded, const char *call);
/* Says why the test cannot run, and counts it as skipped. */
void test_skip(const char *reason);
/* For the test and the processes that it starts, until the next scratch test begins. */
void test_setenv(const char *name, const char *value);

const char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
const char *text_repeat(const char *text, size_t times);
batchrun_slice text_slice(const char *text);
size_t text_count(const char *text, const char *part);
size_t list_length(const char *const *list);
/* The items of `first` and then of `second`. Either may be NULL. */
const char *const *list_join(const char *const *first, const char *const *second);

#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part)
void assert_contains_at(const char *file, int line, const char *text, const char *part);

/* Absolute paths: of a file of the project, of the build folder, and of the scratch folder. */
const char *project_path(const char *name);
const char *build_path(const char *name);
const char *scratch_path(const char *name);
