#include "components/readers/fixed/grouping.h"

#define CONTROL_Z '\x1A'

bool fixed_is_blank(batchrun_slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != ' ' && text.data[i] != '\t')
            return false;
    return true;
}

static bool is_passed_over(const fixed_plan *plan, batchrun_slice line)
{
    return fixed_is_blank(line) || (line.size == 1 && *line.data == CONTROL_Z) ||
           (fixed_starts_with(line, plan->comment) && !fixed_has_return(line));
}

bool fixed_next_line(const fixed_plan *plan, fixed_cursor *lines, batchrun_slice *line)
{
    while (lines->at < lines->end) {
        const char *const feed = memchr(lines->at, '\n', (size_t)(lines->end - lines->at));
        if (!feed && !lines->whole)
            return false;
        *line = (batchrun_slice){lines->at, (size_t)((feed ?: lines->end) - lines->at)};
        line->size -= !feed && line->data[line->size - 1] == CONTROL_Z;
        line->size -= line->size && line->data[line->size - 1] == '\r';
        lines->at = feed ? feed + 1 : lines->end;
        if (!is_passed_over(plan, *line))
            return true;
    }
    return false;
}

/* Adds lines to a record that has its first. False if the text does not show where it ends. */
static bool extend(const fixed_plan *plan, fixed_cursor *lines, fixed_record *record)
{
    for (batchrun_slice line = record->text; !fixed_starts_with(line, plan->last_line);) {
        const bool found = fixed_next_line(plan, lines, &line);
        if (!found || fixed_starts_with(line, plan->first_line)) {
            lines->at = found ? line.data : lines->at;
            record->flaw = plan->last_line ? FIXED_LACKS_LAST : FIXED_SOUND;
            return found || lines->whole;
        }
        record->text.size = (size_t)(line.data + line.size - record->text.data);
    }
    return true;
}

bool fixed_next_record(const fixed_plan *plan, fixed_cursor *lines, fixed_record *record)
{
    record->flaw = FIXED_SOUND;
    if (!fixed_next_line(plan, lines, &record->text))
        return false;
    /* Each stray line is a bad record of its own, so that one skip cannot hide many. */
    if (plan->first_line && !fixed_starts_with(record->text, plan->first_line))
        record->flaw = FIXED_LACKS_FIRST;
    if (record->flaw || !fixed_spans_lines(plan) || extend(plan, lines, record))
        return true;
    lines->at = record->text.data;
    return false;
}
