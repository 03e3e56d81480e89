/* Each option is bound twice: to its fallback, and then to what the file gives. Either yields a
 * digest of the value's one spelling. A table's digest is the sum, over the options whose two
 * digests differ, of a hash of name and value. So it does not depend on the order of the keys or of
 * the table, on how a value was spelled, or on options that a later release adds. */
#include "spec/options.h"

#include "base/buffer.h"
#include "base/digest.h"
#include "base/url.h"
#include "spec/name_table.h"
#include "spec/nearest.h"
#include "spec/pattern.h"
#include "spec/plugins.h"
#include "spec/value.h"

#include <string.h>

/* Components compare each item with every other. */
#define MOST_ITEMS 16384

typedef enum {
    VALUE_SET,
    VALUE_UNSET,  /* null or empty: as if the key were not there */
    VALUE_LACKING /* at fault, or not known yet */
} value_status;

typedef struct {
    value_status status;
    uint64_t digest;
} bound_value;

static const bound_value unset = {.status = VALUE_UNSET};
static const bound_value lacking = {.status = VALUE_LACKING};

/* ---- Single values ---- */

static bound_value store_text(binder *bind, const batchrun_option *option, const node *value,
                              const char *text, void *field)
{
    value_origin origin = {option->name, value->place, bind->file->folder,
                           .secret = bind->secret || bind->used_secret};
    if (text != value->text && !bind->secret)
        origin.what = arena_format(bind->pool, "%s, from %s", option->name,
                                   diagnostic_quote(bind->pool, value->text));
    const char *spelled = value_parse(bind->pool, option, text, origin, field, bind->found);
    if (spelled && option->type == BATCHRUN_PATHS)
        *(const char **)field = pattern_bind(bind, value, spelled);
    if (spelled && (bind->used_secret || bind->used_result))
        spelled = binder_masked_text(bind, value);
    if (!spelled)
        return lacking;
    const uint64_t functions =
        bind->sql ? plugins_digest_functions(bind->file->registry, text, 0) : 0;
    return (bound_value){VALUE_SET, digest_text(functions, url_shown(bind->pool, spelled))};
}

static bound_value bind_scalar(binder *bind, const batchrun_option *option, const node *value,
                               void *field)
{
    const bool was_incomplete = bind->incomplete;
    const size_t mistakes = bind->found->count;
    const char *text = binder_text(bind, value, option->name);
    const bool is_path = option->type == BATCHRUN_PATH || option->type == BATCHRUN_PATHS;
    if (is_path && !binder_expect_no_secret(bind, value, option->name))
        return lacking;
    /* No check reads a file, so one that is not known yet need not hold the others back. */
    if (!text && mistakes == bind->found->count && is_path) {
        bind->incomplete = was_incomplete;
        text = value->text;
    }
    if (!text)
        return lacking;
    /* Where text may be meant, the word null is text. */
    const bool null_is_text = option->type == BATCHRUN_TEXT || option->type == BATCHRUN_TEXTS ||
                              option->type == BATCHRUN_CHOICE;
    if (node_is_null(value) && !(null_is_text && *text))
        return unset;
    if (!*text && option->type != BATCHRUN_TEXT)
        return unset;
    return store_text(bind, option, value, text, field);
}

static bool expect_earlier_step(binder *bind, const node *name)
{
    const ptrdiff_t index = name_table_get(bind->job->step_names, name->text);
    if (index >= 0 && (size_t)index < bind->step)
        return true;
    nearest search = {.typed = name->text};
    for (size_t i = 0; i < bind->step && !diagnostics_full(bind->found); i++)
        if (*bind->job->steps[i].name)
            nearest_offer(&search, bind->job->steps[i].name);
    const char *hint = index < 0 ? nearest_hint(bind->pool, &search) : NULL;
    return diagnostics_add(bind->found, name->place,
                           hint ? hint : "the step that makes the work files must come first",
                           "no earlier step is named %s", diagnostic_quote(bind->pool, name->text));
}

