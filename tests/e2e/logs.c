/* The log of a run: --log, --log-format and the job file's `log`. */
#include "support/flow_job.h"
#include "support/support.h"

#include <string.h>

static void write_job(const char *top)
{
    write_text("in.csv", "n\n1\n2\n");
    write_text("j.yaml",
               text_format("%s\njobs:\n  j:\n    params: {input: {type: path, default: in.csv}}\n"
                           "    steps:\n      - name: s\n"
                           "        reader: {type: csv, path: \"${input}\", columns: {n: int}}\n"
                           "        writer: discard\n        skip: {limit: 1}\n        chunk: 1\n",
                           top));
}

static json_t *line_of(const char *log, size_t index)
{
    for (; index; index--)
        log = strchr(log, '\n') + 1;
    return report_parse(text_format("%.*s", (int)strcspn(log, "\n"), log));
}

/* "level:event " for each line of a JSON log. */
static const char *events_of(const char *log)
{
    const char *events = "";
    for (size_t i = 0; i < text_count(log, "\n"); i++) {
        const json_t *const line = line_of(log, i);
        events =
            text_format("%s%s:%s ", events, report_text(line, "level"), report_text(line, "event"));
        assert_string_equal(report_text(line, "job"), "j");
        assert_int_equal(strlen(report_text(line, "time")), strlen("2027-01-02T03:04:05.678Z"));
        assert_non_null(json_object_get(line, "step"));
        assert_non_null(json_object_get(line, "execution"));
    }
    return events;
}

TEST(a_json_log_has_a_line_for_each_event)
{
    write_job("");
    assert_string_equal(assert_exit(RUN("j.yaml", "j", "--log=a/log", "--log-format=json"), 0).err,
                        "");
    const char *const log = read_text("a/log");
    assert_string_equal(events_of(log),
                        "info:job_started info:step_started info:step_ended info:job_ended ");
    const json_t *const step = line_of(log, 2);
    assert_string_equal(report_text(step, "step"), "s");
    assert_string_equal(report_text(step, "status"), "COMPLETED");
    assert_int_equal(report_number(step, "execution"), 1);
    assert_int_equal(report_number(step, "written"), 2);
    assert_true(report_number(line_of(log, 3), "duration_ms") >=
                report_number(step, "duration_ms"));
}

TEST(a_failure_and_its_resume_are_appended_and_still_printed)
{
    write_job("log: {path: log, format: json}");
    write_text("in.csv", "n\n1\nx\ny\n");
    assert_exit_saying(RUN("j.yaml", "j"), 1, "is not an int");
    write_text("in.csv", "n\n1\nx\n2\n");
    assert_exit_saying(RUN("j.yaml", "j"), 0, "skipped");
    const char *const log = read_text("log"), *const events = events_of(log);
    assert_contains(events, "error:step_ended ");
    assert_contains(events, "error:error ");
    assert_contains(events, "error:job_ended info:job_resumed ");
    assert_contains(events, "warning:notice ");
    assert_contains(log, "is not an int");
    assert_int_equal(report_number(line_of(log, text_count(log, "\n") - 1), "execution"), 2);
}

/* "event:step " for each notice and error of a JSON log. */
static const char *steps_told_of(const char *log)
{
    const char *steps = "";
    for (size_t i = 0; i < text_count(log, "\n"); i++) {
        const json_t *const line = line_of(log, i);
        if (json_object_get(line, "message"))
            steps = text_format("%s%s:%s ", steps, report_text(line, "event"),
                                json_string_value(json_object_get(line, "step")) ?: "-");
    }
    return steps;
}

TEST(notices_and_errors_have_their_step)
{
    write_job("log: {path: log, format: json}");
    write_text("in.csv", "n\n1\nx\ny\n");
    assert_exit(RUN("j.yaml", "j"), 1);
    write_text("in.csv", "n\n2\nx\n");
    assert_exit_saying(RUN("j.yaml", "j"), 0, "redone", "skipped");
    assert_exit(RUN("j.yaml", "j", "a=b"), 2);
    assert_string_equal(steps_told_of(read_text("log")), "error:s notice:s notice:s error:- ");
}

TEST(inside_groups_and_nested_jobs_that_is_the_innermost_step)
{
    flow_job_write("jobs:\n"
                   "  j:\n"
                   "    finally: {type: command, run: ['false']}\n"
                   "    steps:\n"
                   "      - name: both\n"
                   "        parallel: [{name: outer, job: inner}, {name: b, DO}]\n"
                   "        on: {FAILED: alert, '*': end}\n"
                   "      - {name: alert, DO, on: {'*': fail}}\n"
                   "  inner:\n"
                   "    steps: [{name: a, DO}]\n");
    flow_job_set_exit("a", 1);
    flow_job_set_exit("b", 1);
    assert_string_equal(steps_told_of(assert_exit(RUN_J("--log-format=json"), 1).err),
                        "notice:b error:finally error:outer/a ");
    assert_exit_saying(RUN_J("--log-format=text"), 1,
                       "event=notice job=j step=b instance=1 execution=2",
                       "event=error job=j step=outer/a instance=1 execution=2");
}

