#include "dispatcher/state/tasks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void tasks_release(struct tasks *tasks)
{
    ARRAY_EACH (record, &tasks->records)
        free(record->curve);
    array_release(&tasks->table);
    array_release(&tasks->arguments);
    array_release(&tasks->records);
    array_release(&tasks->extents);
    array_release(&tasks->again);
}

const struct task *tasks_at(const struct tasks *tasks, uint32_t index)
{
    return &tasks->table.items[index];
}

const struct record *tasks_record(const struct tasks *tasks, uint32_t position)
{
    return position == TASKS_NONE ? NULL : &tasks->records.items[position];
}

struct string_list tasks_arguments(const struct tasks *tasks, uint32_t index)
{
    uint64_t start = tasks_at(tasks, index)->arguments;
    uint64_t end =
        index + 1 < tasks->count ? tasks_at(tasks, index + 1)->arguments : tasks->arguments.count;

    return (struct string_list){end > start ? tasks->arguments.items + start : NULL, end - start};
}

int tasks_add(struct tasks *tasks, uint32_t number, struct string_list arguments, uint64_t size)
{
    struct task task = {.arguments = tasks->arguments.count,
                        .number = number,
                        .last_record = TASKS_NONE,
                        .size = (float)size};

    if (array_reserve(&tasks->arguments, task.arguments + arguments.size) < 0 ||
        array_push(&tasks->table, task) < 0)
        return -1;
    if (arguments.size > 0)
        memcpy(tasks->arguments.items + task.arguments, arguments.bytes, arguments.size);
    tasks->arguments.count += arguments.size;
    tasks->count++;
    return 0;
}

bool record_has_succeeded(const struct record *record)
{
    return record->kind == RECORD_RESULT && task_succeeded(record->outcome, record->code);
}

bool tasks_has_succeeded(const struct tasks *tasks, uint32_t index)
{
    const struct task *task = tasks_at(tasks, index);

    return task->done && record_has_succeeded(tasks_record(tasks, task->last_record));
}

struct shown_end record_shown_end(const struct record *record)
{
    struct shown_end end = {.outcome = record->outcome, .code = record->code};

    /* Unless its seat has failed by itself. */
    if (record->rank.known && end.outcome == TASK_EXITED && (end.code == 0 || record->index == 0))
        end = (struct shown_end){.outcome = record->rank.outcome, .code = record->rank.code};

    if (record->kind != RECORD_RESULT)
        end.state = task_was_requeued(end.outcome) ? STATE_REQUEUED : STATE_RETRIED;
    else if (end.outcome == TASK_CANCELLED)
        end.state = STATE_CANCELLED;
    else if (end.outcome == TASK_ABORTED)
        end.state = STATE_ABORTED;
    else
        end.state = task_succeeded(end.outcome, end.code) ? STATE_SUCCEEDED : STATE_FAILED;
    return end;
}

bool record_ran_through(const struct record *record)
{
    enum attempt_state state = record_shown_end(record).state;

    return record->node && (state == STATE_SUCCEEDED || state == STATE_FAILED);
}

double record_cores(const struct record *record)
{
    bool is_known = record->use.basis != USE_UNKNOWN && record->seconds > 0;

    return is_known ? record->use.cpu_seconds / record->seconds : NAN;
}

double record_gpus(const struct record *record)
{
    return record->seconds > 0 ? use_gpu_seconds(&record->use) / record->seconds : NAN;
}

double record_memory(const struct record *record)
{
    return use_is_measured(&record->use) ? (double)record->use.peak_memory : NAN;
}

int tasks_add_record(struct tasks *tasks, const struct record *record)
{
    struct task *task = &tasks->table.items[record->index];
    uint32_t position = (uint32_t)tasks->records.count;

    if (array_push(&tasks->records, *record) < 0)
        return -1;

    struct record *added = &tasks->records.items[position];
    tasks->curves += record->curve != NULL;
    tasks->requeued += task_was_requeued(record->outcome);
    use_total_add(&tasks->used, &record->use);
    if (task->done) {
        /* The result stays at the head of the chain. */
        struct record *result = &tasks->records.items[task->last_record];
        added->kind = RECORD_VOID;
        added->previous = result->previous;
        result->previous = position;
        return 0;
    }
    tasks_unblock(tasks, record->index);
    added->previous = task->last_record;
    task->last_record = position;
    task->failures += record->kind == RECORD_FAILURE;
    task->deaths += record->kind == RECORD_DEATH;
    if (record->kind == RECORD_RESULT) {
        enum attempt_state shown = record_shown_end(record).state;

        task->done = true;
        tasks->running -= task->copies > 0;
        *(record_has_succeeded(record) ? &tasks->succeeded : &tasks->failed) += 1;
        tasks->shown_succeeded += shown == STATE_SUCCEEDED;
        tasks->shown_failed += shown == STATE_FAILED;
    }
    return 0;
}

