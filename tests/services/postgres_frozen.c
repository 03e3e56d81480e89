/* Every version opens and resumes what the first release stored in PostgreSQL. */
#include "support/frozen.h"
#include "support/postgres_server.h"
#include "support/support.h"

#include <stdlib.h>

TEST(a_failed_run_and_a_queue_are_resumed_from_a_dump)
{
    frozen_unpack("postgres");
    const postgres_server *const server = postgres_server_start();
    postgres_server_run(server, read_text("state.sql"));
    test_setenv("STATE", postgres_server_url(server));
    frozen_assert_resumes();
    assert_exit(RUN("job.yaml", "drain"), 0);
    assert_contains(read_text("handled"), "{\"key\":\"waiting\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_failed_run_and_a_queue_are_resumed_from_a_dump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
