#include "support/one_step.h"

#include "support/fault.h"
#include "support/files.h"

#include <string.h>

void one_step_write(const char *reader, const char *writer, const char *more)
{
    write_text(
        "job.yaml",
        text_format("jobs: {step: {steps: [{name: only, reader: {%s}, writer: {%s}, %s}]}}\n",
                    reader, writer, more));
}

outcome one_step_run(const char *reader, const char *writer, const char *more, size_t range_size)
{
    one_step_write(reader, writer, more);
    launch how = fault_launch((fault){.kind = FAULT_NONE});
    if (range_size)
        how = launch_with(how, text_format("BATCHRUN_RANGE_SIZE=%zu", range_size));
    return RUN_WITH(how, "job.yaml", "step", "--fresh");
}

const char *one_step_expect(const char *reader, const char *expected)
{
    static const struct {
        const char *more;
        size_t range_size;
    } ways[] = {{"threads: 1", 0}, {"threads: 3", 1}, {"threads: 2, chunk: 1", 7}};
    char *const json = arena_text(test_pool(), expected);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_exit(one_step_run(reader, "type: jsonl, path: out.jsonl",
                                 text_format(ONE_STEP_SKIPPING ", %s", ways[i].more),
                                 ways[i].range_size),
                    0);
        assert_file_text("out.jsonl", json);
        const char *const rejects = file_exists("rejects.jsonl") ? read_text("rejects.jsonl") : "";
        first = first ? first : rejects;
        assert_string_equal(rejects, first);
    }
    return first;
}
