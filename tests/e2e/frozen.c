/* Every version opens and resumes what the first release stored. */
#include "support/frozen.h"
#include "support/sqlite_file.h"
#include "support/support.h"

typedef struct {
    const char *name;
    bool stamped;                /* its job was killed while it stamped records */
    const char *shell, *printed; /* what else must hold */
} fixture;

static const fixture fixtures[] = {
    {"split", true, NULL, NULL},
    {"merge", true, "grep -c old-run out", "40\n"},
    {"file", true, "gzip -t out.gz && grep -ow 'early\\|late' rejects | uniq", "early\nlate\n"},
    {"load", true, NULL, NULL},
    {"staged", true, NULL, NULL},
    {"partitions", true, NULL, NULL},
    {"queue", false,
     "batchrun job.yaml job; sort out && batchrun queue job.yaml work dead | cut -d: -f1",
     "1 {\"key\":\"running\"}\n1 {\"key\":\"waiting\"}\n2 {\"key\":\"retrying\"}\ndead\n"},
    {"mark", false, "batchrun job.yaml job && cat out-2", "3\n4\n"},
    {"drop", false, "batchrun job.yaml job && cat out", "a:old-run\nb:new-run\n"},
    {"schedule", false,
     "BATCHRUN_NOW=2020-01-04T12:00Z batchrun schedule job.yaml --once && "
     "batchrun job.yaml job day=2020-01-02 && cat out",
     "2020-01-02:old-run\n2020-01-03:new-run\n2020-01-04:new-run\n"},
};

static void is_read_and_resumed(void **state)
{
    const fixture *const self = *state;
    frozen_unpack(self->name);
    assert_int_equal(report_number(report_status("job.yaml", "job"), "execution"), 1);
    assert_int_equal(json_array_size(report_history("job.yaml", "job")), 1);
    if (self->stamped)
        frozen_assert_resumes();
    if (self->shell)
        assert_string_equal(assert_exit(run_shell("%s", self->shell), 0).out, self->printed);
}

TEST(a_newer_queue_file_is_refused_untouched)
{
    frozen_unpack("queue");
    sqlite_file_run("state.db.queues", "PRAGMA user_version = 9999");
    const batchrun_slice before = read_bytes("state.db.queues");
    assert_exit_saying(RUN("enqueue", "job.yaml", "work", "key"), 2, "newer batchrun");
    assert_exit_saying(RUN("job.yaml", "job"), 1, "newer batchrun");
    assert_file_bytes("state.db.queues", before);
}

TEST(newer_state_is_refused_with_its_work_files_untouched)
{
    const char *const digest = "find . -type f | sort | xargs cksum";
    frozen_unpack("split");
    sqlite_file_run("state.db", "PRAGMA user_version = 9999");
    const char *const before = assert_exit(run_shell("%s", digest), 0).out;
    assert_exit_saying(RUN("job.yaml", "job"), 2, "newer batchrun");
    assert_string_equal(run_shell("%s", digest).out, before);
}

int main(void)
{
    struct CMUnitTest tests[2 + COUNT_OF(fixtures)] = {
        SCRATCH_TEST(a_newer_queue_file_is_refused_untouched),
        SCRATCH_TEST(newer_state_is_refused_with_its_work_files_untouched),
    };
    fixture rows[COUNT_OF(fixtures)];
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        rows[i] = fixtures[i];
        tests[2 + i] = (struct CMUnitTest){rows[i].name, is_read_and_resumed, scratch_enter,
                                           scratch_leave, &rows[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
