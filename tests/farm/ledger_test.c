#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "farm/ledger.h"
#include "farm/quick_clock.h"

enum { TASKS = 700 };

/* Sizes cross the limits of a short output, and of a task that is cut from a block. */
static size_t input_size_of(int task)
{
    return task;
}

static size_t output_size_of(int task)
{
    return task % 20;
}

static void assert_filled(const uint8_t *bytes, size_t size, uint8_t filling)
{
    assert_int_equal((uintptr_t)bytes % 8, 0);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(bytes[i], filling);
}

static void answer_next(struct ledger *ledger)
{
    struct task *task = ledger_send(ledger, 1);
    struct entry answer = {.size = output_size_of((int)task->number)};
    struct parcel *message = parcel_create(malloc(answer.size + 1));

    answer.bytes = memset(message->memory, (uint8_t)~task->number, answer.size);
    ledger_answer(ledger, task, VAGUS_TASK_RAN, answer_of(answer), message);
    parcel_drop(message);
}

TEST(inputs_and_outputs_of_any_size_are_kept_and_can_be_held_beyond_the_ledger)
{
    struct ledger ledger = {0};
    struct vagus_hold *holds[TASKS];
    const uint8_t *outputs[TASKS];
    uint8_t input[TASKS];

    for (int i = 0; i < TASKS; i++)
        assert_non_null(ledger_add(&ledger, 0, memset(input, i, sizeof input), input_size_of(i)));
    for (int i = 0; i < TASKS; i++)
        answer_next(&ledger);
    for (int i = 0; i < TASKS; i++) {
        const struct task *task = ledger_take(&ledger);

        assert_int_equal(task->number, i);
        assert_int_equal(task->output_size, output_size_of(i));
        assert_filled(task->input, input_size_of(i), i);
        outputs[i] = task_output(task);
        holds[i] = parcel_hold(task_output_parcel(task));
    }
    ledger_release(&ledger);
    for (int i = 0; i < TASKS; i++) {
        assert_filled(outputs[i], output_size_of(i), ~i);
        vagus_hold_release(holds[i]);
    }
}

TEST(the_quick_clock_is_fresh_after_a_tick_however_quick_the_calls_before)
{
    struct quick_clock clock = {0};
    struct timespec tick;

    for (int i = 0; i < 1000; i++)
        quick_clock_now(&clock);
    do
        clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    while (tick.tv_nsec == clock.tick.tv_nsec);

    double before = clock_monotonic();
    assert_true(quick_clock_now(&clock) >= before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_and_outputs_of_any_size_are_kept_and_can_be_held_beyond_the_ledger),
        cmocka_unit_test(the_quick_clock_is_fresh_after_a_tick_however_quick_the_calls_before),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
