/* The `coalesce` job, with `enqueue` and `queue`. */
#include "base/clock.h"
#include "support/queue_jobs.h"

#include <string.h>

/* Notes its payload, and then waits until the file `go` exists. */
#define HELD "cat >>log; until [ -e go ]; do sleep 0.01; done"

static void set_up(void)
{
    copy_file(project_path("jobs.yaml"), "jobs.yaml");
}

TEST(without_parameters_it_handles_the_sample)
{
    set_up();
    copy_file(project_path("jobs/coalesce/sample.jsonl"), "jobs/coalesce/sample.jsonl");
    assert_string_equal(assert_exit(RUN("jobs.yaml", "coalesce"), 0).err, "");
    assert_int_equal(lines_in("out/handled.jsonl"), 3);
    assert_contains(read_text("out/handled.jsonl"), "shipped");
}

TEST(ten_notifications_for_one_key_give_one_run_with_the_last)
{
    set_up();
    write_notifications("in", 10, 1);
    assert_exit(RUN("jobs.yaml", "coalesce", "input=in",
                    "handler=echo $BATCHRUN_KEY $BATCHRUN_ATTEMPT $(cat) >>log"),
                0);
    assert_file_text("log", "k0 1 {\"key\":\"k0\",\"n\":9}\n");
    assert_counts(QUEUE, "waiting 0, running 0, retrying 0, dead 0, coalesced 9");
}

TEST(three_updates_of_a_running_key_give_one_more_run_with_the_last)
{
    set_up();
    ENQUEUE("k", "0");
    process *const first = START(DRAIN, "workers=4", "handler=" HELD);
    WAIT_UNTIL(lines_in("log"));
    for (int i = 1; i <= 3; i++)
        ENQUEUE("k", text_format("%d", i));
    assert_counts(QUEUE, "waiting 0, running 1, retrying 0, dead 0, coalesced 2");
    assert_exit(RUN(DRAIN, "handler=cat >>log"), 0);
    assert_file_text("log", "0\n");
    write_text("go", "");
    assert_exit(process_wait(first), 0);
    assert_file_text("log", "0\n3\n");
    assert_exit(RUN("status", "jobs.yaml", "coalesce"), 0);
}

TEST(sixteen_processes_add_one_key)
{
    set_up();
    process *crowd[16];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = START("enqueue", "jobs.yaml", QUEUE, "k", text_format("%zu", i));
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        assert_exit(process_wait(crowd[i]), 0);
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 0, coalesced 15");
}

TEST(a_key_that_waits_for_its_retry_delays_no_other_and_keeps_its_due_time)
{
    set_up();
    write_notifications("in", 20, 20);
    const char *const handler = "handler=echo $BATCHRUN_KEY >>log; [ $BATCHRUN_KEY != k0 ]";
    process *const run =
        START("jobs.yaml", "coalesce", "input=in", "workers=1", "delay=1h", handler);
    WAIT_UNTIL(lines_in("log") == 20 && !queue_figure(QUEUE, "running"));
    process_kill(run, SIGKILL);
    ENQUEUE("k0");
    ENQUEUE("late");
    process *const again = START("jobs.yaml", "coalesce", "input=in", "workers=1", handler);
    WAIT_UNTIL(lines_in("log") == 21 && !queue_figure(QUEUE, "running"));
    assert_counts(QUEUE, "waiting 0, running 0, retrying 1, dead 0, coalesced 1");
    assert_int_equal(process_kill(again, SIGTERM).signal, SIGTERM);
    assert_int_equal(text_count(read_text("log"), "k0\n"), 1);
}

TEST(a_slow_item_holds_up_no_other_and_all_workers_run_at_once)
{
    set_up();
    write_notifications("in", 60, 60);
    process *const run =
        START("jobs.yaml", "coalesce", "input=in", "workers=5",
              "handler=case $BATCHRUN_KEY in k[0369]) " HELD ";; *) cat >>log; esac");
    WAIT_UNTIL(lines_in("log") == 60 && queue_figure(QUEUE, "running") == 4);
    write_text("go", "");
    assert_exit(process_wait(run), 0);
    assert_int_equal(lines_in("log"), 60);
}

