/* A node's speed says how it differs from the others, and nothing of the job that measured it. */
#include "policy/checks.h"
#include "policy/length.h"

enum { MOST_NODES = 8, MOST_SLOTS = 4, HOUR = 3600 };

struct cluster {
    size_t nodes, slots;
    double slowness[MOST_NODES]; /* how much longer a task takes there, as a part of its length */
    struct speed speeds[MOST_NODES];
    double now;
    double lowest, highest; /* speeds at any time */
};

typedef double task_length(size_t task, size_t tasks, uint64_t *seed);

/* The slot that is free first takes the next task. */
static void run_job(struct cluster *cluster, size_t tasks, task_length *seconds_of, uint64_t seed)
{
    struct length length = {0};
    struct length_latest latest[MOST_NODES] = {0};
    double ends[MOST_NODES * MOST_SLOTS], walls[MOST_NODES * MOST_SLOTS] = {0};
    size_t slots = cluster->nodes * cluster->slots, begun = 0, running = 0;

    cluster->lowest = cluster->highest = 1;
    for (size_t slot = 0; slot < slots; slot++)
        ends[slot] = cluster->now;
    while (begun < tasks || running > 0) {
        size_t slot = 0;
        for (size_t other = 1; other < slots; other++)
            slot = ends[other] < ends[slot] ? other : slot;

        size_t node = slot % cluster->nodes;
        cluster->now = ends[slot];
        if (walls[slot] > 0)
            length_learn(
                &length,
                &(struct length_sample){1, walls[slot], walls[slot], --running, 1, cluster->now},
                &latest[node], &cluster->speeds[node]);
        cluster->lowest = fmin(cluster->lowest, speed_value(&cluster->speeds[node], cluster->now));
        cluster->highest =
            fmax(cluster->highest, speed_value(&cluster->speeds[node], cluster->now));

        running += begun < tasks;
        walls[slot] = begun < tasks
                          ? seconds_of(begun++, tasks, &seed) * (1 + cluster->slowness[node])
                          : INFINITY;
        ends[slot] += walls[slot];
    }
}

static double speed_of(const struct cluster *cluster, size_t node)
{
    return speed_value(&cluster->speeds[node], cluster->now);
}

static double equal(size_t task UNUSED, size_t tasks UNUSED, uint64_t *seed)
{
    return 1 + draw(seed, 100) / 2000.0;
}

static double scattered(size_t task UNUSED, size_t tasks UNUSED, uint64_t *seed)
{
    return exp(draw(seed, 300) / 100.0);
}

static double tiny_with_stalls(size_t task, size_t tasks, uint64_t *seed)
{
    return draw(seed, 50) == 0 ? 0.03 : 0.001 * equal(task, tasks, seed);
}

static double mostly_trivial(size_t task, size_t tasks, uint64_t *seed)
{
    return draw(seed, 10) == 0 ? 5 : 0.002 * equal(task, tasks, seed);
}

static double rising(size_t task, size_t tasks UNUSED, uint64_t *seed UNUSED)
{
    return 1.0 + task;
}

static double falling(size_t task, size_t tasks, uint64_t *seed UNUSED)
{
    return tasks - task;
}

static double roughly_rising(size_t task, size_t tasks, uint64_t *seed)
{
    return pow(1000, (double)task / tasks) * exp(draw(seed, 100) / 100.0);
}

static double one_giant_first(size_t task, size_t tasks, uint64_t *seed)
{
    return (task == 0 ? 5 : 1) * equal(task, tasks, seed);
}

static double short_then_long(size_t task, size_t tasks, uint64_t *seed)
{
    return (task < tasks / 2 ? 1 : 30) * equal(task, tasks, seed);
}

