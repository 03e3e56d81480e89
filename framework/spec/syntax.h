/* libyaml's errors, with hints for those who have never read the YAML grammar. */
#pragma once

#include "spec/source.h"

#include <yaml.h>

source_place syntax_place(const source_cursor *cursor, yaml_mark_t mark);
/* Describes the error of a parser that was reading the cursor's text. */
void syntax_report(const yaml_parser_t *parser, source_cursor *cursor, diagnostics *found);
