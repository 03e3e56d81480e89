#include "support/crash.h"

#include "base/clock.h"
#include "base/path.h"
#include "support/power.h"
#include "support/power_record.h"
#include "support/support.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLING = SANITIZED ? 7 : 1 };

typedef struct {
    const char *const *paths;
    batchrun_slice *contents;
} snapshot;

typedef struct {
    swept_job job;
    snapshot before, after; /* all files at the start; the outputs of the undisturbed run */
    const char *result;     /* its counters, and what the job describes */
    const char *said;       /* by the undisturbed run, as of its skips */
    int64_t duration;       /* of a whole run; corrected as the machine's pace changes */
    const char *story;      /* what has been done to the job in this round */
} trial;

static snapshot take_snapshot(const char *const *paths)
{
    const snapshot taken = {paths, ARENA_NEW(test_pool(), batchrun_slice, list_length(paths))};
    for (size_t i = 0; paths[i]; i++)
        taken.contents[i] = read_bytes(paths[i]);
    return taken;
}

static bool list_has(const char *const *list, const char *item)
{
    while (*list && strcmp(*list, item))
        list++;
    return *list != NULL;
}

static bool is_as_in(snapshot taken, const char *path)
{
    for (size_t i = 0; taken.paths[i]; i++)
        if (strcmp(taken.paths[i], path) == 0)
            return file_holds(path, taken.contents[i]);
    return !file_exists(path);
}

static void restore(snapshot taken)
{
    remove_tree(".batchrun");
    for (const char *const *path = list_files("."); *path; path++)
        if (!list_has(taken.paths, *path)) {
            remove_tree(*path);
            (void)rmdir(path_folder(test_pool(), scratch_path(*path))); /* if that has emptied it */
        }
    for (size_t i = 0; taken.paths[i]; i++)
        if (!file_holds(taken.paths[i], taken.contents[i]))
            write_bytes(taken.paths[i], taken.contents[i]);
}

static bool belongs_to_repository(const char *path)
{
    return fnmatch(".batchrun/state.db*", path, FNM_PATHNAME) == 0;
}

void assert_only_files(const char *const *expected)
{
    for (const char *const *path = list_files("."); *path; path++)
        if (!list_has(expected, *path) && !belongs_to_repository(*path))
            FAIL("%s was left behind", *path);
}

static json_t *latest_report(const trial *test)
{
    return report_status(test->job.arguments[0], test->job.arguments[1]);
}

static bool has_status(const json_t *report, const char *status)
{
    return report && strcmp(report_text(report, "status"), status) == 0;
}

static void tell_story(void *argument)
{
    const trial *const test = argument;
    if (test->story)
        print_error("The job had met with:%s\n", test->story);
}

static const char *describe_result(const trial *test)
{
    const json_t *const report = latest_report(test);
    assert_true(has_status(report, "COMPLETED"));
    return text_format("%s%s", test->job.counts_loosely ? "" : report_counters(report),
                       test->job.describe ? test->job.describe(test->job.argument) : "");
}

static trial *run_undisturbed(swept_job job, launch how)
{
    trial *const test = ARENA_NEW(test_pool(), trial, 1);
    *test = (trial){.job = job, .before = take_snapshot(list_files("."))};
    test_defer(tell_story, test);
    const int64_t start = clock_steady();
    test->said = assert_exit(run_batchrun(how, job.arguments), 0).err;
    test->duration = clock_steady() - start;
    test->after = take_snapshot(list_join(job.outputs, LIST(job.rejects)));
    test->result = describe_result(test);
    return test;
}

static void check_finished(const trial *test)
{
    for (size_t i = 0; test->after.paths[i]; i++)
        if (!is_as_in(test->after, test->after.paths[i]))
            assert_file_bytes(test->after.paths[i], test->after.contents[i]);
    assert_string_equal(describe_result(test), test->result);
    assert_only_files(list_join(test->before.paths, test->after.paths));
}

/* Returns the report, which is NULL if the run did not get as far as recording itself. */
static const json_t *check_crashed(const trial *test)
{
    for (const char *const *path = test->job.outputs; path && *path; path++)
        if (!is_as_in(test->before, *path) && !is_as_in(test->after, *path))
            FAIL("%s is neither the old file nor the new one", *path);
    /* A child that the job was just starting holds its lock for a moment longer. */
    const json_t *report = NULL;
    WAIT_UNTIL(!has_status(report = latest_report(test), "STARTED"));
    return report;
}

typedef struct {
    unsigned kills, after_a_checkpoint, after_first_step;
} kill_tally;

static void count_kill(kill_tally *tally, const json_t *report)
{
    const json_t *const first = json_array_get(json_object_get(report, "steps"), 0);
    tally->kills++;
    tally->after_a_checkpoint += first && report_number(first, "read") > 0;
    tally->after_first_step += has_status(first, "COMPLETED");
}

