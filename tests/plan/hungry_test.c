/* Tasks with no --mem: all that some node could hold succeed, and soon share the memory well. */
#include "plan/site.h"

static struct request hungry(uint32_t tasks, double gibibytes)
{
    return (struct request){.user = "ann",
                            .tasks = tasks,
                            .seconds = 10,
                            .like = {.memory = gibibytes * GIB, .grows_for = 2}};
}

static struct site *uneven_site(void)
{
    struct site *site = site_create_measured(0, 0);

    site_add_node(site, (struct machine_spec){8, .memory = 2 * GIB});
    site_add_node(site, (struct machine_spec){4, .memory = 4 * GIB});
    site_add_node(site, (struct machine_spec){2, .memory = 16 * GIB});
    return site;
}

static double seconds_for(struct request request)
{
    struct site *site = site_create_measured(3, 4);
    double seconds = site_time(site, site_submit(site, request));

    site_destroy(site);
    return seconds;
}

TEST(they_take_little_longer_than_with_the_right_size)
{
    for (int tenths = 11; tenths < 40; tenths += 4) {
        struct request request = hungry(60, tenths / 10.0), sized = request;

        sized.spec.memory = (uint64_t)request.like.memory;
        assert_between(seconds_for(request) / seconds_for(sized), 1, 1.15);
    }
}

/* Without --retries, so giving way uses up none. */
static void check_fates(const struct site *site, uint64_t id, double largest)
{
    const struct request *request = &site->requests.items[id - 1];
    const struct tasks *tasks = &jobs_find(site_state(site), id)->tasks;

    for (uint32_t index = 0; index < tasks->count; index++) {
        const struct record *last = tasks_record(tasks, tasks_at(tasks, index)->last_record);
        double memory = request->like.memory * site_length_of(site, id, index) / request->seconds;

        if (last->outcome != (memory <= largest ? TASK_EXITED : TASK_OUT_OF_MEMORY))
            fail_msg("task %u of %.2f GiB has the outcome %d on %s after %u attempts", index,
                     memory / GIB, last->outcome, last->node->name,
                     tasks_count_attempts(tasks, index));
        assert_between(tasks_count_attempts(tasks, index), 1, 10);
    }
}

enum trouble { CALM, FOREIGN_MEMORY, RESTARTS };

static void run_at_random(uint64_t seed, enum trouble trouble)
{
    struct site *site = uneven_site();
    size_t jobs = 1 + draw(&seed, 3);

    for (size_t job = 0; job < jobs; job++) {
        struct request request = hungry(1 + draw(&seed, 20), 0.5 + draw(&seed, 8));

        request.user = draw(&seed, 2) ? "ann" : "bob";
        request.spread = draw(&seed, 3) / 2.0;
        request.like.grows_for = draw(&seed, 2) * 0.1;
        request.spec.flags = draw(&seed, 2) ? JOB_AUTO : 0;
        site_submit(site, request);
    }
    for (int step = 0; trouble != CALM && step < 10; step++) {
        site_run(site, draw(&seed, 10000) / 1000.0);
        if (trouble == RESTARTS)
            require(simulator_restart(site->simulator) == 0);
        else
            simulator_set_foreign_memory(
                site->simulator, step % 3,
                step < 7 ? draw(&seed, 4) / 4.0 * site_node(site, step % 3)->info->memory : 0);
    }
    site_finish(site);
    for (uint64_t job = 1; job <= jobs; job++)
        check_fates(site, job, 16.0 * GIB);
    site_destroy(site);
}

TEST(on_uneven_nodes_just_those_fail_that_no_node_could_hold)
{
    for (uint64_t seed = 1; seed <= 30; seed++)
        run_at_random(seed, CALM);
}

TEST(likewise_while_others_take_memory_for_a_while)
{
    for (uint64_t seed = 1; seed <= 30; seed++)
        run_at_random(seed, FOREIGN_MEMORY);
}

TEST(likewise_through_restarts)
{
    for (uint64_t seed = 1; seed <= 30; seed++)
        run_at_random(seed, RESTARTS);
}

