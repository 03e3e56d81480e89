/* A cut lies before a segment that starts with a separator, or with a joiner that has no word
 * after it. */

#include "wordsort/words/cut.h"

static const char *end_of(const cut_search *search)
{
    return search->text.data + search->text.size;
}

/* Returns the end of the attached characters at `at`; NULL if that is unknown or past the limit. */
static const char *skip_attached(const cut_search *search, const char *at)
{
    const char *const end = end_of(search);
    for (size_t marks = 0; marks <= WORD_MAX_MARKS; marks++) {
        if (search->continues && end - at < 4)
            return NULL;
        if (at == end)
            return at;
        int32_t code;
        const char *const next = character_read(at, end, &code);
        if (!character_attaches(code))
            return at;
        at = next;
    }
    return NULL;
}

static bool word_starts_at(const cut_search *search, const char *at)
{
    if (at == end_of(search))
        return false;
    int32_t code;
    character_read(at, end_of(search), &code);
    return word_rule_role(search->rule, code) == ROLE_WORD;
}

/* Composing can make a listed separator out of other characters, or the reverse. */
static bool folds_to_separator(const word_rule *rule, batchrun_slice segment)
{
    char folded[SEGMENT_MAX_FOLDED];
    return segment_fold(rule, segment, folded) > 0 && folded[0] == ' ';
}

static bool is_cut(const cut_search *search, size_t offset)
{
    const word_rule *const rule = search->rule;
    const char *const at = search->text.data + offset;
    if ((*at & 0xC0) == 0x80)
        return false;
    int32_t code;
    const char *const next = character_read(at, end_of(search), &code);
    const word_role role = word_rule_role(rule, code);
    if ((rule->joins && role == ROLE_WORD) || character_attaches(code))
        return false;
    const char *const segment_end = skip_attached(search, next);
    if (!segment_end)
        return false;
    if (rule->joins)
        return role == ROLE_SEPARATOR || !word_starts_at(search, next);
    if (segment_end == next && !character_decomposes(code))
        return role == ROLE_SEPARATOR;
    return folds_to_separator(rule, (batchrun_slice){at, (size_t)(segment_end - at)});
}

size_t cut_last(const cut_search *search, size_t most)
{
    size_t offset = most;
    while (offset > 0 && !is_cut(search, offset))
        offset--;
    return offset;
}

size_t cut_first(const cut_search *search, size_t least, size_t limit)
{
    size_t offset = least;
    while (offset < limit && !is_cut(search, offset))
        offset++;
    return offset < limit ? offset : limit;
}
