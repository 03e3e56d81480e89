/* Words go through run files and must come back as the oracle sorts them. With damage to the files
 * or to the merge's checkpoint, any result will do but a crash or a hang. An input is words, and
 * then perhaps a NUL or a ! and a script for `fuzz_damage`. */
#include "fuzz/fuzz.h"
#include "support/sort_host.h"
#include "support/word_oracle.h"

#include <ctype.h>

enum { DICTIONARY = 1, COUNTS = 2, RESUME = 4, DAMAGE_CHECKPOINT = 8 };

/* Any bytes stand for words, so that no input is wasted, and few bytes can make a long one. */
static batchrun_slice words_from(batchrun_slice bytes)
{
    static const char *const letters[] = {"é", "É", "ß", "я"};
    buffer out = {0};
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned char byte = (unsigned char)bytes.data[i];
        const char *const piece = byte >= 0x80    ? letters[byte % COUNT_OF(letters)]
                                  : byte == '*'   ? text_repeat("x", 510)
                                  : isalnum(byte) ? (char[]){(char)byte, 0}
                                                  : " ";
        buffer_add(&out, piece, strlen(piece));
    }
    return fuzz_keep(&out);
}

static size_t split(batchrun_slice text, batchrun_value *values)
{
    size_t count = 0;
    for (const char *at = text.data; *(at += strspn(at, " ")); at += values[count++].size)
        values[count] =
            (batchrun_value){.text = at, (uint32_t)strcspn(at, " "), BATCHRUN_VALUE_TEXT};
    return count;
}

static void damage(buffer *bytes, bool is_checkpoint, void *argument)
{
    fuzz_input *const input = argument;
    if (is_checkpoint != !!(input->variant & DAMAGE_CHECKPOINT) || !bytes->size)
        return;
    fuzz_damage(bytes, input->text);
    input->text.size = 0;
}

static void run(fuzz_input input)
{
    const size_t size = strcspn(input.text.data, "!"),
                 skipped = size_min(size + 1, input.text.size);
    const batchrun_slice text = words_from((batchrun_slice){input.text.data, size});
    input.text = (batchrun_slice){input.text.data + skipped, input.text.size - skipped};
    const bool damaged = input.text.size >= 3;
    const sort_setup setup = {.dictionary = input.variant & DICTIONARY,
                              .counts = input.variant & COUNTS,
                              .resume = input.variant & RESUME,
                              .workers = 1,
                              .flush_every = input.seed % 8,
                              .seed = input.seed,
                              .damage = damage,
                              .damage_argument = &input};
    batchrun_value *const values = ARENA_NEW(test_pool(), batchrun_value, size);
    const sort_result result = sort_values(setup, values, split(text, values));
    if (damaged)
        return;
    assert_string_equal(result.error, "");
    const word_settings settings = {NULL, true, setup.dictionary, setup.counts};
    assert_same_bytes(result.output, word_oracle(text, settings));
}

#define TEN(text) text text text text text text text text text text
#define WORDS "pear Apple pear apples internationalization internationalizations é ***a ***b **"

const fuzz_target runs_target = {
    "runs", run,
    LIST("0b" WORDS, "3c" WORDS, "7a" WORDS, "6a" TEN("a b c d e f g h i j k l m n "),
         "0b" WORDS "!abcdef", "2ha b pear a internationalization!ab\x7F",
         "<a" TEN("a b c d e f g h i j k l m n ") "!abc")};
