#include "base/clock.h"
#include "base/text.h"
#include "support/support.h"

#include <batchrun/batchrun.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#define TASKS 4

typedef struct {
    pthread_t thread;
    void (*task)(void *);
    void *argument;
} helper;

typedef struct {
    batchrun_slice text;
    helper helpers[TASKS];
    unsigned submitted, accepted; /* the most that are; 0 for all */
    uint64_t unreadable;          /* an offset, if not 0 */
    _Atomic uint64_t bytes_read, digest;
    atomic_int calls, inside, created, destroyed;
    atomic_bool late_failed;
} fixture;

static void *help(void *argument)
{
    const helper *const self = argument;
    self->task(self->argument);
    return NULL;
}

static bool submit(void *context, void (*task)(void *), void *argument, batchrun_error *err)
{
    fixture *const self = context;
    if (self->accepted && self->submitted == self->accepted)
        return batchrun_error_set(err, "the pool is full");
    helper *const next = &self->helpers[self->submitted++];
    *next = (helper){.task = task, .argument = argument};
    return pthread_create(&next->thread, NULL, help, next) == 0;
}

static bool read_text_range(void *context, char *data, size_t size, uint64_t offset,
                            batchrun_error *err)
{
    fixture *const self = context;
    if (self->unreadable && offset + size > self->unreadable)
        return batchrun_error_set(err, "cannot read at %d", (int)offset);
    memcpy(data, self->text.data + offset, size);
    self->bytes_read += size;
    return true;
}

static bool add_to_digest(void *context, unsigned task, batchrun_slice item, batchrun_error *err)
{
    fixture *const self = context;
    self->digest += XXH3_64bits(item.data, item.size);
    self->calls++;
    return task < TASKS || batchrun_error_set(err, "task %u", task);
}

static batchrun_ranges ranges_of(fixture *self, size_t range_size)
{
    return (batchrun_ranges){.size = sizeof(batchrun_ranges),
                             .context = self,
                             .length = self->text.size,
                             .read = read_text_range,
                             .range_size = range_size,
                             .consume = add_to_digest,
                             .submit = submit,
                             .parallelism = TASKS};
}

/* Gives the failure's message, or "". No consumer may be left running. */
static const char *process_all(fixture *self, batchrun_ranges ranges, uint64_t *count)
{
    batchrun_error err;
    const bool ok = batchrun_process_ranges(&ranges, count, &err);
    const int inside = self->inside, calls = self->calls;
    for (unsigned i = 0; i < self->submitted; i++)
        pthread_join(self->helpers[i].thread, NULL);
    assert_int_equal(inside, 0);
    assert_int_equal(calls, self->calls);
    return ok ? "" : text_format("%s", err.message);
}

static uint64_t digest_by_memmem(batchrun_slice text, const char *delimiter, uint64_t *count)
{
    uint64_t digest = 0;
    for (const char *at = text.data, *const end = at + text.size; at < end; ++*count) {
        const char *const found = memmem(at, (size_t)(end - at), delimiter, strlen(delimiter));
        digest += XXH3_64bits(at, (size_t)((found ? found : end) - at));
        at = found ? found + strlen(delimiter) : end;
    }
    return digest;
}

static batchrun_slice some_text(unsigned *seed, size_t size, int sparseness)
{
    char *const text = arena_bytes(test_pool(), size);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(rand_r(seed) % sparseness ? 'a' + rand_r(seed) % 26 : "\n|"[i / 3 % 2]);
    return (batchrun_slice){text, size};
}

TEST(every_record_arrives_once_wherever_the_ranges_fall)
{
    unsigned seed = 1;
    for (size_t round = 0; round < 300; round++) {
        const char *const delimiter = LIST("\n", "||", "|\n")[round % 3];
        const size_t size = (size_t)rand_r(&seed) % (round % 10 ? 200 : 30000);
        fixture self = {some_text(&seed, size, 1 + rand_r(&seed) % (round % 4 ? 5 : 3000)),
                        .accepted = 0};
        batchrun_ranges ranges = ranges_of(&self, 1 + (size_t)rand_r(&seed) % (size + 1));
        ranges.delimiter = text_slice(delimiter);
        ranges.submit = round % 5 ? submit : NULL;
        uint64_t count = 1, expected = 0;
        assert_string_equal(process_all(&self, ranges, &count), "");
        assert_int_equal(self.digest, digest_by_memmem(self.text, delimiter, &expected));
        assert_int_equal(count, expected);
        assert_int_equal(self.bytes_read, size);
        assert_true(self.submitted <= size);
    }
}

static bool create_parser(void *context, void **parser, batchrun_error *err)
{
    ((fixture *)context)->created++;
    *parser = malloc(sizeof(int));
    return *parser || batchrun_error_set(err, "no memory");
}

