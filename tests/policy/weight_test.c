#include <errno.h>

#include "policy/checks.h"

TEST(foreign_threads_take_their_share_of_the_cores)
{
    struct policy_node node = idle_node(4, 4);

    assert_near(weight_live(&node), 4);
    node.foreign_runnable = 12;
    assert_near(weight_live(&node), 1);
    assert_near(weight_next_rate(&node, 1), 4.0 / 13);
    node.busy_cpus = 3;
    assert_near(weight_next_rate(&node, 1), 4.0 / 16);
}

TEST(load_that_fits_beside_the_slots_costs_nothing)
{
    struct policy_node node = idle_node(2, 8);

    node.foreign_runnable = 6;
    assert_near(weight_live(&node), 2);
}

TEST(our_own_tasks_do_not_lower_the_weight)
{
    struct policy_node node = idle_node(4, 4);

    node.busy_cpus = 4;
    assert_near(weight_live(&node), 4);
}

TEST(stale_metrics_leave_the_capacity)
{
    struct policy_node node = idle_node(4, 2);

    node.foreign_runnable = 30;
    node.memory_pressure = 90;
    node.fresh = false;
    assert_near(weight_live(&node), 2);
}

TEST(scarce_memory_and_stalls_lower_the_weight)
{
    struct policy_node node = idle_node(4, 4);

    node.memory_total = 100;
    node.memory_available = 20;
    assert_near(weight_live(&node), 4);
    node.memory_available = 10;
    assert_near(weight_live(&node), 2);
    node.memory_pressure = 50;
    assert_near(weight_live(&node), 1);
}

TEST(a_node_with_no_memory_left_is_the_worst)
{
    struct policy_node node = idle_node(4, 4);

    node.memory_total = 100;
    assert_near(weight_memory_factor(&node), 0.05);
}

TEST(a_link_counts_by_its_free_capacity)
{
    struct policy_node node = idle_node(1, 1);

    assert_near(weight_link_factor(&node, 1000), 1);
    node.link_speed = 500;
    node.link_bytes = 250;
    assert_near(weight_link_factor(&node, 1000), 0.25);
}

TEST(no_metric_lifts_a_node_over_its_capacity_or_takes_it_out)
{
    static const double hostile[] = {NAN, INFINITY, -INFINITY, -5, 0, 1e-300, 3, 1e300};
    uint64_t seed = 1;

    for (int i = 0; i < 20000; i++) {
        struct policy_node node = idle_node(4, 3);
        double *metrics[] = {&node.usable_cores,     &node.foreign_runnable, &node.memory_total,
                             &node.memory_available, &node.memory_pressure,  &node.link_speed,
                             &node.link_bytes};

        for (size_t m = 0; m < sizeof metrics / sizeof *metrics; m++)
            *metrics[m] = hostile[draw(&seed, sizeof hostile / sizeof *hostile)];
        assert_between(weight_live(&node) * weight_link_factor(&node, 3), 1e-15, 3);
    }
}

TEST(a_split_is_whole_and_within_one_of_exact)
{
    uint64_t seed = 2;
    size_t shares[9];

    for (int i = 0; i < 2000; i++) {
        size_t items = draw(&seed, 1000000), given = 0;
        double weights[9] = {0.5}, total = 0.5;

        for (size_t node = 1; node < 9; node++)
            total += weights[node] = draw(&seed, 4) * 0.37;
        assert_int_equal(weight_split(items, weights, 9, shares), 0);
        for (size_t node = 0; node < 9; node++) {
            assert_between(shares[node] - items * weights[node] / total, -1, 1);
            assert_true(weights[node] > 0 || shares[node] == 0);
            given += shares[node];
        }
        assert_int_equal(given, items);
    }
    assert_int_equal(weight_split(5, (double[]){0, 0}, 2, shares), -1);
    assert_int_equal(errno, EAGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_threads_take_their_share_of_the_cores),
        cmocka_unit_test(load_that_fits_beside_the_slots_costs_nothing),
        cmocka_unit_test(our_own_tasks_do_not_lower_the_weight),
        cmocka_unit_test(stale_metrics_leave_the_capacity),
        cmocka_unit_test(scarce_memory_and_stalls_lower_the_weight),
        cmocka_unit_test(a_node_with_no_memory_left_is_the_worst),
        cmocka_unit_test(a_link_counts_by_its_free_capacity),
        cmocka_unit_test(no_metric_lifts_a_node_over_its_capacity_or_takes_it_out),
        cmocka_unit_test(a_split_is_whole_and_within_one_of_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
