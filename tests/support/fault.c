#include "support/fault.h"

#include "support/files.h"

#include <stdlib.h>

static const char *mark(void)
{
    return scratch_path(".fault-struck");
}

const char *fault_name(fault_kind kind)
{
    static const char *const names[] = {"none", "kill",  "pause", "eio",
                                        "full", "short", "eintr", "memory"};
    return names[kind];
}

launch fault_launch(fault planned)
{
    remove_tree(mark());
    const bool allocates = planned.kind == FAULT_MEMORY;
    planned.call = allocates ? "allocate" : planned.call;
    const char *const *environment =
        LIST(text_format("FAULT_MARK=%s", mark()),
             text_format("FAULT_KIND=%s", fault_name(planned.kind)),
             text_format("FAULT_PATH=%s", planned.path ?: "*"),
             text_format("FAULT_BRIEF=%d", planned.brief && !getenv("FULL_SWEEP")),
             planned.kind == FAULT_NONE ? NULL : text_format("FAULT_AT=%u", planned.at),
             planned.call ? text_format("FAULT_CALL=%s", planned.call) : NULL);
    return launch_with_shims((launch){.environment = environment},
                             allocates ? "faults.so allocations.so" : "faults.so");
}

bool fault_struck(void)
{
    return file_exists(mark());
}

process *fault_start_paused(fault planned, const char *const *arguments)
{
    process *const running = start_batchrun(fault_launch(planned), arguments);
    WAIT_UNTIL(process_is_paused(running) || process_ends_within(running, 0));
    if (process_ends_within(running, 0))
        FAIL("the run ended before its pause:\n%s", process_wait(running).err);
    return running;
}
