#include "unit.h"

#include "base/trusted_clock.h"

enum { NOON = 1800000000, UPTIME = 500, HOUR = 3600, MONTH = 30 * 86400 };

static struct trusted_clock started(double latest)
{
    struct trusted_clock clock;

    trusted_clock_start(&clock, latest, NOON, UPTIME);
    return clock;
}

/* By how much it is ahead of a steady clock, `elapsed` after the start, if the wall clock is ahead
 * by `skew`. */
static int64_t lead(struct trusted_clock *clock, double elapsed, double skew)
{
    return (int64_t)(trusted_clock_read(clock, NOON + elapsed + skew, UPTIME + elapsed) -
                     (NOON + elapsed));
}

TEST(small_steps_are_taken_at_once)
{
    struct trusted_clock clock = started(0);

    assert_int_equal(lead(&clock, 0, 0), 0);
    assert_int_equal(lead(&clock, 1, 60), 60);
    assert_int_equal(lead(&clock, 2, 100), 100);
    assert_int_equal(lead(&clock, MONTH, 70), 70);
}

TEST(a_large_step_is_taken_when_it_has_lasted_an_hour)
{
    static const int steps[] = {61, -61, MONTH, -MONTH};

    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        struct trusted_clock clock = started(0);

        /* The hour begins when the step is seen, however long ago the reading before was. */
        assert_int_equal(lead(&clock, MONTH, steps[i]), 0);
        assert_int_equal(lead(&clock, MONTH + HOUR - 1, steps[i]), 0);
        assert_int_equal(lead(&clock, MONTH + HOUR, steps[i]), steps[i]);
        assert_int_equal(lead(&clock, MONTH + HOUR + 1, 0), steps[i]);
    }
}

TEST(a_step_that_is_undone_leaves_no_trace)
{
    struct trusted_clock clock = started(0);

    assert_int_equal(lead(&clock, 10, MONTH), 0);
    assert_int_equal(lead(&clock, 15, 2), 2);
    assert_int_equal(lead(&clock, HOUR + 10, MONTH), 2);
}

TEST(each_further_step_must_last_its_own_hour)
{
    struct trusted_clock clock = started(0);

    assert_int_equal(lead(&clock, 0, HOUR), 0);
    assert_int_equal(lead(&clock, HOUR - 1, MONTH), 0);
    assert_int_equal(lead(&clock, 2 * HOUR - 2, MONTH + 5), 0);
    assert_int_equal(lead(&clock, 2 * HOUR - 1, MONTH + 5), MONTH + 5);
}

TEST(a_start_far_from_the_latest_time_is_a_step)
{
    struct trusted_clock soon = started(NOON - 30);
    struct trusted_clock late = started(NOON - MONTH);
    struct trusted_clock early = started(NOON + MONTH);

    assert_int_equal(lead(&soon, 0, 0), 0);
    assert_int_equal(lead(&late, HOUR - 1, 0), -MONTH);
    assert_int_equal(lead(&late, HOUR, 0), 0);
    assert_int_equal(lead(&early, 0, 0), MONTH);
    assert_int_equal(lead(&early, 5, MONTH + 20), MONTH + 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_steps_are_taken_at_once),
        cmocka_unit_test(a_large_step_is_taken_when_it_has_lasted_an_hour),
        cmocka_unit_test(a_step_that_is_undone_leaves_no_trace),
        cmocka_unit_test(each_further_step_must_last_its_own_hour),
        cmocka_unit_test(a_start_far_from_the_latest_time_is_a_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
