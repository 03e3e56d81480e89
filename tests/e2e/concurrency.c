/* Several processes on one state file. */
#include "support/support.h"

enum { CROWD = 32 };

static const launch waiting = {.open_input = true};

TEST(a_second_identical_command_exits_3_and_disturbs_nothing)
{
    jobs_copy_test_file();
    write_text("in.txt", "other\n");
    process *const first = START_WITH(waiting, "test.yaml", "sort", "input=-");
    WAIT_UNTIL(report_status("test.yaml", "sort"));
    assert_status("test.yaml", "sort", "STARTED");
    assert_exit(RUN("status", "test.yaml"), 0);

    assert_exit_saying(RUN("test.yaml", "sort", "input=-"), 3, "running");
    assert_exit(RUN("./test.yaml", "sort", "output=./out.txt", "input=-", "memory=1GiB"), 3);
    assert_exit(RUN("test.yaml", "sort", "input=-", "--fresh"), 3);
    assert_exit(RUN("test.yaml", "sort", "output=other.txt"), 0);

    process_send(first, text_slice("b a\n"));
    assert_exit(process_wait(first), 0);
    assert_file_text("out.txt", "a\t1\nb\t1\n");
    assert_int_equal(json_array_size(report_history("test.yaml", "sort")), 2);
}

TEST(distinct_instances_all_run_on_a_new_state_file)
{
    jobs_copy_test_file();
    process *crowd[CROWD];
    for (int i = 0; i < CROWD; i++)
        write_text(text_format("in%d", i), text_format("word%d\n", i));
    for (int i = 0; i < CROWD; i++)
        crowd[i] = START("test.yaml", "sort", text_format("input=in%d", i),
                         text_format("output=new/out%d", i));
    for (int i = 0; i < CROWD; i++) {
        assert_exit(process_wait(crowd[i]), 0);
        assert_file_text(text_format("new/out%d", i), text_format("word%d\t1\n", i));
    }
    assert_int_equal(json_array_size(report_history("test.yaml", "sort")), CROWD);
}

static size_t count_running(process *const *crowd)
{
    size_t running = 0;
    for (int i = 0; i < CROWD; i++)
        running += !process_ends_within(crowd[i], 0);
    return running;
}

TEST(of_identical_commands_only_one_runs)
{
    jobs_copy_test_file();
    process *crowd[CROWD];
    for (int i = 0; i < CROWD; i++)
        crowd[i] = START_WITH(waiting, "test.yaml", "copy", "input=-");
    WAIT_UNTIL(count_running(crowd) <= 1);
    assert_int_equal(count_running(crowd), 1);
    for (int i = 0; i < CROWD; i++) {
        const int expected = process_ends_within(crowd[i], 0) ? 3 : 0;
        assert_exit(process_wait(crowd[i]), expected);
    }
    assert_int_equal(json_array_size(report_history("test.yaml", "copy")), 1);
}

TEST(two_instances_with_one_output_each_publish_a_whole_file)
{
    jobs_copy_test_file();
    write_text("in.txt", text_repeat("slow\n", 5000));
    write_text("quick.txt", "quick\n");
    process *const slow = fault_start_paused((fault){FAULT_PAUSE, .at = 1, .call = "rename"},
                                             LIST("test.yaml", "copy"));
    assert_exit(RUN("test.yaml", "copy", "input=quick.txt"), 0);
    assert_same_files("out.txt", "quick.txt");
    assert_exit(process_kill(slow, SIGCONT), 0);
    assert_same_files("out.txt", "in.txt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_second_identical_command_exits_3_and_disturbs_nothing),
        SCRATCH_TEST(distinct_instances_all_run_on_a_new_state_file),
        SCRATCH_TEST(of_identical_commands_only_one_runs),
        SCRATCH_TEST(two_instances_with_one_output_each_publish_a_whole_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
