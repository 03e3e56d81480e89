/* Plugins that are malformed, old, changed or crashing. */
#include "support/plugin.h"
#include "support/sqlite_file.h"
#include "support/support.h"

#define TASKLET_JOB "plugins: [p.so]\njobs: {j: {steps: [{name: s, tasklet: {type: t}}]}}\n"

TEST(a_file_that_is_no_plugin_is_refused_with_the_cause)
{
    write_text("j.yaml", TASKLET_JOB);
    assert_exit_saying(RUN("j.yaml", "j"), 2, "j.yaml:1:11", "p.so: No such file");
    write_text("p.so", text_repeat("not a library\n", 10));
    assert_exit_saying(RUN("j.yaml", "j"), 2, "p.so: invalid ELF header");
    plugin_write("p", "int other;");
    assert_exit_saying(RUN("j.yaml", "j"), 2, "does not export batchrun_plugin_entry");
    assert_exit(run_shell("truncate -s 3000 p.so"), 0);
    assert_exit_saying(RUN("j.yaml", "j"), 2, "cut short");
    plugin_write("p", "void absent(void); void f(void) { absent(); }");
    assert_exit_saying(RUN("j.yaml", "j"), 2, "undefined symbol: absent");
    assert_false(file_exists(".batchrun"));
}

/* One sound plugin of every part, which each case spoils with a statement. */
static const char sound_plugin[] =
    "static bool call(batchrun_context *x, bool *f) { (void)x; return *f = true; }\n"
    "static void compute(batchrun_call *x) { (void)x; }\n"
    "static bool look(batchrun_connection *x, batchrun_object *y) { return x && y; }\n"
    "static batchrun_option o[3] = {{\"a\", BATCHRUN_INT, 0, .help = 0}, {\"b\", BATCHRUN_INT, 8, "
    ".help = 0}};\n"
    "static batchrun_component c = {sizeof c, BATCHRUN_TASKLET, \"t\", .options = o,\n"
    "    .state_size = 16, .call = call};\n"
    "static batchrun_function f = {sizeof f, \"mine\", .call = compute};\n"
    "static batchrun_source s = {sizeof s, \"mine\", .open = look, .read = (void *)look};\n"
    "static const batchrun_component *cs[3] = {&c};\n"
    "static const batchrun_source *ss[] = {&s, 0};\n"
    "static const batchrun_function *fs[] = {&f, 0};\n"
    "static size_t z[99] = {BATCHRUN_STAMPED(BATCHRUN_STAMP_SIZE_)};\n"
    "static batchrun_plugin p = {sizeof p, BATCHRUN_ABI, z, BATCHRUN_STAMP_COUNT, cs, ss, fs};\n"
    "const batchrun_plugin *batchrun_plugin_entry(void) { switch (atoi(getenv(\"CASE\"))) {\n";

static const struct {
    const char *spoil, *message;
} malformed[] = {
    {"return 0", "returned NULL"},
    {"p.abi++", "newer ABI 2"},
    {"p.size += 8", "newer ABI"},
    {"p.size = 8", "has the size 8"},
    {"p.size_count++", "newer ABI"},
    {"p.sizes = 0", "no `sizes`"},
    {"z[BATCHRUN_STAMP_host] += 8", "newer ABI"},
    {"z[BATCHRUN_STAMP_option] = 3", "options have the size 3"},
    {"cs[0] = 0; ss[0] = 0; fs[0] = 0", "has no components"},
    {"c.size = 0", "has the size 0"},
    {"c.size += 8", "newer ABI"},
    {"c.size = offsetof(batchrun_component, call)", "needs call"},
    {"c.type = 0", "needs a kind, and a type"},
    {"c.kind = 9", "needs a kind, and a type"},
    {"c.type = \"sql\"", "duplicate type: there is already a tasklet \"sql\""},
    {"cs[1] = &c", "duplicate type"},
    {"c.kind = BATCHRUN_READER", "needs parse"},
    {"c.kind = BATCHRUN_WRITER", "needs process"},
    {"c.flags = 1U << 30", "flags"},
    {"c.flags = BATCHRUN_UNORDERED", "flags"},
    {"c.commit = (void *)call", "only together"},
    {"c.save = (void *)call", "no open"},
    {"c.state_size = 15", "option \"b\" lies outside the state"},
    {"o[1].offset = SIZE_MAX - 3", "lies outside the state"},
    {"o[0].offset = 4", "does not suit its type"},
    {"o[0].type = BATCHRUN_TEXTS", "overlaps"},
    {"o[1].name = \"a\"", "is there twice"},
    {"o[1].name = \"type\"", "a name that the host uses"},
    {"o[0].type = 77", "unknown type"},
    {"o[0].type = BATCHRUN_CHOICE", "choice without choices"},
    {"o[0].type = BATCHRUN_GROUP", "group without members"},
    {"o[0].type = BATCHRUN_GROUP; o[0].members = o", "nested too deeply"},
    {"o[0].fallback = \"many\"", "\"many\""},
    {"s.read = 0", "needs open, read"},
    {"s.scheme = \"http\"", "duplicate scheme"},
    {"s.put = (void *)look", "or none"},
    {"f.call = 0", "needs call"},
    {"f.name = \"UPPER\"", "duplicate function"},
};

