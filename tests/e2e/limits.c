/* Tries each row of the table in docs/limits.md from both sides. The figure and the outcome come
 * from that table, and limits_table.h says only how to make a job of a given size. */
#include "e2e/limits_table.h"

#include "base/buffer.h"
#include "support/plugin.h"
#include "support/support.h"
#include "support/web_server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPEN "«"
#define CLOSE "»"
#define OLD_OUTPUT "old\n"

enum { USUAL_MEBIBYTES = 128, USUAL_SECONDS = 10, HEAVY_SECONDS = 50 };

/* ---- Patterns ---- */

static void add_numbered(buffer *out, batchrun_slice text, size_t number)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '@' || text.data[i] == '^')
            out->size +=
                (size_t)sprintf(buffer_reserve(out, 21), "%zu", number + (text.data[i] == '^'));
        else
            buffer_add(out, &text.data[i], 1);
    }
}

static void add_repeated(buffer *out, batchrun_slice text, size_t count)
{
    if (strcspn(text.data, "@^") < text.size) {
        for (size_t i = 0; i < count; i++)
            add_numbered(out, text, i);
        return;
    }
    const size_t size = text.size * count;
    char *const to = memcpy(buffer_reserve(out, size + text.size), text.data, text.size);
    for (size_t done = text.size; done < size; done *= 2)
        memcpy(to + done, to, size_min(done, size - done));
    out->size += size;
}

static const char *expand(const char *pattern, size_t count)
{
    buffer out = {0};
    for (const char *open; (open = strstr(pattern, OPEN));) {
        const char *const inside = open + strlen(OPEN), *const close = strstr(inside, CLOSE);
        add_numbered(&out, (batchrun_slice){pattern, (size_t)(open - pattern)}, count);
        add_repeated(&out, (batchrun_slice){inside, (size_t)(close - inside)}, count);
        pattern = close + strlen(CLOSE);
    }
    add_numbered(&out, text_slice(pattern), count);
    const char *const text = arena_copy(test_pool(), out.data, out.size);
    buffer_free(&out);
    return text;
}

/* ---- One run ---- */

/* Answers /hops?N with N redirects, and /headers?N and /body?N with a 404 of N KiB. */
static bool serve(web_request *request, void *argument)
{
    (void)argument;
    size_t count = strtoul(strchr(request->target, '?') + 1, NULL, 10);
    if (strstr(request->target, "hops") && count)
        return web_send_head(request, 302, "Location: /hops?%zu\r\nContent-Length: 0\r\n",
                             count - 1);
    if (strstr(request->target, "hops"))
        return web_reply(request, 200, "", "a\n");
    const bool headers = strstr(request->target, "headers");
    const char *const start = "HTTP/1.1 404 No\r\nConnection: close\r\n";
    bool open = web_send_body(request, text_slice(start)) &&
                (headers || web_send_body(request, text_slice("\r\n")));
    while (open && count--)
        open = web_send_body(request, text_slice(headers ? "X: " X1020 "\r\n" : X1024));
    if (open)
        web_send_body(request, text_slice(headers ? "\r\nbody\n" : ""));
    return false;
}

static void prepare(const trial *tried, size_t count)
{
    remove_tree(".batchrun");
    remove_tree("rejects");
    write_text("out", OLD_OUTPUT);
    write_text("job.yaml", expand(tried->job ?: LINES(""), count));
    write_text("in", expand(tried->input ?: "a\n", count));
    if (tried->shell)
        assert_exit(run_shell("%s", expand(tried->shell, count)), 0);
    if (tried->plugin)
        plugin_write("p", expand(tried->plugin, count));
}

