/* Each job in examples/ runs as its first lines say. sqlite_tasklet.c runs totals.yaml. */
#include "support/sqlite_file.h"
#include "support/support.h"

static void copy_examples(void)
{
    assert_exit(
        run_shell("mkdir examples && cp -r '%s'/{*.yaml,data} examples", project_path("examples")),
        0);
}

static void assert_as_expected(const char *name)
{
    assert_same_files(text_format("examples/out/%s", name),
                      project_path(text_format("examples/expected/%s", name)));
}

TEST(the_nightly_load_keeps_paid_orders_and_lists_its_rejects)
{
    copy_examples();
    assert_exit_saying(RUN("examples/orders.yaml", "load", "day=2027-01-02"), 0, "skipped 2");
    assert_exit_saying(RUN("examples/orders.yaml", "load", "day=2027-01-02"), 0, "already");
    assert_rows("examples/out/shop.db", "SELECT * FROM paid",
                "1001|Corner Bakery|28.8\n1002|Nuts, Bolts & More|99.95\n1006|Bike Repair|36.0\n");
    const char *const rejects = read_text("examples/out/rejects-2027-01-02.jsonl");
    assert_int_equal(text_count(rejects, "\n"), 2);
    assert_contains(rejects, "1004,City Library,12x,3.10,paid");
    assert_contains(rejects, "1002,Green Grocer,6,1.25,paid");
    assert_counters("examples/orders.yaml", "load",
                    "import COMPLETED read=7 filtered=2 skipped=2 written=3");
}

static void assert_export(const char *expected)
{
    const outcome ended = assert_exit(RUN("examples/export.yaml", "export", "--json"), 0);
    const int instance = (int)report_number(report_parse(ended.out), "instance");
    assert_file_text(text_format("examples/out/tickets-%d.csv", instance), expected);
}

TEST(each_export_has_only_the_new_rows)
{
    copy_examples();
    assert_exit(RUN("examples/export.yaml", "add", "text=first"), 0);
    assert_exit(RUN("examples/export.yaml", "add", "text=second"), 0);
    assert_export("id,text\n1,first\n2,second\n");
    assert_exit(RUN("examples/export.yaml", "add", "text=third"), 0);
    assert_export("id,text\n3,third\n");
}

TEST(the_errors_of_a_log_become_csv)
{
    copy_examples();
    assert_exit(RUN("examples/errors.yaml", "errors"), 0);
    assert_as_expected("errors.csv");
}

TEST(a_feed_is_split_into_three_files)
{
    copy_examples();
    assert_exit(RUN("examples/split.yaml", "split"), 0);
    assert_as_expected("domestic.csv");
    assert_as_expected("abroad.csv");
    assert_as_expected("heavy.jsonl");
}

TEST(fixed_columns_become_xml)
{
    copy_examples();
    assert_exit(RUN("examples/stock.yaml", "stock"), 0);
    assert_as_expected("stock.xml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_nightly_load_keeps_paid_orders_and_lists_its_rejects),
        SCRATCH_TEST(each_export_has_only_the_new_rows),
        SCRATCH_TEST(the_errors_of_a_log_become_csv),
        SCRATCH_TEST(a_feed_is_split_into_three_files),
        SCRATCH_TEST(fixed_columns_become_xml),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
