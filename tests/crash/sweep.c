/* Each built-in job and each kind of writer, with each kind of fault. The suite tries one point of
 * each, and `make test-sweep` tries them all. An argument is a pattern for the names of tests. */
#include "support/sqlite_file.h"
#include "support/support.h"
#include "support/web_server.h"

#include <string.h>

#define TEXT "pear apple\nfig\napple\nplum fig\n"
#define JOB LIST("job.yaml", "j")
#define WITH_REJECTS ((crash_extras){.rejects = "bad"})
#define EXPORT(reader) "{name: export, reader: {" reader "}, writer: {type: csv, path: out}}"
#define TABLE "type: sqlite, database: a.db, table: t"

TEST(wordsort)
{
    jobs_copy_built_in();
    write_text("in", TEXT);
    write_text("out", "old\n");
    crash_sweep((crash_job){LIST("jobs.yaml", "wordsort", "input=in", "output=out"), LIST("out")},
                (crash_extras){0});
    assert_file_text("out", "apple\nfig\npear\nplum\n");
}

TEST(ranges)
{
    jobs_copy_built_in();
    write_text("in", TEXT);
    crash_sweep((crash_job){LIST("jobs.yaml", "ranges", "input=in", "output=out", "range_size=7",
                                 "match=p"),
                            LIST("out")},
                (crash_extras){0});
    assert_file_text("out", "pear apple\napple\nplum fig\n");
}

TEST(coalesce)
{
    jobs_copy_built_in();
    write_text("in", "{\"key\":\"a\",\"n\":1}\n{\"key\":\"b\"}\n{\"key\":\"a\",\"n\":2}\n");
    crash_sweep((crash_job){LIST("jobs.yaml", "coalesce", "input=in", "workers=1", "delay=1ms",
                                 "handler=cat >new && mv new \"$BATCHRUN_KEY\""),
                            LIST("a", "b")},
                (crash_extras){.counts_loosely = true});
    assert_file_text("a", "{\"key\":\"a\",\"n\":2}\n");
}

/* The first step reads four records, of which one is bad, in two chunks. */
static void write_job(const char *writer, const char *more, const char *next_step)
{
    write_text("in.csv", "id,s\n1,a\nx,b\n3,\"c,d\"\n4,e\n");
    write_text("job.yaml", text_format("jobs: {j: {steps: [{name: s, chunk: 2, checkpoint: chunk,"
                                       " reader: {type: csv, path: in.csv, columns: {id: int}},"
                                       " writer: {%s}, skip: {limit: 1, rejects: bad}, %s}, %s]}}",
                                       writer, more, next_step));
}

static void sweep_file(const char *writer, const char *more, const char *expected)
{
    write_job(text_format("path: out, type: %s", writer), more, "");
    write_text("out", "old\n");
    crash_sweep((crash_job){JOB, LIST("out")}, WITH_REJECTS);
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
    crash_sweep((crash_job){JOB, LIST("out.xml", "out")}, WITH_REJECTS);
    assert_file_text("out", AS_CSV);
}

TEST(rolled_compressed_files)
{
    write_job("type: csv, path: '{n}.gz', roll: 2", "", "");
    crash_sweep((crash_job){JOB, LIST("00001.gz", "00002.gz")}, WITH_REJECTS);
    assert_string_equal(run_shell("gzip -dc *.gz").out, "id,s\n1,a\n3,\"c,d\"\nid,s\n4,e\n");
}

TEST(partitions)
{
    sweep_file("csv", "threads: 1, partition: {by: ranges, count: 2}", AS_CSV);
}

static void sweep_table(const char *writer, const char *more, const char *expected)
{
    sqlite_file_run("a.db", "CREATE TABLE t (id INT, s TEXT); INSERT INTO t VALUES (9, 'z')");
    if (strstr(writer, "upsert"))
        sqlite_file_run("a.db", "UPDATE t SET id = 1; CREATE UNIQUE INDEX ids ON t (id)");
    write_job(writer, more, EXPORT(TABLE));
    crash_sweep((crash_job){JOB, LIST("out")}, WITH_REJECTS);
    assert_file_text("out", expected);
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
    sweep_table("type: sqlite, database: a.db, sql: 'INSERT INTO t VALUES (:id, :s)'",
                "expect: {min_read: 1}", AFTER_OLD_ROW);
}

TEST(queue_writer)
{
    write_job("type: queue, queue: q, key: id", "",
              "{name: drain, reader: {type: queue, queue: q}, writer: {type: csv, path: out}}");
    crash_sweep((crash_job){JOB, LIST("out")}, WITH_REJECTS);
    assert_file_text("out", AS_CSV);
}

/* The receiver keeps a batch under its key, so one that comes with a new key would be counted. */
TEST(command_writer)
{
    write_job("type: command, batch: 2, shell: 'mkdir -p got && cat >new && "
              "mv new got/$BATCHRUN_IDEMPOTENCY_KEY'",
              "",
              "{name: gather, tasklet: {type: command, output: out, shell: 'sort got/*'}},"
              "{name: tidy, tasklet: {type: files, remove: got/*}}");
    crash_sweep((crash_job){JOB, LIST("out")}, WITH_REJECTS);
    assert_file_text("out",
                     "{\"id\":1,\"s\":\"a\"}\n{\"id\":3,\"s\":\"c,d\"}\n{\"id\":4,\"s\":\"e\"}\n");
}

static bool accept_all(web_request *request, void *unused)
{
    (void)unused;
    return web_reply(request, 200, "", "");
}

/* What a receiver has that drops a request whose key it knows. */
static void check_received(void *server)
{
    const char *keys = "", *bodies = "";
    for (const web_request *const *each = web_take_requests(server); *each; each++) {
        const char *const header = strstr((*each)->head, "Idempotency-Key: ");
        assert_non_null(header);
        const char *const key = arena_copy(test_pool(), header, strcspn(header, "\n"));
        if (!strstr(keys, key))
            bodies = text_format("%s%s", bodies, (*each)->body.data);
        keys = text_format("%s%s", keys, key);
    }
    assert_string_equal(bodies, "[{\"id\":1,\"s\":\"a\"},{\"id\":3,\"s\":\"c,d\"}]"
                                "[{\"id\":4,\"s\":\"e\"}]");
}

TEST(http_writer)
{
    web_server *const server = web_start(accept_all, NULL);
    write_job(text_format("type: http, url: '%s', batch: 2", web_url(server, "/")), "", "");
    crash_sweep((crash_job){JOB, (const char *const[]){NULL}},
                (crash_extras){"bad", check_received, .argument = server});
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
