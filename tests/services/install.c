/* batchrun as a user gets it: from the tarball, from the Debian package and from a clone. */
#include "base/clock.h"
#include "support/services.h"
#include "support/support.h"

#include <unistd.h>

/* The code is the subject of other tests, so it is compiled in the quickest way. */
#define MAKE "make CFLAGS=-O0 "

static void build(const char *line)
{
    process *const running = process_start((launch){0}, LIST("bash", "-ec", line));
    assert_true(process_ends_within(running, 600 * SECOND));
    assert_exit(process_wait(running), 0);
}

/* In the folder user/work, with the home user/home and the installation in $prefix. */
static const char *as_user(const char *prefix, const char *line)
{
    const char *const *const nobody =
        LIST("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups");
    const char *const *const shell =
        LIST("env", "-i", text_format("HOME=%s", scratch_path("user/home")),
             text_format("prefix=%s", scratch_path(prefix)),
             text_format("PATH=%s/bin:/usr/bin:/bin", scratch_path(prefix)), "bash", "-ec", line);
    const launch how = {.folder = "user/work"};
    return assert_exit(
               process_wait(process_start(how, list_join(geteuid() == 0 ? nobody : NULL, shell))),
               0)
        .out;
}

static void assert_jobs_run(const char *prefix)
{
    assert_exit(run_shell("rm -rf user && mkdir -m 777 user user/home user/work && chmod 755 . && "
                          "chmod -R a-w '%s'",
                          prefix),
                0);
    as_user(prefix, "for job in wordsort ranges coalesce; do "
                    "batchrun \"$prefix/share/batchrun/jobs.yaml\" $job; done");
    assert_int_equal(text_count(read_text("user/work/out/words.txt"), "\n"), 127);
    assert_same_files("user/work/out/records.txt", project_path("jobs/ranges/sample.txt"));
    assert_contains(read_text("user/work/out/handled.jsonl"), "\"key\"");
    assert_true(file_exists("user/home/.local/state/batchrun/state.db"));
    assert_string_equal(as_user(prefix, "ls -A"), "out\n");

    as_user(prefix, "XDG_STATE_HOME=$HOME/states batchrun \"$prefix/share/batchrun/jobs.yaml\" "
                    "wordsort");
    assert_true(file_exists("user/home/states/batchrun/state.db"));
}

/* `search` sets pkg-config's variables. */
static void assert_a_program_builds(const char *prefix, const char *search)
{
    write_text("user/work/embed.c",
               "#include <batchrun/batchrun.h>\n"
               "int main(int count, char **words) {\n"
               "    const char *parameters[] = {words[2], NULL};\n"
               "    batchrun_job_settings settings = {.size = sizeof settings, .file = words[1],\n"
               "        .job = \"wordsort\", .parameters = parameters};\n"
               "    batchrun_job *job = batchrun_job_open(&settings, NULL);\n"
               "    return !job || batchrun_job_run(job, NULL);\n"
               "}\n");
    as_user(prefix,
            text_format("export %s\n"
                        "cc embed.c -o shared $(pkg-config --cflags --libs batchrun)\n"
                        "cc embed.c -o static $(pkg-config --cflags --libs --static batchrun |\n"
                        "    sed s/-lbatchrun/-l:libbatchrun.a/)\n"
                        "./static $prefix/share/batchrun/jobs.yaml output=static.txt\n"
                        "LD_LIBRARY_PATH=${PKG_CONFIG_PATH%%/*} \\\n"
                        "    ./shared $prefix/share/batchrun/jobs.yaml output=shared.txt\n",
                        search));
    assert_same_files("user/work/static.txt", "user/work/out/words.txt");
    assert_same_files("user/work/shared.txt", "user/work/out/words.txt");
}

static void assert_installation_works(const char *prefix)
{
    assert_jobs_run(prefix);
    assert_a_program_builds(prefix, "PKG_CONFIG_PATH=$prefix/lib/pkgconfig");
}

static void assert_uninstall_leaves_only_other_files(void)
{
    write_text("staged root/opt/b r/share/batchrun/mine.yaml", "");
    build("cd batchrun-*/; " MAKE "install DESTDIR=\"$PWD/../staged root\" PREFIX='/opt/b r'");
    assert_contains(read_text("staged root/opt/b r/lib/pkgconfig/batchrun.pc"),
                    "prefix=/opt/b\\ r\n");
    for (const char *const *name =
             LIST("man/man1/batchrun.1", "man/man7/batchrun-components.7",
                  "bash-completion/completions/batchrun", "zsh/site-functions/_batchrun",
                  "batchrun/jobs.schema.json", "doc/batchrun/docs/install.md");
         *name; name++)
        assert_true(size_of_file(text_format("staged root/opt/b r/share/%s", *name)) > 0);
    build("cd batchrun-*/; rm -r build; " MAKE
          "uninstall DESTDIR=\"$PWD/../staged root\" PREFIX='/opt/b r'");
    assert_string_equal(run_shell("find 'staged root' ! -type d -printf '%%f\\n'").out,
                        "mine.yaml\n");
}

static void assert_package_works(void)
{
    const char *const depends = assert_exit(run_shell("dpkg-deb -f *.deb Depends"), 0).out;
    const char *const recommends = assert_exit(run_shell("dpkg-deb -f *.deb Recommends"), 0).out;
    assert_contains(depends, "libsqlite3-0");
    for (const char *const *name = LIST("libcurl", "libpq", "libmicrohttpd"); *name; name++) {
        assert_contains(recommends, *name);
        assert_int_equal(text_count(depends, *name), 0);
    }
    assert_exit(run_shell("dpkg-deb --extract *.deb root"), 0);
    assert_jobs_run("root/usr");
    assert_a_program_builds("root/usr", "PKG_CONFIG_SYSROOT_DIR=${prefix%/usr} "
                                        "PKG_CONFIG_PATH=$(echo $prefix/lib/*/pkgconfig)");
}

TEST(the_tarball_and_its_package_work_without_the_source)
{
    service_program("dpkg-shlibdeps");
    build(text_format(MAKE "-C '%s' dist BUILD=\"$PWD\"; tar -xf batchrun-*.tar.gz",
                      project_path(".")));
    build("cd batchrun-*/; umask 077; " MAKE "install deb PREFIX=\"${PWD%/*}/prefix\"; "
          "mv build/*.deb ..");
    assert_uninstall_leaves_only_other_files();
    assert_exit(run_shell("rm -r batchrun-*"), 0);
    assert_installation_works("prefix");
    assert_package_works();
}

TEST(a_clone_works_without_the_source)
{
    service_program("git");
    if (!file_exists(project_path(".git")))
        test_skip("this is not a git checkout");
    /* The checkout may belong to another user. */
    write_text(".gitconfig", "[safe]\ndirectory = *\n");
    build(text_format("git clone --quiet --depth=1 'file://%s' clone; " MAKE
                      "-C clone install PREFIX=\"$PWD/prefix\"; rm -rf clone",
                      project_path(".")));
    assert_installation_works("prefix");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_tarball_and_its_package_work_without_the_source),
        SCRATCH_TEST(a_clone_works_without_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
