/* Reading from and writing to a store that checks signatures. */
#include "support/one_step.h"
#include "support/services.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <stdlib.h>

static outcome copy(const char *from, const char *to)
{
    one_step_write(text_format("type: lines, path: '%s'", from),
                   text_format("type: lines, path: '%s'", to), "");
    return RUN("job.yaml", "step");
}

TEST(keys_with_any_characters_are_signed_rightly)
{
    write_text("in.txt", "one\ntwo\n");
    service_s3(false);
    for (const char *const *key = LIST("dt=2027-01-02/a b.csv", "é+%20&#$,;@(1).txt", "a[1].txt");
         *key; key++) {
        const char *const url = text_format("s3://bucket/%s", *key);
        assert_exit(copy("in.txt", url), 0);
        assert_file_text(text_format("store/bucket/%s", *key), "one\ntwo\n");
        remove_tree("out.txt");
        assert_exit(copy(url, "out.txt"), 0);
        assert_file_text("out.txt", "one\ntwo\n");
    }
}

TEST(text_in_a_key_is_no_wildcard)
{
    write_text("store/bucket/[a]1", "wanted\n");
    write_text("store/bucket/a1", "other\n");
    service_s3(false);
    write_text("job.yaml", "jobs: {j: {params: {v: {}}, steps: [{name: s, reader: {type: lines, "
                           "path: ['s3://bucket/${v}*', 's3://bucket/${v}1']}, "
                           "writer: {type: lines, path: out}}]}}");
    assert_exit(RUN("job.yaml", "j", "v=[a]"), 0);
    assert_file_text("out", "wanted\nwanted\n");
    assert_exit_saying(RUN("job.yaml", "j", "v=?"), 1, "no file matches");
}

TEST(an_empty_object_has_no_records)
{
    write_text("in.txt", "");
    service_s3(false);
    assert_exit(copy("in.txt", "s3://bucket/empty"), 0);
    assert_file_text("store/bucket/empty", "");
    assert_exit(copy("s3://bucket/empty", "out.txt"), 0);
    assert_file_text("out.txt", "");
}

TEST(an_incremental_export_replaces_no_object)
{
    sqlite_file_run("a.db", "CREATE TABLE t (n); INSERT INTO t VALUES (1)");
    write_text("e.yaml",
               "jobs: {x: {params: {day: {type: date}}, steps: [{name: s, reader: {type: "
               "sqlite, database: a.db, table: t, incremental: true}, writer: {type: csv, "
               "path: 's3://bucket/${day:%Y}.csv'}}]}}");
    service_s3(false);
    assert_exit(RUN("e.yaml", "x", "day=2027-01-01"), 0);
    assert_exit_saying(RUN("e.yaml", "x", "day=2027-01-02"), 1, "s3://bucket/2027.csv exists");
    assert_file_text("store/bucket/2027.csv", "n\n1\n");
}

TEST(a_pattern_is_listed_page_by_page_and_read_in_order)
{
    const char *expected = "";
    for (int i = 0; i < 1200; i++) {
        const char *const line = text_format("%d\n", i);
        write_text(text_format("store/bucket/dt=1/a %04d.%s", i, i % 100 ? "log" : "csv"), line);
        expected = i % 100 ? expected : text_format("%s%s", expected, line);
    }
    write_text("store/bucket/dt=1/a deeper/b.csv", "no\n");
    write_text("store/bucket/dt=2/a.csv", "last\n");
    service_s3(false);
    assert_exit(copy("s3://bucket/dt=1/a *.csv", "out.txt"), 0);
    assert_file_text("out.txt", expected);
    assert_exit(copy("s3://bucket/dt=?/*.csv", "out.txt"), 0);
    assert_file_text("out.txt", text_format("%slast\n", expected));
    assert_exit_saying(copy("s3://bucket/dt=1/*.xml", "out.txt"), 1, "no file matches");
}

TEST(a_large_output_goes_up_in_parts_and_comes_back_over_tls)
{
    prose_write("in.txt", (prose_shape){.seed = 63, .size = 20 * MIB});
    service_s3(true);
    assert_exit_saying(copy("in.txt", "s3://bucket/dt=1/big file"), 1, "certificate");
    assert_false(file_exists("store/bucket/dt=1/big file"));
    test_setenv("AWS_CA_BUNDLE", "certificate.pem");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_same_files("store/bucket/dt=1/big file", "in.txt");
    assert_exit(copy("s3://bucket/dt=1/big file", "out.txt"), 0);
    assert_same_files("out.txt", "in.txt");
}

TEST(compressed_and_rolled_outputs_are_uploaded_too)
{
    write_text("in.txt", "a\nb\nc\n");
    service_s3(false);
    one_step_write("type: lines, path: in.txt", "type: lines, path: s3://bucket/p.gz, roll: 2", "");
    assert_exit(RUN("job.yaml", "step"), 0);
    assert_string_equal(assert_exit(run_shell("zcat store/bucket/p-0000[12].gz"), 0).out,
                        "a\nb\nc\n");
}

TEST(a_refusal_names_its_cause_and_no_credential)
{
    write_text("store/bucket/a.txt", "a\n");
    write_text("out.txt", "good\n");
    service_s3(false);
    assert_exit_saying(copy("s3://bucket/b.txt", "out.txt"), 1, "s3://bucket/b.txt", "404",
                       "NoSuchKey");
    test_setenv("AWS_SECRET_ACCESS_KEY", "mistyped-secret");
    const outcome ended = assert_exit_saying(copy("s3://bucket/a.txt", "out.txt"), 1, "403",
                                             "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY");
    assert_int_equal(text_count(ended.err, "mistyped"), 0);
    assert_exit(run_shell("grep -rq -e mistyped -e test-key .batchrun"), 1);
    assert_file_text("out.txt", "good\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(keys_with_any_characters_are_signed_rightly),
        SCRATCH_TEST(an_empty_object_has_no_records),
        SCRATCH_TEST(text_in_a_key_is_no_wildcard),
        SCRATCH_TEST(an_incremental_export_replaces_no_object),
        SCRATCH_TEST(a_pattern_is_listed_page_by_page_and_read_in_order),
        SCRATCH_TEST(a_large_output_goes_up_in_parts_and_comes_back_over_tls),
        SCRATCH_TEST(compressed_and_rolled_outputs_are_uploaded_too),
        SCRATCH_TEST(a_refusal_names_its_cause_and_no_credential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
