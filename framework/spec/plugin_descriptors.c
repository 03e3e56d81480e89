#include "spec/plugin_descriptors.h"

#include "base/memory.h"
#include "spec/plugins.h"

#include <stdalign.h>
#include <string.h>

#define MOST_OPTIONS 1000
#define DEEPEST_GROUP 8
#define LARGEST_STATE (1024 * MIB)
#define LONGEST_NAME 64
#define MOST_ARGUMENTS 100
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HINT "correct the descriptor as batchrun/plugin.h describes it, and build the plugin again"

bool plugin_refuse(const plugin_review *review, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const cause = arena_format_list(review->pool, format, arguments);
    va_end(arguments);
    return diagnostics_add(review->found, review->place, hint, "plugin %s: %s",
                           review->plugin->path, cause);
}

void *plugin_take(const plugin_review *review, const char *what, const void *given, size_t least,
                  size_t current)
{
    const size_t size = *(const size_t *)given;
    if (size > current)
        plugin_refuse(review, PLUGIN_NEWER_HINT, "%s was built for a newer ABI", what);
    else if (size < least || size % alignof(size_t))
        plugin_refuse(review, "set `size` to the sizeof its struct", "%s has the size %zu", what,
                      size);
    else
        return memcpy(arena_array(review->pool, 1, current), given, size);
    return NULL;
}

/* A letter, then letters, digits and `others`. */
static bool is_name(const char *text, const char *others)
{
    if (!text || !strspn(text, LETTERS) || strlen(text) > LONGEST_NAME)
        return false;
    while (*text && (strchr(LETTERS "0123456789", *text) || strchr(others, *text)))
        text++;
    return !*text;
}

/* ---- Options ---- */

#define STORED(type)                                                                               \
    {                                                                                              \
        sizeof(type), alignof(type)                                                                \
    }
static const struct {
    size_t size, alignment;
} stored[] = {
    [BATCHRUN_TEXT] = STORED(char *),
    [BATCHRUN_INT] = STORED(int64_t),
    [BATCHRUN_BOOL] = STORED(bool),
    [BATCHRUN_NUMBER] = STORED(double),
    [BATCHRUN_SIZE] = STORED(int64_t),
    [BATCHRUN_DURATION] = STORED(int64_t),
    [BATCHRUN_PATH] = STORED(char *),
    [BATCHRUN_CHOICE] = STORED(int),
    [BATCHRUN_STEP] = STORED(char *),
    [BATCHRUN_TEXTS] = STORED(batchrun_list),
    [BATCHRUN_PATHS] = STORED(batchrun_list),
    [BATCHRUN_PAIRS] = STORED(batchrun_pairs),
    [BATCHRUN_GROUP] = {0, 1},
    [BATCHRUN_GROUPS] = STORED(batchrun_groups),
};

/* The struct that a table's offsets point into. */
typedef struct {
    const char *what;
    size_t start, end; /* of the table's part of it */
    unsigned depth;
} option_home;

static const char *option_fault(const batchrun_option *option, option_home home)
{
    const bool grouped = option->type == BATCHRUN_GROUP || option->type == BATCHRUN_GROUPS;
    const size_t room = home.end - home.start;
    if (!is_name(option->name, "_-"))
        return "needs a name of letters, digits, _ and -";
    if ((unsigned)option->type >= COUNT_OF(stored))
        return "has an unknown type";
    if (option->offset > room || stored[option->type].size > room - option->offset)
        return "lies outside the state; check its offset and type, and state_size";
    if ((home.start + option->offset) % stored[option->type].alignment)
        return "has an offset that does not suit its type";
    if (option->type == BATCHRUN_CHOICE && !(option->choices && option->choices[0]))
        return "is a choice without choices";
    if (option->type != BATCHRUN_CHOICE && option->choices)
        return "has choices, but is not a choice";
    if (grouped != (option->members != NULL))
        return grouped ? "is a group without members" : "has members, but is not a group";
    if (option->type == BATCHRUN_GROUPS &&
        (!option->member_size || option->member_size > LARGEST_STATE))
        return "needs a member_size";
    if ((unsigned)option->references > BATCHRUN_VERBATIM)
        return "has an unknown kind of references";
    if (option->required && option->fallback)
        return "is required, so it cannot have a fallback";
    return grouped && home.depth == DEEPEST_GROUP ? "has groups nested too deeply" : NULL;
}

