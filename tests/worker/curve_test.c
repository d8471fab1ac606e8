#include "worker/curve.h"

#include <math.h>

#include "unit.h"

TEST(a_span_is_spread_over_the_points_that_it_covers)
{
    struct curve curve = {0};

    curve_extend(&curve, 0.5, 0.5, 100, 100);
    curve_extend(&curve, 2.5, 4.5, 200, 900);
    assert_int_equal(curve_describe(&curve).n_cpu, 2);
    curve_close(&curve);

    Pb__Curve points = curve_describe(&curve);
    assert_int_equal(points.n_cpu, 3);
    assert_true(points.cpu[0] == 1.5F && points.cpu[1] == 2 && points.cpu[2] == 2);
    assert_true(points.memory[0] == 100 && points.memory[1] == 100 && points.memory[2] == 900);
}

TEST(a_week_fits_and_keeps_its_cpu_time_and_its_spike)
{
    enum { WEEK = 7 * 86400, SPIKE_AT = 100000 };
    struct curve curve = {0};

    for (int second = 2; second <= WEEK; second += 2)
        curve_extend(&curve, second, 3.0 * second, 100, second == SPIKE_AT ? 900 : 100);
    curve_close(&curve);

    Pb__Curve points = curve_describe(&curve);
    assert_true(points.step == 8192);
    assert_int_equal(points.n_cpu, WEEK / 8192 + 1);
    for (size_t i = 0; i < points.n_cpu; i++) {
        assert_true(fabsf(points.cpu[i] - 3) < 0.01F);
        assert_true(points.memory[i] == (i == SPIKE_AT / 8192 ? 900 : 100));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_is_spread_over_the_points_that_it_covers),
        cmocka_unit_test(a_week_fits_and_keeps_its_cpu_time_and_its_spike),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
