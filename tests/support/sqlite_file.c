#include "support/sqlite_file.h"

#include "base/buffer.h"

static int add_row(void *text, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++) {
        const char *const value = values[i] ?: "NULL";
        buffer_add_text(text, value);
        buffer_add(text, i + 1 < count ? "|" : "\n", 1);
    }
    return SQLITE_OK;
}

static sqlite3 *open_and_run(const char *path, const char *sql, buffer *rows)
{
    sqlite3 *handle = NULL;
    if (sqlite3_open(path, &handle) || sqlite3_busy_timeout(handle, 60000) ||
        sqlite3_exec(handle, "PRAGMA synchronous = OFF", NULL, NULL, NULL) ||
        sqlite3_exec(handle, sql, rows ? add_row : NULL, rows, NULL))
        FAIL("%s: %s: %s", path, sql, sqlite3_errmsg(handle));
    return handle;
}

const char *sqlite_file_run(const char *path, const char *sql)
{
    buffer rows = {0};
    sqlite3_close(open_and_run(path, sql, &rows));
    const char *const text = arena_copy(test_pool(), rows.data ?: "", rows.size);
    buffer_free(&rows);
    return text;
}

sqlite3 *sqlite_file_hold(const char *path, const char *sql)
{
    return open_and_run(path, sql, NULL);
}