TEST(a_malformed_descriptor_is_refused_with_the_cause)
{
    const char *code = sound_plugin;
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        code = text_format("%scase %zu: %s; break;\n", code, i, malformed[i].spoil);
    plugin_write("p", text_format("%s} return &p; }", code));
    write_text("j.yaml", TASKLET_JOB);
    assert_exit(RUN_WITH((launch){.environment = LIST("CASE=-1")}, "j.yaml", "j"), 0);
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        const launch how = {.environment = LIST(text_format("CASE=%zu", i))};
        assert_exit_saying(RUN_WITH(how, "j.yaml", "j"), 2, malformed[i].message);
    }
}

TEST(a_reader_of_bytes_must_ask_for_them)
{
    plugin_write("p", "static bool yes(batchrun_context *x) { return x; }\n"
                      "static const batchrun_component c = {sizeof c, BATCHRUN_READER, \"r\",\n"
                      "  .check = yes, .frame = (void *)yes, .parse = (void *)yes};\n"
                      "BATCHRUN_COMPONENTS(&c)");
    write_text("j.yaml",
               "plugins: [p.so]\njobs: {j: {steps: [{name: s, reader: r, writer: discard}]}}");
    assert_exit_saying(RUN("j.yaml", "j"), 2, "does not call read_input");
}

/* Each of its short structs is followed by rubbish. */
TEST(what_an_older_header_lacked_is_taken_as_zeros)
{
    plugin_write(
        "p",
        "typedef struct { const char *name; batchrun_type type; size_t offset;\n"
        "                 const char *help, *fallback; } short_option;\n"
        "static const short_option o[] = {{\"path\", BATCHRUN_PATHS, 0, \"\", \"in.txt\"},\n"
        "    {\"n\", BATCHRUN_INT, 16, \"\", \"7\"}, {0}};\n"
        "typedef struct { batchrun_list paths; int64_t n; } own;\n"
        "static bool check(batchrun_context *x) {\n"
        "  batchrun_input in; memset(&in, 0x55, sizeof in); in.paths = ((own *)x->state)->paths;\n"
        "  x->host->add_field(x, \"n\", BATCHRUN_COLUMN_INT);\n"
        "  return x->host->read_input(x, &in); }\n"
        "static size_t frame(batchrun_context *x, batchrun_slice t, size_t *l) {\n"
        "  (void)x, (void)l; return t.size; }\n"
        "static void one(batchrun_record *r) {\n"
        "  batchrun_set_integer(r, \"n\", ((own *)r->context->state)->n); }\n"
        "static bool parse(batchrun_context *x, const batchrun_chunk *k) {\n"
        "  return batchrun_produce(x, k->text.size, one); }\n"
        "static const batchrun_component c = {offsetof(batchrun_component, acknowledge),\n"
        "  BATCHRUN_READER, \"r\", .options = (const void *)o, .state_size = sizeof(own),\n"
        "  .check = check, .frame = frame, .parse = parse, .call = (void *)1}, *cs[] = {&c, 0};\n"
        "static size_t z[] = {BATCHRUN_STAMPED(BATCHRUN_STAMP_SIZE_)};\n"
        "static const batchrun_plugin p = {offsetof(batchrun_plugin, sources), 1, z,\n"
        "  BATCHRUN_STAMP_COUNT - 1, cs, (void *)1, (void *)1};\n"
        "const batchrun_plugin *batchrun_plugin_entry(void) {\n"
        "  z[BATCHRUN_STAMP_option] = sizeof(short_option);\n"
        "  z[BATCHRUN_STAMP_input] = offsetof(batchrun_input, encoding); return &p; }");
    write_text("in.txt", "abc");
    write_text("j.yaml", "plugins: [p.so]\njobs: {j: {steps: [{name: s, reader: r,\n"
                         "  writer: {type: lines, path: '-'}}]}}");
    assert_string_equal(assert_exit(RUN("j.yaml", "j"), 0).out, "7\n7\n7\n");
}