TEST(a_dead_item_gives_exit_1_once_and_can_be_put_back)
{
    set_up();
    ENQUEUE("bad", "x");
    ENQUEUE("good");
    assert_exit_saying(
        RUN(DRAIN, "delay=1ms", "on_failure=echo $BATCHRUN_KEY $(cat) $BATCHRUN_ERROR >>failed",
            "handler=[ $BATCHRUN_KEY = good ] || { echo $BATCHRUN_ATTEMPT | tee -a log; exit 7; }"),
        1, "1 item of queue \"notifications\" died");
    assert_file_text("log", "1\n2\n3\n4\n");
    assert_file_text("failed", "bad x the handler exited with code 7: 4\n");
    assert_string_equal(report_text(report_status("jobs.yaml", "coalesce"), "instance_status"),
                        "COMPLETED");
    assert_exit(RUN(DRAIN), 0);
    assert_contains(assert_exit(RUN("status", "jobs.yaml", "coalesce"), 1).out, "1 dead item");
    assert_exit(RUN("status", "jobs.yaml", "wordsort"), 0);

    const json_t *const dead =
        json_array_get(report_parse(RUN("queue", "jobs.yaml", QUEUE, "dead", "--json").out), 0);
    assert_string_equal(report_text(dead, "payload"), "x");
    assert_int_equal(report_number(dead, "attempts"), 4);
    assert_contains(report_text(dead, "error"), "code 7");
    assert_contains(assert_exit(RUN("queue", "jobs.yaml", QUEUE, "retry"), 0).out, "1 dead item");
    assert_exit(RUN(DRAIN, "handler=echo $BATCHRUN_ATTEMPT >log"), 0);
    assert_file_text("log", "1\n");
    assert_exit(RUN("status", "jobs.yaml"), 0);
}

TEST(exit_65_is_not_retried_and_a_timeout_is)
{
    set_up();
    ENQUEUE("a", "exit 65");
    assert_exit(RUN(DRAIN, "attempts=2", "delay=1ms", "handler=sh"), 1);
    ENQUEUE("b", "sleep 60");
    assert_exit(RUN(DRAIN, "attempts=2", "delay=1ms", "timeout=100ms", "handler=sh"), 1);
    const char *const dead = RUN("queue", "jobs.yaml", QUEUE, "dead").out;
    assert_contains(dead, "a: after 1 attempt: the handler exited with code 65");
    assert_contains(dead, "b: after 2 attempts: the handler was still running after its timeout");
}

TEST(an_item_that_keeps_killing_its_worker_dies_and_its_neighbours_lose_nothing)
{
    set_up();
    write_notifications("in", 8, 8);
    const char *const handler = "handler=[ $BATCHRUN_KEY != k2 ] || kill -9 $PPID; sleep 0.02;"
                                " echo $BATCHRUN_KEY $BATCHRUN_ATTEMPT >>log";
    outcome ended;
    int kills = 0;
    while ((ended = RUN("jobs.yaml", "coalesce", "input=in", "workers=3", "attempts=1", handler))
               .signal)
        assert_in_range(++kills, 1, 4);
    assert_exit_saying(ended, 1, "1 item");
    assert_contains(RUN("queue", "jobs.yaml", QUEUE, "dead").out,
                    "k2: after 1 attempt: the job was killed 3");
    assert_string_equal(run_shell("grep -v k2 log | sort -u | xargs").out,
                        "k0 1 k1 1 k3 1 k4 1 k5 1 k6 1 k7 1\n");
}

TEST(a_living_drainer_takes_over_from_a_killed_one_and_a_later_run_tidies_up)
{
    set_up();
    ENQUEUE("a");
    ENQUEUE("b");
    process *const first = START(DRAIN, "workers=1", "handler=" HELD);
    process *const second = START(DRAIN, "workers=1", "handler=" HELD);
    WAIT_UNTIL(lines_in("log") == 2);
    process *const follower = START(DRAIN, "follow=true", "handler=cat >>log");
    process_kill(first, SIGKILL);
    process_kill(second, SIGKILL);
    WAIT_UNTIL(lines_in("log") == 4 && !queue_figure(QUEUE, "running"));
    assert_exit(RUN("status", "jobs.yaml", "coalesce"), 1);
    assert_exit(RUN(DRAIN), 0);
    assert_exit(RUN("status", "jobs.yaml", "coalesce"), 0);
    process_kill(follower, SIGTERM);
}

