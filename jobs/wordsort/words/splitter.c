/* Text is taken in pieces that fit the first-level cache and end at a cut, so each is folded and
 * searched alone. Where a window has no cut, the piece is one long word with what leads up to it;
 * only such a piece can break the limit on a word's size. */

#include "wordsort/words/splitter.h"

#include "base/memory.h"
#include "wordsort/words/cut.h"
#include "wordsort/words/sigma.h"

#include <string.h>

static const word_kernels *kernels_for(cpu_level level)
{
    switch (level) {
#if CPU_X86
    case CPU_AVX512:
        return &word_kernels_avx512;
#endif
#if CPU_HAS_VECTORS
    case CPU_VECTOR:
        return &word_kernels_vector;
#endif
    default:
        return &word_kernels_portable;
    }
}

void splitter_init(word_splitter *splitter, const word_rule *rule, cpu_level level)
{
    splitter->folder.rule = rule;
    splitter->folder.kernels = kernels_for(level);
    memset(splitter->padded, ' ', KERNEL_BLOCK);
}

static char *folded_text(word_splitter *splitter)
{
    return splitter->padded + KERNEL_BLOCK;
}

static bool emit_words(word_splitter *splitter, batchrun_context *context, size_t count)
{
    batchrun_field field = {.name = "word", .values = splitter->values};
    batchrun_batch batch = {.count = count, .field_count = 1, .fields = &field};
    splitter->folder.kernels->make_values(folded_text(splitter), splitter->edges, count,
                                          splitter->values);
    return count == 0 || context->host->emit(context, &batch);
}

void splitter_discard(word_splitter *splitter)
{
    splitter->size = 0;
    splitter->folder.met_sigma = false;
}

bool splitter_flush(word_splitter *splitter, batchrun_context *context)
{
    word_folder *const folder = &splitter->folder;
    char *const text = folded_text(splitter);
    edge_search search = {.text = text,
                          .size = splitter->size,
                          .joins = folder->rule->joins,
                          .edges = splitter->edges};
    memset(text + search.size, ' ', KERNEL_BLOCK);
    if (folder->met_sigma)
        sigma_lowercase(folder->rule, text, search.size);
    splitter_discard(splitter);
    while (search.done < search.size) {
        folder->kernels->find_edges(&search, 2 * (size_t)SPLITTER_BATCH);
        if (!emit_words(splitter, context, search.count / 2))
            return false;
        /* A word that has begun opens the next batch. */
        search.edges[0] = search.edges[search.count / 2 * 2];
        search.count %= 2;
    }
    return true;
}

static const char *first_word(const word_rule *rule, batchrun_slice text)
{
    const char *const end = text.data + text.size;
    const char *at = text.data;
    while (at < end) {
        int32_t code;
        const char *const next = character_read(at, end, &code);
        if (character_attaches(code) || word_rule_role(rule, code) == ROLE_WORD)
            break;
        at = next;
    }
    return at;
}

static bool refuse_long_word(batchrun_context *context, const char *word)
{
    return context->host->fail_at(
        context, word, "check that the input is text, or list what divides its words in separators",
        "a word is longer than %d MiB", WORD_MAX_SIZE >> 20);
}

static bool refuse_marks(batchrun_context *context, const char *first)
{
    return context->host->fail_at(context, first,
                                  "remove the marks, and run the same command to resume",
                                  "more than %d combining marks in a row", WORD_MAX_MARKS);
}

/* Whether the folded form of a piece holds a word past the limit: folding can lengthen one. */
static bool outgrew_limit(const word_rule *rule, const char *start, const char *end)
{
    if (end - start <= WORD_MAX_SIZE)
        return false;
    const char *const latest = start + SEGMENT_MAX_FOLDED;
    while (start < latest && word_rule_folded_role(rule, *start) != ROLE_WORD)
        start++;
    return end - start > WORD_MAX_SIZE;
}

static bool fold_piece(word_splitter *splitter, batchrun_context *context, batchrun_slice piece)
{
    const word_rule *const rule = splitter->folder.rule;
    char *const start = folded_text(splitter) + splitter->size;
    char *end = start;
    for (batchrun_slice rest = piece; rest.size > 0;) {
        end = fold_window(&splitter->folder, &rest, end);
        if (!end)
            return refuse_marks(context, rest.data);
        if (outgrew_limit(rule, start, end))
            return refuse_long_word(context, first_word(rule, piece));
    }
    *end++ = ' ';
    splitter->size += (size_t)(end - start);
    return true;
}

/* The size of the piece at the start of `text`, or 0 if a word that is too long starts there. */
static size_t piece_size(const word_rule *rule, batchrun_slice text)
{
    if (text.size <= FOLD_WINDOW)
        return text.size;
    const cut_search search = {rule, text, .continues = false};
    const size_t size = cut_last(&search, FOLD_WINDOW);
    if (size > 0)
        return size;
    const size_t most = (size_t)(first_word(rule, text) - text.data) + WORD_MAX_SIZE;
    const size_t end = cut_first(&search, FOLD_WINDOW, size_min(text.size, most + 1));
    return end <= most ? end : 0;
}

bool splitter_add(word_splitter *splitter, batchrun_context *context, batchrun_slice text)
{
    const word_rule *const rule = splitter->folder.rule;
    while (text.size > 0) {
        const size_t size = piece_size(rule, text);
        if (size == 0)
            return refuse_long_word(context, first_word(rule, text));
        if (!fold_piece(splitter, context, (batchrun_slice){text.data, size}))
            return false;
        if (splitter->size >= SPLITTER_GATHER && !splitter_flush(splitter, context))
            return false;
        text.data += size;
        text.size -= size;
    }
    return true;
}
