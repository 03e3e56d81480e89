/* The files of assets/, which are built into the program. */
#pragma once

#include <batchrun/plugin.h>

typedef struct {
    const char *type; /* for Content-Type; NULL if there is no such asset */
    batchrun_slice bytes;
} web_asset;

web_asset web_asset_at(const char *path);
