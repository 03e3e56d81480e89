/* Pieces of a man page. */
#pragma once

#include "cli/command.h"

/* The title, and the section NAME. */
void manual_begin(invocation *call, const char *name, int section, const char *summary);
/* A line of text, after a macro such as ".SH" unless that is NULL. Nothing in it is markup. */
void manual_line(invocation *call, const char *macro, const char *text);
/* A term in bold, with its meaning below it. */
void manual_item(invocation *call, const char *term, const char *meaning);
