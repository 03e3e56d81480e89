#include "cli/progress_bar.h"

#include "base/clock.h"
#include "base/memory.h"
#include "cli/format.h"

#include <string.h>

#define SHORTEST_SAMPLE (50 * MILLISECOND)
#define LONGEST_ESTIMATE (1000.0 * 24 * 3600)
#define NARROWEST_BAR 10
#define WIDEST_BAR 40
/* The figures get fixed columns, so that the bar keeps its length while they change. */
#define PERCENT_COLUMNS 5
#define AMOUNT_COLUMNS 22
#define RATE_COLUMNS 12
#define LEFT_COLUMNS 13

/* Bytes a second, or 0 if it is too early to tell. */
static double rate_of(const step_progress *progress)
{
    if (progress->elapsed < SHORTEST_SAMPLE || progress->bytes_done <= progress->bytes_before)
        return 0;
    return (double)(progress->bytes_done - progress->bytes_before) * SECOND /
           (double)progress->elapsed;
}

const char *progress_rate(arena *pool, const char *before, const step_progress *progress)
{
    const double rate = rate_of(progress);
    return rate > 0 ? arena_format(pool, "%s%s/s", before, format_bytes(pool, rate)) : "";
}

static const char *time_left(arena *pool, const step_progress *progress)
{
    const double rate = rate_of(progress);
    if (rate <= 0 || progress->bytes_done >= progress->bytes_total)
        return "";
    const double seconds = (double)(progress->bytes_total - progress->bytes_done) / rate;
    if (seconds > LONGEST_ESTIMATE)
        return "";
    const int64_t whole = (int64_t)seconds + 1;
    return whole < 60 ? arena_format(pool, "%ds left", (int)whole)
                      : arena_format(pool, "%s left", format_duration(pool, whole * SECOND));
}

static const char *bar(arena *pool, double share, size_t cells)
{
    char *const inside = ARENA_NEW(pool, char, cells + 1);
    memset(inside, '-', cells);
    memset(inside, '#', (size_t)(share * (double)cells));
    return arena_format(pool, " [%s]", inside);
}

/* Right-aligns the text in its columns if `*room` still has them. */
static const char *if_room(arena *pool, size_t *room, size_t columns, const char *text)
{
    if (*room < columns)
        return "";
    *room -= columns;
    return arena_format(pool, "%*s", (int)columns, text);
}

static const char *known_total(arena *pool, const step_progress *progress, size_t room)
{
    const double done = (double)progress->bytes_done;
    const double total = (double)progress->bytes_total;
    const double share = done < total ? done / total : 1;
    const size_t brackets = strlen(" []");
    const char *const percent =
        if_room(pool, &room, PERCENT_COLUMNS, arena_format(pool, "%d%%", (int)(share * 100)));
    const char *const left = if_room(pool, &room, LEFT_COLUMNS, time_left(pool, progress));
    const char *const rate = if_room(pool, &room, RATE_COLUMNS, progress_rate(pool, "", progress));
    if (room < NARROWEST_BAR + brackets)
        return arena_format(pool, "%s%s%s", percent, rate, left);
    room -= NARROWEST_BAR + brackets;
    const char *const amount = if_room(
        pool, &room, AMOUNT_COLUMNS,
        arena_format(pool, "%s of %s", format_bytes(pool, done), format_bytes(pool, total)));
    return arena_format(pool, "%s%s%s%s%s",
                        bar(pool, share, size_min(NARROWEST_BAR + room, WIDEST_BAR)), percent,
                        amount, rate, left);
}

static const char *unknown_total(arena *pool, const step_progress *progress)
{
    const char *const amount =
        progress->bytes_done
            ? format_bytes(pool, (double)progress->bytes_done)
            : arena_format(pool, "read %s", format_count(pool, progress->counters.read));
    return arena_format(pool, "  %s%s  %s", amount, progress_rate(pool, "  ", progress),
                        format_duration(pool, progress->elapsed));
}

const char *progress_bar_line(arena *pool, const step_progress *progress, size_t width)
{
    const char *const name = format_clip(pool, format_harmless(pool, progress->step), width / 3);
    const char *const title =
        progress->step_count > 1
            ? arena_format(pool, "%s %zu/%zu", name, progress->index + 1, progress->step_count)
            : name;
    const size_t room = width - size_min(width, format_width(title));
    const char *const figures =
        progress->bytes_total ? known_total(pool, progress, room) : unknown_total(pool, progress);
    return format_clip(pool, arena_format(pool, "%s%s", title, figures), width);
}