static outcome run_capped(const trial *tried, size_t count)
{
    prepare(tried, count);
    const size_t memory = (tried->mebibytes ?: USUAL_MEBIBYTES) * MIB;
    launch how = fault_launch((fault){.kind = FAULT_NONE});
    how.measure_memory = !SANITIZED;
    /* This counts memory that is mapped and never touched, so it only keeps a runaway short. */
    how.max_data_size = SANITIZED ? 0 : memory + 4096 * MIB;
    how.max_cpu_seconds = tried->heavy || SANITIZED ? HEAVY_SECONDS : USUAL_SECONDS;
    if (strstr(read_text("job.yaml"), SERVER))
        how = launch_with(how, text_format("SERVER=%s", web_url(web_start(serve, NULL), "")));
    const char *const *arguments = NULL;
    char *rest = arena_text(test_pool(), expand(tried->command ?: "job.yaml j --threads 2", count));
    while (rest)
        arguments = list_join(arguments, LIST(strsep(&rest, " ")));
    const outcome ended = run_batchrun(how, arguments);
    assert_in_range(ended.peak_memory, 0, memory);
    return ended;
}

static const char *rejects(void)
{
    return file_exists("rejects") ? read_text("rejects") : "";
}

static void assert_works(const trial *tried, size_t count)
{
    assert_exit(run_capped(tried, count), 0);
    assert_string_equal(rejects(), "");
    if (!tried->command)
        assert_false(file_holds("out", text_slice(OLD_OUTPUT)));
}

static void assert_ends_as(const trial *tried, size_t count, const char *effect)
{
    const outcome ended = run_capped(tried, count);
    if (!strcmp(effect, BAD_RECORD) || !strcmp(effect, ITEM_IS_DEAD)) {
        assert_exit(ended, strcmp(effect, BAD_RECORD) ? 1 : 0);
        assert_contains(rejects(), tried->says);
        return;
    }
    assert_true(!strcmp(effect, REFUSED) || !strcmp(effect, STEP_FAILS));
    assert_exit_saying(ended, strcmp(effect, REFUSED) ? 1 : 2, tried->says);
    assert_file_text("out", OLD_OUTPUT);
}

/* ---- The tests ---- */

static const trial *begin(void **state)
{
    const trial *const tried = *state;
    if ((tried->heavy || (SANITIZED && tried->mebibytes)) && !getenv("HEAVY_LIMITS"))
        test_skip("this takes much time or memory; HEAVY_LIMITS=1 runs it");
    return tried;
}

static size_t figure_in(const char *cell)
{
    size_t figure = 0;
    for (; *cell != ' '; cell++)
        if (*cell != ',')
            figure = 10 * figure + (size_t)(*cell - '0');
    return figure * (cell[1] == 'K' ? KIB : cell[1] == 'M' ? MIB : cell[1] == 'G' ? 1024 * MIB : 1);
}

static const char *documented_table(void)
{
    const char *const page = read_text(project_path("docs/limits.md"));
    const char *const rows = strchr(strstr(page, "|---"), '\n');
    return arena_copy(test_pool(), rows, (size_t)(strstr(rows, "\n\n") - rows));
}

static void limit_holds_from_both_sides(void **state)
{
    const trial *const tried = begin(state);
    const char *const start = text_format("\n| %s | ", tried->name), *const table =
                                                                         documented_table();
    assert_contains(table, start);
    const char *const value = strstr(table, start) + strlen(start);
    const char *const effect = strstr(value, " | ") + strlen(" | ");
    const size_t count = (figure_in(value) - tried->besides) / (tried->unit ?: 1);
    assert_works(tried, count);
    assert_ends_as(tried, tried->is_least ? count - 1 : count + 1 + tried->slack,
                   arena_copy(test_pool(), effect, strcspn(effect, "|") - 1));
}

static void bomb_is_harmless(void **state)
{
    const trial *const tried = begin(state);
    if (tried->effect)
        assert_ends_as(tried, tried->count, tried->effect);
    else
        assert_works(tried, tried->count);
}

TEST(every_documented_limit_is_tried)
{
    assert_int_equal(text_count(documented_table(), "\n"), COUNT_OF(limits));
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[1 + COUNT_OF(limits) + COUNT_OF(bombs)] = {
        SCRATCH_TEST(every_documented_limit_is_tried)};
    trial trials[COUNT_OF(limits) + COUNT_OF(bombs)];
    memcpy(mempcpy(trials, limits, sizeof limits), bombs, sizeof bombs);
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        tests[1 + i] = (struct CMUnitTest){
            trials[i].name, i < COUNT_OF(limits) ? limit_holds_from_both_sides : bomb_is_harmless,
            scratch_enter, scratch_leave, &trials[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
