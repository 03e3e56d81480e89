/* The command line: its commands, exit codes and what it prints where. */
#include "support/support.h"

#include "base/clock.h"
#include "support/one_step.h"
#include "support/sqlite_file.h"

#include <string.h>

static void prepare(void)
{
    jobs_copy_test_file();
    write_text("in.txt", "b a\nb\n");
}

TEST(a_clean_run_is_silent_off_a_terminal)
{
    prepare();
    const outcome ended = assert_exit(RUN("test.yaml", "sort"), 0);
    assert_string_equal(ended.out, "");
    assert_string_equal(ended.err, "");
}

TEST(run_may_be_spelled_out_and_options_go_anywhere)
{
    prepare();
    assert_exit(RUN("--threads", "1", "run", "test.yaml", "-q", "copy", "output=a", "--state=s.db"),
                0);
    assert_same_files("a", "in.txt");
    assert_true(file_exists("s.db"));
    assert_false(file_exists(".batchrun/state.db"));
}

TEST(help_and_version_go_to_standard_output)
{
    assert_contains(assert_exit(RUN("--help"), 0).out, "history");
    assert_contains(assert_exit(RUN("--version"), 0).out, "batchrun ");
}

TEST(wrong_usage_is_exit_2_and_changes_nothing)
{
    prepare();
    jobs_copy_built_in();
    assert_exit(run_batchrun((launch){0}, NULL), 2);
    assert_exit_saying(RUN("test.yaml", "copy", "--frsh"), 2, "--frsh");
    assert_exit_saying(RUN("test.yaml", "copy", "--threads", "many"), 2, "many");
    assert_exit_saying(RUN("missing.yaml", "copy"), 2, "missing.yaml");
    assert_exit_saying(RUN("test.yaml", "cpy"), 2, "cpy", "copy");
    assert_exit_saying(RUN("test.yaml", "copy", "inptu=x"), 2, "inptu", "input");
    assert_exit_saying(RUN("test.yaml", "copy", "in.txt"), 2, "in.txt");
    assert_exit_saying(RUN("test.yaml", "copy", "chunk=12x"), 2, "chunk", "12x");
    assert_exit_saying(RUN("jobs.yaml", "wordsort", "case=upper"), 2, "upper", "keep");
    assert_exit_saying(RUN("jobs.yaml", "wordsort", "encoding=klingon"), 2, "klingon");
    assert_false(file_exists(".batchrun"));
}

TEST(check_runs_nothing)
{
    prepare();
    assert_exit(RUN("check", "test.yaml"), 0);
    assert_int_equal(list_length(list_files(".")), 2);
}

TEST(a_mistake_in_the_job_file_has_its_place_and_the_nearest_name)
{
    write_text("bad.yaml", "jobs:\n"
                           "  copy:\n"
                           "    steps:\n"
                           "      - name: copy\n"
                           "        reader: {type: lines, path: in.txt, encodng: latin1}\n"
                           "        writer: {type: lines, path: out.txt}\n");
    assert_exit_saying(RUN("check", "bad.yaml"), 2, "bad.yaml:5:45", "encodng", "encoding");
    assert_exit_saying(RUN("bad.yaml", "copy"), 2, "bad.yaml:5:45");
}

TEST(a_value_that_yaml_cannot_give_is_one_mistake_in_any_option)
{
    for (const char *const *options =
             LIST("columns: {a: *x}", "layouts: [*x]", "layouts: [{name: *x, columns: {a: 1-2}}]");
         *options; options++) {
        one_step_write(text_format("type: fixed, path: in, %s", *options), "type: discard", "");
        const outcome ended = assert_exit_saying(RUN("check", "job.yaml"), 2, "put it in quotes");
        assert_int_equal(text_count(ended.err, "job.yaml:"), 1);
    }
}

TEST(list_shows_jobs_and_their_parameters)
{
    prepare();
    jobs_copy_built_in();
    const char *const all = assert_exit(RUN("list", "test.yaml"), 0).out;
    assert_contains(all, "Copy lines");
    assert_contains(all, "Count words");
    assert_null(strstr(assert_exit(RUN("list", "test.yaml", "copy"), 0).out, "Count words"));
    const char *const one = assert_exit(RUN("list", "jobs.yaml", "wordsort"), 0).out;
    for (const char *const *part = LIST("separators", "256MiB", "dictionary"); *part; part++)
        assert_contains(one, *part);
    const outcome as_json = assert_exit(RUN("list", "test.yaml", "--json"), 0);
    assert_int_equal(json_array_size(report_parse(as_json.out)), 2);
}

