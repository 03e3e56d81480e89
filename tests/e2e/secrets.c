/* Secret parameters: where they come from, and where they must never appear. */
#include "support/support.h"

#include "spec/options.h"
#include "spec/params.h"
#include "spec/secrets.h"

#include <string.h>

#define SECRET "hunter2-swordfish"
#define COPY "reader: {type: lines, path: in.txt}, writer: {type: lines, path: out.txt}"
/* Writes the parameter `token` as a field. */
#define REVEAL                                                                                     \
    "reader: {type: lines, path: in.txt}, writer: {type: jsonl, path: out.txt},"                   \
    "processors: [{type: map, fields: {t: \":token\"}}, {type: select, fields: [t]}]"
/* Fails with a message that quotes the input's first field. */
#define READ_NUMBERS                                                                               \
    "reader: {type: csv, path: in.txt, columns: {n: int}}, writer: {type: csv, path: out.txt}"

static void write_job(const char *params, const char *step)
{
    write_text("in.txt", "a\n");
    write_text("j.yaml", text_format("jobs:\n  j:\n    params: {%s}\n    steps: [{name: s, %s}]\n",
                                     params, step));
}

static outcome assert_discreet(outcome ended)
{
    if (strstr(ended.out, SECRET) || strstr(ended.err, SECRET))
        FAIL("%s showed the secret:\n%s%s", ended.command, ended.out, ended.err);
    return ended;
}

static const char *hidden(const char *secret, const char *text)
{
    const param_spec params[] = {{.name = "open"}, {.name = "token", .secret = true}};
    const job_spec job = {.params = params, .param_count = COUNT_OF(params)};
    return secrets_hide(test_pool(), &job, LIST("x", secret), text);
}

TEST(a_secret_is_hidden_in_each_encoding)
{
    const char *const secret = "p/\"w d\" é😀%41";
    for (const char *const *form = LIST(
             secret, "p/\\\"w d\\\" é😀%41", "p\\/\\\"w d\\\" \\u00e9\\uD83D\\uDE00%41",
             "p%2F%22w%20d%22%20%C3%A9%F0%9F%98%80%2541", "p/%22w+d%22+%c3%a9%f0%9f%98%80%2541");
         *form; form++)
        assert_string_equal(hidden(secret, text_format("x %s, %s", *form, *form)), "x ***, ***");
}

TEST(lines_overlaps_and_cut_starts_are_hidden_and_nothing_else)
{
    assert_string_equal(hidden("{\r\n  first\r\n  second\r\n}", "{second} first"), "{***} ***");
    assert_string_equal(hidden("abab", "ababab!"), "***!");
    assert_string_equal(hidden(SECRET, "\"hunter2-sw...\" hunter2-swo"), "\"***...\" ***");
    assert_string_equal(hidden(SECRET, "hunter2 \\u12 %4 \\"), "hunter2 \\u12 %4 \\");
    assert_string_equal(hidden("", "text"), "text");
    assert_null(hidden(SECRET, NULL));
}

TEST(a_secret_comes_from_the_command_the_environment_or_a_file)
{
    write_job("token: {secret: true, default: \"${env.TOKEN}\"}", REVEAL);
    assert_exit(RUN_WITH(((launch){.environment = LIST("TOKEN=one")}), "j.yaml", "j"), 0);
    assert_file_text("out.txt", "{\"t\":\"one\"}\n");

    write_job("token: {secret: true, file: keys/token}", REVEAL);
    assert_exit(RUN("j.yaml", "j", "token=two"), 0);
    assert_file_text("out.txt", "{\"t\":\"two\"}\n");
    for (const char *const *text = LIST("a\nb", "a\nb\n", "a\nb\r\n", "\uFEFFa\nb\n"); *text;
         text++) {
        write_text("keys/token", *text);
        assert_exit(RUN_WITH(((launch){.folder = "keys"}), "../j.yaml", "j"), 0);
        assert_file_text("out.txt", "{\"t\":\"a\\nb\"}\n");
    }
}

TEST(a_useless_secret_file_is_refused_by_a_run_but_not_read_by_check)
{
    write_job("token: {secret: true, file: token}", COPY);
    assert_exit(RUN("check", "j.yaml"), 0);
    assert_exit_saying(RUN("j.yaml", "j"), 2, "cannot open", "token=VALUE");
    write_text("token", "\n");
    assert_exit_saying(RUN("j.yaml", "j"), 2, "is empty");
    write_bytes("token", (batchrun_slice){"a\0b", 3});
    assert_exit_saying(RUN("j.yaml", "j"), 2, "NUL");
}

TEST(check_refuses_each_misuse)
{
    write_job("token: {secret: true, identifying: true}, built: {default: \"a${token}\"},"
              "open: {file: f}, both: {secret: true, file: f, default: x}",
              "reader: {type: lines, path: [a, \"${token}\"]},"
              "writer: {type: lines, path: \"${built}\"}");
    const outcome ended = assert_exit_saying(RUN("check", "j.yaml"), 2, "cannot be identifying",
                                             "is not secret", "both a file and a default");
    assert_int_equal(text_count(ended.err, "cannot hold a secret"), 2);
}

