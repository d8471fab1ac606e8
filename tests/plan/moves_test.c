/* Tasks that load has caught move when that pays, and those on a desktop yield to its owner. */
#include "dispatcher/plan/why.h"
#include "plan/site.h"

/* Nodes of one slot, each of which has seven busy threads beside for that time. */
static struct site *site_with_load(size_t loaded, double from, double until)
{
    struct site *site = site_create_measured(0, 0);

    for (size_t node = 0; node < loaded; node++) {
        site->loads[node] = (struct foreign_load){7, from, until};
        site_add_node(site, (struct machine_spec){1, .memory = GIB});
    }
    return site;
}

static void add_nodes(struct site *site, size_t count)
{
    site_run(site, 0.5);
    while (count-- > 0)
        site_add_node(site, (struct machine_spec){1, .memory = GIB});
}

static void assert_why_says(const struct site *site, uint64_t job, const char *sentence)
{
    struct pack lines = {0};

    why_job(simulator_plan(site->simulator), jobs_find(site_state(site), job), &lines);
    assert_non_null(memmem(lines.data, lines.size, sentence, strlen(sentence)));
    pack_release(&lines);
}

static double caught_at(double time, double until, uint32_t flags, uint32_t moves)
{
    struct site *site = site_with_load(1, time, until);
    uint64_t job = SUBMIT(site, "ann", 1, 100, .spec.flags = flags);

    add_nodes(site, 1);

    double seconds = site_time(site, job);
    assert_int_equal(site->outcomes[TASK_MOVED], moves);
    if (moves > 0)
        assert_why_says(site, job, "Task 1 was moved off n1: load on its node starved it of CPU.");
    site_destroy(site);
    return seconds;
}

TEST(a_task_with_little_to_lose_moves_within_15_seconds)
{
    for (int time = 1; time <= 20; time++)
        assert_between(caught_at(time, INFINITY, JOB_AUTO, 1) - 100 - time, 3, 15);
}

TEST(not_without_auto_nor_for_a_burst)
{
    assert_near(caught_at(10, INFINITY, 0, 0), 10 + 8 * 90);
    assert_between(caught_at(10, 12, JOB_AUTO, 0), 100, 102);
    assert_between(caught_at(60, 80, JOB_AUTO, 0), 100, 120);
}

TEST(nor_when_it_is_known_to_be_nearly_done)
{
    struct site *site = site_with_load(1, 190, INFINITY);

    site_time(site, SUBMIT(site, "ann", 1, 100, .spec.flags = JOB_AUTO));

    uint64_t job = SUBMIT(site, "ann", 1, 100, .spec.flags = JOB_AUTO);
    add_nodes(site, 1);
    assert_near(site_time(site, job), 90 + 8 * 10);
    site_destroy(site);
}

TEST(nor_to_a_node_that_is_no_better)
{
    struct site *site = site_with_load(3, 5, INFINITY);

    assert_near(site_time(site, SUBMIT(site, "ann", 1, 20, .spec.flags = JOB_AUTO)), 5 + 8 * 15);
    site_destroy(site);
}

TEST(nor_to_a_slot_that_a_waiting_task_wants)
{
    struct site *site = site_with_load(1, 5, INFINITY);

    SUBMIT(site, "ann", 1, 100, .spec.flags = JOB_AUTO);
    add_nodes(site, 1);
    SUBMIT(site, "bob", 100, 1);
    site_run(site, 95);
    assert_int_equal(site->outcomes[TASK_MOVED], 0);
    site_run(site, 10);
    assert_int_equal(site->outcomes[TASK_MOVED], 1);
    site_destroy(site);
}

TEST(one_free_slot_draws_one_task)
{
    for (int jobs = 1; jobs <= 3; jobs += 2) {
        struct site *site = site_with_load(3, 5, INFINITY);

        for (int job = 0; job < jobs; job++)
            SUBMIT(site, "ann", 3 / jobs, 100, .spec.flags = JOB_AUTO);
        add_nodes(site, 1);
        site_run(site, 90);
        assert_int_equal(site->outcomes[TASK_MOVED], 1);
        assert_int_equal(HASH_COUNT(site_state(site)->attempts), 3);
        site_destroy(site);
    }
}

/* Each node is loaded for 40 s at a time, half of the time. */
static double wandering(void *context UNUSED, size_t node, double time, double *until)
{
    double round = floor(time / 40 + 1e-9);
    uint64_t seed = 1000 * node + (uint64_t)(round + 1);

    draw(&seed, 2);
    *until = 40 * (round + 1);
    return draw(&seed, 2) ? 7 : 0;
}

TEST(a_task_never_goes_back_to_a_node_that_it_has_left)
{
    struct site *site = site_create(
        (struct simulator_settings){
            .metrics_delay = 1, .measures = true, .keeps_ended_jobs = true, .foreign = wandering},
        4, 1);

    for (int round = 0; round < 30; round++) {
        uint64_t job = SUBMIT(site, "ann", 1 + round % 3, 60 + round, .spec.flags = JOB_AUTO);

        site_time(site, job);

        const struct tasks *tasks = &jobs_find(site_state(site), job)->tasks;
        ARRAY_EACH (record, &tasks->records) {
            assert_between(tasks_count_attempts(tasks, record->index), 1, 4);
            for (const struct record *before = record;
                 (before = tasks_record(tasks, before->previous));)
                assert_ptr_not_equal(before->node, record->node);
        }
    }
    assert_true(site->outcomes[TASK_MOVED] > 10);
    site_destroy(site);
}

