/* A source of bytes: squares://N is a text of N lines, the squares from 1 on, each of 19 digits. */
#include <batchrun/plugin.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_SIZE 20
#define MOST_LINES 1000000000

static bool open_object(batchrun_connection *connection, batchrun_object *object)
{
    char *end = NULL;
    const unsigned long long lines = strtoull(strstr(object->url, "://") + 3, &end, 10);
    if (*end || lines > MOST_LINES)
        return connection->fail(connection, BATCHRUN_FATAL, "write it as squares://1000",
                                "it does not end in a number up to %d", MOST_LINES);
    object->size = lines * LINE_SIZE;
    object->ranges = true;
    strcpy(object->version, "1"); /* the bytes of a URL never change */
    return true;
}

static bool read_range(batchrun_connection *connection, const batchrun_object *object,
                       uint64_t offset, uint64_t size)
{
    const uint64_t end = size && size < object->size - offset ? offset + size : object->size;
    while (offset < end) {
        const unsigned long long number = offset / LINE_SIZE + 1;
        char line[LINE_SIZE + 4];
        sprintf(line, "%019llu\n", number * number);
        const uint64_t next = number * LINE_SIZE < end ? number * LINE_SIZE : end;
        if (!connection->deliver(connection, line + offset % LINE_SIZE, next - offset))
            return false;
        offset = next;
    }
    return true;
}

static const batchrun_source squares = {
    .size = sizeof squares,
    .scheme = "squares",
    .open = open_object,
    .read = read_range,
};
static const batchrun_source *const sources[] = {&squares, NULL};
BATCHRUN_PLUGIN(NULL, sources, NULL)
