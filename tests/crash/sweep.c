/* Each built-in job and each kind of writer, with each kind of fault and with power cuts. The suite
 * tries a sample, and `make test-sweep` all. An argument is a pattern for the names of tests. */
#include "support/sqlite_file.h"
#include "support/support.h"
#include "support/web_server.h"

#include <stdio.h>
#include <string.h>

#define TEXT "pear apple\nfig\napple\nplum fig\n"
#define JOB LIST("job.yaml", "j")
#define REJECTS "bad/rejects"
#define KEY_HEADER "Idempotency-Key: "
#define EXPORT(reader) "{name: export, reader: {" reader "}, writer: {type: csv, path: out}}"
#define TABLE "type: sqlite, database: db/a.db, table: t"

TEST(wordsort)
{
    jobs_copy_built_in();
    write_text("in", TEXT);
    crash_sweep((swept_job){LIST("jobs.yaml", "wordsort", "input=in", "workdir=.spill"),
                            LIST("out/words.txt"), .vital = LIST("out", "out/*", ".", "*/state.db"),
                            .killed_at = "."});
    assert_file_text("out/words.txt", "apple\nfig\npear\nplum\n");
}

TEST(ranges)
{
    jobs_copy_built_in();
    write_text("in", TEXT);
    crash_sweep((swept_job){
        LIST("jobs.yaml", "ranges", "input=in", "output=out", "range_size=7", "match=p"),
        .outputs = LIST("out")});
    assert_file_text("out", "pear apple\napple\nplum fig\n");
}

/* What a receiver has that drops what it has had before. Each line is a key, a space and a body. */
static const char *describe_received(void *server)
{
    if (server)
        web_take_requests(server); /* waits for a request that a dead run has left */

    const char *seen = "\n", *bodies = "";
    for (const char *rest = read_text(REMOTE_FILE); *rest;) {
        const char *const line = arena_copy(test_pool(), rest, strcspn(rest, "\n") + 1);
        if (!strstr(seen, text_format("\n%s", line)))
            bodies = text_format("%s%s", bodies, strchr(line, ' ') + 1);
        seen = text_format("%s%s", seen, line);
        rest += strlen(line);
    }
    return bodies;
}

/* A job that dies may leave its program without input. */
#define RECEIVE(key) "body=$(cat) && test \"$body\" && echo $" key " $body >>" REMOTE_FILE

TEST(coalesce)
{
    jobs_copy_built_in();
    write_text("in", "{\"key\":\"a\",\"n\":1}\n{\"key\":\"b\"}\n{\"key\":\"a\",\"n\":2}\n");
    write_text(REMOTE_FILE, "");
    crash_sweep((swept_job){LIST("jobs.yaml", "coalesce", "input=in", "workers=1", "delay=1ms",
                                 "handler=" RECEIVE("BATCHRUN_KEY")),
                            .describe = describe_received, .counts_loosely = true});
    assert_string_equal(describe_received(NULL), "{\"key\":\"a\",\"n\":2}\n{\"key\":\"b\"}\n");
}

/* The first step reads four records, of which one is bad, in two chunks. */
static void write_job(const char *writer, const char *more, const char *next_step)
{
    write_text("in.csv", "id,s\n1,a\nx,b\n3,\"c,d\"\n4,e\n");
    write_text("job.yaml",
               text_format("jobs: {j: {steps: [{name: s, chunk: 2, checkpoint: chunk,"
                           " reader: {type: csv, path: in.csv, columns: {id: int}},"
                           " writer: {%s}, skip: {limit: 2, rejects: " REJECTS "}, %s}, %s]}}",
                           writer, more, next_step));
}

static void sweep_file(const char *writer, const char *more, const char *expected)
{
    write_job(text_format("path: out, type: %s", writer), more, "");
    write_text("out", "old\n");
    crash_sweep((swept_job){JOB, LIST("out"), .rejects = REJECTS});
    assert_file_text("out", expected);
}

#define AS_CSV "id,s\n1,a\n3,\"c,d\"\n4,e\n"

TEST(lines_writer)
{
    sweep_file("lines", "processors: [{type: select, fields: [s]}]", "a\nc,d\ne\n");
}

TEST(csv_writer_after_expressions)
{
    sweep_file("csv",
               "processors: [{type: filter, where: \"printf('%d', id) regexp '[34]'\"},"
               " {type: map, fields: {s: \"printf('%03d', id)\"}}]",
               "id,s\n3,003\n4,004\n");
}

TEST(jsonl_writer)
{
    sweep_file("jsonl, fields: [id]", "", "{\"id\":1}\n{\"id\":3}\n{\"id\":4}\n");
}

TEST(json_writer)
{
    sweep_file("json, fields: [id]", "", "[\n{\"id\":1},\n{\"id\":3},\n{\"id\":4}\n]\n");
}

TEST(fixed_writer)
{
    sweep_file("fixed, columns: {id: 1-2, s: 3-5}", "", " 1a  \n 3c,d\n 4e  \n");
}

TEST(xml_writer)
{
    write_job("type: xml, path: out.xml", "", EXPORT("type: xml, path: out.xml, element: record"));
    crash_sweep((swept_job){JOB, LIST("out.xml", "out"), .rejects = REJECTS});
    assert_file_text("out", AS_CSV);
}

TEST(rolled_compressed_files)
{
    write_job("type: csv, path: '{n}.gz', roll: 2", "", "");
    write_text("00001.gz", "old\n");
    crash_sweep((swept_job){JOB, LIST("00001.gz", "00002.gz"), .rejects = REJECTS});
    assert_string_equal(run_shell("gzip -dc *.gz").out, "id,s\n1,a\n3,\"c,d\"\nid,s\n4,e\n");
}

