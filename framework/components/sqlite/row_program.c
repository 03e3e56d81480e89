/* Puts a block of rows into the database, and isolates those that it refuses.
 *
 * A savepoint copies pages, so there is one for a run of rows, never one for each row. When a row
 * fails and may have left something behind, the run is undone, the rows before the bad one are run
 * again, and the next run starts after it. So no row is run more than twice. */
#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_values.h"
#include "components/records/value.h"
#include "components/sqlite/writer.h"

#include <stdlib.h>

/* SQLite has no code of its own for this, before the commit. */
enum { DANGLING_REFERENCE = -1 };

row_statement *row_program_add(row_program *program, sqlite3_stmt *statement)
{
    const size_t count = (size_t)sqlite3_bind_parameter_count(statement);
    program->steps = memory_resize(program->steps, program->step_count + 1, sizeof *program->steps);
    row_statement *const added = &program->steps[program->step_count++];
    *added = (row_statement){statement, count, memory_zeroed(count + 1, sizeof(ptrdiff_t))};
    for (size_t i = 0; i < count; i++)
        added->sources[i] = (ptrdiff_t)i;
    return added;
}

void row_program_free(row_program *program)
{
    for (size_t i = 0; i < program->step_count; i++) {
        sqlite3_finalize(program->steps[i].statement);
        free(program->steps[i].sources);
    }
    sqlite3_finalize(program->bulk);
    free(program->steps);
    *program = (row_program){0};
}

/* SQLITE_OK or a failure, whose message stays with the connection. */
static int run_to_end(sqlite3_stmt *statement)
{
    while (sqlite3_step(statement) == SQLITE_ROW)
        continue;
    return sqlite3_reset(statement);
}

static int run_bulk(const row_program *program, const row_block *block, size_t first)
{
    const batchrun_value *const values = rows_values(block, first);
    const int count = (int)(program->bulk_rows * block->width);
    int code = SQLITE_OK;
    for (int i = 0; i < count && code == SQLITE_OK; i++)
        code = sql_values_bind(program->bulk, i + 1, &values[i]);
    return code ?: run_to_end(program->bulk);
}

static int run_step(const row_statement *step, const batchrun_value *row)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < step->parameter_count && code == SQLITE_OK; i++)
        if (step->sources[i] >= 0)
            code = sql_values_bind(step->statement, (int)i + 1, &row[step->sources[i]]);
    return code ?: run_to_end(step->statement);
}

/* A deferred foreign key is checked after each record, or checkpoints would decide what passes. */
static int run_row(connection *link, const row_program *program, const batchrun_value *row)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < program->step_count && code == SQLITE_OK; i++)
        code = run_step(&program->steps[i], row);
    if (code != SQLITE_OK || program->bulk)
        return code;
    int dangling = 0, unused = 0;
    sqlite3_db_status(link->db.handle, SQLITE_DBSTATUS_DEFERRED_FKS, &dangling, &unused, 0);
    return dangling ? DANGLING_REFERENCE : SQLITE_OK;
}

/* In the user's SQL, a plain error at this stage comes from a value, as with malformed JSON. */
static bool is_fault_of_row(const sqlite_load *self, int code)
{
    const int primary = code & 0xff;
    return code == DANGLING_REFERENCE || primary == SQLITE_CONSTRAINT ||
           primary == SQLITE_MISMATCH || primary == SQLITE_TOOBIG ||
           (primary == SQLITE_ERROR && self->load.sql);
}

static bool mentions(const char *message, const char *name)
{
    const size_t size = strlen(name);
    for (const char *at = message; size && (at = strcasestr(at, name)); at++)
        if ((at == message || !sql_is_name_byte(at[-1])) && !sql_is_name_byte(at[size]) &&
            at[size] != '.')
            return true;
    return false;
}

