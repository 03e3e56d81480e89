/* Files are compared by their bytes. Databases are compared by the rows of each table, in any
 * order, since their pages depend on where transactions fell. */
#include "cli/verify_compare.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/sqlite_checked.h"
#include "base/text.h"
#include "cli/verify_copy.h"
#include "repository/database.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#define PIECE (64 * KIB)
#define SQLITE_MAGIC "SQLite format 3"

typedef struct {
    arena *pool;
    const verify_redirection *to;
    const verify_outcome *expected, *found;
    verify_difference *first;
    error *err;
} comparison;

static void note(const comparison *work, size_t place, const char *text)
{
    const verify_result *const run = &work->expected->result;
    if (!work->first->text || place < work->first->place)
        *work->first = (verify_difference){
            place, place < run->step_count ? run->steps[place].name : NULL, text};
}

/* ---- Counters ---- */

/* What a failed step had committed depends on its chunks. */
static const char *step_text(arena *pool, const verify_result *run, const char *name)
{
    for (const step_report *step = run->steps; step < run->steps + run->step_count; step++) {
        const step_counters counted = step->counters;
        if (strcmp(step->name, name) != 0)
            continue;
        if (step->status != STATUS_COMPLETED)
            return run_status_name(step->status);
        return arena_format(
            pool, "read %" PRIu64 ", filtered %" PRIu64 ", skipped %" PRIu64 ", written %" PRIu64,
            counted.read, counted.filtered, counted.skipped, counted.written);
    }
    return "not run";
}

static void compare_steps(const comparison *work)
{
    const verify_result *const expected = &work->expected->result;
    for (size_t i = 0; i < expected->step_count; i++) {
        const char *const wanted = step_text(work->pool, expected, expected->steps[i].name);
        const char *const got =
            step_text(work->pool, &work->found->result, expected->steps[i].name);
        if (strcmp(wanted, got) != 0)
            note(work, i, arena_format(work->pool, "%s, in place of %s", got, wanted));
    }
}

/* The step that best explains a file: by its very path, then by naming the table, then the first.
 */
static size_t find_writer(const comparison *work, const char *path, const char *table)
{
    const verify_result *const run = &work->expected->result;
    const verify_output *const outputs = (const void *)work->to->outputs.data;
    size_t best = run->step_count;
    int best_score = 0;
    for (size_t place = 0; place < run->step_count; place++)
        for (size_t i = 0; i < work->to->outputs.size / sizeof *outputs; i++) {
            if (!verify_is_step(run->steps[place].name, outputs[i].step) ||
                !verify_output_covers(&outputs[i], path))
                continue;
            const bool names_table = table && text_has_word(outputs[i].texts, table);
            const bool wrote_rows = names_table && run->steps[place].counters.written;
            const int score = 1 + 4 * !strcmp(outputs[i].pattern, path) + names_table + wrote_rows;
            best = score > best_score ? place : best;
            best_score = score > best_score ? score : best_score;
        }
    return best;
}

/* ---- Databases ---- */

typedef struct {
    uint64_t count, digest;
} table_summary;

/* A table that is missing has no rows and the digest 0, which no empty one has. */
static bool summarize(database *db, const char *table, table_summary *summary, error *err)
{
    char *const sql = checked_mprintf("SELECT * FROM \"%w\"", table);
    sqlite3_stmt *row = NULL;
    *summary = (table_summary){0, sqlite3_prepare_v2(db->handle, sql, -1, &row, NULL) == SQLITE_OK};
    sqlite3_free(sql);
    int code = SQLITE_DONE;
    for (; row && (code = sqlite3_step(row)) == SQLITE_ROW; summary->count++) {
        uint64_t digest = 0;
        for (int i = 0; i < sqlite3_column_count(row); i++) {
            const int type = sqlite3_column_type(row, i);
            const double real = type == SQLITE_FLOAT ? sqlite3_column_double(row, i) : 0;
            const void *const bytes = type == SQLITE_FLOAT ? &real : checked_column_blob(row, i);
            const size_t size =
                type == SQLITE_FLOAT ? sizeof real : (size_t)sqlite3_column_bytes(row, i);
            digest = XXH3_64bits_withSeed(bytes, size, digest_number(digest, (uint64_t)type));
        }
        summary->digest += digest;
    }
    const bool ok = code == SQLITE_DONE || database_fail(db, code, errno, err);
    sqlite3_finalize(row);
    return ok;
}

