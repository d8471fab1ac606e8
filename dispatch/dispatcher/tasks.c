#include "dispatcher/tasks.h"

#include <errno.h>
#include <string.h>

void tasks_release(struct tasks *tasks)
{
    pack_release(&tasks->table);
    pack_release(&tasks->arguments);
    pack_release(&tasks->records);
    pack_release(&tasks->extents);
    pack_release(&tasks->again);
}

/* A pack's failure is sticky, and a ledger has to stay usable after one. */
static int append(struct pack *array, const void *item, size_t size)
{
    pack_raw(array, item, size);
    if (!array->failed)
        return 0;
    array->failed = false;
    return error_no_memory(NULL);
}

static struct task *task_at(const struct tasks *tasks, uint32_t index)
{
    return (struct task *)tasks->table.data + index;
}

const struct task *tasks_at(const struct tasks *tasks, uint32_t index)
{
    return task_at(tasks, index);
}

const struct record *tasks_record(const struct tasks *tasks, uint32_t position)
{
    return position == TASKS_NONE ? NULL : (const struct record *)tasks->records.data + position;
}

const struct extent *tasks_extent(const struct tasks *tasks, uint32_t position)
{
    return (const struct extent *)tasks->extents.data + position;
}

struct string_list tasks_arguments(const struct tasks *tasks, uint32_t index)
{
    uint64_t start = task_at(tasks, index)->arguments;
    uint64_t end =
        index + 1 < tasks->count ? task_at(tasks, index + 1)->arguments : tasks->arguments.size;

    return (struct string_list){end > start ? (const char *)tasks->arguments.data + start : NULL,
                                end - start};
}

int tasks_add(struct tasks *tasks, uint32_t number, struct string_list arguments)
{
    struct task task = {
        .arguments = tasks->arguments.size, .number = number, .last_record = TASKS_NONE};

    if (append(&tasks->arguments, arguments.bytes, arguments.size) < 0 ||
        append(&tasks->table, &task, sizeof task) < 0) {
        tasks->arguments.size = task.arguments;
        return -1;
    }
    tasks->count++;
    return 0;
}

int tasks_unpack(struct tasks *tasks, struct unpack *in)
{
    uint64_t index = unpack_u32(in);
    uint64_t end = index + unpack_u32(in);

    if (index > tasks->count) {
        errno = ERANGE;
        return -1;
    }
    for (; index < end; index++) {
        uint32_t number = unpack_u32(in);
        struct string_list arguments = string_list_unpack(in);

        if (in->failed || index >= JOB_MAX_TASKS || arguments.size > JOB_MAX_ARGUMENTS_SIZE) {
            errno = in->failed ? EBADMSG : E2BIG;
            return -1;
        }
        if (index == tasks->count && tasks_add(tasks, number, arguments) < 0)
            return -1;
    }
    return 0;
}

int tasks_add_record(struct tasks *tasks, const struct record *record)
{
    struct task *task = task_at(tasks, record->index);
    struct record linked = *record;

    linked.previous = task->last_record;
    if (task->done)
        linked.standing = STANDING_VOID;
    if (append(&tasks->records, &linked, sizeof linked) < 0)
        return -1;

    uint32_t position = tasks->record_count++;
    if (task->done) {
        /* The result stays at the head of the chain. */
        struct record *all = (struct record *)tasks->records.data;

        all[position].previous = all[task->last_record].previous;
        all[task->last_record].previous = position;
        return 0;
    }
    task->last_record = position;
    task->failures += record->standing == STANDING_FAILURE;
    task->deaths += record->standing == STANDING_DEATH;
    if (record->standing == STANDING_RESULT) {
        task->done = true;
        tasks->running -= task->copies > 0;
        if (task_succeeded(record->outcome, record->code))
            tasks->succeeded++;
        else
            tasks->failed++;
    }
    return 0;
}

int tasks_add_extent(struct tasks *tasks, const struct extent *extent)
{
    if (append(&tasks->extents, extent, sizeof *extent) < 0)
        return -1;
    tasks->extent_count++;
    return 0;
}

uint32_t tasks_find(const struct tasks *tasks, uint32_t number)
{
    if (number - 1 < tasks->count && task_at(tasks, number - 1)->number == number)
        return number - 1;
    for (uint32_t index = 0; index < tasks->count; index++)
        if (task_at(tasks, index)->number == number)
            return index;
    return TASKS_NONE;
}

bool tasks_has_record(const struct tasks *tasks, uint32_t index, uint64_t attempt)
{
    const struct record *record = tasks_record(tasks, task_at(tasks, index)->last_record);

    while (record && record->attempt != attempt)
        record = tasks_record(tasks, record->previous);
    return record;
}

uint32_t tasks_count_attempts(const struct tasks *tasks, uint32_t index)
{
    uint32_t count = 0;

    for (const struct record *record = tasks_record(tasks, task_at(tasks, index)->last_record);
         record; record = tasks_record(tasks, record->previous))
        count += record->node != TASKS_NONE;
    return count;
}

uint32_t tasks_waiting(const struct tasks *tasks)
{
    return tasks->count - tasks->running - tasks->succeeded - tasks->failed;
}

static bool is_waiting(const struct tasks *tasks, uint32_t index)
{
    return !task_at(tasks, index)->done && task_at(tasks, index)->copies == 0;
}

static void queue_again(struct tasks *tasks, uint32_t index)
{
    if (index < tasks->next_fresh && append(&tasks->again, &index, sizeof index) < 0)
        tasks->next_fresh = index; /* slower, and loses nothing */
}

void tasks_add_copy(struct tasks *tasks, uint32_t index)
{
    tasks->running += is_waiting(tasks, index);
    task_at(tasks, index)->copies++;
}

void tasks_drop_copy(struct tasks *tasks, uint32_t index)
{
    task_at(tasks, index)->copies--;
    if (is_waiting(tasks, index)) {
        tasks->running--;
        queue_again(tasks, index);
    }
}

/* A task that has failed may have to wait for another node, and must not hold up the fresh ones. */
static void pass_over_used(struct tasks *tasks)
{
    for (uint32_t index; (index = tasks->next_fresh) < tasks->count; tasks->next_fresh++) {
        if (!is_waiting(tasks, index))
            continue;
        if (task_at(tasks, index)->last_record == TASKS_NONE ||
            append(&tasks->again, &index, sizeof index) < 0)
            return;
    }
}

uint32_t tasks_next_again(struct tasks *tasks)
{
    pass_over_used(tasks);

    uint32_t *indices = (uint32_t *)tasks->again.data;
    size_t count = tasks->again.size / sizeof *indices;

    while (tasks->again_taken < count && !is_waiting(tasks, indices[tasks->again_taken]))
        tasks->again_taken++;
    if (tasks->again_taken > count / 2) {
        count -= tasks->again_taken;
        memmove(indices, indices + tasks->again_taken, count * sizeof *indices);
        tasks->again.size = count * sizeof *indices;
        tasks->again_taken = 0;
    }
    return tasks->again_taken < count ? indices[tasks->again_taken] : TASKS_NONE;
}

void tasks_defer(struct tasks *tasks)
{
    queue_again(tasks, ((const uint32_t *)tasks->again.data)[tasks->again_taken++]);
}

uint32_t tasks_next_fresh(struct tasks *tasks)
{
    pass_over_used(tasks);
    return tasks->next_fresh < tasks->count ? tasks->next_fresh : TASKS_NONE;
}