static void kill_until_done(trial *test, random_source *dice, unsigned kills, kill_tally *tally)
{
    for (;;) {
        const int64_t instant = (int64_t)random_below(dice, (size_t)test->duration);
        process *const running = start_batchrun((launch){0}, test->job.arguments);
        const bool wanted = tally->kills < kills || !tally->after_a_checkpoint;
        if (wanted && !process_ends_within(running, instant))
            process_signal(running, SIGKILL);
        const outcome ended = process_wait(running);
        if (ended.signal != SIGKILL) {
            if (wanted && !*test->story)
                test->duration = instant + MILLISECOND;
            /* A notice would mean that a sound checkpoint was thrown away. */
            if (*assert_exit(ended, 0).err)
                assert_string_equal(ended.err, test->said);
            return;
        }
        test->story = text_format("%s a kill at %.1f ms;", test->story, (double)instant / 1e6);
        const json_t *const report = check_crashed(test);
        count_kill(tally, report);
        if (!tally->after_a_checkpoint)
            test->duration += test->duration / 8;
        if (!tally->after_a_checkpoint && tally->kills > kills + 50)
            FAIL("none of %u kills came after a checkpoint", tally->kills);
        if (has_status(report, "COMPLETED"))
            return;
    }
}

void crash_at_random(crash_job job, unsigned kills, uint64_t seed)
{
    trial *const test =
        run_undisturbed((swept_job){job.arguments, .outputs = job.outputs}, (launch){0});
    random_source dice = {seed};
    kill_tally tally = {0};
    while (tally.kills < kills / SAMPLING || !tally.after_a_checkpoint) {

        restore(test->before);
        test->story = "";
        kill_until_done(test, &dice, kills, &tally);
        check_finished(test);
    }
    test->story = NULL;
    print_message("%u kills, %u after a checkpoint, %u after the first step\n", tally.kills,
                  tally.after_a_checkpoint, tally.after_first_step);
}

/* Of a run that has not completed. */
static void check_reaction(outcome ended, fault_kind kind)
{
    if (kind == FAULT_KILL)
        assert_int_equal(ended.signal, SIGKILL);
    else if (kind == FAULT_SHORT)
        assert_exit(ended, 0);
    else if (kind == FAULT_MEMORY && ended.signal == SIGABRT)
        assert_contains(ended.err, "batchrun: out of memory");
    else
        assert_exit_saying(ended, kind == FAULT_MEMORY && ended.exit_code == 2 ? 2 : 1,
                           "batchrun: ");
}

/* Returns false if the job makes fewer calls than that. */
static bool survive_fault(trial *test, fault planned)
{
    restore(test->before);
    test->story = text_format(" the fault \"%s\" at call %u", fault_name(planned.kind), planned.at);
    const outcome ended = run_batchrun(fault_launch(planned), test->job.arguments);
    const bool struck = fault_struck();
    if (ended.exit_code != 0) {
        test->story = text_format("%s, and said: %s", test->story, ended.err);
        check_reaction(ended, planned.kind);
        if (!has_status(check_crashed(test), "COMPLETED"))
            assert_exit(run_batchrun(fault_launch((fault){0}), test->job.arguments), 0);
    }
    check_finished(test);
    return struck;
}

void crash_at_every_call(crash_job job, fault_kind kind)
{
    crash_at_some_calls(job, kind, NULL, 1);
}

void crash_at_some_calls(crash_job job, fault_kind kind, const char *call, unsigned stride)
{
    trial *const test = run_undisturbed((swept_job){job.arguments, .outputs = job.outputs},
                                        fault_launch((fault){0}));
    unsigned tried = 0;
    fault planned = {kind, .at = 1, .call = call, .brief = stride == 1};
    for (; survive_fault(test, planned); planned.at += stride * SAMPLING)
        tried++;
    test->story = NULL;
    if (!tried)
        FAIL("the shim saw no call");
    print_message("\"%s\" at %u calls of %s\n", fault_name(kind), tried, call ?: "any kind");
}

static unsigned sweep_kind(trial *test, fault_kind kind, random_source *dice)
{
    const size_t fewest = kind == FAULT_MEMORY ? 500 : 80; /* points that any job has */
    fault planned = {kind, .at = 1};
    if (!getenv("FULL_SWEEP")) {
        planned.at += (unsigned)random_below(dice, fewest);
        return survive_fault(test, planned);
    }
    while (survive_fault(test, planned))
        planned.at++;
    return planned.at - 1;
}

static bool is_chosen(const char *kind)
{
    return strstr(getenv("SWEEP_KINDS") ?: kind, kind) != NULL;
}

void crash_sweep(swept_job job)
{
    static const fault_kind kinds[] = {FAULT_KILL,  FAULT_EIO,   FAULT_FULL,
                                       FAULT_SHORT, FAULT_EINTR, FAULT_MEMORY};
    trial *const test = run_undisturbed(job, fault_launch((fault){0}));
    random_source dice = {read_bytes(job.arguments[0]).size + strlen(job.arguments[1])};
    for (size_t i = 0; i < (SANITIZED ? 2 : COUNT_OF(kinds)); i++) {
        const char *const name = fault_name(kinds[i]);
        if (!is_chosen(name))
            continue;
        const unsigned tried = sweep_kind(test, kinds[i], &dice);
        if (!tried)
            FAIL("the fault \"%s\" never struck", name);
        print_message("\"%s\" at %u points\n", name, tried);
    }
    test->story = NULL;
    if (SANITIZED || !is_chosen("power"))
        return;
    restore(test->before);
    power_cut_everywhere(job);
    remove_tree(POWER_FOLDER);
    check_finished(test);
}
