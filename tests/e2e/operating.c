/* stop, abandon, purge, and what status and history show an operator. */
#include "support/crash.h"
#include "support/sqlite_file.h"
#include "support/support.h"

static const char jobs[] =
    "jobs:\n"
    "  hold:\n"
    "    params: {who: {default: a}}\n"
    "    steps:\n"
    "      - name: wait\n"
    "        tasklet: {type: command, shell: 'touch began-$who; until [ -e go ]; do sleep 0.02; "
    "done'}\n"
    "  night:\n"
    "    params: {day: {type: date, default: today}}\n"
    "    steps:\n"
    "      - name: load\n"
    "        reader: {type: csv, path: '${day}.csv', columns: {n: int}}\n"
    "        writer: {type: sqlite, database: d.db, table: t}\n"
    "        chunk: 1\n"
    "  guarded:\n"
    "    params: {input: {type: path}, database: {type: path, identifying: false}, token: {secret: "
    "true}}\n"
    "    steps:\n"
    "      - name: load\n"
    "        reader: {type: csv, path: '${input}', columns: {n: int}}\n"
    "        processors: [{type: filter, where: ':token is not null'}]\n"
    "        writer: {type: sqlite, database: '${database}', table: t}\n"
    "        chunk: 1\n"
    "  loud:\n"
    "    steps: [{name: say, tasklet: {type: command, shell: 'echo disk is full >&2; exit 9'}}]\n"
    "  brief:\n"
    "    retention: 1ns\n"
    "    params: {id: {default: '0'}}\n"
    "    steps: [{name: add, tasklet: {type: sql, database: d.db,\n"
    "             sql: 'create table if not exists u (id); insert into u values (:id)'}}]\n"
    "  export:\n"
    "    steps:\n"
    "      - name: copy\n"
    "        reader: {type: sqlite, database: d.db, table: u, incremental: true}\n"
    "        writer: {type: csv, path: 'new-${instance}.csv'}\n"
    "  copy:\n"
    "    steps:\n"
    "      - name: copy\n"
    "        reader: {type: lines, path: '-'}\n"
    "        writer: {type: lines, path: out.txt}\n"
    "        checkpoint: chunk\n";

static outcome run_night(int day)
{
    return RUN_WITH(
        ((launch){.environment = LIST(text_format("BATCHRUN_NOW=2027-03-%02dT12:00:00", day))}),
        "j.yaml", "night");
}

static process *start_holding(const char *who)
{
    process *const running = START("j.yaml", "hold", text_format("who=%s", who));
    WAIT_UNTIL(file_exists(text_format("began-%s", who)));
    return running;
}

TEST(with_no_state_file_the_commands_say_so_and_make_none)
{
    write_text("j.yaml", jobs);
    assert_exit_saying(RUN("stop", "j.yaml", "hold"), 0, "nothing is running");
    assert_exit_saying(RUN("abandon", "j.yaml", "hold"), 0, "nothing is unfinished");
    assert_exit(RUN("purge", "j.yaml", "--older-than", "1d"), 0);
    assert_exit_saying(RUN("purge", "j.yaml"), 2, "--older-than");
    assert_exit_saying(RUN("purge", "j.yaml", "--older-than", "30"), 2, "not a duration");
    assert_false(file_exists(".batchrun"));
}

TEST(stop_ends_only_the_named_instance_which_then_resumes)
{
    write_text("j.yaml", jobs);
    process *const first = start_holding("a");
    process *const second = start_holding("b");
    assert_exit_saying(RUN("stop", "j.yaml", "hold", "who=b"), 0, "(who=b) has stopped");
    assert_exit(process_wait(second), 4);
    assert_status("j.yaml", "hold", "STOPPED");
    write_text("go", "");
    assert_exit(process_wait(first), 0);
    assert_exit(RUN("j.yaml", "hold", "who=b"), 0);
    assert_int_equal(report_number(report_status("j.yaml", "hold"), "instance"), 2);
}

TEST(a_stop_during_a_commit_leaves_the_job_stopped_and_resumable)
{
    write_text("j.yaml", jobs);
    launch how =
        fault_launch((fault){FAULT_PAUSE, .at = 1, .call = "sync", .path = "*/.batchrun-*"});
    how.open_input = true;
    process *const running = START_WITH(how, "j.yaml", "copy");
    process_send(running, text_slice("one\n"));
    WAIT_UNTIL(process_is_paused(running));
    process *const stopping = START("stop", "j.yaml", "copy");
    process_ends_within(stopping, 200000000);
    process_signal(running, SIGCONT);
    assert_exit(process_wait(stopping), 0);
    assert_exit(process_kill(running, 0), 4);
    assert_status("j.yaml", "copy", "STOPPED");
    assert_exit(RUN_WITH(((launch){.input = "one\ntwo\n"}), "j.yaml", "copy"), 0);
    assert_file_text("out.txt", "one\ntwo\n");
}

