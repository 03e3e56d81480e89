/* A position is a character or, in a layout with a delimiter, a field. */
#include "components/readers/fixed/cut.h"

#include "base/memory.h"
#include "components/readers/fixed/grouping.h"
#include "components/records/characters.h"
#include "components/records/value.h"

/* Where a line's positions start. */
typedef struct {
    batchrun_slice line;
    const uint32_t *starts; /* NULL if each is a byte */
    size_t count;           /* of positions; exact only up to the layout's width */
    size_t gap;             /* bytes between two */
} ruler;

const fixed_layout *fixed_layout_of(const fixed_plan *plan, batchrun_slice line)
{
    const fixed_layout *best = NULL;
    for (size_t i = 0; i < plan->layout_count; i++) {
        const fixed_layout *const layout = &plan->layouts[i];
        const size_t size = layout->prefix_size;
        if ((!best || size > best->prefix_size) &&
            (!size || (size <= line.size && *line.data == *layout->prefix &&
                       !memcmp(line.data, layout->prefix, size))))
            best = layout;
    }
    return best;
}

bool fixed_reject_unknown(const fixed_cutter *cutter, batchrun_slice line)
{
    return FIXED_REJECT(cutter, "add one to `layouts`; one with no columns takes any rest",
                        "no layout has a prefix that starts %s", value_quote(line).text);
}

static ruler measure_characters(uint32_t *starts, size_t width, batchrun_slice line)
{
    size_t count = 0;
    for (size_t i = 0; i < line.size && count <= width; i++) {
        starts[count] = (uint32_t)i;
        count += character_starts_at(line.data[i]);
    }
    return (ruler){line, starts, count, 0};
}

static ruler measure_fields(uint32_t *starts, const fixed_layout *layout, batchrun_slice line)
{
    const size_t gap = strlen(layout->delimiter);
    size_t count = 1;
    starts[0] = 0;
    for (size_t i = 0; i + gap <= line.size && count <= layout->width; i++)
        if (line.data[i] == *layout->delimiter &&
            (gap == 1 || !memcmp(line.data + i, layout->delimiter, gap))) {
            starts[count++] = (uint32_t)(i + gap);
            i += gap - 1;
        }
    return (ruler){line, starts, count, gap};
}

static ruler measure(const fixed_cutter *cutter, const fixed_layout *layout, batchrun_slice line)
{
    if (layout->delimiter)
        return measure_fields(cutter->starts, layout, line);
    if (cutter->ascii || characters_are_ascii(line))
        return (ruler){line, NULL, line.size, 0};
    return measure_characters(cutter->starts, layout->width, line);
}

static inline batchrun_slice text_in(const ruler *marks, position_range range)
{
    size_t start = size_min(range.start, marks->line.size);
    size_t end = size_min(range.end, marks->line.size);
    if (marks->starts) {
        start = range.start < marks->count ? marks->starts[range.start] : marks->line.size;
        end = range.end != POSITION_OPEN && range.end < marks->count
                  ? marks->starts[range.end] - marks->gap
                  : marks->line.size;
    }
    const char *const data = marks->line.data;
    while (start < end && data[end - 1] == ' ')
        end--;
    while (start < end && data[start] == ' ')
        start++;
    return (batchrun_slice){data + start, end - start};
}

/* A line may have lost its trailing spaces, but a number stands at its column's right edge. */
static bool check_short_line(const fixed_cutter *cutter, const fixed_layout *layout,
                             const ruler *marks)
{
    for (size_t i = 0; i < layout->spellings.count; i++) {
        const fixed_column *const column = &layout->columns[i];
        const bool open = column->range.end == POSITION_OPEN;
        if (marks->count >= (open ? column->range.start : column->range.end))
            continue;
        if (layout->delimiter)
            return FIXED_REJECT(cutter, NULL, "column \"%s\": the line %s has only %zu fields",
                                column->name, value_quote(marks->line).text, marks->count);
        if (cutter->plan->strict ||
            (position_holds_number(column->type) && marks->count > column->range.start))
            return FIXED_REJECT(
                cutter, NULL, "column \"%s\": %s is cut short: the line ends at %zu", column->name,
                value_quote(text_in(marks, column->range)).text, marks->count);
    }
    return true;
}

static bool check_long_line(const fixed_cutter *cutter, const fixed_layout *layout,
                            const ruler *marks)
{
    const batchrun_slice rest = text_in(marks, (position_range){layout->width, POSITION_OPEN});
    if (layout->open || !layout->spellings.count || fixed_is_blank(rest))
        return true;
    return FIXED_REJECT(cutter, "if it belongs there, widen the last column or add one",
                        "%s stands after the last column, which ends at %u", value_quote(rest).text,
                        layout->width);
}

bool fixed_cut(const fixed_cutter *cutter, const fixed_layout *layout, batchrun_slice line,
               batchrun_value *row, size_t stride)
{
    if (!cutter->no_returns && fixed_has_return(line))
        return FIXED_REJECT(cutter, FIXED_RETURN_HINT, FIXED_RETURN_REASON);
    const ruler marks = measure(cutter, layout, line);
    if ((marks.count < layout->width && !check_short_line(cutter, layout, &marks)) ||
        (marks.count > layout->width && !check_long_line(cutter, layout, &marks)))
        return false;
    const fixed_column *const end = layout->columns + layout->spellings.count;
    for (const fixed_column *column = layout->columns; column < end; column++) {
        const batchrun_slice text = text_in(&marks, column->range);
        row[column->field * stride] = value_of_text(BATCHRUN_VALUE_TEXT, text.data, text.size);
    }
    return true;
}
