#include "unit.h"

#include <math.h>

#include "base/clock.h"

TEST(any_number_is_a_span_that_a_timer_takes)
{
    static const struct {
        double seconds;
        struct timeval span;
    } cases[] = {
        {1.5, {1, 500000}},         {-1, {0, 0}}, {NAN, {0, 0}}, {5e300, {315360000, 0}},
        {INFINITY, {315360000, 0}},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct timeval span = clock_timeval(cases[i].seconds);

        assert_int_equal(span.tv_sec, cases[i].span.tv_sec);
        assert_int_equal(span.tv_usec, cases[i].span.tv_usec);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_number_is_a_span_that_a_timer_takes)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
