/* A short form of the simulated month in bench/dispatch. */
#include "simulator/month.h"

#include "plan/site.h"

TEST(a_shared_cluster_stays_full_and_every_job_runs)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        struct workload workload = {seed, .nodes = 8, .days = 3, .load = 0.9};
        struct month month;

        assert_int_equal(month_simulate(&workload, 5 * MINUTE, &month), 0);
        assert_int_equal(month.succeeded, month.jobs);
        assert_between(month.work_waited, 0.5, 1);
        /* A month stays over 0.9. Three days of eight nodes scatter around that. */
        assert_between(month.busy_while_waiting, 0.88, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_cluster_stays_full_and_every_job_runs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
