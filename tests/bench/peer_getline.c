/* Prints the number of lines on standard input, and of the bytes in them. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    char *line = NULL;
    size_t room = 0, lines = 0, bytes = 0;
    for (ssize_t size = 0; (size = getline(&line, &room, stdin)) > 0; lines++)
        bytes += (size_t)size - (line[size - 1] == '\n');
    free(line);
    printf("%zu %zu\n", lines, bytes);
    return ferror(stdin);
}
