/* Whole jobs in simulated time. bench/dispatch has the full grid. */
#include "simulator/world.h"

#include "policy/checks.h"

enum { NODES = 8, CORES = 4, SLOTS = NODES * CORES, SEEDS = 10 };

static struct world make_world(enum world_speeds speeds, enum world_load load, size_t tasks)
{
    return (struct world){.nodes = NODES,
                          .cores = CORES,
                          .speeds = speeds,
                          .load = load,
                          .tasks = tasks,
                          .task_seconds = 10};
}

/* Each job follows another, from which the nodes' speeds were measured. */
static double mean_seconds(struct world world, struct simulation simulation)
{
    double total = 0;

    for (world.seed = 1; world.seed <= SEEDS; world.seed++) {
        struct speed speeds[NODES] = {0};
        struct world earlier = world;

        earlier.job = 1;
        earlier.tasks = 10 * SLOTS;
        earlier.load = LOAD_NONE;
        simulation.speeds = speeds;
        simulation.metrics_delay = 2;
        assert_true(simulate(&earlier, &simulation) > 0);

        double seconds = simulate(&world, &simulation);
        assert_true(seconds > 0);
        total += seconds;
    }
    return total / SEEDS;
}

static double over_pull(struct world world, struct simulation simulation)
{
    return mean_seconds(world, simulation) /
           mean_seconds(world, (struct simulation){.policy = POLICY_PULL});
}

TEST(simple_worlds_take_what_arithmetic_says)
{
    struct simulation pull = {.policy = POLICY_PULL};

    for (struct simulation any = {0}; any.policy <= POLICY_PULL; any.policy++)
        assert_near(mean_seconds(make_world(SPEEDS_EVEN, LOAD_NONE, 3 * SLOTS), any), 30);
    assert_near(mean_seconds(make_world(SPEEDS_STEPPED, LOAD_NONE, SLOTS), pull), 40);
    assert_near(mean_seconds(make_world(SPEEDS_EVEN, LOAD_LASTING, SLOTS), pull), 40);
}

TEST(a_seed_decides_everything)
{
    struct world world = make_world(SPEEDS_SCATTERED, LOAD_BURSTS, 3 * SLOTS);

    world.spread = 1;
    assert_near(mean_seconds(world, (struct simulation){0}),
                mean_seconds(world, (struct simulation){0}));
}

TEST(adaptive_gains_from_speeds_and_from_metrics)
{
    struct world slow = make_world(SPEEDS_STEPPED, LOAD_NONE, SLOTS);
    struct world loaded = make_world(SPEEDS_EVEN, LOAD_LASTING, SLOTS);

    assert_between(over_pull(slow, (struct simulation){0}), 0.4, 0.6);
    assert_between(over_pull(loaded, (struct simulation){0}), 0.4, 0.6);
    assert_near(over_pull(loaded, (struct simulation){.without_metrics = true}), 1);
}

TEST(short_tasks_ending_first_do_not_make_even_nodes_look_slow)
{
    struct world world = make_world(SPEEDS_EVEN, LOAD_NONE, 10 * SLOTS);
    int misjudged = 0;

    world.spread = 1;
    for (world.seed = 1; world.seed <= 25; world.seed++) {
        struct speed speeds[NODES] = {0};

        assert_true(simulate(&world, &(struct simulation){.speeds = speeds}) > 0);
        for (size_t node = 0; node < NODES; node++)
            misjudged += speed_value(&speeds[node], 0) != 1;
    }
    assert_between(misjudged, 0, 0.1 * 25 * NODES);
}

TEST(a_sample_of_a_large_cluster_finds_the_best_schedule)
{
    static struct speed speeds[256];
    struct simulation adaptive = {.speeds = speeds};
    struct world world = make_world(SPEEDS_STEPPED, LOAD_NONE, 10 * 256 * CORES);

    world.nodes = 256;
    assert_true(simulate(&world, &adaptive) > 0);
    world.tasks = 256 * CORES;
    assert_near(simulate(&world, &adaptive), 20);
}

TEST(bursts_do_not_mislead_adaptive)
{
    for (size_t tasks = SLOTS / 2; tasks <= 4 * SLOTS; tasks *= 2)
        assert_between(
            over_pull(make_world(SPEEDS_EVEN, LOAD_BURSTS, tasks), (struct simulation){0}), 0.5,
            1.05);
}

TEST(wrr_beats_a_static_split_under_load)
{
    struct world world = make_world(SPEEDS_EVEN, LOAD_ARRIVING, 30 * SLOTS);

    assert_between(mean_seconds(world, (struct simulation){.policy = POLICY_WRR}) /
                       mean_seconds(world, (struct simulation){.policy = POLICY_STATIC}),
                   0.25, 0.4);
}

TEST(second_copies_overtake_tasks_that_load_has_caught)
{
    struct world world = make_world(SPEEDS_EVEN, LOAD_ARRIVING, SLOTS / 2);

    assert_between(mean_seconds(world, (struct simulation){.speculate = true}) /
                       mean_seconds(world, (struct simulation){0}),
                   0.5, 0.9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simple_worlds_take_what_arithmetic_says),
        cmocka_unit_test(a_seed_decides_everything),
        cmocka_unit_test(adaptive_gains_from_speeds_and_from_metrics),
        cmocka_unit_test(short_tasks_ending_first_do_not_make_even_nodes_look_slow),
        cmocka_unit_test(a_sample_of_a_large_cluster_finds_the_best_schedule),
        cmocka_unit_test(bursts_do_not_mislead_adaptive),
        cmocka_unit_test(wrr_beats_a_static_split_under_load),
        cmocka_unit_test(second_copies_overtake_tasks_that_load_has_caught),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
