/* Jobs that come after others, in thousands. */
#include "dispatcher/state/settle.h"
#include "plan/audit.h"
#include "plan/site.h"

enum { MANY = 3000 };

static struct site *make_site(void)
{
    struct site *site = site_create((struct simulator_settings){.keeps_journal = true}, 3, 10);

    site->unaudited = true;
    return site;
}

static uint64_t submit_after(struct site *site, uint64_t *after, size_t count)
{
    return SUBMIT(site, "ann", 1, 1, .spec = {.n_after = count, .after = after});
}

static uint64_t submit_chain(struct site *site, uint64_t last)
{
    for (int i = 1; i < MANY; i++)
        last = submit_after(site, &last, 1);
    return last;
}

TEST(a_chain_runs_in_order_without_gaps_over_a_restart)
{
    struct site *site = make_site();

    submit_chain(site, SUBMIT(site, "ann", 1, 1));
    site_run(site, MANY / 2.0 + 0.5);
    assert_int_equal(simulator_restart(site->simulator), 0);
    audit_counts(site_state(site));
    site_finish(site);
    for (uint64_t job = 1; job <= MANY; job++)
        assert_near(site_history(site, job)->ended, (double)job);
    site_destroy(site);
}

TEST(a_failure_ends_the_rest_of_a_chain)
{
    struct site *site = make_site();
    uint64_t last = submit_chain(site, SUBMIT(site, "ann", .fails_on = ~0U));

    site_finish(site);
    last = submit_after(site, &last, 1);
    site_finish(site);
    for (uint64_t job = 2; job <= last; job++) {
        assert_int_equal(site_history(site, job)->verdict, JOB_UNRUNNABLE);
        assert_true(isnan(site_history(site, job)->started));
    }
    site_destroy(site);
}

/* One job, then MANY that come after it, then one that comes after them all. */
static uint64_t submit_fan(struct site *site)
{
    static uint64_t middle[MANY];
    uint64_t first = SUBMIT(site, "ann", 1, 1);

    for (int i = 0; i < MANY; i++)
        middle[i] = submit_after(site, &first, 1);
    return submit_after(site, middle, MANY);
}

TEST(a_fan_spreads_out_and_comes_together)
{
    struct site *site = make_site();
    uint64_t last = submit_fan(site);

    site_finish(site);
    assert_near(site_history(site, 2)->started, 1);
    assert_near(site_history(site, last)->started, 1 + MANY / 30.0);
    assert_int_equal(site_history(site, last)->verdict, JOB_DONE);
    site_destroy(site);
}

TEST(a_cancel_in_a_fan_ends_only_what_comes_after_it)
{
    struct site *site = make_site();
    uint64_t last = submit_fan(site);

    settle_stop(jobs_find(site_state(site), last - 1), JOB_CANCELLED, true, "cancelled");
    site_finish(site);
    assert_int_equal(site_history(site, last - 2)->verdict, JOB_DONE);
    assert_int_equal(site_history(site, last)->verdict, JOB_UNRUNNABLE);
    assert_near(site_history(site, last)->ended, 0);
    site_destroy(site);
}

TEST(a_job_may_be_named_twice)
{
    struct site *site = make_site();
    uint64_t first = SUBMIT(site, "ann", 1, 1), slow = SUBMIT(site, "bob", 1, 5);
    uint64_t last = submit_after(site, (uint64_t[]){first, first, slow}, 3);

    site_finish(site);
    assert_near(site_history(site, last)->started, 5);
    site_destroy(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_runs_in_order_without_gaps_over_a_restart),
        cmocka_unit_test(a_failure_ends_the_rest_of_a_chain),
        cmocka_unit_test(a_fan_spreads_out_and_comes_together),
        cmocka_unit_test(a_cancel_in_a_fan_ends_only_what_comes_after_it),
        cmocka_unit_test(a_job_may_be_named_twice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
