/* What is expected of a task, from what evidence, and how much of that is kept. */
#include <stdio.h>

#include "dispatcher/plan/expect.h"
#include "dispatcher/state/user.h"
#include "plan/site.h"

static struct request align(uint32_t tasks, double gibibytes, const char *command)
{
    return (struct request){.user = "ann",
                            .tasks = tasks,
                            .seconds = 10,
                            .like = {.memory = gibibytes * GIB, .grows_for = 1},
                            .spec = {.name = "align", .command = command}};
}

/* Of a task of a job that has just been submitted. */
static struct expectation expected_of(struct site *site, struct request request, uint32_t index)
{
    return expect_task(jobs_find(site_state(site), site_submit(site, request)), index);
}

#define assert_expects(expected, source, gibibytes)                              \
    do {                                                                         \
        struct expectation seen = (expected);                                    \
        assert_int_equal(seen.evidence, source);                                 \
        assert_between((double)seen.memory / GIB, gibibytes, 1.1 * (gibibytes)); \
    } while (0)

static void check_what_is_learnt(bool restarts)
{
    static const double lengths[] = {10, 20, 5};
    struct site *site = site_create_measured(1, 16);
    struct request first = align(3, 1, "a"), others = first, renamed = first;

    first.lengths = lengths;
    assert_expects(expected_of(site, first, 0), EVIDENCE_NONE, 0);
    site_finish(site);
    if (restarts)
        require(simulator_restart(site->simulator) == 0);

    assert_expects(expected_of(site, first, 2), EVIDENCE_PRECEDENT, 0.5);
    assert_near(expected_of(site, first, 1).seconds, 20);
    assert_expects(expected_of(site, align(3, 1, "b"), 2), EVIDENCE_PROFILE, 2);
    others.user = "bob";
    assert_expects(expected_of(site, others, 0), EVIDENCE_NONE, 0);
    renamed.spec.name = "sort";
    assert_expects(expected_of(site, renamed, 0), EVIDENCE_NONE, 0);
    site_destroy(site);
}

TEST(the_same_task_comes_before_the_same_name_and_only_the_users_own)
{
    check_what_is_learnt(false);
}

TEST(that_survives_a_restart)
{
    check_what_is_learnt(true);
}

TEST(a_jobs_own_tasks_come_before_its_name)
{
    struct site *site = site_create_measured(1, 4);

    site_time(site, site_submit(site, align(1, 3, "a")));

    uint64_t id = site_submit(site, align(20, 0.5, "b"));
    assert_expects(expect_task(jobs_find(site_state(site), id), 19), EVIDENCE_PROFILE, 3);
    site_run(site, 11);
    assert_expects(expect_task(jobs_find(site_state(site), id), 19), EVIDENCE_OWN_JOB, 0.5);
    require(simulator_restart(site->simulator) == 0);
    assert_expects(expect_task(jobs_find(site_state(site), id), 19), EVIDENCE_OWN_JOB, 0.5);
    assert_between(site_time(site, id), 50, 62);
    site_destroy(site);
}

TEST(running_tasks_teach_before_any_has_ended)
{
    struct site *site = site_create_measured(1, 4);
    const struct job *job = jobs_find(site_state(site), site_submit(site, align(8, 0.5, "a")));

    site_run(site, 3);
    assert_expects(expect_task(job, 7), EVIDENCE_OWN_JOB, 0.5);
    assert_between((double)site_node(site, 0)->reserved_memory / GIB, 2, 2.2);
    site_destroy(site);
}

TEST(a_second_run_never_gives_way)
{
    struct site *site = site_create_measured(2, 4);
    struct request request = align(30, 1.5, "a");
    double lengths[30];
    uint64_t seed = 1;

    for (size_t i = 0; i < 30; i++)
        lengths[i] = 2 + draw(&seed, 22);
    request.lengths = lengths;
    site_time(site, site_submit(site, request));

    uint32_t gave_way = site->outcomes[TASK_GAVE_WAY];
    assert_true(gave_way > 0);
    site_time(site, site_submit(site, request));
    assert_int_equal(site->outcomes[TASK_GAVE_WAY], gave_way);
    site_destroy(site);
}

TEST(failures_teach_nothing)
{
    struct site *site = site_create_measured(1, 4);
    struct request request = align(2, 1, "a");

    request.like.exit_code = 1;
    site_submit(site, request);
    site_finish(site);
    assert_expects(expected_of(site, request, 0), EVIDENCE_NONE, 0);
    site_destroy(site);
}

TEST(an_estimate_never_keeps_a_task_from_the_nodes_that_are_left)
{
    struct site *site = site_create_measured(1, 2);

    site_add_node(site, (struct machine_spec){2, .memory = 16 * GIB});
    site_time(site, site_submit(site, align(1, 10, "a")));
    simulator_crash_node(site->simulator, 1);
    assert_between(site_time(site, site_submit(site, align(1, 1, "b"))), 10, 11);
    site_destroy(site);
}

static struct site *large_site(void)
{
    struct site *site = site_create((struct simulator_settings){.measures = true}, 1, 8);

    site->unaudited = true;
    return site;
}

TEST(the_least_recently_used_profiles_go_but_none_in_use)
{
    struct site *site = large_site();
    struct request request = {.user = "ann", .seconds = 0.06};
    char name[16];

    uint64_t lasting = SUBMIT(site, "ann", 1, 1000, .spec.name = "lasting");
    request.spec.name = name;
    for (int i = 0; i < 1100; i++) {
        snprintf(name, sizeof name, "name%d", i % 100 == 0 ? 0 : i);
        site_submit(site, request);
        site_run(site, 0.1);
    }
    assert_int_equal(HASH_COUNT(users_find(site_state(site), "ann")->profiles), 1000);
    assert_int_equal(profile_of(jobs_find(site_state(site), lasting))->experience.attempts, 1);

    request.spec.command = "another";
    request.spec.name = "name0";
    assert_int_equal(expected_of(site, request, 0).witnesses, 11);
    request.spec.name = "name1";
    assert_int_equal(expected_of(site, request, 0).evidence, EVIDENCE_NONE);
    site_destroy(site);
}

TEST(the_oldest_precedents_go_and_trifles_make_none)
{
    struct site *site = large_site();
    struct request request = {.user = "ann", .tasks = 20100, .seconds = 0.06};

    site_time(site, SUBMIT(site, "ann", 100, 0.001, .spec.name = "trifle"));
    assert_null(users_find(site_state(site), "ann")->precedents);
    site_time(site, site_submit(site, request));
    assert_int_equal(HASH_COUNT(users_find(site_state(site), "ann")->precedents), 20000);

    const struct job *again = jobs_find(site_state(site), site_submit(site, request));
    assert_null(precedent_of(again, 0));
    assert_non_null(precedent_of(again, 20099));
    assert_int_equal(profile_of(again)->experience.finished_count, EXPERIENCE_FINISHED);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_task_comes_before_the_same_name_and_only_the_users_own),
        cmocka_unit_test(that_survives_a_restart),
        cmocka_unit_test(a_jobs_own_tasks_come_before_its_name),
        cmocka_unit_test(running_tasks_teach_before_any_has_ended),
        cmocka_unit_test(a_second_run_never_gives_way),
        cmocka_unit_test(failures_teach_nothing),
        cmocka_unit_test(an_estimate_never_keeps_a_task_from_the_nodes_that_are_left),
        cmocka_unit_test(the_least_recently_used_profiles_go_but_none_in_use),
        cmocka_unit_test(the_oldest_precedents_go_and_trifles_make_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