TEST(partitions)
{
    sweep_file("csv", "threads: 1, partition: {by: ranges, count: 2}", AS_CSV);
}

static int add_line(void *text, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(const char **)text = text_format("%s%s\n", *(const char **)text, values[0]);
    return SQLITE_OK;
}

/* A damaged database is a finding here, and must not end the test. */
static const char *describe_table(void *unused)
{
    (void)unused;
    const char *text = "";
    sqlite3 *handle = NULL;
    if (sqlite3_open("db/a.db", &handle) ||
        sqlite3_exec(handle,
                     "PRAGMA synchronous = OFF; PRAGMA integrity_check;"
                     "SELECT name FROM sqlite_master; SELECT id || s FROM t",
                     add_line, (void *)&text, NULL))
        text = text_format("%s\n", sqlite3_errmsg(handle));
    sqlite3_close(handle);
    return text;
}

/* A fifth record is refused by the table. */
static void sweep_table(const char *writer, const char *more, const char *expected)
{
    write_text("db/a.db", "");
    sqlite_file_run(
        "db/a.db",
        "CREATE TABLE t (id INT, s TEXT CHECK (s <> 'f')); INSERT INTO t VALUES (9, 'z')");
    if (strstr(writer, "upsert"))
        sqlite_file_run("db/a.db", "UPDATE t SET id = 1; CREATE UNIQUE INDEX ids ON t (id)");
    write_job(writer, more, EXPORT(TABLE));
    append_text("in.csv", "5,f\n");
    const bool is_plain = !strcmp(writer, TABLE);
    crash_sweep((swept_job){JOB, LIST("out"), REJECTS, describe_table,
                            .vital = is_plain ? LIST("db/a.db") : NULL,
                            .killed_at = is_plain ? "db" : NULL});
    assert_file_text("out", expected);
    assert_int_equal(text_count(read_text(REJECTS), "\n"), 2);
}

#define AFTER_OLD_ROW "id,s\n9,z\n1,a\n3,\"c,d\"\n4,e\n"

TEST(sqlite_insert)
{
    sweep_table(TABLE, "", AFTER_OLD_ROW);
}

TEST(sqlite_upsert)
{
    sweep_table(TABLE ", mode: upsert, key: id", "", AS_CSV);
}

TEST(sqlite_replace)
{
    sweep_table(TABLE ", mode: replace", "", AS_CSV);
}

TEST(sqlite_script_after_staging)
{
    sweep_table("type: sqlite, database: db/a.db, sql: 'INSERT INTO t VALUES (:id, :s)'",
                "expect: {min_read: 1}", AFTER_OLD_ROW);
}

TEST(queue_writer)
{
    write_job("type: queue, queue: q, key: id", "",
              "{name: drain, reader: {type: queue, queue: q}, writer: {type: csv, path: out}}");
    crash_sweep((swept_job){JOB, LIST("out"), .rejects = REJECTS});
    assert_file_text("out", AS_CSV);
}

TEST(command_writer)
{
    write_job("type: command, batch: 2, shell: '" RECEIVE("BATCHRUN_IDEMPOTENCY_KEY") "'", "",
              "{name: keep, tasklet: {type: command, output: out, shell: 'cat old/a'}},"
              "{name: tidy, tasklet: {type: files, remove: old/*}}");
    write_text(REMOTE_FILE, "");
    write_text("old/a", "a\n");
    crash_sweep((swept_job){JOB, LIST("out"), REJECTS, .describe = describe_received});
    assert_string_equal(
        describe_received(NULL),
        "{\"id\":1,\"s\":\"a\"} {\"id\":3,\"s\":\"c,d\"}\n{\"id\":4,\"s\":\"e\"}\n");
    assert_file_text("out", "a\n");
    assert_false(file_exists("old/a"));
}

static bool receive(web_request *request, void *unused)
{
    (void)unused;
    const char *const key = strstr(request->head, KEY_HEADER) + strlen(KEY_HEADER);
    FILE *const file = fopen(REMOTE_FILE, "ae");
    const bool kept =
        file && fprintf(file, "%.*s %s\n", (int)strcspn(key, "\r"), key, request->body.data) > 0;
    return file && fclose(file) == 0 && kept && web_reply(request, 200, "", "");
}

TEST(http_writer)
{
    web_server *const server = web_start(receive, NULL);
    write_job(text_format("type: http, url: '%s', batch: 2", web_url(server, "/")), "", "");
    write_text(REMOTE_FILE, "");
    crash_sweep((swept_job){JOB, .rejects = REJECTS, describe_received, server});
    assert_string_equal(describe_received(NULL),
                        "[{\"id\":1,\"s\":\"a\"},{\"id\":3,\"s\":\"c,d\"}]\n"
                        "[{\"id\":4,\"s\":\"e\"}]\n");
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(wordsort),
        SCRATCH_TEST(ranges),
        SCRATCH_TEST(coalesce),
        SCRATCH_TEST(lines_writer),
        SCRATCH_TEST(csv_writer_after_expressions),
        SCRATCH_TEST(jsonl_writer),
        SCRATCH_TEST(json_writer),
        SCRATCH_TEST(fixed_writer),
        SCRATCH_TEST(xml_writer),
        SCRATCH_TEST(rolled_compressed_files),
        SCRATCH_TEST(partitions),
        SCRATCH_TEST(sqlite_insert),
        SCRATCH_TEST(sqlite_upsert),
        SCRATCH_TEST(sqlite_replace),
        SCRATCH_TEST(sqlite_script_after_staging),
        SCRATCH_TEST(queue_writer),
        SCRATCH_TEST(command_writer),
        SCRATCH_TEST(http_writer),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
