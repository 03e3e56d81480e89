/* batchrun init. */
#include "support/support.h"

#include <unistd.h>

TEST(the_starter_passes_check_and_runs_as_init_says)
{
    const outcome ended = assert_exit_saying(RUN("init"), 0, "batchrun jobs.yaml orders",
                                             "out/paid.jsonl", "batchrun status jobs.yaml");
    assert_string_equal(ended.out, "");
    assert_exit(RUN("check", "jobs.yaml"), 0);
    assert_exit(RUN("jobs.yaml", "orders"), 0);
    assert_int_equal(text_count(read_text("out/paid.jsonl"), "\n"), 3);
    assert_exit(RUN("jobs.yaml", "orders", "least=6"), 0);
    assert_file_text(
        "out/paid.jsonl",
        "{\"id\":1,\"item\":\"pencil\",\"quantity\":12,\"price\":0.80,\"status\":\"paid\"}\n");
    assert_exit(RUN("status", "jobs.yaml"), 0);
}

TEST(init_writes_nothing_if_either_file_exists)
{
    for (const char *const *name = LIST("jobs.yaml", "sample-orders.csv"); *name; name++) {
        write_text(*name, "mine");
        assert_exit_saying(RUN("init"), 2, *name, "never overwrites");
        assert_file_text(*name, "mine");
        assert_int_equal(list_length(list_files(".")), 1);
        remove_tree(*name);
    }
    MUST(symlink("elsewhere", "jobs.yaml") == 0);
    assert_exit(RUN("init"), 2);
    assert_false(file_exists("elsewhere"));
}

TEST(init_leaves_no_half_written_file)
{
    assert_exit_saying(RUN_WITH(((launch){.max_file_size = 400}), "init"), 1, "jobs.yaml");
    assert_false(file_exists("jobs.yaml"));
}

TEST(init_takes_no_file_and_can_be_quiet)
{
    assert_exit_saying(RUN("init", "mine.yaml"), 2, "mine.yaml");
    assert_int_equal(list_length(list_files(".")), 0);
    assert_string_equal(assert_exit(RUN("init", "-q"), 0).err, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_starter_passes_check_and_runs_as_init_says),
        SCRATCH_TEST(init_writes_nothing_if_either_file_exists),
        SCRATCH_TEST(init_leaves_no_half_written_file),
        SCRATCH_TEST(init_takes_no_file_and_can_be_quiet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
