#include "queue/batch.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum { KEYS = 300, LONGEST = 40 };

/* The oracle: a plain list, in the order of arrival. */
typedef struct {
    const char *keys[KEYS], *payloads[KEYS];
    size_t count, adds;
} list;

static size_t place_in(const list *self, const char *key)
{
    size_t at = 0;
    while (at < self->count && strcmp(self->keys[at], key) != 0)
        at++;
    return at;
}

/* The keys have several lengths, and some start with others. */
static const char *any_key(unsigned *seed)
{
    return text_format("%d", rand_r(seed) % KEYS);
}

static void add_some(queue_batch *batch, list *expected, unsigned *seed)
{
    queue_add_entry adds[QUEUE_BATCH_MANY];
    uint32_t hashes[QUEUE_BATCH_MANY];
    const size_t count = (size_t)rand_r(seed) % QUEUE_BATCH_MANY + 1;
    for (size_t i = 0; i < count; i++) {
        const char *const key = any_key(seed);
        const int length = rand_r(seed) % LONGEST;
        const char *const payload = text_format("%.*s", length, text_format("%-40d", rand_r(seed)));
        const size_t at = place_in(expected, key);
        expected->count += at == expected->count;
        expected->keys[at] = key;
        expected->payloads[at] = payload;
        expected->adds++;
        adds[i] = (queue_add_entry){text_slice(key), text_slice(payload), 0};
        hashes[i] = queue_batch_hash(adds[i].key);
    }
    queue_batch_add(batch, adds->key, adds->payload);
    queue_batch_add_many(batch, adds + 1, hashes + 1, count - 1);
}

static void remove_one(queue_batch *batch, list *expected, const char *key)
{
    batchrun_slice payload;
    const size_t at = place_in(expected, key);
    assert_int_equal(queue_batch_remove(batch, text_slice(key), &payload), at < expected->count);
    if (at == expected->count)
        return;
    assert_same_bytes(payload, text_slice(expected->payloads[at]));
    expected->count--;
    expected->adds--;
    for (size_t i = at; i < expected->count; i++) {
        expected->keys[i] = expected->keys[i + 1];
        expected->payloads[i] = expected->payloads[i + 1];
    }
}

static void assert_same(const queue_batch *batch, const list *expected)
{
    assert_int_equal(batch->count, expected->count);
    assert_int_equal(batch->adds, expected->adds);
    queue_add_entry *const entries = queue_batch_entries(batch);
    for (size_t i = 0; i < expected->count; i++) {
        assert_int_equal(entries[i].arrival, i);
        assert_same_bytes(entries[i].key, text_slice(expected->keys[i]));
        assert_same_bytes(entries[i].payload, text_slice(expected->payloads[i]));
    }
    free(entries);
}

TEST(a_key_keeps_its_place_and_its_last_payload_until_it_is_removed)
{
    queue_batch batch = {0};
    for (unsigned round = 0, seed = 1; round < 4; round++) {
        list expected = {0};
        for (int step = 0; step < 60; step++) {
            add_some(&batch, &expected, &seed);
            for (unsigned i = 0; i < 10 * round; i++)
                remove_one(&batch, &expected, any_key(&seed));
            assert_same(&batch, &expected);
        }
        queue_batch_clear(&batch);
    }
    queue_batch_free(&batch);
}

TEST(keys_with_one_hash_stay_apart)
{
    const queue_add_entry adds[] = {{text_slice("a"), text_slice("1"), 0},
                                    {text_slice("ab"), text_slice("2"), 0},
                                    {text_slice("b"), text_slice("3"), 0},
                                    {text_slice("ab"), text_slice("4"), 0}};
    const uint32_t hashes[] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    queue_batch batch = {0};
    queue_batch_add_many(&batch, adds, hashes, COUNT_OF(adds));
    assert_same(&batch, &(list){{"a", "ab", "b"}, {"1", "4", "3"}, 3, 4});
    queue_batch_free(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_key_keeps_its_place_and_its_last_payload_until_it_is_removed),
        SCRATCH_TEST(keys_with_one_hash_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
