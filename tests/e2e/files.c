/* The `files` tasklet. */
#include "support/support.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_job(const char *options)
{
    write_text(
        "job.yaml",
        text_format("jobs: {j: {steps: [{name: s, tasklet: {type: files, %s}}]}}\n", options));
}

static outcome run_files(const char *options)
{
    write_job(options);
    return RUN("job.yaml", "j", "--fresh");
}

TEST(files_go_into_a_folder_or_to_a_name)
{
    write_text("in/a.csv", "a");
    write_text("in/b.txt", "b");
    assert_exit(run_shell("chmod 640 in/b.txt; touch -d @1000 in/b.txt"), 0);
    assert_exit(run_files("move: in/*.csv, to: done/2027"), 0);
    assert_exit(run_files("copy: in/b.txt, to: new/c.txt"), 0);
    assert_exit(run_files("move: in/b.txt, to: done"), 0);
    assert_only_files(LIST("job.yaml", "done/2027/a.csv", "done/b.txt", "new/c.txt"));
    assert_string_equal(run_shell("stat -c '%%a %%Y' new/c.txt; cat new/c.txt").out, "640 1000\nb");
    assert_exit(run_files("remove: [done/*, new/c.txt, absent]"), 0);
    assert_only_files(LIST("job.yaml", "done/2027/a.csv"));
}

TEST(a_new_name_without_the_extension_is_a_folder)
{
    write_text("a.csv", "a");
    write_text("b.tmp", "b");
    assert_exit(run_files("move: a.csv, to: archive"), 0);
    assert_exit(run_files("move: b.tmp, to: b, overwrite: true"), 0);
    assert_only_files(LIST("job.yaml", "archive/a.csv", "b"));
}

TEST(a_different_file_is_overwritten_only_on_request)
{
    static const char *const contents[] = {"one", "two", "one", "three", "two"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        write_text("a.csv.gz", contents[i]);
        assert_exit(run_files("move: a.csv.gz, to: done/"), 0);
    }
    assert_only_files(LIST("job.yaml", "done/a.csv.gz", "done/a-2.csv.gz", "done/a-3.csv.gz"));
    assert_file_text("done/a.csv.gz", "one");
    assert_file_text("done/a-2.csv.gz", "two");
    assert_exit(run_files("copy: done/a-3.csv.gz, to: done/a.csv.gz, overwrite: true"), 0);
    assert_file_text("done/a.csv.gz", "three");
}

TEST(what_would_lose_data_is_refused)
{
    write_text("x/a", "1");
    write_text("y/a", "2");
    MUST(symlink("x", "link") == 0);
    assert_exit_saying(run_files("move: x/a, to: link/"), 1, "the same file");
    assert_exit_saying(run_files("move: [x/a, y/a], to: z/, overwrite: true"), 1, "named a");
    assert_exit_saying(run_files("remove: x"), 1, "not a regular file");
    assert_exit_saying(run_files("remove: .batchrun/state.db"), 1, "state of the jobs");
    assert_exit_saying(run_files("move: x/a, to: .batchrun/state.db, overwrite: true"), 1,
                       "state of the jobs");
    assert_exit(run_files("remove: .batchrun/*"), 0);
    assert_true(file_exists(".batchrun/state.db"));
    assert_file_text("x/a", "1");
    assert_file_text("y/a", "2");
}

TEST(nothing_to_move_is_a_failure_unless_it_is_optional)
{
    assert_exit_saying(run_files("move: in/*.csv, to: done/"), 1, "no file", "optional");
    assert_exit(run_files("move: in/*.csv, to: done/, optional: true"), 0);
}

TEST(wrong_options_are_refused)
{
    assert_exit_saying(run_files("to: a"), 2, "exactly one of");
    assert_exit_saying(run_files("remove: a, wait: b"), 2, "exactly one of");
    assert_exit_saying(run_files("move: a"), 2, "need `to`");
    assert_exit_saying(run_files("copy: a, to: '-'"), 2, "not a file");
    assert_exit_saying(run_files("wait: a, timeout: 1s"), 2, "longer than `quiet`");
}

TEST(a_file_that_arrives_after_a_kill_is_left_alone)
{
    write_text("in/a", "old a");
    write_text("in/b", "b");
    write_job("move: in/*, to: done/");
    const fault second = {FAULT_KILL, .at = 2, .call = "rename"};
    assert_int_equal(RUN_WITH(fault_launch(second), "job.yaml", "j").signal, SIGKILL);
    write_text("in/a", "new a");
    write_text("in/c", "c");
    append_text("in/b", " grew");
    assert_exit(RUN("job.yaml", "j"), 0);
    assert_only_files(LIST("job.yaml", "in/a", "in/c", "done/a", "done/b"));
    assert_file_text("done/a", "old a");
    assert_file_text("done/b", "b grew");
}

static void stock_inbox(void)
{
    assert_exit(run_shell("rm -rf in done/* .batchrun"), 0);
    write_text("in/a", "new");
    write_text("in/b", text_repeat("b", 300000));
    write_text("in/c", "same");
    write_text("done/a", "old");
    write_text("done/c", "same");
}

/* The harness cannot follow files that vanish, so this goes through the calls itself. */
static void move_with_every_kill(void)
{
    write_job("move: in/*, to: done/");
    unsigned at = 0;
    for (bool struck = true; struck;) {
        stock_inbox();
        at += SANITIZED ? 7 : 1;
        const outcome first =
            RUN_WITH(fault_launch((fault){FAULT_KILL, .at = at, .brief = true}), "job.yaml", "j");
        struck = fault_struck();
        const json_t *const status = report_status("job.yaml", "j");
        if (first.exit_code && !report_has_status(status, "COMPLETED"))
            assert_exit(RUN_WITH(fault_launch((fault){.kind = FAULT_NONE}), "job.yaml", "j"), 0);
        assert_string_equal(
            run_shell("ls -A in; cd done; ls -A | xargs; cat a a-2 c; wc -c <b").out,
            "a a-2 b c\noldnewsame300000\n");
        assert_counters("job.yaml", "j", "written=3");
    }
    assert_true(at > 10);
}

