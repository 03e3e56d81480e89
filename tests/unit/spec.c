/* Job files, with small components that only hold their options. */
#include "spec/spec.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "support/files.h"
#include "support/random.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    int64_t width;
} column;

typedef struct {
    const char *text, *path, *from;
    int64_t count, size, wait, buffer;
    bool flag;
    double ratio;
    int mode;
    batchrun_list texts, paths;
    batchrun_pairs pairs;
    column key;
    batchrun_groups columns;
} everything;

static const batchrun_option column_options[] = {
    {"name", BATCHRUN_TEXT, offsetof(column, name), .required = true},
    {"width", BATCHRUN_INT, offsetof(column, width), .fallback = "8"},
    {0},
};

#define OPTION(name, type, ...)                                                                    \
    {                                                                                              \
#name, type, offsetof(everything, name), __VA_ARGS__                                       \
    }
static const batchrun_option every_option[] = {
    OPTION(mode, BATCHRUN_CHOICE, .fallback = "safe", .choices = LIST("fast", "safe")),
    OPTION(text, BATCHRUN_TEXT, .required = false),
    OPTION(path, BATCHRUN_PATH, .required = false),
    OPTION(from, BATCHRUN_STEP, .required = false),
    OPTION(count, BATCHRUN_INT, .fallback = "3", .least = 1),
    OPTION(size, BATCHRUN_SIZE, .required = false),
    OPTION(wait, BATCHRUN_DURATION, .required = false),
    OPTION(buffer, BATCHRUN_SIZE, .tuning = true),
    OPTION(flag, BATCHRUN_BOOL, .required = false),
    OPTION(ratio, BATCHRUN_NUMBER, .required = false),
    OPTION(texts, BATCHRUN_TEXTS, .fallback = "[a, b]"),
    OPTION(paths, BATCHRUN_PATHS, .required = false),
    OPTION(pairs, BATCHRUN_PAIRS, .required = false),
    OPTION(key, BATCHRUN_GROUP, .members = column_options),
    OPTION(columns, BATCHRUN_GROUPS, .members = column_options, .member_size = sizeof(column)),
    {0},
};
static const batchrun_option path_option[] = {OPTION(path, BATCHRUN_PATH, .required = true), {0}};

#define COMPONENT(its_kind, name, table, its_version)                                              \
    &(const batchrun_component)                                                                    \
    {                                                                                              \
        .kind = (its_kind), .type = (name), .options = (table), .version = (its_version),          \
        .state_size = sizeof(everything)                                                           \
    }
static const batchrun_component *const components[] = {
    COMPONENT(BATCHRUN_READER, "lines", path_option, 1),
    COMPONENT(BATCHRUN_PROCESSOR, "words", NULL, 1),
    COMPONENT(BATCHRUN_WRITER, "lines", path_option, 1),
    COMPONENT(BATCHRUN_TASKLET, "all", every_option, 1),
};
static const component_registry registry = {.items = components, .count = COUNT_OF(components)};

static const char sample[] = "x-shared: &shared {type: all, text: merged, count: 7}\n"
                             "state: db/state.db\n"
                             "jobs:\n"
                             "  copy:\n"
                             "    description: Café ${as written}\n"
                             "    params:\n"
                             "      input: {type: path, default: in.txt, help: The text}\n"
                             "      output: {type: path, default: \"${input}.out\"}\n"
                             "      memory: {type: size, default: 32m, identifying: no}\n"
                             "      mode: {type: choice, choices: [fast, safe], default: fast}\n"
                             "    memory: ${memory}\n"
                             "    steps:\n"
                             "      - name: first\n"
                             "        reader: {type: lines, path: \"${input}\"}\n"
                             "        processors:\n"
                             "          - words\n"
                             "          - type: words\n"
                             "        writer:\n"
                             "          type: lines\n"
                             "          path: ${output}-${instance}\n"
                             "        threads: 2\n"
                             "        checkpoint: chunk\n"
                             "      - name: second\n"
                             "        tasklet:\n"
                             "          count: 9\n"
                             "          <<: *shared\n"
                             "          from: first\n"
                             "          mode: ${mode}\n"
                             "          columns: [{name: a}]\n"
                             "          pairs: {b: c}\n";

