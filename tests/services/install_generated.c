/* The schema, the man pages, the completions and a manifest's script, each put to its use. */
#include "support/services.h"
#include "support/support.h"

/* Debian's modules are for Debian's Python, which need not be the first in PATH. */
static outcome validate(const char *files)
{
    if (run_shell("/usr/bin/python3 -c 'import jsonschema, yaml'").exit_code != 0)
        service_program("python3-jsonschema and python3-yaml");
    return run_shell("batchrun components --schema >schema.json && /usr/bin/python3 '%s' "
                     "schema.json %s",
                     project_path("tests/services/install_schema.py"), files);
}

TEST(the_schema_accepts_the_built_in_jobs_and_the_examples)
{
    assert_exit(run_shell("ln -s '%s' project", project_path(".")), 0);
    assert_exit(validate("project/jobs.yaml project/examples/*.yaml"), 0);
}

TEST(the_schema_accepts_the_short_forms)
{
    write_text("short.yaml", "x-anchors: [1]\n"
                             "jobs:\n"
                             "  a:\n"
                             "    schedule: '@daily'\n"
                             "    params: {n: {type: int, default: 1}, t: {default: x}}\n"
                             "    on_failure: {shell: 'true'}\n"
                             "    finally: [{type: command, run: ['true']}]\n"
                             "    on_success: {tasklet: {type: command, run: 'true'}}\n"
                             "    steps:\n"
                             "      - name: s\n"
                             "        threads: ${n}\n"
                             "        reader: {type: lines, path: in}\n"
                             "        processors: words\n"
                             "        writer: discard\n"
                             "        on: {FAILED: end}\n");
    assert_exit(RUN("check", "short.yaml"), 0);
    assert_exit(validate("short.yaml"), 0);
}

TEST(the_schema_finds_each_mistake_of_a_wrong_file)
{
    write_text("wrong.yaml", "stat: x\n"
                             "jobs:\n"
                             "  a:\n"
                             "    params: {n: {type: integer}}\n"
                             "    steps:\n"
                             "      - name: s\n"
                             "        threads: many\n"
                             "        reader: {type: csv, pth: in}\n"
                             "        writer: {type: cvs}\n"
                             "      - parallel: [{name: t, skip: {limit: -1}}]\n");
    assert_exit_saying(validate("wrong.yaml"), 1, "'stat'", "params/n/type", "steps/0/threads",
                       "'pth'", "'path' is a required", "'cvs'", "'name' is a required",
                       "parallel/0/skip/limit");
}

static const char *formatted(const char *arguments)
{
    const outcome shown = assert_exit(run_shell("batchrun %s | '%s' -k -man -ww -Tascii -P-cbou",
                                                arguments, service_program("groff")),
                                      0);
    assert_string_equal(shown.err, "");
    return shown.out;
}

TEST(the_man_pages_format_without_warnings)
{
    const char *const page = formatted("manual");
    assert_contains(page, "check FILE");
    assert_contains(page, "--threads N");
    assert_contains(page, "3 already running");
    assert_contains(formatted("components --man"), "csv reader");
}

/* What bash is offered for the last of the words. */
static const char *completed(int position, const char *previous, const char *typed)
{
    return assert_exit(run_shell(". <(batchrun completion bash); COMP_CWORD=%d; "
                                 "_batchrun batchrun '%s' '%s'; echo \"${COMPREPLY[*]}\"",
                                 position, typed, previous),
                       0)
        .out;
}

TEST(bash_completes_commands_files_options_and_types)
{
    write_text("his jobs.yaml", "");
    assert_string_equal(completed(1, "batchrun", "his"), "history his jobs.yaml\n");
    assert_string_equal(completed(3, "job", "--fre"), "--fresh\n");
    assert_string_equal(completed(2, "components", "cs"), "csv\n");
    assert_string_equal(completed(2, "--state", "--"), "\n");
    assert_exit_saying(RUN("completion", "fish"), 2, "bash or zsh");
}

TEST(zsh_completes_commands_and_options)
{
    write_text("type.zsh", "zmodload zsh/zpty\n"
                           "zpty shell zsh -f -i\n"
                           "zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; "
                           "batchrun() { echo $* >typed }; echo RE\"\"ADY'\n"
                           "zpty -r shell seen '*READY*'\n"
                           "zpty -w shell $'batchrun compon\\tcs\\t--mark\\t; echo FINI\"\"SHED'\n"
                           "zpty -r shell seen '*FINISHED*'\n");
    run_shell("batchrun completion zsh >_batchrun && '%s' -f type.zsh", service_program("zsh"));
    assert_file_text("typed", "components csv --markdown\n");
}

/* Only the script: there is no Kubernetes here. */
TEST(the_script_of_the_indexed_job_runs_a_job_with_a_worker)
{
    write_text("jobs.yaml", "state: ${env.STATE}\n"
                            "jobs:\n"
                            "  load:\n"
                            "    steps:\n"
                            "      - name: copy\n"
                            "        partition: {count: 2, launch: none}\n"
                            "        reader: {type: lines, path: in}\n"
                            "        writer: {type: lines, path: out}\n");
    assert_exit(validate("jobs.yaml"), 0);
    const char *const script =
        assert_exit(run_shell("seq 9999 >in; /usr/bin/python3 -c 'import sys, yaml; "
                              "pod = yaml.safe_load(sys.stdin)[\"spec\"][\"template\"][\"spec\"]; "
                              "print(pod[\"containers\"][0][\"command\"][2])' <'%s'",
                              project_path("examples/deploy/kubernetes-workers.yml")),
                    0)
            .out;
    process *pods[2];
    for (size_t i = 0; i < COUNT_OF(pods); i++)
        pods[i] = process_start(
            (launch){.environment = LIST("JOBS=jobs.yaml", "JOB=load", "STATE=state.db",
                                         text_format("JOB_COMPLETION_INDEX=%zu", i))},
            LIST("sh", "-c", script));
    assert_exit(process_wait(pods[0]), 0);
    assert_same_files("out", "in");
    assert_int_equal(process_kill(pods[1], SIGTERM).signal, SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_schema_accepts_the_built_in_jobs_and_the_examples),
        SCRATCH_TEST(the_schema_accepts_the_short_forms),
        SCRATCH_TEST(the_schema_finds_each_mistake_of_a_wrong_file),
        SCRATCH_TEST(the_man_pages_format_without_warnings),
        SCRATCH_TEST(bash_completes_commands_files_options_and_types),
        SCRATCH_TEST(zsh_completes_commands_and_options),
        SCRATCH_TEST(the_script_of_the_indexed_job_runs_a_job_with_a_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
