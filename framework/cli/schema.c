/* The schema is draft 7, which editors know best, and is made from the option tables that load a
 * job file. It describes keys and the shapes of values; what they mean is left to `check`. */
#include "cli/schema.h"

#include "base/memory.h"
#include "spec/grammar.h"

#define DEFINITIONS "#/definitions/"

static json_t *defined(const char *name)
{
    return json_pack("{s s+}", "$ref", DEFINITIONS, name);
}

static json_t *either(json_t *one, json_t *other)
{
    return json_pack("{s[oo]}", "anyOf", one, other);
}

/* Unlike with anyOf, a validator then reports the fault inside the branch that applies. */
static json_t *by_type(const char *type, json_t *then, json_t *otherwise)
{
    return json_pack("{s{ss} so so}", "if", "type", type, "then", then, "else", otherwise);
}

static json_t *list_of(json_t *item)
{
    return json_pack("{ss so}", "type", "array", "items", item);
}

static json_t *one_or_list_of(json_t *item)
{
    return by_type("array", list_of(item), json_incref(item));
}

static json_t *mapping_of(json_t *value)
{
    return json_pack("{ss so}", "type", "object", "additionalProperties", value);
}

static json_t *text_matching(const char *pattern)
{
    return json_pack("{ss ss}", "type", "string", "pattern", pattern);
}

static json_t *number_schema(const char *type, const batchrun_option *option)
{
    return json_pack("{s[{ss sI} o o]}", "anyOf", "type", type, "minimum",
                     (json_int_t)option->least, text_matching("^ *[-+.]*[0-9]"), defined("later"));
}

