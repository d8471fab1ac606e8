/* Under --auto a task holds the share of a slot that it uses. */
#include "dispatcher/state/user.h"
#include "plan/site.h"

static struct request waiters(uint32_t tasks, double waiting)
{
    return (struct request){.user = "ann",
                            .tasks = tasks,
                            .seconds = 2,
                            .like.waiting = waiting,
                            .spec.flags = JOB_AUTO};
}

/* The time that it takes on two nodes of two slots, over that without --auto. */
static double over_slots(struct request request)
{
    double seconds[2];

    for (int packed = 0; packed < 2; packed++) {
        struct site *site = site_create_measured(2, 2);

        site->unaudited = true;
        request.spec.flags = packed ? JOB_AUTO : 0;
        seconds[packed] = site_time(site, site_submit(site, request));
        assert_int_equal(site_state(site)->last_attempt, request.tasks);
        site_destroy(site);
    }
    return seconds[1] / seconds[0];
}

TEST(tasks_that_wait_fill_the_cores)
{
    assert_between(over_slots(waiters(600, 0.9)), 0.1, 0.125);
    assert_between(over_slots(waiters(200, 0.5)), 0.5, 0.55);
}

TEST(tasks_that_compute_lose_nothing)
{
    assert_between(over_slots(waiters(100, 0)), 1, 1.001);
    assert_between(over_slots(waiters(100, 0.2)), 0.8, 1.001);
}

TEST(unequal_lengths_are_not_taken_for_a_full_server)
{
    struct request request = waiters(1500, 0.9);

    request.spread = 0.5;
    assert_between(over_slots(request), 0.1, 0.125);
    request.spread = 1;
    assert_between(over_slots(request), 0.1, 0.14);
}

TEST(a_task_with_four_threads_takes_four_slots)
{
    struct site *site = site_create_measured(1, 8);
    struct request request = waiters(40, 0);

    request.like.threads = 4;
    uint64_t job = site_submit(site, request);
    site_run(site, 13);
    assert_int_equal(site_node(site, 0)->tasks, 2);
    assert_near(site_node(site, 0)->used_slots, 8);
    assert_between(site_time(site, job), 40, 41);
    site_destroy(site);
}

TEST(it_backs_off_from_a_shared_server)
{
    struct site *site =
        site_create((struct simulator_settings){.measures = true, .server_capacity = 6}, 1, 2);
    struct request request = waiters(3000, 0.99);
    double running = 0;

    site->unaudited = true;
    request.like.uses_server = true;
    request.spread = 0.1;
    uint64_t job = site_submit(site, request);
    site_run(site, 500);
    for (int i = 0; i < 80; i++) {
        site_run(site, 1);
        running += HASH_COUNT(site_state(site)->attempts) / 80.0;
    }
    assert_between(running, 4, 18);
    assert_between(site_time(site, job), 980, 1050);
    site_destroy(site);
}

static void set_metric(struct site *site, size_t node, const char *metric, double value)
{
    node_emit(site_node(site, node),
              &(Pb__Measured){MESSAGE(measured), .metric = metric, .value = value});
}

TEST(it_backs_off_from_a_node_under_pressure_for_as_long_as_that_lasts)
{
    static const char *const metrics[] = {"node_pressure_io", "node_pressure_memory"};

    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        struct site *site = site_create_measured(2, 2);

        site_submit(site, waiters(400, 0.9));
        site_run(site, 5);
        set_metric(site, 0, metrics[i], 90);
        site_run(site, 5);
        assert_int_equal(site_node(site, 0)->tasks, 2);
        assert_between(site_node(site, 1)->tasks, 16, 22);
        set_metric(site, 0, metrics[i], 0);
        site_run(site, 1);
        assert_between(site_node(site, 0)->tasks, 16, 22);
        site_destroy(site);
    }
}

TEST(another_user_soon_gets_whole_slots_and_then_half)
{
    for (unsigned cpus = 1; cpus <= 4; cpus *= 2) {
        struct site *site = site_create_measured(2, 4);
        struct request request = waiters(20000, 0.9);
        double held = 0;

        site->unaudited = true;
        request.spread = 0.3;
        site_submit(site, request);
        site_run(site, 20);

        uint64_t other = SUBMIT(site, "bob", 1000, 3, .spec.cpus = cpus);
        site_run(site, 10);
        assert_between(site_history(site, other)->started, 20, 26);
        for (int i = 0; i < 200; i++) {
            site_run(site, 0.25);
            held += users_find(site_state(site), "bob")->slots / 200;
        }
        assert_between(held, 3.5, 4.5);
        site_destroy(site);
    }
}

TEST(the_same_users_other_job_gets_its_turn)
{
    struct site *site = site_create_measured(1, 2);
    struct request request = waiters(20000, 0.9);

    site->unaudited = true;
    request.spread = 0.3;
    site_submit(site, request);
    site_run(site, 20);

    uint64_t other = SUBMIT(site, "ann", 5, 3, .spec.name = "other");
    site_run(site, 35);
    assert_int_equal(site_history(site, other)->verdict, JOB_DONE);
    site_destroy(site);
}

/* The audit checks the cap at each start. */
TEST(a_cap_is_kept_and_filled)
{
    struct site *site = site_create_measured(2, 8);
    struct request threaded = waiters(30, 0);

    site_cap(site, "ann", (struct caps){.slots = 1});
    assert_between(site_time(site, site_submit(site, waiters(90, 0.9))), 18, 24);

    site_cap(site, "ann", (struct caps){.slots = 8});
    threaded.like.threads = 3;
    threaded.spec.name = "threaded";
    uint64_t job = site_submit(site, threaded);
    site_run(site, 11);
    assert_near(users_find(site_state(site), "ann")->slots, 6);
    site_time(site, job);

    /* A task that is wider than the cap still runs, alone. */
    site_cap(site, "ann", (struct caps){.slots = 2});
    assert_between(site_time(site, site_submit(site, threaded)), 60, 61);
    site_destroy(site);
}

TEST(so_is_the_jobs_own_limit)
{
    struct site *site = site_create_measured(2, 2);
    struct request request = waiters(100, 0.95);

    request.spec.most_running = 10;
    assert_between(site_time(site, site_submit(site, request)), 20, 22);
    site_destroy(site);
}

TEST(crowding_a_small_node_does_not_make_it_look_slow)
{
    struct site *site = site_create_measured(1, 8);
    struct request request = waiters(200, 0);

    site_add_node(site, (struct machine_spec){1, .memory = GIB});
    request.like.threads = 4;
    site_time(site, site_submit(site, request));
    NODES_EACH (node, site_state(site))
        assert_near(plan_view_of(node).speed, 1);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_that_wait_fill_the_cores),
        cmocka_unit_test(tasks_that_compute_lose_nothing),
        cmocka_unit_test(unequal_lengths_are_not_taken_for_a_full_server),
        cmocka_unit_test(a_task_with_four_threads_takes_four_slots),
        cmocka_unit_test(it_backs_off_from_a_shared_server),
        cmocka_unit_test(it_backs_off_from_a_node_under_pressure_for_as_long_as_that_lasts),
        cmocka_unit_test(another_user_soon_gets_whole_slots_and_then_half),
        cmocka_unit_test(the_same_users_other_job_gets_its_turn),
        cmocka_unit_test(a_cap_is_kept_and_filled),
        cmocka_unit_test(so_is_the_jobs_own_limit),
        cmocka_unit_test(crowding_a_small_node_does_not_make_it_look_slow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
