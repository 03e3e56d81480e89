/* batchrun verify. */
#include "support/plugin.h"
#include "support/support.h"

/* Every file of the user's, with its bytes. */
static const char *inventory(void)
{
    return assert_exit(
               run_shell("find . -path ./tmp -prune -o -print -type f -exec cksum {} + | sort"), 0)
        .out;
}

/* It must leave the user's files as they were, and no scratch folder unless results differ. */
static outcome verify_with(const char *const *arguments)
{
    assert_exit(run_shell("rm -rf tmp; mkdir tmp"), 0);
    const char *const before = inventory();
    const launch without_syncs = fault_launch((fault){.kind = FAULT_NONE});
    const outcome ended = run_batchrun(launch_with(without_syncs, "TMPDIR=tmp"),
                                       list_join(LIST("verify"), arguments));
    assert_string_equal(inventory(), before);
    assert_int_equal(*run_shell("ls tmp").out != '\0', text_count(ended.err, "result differs"));
    return ended;
}
#define VERIFY(...) verify_with(LIST(__VA_ARGS__))

static void write_job(const char *head, const char *steps)
{
    write_text("in.csv", "n\n1\n2\n3\n4\n");
    write_text("j.yaml", text_format("%sjobs:\n  j:\n    steps:\n%s", head, steps));
}

#define READ "reader: {type: csv, path: in.csv, columns: {n: int}}"

TEST(the_word_sort_passes)
{
    jobs_copy_built_in();
    const outcome ended = assert_exit(VERIFY("jobs.yaml", "wordsort", "workdir=work", "--json"), 0);
    assert_true(report_number(report_parse(ended.out), "kills") >= 8);
    assert_exit(VERIFY("jobs.yaml", "wordsort", "output=-"), 0);
    assert_exit_saying(VERIFY("jobs.yaml", "wordsort", "input=-"), 2, "can be read only once");
    assert_exit_saying(VERIFY("jobs.yaml", "wordsort", "input=absent"), 1, "undisturbed run");
}

TEST(a_program_is_refused_only_if_it_is_switched_on)
{
    jobs_copy_built_in();
    write_text("in.txt", "a\nb\nc\n");
    assert_exit(VERIFY("jobs.yaml", "ranges", "input=in.txt", "output=out.txt"), 0);
    assert_exit_saying(
        VERIFY("jobs.yaml", "ranges", "input=in.txt", "output=out.txt", "command=cat"), 2,
        "the command processor");
}

/* The expectations hold only if each step sees the copies and what the earlier ones wrote. */
TEST(existing_outputs_are_copied_and_later_steps_read_the_copies)
{
    write_job("", "    - {name: a, " READ ", writer: {type: sqlite, database: a.db, table: t}}\n");
    assert_exit(RUN("j.yaml", "j"), 0);
    write_job("", "    - {name: a, " READ ", writer: {type: sqlite, database: link.db, table: t}}\n"
                  "    - name: b\n"
                  "      reader: {type: sqlite, database: a.db, table: t}\n"
                  "      writer: {type: csv, path: 'parts/new-${steps.a.read}.csv'}\n"
                  "      expect: {min_read: 8, max_read: 8}\n"
                  "    - {name: inner, job: k}\n"
                  "  k:\n    steps:\n"
                  "    - name: c\n"
                  "      reader: {type: csv, path: [in.csv, parts/*.csv], columns: {n: int}}\n"
                  "      writer: {type: csv, path: in.csv}\n"
                  "      skip: {limit: 1, rejects: bad.jsonl}\n"
                  "      expect: {min_read: 13, max_read: 13}\n");
    write_text("parts/old.csv", "n\nx\n");
    assert_exit(run_shell("ln -s a.db link.db"), 0);
    assert_exit(VERIFY("j.yaml", "j"), 0);
}

/* It numbers the records. */
static void write_numberer(const char *members)
{
    plugin_write(
        "p",
        text_format("typedef struct { int64_t saved, forgotten; } own;\n"
                    "BATCHRUN_CHECKPOINT(restore, save, own, saved)\n"
                    "static void one(batchrun_record *r) { own *it = r->context->state;\n"
                    "  it->saved++, it->forgotten++; %s; }\n"
                    "BATCHRUN_PROCESS(process, one)\n"
                    "static const batchrun_component c = {sizeof c, BATCHRUN_PROCESSOR, \"x\",\n"
                    "  .flags = BATCHRUN_CONTAINED, .state_size = sizeof(own), .open = restore, "
                    ".save = save,\n"
                    "  .process = process};\nBATCHRUN_COMPONENTS(&c)",
                    members));
}

