/* The quick pass of `make test`: each fuzz target gets its seeds, and seeded mutants of them. */
#include "components/components.h"
#include "fuzz/reading.h"

#define MUTANTS (SANITIZED ? 100 : 1000)
#define MOST_TESTS 32

static void insert(buffer *bytes, size_t at, batchrun_slice piece)
{
    buffer_reserve(bytes, piece.size);
    memmove(bytes->data + at + piece.size, bytes->data + at, bytes->size - at);
    memcpy(bytes->data + at, piece.data, piece.size);
    bytes->size += piece.size;
}

/* Sets a byte, removes a few, or puts in a piece of another seed. */
static void mutate(random_source *dice, buffer *bytes, batchrun_slice other)
{
    const size_t at = random_below(dice, bytes->size), from = random_below(dice, other.size);
    const size_t kind = random_below(dice, 8), size = 1 + random_below(dice, 12);
    if (kind < 3) {
        bytes->data[at] = kind ? other.data[from] : (char)random_next(dice);
    } else if (kind < 5 && at + size < bytes->size) {
        bytes->size -= size;
        memmove(bytes->data + at, bytes->data + at + size, bytes->size - at);
    } else {
        insert(bytes, at, (batchrun_slice){other.data + from, size_min(size, other.size - from)});
    }
}

static void seeds_and_their_mutants_pass(void **state)
{
    const fuzz_target *const target = *state;
    const size_t count = list_length(target->seeds);
    random_source dice = {1};
    buffer bytes = {0};
    for (size_t round = 0; round < count + MUTANTS; round++) {
        const char *const seed = target->seeds[round % count];
        bytes.size = 0;
        buffer_add(&bytes, seed, strlen(seed));
        for (size_t left = round < count ? 0 : 1 + random_below(&dice, 3); left; left--)
            mutate(&dice, &bytes, text_slice(target->seeds[random_below(&dice, count)]));
        if (round >= count && bytes.size > 1)
            bytes.data[1] = (char)random_next(&dice);
        fuzz_run(target, buffer_slice(&bytes));
    }
    buffer_free(&bytes);
}

static void assert_refuses(reading_part reader, const char *text, batchrun_slice damage)
{
    const reading_setup setup = {reader, .dice = &(random_source){1}, .damage = damage};
    assert_contains(reading_of(setup, text_slice(text)).error ?: "", "checkpoint is damaged");
    arena_free(test_pool());
}

TEST(readers_refuse_a_checkpoint_that_no_input_leads_to)
{
    const batchrun_slice line_feed_as_delimiter = {"\0\0\n", 3};
    const batchrun_slice comma_outside_any_array = {"\0\0\5\0\10\0\0\20\0", 9};
    const batchrun_slice level_without_a_name = {"\0\20x", 3};
    assert_refuses((reading_part){&csv_reader, "{path: in}"}, text_repeat("a,b\n", 500),
                   line_feed_as_delimiter);
    assert_refuses((reading_part){&json_reader, "{path: in}"},
                   text_format("[%s{}]", text_repeat("{},", 500)), comma_outside_any_array);
    assert_refuses((reading_part){&xml_reader, "{path: in, element: r}"},
                   text_format("<a>%s</a>", text_repeat("<r/>", 500)), level_without_a_name);
}

int main(int count, char **arguments)
{
    struct CMUnitTest tests[MOST_TESTS] = {
        cmocka_unit_test(readers_refuse_a_checkpoint_that_no_input_leads_to)};
    size_t size = 1;
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        tests[size++] = (struct CMUnitTest){(*target)->name, seeds_and_their_mutants_pass,
                                            .initial_state = (void *)(uintptr_t)*target};
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return _cmocka_run_group_tests("fuzz", tests, size, NULL, NULL);
}