static bool writes_nothing_for_a_while(process *follower)
{
    const char *const writes = "grep syscw /proc/$(head -n 1 log)/io";
    const char *const before = assert_exit(run_shell("%s", writes), 0).out;
    assert_false(process_ends_within(follower, 300 * MILLISECOND));
    return !strcmp(run_shell("%s", writes).out, before);
}

TEST(an_idle_follower_has_no_workers_and_leaves_the_queue_alone_until_an_add)
{
    set_up();
    ENQUEUE("a");
    process *const follower = START(DRAIN, "follow=true", "workers=16", "handler=echo $PPID >>log");
    WAIT_UNTIL(lines_in("log") == 1 && !queue_figure(QUEUE, "running"));
    const char *const threads = "ls /proc/$(head -n 1 log)/task | wc -l | grep -x '[1-4]'";
    WAIT_UNTIL(run_shell("%s", threads).exit_code == 0);
    WAIT_UNTIL(writes_nothing_for_a_while(follower));
    ENQUEUE("b");
    WAIT_UNTIL(lines_in("log") == 2);
    assert_exit(RUN("stop", "jobs.yaml", "coalesce"), 0);
    assert_exit(process_wait(follower), 4);
}

TEST(a_follower_tells_of_each_death_and_single_dead_items_can_be_chosen)
{
    set_up();
    write_notifications("in", 4, 4);
    process *const follower = START("jobs.yaml", "coalesce", "input=in", "follow=true", "workers=1",
                                    "handler=echo no stock; exit 65");
    WAIT_UNTIL(queue_figure(QUEUE, "dead") == 4);
    assert_exit(RUN("stop", "jobs.yaml", "coalesce"), 0);
    const char *const told = assert_exit(process_wait(follower), 4).err;
    assert_contains(told, "item \"k2\" of queue \"" QUEUE "\" died");
    assert_int_equal(text_count(told, "no stock"), 4);
    assert_exit(RUN("queue", "jobs.yaml", QUEUE, "discard", "k0", "k2", "k0"), 0);
    assert_exit_saying(RUN("queue", "jobs.yaml", QUEUE, "retry", "k0", "k3"), 1, "key \"k0\"");
    assert_counts(QUEUE, "waiting 1, running 0, retrying 0, dead 1, coalesced 0");
    assert_contains(assert_exit(RUN("queue", "jobs.yaml", QUEUE, "dead", "k1"), 0).out,
                    "k1: after");
}

TEST(keys_and_payloads_reach_the_handler_as_data)
{
    set_up();
    ENQUEUE("$(touch ran) 'é", "`touch ran`\n\"2\"");
    assert_exit(RUN(DRAIN, "handler=printf '%s|' \"$BATCHRUN_KEY\" >log; cat >>log"), 0);
    assert_file_text("log", "$(touch ran) 'é|`touch ran`\n\"2\"\n");
    assert_false(file_exists("ran"));
}

TEST(a_bad_notification_is_named_by_its_line)
{
    const char *const faults[][2] = {
        {"{\"key\": oops}", ""},
        {"{\"id\":1}", "no field \"key\""},
        {"{\"key\":null}", "text or a number"},
        {"{\"key\":[1]}", "text or a number"},
        {"{\"key\":\"\"}", "empty"},
        {"{\"key\":\"a\\u0000\"}", "NUL"},
        {text_format("{\"key\":\"%s\"}", text_repeat("k", 4097)), "4 KiB"},
        {text_format("{\"key\":1,\"a\":\"%s\"}", text_repeat("x", MIB)), "1 MiB"},
    };
    set_up();
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        remove_tree(".batchrun");
        write_text("in", text_format("\xEF\xBB\xBF{\"key\":7}\r\n\n%s\n", faults[i][0]));
        assert_exit_saying(RUN("jobs.yaml", "coalesce", "input=in"), 1, "in:3", faults[i][1]);
        assert_exit_saying(run_shell("batchrun enqueue jobs.yaml " QUEUE " - <in"), 1,
                           "standard input:3", faults[i][1]);
        assert_int_equal(queue_figure(QUEUE, "waiting"), 1);
    }
}

TEST(enqueue_stores_each_line_of_a_stream_without_waiting_for_its_end)
{
    set_up();
    process *const adding = START_WITH((launch){.open_input = true}, "enqueue", "jobs.yaml", QUEUE,
                                       "-", "id", "--json");
    process_send(adding, text_slice("{\"id\":1}\n{\"id\":2}"));
    WAIT_UNTIL(queue_figure(QUEUE, "waiting") == 1);
    assert_int_equal(report_number(report_parse(assert_exit(process_wait(adding), 0).out), "added"),
                     2);
}

