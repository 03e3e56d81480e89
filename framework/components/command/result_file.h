/* The file in which a program leaves key=value lines. It has no name in any folder, so a kill
 * leaves nothing behind, and values that are not published never reach a disk. */
#pragma once

#include <batchrun/plugin.h>

typedef struct {
    int fd;
    char path[48]; /* by which any of our descendants can open it */
} result_file;

bool result_file_open(batchrun_context *context, result_file *file);
/* Makes each line a result of the step. */
bool result_file_publish(batchrun_context *context, const result_file *file);
void result_file_close(const result_file *file);