/* Those of the first database, without the table in which writers keep their positions. */
static bool compare_tables(const comparison *work, const char *path, database *listed,
                           database *pair)
{
    sqlite3_stmt *names = NULL;
    const int code = sqlite3_prepare_v2(
        listed->handle,
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'batchrun_positions'", -1,
        &names, NULL);
    bool ok = code == SQLITE_OK || database_fail(listed, code, errno, work->err);
    while (ok && sqlite3_step(names) == SQLITE_ROW) {
        const char *const table = checked_column_text(names, 0);
        table_summary wanted, got;
        ok = summarize(&pair[0], table, &wanted, work->err) &&
             summarize(&pair[1], table, &got, work->err);
        if (ok && (wanted.count != got.count || wanted.digest != got.digest))
            note(work, find_writer(work, path, table),
                 arena_format(work->pool,
                              "table \"%s\" of %s has other rows (%" PRIu64 " in place of %" PRIu64
                              ")",
                              table, path, got.count, wanted.count));
    }
    sqlite3_finalize(names);
    return ok;
}

static bool compare_databases(const comparison *work, const char *path, const char *const *copies)
{
    database pair[2] = {0};
    const bool ok = database_open(&pair[0], copies[0], false, work->err) &&
                    database_open(&pair[1], copies[1], false, work->err) &&
                    compare_tables(work, path, &pair[0], pair) &&
                    compare_tables(work, path, &pair[1], pair);
    database_close(&pair[0]);
    database_close(&pair[1]);
    return ok;
}

/* ---- Files ---- */

typedef struct {
    bool databases;
    uint64_t line; /* the first that differs, or 0 */
} byte_verdict;

static bool compare_bytes(const int *fds, const char *const *copies, char *room,
                          byte_verdict *verdict, error *err)
{
    char *const other = room + PIECE;
    uint64_t line = 1;
    size_t sizes[2] = {PIECE, PIECE};
    for (uint64_t offset = 0; !verdict->line && !verdict->databases && sizes[0]; offset += PIECE) {
        if (!file_read_at(fds[0], copies[0], room, PIECE, offset, &sizes[0], err) ||
            !file_read_at(fds[1], copies[1], other, PIECE, offset, &sizes[1], err))
            return false;
        const size_t common = size_min(sizes[0], sizes[1]);
        size_t same = 0;
        while (same < common && room[same] == other[same])
            line += room[same++] == '\n';
        verdict->databases = !offset && same >= sizeof SQLITE_MAGIC &&
                             memcmp(room, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;
        verdict->line = same < size_max(sizes[0], sizes[1]) ? line : 0;
    }
    return true;
}

static bool compare_file(const comparison *work, const char *path)
{
    const char *const copies[] = {arena_format(work->pool, "%s%s", work->expected->mirror, path),
                                  arena_format(work->pool, "%s%s", work->found->mirror, path)};
    const int fds[] = {open(copies[0], O_RDONLY | O_CLOEXEC),
                       open(copies[1], O_RDONLY | O_CLOEXEC)};
    char *const room = memory_resize(NULL, 2, PIECE);
    byte_verdict verdict = {0};
    const bool both = fds[0] >= 0 && fds[1] >= 0;
    const bool ok = !both || compare_bytes(fds, copies, room, &verdict, work->err);
    free(room);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        file_close(fds[i]);
    if (ok && verdict.databases)
        return compare_databases(work, path, copies);
    if (!both || verdict.line)
        note(work, find_writer(work, path, NULL),
             both ? arena_format(work->pool, "%s differs from line %" PRIu64, path, verdict.line)
                  : arena_format(work->pool, "%s is %s", path, fds[1] < 0 ? "missing" : "extra"));
    return ok;
}

/* SQLite's own companions of a database are part of its rows. */
static bool is_journal(batchrun_list files, arena *pool, const char *path)
{
    const char *const dash = strrchr(path, '-');
    if (!dash ||
        (strcmp(dash, "-wal") != 0 && strcmp(dash, "-shm") != 0 && strcmp(dash, "-journal") != 0))
        return false;
    const char *const owner = arena_copy(pool, path, (size_t)(dash - path));
    return bsearch((const void *)&owner, (const void *)files.items, files.count, sizeof owner,
                   path_compare) != NULL;
}

bool verify_compare(arena *pool, const verify_redirection *to, const verify_outcome *expected,
                    const verify_outcome *found, verify_difference *first, error *err)
{
    const comparison work = {pool, to, expected, found, first, err};
    const batchrun_list wanted = verify_list_files(pool, expected->mirror);
    const batchrun_list got = verify_list_files(pool, found->mirror);
    *first = (verify_difference){0};
    bool ok = true;
    for (size_t i = 0; ok && i < wanted.count; i++)
        ok = is_journal(wanted, pool, wanted.items[i]) || compare_file(&work, wanted.items[i]);
    for (size_t i = 0; ok && i < got.count; i++)
        ok = is_journal(got, pool, got.items[i]) ||
             bsearch((const void *)&got.items[i], (const void *)wanted.items, wanted.count,
                     sizeof(char *), path_compare) ||
             compare_file(&work, got.items[i]);
    compare_steps(&work);
    return ok;
}