/* The keys whose values the tables leave to other code, by the definition that describes them. */
static const char *definition_of_node(const batchrun_option *table, const char *key)
{
    static const struct {
        const char *key, *definition;
    } aliases[] = {{"on_success", "hooks"}, {"on_failure", "hooks"}, {"finally", "hooks"},
                   {"parallel", "steps"},   {"writer", "writers"},   {"on", "values"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(key, aliases[i].key) == 0)
            return aliases[i].definition;
    return table == schedule_options ? "values" : key;
}

static json_t *table_schema(const batchrun_option *table);

static json_t *value_schema(const batchrun_option *table, const batchrun_option *option)
{
    if (option->type == OPTION_NODE)
        return defined(definition_of_node(table, option->name));
    switch (option->type) {
    case BATCHRUN_INT:
        return number_schema("integer", option);
    case BATCHRUN_NUMBER:
        return number_schema("number", option);
    case BATCHRUN_BOOL:
        return defined("bool");
    case BATCHRUN_CHOICE:
        return either(json_pack("{so}", "enum", json_from_texts(option->choices)),
                      defined("later"));
    case BATCHRUN_TEXTS:
    case BATCHRUN_PATHS:
        return one_or_list_of(defined("value"));
    case BATCHRUN_PAIRS:
        return by_type("array", list_of(either(defined("values"), defined("value"))),
                       defined("values"));
    case BATCHRUN_GROUP:
        return table_schema(option->members);
    case BATCHRUN_GROUPS:
        return list_of(table_schema(option->members));
    default:
        return defined("value");
    }
}

static json_t *option_schema(const batchrun_option *table, const batchrun_option *option)
{
    json_t *const value = value_schema(table, option);
    json_t *const schema = option->required ? json_pack("{s[o]}", "allOf", value)
                                            : by_type("null", json_true(), value);
    if (option->help)
        json_object_set_new(schema, "description", json_from_text(option->help));
    if (option->fallback && *option->fallback)
        json_object_set_new(schema, "default", json_from_text(option->fallback));
    return schema;
}

static json_t *table_schema(const batchrun_option *table)
{
    json_t *const properties = json_object(), *const required = json_array();
    for (const batchrun_option *option = table; option && option->name; option++) {
        json_object_set_new(properties, option->name, option_schema(table, option));
        if (option->required)
            json_array_append_new(required, json_from_text(option->name));
    }
    return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", false);
}

static void add_property(json_t *schema, const char *name, json_t *value)
{
    json_object_set_new(json_object_get(schema, "properties"), name, value);
}

static json_t *having(const char *key)
{
    return json_pack("{ss s[s]}", "type", "object", "required", key);
}

static json_t *component_schema(const batchrun_component *component)
{
    json_t *const schema = table_schema(component->options);
    add_property(schema, "type", json_true());
    if (component->kind == BATCHRUN_WRITER)
        add_property(schema, "where", defined("value"));
    if (component->kind == BATCHRUN_PROCESSOR)
        add_property(schema, "when", defined("value"));
    if (component->help)
        json_object_set_new(schema, "description", json_from_text(component->help));
    return schema;
}

/* Defines the kind as "reader", and each of its components as "reader-csv". */
static void define_kind(arena *pool, json_t *definitions, const component_registry *known,
                        batchrun_kind kind)
{
    json_t *const types = json_pack("{s[]}", "enum"), *const cases = json_array();
    for (size_t i = 0; i < known->count; i++) {
        const batchrun_component *const component = known->items[i];
        if (component->kind != kind)
            continue;
        const char *const name = arena_format(pool, "%s-%s", spec_kind_name(kind), component->type);
        json_t *const chosen = having("type");
        json_object_set_new(chosen, "properties",
                            json_pack("{s{so}}", "type", "const", json_from_text(component->type)));
        json_object_set_new(definitions, name, component_schema(component));
        json_array_append_new(json_object_get(types, "enum"), json_from_text(component->type));
        json_array_append_new(cases, json_pack("{so so}", "if", chosen, "then", defined(name)));
    }
    json_t *const mapping = having("type");
    json_object_update_new(mapping,
                           json_pack("{s{sO} so}", "properties", "type", types, "allOf", cases));
    json_object_set_new(definitions, spec_kind_name(kind), by_type("string", types, mapping));
}

/* A hook is a step that needs no name, or just its tasklet, or just the options of a command. */
static json_t *hook_schema(void)
{
    json_t *const step = table_schema(step_options);
    json_object_del(step, "required");
    json_t *const bare = json_pack("{so so so}", "if", either(having("type"), text_matching("")),
                                   "then", defined("tasklet"), "else", defined("tasklet-command"));
    return json_pack("{so so so}", "if", having("tasklet"), "then", step, "else", bare);
}

static json_t *common_definitions(void)
{
    const struct {
        const char *name;
        json_t *schema;
    } all[] = {
        {"value", json_pack("{s[ssss]}", "type", "string", "number", "boolean", "null")},
        {"values", mapping_of(defined("value"))},
        /* Not set, or known only when the job runs. */
        {"later", text_matching("^$|\\$\\{")},
        {"bool",
         json_pack("{s[{ss} {s[ii]} o o]}", "anyOf", "type", "boolean", "enum", 0, 1,
                   text_matching("^(true|false|yes|no|on|off|y|n|0|1)$"), defined("later"))},
        {"jobs", mapping_of(table_schema(job_options))},
        {"params", mapping_of(by_type("null", json_true(), table_schema(param_options)))},
        {"schedule", by_type("string", json_true(), table_schema(schedule_options))},
        {"steps", list_of(table_schema(step_options))},
        {"processors", one_or_list_of(defined("processor"))},
        {"writers", one_or_list_of(defined("writer"))},
        {"hook", hook_schema()},
        {"hooks", one_or_list_of(defined("hook"))},
    };
    json_t *const definitions = json_object();
    for (size_t i = 0; i < COUNT_OF(all); i++)
        json_object_set_new(definitions, all[i].name, all[i].schema);
    return definitions;
}

json_t *schema_of_job_file(arena *pool, const component_registry *known)
{
    json_t *const definitions = common_definitions();
    for (batchrun_kind kind = 0; kind <= BATCHRUN_TASKLET; kind++)
        define_kind(pool, definitions, known, kind);
    json_t *const schema =
        json_pack("{ss ss s{sb}}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
                  "A batchrun job file", "patternProperties", "^x-", true);
    json_object_update_new(schema, table_schema(file_options));
    json_object_set_new(schema, "definitions", definitions);
    return schema;
}
