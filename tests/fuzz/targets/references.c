/* ${...} against a second expander, and the one spelling of each type of parameter. */
#include "base/clock.h"
#include "fuzz/job_file.h"
#include "spec/binder.h"

#include <stdlib.h>
#include <time.h>

static const char job_text[] =
    "jobs: {j: {params: {name: {default: '$${name}'}, n: {type: int, default: 7},"
    " day: {type: date, default: 2027-01-31}, in: {type: path, default: /data/a.b.csv},"
    " flag: {type: bool, default: no}, size: {type: size, default: 1024KiB},"
    " wait: {type: duration, default: 90s}},"
    " steps: [{name: s, reader: {type: lines, path: in}, writer: {type: discard}}]}}";

static const char *const known[][2] = {
    {"name", "${name}"},    {"n", "7"},         {"day", "2027-01-31"},  {"in", "/data/a.b.csv"},
    {"in:name", "a.b.csv"}, {"in:stem", "a.b"}, {"in:folder", "/data"}, {"flag", "false"},
    {"size", "1MiB"},       {"wait", "1m30s"},  {"instance", "12"},     {"file.folder", "/"},
};

static const char *date_as(const char *format)
{
    static const char *const parts[][2] = {
        {"Y", "2027"}, {"y", "27"},  {"m", "01"},      {"d", "31"},  {"F", "2027-01-31"},
        {"j", "031"},  {"b", "Jan"}, {"B", "January"}, {"a", "Sun"}, {"A", "Sunday"},
        {"u", "7"},    {"w", "0"},   {"G", "2027"},    {"V", "04"},  {"%", "%"},
    };
    const char *text = "";
    for (const char *mark; (mark = strchr(format, '%'));) {
        const bool bare = mark[1] == '-';
        size_t i = 0;
        while (i < COUNT_OF(parts) && *parts[i][0] != mark[1 + bare])
            i++;
        if (i == COUNT_OF(parts))
            return NULL;
        const char *const part = parts[i][1];
        text = text_format("%s%.*s%s", text, (int)(mark - format), format,
                           part + (bare && *part == '0' && part[1]));
        format = mark + 2 + bare;
    }
    return *text ? text_format("%s%s", text, format) : NULL;
}

static const char *value_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcmp(name, known[i][0]))
            return known[i][1];
    if (!strncmp(name, "env.", 4))
        return fuzz_is_text(text_slice(name)) && fuzz_matches("^env\\.\\w+\\z", name)
                   ? getenv(name + 4)
                   : NULL;
    return strncmp(name, "day:", 4) ? NULL : date_as(name + 4);
}

/* NULL if it is at fault. */
static const char *expanded(const char *at)
{
    buffer out = {0};
    const char *value = "";
    while (value && *at) {
        if (strncmp(at, "${", 2) != 0) {
            const bool escape = !strncmp(at, "$${", 3);
            buffer_add(&out, at + escape, 1 + escape);
            at += escape ? 3 : 1;
            continue;
        }
        const size_t size = strcspn(at += 2, "}");
        value = at[size] ? value_of(arena_copy(test_pool(), at, size)) : NULL;
        buffer_add(&out, value, value ? strlen(value) : 0);
        at += size + 1;
    }
    const char *const text = fuzz_keep(&out).data;
    return value ? text : NULL;
}

static void compare_expansions(const job_spec *job, const char *text)
{
    diagnostics found = {.pool = test_pool()};
    const bind_scope scope = {spec_default_params(test_pool(), job), .instance = 12};
    binder bind = binder_for_job(test_pool(), job, &scope, &found);
    const char *const bound = binder_text(&bind, &(node){NODE_SCALAR, .text = text}, "the value");
    assert_int_equal(!bound, found.count > 0);
    assert_string_equal(bound ?: "(refused)", expanded(text) ?: "(refused)");
}

static const char *spelling_of(const job_spec *job, size_t index, const char *text)
{
    diagnostics found = {.pool = test_pool()};
    const batchrun_list arguments = {LIST(text_format("%s=%s", job->params[index].name, text)), 1};
    const param_origin origin = {"/", .now = 1798761600 * SECOND};
    param_values values = NULL;
    return spec_given_params(test_pool(), job, arguments, origin, &values, &found) ? values[index]
                                                                                   : NULL;
}

static void run(fuzz_input input)
{
    const spec_file *const file = job_file_load(text_slice(job_text));
    assert_non_null(file);
    const job_spec *const job = file->jobs;
    compare_expansions(job, input.text.data);
    const size_t index = input.variant % job->param_count;
    const char *const spelling = spelling_of(job, index, input.text.data);
    if (spelling)
        assert_string_equal(spelling_of(job, index, spelling) ?: "(refused)", spelling);
}

const fuzz_target references_target = {
    "references", run,
    LIST("0aout/${name}-${n}.$${n} $$${instance}$",
         "0b${day:%Y/%-m/%d %a%%} ${day:%G-W%V-%u} ${day}",
         "0c${in:stem}${in:folder}${in:name}${in}${file.folder}${flag}${size}${wait}",
         "0d${env.NOT_SET} ${steps.s.read} ${n:x} ${", "1e-1_000", "2fyesterday - 2 weeks",
         "2gJanuary 31, 2027", "2h20270131", "3i../a/./b//c", "3js3://b/k", "4kYes", "5l1.5GiB",
         "6m1d2h30m1.5s")};
