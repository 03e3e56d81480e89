/* Jobs with `each`: every name and content is taken once. */
#include "base/clock.h"
#include "support/fault.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAKE "j.yaml", "take"
#define LOAD                                                                                       \
    "      - name: load\n"                                                                         \
    "        reader: {type: csv, path: '${file}', columns: {n: int}}\n"                            \
    "        writer: {type: sqlite, database: d.db, table: t}\n"                                   \
    "        chunk: 1\n"
#define ARCHIVE                                                                                    \
    "      - name: archive\n"                                                                      \
    "        tasklet: {type: files, move: '${file}', to: done/}\n"
#define assert_loaded(expected) assert_rows("d.db", "select group_concat(n) from t", expected "\n")

static void write_job(const char *each, const char *steps)
{
    write_text("j.yaml", text_format("jobs:\n  take:\n    params:\n      file: {type: path}\n"
                                     "      out: {type: path, default: 'out/${file:stem}.txt'}\n"
                                     "    each: {param: file, %s}\n    steps:\n%s",
                                     each, steps));
}

static void write_usual_job(const char *steps)
{
    write_job("path: inbox/*.csv, settle: 0", steps);
}

static void drop(const char *name, const char *rows, time_t modified)
{
    const char *const path = text_format("inbox/%s", name);
    write_text(path, text_format("n\n%s\n", rows));
    MUST(utimensat(AT_FDCWD, path, (struct timespec[]){{modified, 0}, {modified, 0}}, 0) == 0);
}

static void drop_three(void)
{
    drop("c.csv", "1\n2", 100);
    drop("a [1]*.csv", "3", 200);
    drop("b.csv", "4\n5", 300);
}

TEST(files_are_taken_once_and_oldest_first)
{
    write_usual_job(LOAD);
    drop_three();
    assert_int_equal(json_array_size(report_parse(assert_exit(RUN(TAKE, "--json"), 0).out)), 3);
    const outcome again = assert_exit(RUN(TAKE), 0);
    assert_string_equal(text_format("%s%s", again.out, again.err), "");
    assert_int_equal(json_array_size(report_parse(RUN(TAKE, "--json").out)), 0);
    assert_loaded("1,2,3,4,5");
}

TEST(a_corrected_file_is_new_and_a_resent_one_is_not_even_after_a_purge)
{
    write_usual_job(LOAD);
    drop_three();
    assert_exit(RUN(TAKE), 0);
    assert_exit(RUN("purge", "j.yaml", "--older-than", "0"), 0);
    assert_int_equal(json_array_size(report_history(TAKE)), 1);
    drop("c.csv", "1\n2", 400);
    drop("b.csv", "4\n6", 300);
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1,2,3,4,5,4,6");
}

static void take_until_noted(void)
{
    write_usual_job(LOAD);
    drop("a.csv", "1", 100);
    WAIT_UNTIL((clock_sleep(300 * MILLISECOND), assert_exit(RUN(TAKE), 0),
                *sqlite_file_run(".batchrun/state.db", "select 1 from notes")));
}

TEST(a_name_that_goes_back_to_an_earlier_content_is_not_passed_over_in_silence)
{
    write_usual_job(LOAD ARCHIVE);
    for (const char *const *rows = LIST("5", "6"); *rows; rows++) {
        drop("a.csv", *rows, 100);
        assert_string_equal(assert_exit(RUN(TAKE), 0).err, "");
    }
    drop("a.csv", "5", 100);
    assert_exit_saying(RUN(TAKE), 0, "a.csv is passed over", "--fresh");
    assert_loaded("5,6");
    assert_exit(RUN(TAKE, "file=inbox/a.csv", "--fresh", "--force"), 0);
    assert_loaded("5,6,5");
    drop("a.csv", "5", 100);
    assert_string_equal(assert_exit(RUN(TAKE), 0).err, "");
}

TEST(a_note_of_another_version_is_not_trusted)
{
    take_until_noted();
    sqlite_file_run(".batchrun/state.db", "delete from finished");
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1");
    sqlite_file_run(".batchrun/state.db",
                    "update notes set note = cast(x'02' || substr(note, 2) as blob)");
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1,1");
}

TEST(a_change_that_keeps_size_and_time_is_seen_though_the_file_was_noted_as_done)
{
    take_until_noted();
    drop("a.csv", "2", 100);
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1,2");
}