TEST(equal_nodes_stay_near_1_whatever_the_job)
{
    task_length *const kinds[] = {equal,   scattered,      tiny_with_stalls, mostly_trivial, rising,
                                  falling, roughly_rising, one_giant_first,  short_then_long};

    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        for (size_t shape = 0; shape < 24; shape++) {
            struct cluster cluster = {.nodes = 2 + 3 * (shape % 3) / 2, .slots = shape % 2 ? 4 : 1};
            size_t tasks = 12 << 2 * (shape / 6), misjudged = 0;

            for (uint64_t seed = 1; seed <= 10; seed++) {
                memset(cluster.speeds, 0, sizeof cluster.speeds);
                run_job(&cluster, tasks, kinds[kind], seed);
                for (size_t node = 0; node < cluster.nodes; node++)
                    misjudged += fabs(log(speed_of(&cluster, node))) > 0.2;
            }
            if (misjudged > cluster.nodes)
                fail_msg("kind %zu, %zu tasks, %zu nodes of %zu slots: %zu misjudged", kind, tasks,
                         cluster.nodes, cluster.slots, misjudged);
        }
    }
}

TEST(the_stalls_of_very_short_tasks_never_count)
{
    struct cluster cluster = {.nodes = 3, .slots = 1};

    run_job(&cluster, 15000, tiny_with_stalls, 1);
    assert_true(cluster.lowest == 1 && cluster.highest == 1);
}

TEST(a_slow_node_is_found_whatever_the_order_of_the_tasks)
{
    task_length *const kinds[] = {equal, scattered, rising, falling, roughly_rising};

    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        struct cluster cluster = {.nodes = 3, .slots = 2, .slowness = {2}};

        run_job(&cluster, 500, kinds[kind], 1);
        assert_between(speed_of(&cluster, 1) / speed_of(&cluster, 0), 2, 4);
        assert_between(speed_of(&cluster, 1), 1, 1.7);
    }
}

TEST(nodes_that_are_all_slow_are_usual)
{
    struct cluster cluster = {.nodes = 3, .slots = 1, .slowness = {2}};

    run_job(&cluster, 100, equal, 1);
    cluster.slowness[1] = cluster.slowness[2] = 2;
    run_job(&cluster, 1000, equal, 2);
    for (size_t node = 0; node < cluster.nodes; node++)
        assert_near(speed_of(&cluster, node), 1);
}

TEST(a_job_on_one_node_neither_makes_nor_unmakes_a_speed)
{
    struct cluster cluster = {.nodes = 2, .slots = 4, .slowness = {2}};

    run_job(&cluster, 100, equal, 1);

    struct speed before = cluster.speeds[0];
    cluster.nodes = 1;
    run_job(&cluster, 100, rising, 1);
    assert_memory_equal(&cluster.speeds[0], &before, sizeof before);
}

TEST(a_speed_returns_to_1_without_evidence)
{
    struct cluster cluster = {.nodes = 2, .slots = 1, .slowness = {9}};

    run_job(&cluster, 200, equal, 1);
    assert_between(speed_of(&cluster, 0), 0.08, 0.25);
    cluster.now += HOUR;
    assert_between(speed_of(&cluster, 0), 0.3, 0.5);
    cluster.now += 4 * HOUR;
    assert_near(speed_of(&cluster, 0), 1);

    /* New evidence does not bring the old back. */
    cluster.slowness[0] = 0;
    run_job(&cluster, 6, equal, 1);
    assert_near(speed_of(&cluster, 0), 1);
}

static double a_day(size_t task, size_t tasks, uint64_t *seed)
{
    return 24 * HOUR * equal(task, tasks, seed);
}

TEST(a_speed_lasts_from_one_long_task_to_the_next)
{
    struct cluster cluster = {.nodes = 2, .slots = 1, .slowness = {2}};

    run_job(&cluster, 40, a_day, 1);
    cluster.now += 3 * 24 * HOUR;
    assert_between(speed_of(&cluster, 1) / speed_of(&cluster, 0), 2, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_nodes_stay_near_1_whatever_the_job),
        cmocka_unit_test(the_stalls_of_very_short_tasks_never_count),
        cmocka_unit_test(a_slow_node_is_found_whatever_the_order_of_the_tasks),
        cmocka_unit_test(nodes_that_are_all_slow_are_usual),
        cmocka_unit_test(a_job_on_one_node_neither_makes_nor_unmakes_a_speed),
        cmocka_unit_test(a_speed_returns_to_1_without_evidence),
        cmocka_unit_test(a_speed_lasts_from_one_long_task_to_the_next),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
