#include "support/jobs.h"

#include "support/files.h"

void jobs_copy_built_in(void)
{
    for (const char *const *name =
             LIST("jobs.yaml", "jobs/wordsort/sample.txt", "jobs/ranges/sample.txt");
         *name; name++)
        copy_file(project_path(*name), *name);
}

void jobs_copy_test_file(void)
{
    copy_file(project_path("tests/support/test.yaml"), "test.yaml");
}
