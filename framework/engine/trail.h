/* The steps that an unfinished instance has come through, and those at which it stands. */
#pragma once

#include "engine/flow.h"

/* In the order in which they ran. A group or a job comes after the steps inside it. */
typedef struct {
    flow_step **steps;
    size_t count;
    const step *lost; /* one whose database has less than the repository says, or NULL */
    arena pool;
    name_table places;
    /* From review_survey: */
    buffer published;    /* the files that completed steps have published */
    size_t last_tasklet; /* the place of the last that may have moved files; or 0 */
} trail;

/* Follows the recorded routes from the flow's start. Each step on the way is prepared and restored
 * to what it last committed. With `rerun`, those marked `always` are run again as they are met. */
bool trail_follow(trail *found, flow *outermost, bool rerun, error *err);
/* NULL if no step of that name is on the trail. */
const flow_step *trail_find(const trail *found, const char *name);
void trail_free(trail *found);
