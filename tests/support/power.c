#include "support/power.h"

#include "support/power_disk.h"
#include "support/support.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { SAMPLE = SANITIZED ? 3 : 8 };

typedef struct {
    swept_job job;
    const char *const *commands[4];
    size_t command_count;
    const power_record *record;
    const power_state *states;
    const char **before, **after; /* of each output */
    const char *result;
} trial;

/* In pieces, since what the test's pool holds is kept to its end. */
static const char *summarize(const char *path)
{
    struct stat found;
    if (stat(path, &found))
        return "missing";
    FILE *const file = fopen(path, "re");
    MUST(file != NULL);
    char piece[64 * KIB];
    uint64_t hash = 0;
    for (size_t size = 0; (size = fread(piece, 1, sizeof piece, file));)
        hash = XXH3_64bits_withSeed(piece, size, hash);
    MUST(fclose(file) == 0);
    return text_format("%jd bytes, mode %o, hash %jx", (intmax_t)found.st_size, found.st_mode,
                       (uintmax_t)hash);
}

static const char **summarize_outputs(const swept_job *job)
{
    const char **const all = ARENA_NEW(test_pool(), const char *, list_length(job->outputs));
    for (size_t i = 0; job->outputs[i]; i++)
        all[i] = summarize(job->outputs[i]);
    return all;
}

static outcome run_unsynced(const char *const *arguments)
{
    return run_batchrun(fault_launch((fault){0}), arguments);
}

/* NULL unless the job's latest run has completed. */
static const char *final_counters(const swept_job *job)
{
    const outcome ended =
        run_unsynced(LIST("status", job->arguments[0], job->arguments[1], "--json"));
    const json_t *const report = ended.exit_code == 0 ? report_parse(ended.out) : NULL;
    const char *const status = json_string_value(json_object_get(report, "status"));
    if (!status || strcmp(status, "COMPLETED") != 0)
        return NULL;
    return job->counts_loosely ? "" : report_counters(report);
}

/* The names of all files are part of it, so that litter shows. */
static const char *describe_result(const swept_job *job, const char *counters)
{
    const char *text =
        text_format("%s%s", counters, job->describe ? job->describe(job->argument) : "");
    for (const char *const *path = job->outputs; *path; path++)
        text = text_format("%s%s: %s\n", text, *path, summarize(*path));
    for (const char *const *path = list_files("."); *path; path++)
        if (fnmatch("@(" POWER_FOLDER "/*|.batchrun/state.db*|*-journal)", *path, FNM_EXTMATCH))
            text = text_format("%s%s ", text, *path);
    return text;
}

/* This and the next return what is wrong, or NULL. */
static const char *finish_commands(const trial *test, size_t returned)
{
    for (size_t i = returned; i < test->command_count; i++) {
        const outcome ended = run_unsynced(test->commands[i]);
        if (ended.exit_code || (*ended.err && strcmp(ended.err, test->record->said)))
            return text_format("%s exits %d and says: %s", ended.command, ended.exit_code,
                               ended.err);
    }
    return NULL;
}

static const char *find_damage(const trial *test, const power_state *state)
{
    power_restore(test->record, state);
    const char **const found = summarize_outputs(&test->job);
    for (size_t i = 0; test->job.outputs[i]; i++)
        if (strcmp(found[i], test->before[i]) && strcmp(found[i], test->after[i]))
            return text_format("%s is neither the old file nor the new one", test->job.outputs[i]);
    const char *counters = final_counters(&test->job);
    if (!counters) {
        const char *const trouble = finish_commands(test, state->returned);
        if (trouble)
            return trouble;
        counters = final_counters(&test->job) ?: "not completed\n";
    }
    const char *const result = describe_result(&test->job, counters);
    return strcmp(result, test->result)
               ? text_format("the result differs:\n%s\n--- expected:\n%s", result, test->result)
               : NULL;
}

static size_t count_states(const power_state *state)
{
    size_t count = 0;
    for (; state; state = state->earlier)
        count++;
    return count;
}

/* A sample always has the states after the exit. */
static void check_states(const trial *test, bool all)
{
    const size_t stride = all ? 1 : count_states(test->states) / SAMPLE + 1;
    size_t index = 0, tried = 0;
    for (const power_state *state = test->states; state; state = state->earlier) {
        if (index++ % stride && state->returned < test->command_count)
            continue;
        tried++;
        const char *const damage = find_damage(test, state);
        if (damage)
            FAIL("after a power cut at moment %zu of %zu (next to be synced: %s), with %s, %s",
                 state->moment, test->record->moment_count,
                 test->record->moments[state->moment]->synced_path ?: "nothing", state->story,
                 damage);
    }
    print_message("\"power\" at %zu states\n", tried);
}

