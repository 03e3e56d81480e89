/* Parses a YAML file, and prints how many of its scalars are "name". */
#include <yaml.h>

int main(int count, char **values)
{
    FILE *const file = count == 2 ? fopen(values[1], "re") : NULL;
    yaml_parser_t parser;
    if (!file || !yaml_parser_initialize(&parser))
        return 1;
    yaml_parser_set_input_file(&parser, file);
    size_t names = 0;
    for (yaml_event_t event; yaml_parser_parse(&parser, &event); yaml_event_delete(&event)) {
        if (event.type == YAML_STREAM_END_EVENT)
            return printf("%zu\n", names) < 0;
        names +=
            event.type == YAML_SCALAR_EVENT && !strcmp((char *)event.data.scalar.value, "name");
    }
    return 1;
}