TEST(a_move_survives_a_kill_at_every_call)
{
    move_with_every_kill();
}

static void remove_folder(void *path)
{
    remove_tree(path);
}

TEST(a_move_to_another_file_system_survives_a_kill_at_every_call)
{
    struct stat here;
    struct stat there;
    const char *const other = strncmp(scratch_path("."), "/dev/shm/", 9) ? "/dev/shm" : "/tmp";
    char *const elsewhere = arena_format(test_pool(), "%s/batchrun-XXXXXX", other);
    if (stat(".", &here) || stat(other, &there) || here.st_dev == there.st_dev ||
        !mkdtemp(elsewhere))
        test_skip(text_format("%s is not another file system that can be written", other));
    test_defer(remove_folder, elsewhere);
    MUST(symlink(elsewhere, "done") == 0);
    move_with_every_kill();
}

TEST(a_copy_survives_any_kill_and_a_full_disk)
{
    stock_inbox();
    write_job("copy: in/*, to: done/");
    const crash_job job = {LIST("job.yaml", "j"), LIST("done/a", "done/a-2", "done/b", "done/c")};
    crash_at_every_call(job, FAULT_KILL);
    stock_inbox();
    const fault full = {FAULT_FULL, .at = 1, .call = "write", .path = "*.part"};
    assert_exit_saying(RUN_WITH(fault_launch(full), "job.yaml", "j"), 1, "No space left");
    assert_only_files(LIST("job.yaml", "in/a", "in/b", "in/c", "done/a", "done/c"));
    assert_exit(RUN("job.yaml", "j"), 0);
    assert_same_files("done/a-2", "in/a");
    assert_same_files("done/b", "in/b");
}

TEST(an_input_that_the_job_has_archived_does_not_hinder_its_resume)
{
    write_text("in", "a\n");
    write_text(
        "job.yaml",
        "jobs: {j: {steps: ["
        "{name: load, reader: {type: lines, path: in}, writer: {type: command, shell: cat >>got}},"
        "{name: archive, tasklet: {type: files, move: in, to: done/}},"
        "{name: tell, tasklet: {type: command, shell: '! mkdir once'}}]}}");
    assert_exit(RUN("job.yaml", "j"), 1);
    assert_exit(RUN("job.yaml", "j"), 0);
    assert_file_text("got", "a\n");
    assert_file_text("done/in", "a\n");
}

TEST(a_wait_ends_when_every_pattern_has_files_that_no_longer_grow)
{
    write_job("wait: [in/*.csv, in/ready], quiet: 1s");
    for (bool steady = false; !steady;) {
        remove_tree("in");
        process *const waiting = START("job.yaml", "j");
        write_text("in/ready", "");
        assert_false(process_ends_within(waiting, 1300 * MILLISECOND));
        /* The growing ends early if the run does. That is a fault unless the test was held up. */
        const int64_t start = clock_steady(), growth = 1500 * MILLISECOND;
        steady = process_watch_file_grow(waiting, "in/a.csv", growth) < 900 * MILLISECOND;
        if (steady)
            assert_true(clock_steady() - start > growth);
        assert_exit(process_wait(waiting), 0);
    }
}

TEST(a_wait_can_time_out_or_be_stopped)
{
    assert_exit_saying(run_files("wait: a, quiet: 0s, timeout: 100ms"), 1, "/a has not arrived");
    write_job("wait: a");
    process *const waiting = START("job.yaml", "j");
    WAIT_UNTIL(report_has_status(report_status("job.yaml", "j"), "STARTED"));
    process_kill(waiting, SIGINT);
    assert_status("job.yaml", "j", "STOPPED");
}

TEST(a_parameter_stays_text)
{
    const char *const name = "a'b\" $(touch made);\n${v}.txt";
    write_text(name, "x");
    write_text("job.yaml", "jobs: {j: {params: {v: {type: text}}, steps: [{name: s, tasklet: "
                           "{type: files, move: '${v}', to: 'done/${v}'}}]}}\n");
    assert_exit(RUN("job.yaml", "j", text_format("v=%s", name)), 0);
    assert_only_files(LIST("job.yaml", text_format("done/%s", name)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(files_go_into_a_folder_or_to_a_name),
        SCRATCH_TEST(a_new_name_without_the_extension_is_a_folder),
        SCRATCH_TEST(a_different_file_is_overwritten_only_on_request),
        SCRATCH_TEST(what_would_lose_data_is_refused),
        SCRATCH_TEST(nothing_to_move_is_a_failure_unless_it_is_optional),
        SCRATCH_TEST(wrong_options_are_refused),
        SCRATCH_TEST(a_file_that_arrives_after_a_kill_is_left_alone),
        SCRATCH_TEST(a_move_survives_a_kill_at_every_call),
        SCRATCH_TEST(a_move_to_another_file_system_survives_a_kill_at_every_call),
        SCRATCH_TEST(a_copy_survives_any_kill_and_a_full_disk),
        SCRATCH_TEST(an_input_that_the_job_has_archived_does_not_hinder_its_resume),
        SCRATCH_TEST(a_wait_ends_when_every_pattern_has_files_that_no_longer_grow),
        SCRATCH_TEST(a_wait_can_time_out_or_be_stopped),
        SCRATCH_TEST(a_parameter_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
