/* What a character means to the splitter. Nothing here is fast; fold.c remembers the answers.
 *
 * The words of a text are those of its NFC form, so equivalent texts have equal words. Text is
 * normalised by segments: a segment is one character and the attached characters that follow it,
 * and normalising never reaches across the start of one.
 *
 * In folded text, characters are as they will be in the words, and every separator is a space. */
#pragma once

#include <batchrun/plugin.h>

enum {
    WORD_MAX_SIZE = 1 << 20, /* in bytes, both as read and as folded */
    WORD_MAX_MARKS = 256,    /* attached characters in a row; ordering them is quadratic */
    WORD_MAX_SEPARATORS = 4096,
    /* A character decomposes into at most four. */
    SEGMENT_MAX_CODES = 4 * (WORD_MAX_MARKS + 1),
    SEGMENT_MAX_FOLDED = 4 * SEGMENT_MAX_CODES,
    CAPITAL_SIGMA = 0x3A3,
    CURLY_APOSTROPHE = 0x2019,
};

typedef enum { ROLE_WORD, ROLE_JOINER, ROLE_SEPARATOR } word_role;

typedef struct {
    bool lowercase;
    bool joins;         /* the word rule applies, and not a list of separators */
    uint8_t ascii[128]; /* each ASCII character, folded */
    /* The folded ASCII characters again, as a set: bit `c / 16` of byte `c % 16` marks a space. */
    uint8_t ascii_spaces[16];
    size_t separator_count;
    int32_t separators[WORD_MAX_SEPARATORS];
} word_rule;

/* Empty `separators` select the word rule. False if they are not UTF-8, or too many. */
bool word_rule_init(word_rule *rule, const char *separators, bool lowercase);
word_role word_rule_role(const word_rule *rule, int32_t code);
/* Of a byte of folded text. */
word_role word_rule_folded_role(const word_rule *rule, char byte);

/* Returns the end of the character at `at`, which is below `end`. A byte that starts no valid
 * character counts as a letter of its own. */
const char *character_read(const char *at, const char *end, int32_t *code);
/* The start of the character that holds the byte at `at`; never below `start`. */
const char *character_start(const char *start, const char *at);
/* Whether normalising may move the character or merge it into the one before. */
bool character_attaches(int32_t code);
/* Whether the character is canonically equivalent to one or more others. */
bool character_decomposes(int32_t code);

/* Writes the folded form of one valid segment, at most SEGMENT_MAX_FOLDED bytes, and returns its
 * size. A capital sigma stays, since its small form depends on the rest of the word. */
size_t segment_fold(const word_rule *rule, batchrun_slice segment, char *out);