TEST(options_win_over_the_job_file_whose_path_starts_at_its_folder)
{
    write_job("log: {path: log, format: json}");
    write_text("sub/keep", "");
    const launch how = {.folder = "sub"};
    assert_exit(RUN_WITH(how, "../j.yaml", "j", "--log", "log"), 0);
    assert_contains(events_of(read_text("sub/log")), "job_ended");
    assert_false(file_exists("log"));
    assert_exit(RUN_WITH(how, "../j.yaml", "j", "--log-format", "text", "-q"), 0);
    assert_contains(read_text("log"), " level=info event=step_ended job=j step=s instance=2 "
                                      "execution=2 status=COMPLETED read=2 filtered=0 skipped=0 "
                                      "written=2 duration_ms=");
}

TEST(a_log_on_standard_error_is_all_that_is_printed_there)
{
    write_job("");
    assert_contains(
        events_of(assert_exit(RUN("j.yaml", "j", "input=no", "-v", "--log-format=json"), 1).err),
        "error:error ");
    assert_string_equal(
        events_of(assert_exit(RUN("j.yaml", "j", "a=b", "--log=-", "--log-format=json"), 2).err),
        "error:error ");
}

TEST(a_message_cannot_add_a_line_a_field_or_a_control_character)
{
    write_job("");
    for (const char *const *format = LIST("json", "text"); *format; format++) {
        assert_exit(RUN("j.yaml", "j", "input=a\" level=info\nb\x1b[2J\x7f\xc2\x9b\xff", "--log",
                        *format, "--log-format", *format),
                    1);
        const char *const log = read_text(*format);
        assert_contains(log, "a\\\" level=info\\nb");
        assert_null(strpbrk(log, "\x1b\x7f\x9b\xff"));
        assert_int_equal(text_count(log, "\n"), text_count(log, "event"));
    }
}

TEST(runs_that_share_a_log_keep_their_lines_whole)
{
    write_job("log: {path: log, format: json}");
    process *running[8];
    for (size_t i = 0; i < COUNT_OF(running); i++)
        running[i] = START("j.yaml", "j", text_format("--state=%zu.db", i));
    for (size_t i = 0; i < COUNT_OF(running); i++)
        assert_exit(process_wait(running[i]), 0);
    assert_int_equal(text_count(events_of(read_text("log")), "info:"), 4 * COUNT_OF(running));
}

TEST(a_log_that_cannot_be_kept_is_refused_before_the_run)
{
    write_job("");
    const char *const before = read_text("j.yaml");
    assert_exit_saying(RUN("j.yaml", "j", "--log", "."), 2, "cannot open the log");
    assert_exit_saying(RUN("j.yaml", "j", "--log", "j.yaml"), 2, "is the job file");
    assert_exit_saying(RUN("j.yaml", "j", "--log", ".batchrun/state.db"), 2, "state file");
    assert_exit_saying(RUN("j.yaml", "j", "--log", "-q"), 2, "--log needs the path of a file\n");
    assert_exit_saying(RUN("j.yaml", "j", "--log-format", "jsno"), 2, "json");
    assert_exit_saying(RUN("list", "j.yaml", "--log", "log"), 2, "options of run");
    assert_file_text("j.yaml", before);
    assert_false(file_exists(".batchrun"));
}

TEST(a_log_file_does_not_hide_what_a_program_prints)
{
    write_text("j.yaml", "jobs:\n  j:\n    steps:\n"
                         "      - {name: s, tasklet: {type: command, shell: echo hello}}\n");
    assert_contains(assert_exit(RUN("j.yaml", "j", "-v", "--log", "log"), 0).err, "hello\n");
}

TEST(a_full_log_is_reported_once_and_the_job_completes)
{
    write_job("");
    const outcome ended = assert_exit(RUN("j.yaml", "j", "--log", "/dev/full"), 0);
    assert_int_equal(text_count(ended.err, "/dev/full"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_json_log_has_a_line_for_each_event),
        SCRATCH_TEST(a_failure_and_its_resume_are_appended_and_still_printed),
        SCRATCH_TEST(notices_and_errors_have_their_step),
        SCRATCH_TEST(inside_groups_and_nested_jobs_that_is_the_innermost_step),
        SCRATCH_TEST(options_win_over_the_job_file_whose_path_starts_at_its_folder),
        SCRATCH_TEST(a_log_on_standard_error_is_all_that_is_printed_there),
        SCRATCH_TEST(a_message_cannot_add_a_line_a_field_or_a_control_character),
        SCRATCH_TEST(runs_that_share_a_log_keep_their_lines_whole),
        SCRATCH_TEST(a_log_that_cannot_be_kept_is_refused_before_the_run),
        SCRATCH_TEST(a_log_file_does_not_hide_what_a_program_prints),
        SCRATCH_TEST(a_full_log_is_reported_once_and_the_job_completes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
