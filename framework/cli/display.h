/* What a run shows on standard error while it goes: notices, the progress bar and summaries. */
#pragma once

#include "cli/arguments.h"
#include "engine/listener.h"

typedef struct {
    const char *job;
    bool notices, summaries, starts, bar; /* what is wanted */
    bool bar_drawn;
} display;

/* Chooses what to show from the verbosity and from whether standard error is a terminal. */
display display_for(const char *job, verbosity level);
/* The display must outlive the listener. */
job_listener display_listener(display *screen);
/* Erases the bar, so that something else can be printed. */
void display_clear(display *screen);
