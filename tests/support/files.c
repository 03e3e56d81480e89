#include "support/files.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_file(const char *path, int flags)
{
    const int fd = open(path, flags | O_CLOEXEC, 0666);
    if (fd < 0)
        FAIL("cannot open %s: %s", path, strerror(errno));
    return fd;
}

static void put_bytes(const char *path, int flags, batchrun_slice bytes)
{
    char here[PATH_MAX];
    MUST(getcwd(here, sizeof here) != NULL);
    error err;
    if (!folder_make(path_folder(test_pool(), path_absolute(test_pool(), here, path)), 0777, &err))
        FAIL("%s", err.message);
    const int fd = open_file(path, O_WRONLY | O_CREAT | flags);
    const bool written = file_write(fd, path, bytes.data, bytes.size, &err);
    close(fd);
    if (!written)
        FAIL("%s", err.message);
}

void write_bytes(const char *path, batchrun_slice bytes)
{
    put_bytes(path, O_TRUNC, bytes);
}

void write_text(const char *path, const char *text)
{
    put_bytes(path, O_TRUNC, text_slice(text));
}

void append_text(const char *path, const char *text)
{
    put_bytes(path, O_APPEND, text_slice(text));
}

void copy_file(const char *from, const char *to)
{
    write_bytes(to, read_bytes(from));
}

void damage_file(const char *path, uint64_t offset)
{
    const int fd = open_file(path, O_RDWR);
    char byte;
    MUST(pread(fd, &byte, 1, (off_t)offset) == 1);
    byte = byte == 'q' ? 'z' : 'q';
    MUST(pwrite(fd, &byte, 1, (off_t)offset) == 1);
    close(fd);
}

static bool read_part(int fd, const char *path, char *data, size_t size, uint64_t offset)
{
    size_t got;
    error err;
    return file_read_at(fd, path, data, size, offset, &got, &err) && got == size;
}

batchrun_slice read_bytes(const char *path)
{
    const size_t size = size_of_file(path);
    char *const data = ARENA_NEW(test_pool(), char, size + BATCHRUN_PADDING);
    const int fd = open_file(path, O_RDONLY);
    MUST(read_part(fd, path, data, size, 0));
    close(fd);
    return (batchrun_slice){data, size};
}

const char *read_text(const char *path)
{
    return read_bytes(path).data;
}

bool file_exists(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0;
}

uint64_t size_of_file(const char *path)
{
    struct stat found;
    if (stat(path, &found))
        FAIL("cannot find %s: %s", path, strerror(errno));
    return (uint64_t)found.st_size;
}

/* In pieces, since the crash tests ask this many hundred times. */
bool file_holds(const char *path, batchrun_slice bytes)
{
    if (!file_exists(path) || size_of_file(path) != bytes.size)
        return false;
    const int fd = open_file(path, O_RDONLY);
    char piece[64 * KIB];
    bool same = true;
    for (size_t at = 0; same && at < bytes.size; at += sizeof piece) {
        const size_t size = size_min(sizeof piece, bytes.size - at);
        same = read_part(fd, path, piece, size, at) && memcmp(piece, bytes.data + at, size) == 0;
    }
    close(fd);
    return same;
}

static bool is_folder(const char *path)
{
    struct stat found;
    return lstat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

/* A running job may remove the folder at any moment; then it has no entries. */
static const char *const *folder_entries(const char *folder)
{
    struct dirent **entries = NULL;
    const int found = scandir(folder, &entries, NULL, alphasort);
    const size_t count = found < 0 ? 0 : (size_t)found;
    const char **const paths = ARENA_NEW(test_pool(), const char *, count + 1);
    const char *const prefix = strcmp(folder, ".") ? text_format("%s/", folder) : "";
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") && strcmp(entries[i]->d_name, ".."))
            paths[kept++] = text_format("%s%s", prefix, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return paths;
}

const char *const *list_files(const char *folder)
{
    const char *const *files = list_join(NULL, NULL);
    for (const char *const *entry = folder_entries(folder); *entry; entry++)
        files = list_join(files, is_folder(*entry) ? list_files(*entry) : LIST(*entry));
    return files;
}

void remove_tree(const char *path)
{
    if (!is_folder(path)) {
        MUST(unlink(path) == 0 || errno == ENOENT);
        return;
    }
    chmod(path, 0700);
    for (const char *const *entry = folder_entries(path); *entry; entry++)
        remove_tree(*entry);
    MUST(rmdir(path) == 0);
}

static const char *excerpt(batchrun_slice bytes, size_t from)
{
    const size_t size = size_min(bytes.size - from, 120);
    return size ? arena_copy(test_pool(), bytes.data + from, size) : "(the end)";
}

void assert_same_bytes_at(const char *file, int line, const char *name, batchrun_slice found,
                          batchrun_slice expected)
{
    if (found.size == expected.size &&
        (!found.size || memcmp(found.data, expected.data, found.size) == 0))
        return;
    size_t at = 0, line_start = 0, line_number = 1;
    while (at < found.size && at < expected.size && found.data[at] == expected.data[at]) {
        if (found.data[at++] == '\n') {
            line_start = at;
            line_number++;
        }
    }
    const size_t from = at - size_min(at - line_start, 40);
    test_fail_at(file, line,
                 "%s differs at byte %zu, line %zu\n--- found, of %zu bytes:\n%s\n"
                 "--- expected, of %zu bytes:\n%s",
                 name, at, line_number, found.size, excerpt(found, from), expected.size,
                 excerpt(expected, from));
}
