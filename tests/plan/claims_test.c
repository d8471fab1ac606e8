/* Room that is kept for large jobs, and what may use it meanwhile. */
#include "plan/site.h"

static struct site *make_site(size_t nodes, unsigned slots)
{
    return site_create((struct simulator_settings){.sweep_seconds = 5}, nodes, slots);
}

static double wait_of(const struct site *site, uint64_t job)
{
    return site_history(site, job)->started - site_history(site, job)->submitted;
}

TEST(another_users_small_job_runs_at_once_on_claimed_nodes)
{
    struct site *site = make_site(4, 8);

    SUBMIT(site, "ann", 4, HOUR);
    site_run(site, 1);
    NODES_EACH (node, site_state(site))
        assert_int_equal(node->used_slots, 1);
    for (int i = 0; i < 5; i++)
        SUBMIT(site, "ann", 1, MINUTE, .spec.cpus = 8);
    site_run(site, MINUTE);

    uint64_t echo = SUBMIT(site, "bob", 1, 0.01);
    site_finish(site);
    assert_near(wait_of(site, echo), 0);
    site_destroy(site);
}

TEST(even_when_the_claimed_node_is_the_only_one)
{
    struct site *site = make_site(1, 8);

    SUBMIT(site, "ann", 1, HOUR);
    site_run(site, 1);
    SUBMIT(site, "ann", 1, MINUTE, .spec.cpus = 8);
    site_run(site, MINUTE);

    uint64_t own = SUBMIT(site, "ann", 1, 0.01), other = SUBMIT(site, "bob", 1, 0.01);
    site_finish(site);
    assert_near(wait_of(site, other), 0);
    assert_true(site_history(site, own)->started > HOUR);
    site_destroy(site);
}

TEST(a_displaced_claim_keeps_the_room_that_it_has_gathered)
{
    struct site *site = make_site(4, 8);

    SUBMIT(site, "ann", 24, HOUR);
    site_run(site, 1);
    SUBMIT(site, "ann", 10, 1, .spec.kind = JOB_GANG);
    SUBMIT(site, "ann", 100, HOUR);
    site_run(site, 1);
    assert_int_equal(site_state(site)->nodes.free_slots, 8);

    /* Two slots are free on each node, so Bob claims one of the gang's as Cy starts. */
    SUBMIT(site, "bob", 1, 1, .spec.cpus = 3);
    SUBMIT(site, "cy", 1, 0.01);
    site_run(site, 1);
    assert_int_equal(site_state(site)->nodes.free_slots, 8);
    site_destroy(site);
}

TEST(claims_of_many_users_leave_half_the_cluster)
{
    static const char *const users[] = {"u1", "u2", "u3", "u4", "u5"};
    struct site *site = make_site(4, 8);

    SUBMIT(site, "ann", 4, HOUR);
    site_run(site, 1);
    for (int i = 0; i < 5; i++)
        SUBMIT(site, users[i], 1, MINUTE, .spec.cpus = 8);
    site_run(site, MINUTE);
    SUBMIT(site, "ann", 100, HOUR);
    site_run(site, 1);
    assert_int_equal(site_slots_of(site, "ann"), 2 * 8 + 2);
    site_destroy(site);
}

/* The small tasks would last for hours. */
static double wait_among_small_tasks(struct request large)
{
    struct site *site = make_site(4, 8);

    site->unaudited = true;
    SUBMIT(site, "ann", 10000, MINUTE, 0.3, .spec.memory = GIB / 2);
    site_run(site, 10 * MINUTE);

    uint64_t job = site_submit(site, large);
    site_run(site, 10 * MINUTE);
    double wait = wait_of(site, job);
    site_destroy(site);
    return wait;
}

TEST(small_tasks_starve_no_kind_of_large_job)
{
    static const Pb__JobSpec specs[] = {{.cpus = 8}, {.memory = 8 * GIB}, {.kind = JOB_GANG}};

    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        struct request large = {"bob", specs[i].kind == JOB_GANG ? 32 : 1, 1, .spec = specs[i]};

        assert_between(wait_among_small_tasks(large), 0, 2.5 * MINUTE);
        large.user = "ann";
        assert_between(wait_among_small_tasks(large), 0, 2.5 * MINUTE);
    }
}

