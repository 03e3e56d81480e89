/* Which wildcards in a path count, and which are text. */
#include "support/support.h"

#define REMOVE(path) "{name: s, tasklet: {type: files, remove: '" path "'}}"
#define READ(path)                                                                                 \
    "{name: s, reader: {type: lines, path: '" path "'}, writer: {type: lines, path: out}}"
#define INNER "inner: {params: {p: {type: path}}, steps: [" REMOVE("${p}") "]}"

/* Each job would remove k/a.txt if `v` were a pattern. */
static const char *const removals[] = {
    "j: {params: {v: {}}, steps: [" REMOVE("k/${v}.txt") "]}",
    "j: {params: {v: {}}, steps: [" REMOVE("k/${v}.t?t") "]}",
    "j: {params: {v: {type: choice, choices: ['*', '[a]', '\\a']}}, steps: [" REMOVE(
        "k/${v}.t*") "]}",
    "j: {params: {v: {}}, steps: [" REMOVE("k/${env.V}.t*") "]}",
    "j: {params: {v: {type: path}}, steps: [" REMOVE("k/${v:name}.t*") "]}",
    "j: {params: {v: {}, p: {type: path, default: 'k/${v}.t*'}}, steps: [" REMOVE("${p}") "]}",
    "j: {params: {v: {}}, steps: [{name: n, job: inner, params: {p: 'k/${v}.t*'}}]}, " INNER,
    "j: {params: {v: {}}, steps: [{name: a, tasklet: {type: sql, database: d.db, "
    "sql: 'SELECT :v AS v'}}, " REMOVE("k/${steps.a.v}.t*") "]}",
};

TEST(text_removes_only_the_file_of_that_name)
{
    write_text("k/a.txt", "");
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        write_text("job.yaml", text_format("jobs: {%s}", removals[i]));
        for (const char *const *v = LIST("*", "[a]", "\\a"); *v; v++) {
            const launch how = {.environment = LIST(text_format("V=%s", *v))};
            const char *const own = text_format("k/%s.txt", *v);
            write_text(own, "");
            for (int run = 0; run < 2; run++)
                assert_exit(RUN_WITH(how, "job.yaml", "j", text_format("v=%s", *v)), 0);
            if (file_exists(own) || !file_exists("k/a.txt"))
                FAIL("v=%s removed the wrong files in %s", *v, removals[i]);
        }
    }
}

TEST(a_reader_takes_a_pattern_from_a_path_but_not_from_text)
{
    write_text("in/a.csv", "a\n");
    write_text("in/b.csv", "b\n");
    write_text("job.yaml",
               "jobs:\n"
               "  text: {params: {v: {}}, steps: [" READ(
                   "in/${v}.csv") "]}\n"
                                  "  path: {params: {v: {type: path}}, steps: [" READ(
                                      "${v}.csv") "]}\n"
                                                  "  outer: {params: {v: {type: path}},\n"
                                                  "          steps: [{name: n, job: path, params: "
                                                  "{v: '${v}'}}]}\n");
    assert_exit_saying(RUN("job.yaml", "text", "v=*"), 1, "cannot read", "in/*.csv");
    for (const char *const *job = LIST("path", "outer"); *job; job++) {
        remove_tree("out");
        assert_exit(RUN("job.yaml", *job, "v=in/*"), 0);
        assert_file_text("out", "a\nb\n");
    }
}

TEST(a_dropped_file_stands_only_for_itself_even_once_it_is_gone)
{
    write_text("in/[1]*.csv", "dropped");
    write_text("in/1.csv.keep.csv~", "");
    write_text("marks/1.ok", "");
    write_text("job.yaml",
               "jobs: {j: {params: {f: {type: path}}, each: {param: f, path: in, settle: 0},\n"
               "  steps: [{name: a, tasklet: {type: files, move: '${f}', to: done/}},\n"
               "    {name: b, tasklet: {type: files, remove: ['${f}*', 'marks/${f:stem}.ok']}}]}}");
    assert_exit(RUN("job.yaml", "j"), 0);
    assert_only_files(LIST("job.yaml", "done/[1]*.csv", "in/1.csv.keep.csv~", "marks/1.ok"));
}

TEST(folders_around_the_job_are_text)
{
    write_text("a1/in/x", "other\n");
    write_text("a[1]/in/x", "own\n");
    write_text("a[1]/in/y\\*", "too\n");
    write_text("a[1]/job.yaml",
               "jobs:\n"
               "  read: {steps: [{name: s, partition: {by: files, count: 2},\n"
               "    reader: {type: lines, path: in/*}, writer: {type: lines, path: out}}]}\n"
               "  move: {steps: [{name: s, tasklet: {type: files, move: out, to: new}}]}\n"
               "  drop: {params: {v: {}, f: {type: path}},\n"
               "    each: {param: f, path: '${v}', settle: 0}, steps: [" REMOVE("${f}") "]}\n");
    assert_exit(RUN("a[1]/job.yaml", "read"), 0);
    assert_exit(RUN("a[1]/job.yaml", "move"), 0);
    assert_file_text("a[1]/new", "own\ntoo\n");
    assert_exit_saying(RUN("a[1]/job.yaml", "drop", "v=i*"), 1, "drop folder");
    assert_exit(RUN("a[1]/job.yaml", "drop", "v=in"), 0);
    assert_int_equal(list_length(list_files("a[1]/in")), 0);
    assert_true(file_exists("a1/in/x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(text_removes_only_the_file_of_that_name),
        SCRATCH_TEST(a_reader_takes_a_pattern_from_a_path_but_not_from_text),
        SCRATCH_TEST(a_dropped_file_stands_only_for_itself_even_once_it_is_gone),
        SCRATCH_TEST(folders_around_the_job_are_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
