#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "history/resample.h"

TEST(a_step_is_the_mean_or_the_greatest_of_what_is_known_in_it)
{
    const double values[] = {1, 3, NAN, 8, NAN, NAN};
    const struct timing from = {100, 10, 6}, to = {100, 20, 3};
    double out[3];

    resample(from, values, to, out, false);
    assert_true(out[0] == 2 && out[1] == 8 && isnan(out[2]));
    resample(from, values, to, out, true);
    assert_true(out[0] == 3 && out[1] == 8 && isnan(out[2]));
}

TEST(a_value_counts_by_how_much_of_it_lies_in_the_step)
{
    const double values[] = {0, 30};
    double out;

    resample((struct timing){0, 10, 2}, values, (struct timing){0, 15, 1}, &out, false);
    assert_true(fabs(out - 10) < 1e-12);
}

TEST(steps_outside_the_history_are_gaps)
{
    const double value = 7;
    double out[3];

    resample((struct timing){20, 10, 1}, &value, (struct timing){10, 10, 3}, out, false);
    assert_true(isnan(out[0]) && out[1] == 7 && isnan(out[2]));
}

TEST(any_timing_covers_its_span_within_the_points)
{
    unsigned short seed[3] = {7, 7, 7};

    for (int round = 0; round < 10000; round++) {
        const int64_t start = nrand48(seed), finest = 1 + nrand48(seed) % 600;
        const struct span span = {start, start + 1 + nrand48(seed) % (1 << round % 28)};
        const unsigned points = 1 + (unsigned)nrand48(seed) % 2000;
        const struct timing timing = timing_fit(span, finest, points);

        assert_in_range(timing.count, 1, points + 1);
        assert_int_equal(timing.step % finest, 0);
        assert_true(timing.start <= span.start);
        assert_true(timing_end_of(timing, timing.count - 1) >= span.end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_the_mean_or_the_greatest_of_what_is_known_in_it),
        cmocka_unit_test(a_value_counts_by_how_much_of_it_lies_in_the_step),
        cmocka_unit_test(steps_outside_the_history_are_gaps),
        cmocka_unit_test(any_timing_covers_its_span_within_the_points),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