/* ---- Helpers ---- */

static const char *all_text(const diagnostics *found)
{
    const char *text = "";
    for (const diagnostic *item = found->first; item; item = item->next)
        text = text_format("%s%s (%s)\n", text, diagnostic_text(test_pool(), item),
                           item->hint ? item->hint : "");
    return text;
}

static const spec_file *load_bytes(batchrun_slice bytes, const component_registry *known,
                                   diagnostics *found)
{
    const spec_file *file = NULL;
    write_bytes("j.yaml", bytes);
    return spec_load(found->pool, "j.yaml", scratch_path("."), known, &file, found) ? file : NULL;
}

static const spec_file *load_with(batchrun_slice bytes, const component_registry *known)
{
    diagnostics found = {.pool = test_pool()};
    const spec_file *file = load_bytes(bytes, known, &found);
    if (!file)
        FAIL("%s", all_text(&found));
    return file;
}

static const job_spec *load_job(const char *text)
{
    return load_with(text_slice(text), &registry)->jobs;
}

static const char *mistakes_in(const char *text)
{
    diagnostics found = {.pool = test_pool()};
    if (load_bytes(text_slice(text), &registry, &found))
        FAIL("this loads:\n%s", text);
    return all_text(&found);
}

/* The options start on line 8, in column 11, and there is one parameter, p. */
static const char *with_options(const char *options)
{
    const char *text = "jobs:\n  j:\n    params: {p: {default: \"\"}}\n    steps:\n"
                       "      - name: s\n        tasklet:\n          type: all\n";
    for (const char *line = options; *line;) {
        const int size = (int)strcspn(line, "\n");
        text = text_format("%s          %.*s\n", text, size, line);
        line += size + (line[size] == '\n');
    }
    return text;
}

static batchrun_list as_list(const char *const *items)
{
    return (batchrun_list){items, items ? list_length(items) : 0};
}

/* Returns the text of the diagnostics. */
static const char *try_step(const job_spec *job, size_t index, const char *const *arguments,
                            step_plan *plan)
{
    diagnostics found = {.pool = test_pool()};
    bind_scope scope = {.instance = 5};
    const bool bound =
        spec_resolve_params(test_pool(), job, as_list(arguments), (param_origin){.here = "/here"},
                            &scope.params, &found) &&
        spec_bind_step(test_pool(), job, index, &scope, plan, &found);
    assert_int_equal(bound, found.count == 0);
    return all_text(&found);
}

static step_plan plan_of(const job_spec *job, size_t index, const char *const *arguments)
{
    step_plan plan = {0};
    assert_string_equal(try_step(job, index, arguments, &plan), "");
    return plan;
}

static const everything *state_of(step_plan plan, size_t index)
{
    assert_true(index < plan.component_count);
    return plan.components[index].state;
}

static const everything *options_of(const char *options, const char *const *arguments)
{
    return state_of(plan_of(load_job(with_options(options)), 0, arguments), 0);
}

/* ---- Good files ---- */

static void assert_is_sample(const spec_file *file)
{
    const job_spec *job = file->jobs;
    assert_string_equal(file->state, scratch_path("db/state.db"));
    assert_string_equal(job->description, "Café ${as written}");
    assert_true(job->params[0].identifying && !job->params[2].identifying);

    const step_plan first = plan_of(job, 0, NULL);
    assert_string_equal(state_of(first, 0)->path, scratch_path("in.txt"));
    assert_string_equal(state_of(first, 3)->path, scratch_path("in.txt.out-5"));
    assert_true(first.threads == 2 && first.checkpoint_interval == 0 && first.takes_from == -1);

    const step_plan second = plan_of(job, 1, NULL);
    assert_true(second.checkpoint_interval == SECOND && second.takes_from == 0);
    assert_string_equal(state_of(second, 0)->text, "merged");
    assert_int_equal(state_of(second, 0)->count, 9);
}