/* The name takes no references, so that loading can tell which step owns which files. */
static bound_value bind_step_name(binder *bind, const batchrun_option *option, const node *value,
                                  const char **field)
{
    if (!binder_expect_scalar(bind, value, option->name))
        return lacking;
    if (!*value->text)
        return unset;
    if (!expect_earlier_step(bind, value))
        return lacking;
    if (bind->takes_from && strcmp(bind->takes_from->text, value->text) != 0) {
        diagnostics_add(bind->found, value->place, "use one step for each",
                        "a step can take over the work files of only one other");
        return lacking;
    }
    bind->takes_from = value;
    *field = value->text;
    return (bound_value){VALUE_SET, digest_text(0, value->text)};
}

static bound_value bind_node(binder *bind, const batchrun_option *option, const node *value,
                             const node **field)
{
    if (option->type == OPTION_LITERAL && !binder_expect_scalar(bind, value, option->name))
        return lacking;
    if (option->type == OPTION_LITERAL ? value->plain && !*value->text : node_is_null(value))
        return unset;
    *field = value;
    return (bound_value){VALUE_SET, 0};
}

/* ---- Collections ---- */

static bool expect_few(binder *bind, const batchrun_option *option, const node *value, size_t count)
{
    return count <= MOST_ITEMS ||
           diagnostics_add(bind->found, value->place, "use a pattern, a table or several steps",
                           "%s may have at most %d items", option->name, MOST_ITEMS);
}

static void add_item(bound_value *whole, bound_value item)
{
    if (item.status == VALUE_LACKING)
        whole->status = VALUE_LACKING;
    if (item.status == VALUE_SET)
        whole->digest = digest_number(whole->digest, item.digest);
}

/* An empty text keeps its place in a list, as an argument must. An empty path is left out. */
static bound_value bind_item(binder *bind, const batchrun_option *option, const node *value,
                             const char **field)
{
    if (option->type == BATCHRUN_PATHS)
        return bind_scalar(bind, option, value, field);
    const char *text = binder_text(bind, value, option->name);
    return text ? store_text(bind, option, value, text, field) : lacking;
}

static bound_value bind_list(binder *bind, const batchrun_option *option, const node *value,
                             batchrun_list *field)
{
    const bool single = value->kind != NODE_LIST;
    const size_t most = single ? 1 : value->count;
    if (!expect_few(bind, option, value, most))
        return lacking;
    const char **items = ARENA_NEW(bind->pool, const char *, most + 1);
    bound_value whole = {VALUE_SET, 0};
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        const bound_value item =
            single ? bind_scalar(bind, option, value, &items[count])
                   : bind_item(bind, option, value->entries[i].value, &items[count]);
        add_item(&whole, item);
        count += item.status == VALUE_SET;
    }
    /* Only [] overrides a fallback with no items. */
    if (whole.status == VALUE_SET && !count && (most || option->required))
        return unset;
    if (whole.status == VALUE_SET)
        *field = (batchrun_list){items, count};
    return whole;
}

/* The entries of a mapping, or of the mappings in a list, whose bare names get the empty value. */
static node_entry *list_pairs(binder *bind, const batchrun_option *option, const node *value,
                              size_t *count)
{
    static const node empty = {.kind = NODE_SCALAR, .text = ""};
    const bool listed = value->kind == NODE_LIST;
    buffer pairs = {0};
    for (size_t i = 0; i < (listed ? value->count : 1); i++) {
        const node *item = listed ? value->entries[i].value : value;
        if (listed && item->kind == NODE_SCALAR)
            buffer_add(&pairs, &(node_entry){item, &empty}, sizeof(node_entry));
        else if (node_expect(item, NODE_MAPPING, option->name, bind->found))
            buffer_add(&pairs, item->entries, item->count * sizeof(node_entry));
    }
    node_entry *entries = (void *)arena_copy(bind->pool, pairs.data, pairs.size);
    *count = pairs.size / sizeof *entries;
    buffer_free(&pairs);
    return entries;
}

