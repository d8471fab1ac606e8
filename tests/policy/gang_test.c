#include "policy/gang.h"

#include <errno.h>

#include "policy/checks.h"

TEST(ranks_stay_together_on_even_nodes)
{
    struct policy_node nodes[] = {idle_node(2, 2), idle_node(4, 4), idle_node(2, 2)};
    unsigned placed[3];

    assert_near(gang_place(nodes, 3, 4, 1, placed), 1);
    assert_memory_equal(placed, ((unsigned[]){0, 4, 0}), sizeof placed);
}

TEST(a_loaded_node_takes_only_ranks_that_it_will_not_slow)
{
    struct policy_node nodes[] = {idle_node(2, 2), idle_node(4, 4), idle_node(2, 2)};
    unsigned placed[3];

    nodes[1].foreign_runnable = 3;
    assert_near(gang_place(nodes, 3, 5, 1, placed), 1);
    assert_memory_equal(placed, ((unsigned[]){2, 1, 2}), sizeof placed);
    assert_near(gang_place(nodes, 3, 8, 1, placed), 4.0 / 7);
}

TEST(ranks_that_do_not_fit_are_refused)
{
    struct policy_node nodes[] = {idle_node(2, 2), idle_node(4, 4)};
    unsigned placed[2];

    nodes[1].allowed = false;
    assert_near(gang_place(nodes, 2, 3, 1, placed), -1);
    assert_int_equal(errno, EAGAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_stay_together_on_even_nodes),
        cmocka_unit_test(a_loaded_node_takes_only_ranks_that_it_will_not_slow),
        cmocka_unit_test(ranks_that_do_not_fit_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
