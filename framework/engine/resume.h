/* Decides how much of an unfinished instance's work still stands. */
#pragma once

#include "engine/flow.h"

typedef enum {
    RESUME_WHERE_LEFT,
    RESUME_FRESH,  /* forget all, unless rows would then be added again */
    RESUME_FORCED, /* forget all */
} resume_mode;

/* Restores the flow's steps, and checks each checkpoint against the step's definition, input and
 * files. Work that no longer holds is forgotten with a notice, or the resume is refused if doing it
 * again would double it. Files that no checkpoint names are removed. */
bool resume_flow(flow *outermost, resume_mode mode, error *err);
/* Drops what the instance keeps in users' databases, and says how many of its rows stay there. */
bool resume_give_up(flow *outermost, error *err);
