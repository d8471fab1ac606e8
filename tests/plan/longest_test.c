/* Under --auto the tasks that are expected to be long start first. */
#include "plan/site.h"

enum { TASKS = 60 };

/* They grow, which is the worst order. Returns their sum. */
static double make_lengths(double *lengths)
{
    double sum = 0;

    for (size_t i = 0; i < TASKS; i++)
        sum += lengths[i] = 1 + 60.0 / (TASKS - i);
    return sum;
}

static struct request sized(const double *lengths)
{
    return (struct request){
        .user = "ann", .tasks = TASKS, .lengths = lengths, .sized = true, .spec.flags = JOB_AUTO};
}

static void assert_began_in_order(const struct site *site, uint64_t job, bool reversed)
{
    const struct tasks *tasks = &jobs_find(site_state(site), job)->tasks;
    uint64_t first = tasks_record(tasks, tasks_at(tasks, 0)->last_record)->attempt;

    for (uint32_t index = 0; index < tasks->count; index++)
        assert_int_equal(tasks_record(tasks, tasks_at(tasks, index)->last_record)->attempt,
                         reversed ? first - index : first + index);
}

TEST(by_the_size_of_their_files_also_after_a_restart)
{
    double lengths[TASKS], best = make_lengths(lengths) / 4;
    struct site *site = site_create_measured(2, 2);
    uint64_t job = site_submit(site, sized(lengths));

    site_run(site, 30);
    require(simulator_restart(site->simulator) == 0);
    assert_between(site_time(site, job), best, 1.03 * best);
    assert_began_in_order(site, job, true);
    site_destroy(site);
}

TEST(by_their_last_run_but_only_under_auto)
{
    double lengths[TASKS];
    struct site *site = site_create_measured(2, 2);
    struct request request = sized(lengths);

    make_lengths(lengths);
    request.sized = false;
    for (int run = 0; run < 3; run++) {
        request.spec.flags = run < 2 ? JOB_AUTO : 0;

        uint64_t job = site_submit(site, request);
        site_time(site, job);
        assert_began_in_order(site, job, run == 1);
    }
    site_destroy(site);
}

TEST(a_loaded_node_gets_what_it_can_finish_in_time)
{
    double lengths[TASKS], best = make_lengths(lengths) / (4 + 2 * 0.25);
    struct site *site = site_create_measured(0, 0);

    site->loads[0] = (struct foreign_load){6, 0, INFINITY};
    for (int i = 0; i < 3; i++)
        site_add_node(site, (struct machine_spec){2, .memory = GIB});
    site_run(site, 5);
    assert_between(site_time(site, site_submit(site, sized(lengths))), best, 1.1 * best);
    site_destroy(site);
}

TEST(so_does_a_slow_node_which_does_not_seem_fast_for_that)
{
    double lengths[TASKS], best = make_lengths(lengths) / (4 + 2 * 0.25);
    struct site *site = site_create_measured(2, 2);

    site_add_node(site, (struct machine_spec){2, .speed = 0.25, .memory = GIB});
    site_time(site, SUBMIT(site, "bob", 100, 1));
    assert_between(site_time(site, site_submit(site, sized(lengths))), best, 1.1 * best);
    assert_between(plan_view_of(site_node(site, 0)).speed / plan_view_of(site_node(site, 2)).speed,
                   3.3, 4.5);
    site_destroy(site);
}

TEST(random_jobs_on_equal_nodes_end_near_the_best_time_and_leave_speeds_alone)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        double lengths[TASKS], sum = 0, longest = 0;
        struct site *site = site_create_measured(3, 1 + seed % 3);
        uint64_t dice = seed;

        for (size_t i = 0; i < TASKS; i++) {
            sum += lengths[i] = exp(draw(&dice, 400) / 100.0) / 4;
            longest = fmax(longest, lengths[i]);
        }

        double best = fmax(longest, sum / site_state(site)->nodes.slots);
        assert_between(site_time(site, site_submit(site, sized(lengths))), best, 1.1 * best);
        NODES_EACH (node, site_state(site))
            assert_near(plan_view_of(node).speed, 1);
        site_destroy(site);
    }
}

TEST(a_longest_task_that_lacks_memory_holds_up_no_idle_node)
{
    double lengths[TASKS];
    struct site *site = site_create_measured(0, 0);
    struct request request = sized(lengths);

    /* The ten long tasks fit only on the first node, one at a time. */
    for (size_t i = 0; i < TASKS; i++)
        lengths[i] = i < 10 ? 10 : 2;
    request.seconds = 10;
    request.like.memory = 3.0 * GIB;
    site_add_node(site, (struct machine_spec){1, .memory = 4 * GIB});
    site_add_node(site, (struct machine_spec){1, .memory = GIB});
    site_time(site, site_submit(site, request));
    assert_between(site_time(site, site_submit(site, request)), 100, 110);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_the_size_of_their_files_also_after_a_restart),
        cmocka_unit_test(by_their_last_run_but_only_under_auto),
        cmocka_unit_test(a_loaded_node_gets_what_it_can_finish_in_time),
        cmocka_unit_test(so_does_a_slow_node_which_does_not_seem_fast_for_that),
        cmocka_unit_test(random_jobs_on_equal_nodes_end_near_the_best_time_and_leave_speeds_alone),
        cmocka_unit_test(a_longest_task_that_lacks_memory_holds_up_no_idle_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