/* It crashes from the line "5" on: in a worker other than the first, if there is one. */
static const char crashing_processor[] =
    "#include <signal.h>\n#include <unistd.h>\n"
    "static volatile int zero; static void (*volatile nothing)(void);\n"
    "static int deep(int n) { volatile char a[256]; a[0] = 1; return zero ? 0 : deep(n + 1) + "
    "a[0]; }\n"
    "static void one(batchrun_record *r) {\n"
    "  const char *how = getenv(\"HOW\");\n"
    "  if (!how || batchrun_get_integer(r, \"line\") < 5) return;\n"
    "  if (r->context->workers > 1 && !r->context->worker_index) sleep(30);\n"
    "  if (*how == 's') *(volatile int *)(intptr_t)zero = 1;\n"
    "  if (*how == 'l') zero = (int)strlen((char *)(intptr_t)zero);\n"
    "  if (*how == 'a') abort();\n"
    "  if (*how == 'o') zero = deep(0);\n"
    "  if (*how == 'n') nothing();\n"
    "  raise(atoi(how)); }\n"
    "BATCHRUN_PROCESS(process, one)\n"
    "static const batchrun_component c = {sizeof c, BATCHRUN_PROCESSOR, \"x\",\n"
    "  .flags = BATCHRUN_THREAD_SAFE, .process = process};\n"
    "BATCHRUN_COMPONENTS(&c)";

TEST(a_plugin_that_crashes_is_named_and_the_job_resumes)
{
    const struct {
        const char *how, *threads, *name;
        int signal;
    } crashes[] = {
        {"segv", "1", "SIGSEGV", SIGSEGV},
        {"libc", "1", "SIGSEGV", SIGSEGV},
        {"abort", "2", "SIGABRT", SIGABRT},
        {"overflow", "1", "SIGSEGV", SIGSEGV},
        {"overflow", "2", "SIGSEGV", SIGSEGV},
        {text_format("%d", SIGBUS), "1", "SIGBUS", SIGBUS},
        {text_format("%d", SIGFPE), "1", "SIGFPE", SIGFPE},
        {text_format("%d", SIGILL), "1", "SIGILL", SIGILL},
        {"null", "1", "SIGSEGV", SIGSEGV},
    };
    if (SANITIZED)
        test_skip("a sanitizer takes part in the handling of crashes");
    plugin_write("bad", crashing_processor);
    copy_file(project_path("examples/plugins/gcd.c"), "good.c");
    plugin_build("good");
    write_text("in.txt", "1\n2\n3\n4\n5\n6\n7\n8\n");
    write_text("j.yaml", "plugins: [good.so, bad.so]\njobs: {j: {steps: [{name: s, chunk: 1,\n"
                         "  checkpoint: chunk, reader: {type: lines, path: in.txt},\n"
                         "  processors: [x], writer: {type: lines, path: out.txt}}]}}");
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        const launch how = {.environment = LIST(text_format("HOW=%s", crashes[i].how))};
        const outcome ended = RUN_WITH(how, "j.yaml", "j", "--threads", crashes[i].threads);
        assert_int_equal(ended.signal, crashes[i].signal);
        assert_contains(ended.err, crashes[i].name);
        assert_contains(ended.err, "/bad.so");
        if (*crashes[i].how != 'n')
            assert_int_equal(text_count(ended.err, "good.so"), 0);
        assert_counters("j.yaml", "j", "FAILED read=4");
    }
    assert_exit(RUN("j.yaml", "j"), 0);
    assert_same_files("out.txt", "in.txt");
    assert_int_equal(report_number(report_status("j.yaml", "j"), "instance"), 1);
}

