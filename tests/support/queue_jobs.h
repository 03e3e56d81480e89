/* Looks at a queue of jobs.yaml in the scratch folder, through the command line. */
#pragma once

#include "support/support.h"

/* For the built-in job `coalesce`. */
#define QUEUE "notifications"
#define DRAIN "jobs.yaml", "coalesce", "input=/dev/null"
#define ENQUEUE(...) assert_exit(RUN("enqueue", "jobs.yaml", QUEUE, __VA_ARGS__), 0)

static inline int64_t queue_figure(const char *line, const char *name)
{
    return report_number(
        report_parse(assert_exit(RUN("queue", "jobs.yaml", line, "--json"), 0).out), name);
}

/* As in "waiting 1, running 0, retrying 0, dead 0, coalesced 9". */
#define assert_counts(queue, expected)                                                             \
    assert_string_equal(assert_exit(RUN("queue", "jobs.yaml", queue), 0).out,                      \
                        text_format("%s: %s\n", queue, expected))

static inline size_t lines_in(const char *path)
{
    return file_exists(path) ? text_count(read_text(path), "\n") : 0;
}

/* {"key":"k0","n":0} and so on, going round the keys. */
static inline void write_notifications(const char *path, size_t count, size_t keys)
{
    assert_exit(
        run_shell("seq 0 %zu | awk '{ printf \"{\\\"key\\\":\\\"k%%d\\\",\\\"n\\\":%%d}\\n\","
                  " $1 %% %zu, $1 }' >%s",
                  count - 1, keys, path),
        0);
}
