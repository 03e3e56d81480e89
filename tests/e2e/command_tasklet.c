/* The `command` tasklet, and what holds for every program that a job runs. */
#include "base/clock.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void write_job(const char *options, const char *more)
{
    write_text("job.yaml", text_format("jobs: {j: {params: {v: {default: x}, PATH: {default: no}},"
                                       " steps: [{name: s, tasklet: {type: command, %s}, %s}]}}\n",
                                       options, more));
}

static outcome run_script(const char *script, const char *options, const char *more)
{
    write_text("script", script);
    write_job(text_format("run: [sh, script], %s", options), more);
    return RUN("job.yaml", "j", "--fresh", "--force");
}

static const char *result(const char *key)
{
    return report_result(report_status("job.yaml", "j"), "s", key);
}

/* A process that has been sent SIGKILL may wait a long time for its turn, and to be reaped. */
static bool is_running(const char *pid_file)
{
    const char *const status = run_shell("cat /proc/$(cat %s)/status", pid_file).out;
    const char *const pending = strstr(status, "ShdPnd:");
    return pending && !strstr(status, "State:\tZ") && !strstr(status, "State:\tX") &&
           !(strtoull(pending + strlen("ShdPnd:"), NULL, 16) & 1U << (SIGKILL - 1));
}

static void wait_for_pid(const char *pid_file)
{
    WAIT_UNTIL(file_exists(pid_file) && size_of_file(pid_file));
}

TEST(a_clean_run_prints_nothing_unless_it_is_watched)
{
    const outcome ended = run_script("echo said; echo muttered >&2", "", "");
    assert_exit(ended, 0);
    assert_string_equal(ended.out, "");
    assert_string_equal(ended.err, "");
    const outcome watched = RUN_WITH((launch){.terminal = true}, "job.yaml", "j");
    assert_exit_saying(watched, 0, "said", "muttered");
    assert_string_equal(watched.out, "");
}

TEST(a_failure_tells_the_exit_code_and_the_last_words)
{
    const outcome ended = run_script("seq 200000; echo no such host >&2; exit 7", "", "");
    assert_exit_saying(ended, 1, "j/s: sh exited with code 7: ...", "200000 | no such host\n");
    assert_exit_saying(run_script("kill -9 $$", "", ""), 1, "was ended by signal 9");
    assert_exit(run_script("exit 7", "ok: [1, 7]", ""), 0);
    assert_string_equal(result("exit_code"), "7");
}

TEST(a_value_stays_text)
{
    const char *const value = "a'b\" $(touch made) `touch made`;\n* ${v} \\";
    write_job("run: [printf, '%s|%s|', '${v}', ''], output: out", "");
    assert_exit(RUN("job.yaml", "j", text_format("v=%s", value)), 0);
    assert_file_text("out", text_format("%s||", value));
    write_job("shell: 'printf %s \"${v}$w\"', env: {w: '${v}'}, output: out", "");
    assert_exit(RUN("job.yaml", "j", text_format("v=%s", value)), 0);
    assert_file_text("out", text_format("%s%s", value, value));
    assert_false(file_exists("made"));
}

TEST(the_program_learns_of_its_run_and_keeps_its_path)
{
    assert_exit(run_script("echo $BATCHRUN_JOB $BATCHRUN_STEP $BATCHRUN_INSTANCE $v | cat",
                           "output: out", ""),
                0);
    assert_file_text("out", "j s 1 x\n");
    write_text("sub/bin/tool", "#!/bin/sh\necho \"${PWD##*/}\"\n");
    MUST(chmod("sub/bin/tool", 0755) == 0);
    write_job("run: tool, folder: sub, env: {PATH: bin}, output: '-'", "");
    assert_string_equal(
        assert_exit(RUN_WITH((launch){.folder = "sub/bin"}, "../../job.yaml", "j"), 0).out,
        "sub\n");
}

TEST(no_signal_is_ignored_or_blocked)
{
    write_job("run: [grep, -E, '^Sig(Blk|Ign)', /proc/self/status], output: out", "");
    assert_exit(run_shell("trap '' CHLD HUP; exec batchrun job.yaml j"), 0);
    const char *const status = read_text("out");
    assert_int_equal(strtoull(strstr(status, "Blk:") + 4, NULL, 16), 0);
    /* The C library keeps two signals above these for itself. */
    assert_int_equal(strtoull(strstr(status, "Ign:") + 4, NULL, 16) & 0x7FFFFFFF, 0);
}