TEST(hidden_and_partial_files_and_folders_are_passed_over)
{
    write_job("path: inbox, settle: 0", LOAD);
    for (const char *const *name =
             LIST(".a.csv", "a.csv.part", "a.TMP", "~$a.csv", "a.csv~", "old/a.csv");
         *name; name++)
        drop(*name, "9", 100);
    MUST(mkfifo("inbox/pipe", 0600) == 0);
    drop("a.csv", "1", 100);
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1");
}

TEST(a_file_that_is_still_changing_is_left_for_the_next_run)
{
    write_job("path: inbox, settle: 1s", LOAD);
    for (int64_t pause = SECOND; pause > 900 * MILLISECOND;) {
        remove_tree(".batchrun");
        remove_tree("d.db");
        drop("still.csv", "1", 100);
        const int64_t start = clock_steady();
        drop("growing.csv", "2", 200);
        process *const running = START(TAKE);
        pause = clock_steady() - start;
        pause += process_watch_file_grow(running, "inbox/growing.csv", 60 * SECOND);
        assert_exit(process_wait(running), 0);
    }
    assert_loaded("1");
    write_job("path: inbox, settle: 1h", LOAD);
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1");
}

TEST(a_bad_file_fails_on_its_own_and_its_repair_resumes)
{
    write_usual_job(LOAD ARCHIVE);
    drop("bad.csv", "1\nx", 100);
    drop("good.csv", "3", 200);
    assert_exit_saying(RUN(TAKE), 1, "bad.csv:3");
    assert_contains(assert_exit(RUN("status", "j.yaml"), 1).out, "bad.csv");
    drop("bad.csv", "1\n2", 300);
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1,3,2");
    assert_int_equal(report_number(report_status(TAKE), "instance"), 1);
    assert_exit(RUN("status", "j.yaml"), 0);
}

TEST(an_abandoned_file_is_not_taken_again)
{
    write_usual_job(LOAD);
    drop("bad.csv", "1\nx", 100);
    assert_exit(RUN(TAKE), 1);
    assert_exit_saying(RUN("abandon", TAKE), 0, "1 committed row");
    assert_exit(RUN(TAKE), 0);
    assert_exit_saying(RUN(TAKE, "file=inbox/bad.csv", "--fresh"), 2, "--force");
    assert_loaded("1");
}

TEST(a_failed_file_that_was_removed_names_abandon)
{
    write_usual_job(LOAD);
    drop("bad.csv", "x", 100);
    assert_exit(RUN(TAKE), 1);
    remove_tree("inbox/bad.csv");
    assert_exit_saying(RUN(TAKE), 1, "batchrun abandon j.yaml take file=");
    assert_exit(RUN("abandon", TAKE, "file=inbox/bad.csv"), 0);
    assert_exit(RUN(TAKE), 0);
}

TEST(a_new_file_with_the_name_of_an_archived_but_unfinished_one_is_its_own_instance)
{
    write_usual_job(
        LOAD ARCHIVE
        "      - name: tell\n        tasklet: {type: command, run: [test, -e, ready]}\n");
    drop("a.csv", "1", 100);
    assert_exit(RUN(TAKE), 1);
    drop("a.csv", "2", 200);
    assert_exit(RUN(TAKE), 1);
    assert_loaded("1");
    write_text("ready", "");
    assert_exit(RUN(TAKE), 0);
    assert_loaded("1,2");
    assert_file_text("done/a.csv", "n\n1\n");
    assert_file_text("done/a-2.csv", "n\n2\n");
}

TEST(a_file_named_by_hand_runs_alone_and_counts_as_taken)
{
    write_usual_job(LOAD);
    drop_three();
    assert_exit(RUN(TAKE, "file=inbox/b.csv"), 0);
    assert_exit_saying(RUN(TAKE, "file=inbox/b.csv"), 0, "already");
    assert_exit_saying(RUN(TAKE, "file=inbox/none.csv"), 1, "none.csv");
    assert_exit_saying(RUN(TAKE, "--fresh"), 2, "file=PATH");
    assert_exit(RUN(TAKE), 0);
    assert_loaded("4,5,1,2,3");
}

