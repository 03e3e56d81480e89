/* The `queue` reader and writer in steps of one's own. */
#include "support/queue_jobs.h"
#include "support/sqlite_file.h"

/* `fill` adds the file `in` to the queue q, and `drain` is the given step. */
static void set_up(const char *reader, const char *rest)
{
    write_text(
        "jobs.yaml",
        text_format("jobs:\n"
                    "  fill: {steps: [{name: s, reader: {type: jsonl, path: in},"
                    " writer: {type: queue, queue: q}}]}\n"
                    "  drain: {steps: [{name: s, reader: {type: queue, queue: q, %s}, %s}]}\n",
                    reader, rest));
}

static void fill(size_t count, size_t keys)
{
    write_notifications("in", count, keys);
    assert_exit(RUN("jobs.yaml", "fill"), 0);
}

TEST(items_come_in_the_order_of_their_first_add_with_the_last_payload)
{
    set_up("", "writer: {type: jsonl, path: out}");
    fill(60000, 20000);
    assert_exit(RUN("jobs.yaml", "drain", "--threads=3"), 0);
    assert_exit(run_shell("tail -n 20000 in | cmp - out"), 0);
    assert_counts("q", "waiting 0, running 0, retrying 0, dead 0, coalesced 40,000");
}

TEST(a_rejected_record_is_a_failed_attempt_and_no_skip)
{
    set_up("columns: {n: int}, retry: {attempts: 3, delay: 1ms}",
           "processors: [{type: validate, rules: {ripe: '_attempt > n'}},"
           " {type: select, fields: [_key, _attempt]}], writer: {type: csv, path: out}");
    fill(4, 4);
    assert_exit(RUN("enqueue", "jobs.yaml", "q", "text", "not JSON"), 0);
    assert_exit_saying(RUN("jobs.yaml", "drain"), 1, "2 items");
    assert_file_text("out", "_key,_attempt\nk0,1\nk1,2\nk2,3\n");
    const char *const dead = RUN("queue", "jobs.yaml", "q", "dead").out;
    assert_contains(dead, "text: after 1 attempt: ");
    assert_contains(dead, "k3: after 3 attempts: ");
    assert_contains(dead, "ripe");
    assert_exit(RUN("enqueue", "jobs.yaml", "q", "grouped", "{\"n\": \"1,234\"}"), 0);
    assert_exit(RUN("jobs.yaml", "drain"), 1);
    assert_contains(RUN("queue", "jobs.yaml", "q", "dead").out, "`thousands");
}

TEST(items_stay_in_the_queue_until_their_file_is_published)
{
    set_up("",
           "chunk: 2, checkpoint: chunk, expect: {min_read: 11}, writer: {type: jsonl, path: out}");
    fill(10, 10);
    assert_exit_saying(RUN("jobs.yaml", "drain"), 1, "min_read");
    assert_counts("q", "waiting 10, running 0, retrying 0, dead 0, coalesced 0");
    assert_exit(RUN("enqueue", "jobs.yaml", "q", "k10", "{\"key\":\"k10\",\"n\":10}"), 0);
    assert_exit(RUN("jobs.yaml", "drain"), 0);
    write_notifications("expected", 11, 11);
    assert_same_files("out", "expected");
}

TEST(a_follower_delivers_and_completes_each_item_at_once)
{
    const char *const writers[][2] = {
        {"{type: sqlite, database: a.db, table: t}", NULL},
        {"{type: command, shell: cat >>log}", "log"},
        {"{type: jsonl, path: '-'}", "stdout"},
    };
    sqlite_file_run("a.db", "CREATE TABLE t (key TEXT)");
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        remove_tree(".batchrun");
        set_up("follow: true", text_format("checkpoint: 1h, writer: %s", writers[i][0]));
        process *const follower =
            process_start((launch){0}, LIST("sh", "-c", "exec batchrun jobs.yaml drain >stdout"));
        for (size_t count = 1; count <= 2; count++) {
            assert_exit(RUN("enqueue", "jobs.yaml", "q", "k"), 0);
            WAIT_UNTIL(!queue_figure("q", "waiting") && !queue_figure("q", "running"));
            assert_int_equal(writers[i][1]
                                 ? lines_in(writers[i][1])
                                 : text_count(sqlite_file_run("a.db", "SELECT * FROM t"), "k"),
                             count);
        }
        process_kill(follower, SIGKILL);
    }
}

TEST(items_that_a_program_refuses_die_and_all_others_arrive_once)
{
    const char *const writers[] = {
        "batch: 7, shell: 'cat >b; ! grep -q 3} b || exit 65; cat b >>log'",
        "batch: 1, shell: 'grep -v 3} >>log'"};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        remove_tree(".batchrun");
        write_text("log", "");
        set_up("retry: {attempts: 2, delay: 1ms}",
               text_format("writer: {type: command, %s}", writers[i]));
        fill(20, 20);
        assert_exit_saying(RUN("jobs.yaml", "drain"), 1, "2 items of queue");
        assert_exit(run_shell("grep -v 3} in | cmp - log"), 0);
        assert_counts("q", "waiting 0, running 0, retrying 0, dead 2, coalesced 0");
        assert_contains(RUN("queue", "jobs.yaml", "q", "dead").out, "k13: after 2 attempts");
    }
}

