#include "unit.h"

#include "grid/recent.h"

enum { SERIES = 100, SECONDS = 2000 };

/* Series 0 gets a value every `slow` seconds, the others each second. */
static void run(struct recent *rings, struct recent_budget *budget, int slow)
{
    for (int second = 1; second <= SECONDS; second++) {
        for (int i = second % slow == 0 ? 0 : 1; i < SERIES; i++)
            recent_add(&rings[i], budget, second, second);
        assert_true(budget->used <= budget->limit);
    }
}

static double oldest(const struct recent *ring)
{
    assert_float_equal(recent_at(ring, ring->count - 1, SECONDS).value, SECONDS, 0);
    assert_float_equal(recent_at(ring, 0, SECONDS).value, recent_at(ring, 0, SECONDS).time, 0.01);
    return recent_at(ring, 0, SECONDS).time;
}

static void release(struct recent *rings, struct recent_budget *budget)
{
    for (int i = 0; i < SERIES; i++)
        recent_trim(&rings[i], budget, SECONDS + RECENT_SECONDS + 1);
    assert_int_equal(budget->used, 0);
}

TEST(with_room_all_of_the_last_minutes_are_kept)
{
    struct recent_budget budget = {.limit = 128 << 20, .series = SERIES};
    struct recent rings[SERIES] = {0};

    run(rings, &budget, 1);
    assert_true(oldest(&rings[0]) <= SECONDS - RECENT_SECONDS);
    assert_true(rings[0].count < 2 * RECENT_SECONDS);
    release(rings, &budget);
}

TEST(a_tight_budget_shortens_the_busiest)
{
    struct recent_budget budget = {.limit = 120000, .series = SERIES};
    struct recent rings[SERIES] = {0};

    run(rings, &budget, 20);
    assert_true(oldest(&rings[0]) <= SECONDS - RECENT_SECONDS);
    for (int i = 1; i < SERIES; i++)
        assert_in_range(SECONDS - oldest(&rings[i]), 60, 150);
    release(rings, &budget);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_room_all_of_the_last_minutes_are_kept),
        cmocka_unit_test(a_tight_budget_shortens_the_busiest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