/* It counts to 3 aloud, and fails on the way if told to. */
static void write_counter(unsigned version, const char *type)
{
    plugin_write(
        "p", text_format("typedef struct { %s n; } own;\n"
                         "BATCHRUN_CHECKPOINT(restore, save, own, n)\n"
                         "static bool call(batchrun_context *x, bool *finished) {\n"
                         "  own *it = x->state; if (it->n == 2 && getenv(\"FAIL\")) return false;\n"
                         "  printf(\"%%d\", (int)it->n); *finished = ++it->n == 3; return true; }\n"
                         "static const batchrun_component c = {sizeof c, BATCHRUN_TASKLET, \"t\",\n"
                         "  .version = %u, .state_size = sizeof(own), .open = restore,\n"
                         "  .save = save, .call = call};\nBATCHRUN_COMPONENTS(&c)",
                         type, version));
}

TEST(a_checkpoint_of_another_version_is_not_used)
{
    const launch failing = {.environment = LIST("FAIL=1")};
    write_text("j.yaml", TASKLET_JOB);
    write_counter(1, "int");
    assert_string_equal(assert_exit(RUN_WITH(failing, "j.yaml", "j"), 1).out, "01");
    assert_string_equal(assert_exit(RUN("j.yaml", "j"), 0).out, "2");

    assert_exit(RUN_WITH(failing, "j.yaml", "j"), 1);
    write_counter(1, "int64_t");
    assert_exit_saying(RUN("j.yaml", "j"), 1, "has 4 bytes", "raise the component's `version`");
    write_counter(2, "int64_t");
    const outcome redone = assert_exit_saying(
        RUN("j.yaml", "j"), 0, "from version 1 of the t tasklet, which is now version 2", "redone");
    assert_string_equal(redone.out, "012");
}

/* Its second call fails once, and its third waits for a stop if told to. */
static const char patient_tasklet[] =
    "#include <unistd.h>\n"
    "typedef struct { int n; } own;\n"
    "BATCHRUN_CHECKPOINT(restore, save, own, n)\n"
    "static bool call(batchrun_context *x, bool *finished) {\n"
    "  static bool failed; own *it = x->state; const batchrun_host *h = x->host;\n"
    "  printf(\"%d\", it->n); fflush(stdout);\n"
    "  if (it->n == 1 && !failed) return failed = 1, h->fail(x, BATCHRUN_TRANSIENT, 0, \"busy\");\n"
    "  if (it->n == 2 && getenv(\"WAIT\")) {\n"
    "    for (fclose(fopen(\"waiting\", \"w\")); !h->stopping(x);) usleep(1000);\n"
    "    return h->fail(x, BATCHRUN_STOPPED, 0, \"stopped\"); }\n"
    "  batchrun_file *file = h->output(x, getenv(\"OUT\")); *finished = it->n == 2;\n"
    "  return file && h->append(x, file, &\"abc\"[it->n++], 1); }\n"
    "static const batchrun_component c = {sizeof c, BATCHRUN_TASKLET, \"t\",\n"
    "  .state_size = sizeof(own), .open = restore, .save = save, .call = call};\n"
    "BATCHRUN_COMPONENTS(&c)";

