/* The four policies, driven as the dispatcher drives them. */
#include "policy/policy.h"

#include "policy/checks.h"

enum { NODES = 3, MOST_RUNS = 64 };

struct rig {
    struct policy *policy;
    struct policy_node nodes[NODES];
    struct policy_demand demand;
    struct policy_pick pick;
    struct started {
        struct policy_run *run;
        size_t node;
    } runs[MOST_RUNS]; /* oldest first */
    size_t running;
    size_t tasks[NODES];
};

static void tell(struct rig *rig)
{
    for (size_t node = 0; node < NODES; node++)
        assert_int_equal(policy_set_node(rig->policy, node, &rig->nodes[node]), 0);
}

static struct rig make_rig(struct policy_settings settings, unsigned slots, size_t tasks)
{
    struct rig rig = {.policy = policy_create(&settings), .demand.left = tasks};

    for (size_t node = 0; node < NODES; node++)
        rig.nodes[node] = idle_node(slots, slots);
    return rig;
}

static void start(struct rig *rig)
{
    size_t node = rig->pick.node;

    require(node < NODES && rig->nodes[node].allowed && rig->nodes[node].room > 0);
    rig->runs[rig->running++] = (struct started){
        policy_start(rig->policy, &rig->pick, &rig->tasks[node], rig->demand.now), node};
    rig->nodes[node].room--;
    rig->nodes[node].busy_cpus++;
    rig->tasks[node] += rig->pick.tasks;
    tell(rig);
}

static void fill(struct rig *rig)
{
    tell(rig);
    while (rig->demand.left > 0 && policy_pick(rig->policy, &rig->demand, &rig->pick)) {
        start(rig);
        rig->demand.left -= rig->pick.tasks;
    }
}

static void end(struct rig *rig, size_t index)
{
    struct started ended = rig->runs[index];

    policy_end(rig->policy, ended.run, 1, -1, NULL);
    rig->nodes[ended.node].room++;
    rig->nodes[ended.node].busy_cpus--;
    memmove(&rig->runs[index], &rig->runs[index + 1], (--rig->running - index) * sizeof ended);
}

/* Every task takes as long as any other, wherever it runs. */
static void run_until(struct rig *rig, size_t left)
{
    for (fill(rig); rig->demand.left > left; fill(rig)) {
        require(rig->running > 0);
        end(rig, 0);
    }
}

static void assert_tasks(const struct rig *rig, double first, double second, double third,
                         double error)
{
    assert_between(rig->tasks[0], first - error, first + error);
    assert_between(rig->tasks[1], second - error, second + error);
    assert_between(rig->tasks[2], third - error, third + error);
}

TEST(static_splits_by_fixed_weights_whatever_the_load)
{
    for (size_t tasks = 60; tasks <= 6000; tasks *= 10) {
        struct rig rig = make_rig((struct policy_settings){.kind = POLICY_STATIC}, 1, tasks);

        for (size_t node = 0; node < NODES; node++)
            rig.nodes[node].fixed_weight = 3.0 - node;
        rig.nodes[0].foreign_runnable = 9;
        run_until(&rig, 0);
        assert_tasks(&rig, tasks / 2.0, tasks / 3.0, tasks / 6.0, 0);
        policy_destroy(rig.policy);
    }
}

TEST(no_batch_takes_more_than_its_static_share)
{
    struct rig rig = make_rig((struct policy_settings){.kind = POLICY_STATIC}, 1, 600);

    for (size_t node = 0; node < NODES; node++)
        rig.nodes[node].fixed_weight = 3.0 - node;
    rig.demand.batch = 64;
    run_until(&rig, 0);
    assert_tasks(&rig, 300, 200, 100, 0);
    policy_destroy(rig.policy);
}

TEST(static_keeps_its_proportions_when_tasks_trickle_in)
{
    struct rig rig = make_rig((struct policy_settings){.kind = POLICY_STATIC}, 4, 0);

    rig.nodes[1].cores = rig.nodes[2].cores = 1;
    for (int i = 0; i < 60; i++) {
        rig.demand.left = 1;
        run_until(&rig, 0);
    }
    assert_tasks(&rig, 40, 10, 10, 0);
    policy_destroy(rig.policy);
}