static bound_value bind_pairs(binder *bind, const batchrun_option *option, const node *value,
                              batchrun_pairs *field)
{
    const size_t mistakes = bind->found->count;
    size_t count = 0;
    const node_entry *entries = list_pairs(bind, option, value, &count);
    if (!expect_few(bind, option, value, count))
        return lacking;
    const char **names = ARENA_NEW(bind->pool, const char *, count);
    const char **values = ARENA_NEW(bind->pool, const char *, count);
    name_table seen = {0};
    bound_value whole = {VALUE_SET, 0};
    for (size_t i = 0; i < count; i++) {
        names[i] = entries[i].key->text;
        if (name_table_get(&seen, names[i]) >= 0)
            diagnostics_add(bind->found, entries[i].key->place, "name it once", "%s has %s twice",
                            option->name, diagnostic_quote(bind->pool, names[i]));
        else
            name_table_set(bind->pool, &seen, names[i], i);
        whole.digest = digest_text(whole.digest, names[i]);
        add_item(&whole, bind_item(bind, option, entries[i].value, &values[i]));
    }
    if (bind->found->count != mistakes)
        return lacking;
    *field = (batchrun_pairs){names, values, count};
    return !count && option->required ? unset : whole;
}

static bound_value bind_group(binder *bind, const batchrun_option *option, const node *value,
                              void *field)
{
    const option_table members = {option->name, option->members, NULL};
    return (bound_value){VALUE_SET, options_bind(bind, members, value, field)};
}

static bound_value bind_groups(binder *bind, const batchrun_option *option, const node *value,
                               batchrun_groups *field)
{
    if (!node_expect(value, NODE_LIST, option->name, bind->found) ||
        !expect_few(bind, option, value, value->count))
        return lacking;
    if (!value->count && option->required)
        return unset;
    char *items = arena_array(bind->pool, value->count, option->member_size);
    bound_value whole = {VALUE_SET, 0};
    for (size_t i = 0; i < value->count; i++)
        add_item(&whole, bind_group(bind, option, value->entries[i].value,
                                    items + i * option->member_size));
    *field = (batchrun_groups){items, value->count};
    return whole;
}

/* ---- Tables ---- */

static bound_value bind_value(binder *bind, const batchrun_option *option, const node *value,
                              void *field)
{
    if (option->type == OPTION_NODE || option->type == OPTION_LITERAL)
        return bind_node(bind, option, value, field);
    switch (option->type) {
    case BATCHRUN_STEP:
        return bind_step_name(bind, option, value, field);
    case BATCHRUN_TEXTS:
    case BATCHRUN_PATHS:
        return bind_list(bind, option, value, field);
    case BATCHRUN_PAIRS:
        return node_is_null(value) ? unset : bind_pairs(bind, option, value, field);
    case BATCHRUN_GROUP:
        return node_is_null(value) ? unset : bind_group(bind, option, value, field);
    case BATCHRUN_GROUPS:
        return node_is_null(value) ? unset : bind_groups(bind, option, value, field);
    default:
        return bind_scalar(bind, option, value, field);
    }
}

static bound_value bind_given(binder *bind, const batchrun_option *option, const node *value,
                              void *field)
{
    const bool verbatim = bind->verbatim, secret = bind->secret;
    bind->secret |= option->secret;
    bind->verbatim |= option->references == BATCHRUN_VERBATIM;
    bind->sql = option->references == BATCHRUN_SQL;
    const bound_value given = bind_value(bind, option, value, field);
    bind->verbatim = verbatim;
    bind->secret = secret;
    bind->sql = false;
    return given;
}

static bool fallback_is_yaml(const batchrun_option *option)
{
    if (option->type == BATCHRUN_TEXTS || option->type == BATCHRUN_PATHS)
        return *option->fallback == '[';
    return option->type == BATCHRUN_PAIRS || option->type == BATCHRUN_GROUP ||
           option->type == BATCHRUN_GROUPS;
}