TEST(light_users_do_not_starve_the_large_job_of_a_heavy_one)
{
    struct site *site = make_site(2, 8);

    SUBMIT(site, "ann", 8, DAY);
    SUBMIT(site, "bob", 1, 5 * MINUTE);
    site_run(site, MINUTE);

    /* Bob always has a task, and has always used less than Ann. */
    uint64_t gang = SUBMIT(site, "ann", 8, MINUTE, .spec.kind = JOB_GANG);
    for (int i = 0; i < 60; i++) {
        SUBMIT(site, "bob", 1, 5 * MINUTE);
        site_run(site, 2 * MINUTE);
    }
    assert_between(wait_of(site, gang), 10 * MINUTE, 1.5 * HOUR);
    site_destroy(site);
}

TEST(nor_do_they_when_they_hold_all_the_claims)
{
    static const char *const users[] = {"u1", "u2", "u3", "u4", "u5", "u6", "u7", "u8"};
    struct site *site = make_site(4, 8);

    site->unaudited = true;
    SUBMIT(site, "ann", 32, DAY);
    site_run(site, DAY - 1);
    for (int i = 0; i < 8; i++)
        SUBMIT(site, users[i], 1000, 5 * MINUTE, 0.3, .spec.cpus = 5 + i % 4);

    uint64_t gang = SUBMIT(site, "ann", 32, MINUTE, .spec.kind = JOB_GANG);
    site_run(site, 3 * HOUR);
    assert_between(wait_of(site, gang), 5 * MINUTE, 2 * HOUR);
    site_destroy(site);
}

