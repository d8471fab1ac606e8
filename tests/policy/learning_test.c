/* What is learned as time passes: task lengths, and whether load will last. */
#include "policy/checks.h"
#include "policy/length.h"
#include "policy/load.h"

struct pupil {
    struct speed speed;
    struct length_latest latest;
};

static void teach(struct length *length, struct pupil *node, double wall, double cpu, double share)
{
    struct length_sample sample = {.tasks = 1, .wall = wall, .cpu = cpu, .cpu_share = share};

    length_learn(length, &sample, &node->latest, &node->speed);
}

TEST(waiting_for_a_core_is_not_slowness)
{
    struct length length = {0};
    struct pupil idle = {0}, loaded = {0};

    for (int i = 0; i < 20; i++) {
        teach(&length, &idle, 1, 1, 1);
        teach(&length, &loaded, 4, 1, 0.25);
    }
    assert_near(speed_value(&loaded.speed, 0), 1);
    assert_near(length.work, 1);
    assert_near(length_stretch(&length, 0.25), 4);
}

TEST(load_does_not_stretch_tasks_that_sleep)
{
    struct length length = {0};

    teach(&length, &(struct pupil){0}, 1, 0, 1);
    assert_near(length_stretch(&length, 0.25), 1);
}

TEST(load_on_a_quiet_node_is_taken_to_last)
{
    struct load_history history = {0};

    load_note(&history, 0, 1000);
    assert_near(load_note(&history, 8, 1002), 0);
}

TEST(load_that_has_come_and_gone_must_prove_itself)
{
    struct load_history history = {0};

    load_note(&history, 8, 1000);
    load_note(&history, 4, 1002);
    load_note(&history, 0, 1004);
    assert_between(load_note(&history, 8, 1010), 7.5, 8);
    assert_between(load_note(&history, 8, 1090), 0.1, 2);
    assert_near(load_note(&history, 8, 1300), 0);
    assert_near(load_note(&history, NAN, 1302), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_for_a_core_is_not_slowness),
        cmocka_unit_test(load_does_not_stretch_tasks_that_sleep),
        cmocka_unit_test(load_on_a_quiet_node_is_taken_to_last),
        cmocka_unit_test(load_that_has_come_and_gone_must_prove_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