uint32_t tasks_find(const struct tasks *tasks, uint32_t number)
{
    if (number - 1 < tasks->count && tasks_at(tasks, number - 1)->number == number)
        return number - 1;
    for (uint32_t index = 0; index < tasks->count; index++)
        if (tasks_at(tasks, index)->number == number)
            return index;
    return TASKS_NONE;
}

bool tasks_has_record(const struct tasks *tasks, uint32_t index, uint64_t attempt)
{
    const struct record *record = tasks_record(tasks, tasks_at(tasks, index)->last_record);

    while (record && record->attempt != attempt)
        record = tasks_record(tasks, record->previous);
    return record;
}

uint32_t tasks_count_attempts(const struct tasks *tasks, uint32_t index)
{
    uint32_t count = 0;

    for (const struct record *record = tasks_record(tasks, tasks_at(tasks, index)->last_record);
         record; record = tasks_record(tasks, record->previous))
        count += record->node != NULL;
    return count;
}

uint32_t tasks_count_outcomes(const struct tasks *tasks, uint32_t index, enum task_outcome outcome)
{
    uint32_t count = 0;

    for (const struct record *record = tasks_record(tasks, tasks_at(tasks, index)->last_record);
         record; record = tasks_record(tasks, record->previous))
        count += record->outcome == outcome;
    return count;
}

bool tasks_has_left(const struct tasks *tasks, uint32_t index, const struct node *node)
{
    const struct record *record = tasks_record(tasks, tasks_at(tasks, index)->last_record);

    while (record && (record->node != node || record->outcome != TASK_MOVED))
        record = tasks_record(tasks, record->previous);
    return record;
}

uint32_t tasks_cancelled(const struct tasks *tasks)
{
    return tasks->succeeded + tasks->failed - tasks->shown_succeeded - tasks->shown_failed;
}

uint32_t tasks_waiting(const struct tasks *tasks)
{
    return tasks->count - tasks->running - tasks->succeeded - tasks->failed;
}

uint32_t tasks_ready(const struct tasks *tasks)
{
    return tasks_waiting(tasks) - tasks->blocked;
}

static bool is_ready(const struct tasks *tasks, uint32_t index)
{
    const struct task *task = tasks_at(tasks, index);

    return !task->done && !task->blocked && task->copies == 0;
}

static void queue_again(struct tasks *tasks, uint32_t index)
{
    bool is_used = index < tasks->next_fresh || tasks_at(tasks, index)->last_record != TASKS_NONE;

    if (is_used && array_push(&tasks->again, index) < 0 && index < tasks->next_fresh)
        tasks->next_fresh = index; /* slower, and loses nothing */
}

void tasks_block(struct tasks *tasks, uint32_t index)
{
    tasks->table.items[index].blocked = true;
    tasks->blocked++;
}

void tasks_unblock(struct tasks *tasks, uint32_t index)
{
    if (!tasks_at(tasks, index)->blocked)
        return;
    tasks->table.items[index].blocked = false;
    tasks->blocked--;
    queue_again(tasks, index);
}

void tasks_add_copy(struct tasks *tasks, uint32_t index)
{
    tasks_unblock(tasks, index);
    tasks->running += is_ready(tasks, index);
    tasks->table.items[index].copies++;
}

void tasks_drop_copy(struct tasks *tasks, uint32_t index)
{
    tasks->table.items[index].copies--;
    if (is_ready(tasks, index)) {
        tasks->running--;
        queue_again(tasks, index);
    }
}

/* A task that has failed may have to wait for another node, and must not hold up the fresh ones. */
static void pass_over_used(struct tasks *tasks)
{
    for (uint32_t index; (index = tasks->next_fresh) < tasks->count; tasks->next_fresh++) {
        if (!is_ready(tasks, index))
            continue;
        if (tasks_at(tasks, index)->last_record == TASKS_NONE ||
            array_push(&tasks->again, index) < 0)
            return;
    }
}

uint32_t tasks_next_again(struct tasks *tasks)
{
    pass_over_used(tasks);

    uint32_t *indices = tasks->again.items;
    while (tasks->again_taken < tasks->again.count && !is_ready(tasks, indices[tasks->again_taken]))
        tasks->again_taken++;
    if (tasks->again_taken > tasks->again.count / 2) {
        tasks->again.count -= tasks->again_taken;
        memmove(indices, indices + tasks->again_taken, tasks->again.count * sizeof *indices);
        tasks->again_taken = 0;
    }
    return tasks->again_taken < tasks->again.count ? indices[tasks->again_taken] : TASKS_NONE;
}

void tasks_defer(struct tasks *tasks)
{
    queue_again(tasks, tasks->again.items[tasks->again_taken++]);
}

uint32_t tasks_next_fresh(struct tasks *tasks)
{
    pass_over_used(tasks);
    return tasks->next_fresh < tasks->count ? tasks->next_fresh : TASKS_NONE;
}
