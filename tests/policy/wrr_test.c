#include "policy/wrr.h"

#include <errno.h>

#include "policy/checks.h"
#include "policy/ranking.h"

static size_t pick(struct wrr *wrr)
{
    size_t node = 0;

    assert_int_equal(wrr_pick(wrr, &node), 0);
    return node;
}

TEST(light_nodes_are_spread_among_a_heavy_one)
{
    struct wrr *wrr = wrr_create();
    char turns[15] = "";

    wrr_set_weight(wrr, 0, 5);
    wrr_set_weight(wrr, 1, 1);
    wrr_set_weight(wrr, 2, 1);
    for (size_t i = 0; i < 14; i++)
        turns[i] = (char)('a' + pick(wrr));
    assert_string_equal(turns, "aabacaaaabacaa");
    wrr_destroy(wrr);
}

TEST(shares_follow_weights_that_change_all_the_time)
{
    enum { NODES = 6 };
    struct wrr *wrr = wrr_create();
    double owed[NODES] = {0};
    uint64_t seed = 3;

    for (int round = 0; round < 2000; round++) {
        double weights[NODES], total = 0;

        for (size_t node = 0; node < NODES; node++) {
            total += weights[node] = (1 + node) * (1 + 0.1 * draw(&seed, 3));
            wrr_set_weight(wrr, node, weights[node]);
        }
        for (size_t node = 0; node < NODES; node++)
            owed[node] += weights[node] / total;
        owed[pick(wrr)]--;
    }
    for (size_t node = 0; node < NODES; node++)
        assert_between(owed[node], -5, 5);
    wrr_destroy(wrr);
}

TEST(a_node_that_returns_makes_up_no_missed_turns)
{
    struct wrr *wrr = wrr_create();
    size_t returned = 0;

    wrr_set_weight(wrr, 0, 1);
    wrr_set_weight(wrr, 1, 0);
    for (int i = 0; i < 100; i++)
        assert_int_equal(pick(wrr), 0);
    wrr_set_weight(wrr, 1, 1);
    for (int i = 0; i < 10; i++)
        returned += pick(wrr);
    assert_int_equal(returned, 5);
    wrr_destroy(wrr);
}

TEST(an_empty_rotation_says_so)
{
    struct wrr *wrr = wrr_create();
    size_t node;

    assert_int_equal(wrr_pick(wrr, &node), -1);
    assert_int_equal(errno, EAGAIN);
    wrr_destroy(wrr);
}

TEST(a_ranking_agrees_with_a_search)
{
    enum { NODES = 20 };
    struct ranking ranking = {0};
    unsigned scores[NODES] = {0};
    uint64_t seed = 4;

    assert_int_equal(ranking_reserve(&ranking, NODES), 0);
    for (int i = 0; i < 20000; i++) {
        size_t node = draw(&seed, NODES), except = draw(&seed, NODES), best = RANKING_NONE;

        scores[node] = draw(&seed, 2) * draw(&seed, 9);
        if (scores[node])
            ranking_set(&ranking, node, scores[node], 0);
        else
            ranking_remove(&ranking, node);
        for (node = 0; node < NODES; node++)
            if (node != except && scores[node] > (best == RANKING_NONE ? 0 : scores[best]))
                best = node;
        assert_int_equal(ranking_best(&ranking, except), best);
    }
    ranking_release(&ranking);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(light_nodes_are_spread_among_a_heavy_one),
        cmocka_unit_test(shares_follow_weights_that_change_all_the_time),
        cmocka_unit_test(a_node_that_returns_makes_up_no_missed_turns),
        cmocka_unit_test(an_empty_rotation_says_so),
        cmocka_unit_test(a_ranking_agrees_with_a_search),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
