/* Whose turn it is, and caps. */
#include "plan/site.h"

static struct site *make_site(double half_life)
{
    return site_create((struct simulator_settings){.sweep_seconds = 5, .half_life = half_life}, 3,
                       8);
}

TEST(users_get_equal_shares_however_many_jobs_they_bring)
{
    struct site *site = make_site(HOUR);

    for (int i = 0; i < 100; i++)
        SUBMIT(site, "ann", 2, MINUTE, 0.3);
    SUBMIT(site, "bob", 200, MINUTE, 0.3);
    SUBMIT(site, "cy", 100, MINUTE, 0.3, .spec.cpus = 2);
    site_run(site, 10 * MINUTE);

    double ann = user_recent(users_find(site_state(site), "ann"));
    assert_between(user_recent(users_find(site_state(site), "bob")) / ann, 0.9, 1.1);
    assert_between(user_recent(users_find(site_state(site), "cy")) / ann, 0.85, 1.15);
    site_destroy(site);
}

TEST(recent_use_halves_in_a_half_life)
{
    struct site *site = make_site(HOUR);

    SUBMIT(site, "ann", 16, HOUR);
    for (int expected = 8; expected >= 2; expected /= 2) {
        site_run(site, HOUR);
        assert_near(user_recent(users_find(site_state(site), "ann")), expected);
    }
    site_destroy(site);
}

/* Ann has had all 24 slots for ten half-lives, and then none for so many. */
static double anns_slots_after(double half_lives, bool restart)
{
    struct site *site = site_create((struct simulator_settings){.sweep_seconds = MINUTE,
                                                                .half_life = HOUR,
                                                                .keeps_journal = true},
                                    3, 8);

    SUBMIT(site, "ann", 24, 10 * HOUR);
    site_run(site, (10 + half_lives) * HOUR);
    if (restart)
        assert_int_equal(simulator_restart(site->simulator), 0);
    SUBMIT(site, "ann", 24, HOUR);
    SUBMIT(site, "bob", 24, HOUR);
    site_run(site, 1);

    size_t slots = site_slots_of(site, "ann");
    assert_int_equal(slots + site_slots_of(site, "bob"), 24);
    site_destroy(site);
    return (double)slots;
}

TEST(recent_use_counts_against_a_user_until_it_has_faded)
{
    assert_near(anns_slots_after(0, false), 0);
    assert_near(anns_slots_after(1, false), 6);
    assert_near(anns_slots_after(1, true), 6);
    assert_near(anns_slots_after(2, false), 9);
    assert_near(anns_slots_after(10, false), 12);
}

TEST(priority_orders_only_a_users_own_jobs)
{
    struct site *site = make_site(HOUR);
    uint64_t low = SUBMIT(site, "ann", 12, MINUTE);

    SUBMIT(site, "ann", 24, MINUTE, .spec.priority = 100);
    SUBMIT(site, "bob", 24, MINUTE);
    site_run(site, 1);
    assert_int_equal(site_slots_of(site, "bob"), 12);
    site_finish(site);
    assert_near(site_history(site, low)->started, 2 * MINUTE);
    site_destroy(site);
}

TEST(a_cap_on_slots_holds_and_leaves_the_rest_to_others)
{
    struct site *site = make_site(HOUR);

    site_cap(site, "ann", (struct caps){.slots = 5});
    SUBMIT(site, "ann", 100, HOUR);
    SUBMIT(site, "bob", 10, HOUR);
    site_run(site, 1);
    assert_int_equal(site_slots_of(site, "ann"), 5);
    assert_int_equal(site_slots_of(site, "bob"), 10);
    assert_int_equal(site_try(site, (struct request){"ann", .spec.cpus = 6}), 0);

    site_cap(site, "ann", (struct caps){.slots = 9});
    site_run(site, 0);
    assert_int_equal(site_slots_of(site, "ann"), 9);
    site_destroy(site);
}

TEST(a_users_small_tasks_do_not_keep_their_large_job_from_fitting_their_cap)
{
    struct site *site = make_site(HOUR);

    site_cap(site, "", (struct caps){.slots = 8});
    SUBMIT(site, "ann", 500, MINUTE, 0.3);
    site_run(site, 1);

    uint64_t large = SUBMIT(site, "ann", 1, 1, .spec.cpus = 8);
    site_run(site, 3 * MINUTE);
    assert_int_equal(site_history(site, large)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(a_cap_on_time_ends_tasks_without_a_timeout)
{
    struct site *site = make_site(HOUR);

    site_cap(site, "", (struct caps){.seconds = MINUTE});
    site_cap(site, "bob", (struct caps){.seconds = CAP_NONE});
    assert_int_equal(site_try(site, (struct request){"ann", .spec.timeout = 2 * MINUTE}), 0);

    uint64_t capped = SUBMIT(site, "ann", 1, HOUR), spared = SUBMIT(site, "bob", 1, HOUR);
    site_finish(site);
    assert_near(site_history(site, capped)->ended, MINUTE);
    assert_int_equal(site_history(site, capped)->verdict, JOB_FAILED);
    assert_int_equal(site_history(site, spared)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(short_tasks_that_were_sent_ahead_let_another_user_in)
{
    struct site *site = make_site(HOUR);

    site->unaudited = true;
    uint64_t flood = SUBMIT(site, "ann", 20000, 0.002, 0.3);
    site_run(site, 0.1);
    assert_true(jobs_find(site_state(site), flood)->sent_ahead > 0);

    uint64_t late = SUBMIT(site, "bob", 1, 0.002, .spec.cpus = 4);
    site_run(site, 0.1);
    assert_int_equal(site_history(site, late)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(jobs_that_fit_keep_going_behind_thousands_of_queues_that_do_not)
{
    struct site *site = site_create((struct simulator_settings){0}, 3, 2);
    uint64_t last = 0;

    site->unaudited = true;
    SUBMIT(site, "a", .tasks = 3, .seconds = DAY, .spec.policy = "static");
    site_run(site, 1);
    for (int i = 0; i < 2000; i++)
        SUBMIT(site, "a", .seconds = 1, .spec = {.cpus = 2, .priority = 1, .timeout = HOUR + i});
    for (int i = 0; i < 200; i++)
        last = SUBMIT(site, "a", .seconds = 1);

    /* One of the three free slots is claimed. */
    site_run(site, 105);
    assert_true(site_history(site, last)->ended > 0);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_get_equal_shares_however_many_jobs_they_bring),
        cmocka_unit_test(recent_use_halves_in_a_half_life),
        cmocka_unit_test(recent_use_counts_against_a_user_until_it_has_faded),
        cmocka_unit_test(priority_orders_only_a_users_own_jobs),
        cmocka_unit_test(a_cap_on_slots_holds_and_leaves_the_rest_to_others),
        cmocka_unit_test(a_users_small_tasks_do_not_keep_their_large_job_from_fitting_their_cap),
        cmocka_unit_test(a_cap_on_time_ends_tasks_without_a_timeout),
        cmocka_unit_test(short_tasks_that_were_sent_ahead_let_another_user_in),
        cmocka_unit_test(jobs_that_fit_keep_going_behind_thousands_of_queues_that_do_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
