/* Outside the array, this is a validating parser that takes one token at a time and keeps its stack
 * in bits, so that it can stop between any two tokens and inside a string. Inside the array it
 * passes over each element by counting brackets, since that part runs on one thread at a time.
 *
 * Counting finds the right end of every valid element. An element that lacks a quote or a bracket
 * may have run into its neighbours, which `json_check_outline` tells afterwards. */
#include "components/json/document.h"

#include "base/memory.h"

#define USE_JSONL "if the file has one object on each line, use the reader `jsonl`"
#define SET_POINTER "set `pointer` to the array of records, as in /data/items; " USE_JSONL

enum { VALUE, FIRST_VALUE, KEY, FIRST_KEY, COLON, NEXT, REST_OF_STRING, NOTHING, FAILED };

/* Each step below returns where the walk goes on, or NULL if it must wait or has failed. */

static const char *fail(json_walk *walk, const char *at, const char *problem, const char *hint)
{
    walk->hint = hint;
    return json_fail(&walk->fault, at, problem);
}

static const char *expect(json_walk *walk, uint64_t expected, const char *at)
{
    walk->place.expected = expected;
    return at;
}

static const char *end_value(json_walk *walk, const char *at)
{
    return expect(walk, walk->place.depth ? NEXT : NOTHING, at);
}

static bool in_object(const json_place *place)
{
    return place->objects[(place->depth - 1) / 64] >> (place->depth - 1) % 64 & 1;
}

static bool in_records(const json_walk *walk)
{
    return walk->place.matched > walk->pointer.count;
}

/* The step of the pointer that applies in the innermost object or array, if one does. */
static const json_step *current_step(const json_walk *walk)
{
    const json_place *const place = &walk->place;
    return place->depth && place->matched == place->depth ? &walk->pointer.steps[place->depth - 1]
                                                          : NULL;
}

static bool value_is_on_the_way(const json_walk *walk)
{
    const json_place *const place = &walk->place;
    const json_step *const step = current_step(walk);
    if (walk->lenient || place->found || !step)
        return !walk->lenient && !place->depth;
    return in_object(place) ? place->chosen : place->index == step->index;
}

static const char *fail_not_found(json_walk *walk, const char *at)
{
    return fail(walk, at, "the document has nothing at `pointer`", SET_POINTER);
}

static const char *open_nested(json_walk *walk, const char *at, bool on_the_way)
{
    json_place *const place = &walk->place;
    if (place->depth == JSON_MAX_DEPTH)
        return fail(walk, at, JSON_TOO_DEEP, NULL);
    const uint64_t bit = UINT64_C(1) << place->depth % 64;
    uint64_t *const bits = &place->objects[place->depth++ / 64];
    *bits = *at == '{' ? *bits | bit : *bits & ~bit;
    if (on_the_way) {
        place->matched++;
        place->index = 0;
        place->found = in_records(walk);
    }
    return expect(walk, *at == '{' ? FIRST_KEY : FIRST_VALUE, at + 1);
}

static const char *close_nested(json_walk *walk, const char *at)
{
    json_place *const place = &walk->place;
    if (place->matched == place->depth) {
        if (!place->found)
            return fail_not_found(walk, at);
        place->matched--;
    }
    place->depth--;
    return end_value(walk, at + 1);
}

/* The last character of a piece may be cut, so one that is not ASCII is left for the next. */
static const char *last_boundary(const char *start, const char *end)
{
    const char *at = end;
    while (at > start && end - at < 3 && (at[-1] & 0xC0) == 0x80)
        at--;
    return at > start && (at[-1] & 0xC0) == 0xC0 ? at - 1 : end;
}

static const char *take_string_part(json_walk *walk, const char *at)
{
    const char *const stop = json_skip_plain(at, walk->end);
    if (stop == walk->end) {
        const char *const boundary = walk->whole ? stop : last_boundary(at, stop);
        return boundary > at ? boundary : NULL;
    }
    if (*stop == '"')
        return end_value(walk, stop + 1);
    if (stop > at)
        return stop;
    char character[4];
    const char *const after = json_read_escape(at, walk->end, &(char *){character}, &walk->fault);
    if (!walk->whole && walk->end - at < JSON_LONGEST_ESCAPE)
        walk->fault.at = NULL;
    return after;
}

/* A line feed in a string means, more often than not, that a quote is missing. */
static const char *skip_any_string(json_walk *walk, const char *at)
{
    const char *const after = json_skip_string(at, walk->end);
    if (memchr(at, '\n', (size_t)((after ? after : walk->end) - at)))
        return fail(walk, at, "a string is not closed on its line", NULL);
    return after;
}

static const char *skip_word(json_walk *walk, const char *at)
{
    const char *const after = json_skip_word(at, walk->end);
    if (after == at)
        return fail(walk, at, "expected a value", NULL);
    return after < walk->end || walk->whole ? after : NULL;
}

static const char *take_word(json_walk *walk, const char *at)
{
    const char *const after = skip_word(walk, at);
    if (!after)
        return NULL;
    const char *const valid =
        walk->lenient ? after : json_read_word(at, after, &(batchrun_value){0}, &walk->fault);
    if (valid == after)
        return end_value(walk, after);
    return valid ? fail(walk, at, "expected a value", NULL) : NULL;
}

static bool opens_nested(const char *at)
{
    return *at == '{' || *at == '[';
}

static const char *take_element(json_walk *walk, const char *at)
{
    const char *const after =
        opens_nested(at) || *at == '"' ? json_skip_value(at, walk->end) : skip_word(walk, at);
    if (!after)
        return NULL;
    walk->element = (batchrun_slice){at, (size_t)(after - at)};
    return end_value(walk, after);
}