TEST(references_give_the_parts_of_a_path)
{
    write_job("path: inbox/*.csv, settle: 0, replace: true",
              "      - name: tell\n        tasklet: {type: command, output: '${out}',\n"
              "          run: [echo, '${file:name}', '${file:folder}']}\n");
    drop("a.b.csv", "1", 100);
    assert_exit(RUN(TAKE), 0);
    assert_file_text("out/a.b.txt", text_format("a.b.csv %s\n", scratch_path("inbox")));
}

TEST(mistakes_are_named)
{
    write_usual_job(LOAD);
    assert_exit_saying(RUN(TAKE), 1, "cannot read the drop folder");
    write_text(
        "j.yaml",
        "jobs:\n  take:\n    params: {file: {type: text}, day: {type: date}, p: {type: path}}\n"
        "    each: {param: file, path: in}\n"
        "    steps: [{name: a, tasklet: {type: files, remove: '${p:base}'}}]\n");
    assert_exit_saying(RUN("check", "j.yaml"), 2, "identifying path", "identifying date",
                       "no part");
}

TEST(overlapping_commands_take_no_file_twice)
{
    write_usual_job(LOAD ARCHIVE);
    for (int i = 1; i <= 20; i++)
        drop(text_format("%d.csv", i), text_format("%d", i), i);
    process *const running[] = {START(TAKE), START(TAKE), START(TAKE), START(TAKE)};
    for (size_t i = 0; i < COUNT_OF(running); i++)
        assert_exit(process_wait(running[i]), 0);
    assert_rows("d.db", "select count(*), sum(n) from t", "20|210\n");
    assert_int_equal(json_array_size(report_history(TAKE)), 20);
}

TEST(stop_ends_a_command_that_has_many_short_files_to_go)
{
    write_usual_job(
        "      - name: pause\n        tasklet: {type: command, run: [sleep, '0.02']}\n" ARCHIVE);
    for (int i = 1; i <= 500; i++)
        drop(text_format("%d.csv", i), "1", i);
    process *const running = START(TAKE);
    WAIT_UNTIL(file_exists("done/2.csv"));
    /* `stop` takes a command that is held up between two files for one that has ended. */
    for (int tries = 0; tries < 5 && !process_ends_within(running, 0); tries++)
        if (strstr(assert_exit(RUN("stop", TAKE), 0).err, "has stopped"))
            break;
    assert_exit(process_wait(running), 4);
    assert_true(file_exists("inbox/500.csv"));
}

static void start_over(void)
{
    for (const char *const *path = LIST(".batchrun", "d.db", "d.db-journal", "done"); *path; path++)
        remove_tree(*path);
    drop("b.csv", "1\n2", 100);
    drop("a [1]*.csv", "3", 200);
}

static void assert_undisturbed_result(void)
{
    assert_loaded("1,2,3");
    assert_int_equal(list_length(list_files("inbox")), 0);
    assert_int_equal(list_length(list_files("done")), 2);
    assert_exit(RUN("status", TAKE), 0);
}

TEST(a_kill_at_any_call_changes_nothing)
{
    write_usual_job(LOAD ARCHIVE);
    unsigned at = 1;
    for (bool struck = true; struck; at += SANITIZED ? 11 : 1) {
        start_over();
        struck =
            RUN_WITH(fault_launch((fault){FAULT_KILL, .at = at, .brief = true}), TAKE).signal ==
            SIGKILL;
        assert_string_equal(assert_exit(RUN_WITH(fault_launch((fault){0}), TAKE), 0).err, "");
        assert_undisturbed_result();
    }
    assert_true(at > 100);
    print_message("%u calls\n", at);
}

TEST(kills_at_random_instants_change_nothing)
{
    write_usual_job(LOAD ARCHIVE);
    start_over();
    const int64_t start = clock_steady();
    assert_exit(RUN(TAKE), 0);
    size_t duration = (size_t)(clock_steady() - start);
    random_source dice = {4};
    for (unsigned kills = 0; kills < (SANITIZED ? 8 : 40);) {
        start_over();
        outcome ended = {0};
        do {
            const size_t instant = random_below(&dice, duration);
            process *const running = START(TAKE);
            if (process_ends_within(running, (int64_t)instant) && !ended.signal)
                duration = instant + MILLISECOND; /* the first run was slower than this one */
            ended = kills < 60 ? process_kill(running, SIGKILL) : process_wait(running);
            kills += ended.signal == SIGKILL;
        } while (ended.signal == SIGKILL);
        assert_exit(ended, 0);
        assert_undisturbed_result();
    }
}

