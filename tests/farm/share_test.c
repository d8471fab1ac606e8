#include "farm/share.h"
#include "unit.h"

/* A rank alone on a node with 0.8 of a core. */
static const struct policy_node PROMISED = {.slots = 1, .cores = 0.8, .fresh = true};

static double weight_with(const struct share *share, double now)
{
    struct policy_node load = PROMISED;

    share_apply(share, &load, now);
    return weight_live(&load);
}

TEST(a_small_share_lowers_the_weight_for_a_while)
{
    struct share share = {0};

    share_note_run(&share, 0.15, 0.02, 10);
    assert_float_equal(weight_with(&share, 10), 0.8, 1e-6);
    share_note_run(&share, 0.15, 0.04, 10);
    assert_float_equal(weight_with(&share, 11), 0.2, 1e-6);
    assert_float_equal(weight_with(&share, 13), 0.8, 1e-6);
}

TEST(no_share_raises_the_weight_or_ends_it)
{
    struct share share = {0};

    share_note_run(&share, 1, 3, 10);
    assert_float_equal(weight_with(&share, 10), 0.8, 1e-6);
    share_note_run(&share, 1, 0, 11);
    assert_float_equal(weight_with(&share, 11), 0.8, 1e-6);
}

TEST(only_tasks_that_compute_confirm_the_metrics)
{
    struct share share = {0};

    assert_false(share_confirms(&share, &PROMISED, 10));
    share_note_run(&share, 1, 0.01, 10);
    assert_false(share_confirms(&share, &PROMISED, 10));
    share_note_run(&share, 1, 0.7, 11);
    assert_true(share_confirms(&share, &PROMISED, 11));
    assert_false(share_confirms(&share, &PROMISED, 14));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_share_lowers_the_weight_for_a_while),
        cmocka_unit_test(no_share_raises_the_weight_or_ends_it),
        cmocka_unit_test(only_tasks_that_compute_confirm_the_metrics),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