static const char *take_value(json_walk *walk, const char *at)
{
    if (*at == ']' && walk->place.depth && !in_object(&walk->place))
        return fail(walk, at, "an array cannot end with a comma", NULL);
    if (!walk->place.depth && !walk->lenient && !opens_nested(at))
        return fail(walk, at, "a JSON document with records starts with [ or {",
                    "remove whatever stands before it, such as a comment");
    if (in_records(walk))
        return take_element(walk, at);
    const bool on_the_way = value_is_on_the_way(walk);
    if (on_the_way && walk->place.depth == walk->pointer.count && *at != '[')
        return fail(walk, at,
                    walk->pointer.count ? "the value at `pointer` is not an array"
                                        : "the document is not an array",
                    SET_POINTER);
    if (opens_nested(at))
        return open_nested(walk, at, on_the_way);
    if (on_the_way)
        return fail_not_found(walk, at);
    if (*at != '"')
        return take_word(walk, at);
    if (!walk->lenient)
        return expect(walk, REST_OF_STRING, at + 1);
    at = skip_any_string(walk, at);
    return at ? end_value(walk, at) : NULL;
}

static const char *take_key(json_walk *walk, const char *at)
{
    if (walk->lenient) {
        at = *at == '"' ? skip_any_string(walk, at) : skip_word(walk, at);
        return at ? expect(walk, COLON, at) : NULL;
    }
    if (*at != '"')
        return fail(walk, at, "expected a key in double quotes", NULL);
    const char *const after = json_skip_string(at, walk->end);
    batchrun_value key;
    if (!after)
        return NULL;
    if (!json_scan_string(walk->scanner, at, after, &key))
        return fail(walk, walk->scanner->fault.at, walk->scanner->fault.problem, NULL);
    const json_step *const step = current_step(walk);
    walk->place.chosen = step && json_same_text(step->key, (batchrun_slice){key.text, key.size});
    if (walk->place.chosen && walk->place.found)
        return fail(walk, at, "a key of `pointer` stands twice in its object", NULL);
    return expect(walk, COLON, after);
}

static const char *take_separator(json_walk *walk, const char *at)
{
    json_place *const place = &walk->place;
    const bool object = in_object(place);
    if (*at == (object ? '}' : ']'))
        return close_nested(walk, at);
    if (*at != ',')
        return fail(walk, at, json_expected_next(object), NULL);
    place->index += place->matched == place->depth;
    if (walk->lenient)
        return expect(walk, object ? FIRST_KEY : FIRST_VALUE, at + 1);
    return expect(walk, object ? KEY : VALUE, at + 1);
}

static const char *take_token(json_walk *walk, const char *at)
{
    switch (walk->place.expected) {
    case FIRST_VALUE:
        return *at == ']' ? close_nested(walk, at) : take_value(walk, at);
    case VALUE:
        return take_value(walk, at);
    case FIRST_KEY:
        return *at == '}' ? close_nested(walk, at) : take_key(walk, at);
    case KEY:
        return take_key(walk, at);
    case COLON:
        return *at == ':' ? expect(walk, VALUE, at + 1) : fail(walk, at, "expected a colon", NULL);
    case NEXT:
        return take_separator(walk, at);
    case REST_OF_STRING:
        return take_string_part(walk, at);
    default:
        return fail(walk, at, "there is more after the document's end", USE_JSONL);
    }
}

json_walk_event json_walk_next(json_walk *walk)
{
    for (walk->element.data = NULL; walk->place.expected != FAILED && !walk->element.data;) {
        if (walk->place.expected != REST_OF_STRING)
            walk->at = json_skip_space(walk->at, walk->end);
        const char *const next = walk->at < walk->end ? take_token(walk, walk->at) : NULL;
        if (next)
            walk->at = next;
        else if (walk->fault.at)
            walk->place.expected = FAILED;
        else
            return JSON_WALK_WAITING;
    }
    if (walk->element.data)
        return JSON_WALK_ELEMENT;
    walk->at = last_boundary(walk->at, walk->end);
    return JSON_WALK_FAILED;
}

bool json_walk_ended(const json_walk *walk)
{
    return walk->place.expected == NOTHING;
}

bool json_check_outline(batchrun_slice text, json_fault *fault)
{
    json_walk walk = {
        .at = text.data, .end = text.data + text.size, .whole = true, .lenient = true};
    const bool sound = json_walk_next(&walk) != JSON_WALK_FAILED;
    *fault = walk.fault;
    return sound;
}

void json_place_pack(buffer *out, const json_place *place)
{
    uint64_t numbers[sizeof *place / sizeof(uint64_t)];
    memcpy(numbers, place, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_number(out, numbers[i]);
}

static bool is_possible(const json_place *place, json_path pointer)
{
    const uint64_t next = place->expected;
    if (place->depth > JSON_MAX_DEPTH || place->matched > place->depth)
        return false;
    if (!place->depth)
        return next == VALUE || next == NOTHING || next == FAILED;
    return place->matched <= pointer.count ||
           (place->depth == pointer.count + 1 && !in_object(place) && next != KEY &&
            next != FIRST_KEY);
}

json_place json_place_unpack(unpacker *in, json_path pointer)
{
    json_place place;
    uint64_t numbers[sizeof place / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = unpack_number(in);
    memcpy(&place, numbers, sizeof place);
    in->damaged |= !is_possible(&place, pointer);
    return place;
}
