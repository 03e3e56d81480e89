/* The built libraries, as a program that links them sees them. */
#include "support/support.h"

#include <string.h>

static const char *names_in(const char *options, const char *file)
{
    return assert_exit(
               run_shell("echo; nm %s '%s' | awk 'NF > 1 { print $NF }' | cut -d @ -f 1 | sort",
                         options, build_path(file)),
               0)
        .out;
}

TEST(both_libraries_export_what_the_header_declares_and_nothing_else)
{
    const char *const declared =
        assert_exit(run_shell("echo; grep -oE '\\bbatchrun_[a-z_]+\\(' '%s' | tr -d '(' | sort",
                              project_path("include/batchrun/batchrun.h")),
                    0)
            .out;
    assert_contains(declared, "\nbatchrun_job_run\n");
    if (SANITIZED)
        test_skip("a sanitizer adds names of its own");
    assert_string_equal(names_in("-D --defined-only", "libbatchrun.so"), declared);
    assert_string_equal(names_in("-g --defined-only", "libbatchrun.a"), declared);
    assert_contains(run_shell("readelf -d '%s'", build_path("libbatchrun.so")).out,
                    "[libbatchrun.so.0]");
}

TEST(the_library_uses_nothing_that_prints_exits_or_handles_signals)
{
    const char *const used = names_in("-D --undefined-only", "libbatchrun.so");
    assert_contains(used, "\npthread_create\n");
    for (const char *const *name =
             LIST("stdout", "stderr", "printf", "__printf_chk", "vprintf", "dprintf", "puts",
                  "putchar", "perror", "err", "errx", "warn", "warnx", "error", "syslog", "exit",
                  "_exit", "_Exit", "quick_exit", "__assert_fail", "raise", "signal", "sigaction",
                  "__sysv_signal", "chdir", "umask", "setlocale", "fork");
         *name; name++)
        if (strstr(used, text_format("\n%s\n", *name)))
            FAIL("the library uses %s", *name);
}

TEST(the_header_is_c11_and_cpp)
{
    write_text("use.c", "#include <batchrun/batchrun.h>\n"
                        "int main(void) { batchrun_job_close(NULL); return 0; }\n");
    const char *const flags = text_format("-pedantic-errors -Wall -Wextra -Werror -I'%s' -c use.c",
                                          project_path("include"));
    assert_exit(run_shell("cc -std=c11 %s", flags), 0);
    if (run_shell("command -v c++").exit_code)
        test_skip("there is no C++ compiler");
    assert_contains(assert_exit(run_shell("c++ -std=c++11 -x c++ %s && nm use.o", flags), 0).out,
                    " batchrun_job_close\n");
}

/* It defines a name that the library has inside too. */
TEST(a_program_links_the_static_library_and_shares_its_state_with_the_command_line)
{
    assert_exit(run_shell("cp '%s'/embed.* .", project_path("examples/library")), 0);
    append_text("embed.c", "int error_set, arena_free;\n");
    assert_exit(run_shell("cc %s -Wall -Wextra -Werror -I'%s' -o embed embed.c '%s' %s",
                          BUILD_FLAGS, project_path("include"), build_path("libbatchrun.a"),
                          BUILD_LIBRARIES),
                0);
    write_text("in.txt", "fig\nbanana\n");
    assert_contains(assert_exit(run_shell("./embed input=in.txt"), 0).out, "pick wrote 1 of 2");
    assert_file_text("short.txt", "fig\n");
    assert_exit(run_shell("sed -i /processors/d embed.yaml"), 0);
    assert_contains(RUN("status", "embed.yaml", "shorten", "--json").out, "\"filtered\": 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(both_libraries_export_what_the_header_declares_and_nothing_else),
        SCRATCH_TEST(the_library_uses_nothing_that_prints_exits_or_handles_signals),
        SCRATCH_TEST(the_header_is_c11_and_cpp),
        SCRATCH_TEST(a_program_links_the_static_library_and_shares_its_state_with_the_command_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