TEST(a_running_instance_cannot_be_abandoned)
{
    write_text("j.yaml", jobs);
    process *const running = start_holding("a");
    assert_exit_saying(RUN("abandon", "j.yaml", "hold"), 3, "batchrun stop");
    write_text("go", "");
    assert_exit(process_wait(running), 0);
}

TEST(a_run_can_be_seen_and_stopped_while_its_file_has_a_mistake)
{
    const char *const where = "--state=.batchrun/state.db";
    for (const char *const *typo = LIST("  oops: [\n", "  oops: {stpes: 1}\n"); *typo; typo++) {
        write_text("j.yaml", jobs);
        remove_tree("began-a");
        process *const running = start_holding("a");
        append_text("j.yaml", *typo);
        assert_exit_saying(RUN("stop", "j.yaml", "hold"), 2, "j.yaml:", "JOB --state PATH");
        assert_exit_saying(RUN("stop", "j.yaml", "hold", "who=b", where), 2, "JOB --state PATH");
        assert_exit(RUN("stop", "j.yaml", "hlod", where), 2);
        assert_contains(assert_exit(RUN("status", "j.yaml", "hold", where), 1).out, "STARTED");
        assert_exit(RUN("stop", "j.yaml", "hold", where), 0);
        assert_exit(process_wait(running), 4);
    }
}

static process *start_twin(size_t number)
{
    process *const running = START("twins.yaml", "twin");
    WAIT_UNTIL(text_count(read_text("began"), "\n") == number);
    return running;
}

TEST(overlapping_instances_are_stood_in_for_and_abandoned_together)
{
    write_text("began", "");
    write_text("twins.yaml", "jobs: {twin: {overlap: true, steps: [{name: s, tasklet:"
                             " {type: command, shell: 'echo >>began; exec sleep 600'}}]}}");
    process *const twins[] = {start_twin(1), start_twin(2), start_twin(3)};
    assert_exit_saying(RUN("abandon", "twins.yaml", "twin"), 3, "stop it first");
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        process_kill(twins[i], SIGKILL);
    assert_exit(RUN("status", "twins.yaml"), 1);
    process *const survivor = start_twin(4);
    assert_exit(RUN("status", "twins.yaml"), 0);
    const outcome ended = assert_exit_saying(RUN("abandon", "twins.yaml", "twin"), 0, "goes on");
    /* It is 3 if the killed runs' programs were slow to go, so that a new instance began. */
    assert_in_range(text_count(ended.err, "abandoned instance"), 2, 3);
    process_kill(survivor, SIGKILL);
    assert_exit_saying(RUN("abandon", "twins.yaml", "twin"), 0, "abandoned instance");
    assert_exit(RUN("status", "twins.yaml"), 0);
}

TEST(abandon_takes_the_day_that_blocks_the_others)
{
    write_text("j.yaml", jobs);
    write_text("2027-03-01.csv", "n\n1\nx\n");
    write_text("2027-03-02.csv", "n\n2\n");
    write_text("2027-03-03.csv", "n\n3\n");
    assert_exit(run_night(1), 1);
    assert_exit(run_night(2), 1);
    assert_contains(assert_exit(RUN("status", "j.yaml", "night"), 1).out,
                    "(day=2027-03-02) is PENDING");
    assert_exit_saying(RUN("abandon", "j.yaml", "night"), 0, "day=2027-03-01", "1 committed row");
    assert_exit(run_night(3), 0);
    assert_rows("d.db", "select group_concat(n) from t", "1,2,3\n");
    assert_exit(RUN("status", "j.yaml", "night"), 0);
}

TEST(abandon_asks_which_and_needs_no_other_values)
{
    write_text("j.yaml", jobs);
    write_text("a.csv", "n\n1\n2\nx\n");
    write_text("b.csv", "n\n3\nx\n");
    assert_exit(RUN("j.yaml", "guarded", "input=a.csv", "database=e.db", "token=hush"), 1);
    assert_exit(RUN("j.yaml", "guarded", "input=b.csv", "database=e.db", "token=hush"), 1);
    assert_exit_saying(RUN("abandon", "j.yaml", "guarded"), 2, "a.csv", "b.csv", "name=value");
    assert_exit_saying(RUN("abandon", "j.yaml", "guarded", "input=b.csv"), 0, "1 committed row");
    assert_exit_saying(RUN("abandon", "j.yaml", "guarded"), 0, "2 committed rows");
    assert_rows("e.db", "select count(*) from t", "3\n");
    assert_exit(RUN("status", "j.yaml"), 0);
}

