#include "worker/sweeper.h"

#include <event2/event.h>
#include <signal.h>

#include "unit.h"

struct rig {
    struct event_base *base;
    struct sweeper *sweeper;
    struct sweep sweep;
    int done;
};

static void sweep_twice(void *context)
{
    struct rig *rig = context;

    if (++rig->done == 1)
        sweep_start(&rig->sweep, rig->sweeper, SIGCONT, 0);
    event_base_loopbreak(rig->base);
}

TEST(a_sweep_that_follows_another_waits_for_its_own_reading)
{
    struct tree nobody = {.first_mark = 1, .last_mark = 0};
    struct rig rig = {.base = event_base_new(),
                      .sweep = {.tree = &nobody, .done = sweep_twice, .context = &rig}};

    assert_non_null(rig.sweeper = sweeper_create(rig.base));
    sweep_start(&rig.sweep, rig.sweeper, SIGCONT, 0);
    for (int readings = 1; readings <= 2; readings++) {
        event_base_dispatch(rig.base);
        assert_int_equal(rig.done, readings);
    }
    sweeper_destroy(rig.sweeper);
    event_base_free(rig.base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_that_follows_another_waits_for_its_own_reading),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