TEST(a_file_loads_however_an_editor_saved_it)
{
    assert_is_sample(load_job(sample)->file);
    assert_is_sample(load_job(text_format("\xEF\xBB\xBF---\n%s...\n", sample))->file);
    for (size_t form = 0; form < 4; form++) {
        buffer bytes = {0};
        for (const char *at = text_format("%s%s", form < 2 ? "\1" : "", sample); *at; at++) {
            const int code = *at == 1 ? 0xFEFF : *at == '\xC3' ? (at++, 0xE9) : (uint8_t)*at;
            if (code == '\n')
                buffer_add(&bytes, form % 2 ? "\0\r" : "\r\0", 2);
            const uint8_t pair[] = {(uint8_t)code, (uint8_t)(code >> 8), (uint8_t)code};
            buffer_add(&bytes, pair + form % 2, 2);
        }
        assert_is_sample(load_with(buffer_slice(&bytes), &registry));
        buffer_free(&bytes);
    }
}

TEST(the_option_table_types_each_value)
{
    const everything *given = options_of(
        "text: NO\ncount: 010\nsize: 1.5 KB\nwait: 1h30m\nflag: On\nratio: 2.5\nmode: FAST\n"
        "texts: [010, '', null]\npaths: [a, '-', /b, '${p}']\npairs: {z: 1, a: two}\n"
        "key: {name: id}\ncolumns: [{name: x, width: 2}, {name: y}]",
        NULL);
    assert_string_equal(given->text, "NO");
    assert_true(given->count == 10 && given->size == 1536 && given->wait == 5400 * SECOND);
    assert_true(given->flag && given->ratio == 2.5 && given->mode == 0);
    assert_true(given->texts.count == 3 && given->paths.count == 3 && given->pairs.count == 2);
    assert_string_equal(given->texts.items[0], "010");
    assert_string_equal(given->texts.items[2], "null");
    assert_string_equal(given->paths.items[0], scratch_path("a"));
    assert_string_equal(given->paths.items[1], "-");
    assert_string_equal(given->pairs.names[0], "z");
    assert_string_equal(given->pairs.values[1], "two");
    const column *columns = given->columns.items;
    assert_true(given->key.width == 8 && columns[0].width == 2 && columns[1].width == 8);
    assert_string_equal(columns[1].name, "y");
}

TEST(an_empty_value_is_unset_unless_it_is_text)
{
    const everything *given = options_of("text: ${p}\ncount: ${p}\npath: ~\nmode:\nkey:", NULL);
    assert_string_equal(given->text, "");
    assert_true(given->count == 3 && !given->path && given->mode == 1 && given->key.width == 8);
    assert_int_equal(given->texts.count, 2);
}

TEST(a_replaced_value_stays_text)
{
    test_setenv("SPEC_TEST", "x");
    test_setenv("HOME", "/home/u");
    const everything *given = options_of("text: ${p}|${env.SPEC_TEST}|$${p}|$$ $p\npath: ~/f",
                                         LIST("p=${instance}: [a,\n=\""));
    assert_string_equal(given->text, "${instance}: [a,\n=\"|x|${p}|$$ $p");
    assert_string_equal(given->path, "/home/u/f");

    step_plan plan;
    assert_contains(try_step(load_job(with_options("text: ${env.SPEC_UNSET}")), 0, NULL, &plan),
                    "j.yaml:8:17: the environment variable SPEC_UNSET is not set");
}