TEST(the_ranks_of_a_gang_all_start_again_if_there_is_room)
{
    for (size_t spare = 0; spare <= 1; spare++) {
        struct site *site = site_with_load(1, 5, INFINITY);

        add_nodes(site, 2);

        uint64_t job = SUBMIT(site, "ann", 3, 100, .spec = {.kind = JOB_GANG, .flags = JOB_AUTO});
        add_nodes(site, spare);
        site_run(site, 20);
        require(simulator_restart(site->simulator) == 0);
        assert_between(site_time(site, job), spare ? 107 : 760, spare ? 120 : 770);
        assert_int_equal(site->outcomes[TASK_MOVED], 3 * spare);
        if (spare) {
            assert_why_says(site, job, "off n1: load on its node starved it of CPU.");
            assert_why_says(site, job, "off n2: load starved another rank of CPU.");
        }
        site_destroy(site);
    }
}

TEST(one_free_slot_draws_one_gang)
{
    struct site *site = site_with_load(2, 5, INFINITY);

    for (int job = 0; job < 2; job++)
        SUBMIT(site, "ann", 1, 100, .spec = {.kind = JOB_GANG, .flags = JOB_AUTO});
    add_nodes(site, 1);
    site_run(site, 90);
    assert_int_equal(site->outcomes[TASK_MOVED], 1);
    site_destroy(site);
}

TEST(packed_tasks_that_all_begin_to_compute_go_back_if_they_have_a_time_limit)
{
    struct site *site = site_create_measured(1, 1);
    struct request request = {"ann", 8, 10, .like.waiting = 0.95,
                              .spec = {.flags = JOB_AUTO, .timeout = 200}};

    site_time(site, site_submit(site, request));
    request.like.waiting = 0;

    uint64_t job = site_submit(site, request);
    site_time(site, job);
    assert_why_says(site, job, "off n1: the tasks that it was packed with needed the CPUs.");
    site_destroy(site);
}

/* ---- Yielding ---- */

/* Its owner is there from 10 s on, and its tasks move after 30 s. */
static struct site *desktop(double until)
{
    struct site *site = site_create_measured(0, 0);

    site->loads[0] = (struct foreign_load){1, 10, until};
    site_add_node(site, (struct machine_spec){2, .memory = GIB, .yield_seconds = 30});
    return site;
}

TEST(tasks_pause_for_the_owner_with_their_time_limits_stopped)
{
    struct site *site = desktop(30);
    uint64_t job = SUBMIT(site, "ann", 1, 20, .spec.timeout = 23);

    site_run(site, 14);
    assert_true(site_node(site, 0)->paused);

    uint64_t later = SUBMIT(site, "bob", 1, 1);
    assert_between(site_time(site, job), 40, 45);
    assert_between(site_history(site, later)->started, 35, 38);
    assert_int_equal(site_state(site)->last_attempt, 2);
    site_destroy(site);
}

TEST(a_moment_of_use_pauses_nothing)
{
    struct site *site = desktop(11);

    assert_near(site_time(site, SUBMIT(site, "ann", 1, 20)), 20);
    site_destroy(site);
}

TEST(they_move_if_that_lasts_and_they_may)
{
    struct site *site = desktop(300);
    uint64_t movable = SUBMIT(site, "ann", 1, 20);
    uint64_t once = SUBMIT(site, "ann", 1, 20, .spec.flags = JOB_NO_RERUN);

    add_nodes(site, 2);
    assert_between(site_time(site, movable), 60, 65);
    assert_between(site_time(site, once), 310, 316);
    assert_int_equal(site->outcomes[TASK_MOVED], 1);
    assert_why_says(site, movable, "off n1: a desktop that the job used was needed by its owner.");
    site_destroy(site);
}

TEST(they_stay_if_no_other_node_could_take_them)
{
    struct site *site = desktop(300);

    assert_between(site_time(site, SUBMIT(site, "ann", 1, 20)), 310, 316);
    assert_int_equal(site->outcomes[TASK_MOVED], 0);
    site_destroy(site);
}

TEST(a_restart_leaves_no_task_paused_for_good)
{
    struct site *site = desktop(30);
    uint64_t job = SUBMIT(site, "ann", 1, 20);

    site_run(site, 20);
    require(simulator_restart(site->simulator) == 0);
    site_run(site, 3);
    assert_true(site_node(site, 0)->paused);
    assert_between(site_time(site, job), 38, 45);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_with_little_to_lose_moves_within_15_seconds),
        cmocka_unit_test(not_without_auto_nor_for_a_burst),
        cmocka_unit_test(nor_when_it_is_known_to_be_nearly_done),
        cmocka_unit_test(nor_to_a_node_that_is_no_better),
        cmocka_unit_test(nor_to_a_slot_that_a_waiting_task_wants),
        cmocka_unit_test(one_free_slot_draws_one_task),
        cmocka_unit_test(a_task_never_goes_back_to_a_node_that_it_has_left),
        cmocka_unit_test(the_ranks_of_a_gang_all_start_again_if_there_is_room),
        cmocka_unit_test(one_free_slot_draws_one_gang),
        cmocka_unit_test(packed_tasks_that_all_begin_to_compute_go_back_if_they_have_a_time_limit),
        cmocka_unit_test(tasks_pause_for_the_owner_with_their_time_limits_stopped),
        cmocka_unit_test(a_moment_of_use_pauses_nothing),
        cmocka_unit_test(they_move_if_that_lasts_and_they_may),
        cmocka_unit_test(they_stay_if_no_other_node_could_take_them),
        cmocka_unit_test(a_restart_leaves_no_task_paused_for_good),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
