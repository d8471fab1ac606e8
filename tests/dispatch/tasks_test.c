#include "dispatcher/state/tasks.h"
#include "unit.h"

static struct tasks with_tasks(uint32_t count)
{
    struct tasks tasks = {0};

    for (uint32_t number = 1; number <= count; number++)
        assert_int_equal(tasks_add(&tasks, number, (struct string_list){"x", 2}, 0), 0);
    return tasks;
}

static void end_attempt(struct tasks *tasks, uint32_t index, enum record_kind kind)
{
    struct record record = {.attempt = tasks->records.count + 1, .index = index, .kind = kind};

    assert_int_equal(tasks_add_record(tasks, &record), 0);
    tasks_drop_copy(tasks, index);
}

TEST(a_failed_task_is_never_the_next_fresh_one)
{
    struct tasks tasks = with_tasks(3);

    tasks_add_copy(&tasks, tasks_next_fresh(&tasks));
    end_attempt(&tasks, 0, RECORD_FAILURE);
    assert_int_equal(tasks_next_again(&tasks), 0);
    assert_int_equal(tasks_next_fresh(&tasks), 1);
    tasks_release(&tasks);
}

TEST(only_the_first_result_of_two_copies_counts)
{
    struct tasks tasks = with_tasks(1);

    tasks_add_copy(&tasks, 0);
    tasks_add_copy(&tasks, 0);
    end_attempt(&tasks, 0, RECORD_RESULT);
    end_attempt(&tasks, 0, RECORD_RESULT);
    assert_int_equal(tasks.succeeded, 1);
    assert_int_equal(tasks.running, 0);
    assert_int_equal(tasks_record(&tasks, tasks_at(&tasks, 0)->last_record)->attempt, 1);
    assert_true(tasks_has_record(&tasks, 0, 2));
    tasks_release(&tasks);
}

static uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 33) % below;
}

TEST(whatever_happens_every_waiting_task_stays_in_a_queue)
{
    enum { COUNT = 200 };
    struct tasks tasks = with_tasks(COUNT);
    uint64_t seed = 1;

    for (int step = 0; step < 100000 && tasks.succeeded < COUNT; step++) {
        uint32_t again = tasks_next_again(&tasks), fresh = tasks_next_fresh(&tasks);
        uint32_t any = draw(&seed, COUNT), move = draw(&seed, 12);

        assert_int_equal(tasks_waiting(&tasks) > 0, again != TASKS_NONE || fresh != TASKS_NONE);
        if (move == 0 && again != TASKS_NONE)
            tasks_defer(&tasks);
        else if (move == 1 && again != TASKS_NONE)
            tasks_add_copy(&tasks, again);
        else if (move == 2 && fresh != TASKS_NONE)
            tasks_add_copy(&tasks, fresh);
        else if (move == 3 && tasks_at(&tasks, any)->copies > 0)
            tasks_drop_copy(&tasks, any);
        else if (tasks_at(&tasks, any)->copies > 0)
            end_attempt(&tasks, any, move % 2 ? RECORD_RESULT : RECORD_FAILURE);
    }
    assert_int_equal(tasks.succeeded, COUNT);
    tasks_release(&tasks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_task_is_never_the_next_fresh_one),
        cmocka_unit_test(only_the_first_result_of_two_copies_counts),
        cmocka_unit_test(whatever_happens_every_waiting_task_stays_in_a_queue),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