/* Returns its digest. A group that is left out still has the fallbacks of its members. */
static uint64_t bind_fallback(binder *bind, const batchrun_option *option, void *field)
{
    if (!option->fallback) {
        for (const batchrun_option *member = option->members;
             option->type == BATCHRUN_GROUP && member->name; member++)
            bind_fallback(bind, member, (char *)field + member->offset);
        return 0;
    }
    const node scalar = {.place = {.file = "a component's default"}, .text = option->fallback};
    const node *value = fallback_is_yaml(option)
                            ? node_parse(bind->pool, scalar.text, scalar.place.file, bind->found)
                            : &scalar;
    binder literal = *bind;
    literal.verbatim = true;
    return value ? bind_value(&literal, option, value, field).digest : 0;
}

static nearest nearest_option(option_table table, const char *key)
{
    nearest search = {.typed = key};
    for (const batchrun_option *option = table.options; option && option->name; option++)
        nearest_offer(&search, option->name);
    return search;
}

static bool is_known_key(option_table table, const char *key)
{
    for (const batchrun_option *option = table.options; option && option->name; option++)
        if (strcmp(option->name, key) == 0)
            return true;
    return table.ignores && table.ignores(key);
}

static void report_unknown_key(binder *bind, option_table table, const node *mapping,
                               node_entry entry)
{
    const nearest search = nearest_option(table, entry.key->text);
    const char *hint = search.count ? nearest_hint(bind->pool, &search) : "it takes no options";
    if (!mapping->plain && entry.value->plain && node_is_null(entry.value))
        hint = "write key: value; if a value inside { } holds a comma, put it in quotes";
    diagnostics_add(bind->found, entry.key->place, hint, "unknown key %s in %s",
                    diagnostic_quote(bind->pool, entry.key->text), table.what);
}

/* Whether the report of an unknown key has already pointed to this option. */
static bool was_suggested(option_table table, const node *mapping, const batchrun_option *option)
{
    for (size_t i = 0; i < mapping->count; i++) {
        const char *key = mapping->entries[i].key->text;
        if (!is_known_key(table, key) && nearest_option(table, key).best == option->name)
            return true;
    }
    return false;
}

static void report_missing(binder *bind, option_table table, const node *mapping,
                           const batchrun_option *option)
{
    const node *value = node_get(mapping, option->name);
    const char *hint =
        option->help ? arena_format(bind->pool, "%s: %s", option->name, option->help) : NULL;
    if (value && *value->text && !node_is_null(value))
        diagnostics_add(bind->found, value->place, hint, "%s needs \"%s\", but %s is empty",
                        table.what, option->name, diagnostic_quote(bind->pool, value->text));
    else if (value)
        diagnostics_add(bind->found, value->place, hint, "%s needs a value for \"%s\"", table.what,
                        option->name);
    else if (diagnostics_full(bind->found) || !was_suggested(table, mapping, option))
        diagnostics_add(bind->found, mapping->place, hint, "%s needs \"%s\"", table.what,
                        option->name);
}

uint64_t options_bind(binder *bind, option_table table, const node *mapping, void *target)
{
    const bool readable =
        node_is_null(mapping) || node_expect(mapping, NODE_MAPPING, table.what, bind->found);
    for (size_t i = 0; readable && i < mapping->count; i++)
        if (!is_known_key(table, mapping->entries[i].key->text))
            report_unknown_key(bind, table, mapping, mapping->entries[i]);

    uint64_t digest = 0;
    for (const batchrun_option *option = table.options; option && option->name; option++) {
        void *field = (char *)target + option->offset;
        const uint64_t fallback = bind_fallback(bind, option, field);
        const node *value = node_get(mapping, option->name);
        const bound_value given = value ? bind_given(bind, option, value, field) : unset;
        if (given.status == VALUE_UNSET && option->required && readable)
            report_missing(bind, table, mapping, option);
        if (given.status == VALUE_SET && given.digest != fallback && !option->tuning &&
            !option->secret)
            digest += digest_text(given.digest, option->name);
    }
    return digest;
}