static const char *damage_without(const trial *test, const bool *left_out)
{
    const char *damage = NULL;
    for (const power_state *state = power_states(test->record, left_out, test->states);
         state && !damage; state = state->earlier)
        damage = find_damage(test, state);
    return damage;
}

static void check_vital(const trial *test, const char *pattern)
{
    bool left_out[POWER_MOST_MOMENTS] = {false};
    for (size_t i = 0; i < test->record->moment_count; i++)
        left_out[i] = !fnmatch(pattern, test->record->moments[i]->synced_path ?: "", 0);
    if (!damage_without(test, left_out))
        FAIL("no damage shows without the syncs of %s", pattern);
}

static bool is_same_call(const power_moment *one, const power_moment *other)
{
    return one->synced == other->synced && !strcmp(one->callers, other->callers);
}

/* A call is needed if any one of the syncs that it makes on a file is. */
static void judge_call(const trial *test, size_t first, bool *judged)
{
    const power_moment *const call = test->record->moments[first];
    const char *damage = NULL;
    for (size_t i = first; i < test->record->moment_count; i++) {
        if (!is_same_call(call, test->record->moments[i]))
            continue;
        bool left_out[POWER_MOST_MOMENTS] = {false};
        judged[i] = left_out[i] = true;
        damage = damage ?: damage_without(test, left_out);
    }
    const outcome named = run_shell("addr2line -fe '%s' %s | sed -n 'p;n' | xargs echo -n",
                                    build_path("batchrun"), call->callers);
    print_message("%s: %s [%s] %.*s\n", damage ? "needed" : "not needed", call->synced_path,
                  assert_exit(named, 0).out, (int)strcspn(damage ?: "", "\n"), damage ?: "");
}

static void judge_syncs(const trial *test)
{
    bool judged[POWER_MOST_MOMENTS] = {false};
    for (size_t i = 0; i < test->record->moment_count; i++)
        if (test->record->moments[i]->synced && !judged[i])
            judge_call(test, i, judged);
}

static const power_state *first_state(const power_state *state)
{
    while (state->earlier)
        state = state->earlier;
    return state;
}

/* A resume must sync what the killed run had left in the page cache. By the last sync the
 * run counts as completed, and would not be resumed. Only the chosen syncs are counted, since a
 * slow run has more of the state file's. */
static void check_after_kills(trial test, bool all)
{
    const power_record *const undisturbed = test.record;
    const char *const chosen = all ? "*" : SANITIZED ? "" : test.job.killed_at ?: "";
    size_t tried = 0;
    for (size_t i = 0, syncs = 0, kill_at = 0; i < undisturbed->moment_count; i++) {
        const char *const path = undisturbed->moments[i]->synced_path;
        if (!path || ++syncs == undisturbed->sync_count || fnmatch(chosen, path, 0))
            continue;
        power_restore(test.record, first_state(test.states));
        test.record = power_record_run(test.commands, test.command_count, chosen, ++kill_at);
        test.states = power_states(test.record, NULL, NULL);
        for (const power_state *state = test.states; state->returned == test.command_count;
             state = state->earlier, tried++) {
            const char *const damage = find_damage(&test, state);
            if (damage)
                FAIL("after a kill at sync %zu, a resume and a power cut, with %s, %s", kill_at,
                     state->story, damage);
        }
    }
    if (all || (test.job.killed_at && !SANITIZED))
        assert_true(tried > 0);
    if (tried)
        print_message("\"power\" at %zu states after a kill and a resume\n", tried);
}

void power_cut_everywhere(swept_job job)
{
    job.outputs = list_join(job.outputs, LIST(job.rejects));
    trial test = {job, .before = summarize_outputs(&job)};
    for (size_t i = 0; i < COUNT_OF(job.before) && job.before[i]; i++)
        test.commands[test.command_count++] = job.before[i];
    test.commands[test.command_count++] = job.arguments;
    test.record = power_record_run(test.commands, test.command_count, "", 0);
    test.states = power_states(test.record, NULL, NULL);
    test.after = summarize_outputs(&job);
    const char *const counters = final_counters(&job);
    assert_non_null(counters);
    test.result = describe_result(&job, counters);

    const char *const sweep = getenv("POWER_SWEEP");
    if (sweep && !strcmp(sweep, "syncs"))
        judge_syncs(&test);
    for (const char *const *pattern = job.vital; !SANITIZED && pattern && *pattern; pattern++)
        check_vital(&test, *pattern);
    const bool all = sweep && !strcmp(sweep, "states");
    check_states(&test, all);
    check_after_kills(test, all);
}
