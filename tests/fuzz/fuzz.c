#include "fuzz/fuzz.h"

#include "base/text.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

const fuzz_target *const fuzz_targets[] = {
    &csv_target,        &json_target, &fixed_target,      &xml_target,
    &words_target,      &cron_target, &references_target, &spec_target,
    &expression_target, &runs_target, &checkpoint_target, NULL};

void fuzz_run(const fuzz_target *target, batchrun_slice bytes)
{
    if (bytes.size < 2)
        return;
    const size_t size = bytes.size - 2;
    target->run((fuzz_input){(uint8_t)(bytes.data[0] - '0'),
                             (uint8_t)bytes.data[1],
                             {arena_copy(test_pool(), bytes.data + 2, size), size}});
    arena_free(test_pool());
}

bool fuzz_is_text(batchrun_slice text)
{
    return !memchr(text.data, 0, text.size) && text_valid_utf8(CPU_PORTABLE, text) == text.size;
}

bool fuzz_matches(const char *pattern, const char *text)
{
    int code;
    size_t offset;
    pcre2_code *const compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &code, &offset, NULL);
    assert_non_null(compiled);
    pcre2_match_data *const match = pcre2_match_data_create(1, NULL);
    code = pcre2_match(compiled, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(compiled);
    assert_true(code >= PCRE2_ERROR_NOMATCH);
    return code >= 0;
}

batchrun_slice fuzz_keep(buffer *bytes)
{
    const batchrun_slice kept = {arena_copy(test_pool(), bytes->data, bytes->size), bytes->size};
    buffer_free(bytes);
    return kept;
}

void fuzz_damage(buffer *bytes, batchrun_slice script)
{
    const uint8_t *step = (const uint8_t *)script.data;
    for (size_t left = script.size / 3; left && bytes->size; left--, step += 3) {
        const size_t offset = (size_t)(step[0] << 8 | step[1]) % bytes->size;
        if (step[0] == UINT8_MAX)
            bytes->size = offset;
        else
            bytes->data[offset] = (char)step[2];
    }
}

const char *fuzz_choose_kernel(random_source *dice)
{
    static const char *const kernels[] = {NULL, "avx2", "portable"};
    const char *const kernel = dice ? RANDOM_PICK(dice, kernels) : NULL;
    MUST((kernel ? setenv("BATCHRUN_KERNEL", kernel, 1) : unsetenv("BATCHRUN_KERNEL")) == 0);
    return kernel;
}