TEST(a_program_that_cannot_start_is_explained)
{
    write_job("run: 'gzip -9 x'", "");
    assert_exit_saying(RUN("job.yaml", "j"), 1, "no program \"gzip -9 x\"", "give `run` a list");
    write_text("tool", "#!/bin/sh\r\ntrue\r\n");
    write_job("run: ./tool", "");
    assert_exit_saying(RUN("job.yaml", "j"), 1, "chmod +x");
    MUST(chmod("tool", 0755) == 0);
    assert_exit_saying(RUN("job.yaml", "j"), 1, "carriage return");
    write_job("run: ./tool, folder: nowhere", "");
    assert_exit_saying(RUN("job.yaml", "j"), 1, "cannot enter the folder", "nowhere");
}

TEST(wrong_options_are_refused)
{
    static const char *const cases[][2] = {
        {"", "needs `run` or `shell`"},
        {"run: a, shell: b", "but not both"},
        {"run: a, ok: [1, x]", "\"x\" is not an exit code"},
        {"run: a, transient: 256", "\"256\" is not an exit code"},
        {"run: a, again: 300", "`again` is not an exit code"},
        {"run: a, env: [A=b]", "not the name of a variable"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_job(cases[i][0], "");
        assert_exit_saying(RUN("check", "job.yaml"), 2, cases[i][1]);
    }
}

TEST(results_are_published)
{
    assert_exit(run_script("echo rows=1 >$BATCHRUN_RESULTS\n"
                           "sh -c 'printf \"rows=5\\r\\n\\nnote=a=b c\"' >>$BATCHRUN_RESULTS",
                           "", ""),
                0);
    assert_string_equal(result("rows"), "5");
    assert_string_equal(result("note"), "a=b c");
    assert_exit_saying(run_script("echo oops >$BATCHRUN_RESULTS", "", ""), 1, "\"oops\"");
}

TEST(only_transient_codes_are_retried_and_only_the_last_output_is_kept)
{
    const char *const script =
        "echo >>tries; n=$(wc -l <tries); echo try $n; [ $n = 3 ] || exit 75";
    const char *const retry = "retry: {attempts: 3, delay: 1ms}";
    write_text("out", "old\n");
    assert_exit(run_script(script, "output: out, transient: 69", retry), 1);
    assert_file_text("tries", "\n");
    assert_file_text("out", "old\n");
    assert_exit(run_script(script, "output: out, transient: [69, 75]", retry), 0);
    assert_file_text("out", "try 3\n");
}

TEST(a_program_can_ask_to_be_run_again)
{
    assert_exit(run_script("echo >>tries; n=$(wc -l <tries); echo $n; [ $n = 3 ] || exit 9",
                           "output: out, again: 9, pause: 1ms", ""),
                0);
    assert_file_text("out", "1\n2\n3\n");
}

TEST(a_timeout_ends_the_program_and_its_descendants)
{
    const char *const script = "(trap '' TERM; exec sleep 600) >/dev/null 2>&1 & echo $! >pid\n"
                               "trap 'echo tidied; exit 0' TERM; sleep 600 & : >ready; wait";
    outcome ended;
    double seconds = 0.25;
    do {
        seconds *= 2;
        ended = run_script(script, text_format("timeout: %.0fms", seconds * 1000), "");
    } while (!file_exists("ready") && seconds < 30);
    assert_exit_saying(ended, 1, text_format("timeout of %gs", seconds), "tidied");
    WAIT_UNTIL(!is_running("pid"));
}

TEST(a_program_that_ignores_the_request_to_end_is_killed)
{
    assert_exit_saying(run_script("trap '' TERM; sleep 600", "timeout: 200ms", ""), 1, "timeout");
}

TEST(a_stop_reaches_the_program_and_the_step_runs_again)
{
    write_job("shell: '[ -e pid ] && exit; echo $$ >pid; sleep 600'", "");
    process *const running = START("job.yaml", "j");
    wait_for_pid("pid");
    assert_int_equal(process_kill(running, SIGTERM).signal, SIGTERM);
    assert_false(is_running("pid"));
    assert_status("job.yaml", "j", "STOPPED");
    assert_exit(RUN("job.yaml", "j"), 0);
}

/* The resumed program looks for the ticks of its forerunner's grandchild. */
TEST(no_descendant_of_a_killed_run_overlaps_its_resume)
{
    write_text("script", "if [ -e pid ]; then rm tick; sleep 0.1; [ ! -e tick ]; exit; fi\n"
                         "echo $PPID >run\n"
                         "sh -c 'trap \"\" TERM HUP; : >tick; echo $$ >pid\n"
                         "  while [ -e script ]; do : >tick; done' & wait");
    write_job("run: [sh, script]", "");
    for (int whole_group = 0; whole_group <= 1; whole_group++) {
        remove_tree("pid");
        assert_exit(run_shell("set -m; batchrun job.yaml j & until [ -s pid ]; do sleep 0.01; done;"
                              "kill -9 -- %s$(cat run); wait; batchrun job.yaml j",
                              whole_group ? "-" : ""),
                    0);
        assert_false(is_running("pid"));
    }
}

TEST(a_descendant_that_leaves_the_group_ends_with_a_killed_or_stopped_run)
{
    write_text("script", "[ -e pid ] && exit\n"
                         "setsid sh -c 'echo $$ >pid; exec sleep 30' >/dev/null 2>&1 & wait");
    write_job("run: [sh, script]", "");
    static const int signals[] = {SIGKILL, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        remove_tree("pid");
        process *const running = START("job.yaml", "j");
        wait_for_pid("pid");
        process_kill(running, signals[i]);
        assert_exit(RUN("job.yaml", "j"), 0);
        assert_false(is_running("pid"));
    }
}

TEST(the_lock_lasts_until_the_supervisor_has_acted)
{
    write_job("shell: '[ -e pid ] && exit; echo $PPID >run; echo $$ >pid; sleep 600'", "");
    process *const running = START("job.yaml", "j");
    wait_for_pid("pid");
    /* Another writer keeps the supervisor from seeing the end of its pipe. */
    process *const delay =
        process_start((launch){.open_input = true},
                      LIST("sh", "-c",
                           "for s in $(grep -ls \"^PPid:.$(cat run)$\" /proc/[0-9]*/status); do"
                           " grep -qs 'read -r news' ${s%/*}/cmdline && exec 3>${s%/*}/fd/0; done;"
                           " touch held; cat"));
    WAIT_UNTIL(file_exists("held"));
    process_kill(running, SIGKILL);
    assert_status("job.yaml", "j", "FAILED");
    process *const resumed = START("job.yaml", "j");
    assert_false(process_ends_within(resumed, 800 * MILLISECOND));
    assert_true(is_running("pid"));
    process_wait(delay);
    assert_exit(process_wait(resumed), 0);
    WAIT_UNTIL(!is_running("pid"));
}

TEST(an_output_survives_a_kill_at_every_call)
{
    write_job("run: [seq, 3], output: out", "");
    crash_at_every_call((crash_job){LIST("job.yaml", "j"), LIST("out")}, FAULT_KILL);
    assert_file_text("out", "1\n2\n3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_clean_run_prints_nothing_unless_it_is_watched),
        SCRATCH_TEST(a_failure_tells_the_exit_code_and_the_last_words),
        SCRATCH_TEST(a_value_stays_text),
        SCRATCH_TEST(the_program_learns_of_its_run_and_keeps_its_path),
        SCRATCH_TEST(no_signal_is_ignored_or_blocked),
        SCRATCH_TEST(a_program_that_cannot_start_is_explained),
        SCRATCH_TEST(wrong_options_are_refused),
        SCRATCH_TEST(results_are_published),
        SCRATCH_TEST(only_transient_codes_are_retried_and_only_the_last_output_is_kept),
        SCRATCH_TEST(a_program_can_ask_to_be_run_again),
        SCRATCH_TEST(a_timeout_ends_the_program_and_its_descendants),
        SCRATCH_TEST(a_program_that_ignores_the_request_to_end_is_killed),
        SCRATCH_TEST(a_stop_reaches_the_program_and_the_step_runs_again),
        SCRATCH_TEST(no_descendant_of_a_killed_run_overlaps_its_resume),
        SCRATCH_TEST(a_descendant_that_leaves_the_group_ends_with_a_killed_or_stopped_run),
        SCRATCH_TEST(the_lock_lasts_until_the_supervisor_has_acted),
        SCRATCH_TEST(an_output_survives_a_kill_at_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