TEST(no_diagnostic_quotes_a_secret)
{
    const char *const given = "token=" SECRET;
    write_job("token: {secret: true, type: int}", COPY);
    assert_exit_saying(assert_discreet(RUN("j.yaml", "j", given)), 2, "is not an int");
    assert_exit_saying(assert_discreet(RUN("j.yaml", "j", "token=", SECRET)), 2, "name=value");
    write_job("token: {secret: true}", COPY ", threads: \"${token}\"");
    assert_exit_saying(assert_discreet(RUN("j.yaml", "j", given)), 2, "is not an int");
    write_job("token: {secret: true}", "reader: {type: lines, path: in.txt, encoding: "
                                       "\"${token}\"}, writer: discard");
    assert_exit_saying(assert_discreet(RUN("j.yaml", "j", given)), 2, "***");
    write_job("token: {secret: true, default: \"${" SECRET "}\"}", COPY);
    assert_exit_saying(assert_discreet(RUN("check", "j.yaml")), 2, "unknown reference");
}

TEST(list_says_where_a_secret_comes_from_and_no_more)
{
    write_job("a: {secret: true, default: " SECRET "}, b: {secret: true, default: \"${env.B}\"},"
              "c: {secret: true, file: key}, d: {default: \"x${a}\"}",
              COPY);
    const char *const listed = assert_discreet(RUN("list", "j.yaml")).out;
    assert_contains(listed, "default ***, secret");
    assert_contains(listed, "default ${env.B}, secret");
    assert_contains(listed, "from the file key, secret");
    assert_contains(listed, "default x${a}, secret");
    assert_exit(assert_discreet(RUN("list", "j.yaml", "--json")), 0);
}

TEST(a_new_secret_resumes_the_same_instance_without_redoing_work)
{
    write_job("token: {secret: true}, open: {identifying: false, default: a}",
              READ_NUMBERS ", chunk: 1, checkpoint: chunk, processors: [{type: filter, where: "
                           "\":token <> :open\"}, {type: select, fields: [{n: n}]}]");
    write_text("in.txt", "n\n1\n2\nx\n");
    assert_exit(RUN("j.yaml", "j", "token=first-secret"), 1);
    assert_null(strstr(assert_exit(RUN("j.yaml", "j", "token=second-secret"), 1).err, "changed"));
    assert_exit_saying(RUN("j.yaml", "j", "token=second-secret", "open=b"), 1, "changed");
    assert_int_equal(report_number(report_status("j.yaml", "j"), "instance"), 1);
}

typedef struct {
    const char *text;
    int64_t pin;
} login;

static uint64_t digest_of(const char *yaml, const char *token, diagnostics *found)
{
    static const batchrun_option options[] = {
        {"text", BATCHRUN_TEXT, offsetof(login, text), .required = false},
        {"pin", BATCHRUN_INT, offsetof(login, pin), .secret = true},
        {0},
    };
    const spec_file file = {.folder = "/"};
    job_spec job = {.file = &file};
    params_load(test_pool(), &job, node_parse(test_pool(), "token: {secret: true}", "f", found),
                found);
    binder bind = binder_for_job(test_pool(), &job, &(bind_scope){.params = LIST(token)}, found);
    return options_bind(&bind, (option_table){.what = "login", .options = options},
                        node_parse(test_pool(), yaml, "f", found), &(login){0});
}

TEST(secrets_and_secret_options_are_no_part_of_a_definition)
{
    diagnostics found = {.pool = test_pool()};
    const uint64_t first = digest_of("text: a${token}\npin: 1", "one", &found);
    assert_true(digest_of("text: a${token}\npin: 2", "two", &found) == first);
    assert_true(digest_of("text: b${token}\npin: 1", "one", &found) != first);
    assert_int_equal(found.count, 0);
    digest_of("pin: " SECRET "${token}", "one", &found);
    assert_string_equal(found.first->message, "pin: the secret value is not an int");
}

TEST(a_secret_is_in_no_byte_of_state_logs_status_or_errors)
{
    write_job("token: {secret: true}, url: {default: \"https://${token}@host\"}", READ_NUMBERS);
    const char *const given = "token=" SECRET;
    write_text("in.txt", "n\n" SECRET "\n");
    assert_exit_saying(assert_discreet(RUN("j.yaml", "j", given, "-v", "--json", "--log", "log")),
                       1, "***");
    write_text("in.txt", "n\n1\n");
    assert_exit(assert_discreet(RUN("j.yaml", "j", given, "--log=log", "--log-format=json")), 0);
    for (const char *const *name = LIST("status", "history"); *name; name++) {
        assert_exit(assert_discreet(RUN(*name, "j.yaml", "j")), 0);
        assert_exit(assert_discreet(RUN(*name, "j.yaml", "j", "--json")), 0);
    }
    assert_contains(read_text("log"), "***");
    assert_true(file_exists(".batchrun/state.db"));
    for (const char *const *path = list_files("."); *path; path++) {
        const batchrun_slice bytes = read_bytes(*path);
        if (memmem(bytes.data, bytes.size, SECRET, strlen(SECRET)))
            FAIL("%s holds the secret", *path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_secret_is_hidden_in_each_encoding),
        SCRATCH_TEST(lines_overlaps_and_cut_starts_are_hidden_and_nothing_else),
        SCRATCH_TEST(a_secret_comes_from_the_command_the_environment_or_a_file),
        SCRATCH_TEST(a_useless_secret_file_is_refused_by_a_run_but_not_read_by_check),
        SCRATCH_TEST(check_refuses_each_misuse),
        SCRATCH_TEST(no_diagnostic_quotes_a_secret),
        SCRATCH_TEST(list_says_where_a_secret_comes_from_and_no_more),
        SCRATCH_TEST(a_new_secret_resumes_the_same_instance_without_redoing_work),
        SCRATCH_TEST(secrets_and_secret_options_are_no_part_of_a_definition),
        SCRATCH_TEST(a_secret_is_in_no_byte_of_state_logs_status_or_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