TEST(a_gang_that_waits_for_a_drained_node_does_not_use_up_its_users_claim)
{
    struct site *site = make_site(3, 8);

    node_emit(site_node(site, 0), &(Pb__Drained){MESSAGE(drained), .drained = true});
    SUBMIT(site, "bob", 1000, MINUTE, 0.3);
    site_run(site, 1);

    uint64_t gang = SUBMIT(site, "ann", 24, 1, .spec.kind = JOB_GANG);
    uint64_t large = SUBMIT(site, "ann", 1, 1, .spec.cpus = 8);
    site_run(site, 5 * MINUTE);
    assert_int_equal(site_history(site, large)->verdict, JOB_DONE);

    node_emit(site_node(site, 0), &(Pb__Drained){MESSAGE(drained)});
    site_run(site, 5 * MINUTE);
    assert_int_equal(site_history(site, gang)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(a_job_that_has_made_way_does_not_take_the_room_back)
{
    struct site *site = make_site(1, 8);

    SUBMIT(site, "ann", 100, MINUTE);
    site_run(site, 1);

    uint64_t large = SUBMIT(site, "ann", 1, 1, .spec.cpus = 8);
    site_finish(site);
    assert_near(site_history(site, large)->started, MINUTE);
    site_destroy(site);
}

TEST(a_gang_takes_the_first_slots_that_become_free)
{
    struct site *site = make_site(8, 4);

    /* By their limits, the long ones would be the first to end. */
    for (int i = 0; i < 32; i++)
        SUBMIT(site, "ann", 1, i < 16 ? HOUR : 100 + i, .spec.timeout = i < 16 ? HOUR + 1 : DAY);
    site_run(site, 1);
    SUBMIT(site, "ann", 1000, HOUR);

    uint64_t gang = SUBMIT(site, "bob", 12, MINUTE, .spec.kind = JOB_GANG);
    site_run(site, 10 * MINUTE);
    assert_near(site_history(site, gang)->started, 100 + 16 + 11);
    site_destroy(site);
}

TEST(only_tasks_that_end_in_time_are_backfilled)
{
    struct site *site = make_site(1, 8);

    SUBMIT(site, "ann", 1, 100, .spec.timeout = 100);
    site_run(site, 1);

    uint64_t large = SUBMIT(site, "ann", 1, 10, .spec.cpus = 8);
    uint64_t untimed = SUBMIT(site, "ann", 1, 10);
    uint64_t late = SUBMIT(site, "ann", 1, 10, .spec.timeout = 100);
    uint64_t timely = SUBMIT(site, "ann", 1, 10, .spec.timeout = 99);
    site_finish(site);
    assert_near(site_history(site, timely)->started, 1);
    assert_near(site_history(site, large)->started, 100);
    assert_near(site_history(site, untimed)->started, 110);
    assert_near(site_history(site, late)->started, 110);
    site_destroy(site);
}

/* Every task runs to its limit. Returns when the large job started. */
static double start_of_large(uint64_t seed, bool with_backfill, size_t *backfilled)
{
    struct site *site = make_site(4, 8);
    struct request large = {"bob", .seconds = 10};

    for (int i = 0; i < 32; i++)
        SUBMIT(site, "ann", 1, DAY, .spec.timeout = 10 + draw(&seed, 300));
    site_run(site, 1);
    if (draw(&seed, 2))
        large.spec = (Pb__JobSpec){.kind = JOB_GANG, .cpus = 1 + draw(&seed, 2)};
    else
        large.spec.cpus = 2 + draw(&seed, 7);
    large.tasks = large.spec.kind == JOB_GANG ? 2 + draw(&seed, 15) : 1;

    uint64_t job = site_submit(site, large);
    for (int i = 0; with_backfill && i < 40; i++) {
        struct request filler = {"ann", 1 + draw(&seed, 3), .seconds = DAY};

        filler.spec.cpus = 1 + draw(&seed, 3);
        filler.spec.timeout = 1 + draw(&seed, 200);
        site_submit(site, filler);
    }
    site_run(site, 320);

    double started = site_history(site, job)->started;
    for (uint64_t later = job + 1; later <= site->requests.count; later++)
        *backfilled += site_history(site, later)->started < started;
    site_destroy(site);
    return started;
}

TEST(backfill_never_delays_the_claimant)
{
    size_t backfilled = 0;

    for (uint64_t seed = 1; seed <= 30; seed++) {
        double alone = start_of_large(seed, false, &backfilled);

        assert_between(start_of_large(seed, true, &backfilled), 0, alone);
    }
    assert_true(backfilled > 100);
}

TEST(a_claim_leaves_a_node_that_is_drained)
{
    struct site *site = make_site(2, 4);

    SUBMIT(site, "ann", 1000, MINUTE, 0.3);
    site_run(site, 1);

    uint64_t large = SUBMIT(site, "bob", 1, 1, .spec.cpus = 4);
    while (site_state(site)->nodes.free_slots == 0)
        site_run(site, 1);
    node_emit(site_state(site)->nodes.free, &(Pb__Drained){MESSAGE(drained), .drained = true});
    site_run(site, 5 * MINUTE);
    assert_int_equal(site_history(site, large)->verdict, JOB_DONE);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_users_small_job_runs_at_once_on_claimed_nodes),
        cmocka_unit_test(even_when_the_claimed_node_is_the_only_one),
        cmocka_unit_test(a_displaced_claim_keeps_the_room_that_it_has_gathered),
        cmocka_unit_test(claims_of_many_users_leave_half_the_cluster),
        cmocka_unit_test(small_tasks_starve_no_kind_of_large_job),
        cmocka_unit_test(light_users_do_not_starve_the_large_job_of_a_heavy_one),
        cmocka_unit_test(nor_do_they_when_they_hold_all_the_claims),
        cmocka_unit_test(a_gang_that_waits_for_a_drained_node_does_not_use_up_its_users_claim),
        cmocka_unit_test(a_job_that_has_made_way_does_not_take_the_room_back),
        cmocka_unit_test(a_gang_takes_the_first_slots_that_become_free),
        cmocka_unit_test(only_tasks_that_end_in_time_are_backfilled),
        cmocka_unit_test(backfill_never_delays_the_claimant),
        cmocka_unit_test(a_claim_leaves_a_node_that_is_drained),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