TEST(arguments_get_one_spelling)
{
    const job_spec *job = load_job(sample);
    diagnostics found = {.pool = test_pool()};
    bind_scope scope = {0};
    const batchrun_list arguments = as_list(LIST("memory=16384KiB", "input=./a", "mode=SAFE"));
    assert_true(spec_resolve_params(test_pool(), job, arguments, (param_origin){.here = "/here"},
                                    &scope.params, &found));
    const char *const expected[] = {"/here/a", "/here/a.out", "16MiB", "safe"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(scope.params[i], expected[i]);
    job_settings settings;
    assert_true(spec_bind_job(test_pool(), job, &scope, &settings, &found));
    assert_int_equal(settings.memory, 16 * MIB);

    assert_true(spec_given_params(test_pool(), job, arguments, (param_origin){.here = "/here"},
                                  &scope.params, &found));
    assert_null(scope.params[1]);
}

TEST(a_component_is_incomplete_while_a_value_is_unknown)
{
    const job_spec *job = load_job(sample);
    const bind_scope scope = {.params = spec_default_params(test_pool(), job)};
    diagnostics found = {.pool = test_pool()};
    step_plan plan;
    assert_true(spec_bind_step(test_pool(), job, 0, &scope, &plan, &found));
    assert_true(plan.components[3].complete); /* it lacks only a path, which no check reads */
    const bind_scope without_mode = {.params = LIST("/in", "/out", "32MiB")};
    assert_true(spec_bind_step(test_pool(), job, 1, &without_mode, &plan, &found));
    assert_false(plan.components[0].complete);
}

/* ---- The definition hash ---- */

static uint64_t definition_with(const char *options, const batchrun_component *component)
{
    const component_registry known = {.items = &component, .count = 1};
    return plan_of(load_with(text_slice(with_options(options)), &known)->jobs, 0, NULL).definition;
}

static uint64_t definition(const char *options)
{
    return definition_with(options, components[3]);
}

TEST(the_definition_follows_only_what_shapes_the_output)
{
    const uint64_t plain = definition("size: 1KiB\nflag: true");
    assert_true(plain == definition("flag: yes\nsize: 1024\nbuffer: 9\ncount: 03\nmode: Safe"));
    assert_true(plain == definition("size: 1k\nflag: on\ntexts: [a, b]"));
    assert_true(plain == definition_with("size: 1k\nflag: on",
                                         COMPONENT(BATCHRUN_TASKLET, "all", every_option + 1, 1)));
    assert_true(plain != definition_with("size: 1k\nflag: on",
                                         COMPONENT(BATCHRUN_TASKLET, "all", every_option, 2)));

    const char *const *different =
        LIST("", "size: 1", "count: 1", "text: ''", "text: a", "texts: a", "texts: []",
             "texts: [b, a]", "texts: [ab]", "pairs: {a: b}", "pairs: {b: a}", "key: {name: a}",
             "columns: [{name: a}]", "columns: [{name: a, width: 1}]", "mode: fast", "path: a");
    for (size_t i = 0; different[i]; i++)
        for (size_t j = 0; j < i; j++)
            assert_true(definition(different[i]) != definition(different[j]));
}

/* State files hold such numbers. This one is XXH3 over "all", 1, "1KiB" and "size". */
TEST(the_definition_is_the_same_in_every_release)
{
    assert_int_equal(definition("size: 1024"), UINT64_C(0xd3d5641581b6a4ba));
}

/* ---- Mistakes ---- */

typedef struct {
    const char *text;
    const char *said;
} mistake;

TEST(a_bad_option_is_named_with_its_place_and_cure)
{
    static const mistake cases[] = {
        {"cuont: 1", "8:11: unknown key \"cuont\" in the all tasklet (did you mean \"count\"?)"},
        {"count: 12x", "8:18: count: \"12x\" is not an int"},
        {"count: 0", "is less than 1"},
        {"wait: 5", "with its unit"},
        {"mode: fsat", "did you mean \"fast\"?"},
        {"text: [a]", "must be a single value"},
        {"key: {width: 1}", "key needs \"name\""},
        {"key: {name: a, b}", "holds a comma"},
        {"text: a\ntext: b", "9:11: duplicate key \"text\", first given on line 8"},
        {"text: ${instanc}", "did you mean \"instance\"?"},
        {"text: ${HOME}", "write ${env.HOME}"},
        {"text: ${p", "never closed"},
        {"text: \"a\\0\"", "NUL"},
        {"text: &a [*a]", "contains itself"},
        {"<<: 1", "must be a mapping"},
        {"from: s", "no earlier step is named \"s\""},
        {"text: a\n\tcount: 1", "indent with spaces"},
        {"text: caf\xE9 x", "save it as UTF-8"},
        {"text: \"C:\\data\"", "single quotes"},
        {"text: \"\\ud83d\\ude00\"", "surrogate pairs"},
        {"text: a\x1B", "in double quotes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(mistakes_in(with_options(cases[i].text)), cases[i].said);
}

TEST(a_value_that_yaml_would_lose_asks_for_quotes)
{
    for (const char *const *value =
             LIST("|", ">", "#x", "#", "!x", "!", "!x y", "&x", "*x", "*/5 * * * *", "*.csv",
                  "@daily", "`a`", "%Y", "{path: ${x}}", "[${x}]", "-", ",", "?", "a: b", "|x",
                  "\"a\" b", "[a-z]+");
         *value; value++)
        assert_contains(mistakes_in(with_options(text_format("text: %s\ncount: 1", *value))),
                        "put it in quotes");
}

TEST(a_bad_structure_is_named)
{
#define STEPS(steps) "jobs: {j: {steps: [" steps "]}}"
#define PARAM(param) "jobs: {j: {params: {" param "}, steps: [{name: s, tasklet: all}]}}"
    static const mistake cases[] = {
        {"# nothing\n", "j.yaml: the file is empty"},
        {"job: {}", "did you mean \"jobs\"?"},
        {"jobs: [a]", "jobs must be a mapping"},
        {"jobs: {j: }", "job j needs \"steps\""},
        {"state: mysql://h/d\njobs: {}", "SQLite file"},
        {STEPS("{name: s, tasklet: all}") "\n---\na: b", "2:1: a second YAML document"},
        {STEPS(""), "has no steps"},
        {STEPS("{tasklet: all}"), "needs \"name\""},
        {STEPS("{name: a/b, tasklet: all}"), "cannot name a step"},
        {STEPS("{name: s}"), "nothing to run"},
        {STEPS("{name: s, reader: lines}"), "needs \"writer\""},
        {STEPS("{name: s, reader: lines}"), "the lines reader needs \"path\""},
        {STEPS("{name: s, tasklet: 'type:all'}"), "a space after the colon"},
        {STEPS("{name: s, tasklet: words}"), "words is a processor"},
        {STEPS("{name: s, tasklet: all, chunk: 1}"), "cannot have \"chunk\""},
        {STEPS("{name: s, tasklet: all}, {name: s, tasklet: all}"), "named \"s\" too"},
        {STEPS("{name: a, tasklet: all}, {name: b, tasklet: &t {type: all, from: a}},"
               "{name: c, tasklet: *t}"),
         "step b already takes the work files of step a"},
        {PARAM("p: {type: int, default: x}"), "parameter p: \"x\" is not an int"},
        {PARAM("p: {type: choice}"), "needs \"choices\""},
        {PARAM("p: {choices: [a]}"), "write type: choice"},
        {PARAM("p: {default: '${p}'}"), "unknown reference"},
        {PARAM("instance: {}"), "is built in"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(mistakes_in(cases[i].text), cases[i].said);

    diagnostics found = {.pool = test_pool()};
    assert_null(load_bytes((batchrun_slice){"a: b\r\nc: \0", 10}, &registry, &found));
    assert_contains(all_text(&found), "j.yaml:2:4: the file holds a NUL");
}

TEST(all_mistakes_are_listed_in_the_order_of_the_file)
{
    const char *said = mistakes_in(with_options("size: x\nmode: y\nzzz: 1\nsize: 2\ntext: !a"));
    assert_int_equal(text_count(said, "\n"), 5);
    for (unsigned line = 8; line <= 12; line++, said = strchr(said, '\n') + 1)
        assert_ptr_equal(strstr(said, text_format("j.yaml:%u:", line)), said);
}

TEST(all_bad_arguments_are_listed)
{
    step_plan plan;
    const char *said = try_step(
        load_job(sample), 0, LIST("inptu=a", "memory=lots", "mode=fast", "mode=safe", "b"), &plan);
    assert_contains(said, "no parameter \"inptu\" (did you mean \"input\"?)");
    assert_contains(said, "\"lots\" is not a size");
    assert_contains(said, "mode is given twice");
    assert_contains(said, "\"b\" is not of the form name=value");
    assert_contains(try_step(load_job(PARAM("p: ")), 0, NULL, &plan), "parameter p is missing");
    assert_contains(try_step(load_job(sample), 0, LIST("input="), &plan), "\"${input}\" is empty");
}

TEST(a_thousand_steps_load)
{
    buffer text = {0};
    const char head[] = "jobs:\n j:\n  steps:\n  - {name: s0, tasklet: all}\n";
    buffer_add_text(&text, head);
    for (int i = 0; i < 999; i++) {
        const char *step =
            text_format("  - {name: s%d, tasklet: {type: all, from: s%d}}\n", i + 1, i);
        buffer_add_text(&text, step);
    }
    assert_int_equal(plan_of(load_with(buffer_slice(&text), &registry)->jobs, 999, NULL).takes_from,
                     998);
    buffer_free(&text);
}

/* ---- Mutations ---- */

static void mutate(random_source *dice, buffer *text)
{
    static const char *const pieces[] = {
        "",  "",  "\n",   " ",     "\t", ":",  "- ", "[",  "]",    "{",       "}",        "${",
        "#", "|", "&a ",  "*a",    "!",  "\"", "~",  "? ", "\xFF", "*shared", "<<: ",     "[]",
        ",", "0", "\r\n", "\n---", "{}", "é",  "''", "x",  "null", "${mode}", "\xC2\x85", "all"};
    const char *piece = RANDOM_PICK(dice, pieces);
    size_t at = random_below(dice, text->size);
    size_t removed = size_min(random_below(dice, 4), text->size - at);
    const char *colon = memchr(text->data + at, ':', text->size - at);
    if (colon && random_below(dice, 2)) {
        /* Replacing a whole value more often gets past the YAML parser. */
        at = size_min((size_t)(colon - text->data) + 2, text->size);
        for (removed = 0; at + removed < text->size && !strchr(",}\n", text->data[at + removed]);)
            removed++;
    }
    buffer changed = {0};
    buffer_add(&changed, text->data, at);
    buffer_add_text(&changed, piece);
    buffer_add(&changed, text->data + at + removed, text->size - at - removed);
    buffer_free(text);
    *text = changed;
}

static void bind_everything(const spec_file *file, diagnostics *found)
{
    for (const job_spec *job = file->jobs; job < file->jobs + file->job_count; job++) {
        const bind_scope scope = {spec_default_params(found->pool, job), 1, .result = NULL};
        job_settings settings;
        step_plan plan;
        spec_bind_job(found->pool, job, &scope, &settings, found);
        for (size_t i = 0; i < job->step_count; i++)
            if (spec_bind_step(found->pool, job, i, &scope, &plan, found))
                assert_true(plan.component_count > 0);
    }
}

TEST(a_damaged_file_loads_or_says_why_not)
{
    random_source dice = {2};
    size_t loaded = 0;
    for (int round = 0; round < 4000; round++) {
        buffer text = {0};
        buffer_add_text(&text, sample);
        for (size_t i = random_below(&dice, 3); i < 3; i++)
            mutate(&dice, &text);
        arena pool = {0};
        diagnostics found = {.pool = &pool};
        const spec_file *file = load_bytes(buffer_slice(&text), &registry, &found);
        assert_int_equal(file == NULL, found.first != NULL);
        if (file)
            bind_everything(file, &found);
        loaded += file != NULL;
        arena_free(&pool);
        buffer_free(&text);
    }
    assert_in_range(loaded, 100, 3900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_file_loads_however_an_editor_saved_it),
        SCRATCH_TEST(the_option_table_types_each_value),
        SCRATCH_TEST(an_empty_value_is_unset_unless_it_is_text),
        SCRATCH_TEST(a_replaced_value_stays_text),
        SCRATCH_TEST(arguments_get_one_spelling),
        SCRATCH_TEST(a_component_is_incomplete_while_a_value_is_unknown),
        SCRATCH_TEST(the_definition_follows_only_what_shapes_the_output),
        SCRATCH_TEST(the_definition_is_the_same_in_every_release),
        SCRATCH_TEST(a_bad_option_is_named_with_its_place_and_cure),
        SCRATCH_TEST(a_value_that_yaml_would_lose_asks_for_quotes),
        SCRATCH_TEST(a_bad_structure_is_named),
        SCRATCH_TEST(all_mistakes_are_listed_in_the_order_of_the_file),
        SCRATCH_TEST(all_bad_arguments_are_listed),
        SCRATCH_TEST(a_thousand_steps_load),
        SCRATCH_TEST(a_damaged_file_loads_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
