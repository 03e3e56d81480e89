/* Shared libraries that are loaded only when they are needed, since each slows every start.
 *
 *     #define ZLIB_FUNCTIONS(X) X(zlibVersion) X(crc32)
 *     typedef struct { ZLIB_FUNCTIONS(LIBRARY_POINTER) } zlib_table;
 *     static const char *const names[] = {ZLIB_FUNCTIONS(LIBRARY_NAME) NULL};
 *     static const library zlib = {"libz.so.1", "zlib1g", "a checksum", names}; */
#pragma once

#include "base/error.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define LIBRARY_POINTER(function) __typeof__(function) *function;
#define LIBRARY_NAME(function) #function,

typedef struct {
    const char *file;             /* with its version, as the loader knows it */
    const char *package;          /* Debian's */
    const char *purpose;          /* completes "... needs it" */
    const char *const *functions; /* ends with NULL */
} library;

/* Fills `table`, a struct of one pointer for each function in their order. The library stays loaded
 * until the process ends. For any thread, any number of times. */
bool library_load(const library *wanted, void *table, error *err);