static void write_steps_around(const char *writer)
{
    write_job("plugins: [p.so]\n",
              text_format("    - {name: before, " READ ",\n"
                          "       writer: {type: sqlite, database: a.db, table: first}}\n"
                          "    - {name: culprit, " READ ", processors: [x], writer: %s}\n"
                          "    - {name: after, reader: {type: csv, path: 'z.cs[v]'},\n"
                          "       writer: {type: csv, path: b.csv}}\n",
                          writer));
    write_text("z.csv", "n\n");
}

TEST(a_plugin_that_forgets_part_of_its_state_is_caught)
{
    write_steps_around("{type: csv, path: z.csv}");
    write_numberer("batchrun_set_integer(r, \"n\", it->saved)");
    assert_exit(VERIFY("j.yaml", "j"), 0);

    write_numberer("batchrun_set_integer(r, \"n\", it->forgotten)");
    assert_exit_saying(VERIFY("j.yaml", "j"), 1, "j/culprit: the result differs with kills",
                       "z.csv differs from line 3");
    write_steps_around("{type: sqlite, database: a.db, table: second}");
    assert_exit_saying(VERIFY("j.yaml", "j"), 1, "j/culprit:", "table \"second\"", "other rows");

    write_steps_around("discard");
    write_numberer("if (it->forgotten == 4) batchrun_drop(r)");
    assert_exit_saying(VERIFY("j.yaml", "j"), 1, "j/culprit:", "filtered 0",
                       "of read 4, filtered 1");
}

TEST(a_result_that_depends_on_chunks_is_caught)
{
    write_steps_around("{type: csv, path: z.csv}");
    write_numberer("batchrun_set_integer(r, \"n\", (int64_t)r->index)");
    assert_exit_saying(VERIFY("j.yaml", "j"), 1, "j/culprit: the result differs with small chunks");
}

TEST(what_cannot_be_redirected_is_refused_unless_it_is_said_to_be_safe)
{
    const char *const *const steps =
        LIST("    - {name: s, tasklet: {type: command, shell: touch ran}}\n",
             "    - {name: s, tasklet: {type: files, remove: in.csv}}\n",
             "    - {name: s, tasklet: {type: sql, database: a.db, sql: \"VACUUM INTO 'b.db'\"}}\n",
             "    - {name: s, tasklet: {type: sql, database: a.db, sql: \"attach 'b.db' as b\"}}\n",
             "    - {name: s, " READ ", writer: {type: command, shell: touch ran}}\n",
             "    - {name: s, tasklet: t}\n",
             "    - {name: s, " READ ", writer: discard}\n    finally: {shell: touch ran}\n",
             "    - {name: s, job: k}\n  k: {steps: [{name: s, tasklet: t}]}\n");
    plugin_write("p", "static bool call(batchrun_context *x, bool *f) { return *f = x; }\n"
                      "static const batchrun_component c = {sizeof c, BATCHRUN_TASKLET, \"t\",\n"
                      "  .call = call};\nBATCHRUN_COMPONENTS(&c)");
    for (size_t i = 0; steps[i]; i++) {
        write_job("plugins: [p.so]\n", steps[i]);
        assert_exit_saying(VERIFY("j.yaml", "j"), 2, "cannot verify step", "safe_to_verify");
    }
    assert_exit(VERIFY("j.yaml", "j", "--force"), 0);
    write_job(
        "",
        "    - {name: a, tasklet: {type: command, shell: echo, output: o}, safe_to_verify: true}\n"
        "    - {name: b, tasklet: {type: files, move: [in.csv, o], to: done/},\n"
        "       safe_to_verify: true}\n");
    assert_exit(VERIFY("j.yaml", "j"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_word_sort_passes),
        SCRATCH_TEST(a_program_is_refused_only_if_it_is_switched_on),
        SCRATCH_TEST(existing_outputs_are_copied_and_later_steps_read_the_copies),
        SCRATCH_TEST(a_plugin_that_forgets_part_of_its_state_is_caught),
        SCRATCH_TEST(a_result_that_depends_on_chunks_is_caught),
        SCRATCH_TEST(what_cannot_be_redirected_is_refused_unless_it_is_said_to_be_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
