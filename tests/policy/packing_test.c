/* Tasks that wait run as many at once as raises their rate. */
#include "policy/packing.h"

#include "policy/checks.h"

enum { ROOM = 64, TASKS = 3000 };

struct job {
    double capacity;       /* of the server that they share; INFINITY for none */
    double later_capacity; /* for the second half of the tasks; 0 for the same */
    double spread;         /* the logarithms of their lengths are this far apart at most */
    uint64_t seed;
};

struct outcome {
    double slowdown; /* beside running ROOM at once throughout */
    double running;  /* on average over the last third */
};

/* As a job does, it begins with a few tasks, and has more as they are seen to wait. */
static double run(struct job job, bool limited, double *late_running)
{
    struct packing packing = {0};
    double work[ROOM] = {0}, began[ROOM] = {0}, now = 1;
    size_t running = 0, begun = 0, ended = 0;

    while (ended < TASKS) {
        size_t room = ended < ROOM ? 2 + ended % (ROOM - 1) : ROOM, first = 0;

        while (begun < TASKS && running < room &&
               (!limited || packing.limit == 0 || running < packing.limit)) {
            work[running] = exp(job.spread * draw(&job.seed, 1000) / 1000);
            began[running++] = now;
            begun++;
        }
        for (size_t i = 1; i < running; i++)
            first = work[i] < work[first] ? i : first;

        double capacity =
            job.later_capacity > 0 && ended > TASKS / 2 ? job.later_capacity : job.capacity;
        double step = work[first];
        now += step * fmax(running / capacity, 1);
        for (size_t i = 0; i < running; i++)
            work[i] -= step;
        packing_note(&packing, now, now - began[first], running, TASKS - begun);
        if (ended++ >= 2 * TASKS / 3)
            *late_running += running / (TASKS / 3.0);
        work[first] = work[--running];
        began[first] = began[running];
    }
    return now;
}

static struct outcome compare(struct job job)
{
    struct outcome outcome = {0};

    outcome.slowdown = run(job, true, &outcome.running) / run(job, false, &(double){0});
    return outcome;
}

TEST(it_backs_off_from_a_full_server_at_little_cost)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        for (int spread = 0; spread <= 2; spread++) {
            struct outcome outcome = compare((struct job){4, 0, 0.1 + spread, seed});

            assert_between(outcome.running, 3, spread < 2 ? 16 : 48);
            assert_between(outcome.slowdown, 0.99, 1.05);
        }
    }
}

TEST(it_returns_when_the_server_can_take_more)
{
    for (uint64_t seed = 1; seed <= 5; seed++)
        assert_between(compare((struct job){4, INFINITY, 0.1, seed}).running, ROOM / 2.0, ROOM);
}

TEST(independent_tasks_lose_little_however_unequal)
{
    for (uint64_t seed = 1; seed <= 5; seed++)
        for (int spread = 0; spread <= 6; spread += 2)
            assert_between(compare((struct job){INFINITY, 0, spread, seed}).slowdown, 1,
                           spread <= 2 ? 1.04 : 1.11);
}

TEST(a_task_of_no_length_is_ignored)
{
    struct packing packing = {0};

    packing_note(&packing, 1, 0, 8, 100);
    packing_note(&packing, 1, NAN, 8, 100);
    assert_true(packing.shortest == 0 && packing.tasks == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_backs_off_from_a_full_server_at_little_cost),
        cmocka_unit_test(it_returns_when_the_server_can_take_more),
        cmocka_unit_test(independent_tasks_lose_little_however_unequal),
        cmocka_unit_test(a_task_of_no_length_is_ignored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