static const char *clash_fault(const batchrun_option *option, const batchrun_option *earlier)
{
    if (strcmp(option->name, earlier->name) == 0)
        return "is there twice";
    const size_t size = stored[option->type].size, other_size = stored[earlier->type].size;
    const bool overlaps = size && other_size && option->offset < earlier->offset + other_size &&
                          earlier->offset < option->offset + size;
    return overlaps ? "overlaps another option; check their offsets and types" : NULL;
}

static const batchrun_option *option_at(const plugin_review *review, const batchrun_option *table,
                                        size_t index)
{
    const size_t stride = review->plugin->sizes[BATCHRUN_STAMP_option];
    return (const void *)((const char *)table + index * stride);
}

/* Replaces `*table` by its copy. */
static bool take_options(const plugin_review *review, const batchrun_option **table,
                         option_home home)
{
    size_t count = 0;
    while (count <= MOST_OPTIONS && option_at(review, *table, count)->name)
        count++;
    if (count > MOST_OPTIONS)
        return plugin_refuse(review, "end the table with {0}", "%s has too many options",
                             home.what);
    batchrun_option *const options = ARENA_NEW(review->pool, batchrun_option, count + 1);
    for (size_t i = 0; i < count; i++) {
        batchrun_option *const option = &options[i];
        plugins_adopt(review->plugin, BATCHRUN_STAMP_option, option, option_at(review, *table, i));
        const char *fault = option_fault(option, home);
        for (size_t j = 0; !fault && j < i; j++)
            fault = clash_fault(option, &options[j]);
        if (fault)
            return plugin_refuse(review, HINT, "%s: option %s %s", home.what,
                                 diagnostic_quote(review->pool, option->name), fault);
        const bool inside = option->type == BATCHRUN_GROUP;
        const option_home inner = {home.what, inside ? home.start + option->offset : 0,
                                   inside ? home.end : option->member_size, home.depth + 1};
        if (option->members && !take_options(review, &option->members, inner))
            return false;
    }
    *table = options;
    return true;
}

static bool take_own_options(const plugin_review *review, const char *what,
                             batchrun_component *component)
{
    const size_t stride = review->plugin->sizes[BATCHRUN_STAMP_option];
    if (stride < offsetof(batchrun_option, help) || stride % alignof(batchrun_option))
        return plugin_refuse(review, "let BATCHRUN_PLUGIN fill in `sizes`",
                             "its options have the size %zu", stride);
    if (!take_options(review, &component->options,
                      (option_home){what, 0, component->state_size, 0}))
        return false;
    for (const batchrun_option *option = component->options; option->name; option++)
        if (strcmp(option->name, "type") == 0 ||
            (component->kind == BATCHRUN_WRITER && strcmp(option->name, "where") == 0))
            return plugin_refuse(review, HINT, "%s: option \"%s\" has a name that the host uses",
                                 what, option->name);
    return true;
}

/* ---- Components ---- */

static const char *function_fault(const batchrun_component *it)
{
    const bool reads = it->kind == BATCHRUN_READER, writes = it->kind == BATCHRUN_WRITER;
    const bool processes = it->kind == BATCHRUN_PROCESSOR, calls = it->kind == BATCHRUN_TASKLET;
    const int transactional = !!it->prepare + !!it->commit + !!it->recall + !!it->forget;
    if (reads != (it->parse != NULL))
        return reads ? "needs parse" : "has parse, which only a reader has";
    if (reads && !it->frame == !it->fetch)
        return "needs either frame or fetch";
    if (it->frame && !it->check)
        return "has frame, so it needs a check that calls read_input";
    if ((processes || writes) != (it->process != NULL))
        return it->process ? "has process, which only a processor or writer has" : "needs process";
    if (calls != (it->call != NULL))
        return calls ? "needs call" : "has call, which only a tasklet has";
    if (!reads && (it->begin || it->frame || it->fetch || it->acknowledge))
        return "has a function that only a reader has";
    if ((!processes && (it->drain || it->cut)) || (!writes && (it->write || it->flush)))
        return "has drain, cut, write or flush, which is for another kind";
    if (it->cut && !(it->max_uncut && (it->flags & BATCHRUN_TAKES_SPANS)))
        return "has cut, so it needs max_uncut and BATCHRUN_TAKES_SPANS";
    if (transactional && (transactional != 4 || !(writes || calls)))
        return "can have prepare, commit, recall and forget only together, as a writer or tasklet";
    return it->save && !it->open ? "has save, but no open to take up what it saved" : NULL;
}

