#include "components/records/positions.h"

#include <string.h>

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* 0 if there is none. One that is too large comes out as more than POSITION_MOST. */
static uint32_t read_position(const char **at)
{
    uint32_t position = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        if (position <= POSITION_MOST)
            position = position * 10 + (uint32_t)(**at - '0');
    return position;
}

bool position_parse(batchrun_context *context, const char *name, const char *spelling,
                    position_range *range, const char **type)
{
    const char *at = skip_spaces(spelling);
    const uint32_t first = read_position(&at);
    uint32_t last = first;
    if (*skip_spaces(at) == '-') {
        at = skip_spaces(at) + 1;
        const char *const digits = skip_spaces(at);
        const char *after = digits;
        last = read_position(&after);
        if (after == digits)
            last = POSITION_OPEN;
        else
            at = after;
    }
    if (!first || last < first || (*at && *at != ' '))
        return context->host->fail(
            context, BATCHRUN_BAD_OPTION,
            "give the first and last position, from 1, and perhaps a type: 1-12, 13-15 int, 21-",
            "column \"%s\": \"%s\" does not start with a range", name, spelling);
    if (first > POSITION_MOST || (last > POSITION_MOST && last != POSITION_OPEN))
        return context->host->fail(context, BATCHRUN_BAD_OPTION, NULL,
                                   "column \"%s\": a position can be %d at most", name,
                                   POSITION_MOST);
    *range = (position_range){first - 1, last};
    *type = skip_spaces(at);
    return true;
}
