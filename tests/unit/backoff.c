#include "base/backoff.h"
#include "base/clock.h"
#include "support/test.h"

TEST(delays_grow_until_the_attempts_are_used_up)
{
    const backoff policy = {.attempts = 4, .delay = 500, .multiplier = 1.5};
    assert_int_equal(backoff_delay(&policy, 1, 0), 500);
    assert_int_equal(backoff_delay(&policy, 2, 0), 750);
    assert_int_equal(backoff_delay(&policy, 3, 0), 1125);
    assert_true(backoff_delay(&policy, 4, 0) < 0);
    assert_true(backoff_delay(&(backoff){0}, 1, 0) < 0);
}

TEST(any_number_of_failures_stays_at_the_longest_delay)
{
    backoff policy = {.attempts = INT64_MAX, .delay = SECOND, .multiplier = 2};
    assert_int_equal(backoff_delay(&policy, 100000, 0), 3600 * SECOND);
    policy.max_delay = 30 * SECOND;
    assert_int_equal(backoff_delay(&policy, 100, 0), 30 * SECOND);
    policy.delay = 0;
    assert_int_equal(backoff_delay(&policy, 100000, 0), 0);
}

TEST(no_try_starts_after_the_time_is_up)
{
    const backoff policy = {.attempts = 9, .delay = 100, .multiplier = 1, .max_elapsed = 1000};
    assert_int_equal(backoff_delay(&policy, 2, 900), 100);
    assert_true(backoff_delay(&policy, 2, 901) < 0);
}

TEST(jitter_spreads_delays_over_its_part)
{
    const backoff policy = {.attempts = 2, .delay = 1000, .multiplier = 1, .jitter = 0.25};
    size_t low = 0;
    for (int i = 0; i < 1000; i++) {
        const int64_t delay = backoff_delay(&policy, 1, 0);
        assert_in_range(delay, 750, 1000);
        low += delay < 875;
    }
    assert_in_range(low, 300, 700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delays_grow_until_the_attempts_are_used_up),
        cmocka_unit_test(any_number_of_failures_stays_at_the_longest_delay),
        cmocka_unit_test(no_try_starts_after_the_time_is_up),
        cmocka_unit_test(jitter_spreads_delays_over_its_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
