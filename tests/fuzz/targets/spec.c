/* Job files are loaded, bound and checked. Nothing runs, and nothing that they name is opened. */
#include "engine/job.h"
#include "fuzz/job_file.h"
#include "spec/node.h"

static bool is_among(const char *text, const char *const *list)
{
    while (*list && strcmp(*list, text) != 0)
        list++;
    return *list;
}

/* Whether any key or value is one of these. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool mentions(const node *tree, const char *const *words)
{
    bool found = tree && is_among(tree->text, words);
    for (size_t i = 0; tree && !found && i < tree->count; i++)
        found = mentions(tree->entries[i].key, words) || mentions(tree->entries[i].value, words);
    return found;
}

static bool file_mentions(const spec_file *file, const char *const *words)
{
    for (size_t i = 0; i < file->job_count; i++)
        if (mentions(file->jobs[i].node, words))
            return true;
    return false;
}

/* Binds every step. True if all their components are of those whose check only computes. */
static bool bind_steps(const job_spec *job, param_values params)
{
    const char *const *const pure =
        LIST("lines", "csv", "json", "jsonl", "fixed", "xml", "filter", "map", "select", "validate",
             "match", "discard", "words", "sorted-runs", "merge-runs");
    diagnostics found = {.pool = test_pool()};
    const bind_scope scope = {.params = params};
    bool safe = spec_bind_job(test_pool(), job, &scope, &(job_settings){0}, &found);
    for (size_t i = 0; i < job->hooks[HOOK_KINDS]; i++) {
        step_plan plan = {0};
        safe &= spec_bind_step(test_pool(), job, i, &scope, &plan, &found);
        for (size_t j = 0; safe && j < plan.component_count; j++)
            safe = is_among(plan.components[j].descriptor->type, pure);
    }
    return safe;
}

static void run(fuzz_input input)
{
    const spec_file *const file = job_file_load(input.text);
    if (!file || file_mentions(file, LIST("file"))) /* a parameter's, which would be read */
        return;
    bool safe = !file_mentions(file, LIST("lookup", "encoding"));
    for (const job_spec *job = file->jobs; job < file->jobs + file->job_count; job++)
        safe &= bind_steps(job, spec_default_params(test_pool(), job));
    for (const job_spec *job = file->jobs; safe && job < file->jobs + file->job_count; job++) {
        diagnostics found = {.pool = test_pool()};
        const bool valid = job_check(job, spec_default_params(test_pool(), job), &found);
        assert_int_equal(valid, !found.first);
    }
}

#define COPY "reader: {type: lines, path: in}, writer: {type: lines, path: out}"

const fuzz_target spec_target = {
    "spec", run,
    LIST(
        "00state: s.db\nlog: {path: '-', format: json}\njobs:\n  load:\n    memory: 64MiB # small\n"
        "    params:\n      day: {type: date, default: -1d}\n"
        "      mode: {type: choice, choices: [a, b], default: a}\n    steps:\n      - name: read\n"
        "        reader: {type: csv, path: \"${day:%F}.csv\", columns: {id: int, s: text}}\n"
        "        processors:\n          - {type: filter, where: id > 1 and s = :mode}\n"
        "          - {type: map, fields: {n: id * 2}}\n          - {type: select, fields: [{k: "
        "n}]}\n"
        "        writer: [{type: jsonl, path: a}, {type: csv, path: b, where: k > 2}]\n"
        "        skip: {limit: 3, rejects: r}\n        retry: {attempts: 3, delay: 1s}\n",
        "00x-copy: &copy {" COPY
        "}\njobs:\n  j:\n    schedule: {cron: '0 2 * * *', catch_up: all}\n"
        "    steps:\n      - {<<: *copy, name: a, on: {failed: c, completed: b}}\n"
        "      - {<<: *copy, name: b, when: steps.a.read > 0, chunk: 5}\n"
        "      - {name: c, job: k, params: {p: '${steps.a.read}'}}\n"
        "  k: {params: {p: {default: x}}, steps: [{name: g, parallel: [{<<: *copy, name: m}]}]}\n",
        "00jobs:\n  j:\n    params: {in: {type: path}, key: {secret: true, default: "
        "'${env.KEY}'}}\n"
        "    each: {param: in, path: inbox/*.csv}\n    steps:\n      - name: s\n        tasklet:\n"
        "          type: command\n          run: >\n            echo ${key}\n"
        "    finally: [{name: f, " COPY "}]\n",
        "00jobs: {j: {steps: [{name: s, reader: {type: lines, path: [a, b]}, processors: [{type: "
        "words}], writer: {type: sorted-runs}, partition: {by: files, count: 2}},"
        " {name: m, tasklet: {type: merge-runs, from: s, path: o}}]}}",
        "00jobs: {j: {steps: [{name: s, reader: {type: fixed, path: a, layouts: [{name: l, prefix: "
        "L, columns: {a: 1-3 int, b: 4-}}]}, processors: [{type: match, field: b, pattern: "
        "'a+b|c'},"
        " {type: validate, rules: {r: a > 0}}], writer: {type: fixed, path: o, columns: {a: 1-5}},"
        " expect: {min_read: 1}}]}}")};