TEST(a_run_and_status_give_the_same_json)
{
    prepare();
    const json_t *const run = report_parse(assert_exit(RUN("test.yaml", "copy", "--json"), 0).out);
    assert_string_equal(report_text(run, "job"), "copy");
    assert_string_equal(report_text(run, "status"), "COMPLETED");
    assert_int_equal(report_number(run, "instance"), 1);
    assert_int_equal(report_number(run, "execution"), 1);
    assert_string_equal(report_text(json_object_get(run, "params"), "input"),
                        scratch_path("in.txt"));
    assert_string_equal(report_counters(run),
                        "copy COMPLETED read=2 filtered=0 skipped=0 written=2\n");
    assert_true(json_equal(run, report_status("test.yaml", "copy")));
}

TEST(a_failed_run_gives_json_too)
{
    prepare();
    const outcome ended = assert_exit(RUN("test.yaml", "copy", "input=\xff\"none", "--json"), 1);
    assert_string_equal(report_text(report_parse(ended.out), "status"), "FAILED");
}

TEST(status_and_history_before_any_run_make_no_state_file)
{
    prepare();
    assert_exit(RUN("status", "test.yaml"), 0);
    assert_null(report_status("test.yaml", "copy"));
    assert_int_equal(json_array_size(report_history("test.yaml", "copy")), 0);
    assert_false(file_exists(".batchrun"));
}

TEST(status_is_1_while_something_needs_attention)
{
    prepare();
    write_text("in.txt", text_format("%s\xff\n", text_repeat("good\n", 3000)));
    assert_exit(RUN("test.yaml", "copy"), 1);
    assert_contains(assert_exit(RUN("status", "test.yaml"), 1).out, "FAILED");
    assert_exit(RUN("status", "test.yaml", "sort"), 0);
    write_text("in.txt", text_repeat("good\n", 3001));
    assert_exit(RUN("test.yaml", "copy"), 0);
    assert_contains(assert_exit(RUN("status", "test.yaml", "copy"), 0).out, "COMPLETED");
}

TEST(status_picks_an_instance_by_its_values)
{
    prepare();
    assert_exit(RUN("test.yaml", "copy", "output=first"), 0);
    assert_exit(RUN("test.yaml", "copy", "output=second"), 0);
    const outcome picked = RUN("status", "test.yaml", "copy", "output=first", "--json");
    assert_int_equal(report_number(report_parse(assert_exit(picked, 0).out), "instance"), 1);
}

TEST(a_mistyped_path_is_not_left_waiting)
{
    prepare();
    assert_exit(RUN("test.yaml", "copy", "input=im.txt"), 1);
    assert_exit(RUN("test.yaml", "copy", "input=in.txt"), 0);
    assert_exit(RUN("status", "test.yaml"), 0);
}

TEST(history_is_oldest_first_and_a_completed_job_starts_anew)
{
    prepare();
    assert_exit(RUN("test.yaml", "copy"), 0);
    assert_exit(RUN("test.yaml", "sort"), 0);
    write_text("in.txt", "changed\n");
    assert_exit(RUN("test.yaml", "copy"), 0);
    assert_file_text("out.txt", "changed\n");
    const json_t *const history = report_history("test.yaml", "copy");
    assert_int_equal(json_array_size(history), 2);
    assert_int_equal(report_number(json_array_get(history, 0), "instance"), 1);
    assert_int_equal(report_number(json_array_get(history, 1), "instance"), 3);
    const char *const table = assert_exit(RUN("history", "test.yaml"), 0).out;
    assert_int_equal(text_count(table, "COMPLETED"), 3);
}

static outcome run_slowly_on_a_terminal(const char *option)
{
    jobs_copy_test_file();
    write_text("in.txt", text_repeat("a line of text\n", 20000));
    launch how = fault_launch((fault){FAULT_PAUSE, .at = 5, .call = "write", .path = "*/slow/*"});
    how.terminal = true;
    process *const running = START_WITH(how, "test.yaml", "copy", "output=slow/out.txt", option);
    WAIT_UNTIL(process_is_paused(running));
    clock_sleep(700 * MILLISECOND);
    process_signal(running, SIGCONT);
    return assert_exit(process_wait(running), 0);
}

TEST(a_terminal_shows_a_bar_and_then_a_summary)
{
    const outcome ended = run_slowly_on_a_terminal(NULL);
    assert_string_equal(ended.out, "");
    assert_true(text_count(ended.err, "\r") > text_count(ended.err, "\r\n"));
    for (const char *const *part = LIST("%", "/s", "20,000"); *part; part++)
        assert_contains(ended.err, *part);
}

TEST(quiet_silences_a_terminal)
{
    assert_string_equal(run_slowly_on_a_terminal("-q").err, "");
}

