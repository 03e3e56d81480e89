#include "components/readers/xml/place.h"

#include "components/records/characters.h"

bool xml_selector_parse(batchrun_context *context, const char *element, xml_selector *selector)
{
    selector->names =
        context->host->allocate(context, (strlen(element) + 1) * sizeof(batchrun_slice));
    selector->from_root = *element == '/' && element[1] != '/';
    for (const char *at = element + strspn(element, "/");; at++) {
        const size_t size = strcspn(at, "/<>[]@*=\"' \t\r\n");
        selector->names[selector->count++] = (batchrun_slice){at, size};
        at += size;
        if (!size || (*at && *at != '/'))
            return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                       "as in order, orders/order or /export/orders/order",
                                       "element \"%s\" is not a name or a path of names", element);
        if (!*at)
            return true;
    }
}

/* Of the open element whose <name> ends at `end`. */
static batchrun_slice name_before(const xml_place *place, size_t end)
{
    const char *const name = (const char *)memrchr(place->open.data, '<', end) + 1;
    return (batchrun_slice){name, (size_t)(place->open.data + end - 1 - name)};
}

static bool name_matches(batchrun_slice wanted, batchrun_slice name)
{
    return xml_same_name(wanted, name) || xml_same_name(wanted, xml_local_name(name));
}

bool xml_selects(const xml_selector *selector, const xml_place *place, batchrun_slice name)
{
    size_t parents = selector->count - 1;
    if (parents > place->depth || (selector->from_root && parents != place->depth) ||
        !name_matches(selector->names[parents], name))
        return false;
    for (size_t end = place->open.size; parents--; end -= name.size + 2) {
        name = name_before(place, end);
        if (!name_matches(selector->names[parents], name))
            return false;
    }
    return true;
}

bool xml_place_is_whole(const xml_place *place)
{
    size_t names = 0;
    for (size_t i = 0; i < place->open.size; i++) {
        const bool starts = place->open.data[i] == '<';
        if (starts && (i + 1 == place->open.size || place->open.data[i + 1] == '<'))
            return false;
        names += starts;
    }
    return names >= place->depth;
}

void xml_place_enter(xml_place *place, batchrun_slice name)
{
    buffer_add(&place->open, "<", 1);
    buffer_add(&place->open, name.data, name.size);
    buffer_add(&place->open, ">", 1);
    place->depth++;
}

void xml_place_leave(xml_place *place)
{
    place->open.size -= name_before(place, place->open.size).size + 2;
    place->depth--;
}

void xml_place_copy(xml_place *to, const xml_place *from)
{
    buffer open = to->open;
    open.size = 0;
    buffer_add(&open, from->open.data, from->open.size);
    *to = *from;
    to->open = open;
}

uint64_t xml_column_after(uint64_t column, batchrun_slice text)
{
    const char *const feed = memrchr(text.data, '\n', text.size);
    if (!feed)
        return column + characters_count(text);
    return characters_count((batchrun_slice){feed + 1, (size_t)(text.data + text.size - feed - 1)});
}

/* What follows the element that `first` starts, or NULL if the text ends first. Only tags of its
 * own name can end it, so all others are left for expat to judge. */
static const char *after_element(const xml_markup *first, const char *end)
{
    const char *at = first->end;
    for (size_t depth = first->kind == XML_MARKUP_START; depth && at;) {
        const xml_markup next = xml_next_markup(xml_skip_tags(at, end, *first->name.data), end);
        at = next.end;
        if (xml_same_name(first->name, next.name))
            depth = depth + (next.kind == XML_MARKUP_START) - (next.kind == XML_MARKUP_END);
    }
    return at;
}

/* What follows the record that `first` starts, or NULL if the text ends first. If the record does
 * not end because it is malformed or too deep, nothing after it matters, and it takes in all that.
 */
static const char *after_record(const xml_markup *first, const char *end)
{
    const char *at = after_element(first, end);
    if (at)
        return at;
    batchrun_slice open[XML_MOST_DEPTH];
    open[0] = first->name;
    at = first->end;
    for (size_t depth = 1; depth;) {
        const xml_markup next = xml_next_markup(at, end);
        if (next.kind == XML_MARKUP_UNFINISHED)
            return NULL;
        at = next.end;
        if (next.kind == XML_MARKUP_START && depth < XML_MOST_DEPTH)
            open[depth++] = next.name;
        else if (next.kind == XML_MARKUP_END && xml_same_name(open[depth - 1], next.name))
            depth--;
        else if (next.kind != XML_MARKUP_EMPTY && next.kind != XML_MARKUP_OTHER)
            break;
    }
    const char *const last_tag = memrchr(at, '<', (size_t)(end - at));
    return last_tag ? last_tag : at;
}

static void survey_tag(xml_survey *survey, size_t depth, const xml_markup *tag)
{
    if (tag->kind != XML_MARKUP_END && survey->sibling.size &&
        xml_same_name(buffer_slice(&survey->sibling), tag->name) &&
        (!survey->repeated.size || depth < survey->repeated_depth)) {
        survey->repeated.size = 0;
        buffer_add(&survey->repeated, tag->name.data, tag->name.size);
        survey->repeated_depth = depth;
    }
    survey->sibling.size = 0;
    if (tag->kind != XML_MARKUP_START)
        buffer_add(&survey->sibling, tag->name.data, tag->name.size);
}

static void pass_tag(xml_place *place, xml_survey *survey, const xml_markup *tag)
{
    if (!survey->found)
        survey_tag(survey, place->depth, tag);
    if (tag->kind == XML_MARKUP_START && place->depth < XML_MOST_DEPTH)
        xml_place_enter(place, tag->name);
    if (tag->kind == XML_MARKUP_END && place->depth)
        xml_place_leave(place);
}

size_t xml_frame(const xml_selector *selector, xml_place *place, xml_survey *survey,
                 batchrun_slice text, size_t *limit)
{
    const char *const end = text.data + text.size;
    const char *at = text.data;
    for (bool full = false; !full;) {
        xml_markup next = xml_next_markup(at, end);
        const bool opens = next.kind == XML_MARKUP_START || next.kind == XML_MARKUP_EMPTY;
        const bool record = opens && xml_selects(selector, place, next.name);
        next.end = record ? after_record(&next, end) : next.end;
        if (!next.end)
            break;
        at = next.end;
        survey->found |= record;
        full = record && *limit && !--*limit;
        if (!opens && next.kind != XML_MARKUP_END)
            continue;
        if (!record)
            pass_tag(place, survey, &next);
        place->root_ended = !place->depth;
    }
    const batchrun_slice framed = {text.data, (size_t)(at - text.data)};
    place->column = xml_column_after(place->column, framed);
    return framed.size;
}