#define COPY "      - {name: copy, reader: {type: csv, path: '${file}', columns: {n: int}}, "
#define NESTED(path)                                                                               \
    "      - {name: call, job: inner, params: {to: '" path "'}}\n"                                 \
    "  inner:\n    params: {to: {type: path}, bad: {type: path, default: ''}}\n    steps:\n"       \
    "      - {name: a, reader: {type: lines, path: j.yaml}, writer: {type: lines, path: "          \
    "'${to}'},\n"                                                                                  \
    "         skip: {rejects: '${bad}'}}\n"

TEST(an_output_that_a_later_file_would_replace_is_refused)
{
    drop("a.csv", "1", 100);
    for (const char *const *steps =
             LIST(COPY "writer: {type: csv, path: 'out/${file:name}'}}\n",
                  COPY "writers: [discard, {type: csv, path: out/all.csv}]}\n",
                  COPY "writer: discard, skip: {rejects: '${out}'}}\n",
                  "      - {name: a, tasklet: {type: command, run: date, output: out/day}}\n",
                  NESTED("out/${file:stem}"));
         *steps; steps++) {
        write_usual_job(*steps);
        assert_exit_saying(RUN("check", "j.yaml"), 2, "would replace", "${instance}",
                           "replace: true");
        assert_exit_saying(RUN(TAKE), 2, "would replace");
    }
    assert_false(file_exists("out"));
    for (const char *const *steps = LIST(NESTED("out/${instance}"), NESTED("/dev/null"),
                                         COPY "writer: {type: csv, path: '-'}}\n");
         *steps; steps++) {
        write_usual_job(*steps);
        assert_exit(RUN("check", "j.yaml"), 0);
    }
}

TEST(a_name_that_comes_again_keeps_both_outputs_unless_it_may_replace)
{
    write_usual_job(COPY "writer: {type: csv, path: 'out/${instance}.csv'}}\n");
    for (int i = 1; i <= 4; i++) {
        if (i == 3)
            write_job("path: inbox, settle: 0, replace: true",
                      COPY "writer: {type: csv, path: '${out}'}}\n");
        drop("a.csv", text_format("%d", i), i);
        assert_exit(RUN(TAKE), 0);
    }
    assert_file_text("out/1.csv", "n\n1\n");
    assert_file_text("out/2.csv", "n\n2\n");
    assert_file_text("out/a.txt", "n\n4\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(files_are_taken_once_and_oldest_first),
        SCRATCH_TEST(a_corrected_file_is_new_and_a_resent_one_is_not_even_after_a_purge),
        SCRATCH_TEST(a_name_that_goes_back_to_an_earlier_content_is_not_passed_over_in_silence),
        SCRATCH_TEST(a_note_of_another_version_is_not_trusted),
        SCRATCH_TEST(a_change_that_keeps_size_and_time_is_seen_though_the_file_was_noted_as_done),
        SCRATCH_TEST(hidden_and_partial_files_and_folders_are_passed_over),
        SCRATCH_TEST(a_file_that_is_still_changing_is_left_for_the_next_run),
        SCRATCH_TEST(a_bad_file_fails_on_its_own_and_its_repair_resumes),
        SCRATCH_TEST(an_abandoned_file_is_not_taken_again),
        SCRATCH_TEST(a_failed_file_that_was_removed_names_abandon),
        SCRATCH_TEST(
            a_new_file_with_the_name_of_an_archived_but_unfinished_one_is_its_own_instance),
        SCRATCH_TEST(a_file_named_by_hand_runs_alone_and_counts_as_taken),
        SCRATCH_TEST(references_give_the_parts_of_a_path),
        SCRATCH_TEST(mistakes_are_named),
        SCRATCH_TEST(overlapping_commands_take_no_file_twice),
        SCRATCH_TEST(stop_ends_a_command_that_has_many_short_files_to_go),
        SCRATCH_TEST(a_kill_at_any_call_changes_nothing),
        SCRATCH_TEST(kills_at_random_instants_change_nothing),
        SCRATCH_TEST(an_output_that_a_later_file_would_replace_is_refused),
        SCRATCH_TEST(a_name_that_comes_again_keeps_both_outputs_unless_it_may_replace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
