/* batchrun next: prints a job's coming fire times. */

#include "base/clock.h"
#include "cli/schedule_report.h"
#include "schedule/schedule.h"

#define USUAL_COUNT 5

static exit_code perform(invocation *call)
{
    schedule plan;
    if (!schedule_report_expect(call) ||
        !schedule_load(&call->pool, call->job, &plan, &call->found))
        return EXIT_USAGE;
    const arguments *const given = &call->given;
    int64_t time = clock_calendar_now();
    if (given->after && !timetable_parse_instant(&plan.times, given->after, &time)) {
        diagnostics_add(&call->found, (source_place){0}, "write it as 2027-01-02T03:04:05+01:00",
                        "--after: \"%s\" is not an instant", given->after);
        return EXIT_USAGE;
    }
    for (size_t left = given->count ?: USUAL_COUNT;
         left && (time = timetable_next(&plan.times, time)) != NEVER; left--) {
        const char *const text = timetable_format(&call->pool, &plan.times, time);
        if (given->json)
            output_json_item(&call->out, json_string(text));
        else
            output_line(&call->out, "%s", text);
    }
    if (given->json)
        output_json_end(&call->out);
    return EXIT_DONE;
}

const command next_command = {
    .name = "next",
    .operands = "FILE JOB [--after INSTANT] [--count N]",
    .help = "Print the job's coming fire times",
    .job = JOB_REQUIRED,
    .perform = perform,
};
