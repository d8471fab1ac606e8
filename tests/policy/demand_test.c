/* What a task wants of the CPUs shows through whatever share of them it got. */
#include "policy/demand.h"

#include "policy/checks.h"

/* Alone it takes 10 s, and computes with all its threads for that part of them. */
static struct cpu_use seen(double threads, double computing, double share)
{
    double running = 10 * computing * threads;

    return (struct cpu_use){.seconds = 10 * (1 - computing + computing / share),
                            .running = running,
                            .waiting = running / share - running};
}

TEST(busy_threads_are_counted_under_any_load)
{
    for (int threads = 1; threads <= 64; threads *= 2) {
        for (int crowd = 1; crowd <= 16; crowd++) {
            assert_near(demand_cores(seen(threads, 1, 1.0 / crowd)), threads);
            assert_near(demand_seconds(seen(threads, 1, 1.0 / crowd)), 10);
        }
    }
}

TEST(a_task_that_mostly_waits_looks_no_hungrier_under_load)
{
    for (int percent = 0; percent <= 40; percent += 5) {
        for (int crowd = 1; crowd <= 8; crowd++) {
            assert_near(demand_cores(seen(1, percent / 100.0, 1.0 / crowd)), percent / 100.0);
            assert_near(demand_seconds(seen(1, percent / 100.0, 1.0 / crowd)), 10);
        }
    }
}

TEST(any_measures_give_amounts_that_can_be_used)
{
    uint64_t seed = 1;

    assert_near(demand_cores((struct cpu_use){0}), 1);
    for (int i = 0; i < 10000; i++) {
        struct cpu_use use = {draw(&seed, 20) / 10.0, draw(&seed, 40) / 10.0,
                              draw(&seed, 40) / 10.0};

        assert_between(demand_cores(use), 0, 80);
        assert_between(demand_seconds(use), 0, use.seconds + 1e-9);
    }
}

TEST(slots_are_whole_unless_a_task_mostly_waits)
{
    assert_near(demand_slots(0, 1), 1.0 / 32);
    assert_near(demand_slots(0.1, 1), 0.1);
    assert_near(demand_slots(0.8, 1), 1);
    assert_near(demand_slots(1.3, 1), 1);
    assert_near(demand_slots(3.8, 1), 4);
}

TEST(a_slot_with_a_part_of_a_core_holds_fewer)
{
    assert_near(demand_slots(0.1, 0.25), 0.4);
    assert_near(demand_slots(0.5, 0.25), 1);
}

TEST(more_cores_never_take_fewer_slots)
{
    for (int quarters = 1; quarters <= 4; quarters++)
        for (int percent = 0; percent < 500; percent++)
            assert_true(demand_slots(percent / 100.0, quarters / 4.0) <=
                        demand_slots((percent + 1) / 100.0, quarters / 4.0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_threads_are_counted_under_any_load),
        cmocka_unit_test(a_task_that_mostly_waits_looks_no_hungrier_under_load),
        cmocka_unit_test(any_measures_give_amounts_that_can_be_used),
        cmocka_unit_test(slots_are_whole_unless_a_task_mostly_waits),
        cmocka_unit_test(a_slot_with_a_part_of_a_core_holds_fewer),
        cmocka_unit_test(more_cores_never_take_fewer_slots),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
