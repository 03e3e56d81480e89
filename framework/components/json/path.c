#include "components/json/path.h"

#include <stdlib.h>

#define MOST_INDEX_DIGITS 18

static json_step step_of(const char *key)
{
    const size_t size = strlen(key);
    const bool number = size && size <= MOST_INDEX_DIGITS && strspn(key, "0123456789") == size &&
                        (*key != '0' || size == 1);
    return (json_step){{key, size}, number ? strtoull(key, NULL, 10) : JSON_NO_INDEX};
}

static void undo_tildes(char *key)
{
    for (const char *from = key; (*key = *from); from++, key++)
        if (*from == '~')
            *key = *++from == '0' ? '~' : '/';
}

static json_path split(batchrun_context *context, const char *text, const char *separator)
{
    const size_t size = strlen(text) + 1;
    char *rest = memcpy(context->host->allocate(context, size), text, size);
    json_step *const steps = context->host->allocate(context, size * sizeof *steps);
    size_t count = 0;
    for (char *key = NULL; (key = strsep(&rest, separator));) {
        if (*separator == '/')
            undo_tildes(key);
        steps[count++] = step_of(key);
    }
    return (json_path){steps, count};
}

json_path json_path_of_name(batchrun_context *context, const char *name)
{
    return split(context, name, ".");
}

bool json_path_of_pointer(batchrun_context *context, const char *pointer, json_path *path)
{
    for (const char *tilde = pointer; (tilde = strchr(tilde, '~')); tilde++)
        if (tilde[1] != '0' && tilde[1] != '1')
            return false;
    *path = *pointer == '/' ? split(context, pointer + 1, "/") : (json_path){0};
    return !*pointer || *pointer == '/';
}

/* From a value to the next key or element; NULL if it was the last. */
static const char *next_item(const char *at, const char *end)
{
    at = json_skip_space(json_skip_value(at, end), end);
    return *at == ',' ? json_skip_space(at + 1, end) : NULL;
}

static const char *find_member(json_scanner *scanner, const char *at, const char *end,
                               batchrun_slice wanted)
{
    for (; at && *at == '"'; at = next_item(at, end)) {
        batchrun_value key;
        at = json_scan_string(scanner, at, end, &key);
        at = json_skip_space(json_skip_space(at, end) + 1, end);
        if (json_same_text((batchrun_slice){key.text, key.size}, wanted))
            return at;
    }
    return NULL;
}

static const char *find_element(const char *at, const char *end, uint64_t index)
{
    if (*at == ']' || index == JSON_NO_INDEX)
        return NULL;
    for (; at && index; index--)
        at = next_item(at, end);
    return at;
}

const char *json_path_find(json_scanner *scanner, json_path path, batchrun_slice text)
{
    const char *const end = text.data + text.size;
    const char *at = text.data;
    for (size_t i = 0; at && i < path.count; i++) {
        if (*at == '{')
            at = find_member(scanner, json_skip_space(at + 1, end), end, path.steps[i].key);
        else if (*at == '[')
            at = find_element(json_skip_space(at + 1, end), end, path.steps[i].index);
        else
            at = NULL;
    }
    return at;
}
