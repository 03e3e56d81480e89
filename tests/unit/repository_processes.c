/* The state file under several processes. */

#include "repository_process_contract.h"

TEST(a_live_holder_refuses_a_claim_under_any_name_of_the_file)
{
    shared_memory *const shared = share(true);
    const pid_t holder = start_child("mon", hold_while_go, shared);
    WAIT_UNTIL(shared->holders);
    MUST(symlink(STATE, "alias.db") == 0);
    error err;
    claim held;
    repository *const store = repository_open(scratch_path("alias.db"), REPOSITORY_WRITE, &err);
    OK(store);
    test_defer(close_deferred, store);
    assert_false(try_claim(store, "mon", &held, &err));
    assert_int_equal(err.class, ERROR_BUSY);
    assert_string_equal(DESCRIBE(store, 0), "1/1 STARTED one:STARTED:7\n");
    shared->go = false;
    assert_int_equal(wait_for(holder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROCESS_TESTS(SCRATCH_TEST),
        SCRATCH_TEST(a_live_holder_refuses_a_claim_under_any_name_of_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