static void destroy_parser(void *context, void *parser)
{
    ((fixture *)context)->destroyed++;
    free(parser);
}

/* Each letter is an item, held in the parser. It cannot get past a question mark. */
static bool parse_letter(void *parser, batchrun_slice *records, batchrun_slice *item,
                         batchrun_error *err)
{
    const char first = *(char *)parser = *records->data;
    if (first != '?')
        *records = (batchrun_slice){records->data + 1, records->size - 1};
    if (first >= 'a')
        *item = (batchrun_slice){parser, 1};
    return first != '!' || batchrun_error_set(err, "too loud");
}

static const char *parse_all(const char *text, uint64_t *count)
{
    fixture self = {.text = text_slice(text)};
    batchrun_ranges ranges = ranges_of(&self, 7);
    ranges.create_parser = create_parser;
    ranges.destroy_parser = destroy_parser;
    ranges.parse = parse_letter;
    const char *const failure = process_all(&self, ranges, count);
    assert_in_range(self.created, 1, TASKS);
    assert_int_equal(self.destroyed, self.created);
    return failure;
}

TEST(parsers_make_the_items_and_must_read_every_record)
{
    uint64_t count = 0;
    assert_string_equal(parse_all(text_repeat("abc\n\nde\n", 500), &count), "");
    assert_int_equal(count, 2500);
    assert_string_equal(parse_all("abc\ndef\ng!\n", &count), "too loud");
    assert_contains(parse_all("abc\ndef\ng?\n", &count), "the parser left 2 bytes");
}

/* The earlier record fails only after the later has. */
static bool fail_out_of_order(void *context, unsigned task, batchrun_slice item,
                              batchrun_error *err)
{
    fixture *const self = context;
    self->inside++;
    for (int waits = 0; *item.data == 'E' && !self->late_failed && waits < 10000; waits++)
        clock_sleep(MILLISECOND);
    clock_sleep(*item.data == 'E' ? 20 * MILLISECOND : 0);
    self->late_failed |= *item.data == 'L';
    self->inside--;
    return *item.data == 'a' || batchrun_error_set(err, "%c in task %u", *item.data, task);
}

TEST(the_earliest_failure_is_reported_after_all_tasks_have_ended)
{
    fixture self = {.text = text_slice("a\nE\na\na\nL\na\n")};
    batchrun_ranges ranges = ranges_of(&self, 2);
    ranges.consume = fail_out_of_order;
    assert_contains(process_all(&self, ranges, NULL), "E in task");
    assert_true(self.late_failed);
}

TEST(failures_of_the_source_and_the_executor_come_back_unchanged)
{
    fixture broken = {text_slice(text_repeat("abcd\n", 100)), .unreadable = 205};
    assert_string_equal(process_all(&broken, ranges_of(&broken, 10), NULL), "cannot read at 200");
    assert_int_equal(broken.calls, 40);
    fixture full = {broken.text, .accepted = 2};
    assert_string_equal(process_all(&full, ranges_of(&full, 10), NULL), "the pool is full");
}

TEST(mistakes_are_refused_with_their_cause)
{
    fixture self = {.text = text_slice("ab\nabcdefghij\nab\n")};
    batchrun_ranges ranges = ranges_of(&self, 3);
    ranges.submit = NULL;
    ranges.max_record = 8;
    assert_contains(process_all(&self, ranges, NULL), "source:2: byte 3");
    ranges.path = "absent.txt";
    assert_contains(process_all(&self, ranges, NULL), "either a `path` or a `read`");
    ranges.read = NULL;
    assert_contains(process_all(&self, ranges, NULL), "absent.txt");
    ranges.size += sizeof(void *);
    assert_contains(process_all(&self, ranges, NULL), "newer header");
    ranges.size = 0;
    assert_contains(process_all(&self, ranges, NULL), "`size`");
}

TEST(members_past_the_size_of_an_older_struct_are_not_used)
{
    write_text("in.txt", "a\n\nb");
    fixture self = {0};
    const batchrun_ranges ranges = {offsetof(batchrun_ranges, submit), &self, "in.txt",
                                    .consume = add_to_digest, .submit = submit};
    uint64_t count = 0;
    assert_string_equal(process_all(&self, ranges, &count), "");
    assert_int_equal(count, 3);
    assert_int_equal(self.submitted, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_record_arrives_once_wherever_the_ranges_fall),
        SCRATCH_TEST(parsers_make_the_items_and_must_read_every_record),
        SCRATCH_TEST(the_earliest_failure_is_reported_after_all_tasks_have_ended),
        SCRATCH_TEST(failures_of_the_source_and_the_executor_come_back_unchanged),
        SCRATCH_TEST(mistakes_are_refused_with_their_cause),
        SCRATCH_TEST(members_past_the_size_of_an_older_struct_are_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
