/* The examples, the starter and the frozen headers. */
#include "support/plugin.h"
#include "support/support.h"

static const struct {
    const char *job, *output, *text;
} examples[] = {
    {"sequence", "out/sequence.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n"},
    {"cards", "out/cards.csv",
     "id,card,cents,visa\n1,1111,1250,true\n3,4444,990,false\n5,0005,75,false\n"},
    {"total", "out/total.txt", "5 records, sum 6615\n"},
    {"primes", "out/primes.txt", "2\n3\n5\n7\n11\n"},
    {"squares", "out/squares.txt",
     "0000000000000000001\n0000000000000000004\n0000000000000000009\n0000000000000000016\n"},
    {"gcd", "out/gcd.txt", "50\n100\n10\n100\n25\n"},
};

/* Kills it later and later, until a kill has left a checkpoint. */
static void kill_midway_and_resume(const char *job, const char *output)
{
    for (unsigned at = 1; !report_records_read("jobs.yaml", job); at += 2) {
        const fault at_sync = {FAULT_KILL, .at = at, .call = "sync"};
        assert_int_equal(RUN_WITH(fault_launch(at_sync), "jobs.yaml", job).signal, SIGKILL);
    }
    const int64_t before = report_records_read("jobs.yaml", job);
    assert_false(file_exists(output));
    const outcome resumed = assert_exit(RUN("jobs.yaml", job), 0);
    assert_int_equal(text_count(resumed.err, "redone"), 0);
    assert_true(report_records_read("jobs.yaml", job) > before);
}

TEST(each_example_resumes_after_kills_and_passes_verify)
{
    plugin_build_examples();
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        const outcome verified = assert_exit(RUN("verify", "jobs.yaml", examples[i].job), 0);
        assert_contains(verified.out, "the same result");
        assert_int_equal(text_count(verified.out, " 0 kills"), 0);
        assert_false(file_exists("out"));
        kill_midway_and_resume(examples[i].job, examples[i].output);
        assert_file_text(examples[i].output, examples[i].text);
        remove_tree("out");
        remove_tree(".batchrun");
    }
    const char *const listed = assert_exit(RUN("components", "jobs.yaml"), 0).out;
    assert_contains(listed, "Writes the primes below a limit");
    assert_contains(listed, "squares://");
    assert_contains(listed, "The greatest common divisor");
    assert_contains(RUN("components", "jobs.yaml", "primes").out, "below: int, default 100");
    assert_exit_saying(RUN("components", "primes"), 2, "no component has the type");
}

TEST(the_tasklet_has_at_most_forty_lines)
{
    assert_in_range(text_count(read_text(project_path("examples/plugins/primes.c")), "\n"), 1, 40);
}

TEST(the_starter_passes_its_own_test_and_is_never_overwritten)
{
    /* The Makefile names the program that wrote it, unless make would misread that path. */
    assert_exit(run_shell("cp '%s' . && ./batchrun init --plugin my-mask", build_path("batchrun")),
                0);
    assert_same_files("my-mask/batchrun/plugin.h", project_path("include/batchrun/plugin.h"));
    assert_exit(run_shell("PATH=/usr/bin:/bin CFLAGS='-Wall -Wextra -Werror' "
                          "make -C my-mask test"),
                0);
    assert_contains(read_text("my-mask/out/masked.csv"), "2,****4444\n");
    assert_exit_saying(RUN("init", "--plugin", "my-mask"), 2, "never overwrites");
    assert_exit_saying(RUN("init", "--plugin", "../up"), 2, "cannot be the name");
    assert_exit_saying(RUN("init", "--plugin", "map"), 2, "already a processor");
    assert_false(file_exists("map"));
}

TEST(the_headers_compile_as_strict_c_and_c_plus_plus)
{
    static const char flags[] = "-Wall -Wextra -pedantic -Werror -shared -fPIC -fvisibility=hidden";
    write_text("p.c",
               "#include <batchrun/simple.h>\n"
               "typedef struct { int n; } kept;\n"
               "static void one(batchrun_record *r) { batchrun_set_text(r, \"line\", \"x\", 1); }\n"
               "BATCHRUN_PROCESS(process, one)\n"
               "BATCHRUN_CHECKPOINT(restore, save, kept, n)\n"
               "static batchrun_component it;\n"
               "__attribute__((constructor)) static void fill(void) {\n"
               "  it.size = sizeof it; it.kind = BATCHRUN_PROCESSOR; it.type = \"x\";\n"
               "  it.state_size = sizeof(kept);\n"
               "  it.open = restore; it.save = save; it.process = process; }\n"
               "BATCHRUN_COMPONENTS(&it)\n");
    write_text("in.txt", "a\n");
    write_text("j.yaml",
               "plugins: p.so\njobs: {j: {steps: [{name: s, processors: [x],\n"
               "  reader: {type: lines, path: in.txt}, writer: {type: lines, path: '-'}}]}}");
    const char *const *const compilers = LIST("cc -std=c11", "c++ -std=c++11 -x c++");
    for (size_t i = 0; compilers[i]; i++) {
        if (i && run_shell("command -v c++").exit_code)
            test_skip("there is no C++ compiler");
        assert_exit(
            run_shell("%s %s -I'%s' -o p.so p.c", compilers[i], flags, project_path("include")), 0);
        assert_string_equal(assert_exit(RUN("j.yaml", "j"), 0).out, "x\n");
    }
}

TEST(plugins_built_with_the_first_headers_still_run)
{
    assert_exit(run_shell("cp -r '%s'/* . && for c in *.c; do "
                          "cc -I. -shared -fPIC -o \"${c%%.c}.so\" \"$c\" || exit; done",
                          project_path("tests/frozen/1")),
                0);
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        assert_exit(RUN("jobs.yaml", examples[i].job), 0);
        assert_file_text(examples[i].output, examples[i].text);
    }
}

/* A member that is put in the middle of a struct, or an enum's value, would break old plugins
 * whether or not an example uses it. */
TEST(the_header_keeps_all_declarations_of_the_first_in_their_order)
{
    static const char layouts[] =
        "cc -E -P '%s' | sed -n '/struct batchrun_slice/,$p' | tr -d ' \\n' | sed 's/[;,]/\\n/g' | "
        "sed 's/}/\\n}/g' | grep . >%s";
    assert_exit(run_shell(layouts, project_path("tests/frozen/1/batchrun/plugin.h"), "old"), 0);
    assert_exit(run_shell(layouts, project_path("include/batchrun/plugin.h"), "new"), 0);
    /* Nothing is removed, and what is added ends a struct or enum, or follows one. */
    const char *const faults =
        run_shell("diff --minimal --unchanged-line-format='=%%L' --old-line-format='-%%L' "
                  "--new-line-format='+%%L' old new | awk '/^-/ {print} "
                  "/^=/ {if (added && !/^=}/ && !closed) print \"before \" $0; added = 0; "
                  "closed = /^=}/} /^[+]/ {added = 1}'")
            .out;
    assert_true(text_count(read_text("old"), "\n") > 300);
    assert_string_equal(faults, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_example_resumes_after_kills_and_passes_verify),
        SCRATCH_TEST(the_tasklet_has_at_most_forty_lines),
        SCRATCH_TEST(the_starter_passes_its_own_test_and_is_never_overwritten),
        SCRATCH_TEST(the_headers_compile_as_strict_c_and_c_plus_plus),
        SCRATCH_TEST(plugins_built_with_the_first_headers_still_run),
        SCRATCH_TEST(the_header_keeps_all_declarations_of_the_first_in_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