TEST(one_that_needs_nearly_the_whole_node_gets_it_beside_a_stream_of_small_ones)
{
    struct site *site = site_create_measured(1, 4);

    SUBMIT(site, "bob", 400, 3, .like.memory = 0.3 * GIB);
    site_run(site, 5);

    uint64_t large = site_submit(site, hungry(1, 3.9));
    site_run(site, 100);
    assert_int_equal(site_history(site, large)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(lasting_foreign_use_sends_them_elsewhere)
{
    struct site *site = site_create_measured(2, 4);

    simulator_set_foreign_memory(site->simulator, 0, 3.0 * GIB);
    assert_between(site_time(site, site_submit(site, hungry(10, 2.5))), 100, 120);
    assert_between(site->outcomes[TASK_GAVE_WAY], 1, 16);
    site_destroy(site);
}

TEST(one_that_lasting_foreign_use_leaves_no_room_fails_within_minutes)
{
    struct site *site = site_create_measured(1, 4);

    simulator_set_foreign_memory(site->simulator, 0, 2.0 * GIB);
    site_submit(site, hungry(1, 3));
    site_finish(site);
    assert_int_equal(site->outcomes[TASK_OUT_OF_MEMORY], 1);
    assert_between(site_history(site, 1)->ended, MINUTE, 4 * MINUTE);
    site_destroy(site);
}

TEST(a_larger_node_that_lacks_its_resource_is_not_waited_for)
{
    struct site *site = site_create_measured(1, 16);
    struct request request = hungry(1, 3);

    site_add_node(site, (struct machine_spec){1, .memory = GIB, .resource = "gpu=1"});
    request.spec.resources = (const char *[]){"gpu=1"};
    request.spec.n_resources = 1;
    site_submit(site, request);
    site_finish(site);
    assert_int_equal(site->outcomes[TASK_OUT_OF_MEMORY], 1);
    site_destroy(site);
}

TEST(a_task_within_its_mem_never_gives_way_to_them)
{
    struct site *site = site_create_measured(1, 4);
    struct request request = hungry(1, 2);

    request.spec.memory = 2 * GIB;
    request.seconds = 100;
    uint64_t sized = site_submit(site, request);
    site_submit(site, hungry(6, 1.5));
    assert_near(site_time(site, sized), 100);
    assert_int_equal(site_history(site, sized + 1)->succeeded, 6);
    site_destroy(site);
}

TEST(no_rerun_is_respected)
{
    struct site *site = site_create_measured(1, 2);
    struct request request = hungry(2, 1.5);

    request.spec.flags = JOB_NO_RERUN;
    site_submit(site, request);
    site_finish(site);
    assert_int_equal(site->outcomes[TASK_EXITED], 1);
    assert_int_equal(site->outcomes[TASK_OUT_OF_MEMORY], 1);
    assert_int_equal(site_state(site)->last_attempt, 2);
    site_destroy(site);
}

TEST(one_giant_does_not_keep_the_rest_from_sharing)
{
    double lengths[100];
    struct site *site = site_create_measured(2, 4);
    struct request request = hungry(100, 0.5);

    for (size_t i = 0; i < 100; i++)
        lengths[i] = i == 20 ? 70 : 10;
    request.lengths = lengths;
    assert_between(site_time(site, site_submit(site, request)), 130, 190);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_take_little_longer_than_with_the_right_size),
        cmocka_unit_test(on_uneven_nodes_just_those_fail_that_no_node_could_hold),
        cmocka_unit_test(likewise_while_others_take_memory_for_a_while),
        cmocka_unit_test(likewise_through_restarts),
        cmocka_unit_test(
            one_that_needs_nearly_the_whole_node_gets_it_beside_a_stream_of_small_ones),
        cmocka_unit_test(lasting_foreign_use_sends_them_elsewhere),
        cmocka_unit_test(one_that_lasting_foreign_use_leaves_no_room_fails_within_minutes),
        cmocka_unit_test(a_larger_node_that_lacks_its_resource_is_not_waited_for),
        cmocka_unit_test(a_task_within_its_mem_never_gives_way_to_them),
        cmocka_unit_test(no_rerun_is_respected),
        cmocka_unit_test(one_giant_does_not_keep_the_rest_from_sharing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