static const char *component_fault(const batchrun_component *it)
{
    unsigned allowed = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED;
    if (it->kind == BATCHRUN_PROCESSOR || it->kind == BATCHRUN_WRITER)
        allowed |= BATCHRUN_TAKES_SPANS | BATCHRUN_TAKES_BYTES;
    if (it->kind == BATCHRUN_WRITER)
        allowed |= BATCHRUN_UNORDERED | BATCHRUN_IMMEDIATE;
    if (it->flags & ~allowed)
        return "has flags that are unknown or not for its kind";
    if (it->state_size > LARGEST_STATE || it->worker_size > LARGEST_STATE)
        return "has a state_size or worker_size above 1GiB";
    if ((it->flags & BATCHRUN_UNORDERED) ? it->write || !it->flush : it->flush != NULL)
        return "needs flush, and no write, exactly if it is BATCHRUN_UNORDERED";
    return function_fault(it);
}

const batchrun_component *plugin_take_component(const plugin_review *review,
                                                const batchrun_component *given)
{
    batchrun_component *const whole = plugin_take(
        review, "a component", given, offsetof(batchrun_component, check), sizeof *whole);
    if (!whole)
        return NULL;
    if (!is_name(whole->type, "_-") || (unsigned)whole->kind > BATCHRUN_TASKLET) {
        plugin_refuse(review, HINT,
                      "a component needs a kind, and a type of letters, digits, _ and -");
        return NULL;
    }
    const char *const what =
        arena_format(review->pool, "the %s %s", whole->type, spec_kind_name(whole->kind));
    const char *const fault = component_fault(whole);
    if (fault)
        plugin_refuse(review, HINT, "%s %s", what, fault);
    return fault || (whole->options && !take_own_options(review, what, whole)) ? NULL : whole;
}

/* ---- Sources and functions ---- */

const batchrun_source *plugin_take_source(const plugin_review *review, const batchrun_source *given)
{
    const batchrun_source *const it =
        plugin_take(review, "a source", given, offsetof(batchrun_source, list), sizeof *it);
    if (!it)
        return NULL;
    const int uploading = !!it->put + !!it->begin + !!it->complete + !!it->abort + !!it->find;
    if (!is_name(it->scheme, "+-."))
        plugin_refuse(review, HINT, "a source needs a scheme of letters, digits, +, - and .");
    else if (!it->open || !it->read || it->state_size > LARGEST_STATE)
        plugin_refuse(review, HINT, "the %s source needs open, read and a state_size up to 1GiB",
                      it->scheme);
    else if (uploading && uploading != 5)
        plugin_refuse(review, HINT,
                      "the %s source needs all of put, begin, complete, abort and find, or none",
                      it->scheme);
    else
        return it;
    return NULL;
}

const batchrun_function *plugin_take_function(const plugin_review *review,
                                              const batchrun_function *given)
{
    const batchrun_function *const it =
        plugin_take(review, "a function", given, offsetof(batchrun_function, call), sizeof *it);
    if (!it)
        return NULL;
    if (!is_name(it->name, "_"))
        plugin_refuse(review, HINT, "a function needs a name of letters, digits and _");
    else if (!it->call || it->argument_count < -1 || it->argument_count > MOST_ARGUMENTS)
        plugin_refuse(review, HINT, "the function %s needs call, and -1 to %d arguments", it->name,
                      MOST_ARGUMENTS);
    else
        return it;
    return NULL;
}