TEST(static_deals_out_the_share_of_a_node_that_leaves)
{
    struct rig rig = make_rig((struct policy_settings){.kind = POLICY_STATIC}, 1, 61);

    fill(&rig);
    rig.nodes[1].allowed = false;
    run_until(&rig, 0);
    assert_tasks(&rig, 30, 1, 30, 1);
    policy_destroy(rig.policy);
}

TEST(wrr_follows_load_that_arrives_during_the_job)
{
    struct rig rig = make_rig((struct policy_settings){.kind = POLICY_WRR}, 1, 180);

    run_until(&rig, 90);
    assert_tasks(&rig, 30, 30, 30, 2);
    rig.nodes[2].foreign_runnable = 3;
    run_until(&rig, 0);
    assert_tasks(&rig, 70, 70, 40, 2);
    policy_destroy(rig.policy);
}

TEST(wrr_goes_on_without_a_node_that_is_stuck)
{
    struct rig rig = make_rig((struct policy_settings){.kind = POLICY_WRR}, 1, 100);

    for (fill(&rig); rig.demand.left > 0; fill(&rig)) {
        if (rig.running > 1)
            end(&rig, 1);
        else
            rig.demand.now = rig.pick.ask_again;
        require(isfinite(rig.demand.now));
    }
    assert_int_equal(rig.tasks[rig.runs[0].node], 1);
    policy_destroy(rig.policy);
}

TEST(only_a_network_job_avoids_a_full_link)
{
    for (int network = 0; network <= 1; network++) {
        struct rig rig =
            make_rig((struct policy_settings){.kind = POLICY_WRR, .network = network}, 1, 90);

        for (size_t node = 0; node < NODES; node++)
            rig.nodes[node].link_speed = 100;
        rig.nodes[0].link_bytes = 75;
        run_until(&rig, 0);
        assert_tasks(&rig, network ? 10 : 30, network ? 40 : 30, network ? 40 : 30, 1);
        policy_destroy(rig.policy);
    }
}

TEST(adaptive_leaves_slots_idle_behind_a_full_link)
{
    struct rig rig = make_rig((struct policy_settings){.network = true}, 8, 1000);

    for (size_t node = 0; node < NODES; node++)
        rig.nodes[node].link_speed = 100;
    rig.nodes[0].link_bytes = 100;
    fill(&rig);
    assert_tasks(&rig, 1, 8, 8, 0);
    policy_destroy(rig.policy);
}

TEST(adaptive_spares_a_loaded_node_where_pull_does_not)
{
    for (int blind = 0; blind <= 1; blind++) {
        struct rig rig =
            make_rig((struct policy_settings){.kind = blind ? POLICY_PULL : POLICY_ADAPTIVE}, 1, 3);

        rig.nodes[0].foreign_runnable = 7;
        fill(&rig);
        assert_int_equal(rig.tasks[0], blind);
        assert_int_equal(rig.pick.reason.cause, blind ? POLICY_FIRST_FREE : POLICY_FASTER_SOON);
        policy_destroy(rig.policy);
    }
}

TEST(adaptive_uses_a_loaded_node_while_much_is_left_or_may_come)
{
    for (int open = 0; open <= 1; open++) {
        struct rig rig = make_rig((struct policy_settings){0}, 1, open ? 3 : 100);

        rig.demand.more_to_come = open;
        rig.nodes[0].foreign_runnable = 7;
        fill(&rig);
        assert_tasks(&rig, 1, 1, 1, 0);
        policy_destroy(rig.policy);
    }
}

TEST(adaptive_stops_waiting_for_tasks_that_are_overdue)
{
    struct rig rig = make_rig((struct policy_settings){0}, 1, 4);

    rig.nodes[0].foreign_runnable = 7;
    fill(&rig);
    end(&rig, 0);
    for (fill(&rig); rig.demand.left > 0; fill(&rig)) {
        assert_between(rig.pick.ask_again, rig.demand.now + 0.01, 60);
        rig.demand.now = rig.pick.ask_again;
    }
    assert_int_equal(rig.tasks[0], 1);
    assert_between(rig.demand.now, 2, 60);
    policy_destroy(rig.policy);
}