/* SQLite's message, and the values of the columns that it names. */
static void reject(connection *link, const sqlite_load *self, const row_block *block, size_t row,
                   int code)
{
    const char *const message = code == DANGLING_REFERENCE ? "FOREIGN KEY constraint failed"
                                                           : sqlite3_errmsg(link->db.handle);
    const char *const named = code == SQLITE_MISMATCH ? self->program.rowid_field : message;
    sqlite3_str *const text = sqlite3_str_new(NULL);
    for (size_t i = 0; named && i < block->width; i++) {
        if (!mentions(named, self->names.items[i]))
            continue;
        const batchrun_value *const value = &rows_values(block, row)[i];
        value_spelling room;
        const value_quotation quoted = value_quote(value_text(value, &room));
        sqlite3_str_appendf(text, "column \"%s\" is %s: ", self->names.items[i],
                            value->kind == BATCHRUN_VALUE_NULL ? "null" : quoted.text);
    }
    link->caller->host->reject(link->caller, rows_origin(block, row), NULL, "%s%s",
                               sqlite3_str_value(text) ?: "", message);
    sqlite3_free(checked_str_finish(text));
}

/* Says whether the transaction can go on after a failure, and reports that if it cannot. */
static bool survives(connection *link, const sqlite_load *self, int code)
{
    if (!is_fault_of_row(self, code))
        return connection_fail(link, NULL);
    return !sqlite3_get_autocommit(link->db.handle) ||
           connection_fail(link, "ROLLBACK in a trigger or statement ends the whole transaction; "
                                 "use ABORT there, so that the row alone is refused");
}

/* Stores as many whole bulks as the block has, or none if a row in them is bad. */
static bool try_in_bulk(connection *link, const sqlite_load *self, const row_block *block,
                        size_t *stored)
{
    const row_program *const program = &self->program;
    if (!connection_savepoint(link))
        return false;
    int code = SQLITE_OK;
    size_t next = 0;
    for (; code == SQLITE_OK && next + program->bulk_rows <= block->count;
         next += program->bulk_rows)
        code = run_bulk(program, block, next);
    *stored = code == SQLITE_OK ? next : 0;
    const bool alive = code == SQLITE_OK || survives(link, self, code);
    return connection_end_savepoint(link, code == SQLITE_OK) && alive;
}

static bool run_plain(connection *link, const sqlite_load *self, const row_block *block)
{
    size_t row = 0;
    if (block->count >= self->program.bulk_rows && !try_in_bulk(link, self, block, &row))
        return false;
    for (; row < block->count; row++) {
        const int code = run_row(link, &self->program, rows_values(block, row));
        if (code == SQLITE_OK)
            continue;
        if (!survives(link, self, code))
            return false;
        reject(link, self, block, row, code);
    }
    return true;
}

/* Runs the rows from `first` up to `end`, all or none, and says how far it got. */
static bool attempt(connection *link, const sqlite_load *self, const row_block *block, size_t first,
                    size_t end, size_t *reached)
{
    if (!connection_savepoint(link))
        return false;
    int code = SQLITE_OK;
    for (*reached = first; *reached < end; ++*reached)
        if ((code = run_row(link, &self->program, rows_values(block, *reached))) != SQLITE_OK)
            break;
    const bool alive = code == SQLITE_OK || survives(link, self, code);
    if (alive && code != SQLITE_OK && *reached == first)
        reject(link, self, block, first, code);
    return connection_end_savepoint(link, code == SQLITE_OK) && alive;
}

static bool run_intricate(connection *link, const sqlite_load *self, const row_block *block)
{
    for (size_t first = 0, end = block->count, reached = 0; first < block->count;) {
        if (!attempt(link, self, block, first, end, &reached))
            return false;
        if (reached > first && reached < end) {
            end = reached;
            continue;
        }
        first = size_max(reached, first + 1);
        end = block->count;
    }
    return true;
}

bool row_program_run(connection *link, const sqlite_load *self, const row_block *block)
{
    return self->program.bulk ? run_plain(link, self, block) : run_intricate(link, self, block);
}
