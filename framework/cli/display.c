#include "cli/display.h"

#include "base/file.h"
#include "cli/format.h"
#include "cli/progress_bar.h"
#include "cli/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_REST_OF_LINE "\x1b[K"
#define USUAL_COLUMNS 80

display display_for(const char *job, verbosity level)
{
    const bool watched = level != VERBOSITY_QUIET && isatty(STDERR_FILENO);
    const char *const terminal = getenv("TERM");
    return (display){
        .job = job,
        .notices = level != VERBOSITY_QUIET,
        .summaries = watched || level == VERBOSITY_VERBOSE,
        .starts = level == VERBOSITY_VERBOSE,
        .bar = watched && !(terminal && strcmp(terminal, "dumb") == 0),
    };
}

/* A run that was sent to the background must not draw over the shell's prompt. */
static bool in_background(void)
{
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* Asked each time, since a window can be resized. */
static size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

void display_clear(display *screen)
{
    if (screen->bar_drawn && !in_background())
        console_raw("\r" ERASE_REST_OF_LINE);
    screen->bar_drawn = false;
}

/* One write covers the old line and only then erases what is left of it, so nothing flickers. The
 * last columns stay free for the terminal's echo of ^C, which would otherwise wrap the line. */
static void draw_bar(void *context, const step_progress *progress)
{
    display *const screen = context;
    if (!screen->bar || in_background())
        return;
    const size_t columns = terminal_columns();
    const size_t margin = columns > sizeof "^C" ? sizeof "^C" : columns;
    arena pool = {0};
    console_raw(arena_format(&pool, "\r%s" ERASE_REST_OF_LINE,
                             progress_bar_line(&pool, progress, columns - margin)));
    arena_free(&pool);
    screen->bar_drawn = true;
}

static void show_notice(void *context, const char *step, const char *text)
{
    (void)step;
    display *const screen = context;
    if (!screen->notices)
        return;
    display_clear(screen);
    console_complain(text, NULL);
}

static void show_alarm(void *context, const error *err)
{
    display_clear(context);
    console_complain(err->message, err->hint);
}

static void show_job_start(void *context, const claim *held)
{
    const display *const screen = context;
    if (screen->starts || (screen->summaries && held->resumed))
        console_line("%s: %s instance %" PRId64 " as execution %" PRId64, screen->job,
                     held->resumed ? "resuming" : "starting", held->instance, held->token);
}

static void show_step_start(void *context, const step_progress *progress)
{
    display *const screen = context;
    if (screen->starts) {
        display_clear(screen);
        console_line("%s/%s: STARTED", screen->job, progress->step);
    }
    draw_bar(screen, progress);
}

static void show_step_end(void *context, const step_progress *progress)
{
    display *const screen = context;
    if (!screen->summaries)
        return;
    display_clear(screen);
    arena pool = {0};
    console_line("%s/%s: %s, %s, took %s%s", screen->job, progress->step,
                 run_status_name(progress->status), report_totals(&pool, &progress->counters),
                 format_duration(&pool, progress->elapsed), progress_rate(&pool, " at ", progress));
    arena_free(&pool);
}

static void show_program_output(void *context, batchrun_slice text)
{
    display *const screen = context;
    if (!screen->summaries)
        return;
    error unseen;
    display_clear(screen);
    file_write(STDERR_FILENO, "standard error", text.data, text.size, &unseen);
}

job_listener display_listener(display *screen)
{
    return (job_listener){
        .context = screen,
        .notice = show_notice,
        .alarm = show_alarm,
        .job_began = show_job_start,
        .step_began = show_step_start,
        .step_moved = draw_bar,
        .step_ended = show_step_end,
        .program_printed = show_program_output,
    };
}