TEST(a_plugin_is_retried_and_stopped_and_its_output_appears_only_at_the_end)
{
    plugin_write("p", patient_tasklet);
    write_text("j.yaml", "plugins: [p.so]\njobs: {j: {steps: [{name: s, tasklet: {type: t},\n"
                         "  retry: {attempts: 2, delay: 1ms}}]}}\n");
    assert_exit_saying(RUN_WITH((launch){.environment = LIST("OUT=out.txt")}, "j.yaml", "j"), 1,
                       "not an absolute path", "BATCHRUN_PATH");
    const char *const out = text_format("OUT=%s", scratch_path("out.txt"));
    process *const running =
        START_WITH((launch){.environment = LIST(out, "WAIT=1")}, "j.yaml", "j");
    WAIT_UNTIL(file_exists("waiting"));
    const outcome stopped = process_kill(running, SIGTERM);
    assert_contains(stopped.err, "j/s: stopped");
    assert_string_equal(stopped.out, "0112");
    assert_false(file_exists("out.txt"));
    assert_string_equal(
        assert_exit(RUN_WITH((launch){.environment = LIST(out)}, "j.yaml", "j"), 0).out, "2");
    assert_file_text("out.txt", "abc");
}

/* The bar moves at most every tenth of a second, counted from the step's start. */
TEST(a_plugin_moves_the_progress_bar_and_the_counters)
{
    plugin_write("p",
                 "#include <unistd.h>\n"
                 "static bool call(batchrun_context *x, bool *finished) {\n"
                 "  usleep(110000); x->host->count(x, 7, 5); x->host->progress(x, 250, 1000);\n"
                 "  return *finished = true; }\n"
                 "static const batchrun_component c = {sizeof c, BATCHRUN_TASKLET, \"t\",\n"
                 "  .call = call};\n"
                 "BATCHRUN_COMPONENTS(&c)");
    write_text("j.yaml", TASKLET_JOB);
    const launch on_terminal = {.environment = LIST("TERM=xterm"), .terminal = true};
    assert_exit_saying(RUN_WITH(on_terminal, "j.yaml", "j"), 0, "25%");
    assert_counters("j.yaml", "j", "read=7 filtered=0 skipped=0 written=5");
    assert_rows(".batchrun/state.db", "select bytes_done, bytes_total from steps", "250|1000\n");
}

TEST(work_done_with_another_version_of_a_function_is_redone)
{
    static const char function[] =
        "static void compute(batchrun_call *x) { x->give_integer(x, %d); }\n"
        "static const batchrun_function f = {sizeof f, \"mine\", .version = %d, .call = compute},\n"
        "  *fs[] = {&f, 0};\nBATCHRUN_PLUGIN(0, 0, fs)";
    plugin_write("p", text_format(function, 1, 1));
    write_text("in.csv", "n\n1\n2\nx\n");
    write_text("j.yaml", "plugins: [p.so]\njobs: {j: {steps: [{name: s, chunk: 1,\n"
                         "  reader: {type: csv, path: in.csv, columns: {n: int}},\n"
                         "  processors: [{type: map, fields: {n: mine()}}],\n"
                         "  writer: {type: lines, path: out.txt}}]}}");
    assert_exit(RUN("j.yaml", "j"), 1);
    write_text("in.csv", "n\n1\n2\n3\n");
    plugin_write("p", text_format(function, 2, 2));
    assert_exit_saying(RUN("j.yaml", "j"), 0, "definition has changed");
    assert_file_text("out.txt", "2\n2\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_that_is_no_plugin_is_refused_with_the_cause),
        SCRATCH_TEST(a_malformed_descriptor_is_refused_with_the_cause),
        SCRATCH_TEST(a_reader_of_bytes_must_ask_for_them),
        SCRATCH_TEST(what_an_older_header_lacked_is_taken_as_zeros),
        SCRATCH_TEST(a_plugin_that_crashes_is_named_and_the_job_resumes),
        SCRATCH_TEST(a_checkpoint_of_another_version_is_not_used),
        SCRATCH_TEST(a_plugin_is_retried_and_stopped_and_its_output_appears_only_at_the_end),
        SCRATCH_TEST(a_plugin_moves_the_progress_bar_and_the_counters),
        SCRATCH_TEST(work_done_with_another_version_of_a_function_is_redone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