TEST(a_retry_avoids_its_node_unless_there_is_no_other)
{
    for (enum policy_kind kind = POLICY_ADAPTIVE; kind <= POLICY_PULL; kind++) {
        struct rig rig = make_rig((struct policy_settings){.kind = kind}, 1, 3);

        rig.demand.avoiding = true;
        fill(&rig);
        assert_tasks(&rig, 0, 1, 1, 0);
        assert_int_equal(rig.pick.reason.cause, POLICY_ONLY_FAILED_NODE);
        rig.nodes[1].allowed = rig.nodes[2].allowed = false;
        fill(&rig);
        assert_tasks(&rig, 1, 1, 1, 0);
        policy_destroy(rig.policy);
    }
}

TEST(a_straggler_is_copied_once)
{
    struct rig rig = make_rig((struct policy_settings){0}, 1, 1);

    fill(&rig);
    assert_null(policy_pick_straggler(rig.policy, 0, &rig.pick));
    rig.nodes[0].foreign_runnable = 7;
    tell(&rig);
    assert_ptr_equal(policy_pick_straggler(rig.policy, 0, &rig.pick), &rig.tasks[0]);
    start(&rig);
    assert_null(policy_pick_straggler(rig.policy, 0, &rig.pick));
    policy_destroy(rig.policy);
}

TEST(a_reason_says_when_metrics_were_missing)
{
    struct rig rig = make_rig((struct policy_settings){0}, 2, 1);
    char text[POLICY_REASON_TEXT_SIZE];

    rig.nodes[0].fresh = false;
    fill(&rig);
    assert_string_equal(policy_reason_text(rig.pick.reason, text),
                        "that node had the fastest free slot (weight 2.00, from its capacity: no "
                        "fresh metrics)");
    policy_destroy(rig.policy);
}

TEST(the_time_left_follows_from_finished_tasks)
{
    struct rig rig = make_rig((struct policy_settings){0}, 1, 304);

    fill(&rig);
    assert_true(policy_time_left(rig.policy, rig.demand.left, 0) < 0);
    run_until(&rig, 300);
    assert_near(policy_task_seconds(rig.policy), 1);
    assert_near(policy_time_left(rig.policy, rig.demand.left, 0), 101);
    policy_destroy(rig.policy);
}

TEST(no_turmoil_strands_a_task)
{
    for (uint64_t round = 0; round < 400; round++) {
        uint64_t seed = round;
        struct rig rig = make_rig((struct policy_settings){.kind = round % 4}, 3, 200);

        rig.demand.batch = draw(&seed, 4);
        for (fill(&rig); rig.demand.left > 0; fill(&rig)) {
            size_t node = draw(&seed, NODES);

            require(rig.running > 0);
            end(&rig, draw(&seed, (unsigned)rig.running));
            rig.nodes[node].allowed = node == 0 || draw(&seed, 3);
            rig.nodes[node].foreign_runnable = draw(&seed, 30);
            rig.demand.now += draw(&seed, 3);
        }
        assert_int_equal(rig.tasks[0] + rig.tasks[1] + rig.tasks[2], 200);
        policy_destroy(rig.policy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_splits_by_fixed_weights_whatever_the_load),
        cmocka_unit_test(no_batch_takes_more_than_its_static_share),
        cmocka_unit_test(static_keeps_its_proportions_when_tasks_trickle_in),
        cmocka_unit_test(static_deals_out_the_share_of_a_node_that_leaves),
        cmocka_unit_test(wrr_follows_load_that_arrives_during_the_job),
        cmocka_unit_test(wrr_goes_on_without_a_node_that_is_stuck),
        cmocka_unit_test(only_a_network_job_avoids_a_full_link),
        cmocka_unit_test(adaptive_leaves_slots_idle_behind_a_full_link),
        cmocka_unit_test(adaptive_spares_a_loaded_node_where_pull_does_not),
        cmocka_unit_test(adaptive_uses_a_loaded_node_while_much_is_left_or_may_come),
        cmocka_unit_test(adaptive_stops_waiting_for_tasks_that_are_overdue),
        cmocka_unit_test(a_retry_avoids_its_node_unless_there_is_no_other),
        cmocka_unit_test(a_straggler_is_copied_once),
        cmocka_unit_test(a_reason_says_when_metrics_were_missing),
        cmocka_unit_test(the_time_left_follows_from_finished_tasks),
        cmocka_unit_test(no_turmoil_strands_a_task),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
