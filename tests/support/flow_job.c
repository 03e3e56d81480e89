#include "support/flow_job.h"

#include "support/files.h"

#include <string.h>

void flow_job_write(const char *text)
{
    static const char script[] = "name=${BATCHRUN_STEP##*/} code=0\n"
                                 "printf '%s ' \"$BATCHRUN_STEP\" >>ran.txt\n"
                                 "while [ -e $name.hold ]; do : >$name.held; sleep 0.01; done\n"
                                 "[ ! -e $name.exit ] || read code <$name.exit\n"
                                 "exit $code\n";
    write_text("do.sh", script);
    write_text("jobs.yaml", "x-do: &do {type: command, run: [sh, do.sh]}\n");
    for (const char *mark; (mark = strstr(text, "DO")); text = mark + strlen("DO"))
        append_text("jobs.yaml", text_format("%.*stasklet: *do ", (int)(mark - text), text));
    append_text("jobs.yaml", text_format("%s\n", text));
}

void flow_job_write_steps(const char *keys, const char *steps)
{
    flow_job_write(text_format("jobs: {j: {%s steps: [%s]}}", keys, steps));
}

void flow_job_set_exit(const char *step, int code)
{
    write_text(text_format("%s.exit", step), text_format("%d\n", code));
}

process *flow_job_start_held(launch how, const char *step)
{
    const char *const held = text_format("%s.held", step);
    remove_tree(held);
    write_text(text_format("%s.hold", step), "");
    process *const running = START_WITH(how, "jobs.yaml", "j");
    WAIT_UNTIL(file_exists(held));
    return running;
}

void flow_job_release(const char *step)
{
    remove_tree(text_format("%s.hold", step));
}

const char *flow_job_ran(void)
{
    const char *const steps = file_exists("ran.txt") ? read_text("ran.txt") : "";
    remove_tree("ran.txt");
    return steps;
}