TEST(abandon_removes_the_staged_output_of_a_killed_run)
{
    write_text("j.yaml", jobs);
    launch how = fault_launch((fault){FAULT_KILL, .at = 1, .call = "rename"});
    how.input = "one\n";
    assert_int_equal(RUN_WITH(how, "j.yaml", "copy").signal, SIGKILL);
    assert_exit(RUN("abandon", "j.yaml", "copy"), 0);
    assert_only_files(LIST("j.yaml"));
}

TEST(after_a_purge_once_and_marks_and_unfinished_work_hold)
{
    write_text("j.yaml", jobs);
    for (int day = 1; day <= 3; day++) {
        write_text(text_format("2027-03-%02d.csv", day), day < 3 ? "n\n1\n" : "n\n1\nx\n");
        assert_exit(run_night(day), day < 3 ? 0 : 1);
    }
    assert_exit(RUN("j.yaml", "brief", "id=old"), 0);
    assert_exit(RUN("j.yaml", "export"), 0);
    assert_exit(RUN("j.yaml", "export"), 0);
    assert_exit(RUN("purge", "j.yaml", "--older-than", "1h"), 0);
    assert_exit(RUN("purge", "j.yaml", "export", "--older-than", "0"), 0);
    assert_int_equal(json_array_size(report_history("j.yaml", "export")), 1);
    assert_int_equal(json_array_size(report_history("j.yaml", "night")), 3);
    assert_exit(RUN("purge", "j.yaml", "--older-than", "0"), 0);
    assert_int_equal(json_array_size(report_history("j.yaml", "night")), 2);

    assert_exit(RUN("j.yaml", "brief", "id=new"), 0);
    assert_exit(RUN("j.yaml", "export"), 0);
    assert_file_text("new-8.csv", "id\nnew\n");
    const outcome again = assert_exit_saying(RUN("j.yaml", "night", "day=2027-03-01", "--json"), 0,
                                             "already completed");
    assert_string_equal(report_text(report_parse(again.out), "status"), "COMPLETED");
    write_text("2027-03-03.csv", "n\n1\n1\n");
    assert_exit(run_night(3), 0);
    assert_rows("d.db", "select count(*) from t", "4\n");
}

TEST(retention_purges_as_a_job_runs)
{
    write_text("j.yaml", jobs);
    for (int i = 0; i < 5; i++)
        assert_exit(RUN("j.yaml", "brief"), 0);
    assert_int_equal(json_array_size(report_history("j.yaml", "brief")), 2);
}

TEST(status_has_a_line_for_each_job_and_history_the_last_output)
{
    write_text("j.yaml", jobs);
    assert_exit(RUN("j.yaml", "loud"), 1);
    assert_exit(RUN("j.yaml", "brief"), 0);
    const char *const table = assert_exit(RUN("status", "j.yaml"), 1).out;
    assert_int_equal(text_count(table, "\n"), 8);
    assert_int_equal(text_count(table, "has not run"), 5);
    assert_contains(table, "brief    COMPLETED");
    assert_contains(table, "disk is full");
    const char *const history = assert_exit(RUN("history", "j.yaml", "loud"), 0).out;
    assert_contains(history, "took");
    assert_contains(history, "disk is full");
}

TEST(thirty_two_jobs_start_at_once_on_a_new_state_file)
{
    write_text("j.yaml", jobs);
    process *running[32];
    for (size_t i = 0; i < COUNT_OF(running); i++)
        running[i] = START("j.yaml", "brief", text_format("id=%zu", i));
    for (size_t i = 0; i < COUNT_OF(running); i++)
        assert_string_equal(assert_exit(process_wait(running[i]), 0).err, "");
    assert_rows("d.db", "select count(*), count(distinct id) from u", "32|32\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(with_no_state_file_the_commands_say_so_and_make_none),
        SCRATCH_TEST(stop_ends_only_the_named_instance_which_then_resumes),
        SCRATCH_TEST(a_stop_during_a_commit_leaves_the_job_stopped_and_resumable),
        SCRATCH_TEST(a_running_instance_cannot_be_abandoned),
        SCRATCH_TEST(a_run_can_be_seen_and_stopped_while_its_file_has_a_mistake),
        SCRATCH_TEST(overlapping_instances_are_stood_in_for_and_abandoned_together),
        SCRATCH_TEST(abandon_takes_the_day_that_blocks_the_others),
        SCRATCH_TEST(abandon_asks_which_and_needs_no_other_values),
        SCRATCH_TEST(abandon_removes_the_staged_output_of_a_killed_run),
        SCRATCH_TEST(after_a_purge_once_and_marks_and_unfinished_work_hold),
        SCRATCH_TEST(retention_purges_as_a_job_runs),
        SCRATCH_TEST(status_has_a_line_for_each_job_and_history_the_last_output),
        SCRATCH_TEST(thirty_two_jobs_start_at_once_on_a_new_state_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
