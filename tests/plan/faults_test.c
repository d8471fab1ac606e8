/* Nodes that fail tasks, and nodes that are lost. */
#include "plan/site.h"

static struct site *make_site(size_t nodes, unsigned slots)
{
    return site_create((struct simulator_settings){.keeps_ended_jobs = true}, nodes, slots);
}

static uint32_t ran_on(const struct site *site, uint64_t job, size_t node)
{
    const struct tally *tally =
        tallies_find(&jobs_find(site_state(site), job)->tallies, site_node(site, node));

    return tally ? tally->running + tally->succeeded + tally->failed : 0;
}

TEST(nodes_that_fail_every_task_get_no_more_of_the_job)
{
    struct site *site = make_site(10, 4);
    uint64_t job = SUBMIT(site, "ann", 500, MINUTE, .fails_on = 0x3);

    site_finish(site);
    assert_between(site_history(site, job)->failed, 6, 16);
    assert_contains(job_notices(jobs_find(site_state(site), job)).bytes,
                    "gets no more of this job");
    site_destroy(site);
}

TEST(nor_of_a_users_separate_jobs)
{
    struct site *site = make_site(10, 4);
    int failed = 0;

    site->unaudited = true;
    for (int i = 0; i < 500; i++)
        SUBMIT(site, "ann", 1, MINUTE, .fails_on = 0x3);
    site_finish(site);
    for (uint64_t job = 1; job <= 500; job++)
        failed += site_history(site, job)->verdict == JOB_FAILED;
    assert_between(failed, 6, 25);
    site_destroy(site);
}

TEST(a_job_that_fails_everywhere_ends_at_once_and_blames_no_node)
{
    struct site *site = make_site(4, 2);
    uint64_t job = SUBMIT(site, "ann", 200, .fails_on = 0xf);

    SUBMIT(site, "bob", 200, .fails_on = 0xf);
    site_finish(site);
    assert_int_equal(site_history(site, job)->failed, 200);
    assert_between(site_state(site)->now, 0, 1);
    assert_int_equal(site_state(site)->nodes.slots, 8);
    site_destroy(site);
}

TEST(nodes_that_fail_one_users_jobs_still_work_for_others)
{
    struct site *site = make_site(4, 2);

    SUBMIT(site, "ann", 100, 10, .fails_on = 0xe);
    SUBMIT(site, "ann", 100, 10, .fails_on = 0xe);
    site_run(site, 15);

    uint64_t healthy = SUBMIT(site, "bob", 6, 10);
    site_run(site, 1);
    for (size_t node = 1; node < 4; node++)
        assert_int_equal(ran_on(site, healthy, node), 2);
    site_destroy(site);
}

TEST(a_node_that_fails_several_users_is_set_aside_and_then_tried_again)
{
    struct site *site = make_site(4, 2);

    SUBMIT(site, "ann", 100, 10, .fails_on = 0x1);
    SUBMIT(site, "bob", 100, 10, .fails_on = 0x1);
    site_run(site, 2);
    assert_false(node_takes_work(site_node(site, 0)));

    uint64_t later = SUBMIT(site, "cy", 100, 10);
    site_run(site, 5);
    assert_int_equal(ran_on(site, later, 0), 0);
    site_run(site, 10);
    assert_int_equal(ran_on(site, later, 0), 2);
    site_destroy(site);
}

TEST(a_retry_goes_to_another_node)
{
    struct site *site = make_site(2, 4);
    uint64_t job = SUBMIT(site, "ann", 2, 10, .fails_on = 0x1, .spec.retries = 1);

    site_finish(site);
    assert_int_equal(site_history(site, job)->verdict, JOB_DONE);
    assert_int_equal(ran_on(site, job, 0), 1);
    site_destroy(site);
}

TEST(the_tasks_of_a_lost_node_run_again_unless_they_must_not)
{
    struct site *site = make_site(2, 2);
    uint64_t again = SUBMIT(site, "ann", 2, MINUTE);

    site_run(site, 1);
    uint64_t once = SUBMIT(site, "ann", 2, MINUTE, .spec.flags = JOB_NO_RERUN);
    site_run(site, 1);
    simulator_crash_node(site->simulator, 0);
    site_finish(site);
    assert_int_equal(site_history(site, again)->succeeded, 2);
    assert_int_equal(site_history(site, once)->succeeded, 1);
    assert_int_equal(site_history(site, once)->failed, 1);
    site_destroy(site);
}

TEST(a_task_that_kills_workers_is_given_up)
{
    struct site *site = make_site(2, 2);
    uint64_t id = SUBMIT(site, "ann", 1, MINUTE);
    const struct job *job = jobs_find(site_state(site), id);

    for (int deaths = 0; deaths < FATAL_DEATHS; deaths++) {
        site_run(site, 1);
        require(job->attempts);
        size_t node = job->attempts->node->index;
        simulator_crash_node(site->simulator, node);
        simulator_revive_node(site->simulator, node);
    }
    site_finish(site);
    assert_int_equal(tasks_record(&job->tasks, FATAL_DEATHS - 1)->outcome, TASK_KILLS_WORKERS);
    site_destroy(site);
}

TEST(a_restart_runs_no_task_twice)
{
    struct site *site = site_create(
        (struct simulator_settings){.keeps_ended_jobs = true, .keeps_journal = true}, 2, 4);
    uint64_t job = SUBMIT(site, "ann", 24, 10);

    for (int i = 0; i < 4; i++) {
        site_run(site, 7);
        assert_int_equal(simulator_restart(site->simulator), 0);
    }
    site_finish(site);
    assert_near(site_history(site, job)->ended, 30);
    assert_int_equal(jobs_find(site_state(site), job)->tasks.records.count, 24);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_that_fail_every_task_get_no_more_of_the_job),
        cmocka_unit_test(nor_of_a_users_separate_jobs),
        cmocka_unit_test(a_job_that_fails_everywhere_ends_at_once_and_blames_no_node),
        cmocka_unit_test(nodes_that_fail_one_users_jobs_still_work_for_others),
        cmocka_unit_test(a_node_that_fails_several_users_is_set_aside_and_then_tried_again),
        cmocka_unit_test(a_retry_goes_to_another_node),
        cmocka_unit_test(the_tasks_of_a_lost_node_run_again_unless_they_must_not),
        cmocka_unit_test(a_task_that_kills_workers_is_given_up),
        cmocka_unit_test(a_restart_runs_no_task_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
