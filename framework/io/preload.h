/* Reads the next files of a long list of small ones into memory, on other threads. Opening such a
 * file costs more than parsing it, and far more if it must come from a disk. */
#pragma once

#include "io/paths.h"
#include "io/source.h"

typedef struct preloader preloader;

/* NULL unless these are many small local files. The paths must outlive it and its sources. */
preloader *preload_create(const path_listing *listing);
/* The file as it was at one moment since the list was made; the caller closes it. NULL if the
 * caller must open it: it was too large, changing or unreadable, or `self` is NULL. */
byte_source *preload_take(preloader *self, size_t index);
/* Accepts NULL. */
void preload_free(preloader *self);
