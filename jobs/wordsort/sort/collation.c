/* A key is the folded word (case folded, decomposed, marks removed), then a byte that says whether
 * the word sorts below, as or above its folded form, then the word, unless it is the folded form.
 * Most words are, so most keys are only one byte longer than their word.
 *
 * The folded bytes are raised by three, for which UTF-8 leaves room. The byte that ends them is
 * then below all of them, and a word sorts before its extensions even if they hold NULs. */
#include "wordsort/sort/collation.h"

#include <utf8proc.h>

enum { WORD_BELOW, WORD_SAME, WORD_ABOVE, RAISE };

static void fold_character(folded_character *folded, int32_t code_point)
{
    utf8proc_int32_t parts[sizeof folded->bytes / 4];
    int boundary = 0;
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        code_point, parts, COUNT_OF(parts),
        UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK, &boundary);
    utf8proc_ssize_t size = 0;
    for (utf8proc_ssize_t i = 0; i < count && i < (utf8proc_ssize_t)COUNT_OF(parts); i++)
        size += utf8proc_encode_char(parts[i], (utf8proc_uint8_t *)folded->bytes + size);
    folded->code_point = code_point;
    folded->size = (uint8_t)size;
}

static size_t fold_word(collator *self, batchrun_slice word)
{
    const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)word.data;
    const utf8proc_uint8_t *const end = at + word.size;
    size_t size = 0;
    while (at < end && size < MAX_FOLDED) {
        if (*at < 0x80) {
            self->key[size++] = (char)(*at + (*at >= 'A' && *at <= 'Z' ? 'a' - 'A' : 0));
            at++;
            continue;
        }
        utf8proc_int32_t code_point;
        const utf8proc_ssize_t used = utf8proc_iterate(at, end - at, &code_point);
        if (used < 0)
            break; /* a component broke its promise of UTF-8; the word still follows whole */
        folded_character *const folded = &self->recent[(size_t)code_point % COUNT_OF(self->recent)];
        if (folded->code_point != code_point)
            fold_character(folded, code_point);
        memcpy(self->key + size, folded->bytes, sizeof folded->bytes);
        size += folded->size;
        at += used;
    }
    return size_min(size, MAX_FOLDED);
}

static char place_of(batchrun_slice word, batchrun_slice folded)
{
    const int order = memcmp(word.data, folded.data, size_min(word.size, folded.size));
    if (order == 0 && word.size == folded.size)
        return WORD_SAME;
    return order < 0 || (order == 0 && word.size < folded.size) ? WORD_BELOW : WORD_ABOVE;
}

batchrun_slice collation_key(collator *self, batchrun_slice word, bool *word_follows)
{
    const size_t size = fold_word(self, word);
    const char place = place_of(word, (batchrun_slice){self->key, size});
    for (size_t i = 0; i < size; i++)
        self->key[i] = (char)(self->key[i] + RAISE);
    self->key[size] = place;
    *word_follows = place != WORD_SAME;
    return (batchrun_slice){self->key, size + 1};
}

size_t collation_word(char *key, size_t size)
{
    size_t folded = 0;
    for (; folded < size && (uint8_t)key[folded] >= RAISE; folded++)
        key[folded] = (char)(key[folded] - RAISE);
    if (folded + 1 >= size)
        return folded;
    memmove(key, key + folded + 1, size - folded - 1);
    return size - folded - 1;
}
