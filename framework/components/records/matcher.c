#include "components/records/matcher.h"

#include "base/memory.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#define MOST_STEPS 10000000
#define FIRST_STACK (32 * KIB)

bool matcher_compile(matcher *self, batchrun_slice pattern, unsigned options, error *err)
{
    const uint32_t flags = (options & MATCHER_BYTES ? 0 : PCRE2_UTF) | PCRE2_DOLLAR_ENDONLY |
                           PCRE2_NEVER_BACKSLASH_C |
                           (options & MATCHER_IGNORE_CASE ? PCRE2_CASELESS : 0);
    int code = 0;
    PCRE2_SIZE offset = 0;
    *self = (matcher){
        .code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, flags, &code, &offset, NULL)};
    if (code == PCRE2_ERROR_HEAP_FAILED)
        abort();
    if (!self->code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(code, reason, sizeof reason);
        return error_set(err, ERROR_USAGE, "%s, at byte %zu", (const char *)reason, offset);
    }
    self->doubts_text = options & MATCHER_DOUBTS_TEXT;
    self->found = memory_required(pcre2_match_data_create(2, NULL));
    self->limits = memory_required(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(self->limits, MOST_STEPS);
    pcre2_set_heap_limit(self->limits, MATCHER_MEMORY / KIB);
    size_t machine_code = 0;
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(self->code, PCRE2_INFO_JITSIZE, &machine_code);
    if (machine_code)
        self->stack = pcre2_jit_stack_create(FIRST_STACK, MATCHER_MEMORY, NULL);
    pcre2_jit_stack_assign(self->limits, NULL, self->stack);
    return true;
}

matcher_verdict matcher_search(const matcher *self, batchrun_slice text)
{
    const int code = (self->stack && !self->doubts_text ? pcre2_jit_match : pcre2_match)(
        self->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size, 0,
        self->doubts_text ? 0 : PCRE2_NO_UTF_CHECK, self->found, self->limits);
    if (code == PCRE2_ERROR_NOMEMORY) /* which is not the fault of the text */
        abort();
    if (code == PCRE2_ERROR_NOMATCH)
        return MATCHER_ABSENT;
    return code >= 0 ? MATCHER_FOUND : MATCHER_GAVE_UP;
}

size_t matcher_place(const matcher *self)
{
    return pcre2_get_ovector_pointer(self->found)[0];
}

bool matcher_has_group(const matcher *self)
{
    uint32_t groups = 0;
    pcre2_pattern_info(self->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    return groups;
}

batchrun_slice matcher_first_group(const matcher *self, batchrun_slice text)
{
    const PCRE2_SIZE *const group = pcre2_get_ovector_pointer(self->found) + 2;
    if (matcher_search(self, text) != MATCHER_FOUND || group[0] == PCRE2_UNSET)
        return (batchrun_slice){0};
    return (batchrun_slice){text.data + group[0], group[1] - group[0]};
}

void matcher_free(matcher *self)
{
    pcre2_jit_stack_free(self->stack);
    pcre2_match_context_free(self->limits);
    pcre2_match_data_free(self->found);
    pcre2_code_free(self->code);
    *self = (matcher){0};
}
