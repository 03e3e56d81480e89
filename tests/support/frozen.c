#include "support/frozen.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_ID = 101, RECORDS = 40 };

void frozen_unpack(const char *name)
{
    test_setenv("STAMP", "new-run");
    assert_exit(run_shell("tar -xmf '%s' --zstd --no-same-owner --strip-components=1 %s",
                          project_path("tests/frozen/1/stored.tar.zst"), name),
                0);
}

void frozen_assert_resumes(void)
{
    const json_t *const before = report_status("job.yaml", "job");
    const json_t *const step = report_step(before, "first");
    const int64_t done = file_exists("done")
                             ? strtol(read_text("done"), NULL, 10)
                             : report_number(step, "read") - report_number(step, "skipped");
    assert_in_range(done, 1, RECORDS);
    assert_string_not_equal(report_text(before, "status"), "COMPLETED");

    assert_null(strstr(assert_exit(RUN("job.yaml", "job"), 0).err, "redone"));
    const char *expected = "";
    for (int i = 0; i < RECORDS; i++)
        expected = text_format("%s%d:%s-run\n", expected, FIRST_ID + i, i < done ? "old" : "new");
    assert_string_equal(assert_exit(run_shell("zcat -f out*"), 0).out, expected);

    const json_t *const after = report_status("job.yaml", "job");
    assert_string_equal(report_text(after, "status"), "COMPLETED");
    assert_int_equal(report_number(after, "instance"), report_number(before, "instance"));
    assert_int_equal(json_array_size(report_history("job.yaml", "job")), 2);
}