TEST(mistakes_of_different_kinds_are_listed_at_once_and_each_once)
{
    write_text("bad.yaml",
               "jobs: {j: {steps: [\n"
               "  {name: a, tasklet: {type: comand}, on: {FAILED: nowhere}},\n"
               "  {name: b, when: 'nope > 1', tasklet: {type: command, run: [touch, ran]}},\n"
               "  {name: c, reader: {type: csv, path: in, columns: {n: int}}, writer: discard,\n"
               "   processors: [{type: filter, where: absent > 1}]}]}}\n");
    const outcome checked = RUN("check", "bad.yaml");
    assert_exit_saying(checked, 2, "\"comand\"", "\"nowhere\"", "nope", "absent");
    assert_int_equal(text_count(checked.err, "bad.yaml:"), 4);
    assert_string_equal(assert_exit(RUN("bad.yaml", "j"), 2).err, checked.err);
    assert_only_files(LIST("bad.yaml"));
}

#define BAD_STEP "{name: a, when: 'nope > 1', tasklet: {type: command, run: [touch, ran]}"

TEST(no_mistake_hides_another_or_brings_a_false_one)
{
    const struct {
        const char *keys, *argument;
        const char *const *mistakes;
    } cases[] = {
        {"memory: lots, descripton: x, params: {n: {type: int}, m: {}}, steps: [" BAD_STEP "}]",
         "n=x", LIST("\"lots\"", "\"descripton\"", "nope", "\"x\" is not an int", "m is missing")},
        {"params: {n: {type: int}}, steps: [" BAD_STEP "}]", "n=x", LIST("nope", "not an int")},
        {"params: {n: {}, f: {type: path}}, each: {param: g, path: in}, steps: [" BAD_STEP "}]",
         "n=1", LIST("\"g\"", "nope")},
        {"parms: {n: {}}, steps: [" BAD_STEP "}]", "n=1", LIST("\"parms\"", "nope")},
        {"params: {n: {}, m: {defualt: 1}}, steps: [" BAD_STEP "}]", "n=1",
         LIST("\"defualt\"", "nope")},
        {"steps: [" BAD_STEP ", on: {FAILED: nowhere, COMPLETED: a}},"
         " {name: b, tasklet: {type: files, remove: '${steps.a.read}'}}]",
         "n=1", LIST("nope", "\"nowhere\"", "cycle", "no parameter \"n\"")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("bad.yaml", text_format("jobs: {j: {%s}}", cases[i].keys));
        const char *const said = assert_exit(RUN("bad.yaml", "j", cases[i].argument), 2).err;
        for (const char *const *mistake = cases[i].mistakes; *mistake; mistake++)
            assert_contains(said, *mistake);
        assert_int_equal(text_count(said, "batchrun: "), list_length(cases[i].mistakes));
    }
    assert_only_files(LIST("bad.yaml"));
}

TEST(max_age_needs_a_success_that_is_recent_enough)
{
    prepare();
    assert_exit(RUN("status", "test.yaml", "copy", "--max-age", "1h"), 1);
    assert_exit(RUN("test.yaml", "copy"), 0);
    assert_exit(RUN("status", "test.yaml", "copy", "--max-age", "1h"), 0);
    assert_exit(RUN("status", "test.yaml", "--max-age", "1h"), 1);
    sqlite_file_run(
        ".batchrun/state.db",
        "UPDATE executions SET started = started - 7200000000000, ended = ended - 7200000000000");
    assert_contains(assert_exit(RUN("status", "test.yaml", "copy", "--max-age", "1h"), 1).out,
                    "the last success was 2h");
    assert_exit(RUN("status", "test.yaml", "copy", "--max-age", "3h"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_clean_run_is_silent_off_a_terminal),
        SCRATCH_TEST(run_may_be_spelled_out_and_options_go_anywhere),
        SCRATCH_TEST(help_and_version_go_to_standard_output),
        SCRATCH_TEST(wrong_usage_is_exit_2_and_changes_nothing),
        SCRATCH_TEST(check_runs_nothing),
        SCRATCH_TEST(a_mistake_in_the_job_file_has_its_place_and_the_nearest_name),
        SCRATCH_TEST(a_value_that_yaml_cannot_give_is_one_mistake_in_any_option),
        SCRATCH_TEST(list_shows_jobs_and_their_parameters),
        SCRATCH_TEST(a_run_and_status_give_the_same_json),
        SCRATCH_TEST(a_failed_run_gives_json_too),
        SCRATCH_TEST(status_and_history_before_any_run_make_no_state_file),
        SCRATCH_TEST(status_is_1_while_something_needs_attention),
        SCRATCH_TEST(status_picks_an_instance_by_its_values),
        SCRATCH_TEST(a_mistyped_path_is_not_left_waiting),
        SCRATCH_TEST(history_is_oldest_first_and_a_completed_job_starts_anew),
        SCRATCH_TEST(a_terminal_shows_a_bar_and_then_a_summary),
        SCRATCH_TEST(quiet_silences_a_terminal),
        SCRATCH_TEST(mistakes_of_different_kinds_are_listed_at_once_and_each_once),
        SCRATCH_TEST(no_mistake_hides_another_or_brings_a_false_one),
        SCRATCH_TEST(max_age_needs_a_success_that_is_recent_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
