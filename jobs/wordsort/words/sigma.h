/* The one letter whose small form depends on its neighbours. */
#pragma once

#include "wordsort/words/rule.h"

/* Lowercases, in place, each capital sigma in folded text that holds whole words. */
void sigma_lowercase(const word_rule *rule, char *text, size_t size);
