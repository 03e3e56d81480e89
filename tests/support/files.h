/* Writing, reading and comparing whole files. */
#pragma once

#include "support/test.h"

/* These make missing folders, and overwrite a file in place. */
void write_bytes(const char *path, batchrun_slice bytes);
void write_text(const char *path, const char *text);
void append_text(const char *path, const char *text);
void copy_file(const char *from, const char *to);
/* Changes one byte of a file into another; a letter stays a letter. */
void damage_file(const char *path, uint64_t offset);

/* A NUL follows the bytes. */
batchrun_slice read_bytes(const char *path);
const char *read_text(const char *path);

/* A dangling symbolic link exists too. */
bool file_exists(const char *path);
uint64_t size_of_file(const char *path);
bool file_holds(const char *path, batchrun_slice bytes);
/* Everything but folders at any depth, hidden files included, sorted. Ends with NULL. */
const char *const *list_files(const char *folder);
/* Removes a file or folder, read-only or not, if it exists. */
void remove_tree(const char *path);

/* Each shows the first line that differs. */
#define assert_same_bytes(found, expected)                                                         \
    assert_same_bytes_at(__FILE__, __LINE__, #found, found, expected)
#define assert_file_bytes(path, expected)                                                          \
    assert_same_bytes_at(__FILE__, __LINE__, path, read_bytes(path), expected)
#define assert_file_text(path, expected) assert_file_bytes(path, text_slice(expected))
#define assert_same_files(path, expected_path) assert_file_bytes(path, read_bytes(expected_path))
void assert_same_bytes_at(const char *file, int line, const char *name, batchrun_slice found,
                          batchrun_slice expected);