TEST(mistakes_in_the_commands_are_explained)
{
    set_up();
    assert_counts(QUEUE, "waiting 0, running 0, retrying 0, dead 0, coalesced 0");
    assert_string_equal(assert_exit(RUN("queue", "jobs.yaml", QUEUE, "dead", "--json"), 0).out,
                        "[]\n");
    assert_exit_saying(RUN("queue", "jobs.yaml", QUEUE, "ded"), 2, "\"ded\"", "dead | retry");
    assert_exit_saying(RUN("enqueue", "jobs.yaml", QUEUE), 2, "a key");
    assert_exit_saying(RUN("enqueue", "jobs.yaml", QUEUE, "\xff"), 2, "UTF-8");
    assert_exit_saying(RUN("enqueue", "jobs.yaml", "notification", "k"), 2, "\"" QUEUE "\"");
    assert_false(file_exists(".batchrun"));
}

TEST(a_name_that_a_parameter_can_complete_is_known)
{
    write_text("j.yaml",
               "jobs: {j: {params: {region: {type: text}}, steps: [{name: a, writer: discard, "
               "reader: {type: queue, queue: 'mail-${region}-out'}}]}}");
    assert_exit(RUN("enqueue", "j.yaml", "mail-eu-out", "k"), 0);
    for (const char *const *name = LIST("male-eu-out", "mail-eu-in", "mail-out"); *name; name++)
        assert_exit_saying(RUN("enqueue", "j.yaml", *name, "k"), 2, "mail-${region}-out");
}

TEST(discarding_removes_the_dead_and_no_others)
{
    set_up();
    ENQUEUE("a");
    ENQUEUE("b");
    ENQUEUE("c");
    assert_exit(RUN(DRAIN, "handler=exit 65"), 1);
    ENQUEUE("b");
    assert_exit(RUN("status", "jobs.yaml", "coalesce"), 1);
    assert_contains(assert_exit(RUN("queue", "jobs.yaml", QUEUE, "discard"), 0).out,
                    "discarded 2 dead items");
    assert_string_equal(RUN("queue", "jobs.yaml", QUEUE, "dead").out, "");
    assert_exit(RUN("status", "jobs.yaml", "coalesce"), 0);
    ENQUEUE("a");
    assert_exit(RUN(DRAIN, "workers=1", "handler=echo $BATCHRUN_KEY >>log"), 0);
    assert_file_text("log", "b\na\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(without_parameters_it_handles_the_sample),
        SCRATCH_TEST(ten_notifications_for_one_key_give_one_run_with_the_last),
        SCRATCH_TEST(three_updates_of_a_running_key_give_one_more_run_with_the_last),
        SCRATCH_TEST(sixteen_processes_add_one_key),
        SCRATCH_TEST(a_key_that_waits_for_its_retry_delays_no_other_and_keeps_its_due_time),
        SCRATCH_TEST(a_slow_item_holds_up_no_other_and_all_workers_run_at_once),
        SCRATCH_TEST(a_dead_item_gives_exit_1_once_and_can_be_put_back),
        SCRATCH_TEST(exit_65_is_not_retried_and_a_timeout_is),
        SCRATCH_TEST(an_item_that_keeps_killing_its_worker_dies_and_its_neighbours_lose_nothing),
        SCRATCH_TEST(a_living_drainer_takes_over_from_a_killed_one_and_a_later_run_tidies_up),
        SCRATCH_TEST(an_idle_follower_has_no_workers_and_leaves_the_queue_alone_until_an_add),
        SCRATCH_TEST(a_follower_tells_of_each_death_and_single_dead_items_can_be_chosen),
        SCRATCH_TEST(keys_and_payloads_reach_the_handler_as_data),
        SCRATCH_TEST(a_bad_notification_is_named_by_its_line),
        SCRATCH_TEST(enqueue_stores_each_line_of_a_stream_without_waiting_for_its_end),
        SCRATCH_TEST(mistakes_in_the_commands_are_explained),
        SCRATCH_TEST(a_name_that_a_parameter_can_complete_is_known),
        SCRATCH_TEST(discarding_removes_the_dead_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