TEST(check_refuses_what_could_never_be_acknowledged)
{
    const char *const cases[][3] = {
        {"follow: true", "writer: {type: csv, path: out}", "never be published"},
        {"follow: true", "writer: {type: sqlite, database: a, table: t, mode: replace}",
         "never be"},
        {"", "writers: [{type: queue, queue: a}, {type: queue, queue: b}]", "only one writer"},
        {"", "skip: {rejects: r}, writer: {type: discard}", "skip.rejects"},
        {"", "processors: [{type: select, fields: [a]}], writer: {type: handler, run: x}", "_key"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up(cases[i][0], cases[i][1]);
        assert_exit_saying(RUN("check", "jobs.yaml"), 2, "jobs.yaml:3", cases[i][2]);
    }
    write_text("jobs.yaml",
               "jobs: {j: {overlap: nope, steps: [{name: s, tasklet: {type: command, run: x}}]}}");
    assert_exit_saying(RUN("check", "jobs.yaml"), 2, "overlap", "nope");
}

TEST(on_result_gets_what_the_handler_printed)
{
    set_up("", "threads: 1, writer: {type: handler, shell: tr a-z A-Z,"
               " on_result: {shell: echo $BATCHRUN_KEY $(cat) >>log}}");
    fill(2, 2);
    assert_exit(RUN("jobs.yaml", "drain"), 0);
    assert_file_text("log", "k0 {\"KEY\":\"K0\",\"N\":0}\nk1 {\"KEY\":\"K1\",\"N\":1}\n");
}

TEST(a_handler_that_cannot_start_fails_the_step_and_costs_no_attempt)
{
    set_up("crashes: 1, retry: {attempts: 1}", "writer: {type: handler, run: ./missing}");
    fill(3, 3);
    for (int i = 0; i < 3; i++)
        assert_exit_saying(RUN("jobs.yaml", "drain"), 1, "missing");
    assert_counts("q", "waiting 3, running 0, retrying 0, dead 0, coalesced 0");
}

TEST(a_preview_takes_nothing)
{
    set_up("", "writer: {type: discard}");
    assert_exit(RUN("preview", "jobs.yaml", "drain"), 0);
    assert_false(file_exists(".batchrun"));
    fill(3, 3);
    assert_contains(assert_exit(RUN("preview", "jobs.yaml", "drain"), 0).out, "k2");
    assert_counts("q", "waiting 3, running 0, retrying 0, dead 0, coalesced 0");
}

TEST(with_expect_nothing_is_added_until_all_has_passed)
{
    static const char job[] = "jobs: {fill: {steps: [{name: s, reader: {type: jsonl, path: in},"
                              " expect: {min_read: %d}, writer: {type: queue, queue: q}}]}}";
    write_notifications("in", 90000, 80000);
    write_text("jobs.yaml", text_format(job, 90001));
    assert_exit(RUN("jobs.yaml", "fill"), 1);
    assert_int_equal(queue_figure("q", "waiting"), 0);
    write_text("jobs.yaml", text_format(job, 90000));
    assert_exit(RUN("jobs.yaml", "fill"), 0);
    assert_counts("q", "waiting 80,000, running 0, retrying 0, dead 0, coalesced 10,000");
}

TEST(the_file_stops_growing_under_steady_use)
{
    set_up("", "writer: {type: discard}");
    uint64_t first = 0;
    for (int round = 0; round < 6; round++) {
        fill(5000, 5000);
        assert_exit(RUN("jobs.yaml", "drain"), 0);
        first = round ? first : size_of_file(".batchrun/state.db.queues");
    }
    assert_in_range(size_of_file(".batchrun/state.db.queues"), first, first + first / 10);
}

TEST(no_step_may_replace_the_file_of_queues)
{
    set_up("", "writer: {type: jsonl, path: .batchrun/state.db.queues}");
    fill(3, 3);
    assert_int_not_equal(RUN("jobs.yaml", "drain").exit_code, 0);
    assert_int_equal(queue_figure("q", "waiting"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(items_come_in_the_order_of_their_first_add_with_the_last_payload),
        SCRATCH_TEST(a_rejected_record_is_a_failed_attempt_and_no_skip),
        SCRATCH_TEST(items_stay_in_the_queue_until_their_file_is_published),
        SCRATCH_TEST(a_follower_delivers_and_completes_each_item_at_once),
        SCRATCH_TEST(items_that_a_program_refuses_die_and_all_others_arrive_once),
        SCRATCH_TEST(check_refuses_what_could_never_be_acknowledged),
        SCRATCH_TEST(on_result_gets_what_the_handler_printed),
        SCRATCH_TEST(a_handler_that_cannot_start_fails_the_step_and_costs_no_attempt),
        SCRATCH_TEST(a_preview_takes_nothing),
        SCRATCH_TEST(with_expect_nothing_is_added_until_all_has_passed),
        SCRATCH_TEST(the_file_stops_growing_under_steady_use),
        SCRATCH_TEST(no_step_may_replace_the_file_of_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
