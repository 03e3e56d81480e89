/* Paths that may be patterns, in the form that base/path.h describes.
 *
 * A wildcard counts only if the job file's author typed it, or it was given for a path parameter.
 * All other text is escaped where it enters the path, even by way of a default or of a step's
 * `params`. */
#pragma once

#include "spec/binder.h"

/* The pattern for `value`, which has been bound to `path`. */
const char *pattern_bind(const binder *bind, const node *value, const char *path);
