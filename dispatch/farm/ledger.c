#include "farm/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <utlist.h>

/* Small tasks are cut from blocks, since malloc and free would take longer than the rest of their
 * handling. Tasks end in about the order of their submission, so a block soon empties. */
enum { BLOCK_SIZE = 8 << 10, LARGEST_IN_BLOCK = BLOCK_SIZE / 16 };

/* With this many open tasks, page faults cost more than all else, so a block is a huge page. */
enum { MANY_TASKS = 1 << 16, HUGE_PAGE_SIZE = 2 << 20 };

struct parcel *parcel_create(void *memory)
{
    struct parcel *parcel = malloc(sizeof *parcel);

    if (parcel)
        *parcel = (struct parcel){1, 1, memory};
    else
        free(memory);
    return parcel;
}

void parcel_drop(struct parcel *parcel)
{
    if (parcel && --parcel->users == 0)
        vagus_hold_release((struct vagus_hold *)parcel);
}

struct vagus_hold *parcel_hold(struct parcel *parcel)
{
    parcel->holds++;
    return (struct vagus_hold *)parcel;
}

void vagus_hold_release(struct vagus_hold *hold)
{
    struct parcel *parcel = (struct parcel *)hold;

    if (!parcel || --parcel->holds > 0)
        return;
    free(parcel->memory);
    free(parcel);
}

const uint8_t *task_output(const struct task *task)
{
    return task->has_short_output ? task->short_output : task->output.bytes;
}

struct parcel *task_output_parcel(const struct task *task)
{
    return task->has_short_output ? task->block : task->output.parcel;
}

static void free_task(struct task *task)
{
    if (!task)
        return;
    if (task->stage == TASK_ANSWERED && !task->has_short_output)
        parcel_drop(task->output.parcel);
    if (task->block)
        parcel_drop(task->block);
    else
        free(task);
}

static void free_list(struct task *list)
{
    struct task *task, *following;

    DL_FOREACH_SAFE (list, task, following)
        free_task(task);
}

void ledger_release(struct ledger *ledger)
{
    free_list(ledger->queue);
    free_list(ledger->results);
    free_task(ledger->taken);
    parcel_drop(ledger->block);
    array_release(&ledger->window);
}

static int start_block(struct ledger *ledger)
{
    bool is_huge = ledger->open >= MANY_TASKS;
    size_t size = is_huge ? HUGE_PAGE_SIZE : BLOCK_SIZE;
    void *memory = is_huge ? aligned_alloc(size, size) : malloc(size);
    struct parcel *block = memory ? parcel_create(memory) : NULL;

    if (!block)
        return -1;
    if (is_huge)
        madvise(memory, size, MADV_HUGEPAGE);
    parcel_drop(ledger->block);
    ledger->block = block;
    ledger->block_next = memory;
    ledger->block_left = size;
    return 0;
}

/* Returns a task with room for that much input and nothing set but its block, or NULL. */
static struct task *allocate_task(struct ledger *ledger, size_t input_size)
{
    size_t size = sizeof(struct task) + (input_size + 7) / 8 * 8;
    struct task *task;

    if (size > LARGEST_IN_BLOCK) {
        if ((task = malloc(size)))
            task->block = NULL;
        return task;
    }
    if (size > ledger->block_left && start_block(ledger) < 0)
        return NULL;
    task = (struct task *)ledger->block_next;
    task->block = ledger->block;
    ledger->block->users++;
    ledger->block_next += size;
    ledger->block_left -= size;
    return task;
}

struct task *ledger_add(struct ledger *ledger, uint16_t function, const void *input, size_t size)
{
    size_t place = ledger->window.count;
    bool has_place =
        place < ledger->window.capacity || array_reserve(&ledger->window, place + 1) == 0;
    struct task *task = has_place ? allocate_task(ledger, size) : NULL;

    if (!task)
        return NULL;
    *task = (struct task){.block = task->block,
                          .number = (int64_t)ledger->submitted,
                          .input_size = size,
                          .function = function};
    ledger->window.items[ledger->window.count++] = task;
    ledger->submitted++;
    if (size > 0)
        memcpy(task->input, input, size);
    DL_APPEND(ledger->queue, task);
    ledger->queued++;
    ledger->open++;
    return task;
}

struct task *ledger_find(const struct ledger *ledger, int64_t number)
{
    uint64_t place = (uint64_t)number - (uint64_t)ledger->first_number; /* huge if it is before */

    return place < ledger->window.count ? ledger->window.items[place] : NULL;
}

/* The window moves on once half of it is behind, so a task costs it a constant time. */
static void close_task(struct ledger *ledger, const struct task *task)
{
    size_t count = ledger->window.count;
    struct task **window = ledger->window.items;

    window[task->number - ledger->first_number] = NULL;
    ledger->open--;
    while (ledger->window_start < count && !window[ledger->window_start])
        ledger->window_start++;
    if (2 * ledger->window_start < count)
        return;
    ledger->window.count -= ledger->window_start;
    memmove(window, window + ledger->window_start, ledger->window.count * sizeof(struct task *));
    ledger->first_number += (int64_t)ledger->window_start;
    ledger->window_start = 0;
}

struct task *ledger_send(struct ledger *ledger, int peer)
{
    struct task *task = ledger->queue;

    DL_DELETE(ledger->queue, task);
    ledger->queued--;
    task->stage = TASK_SENT;
    task->peer = peer;
    return task;
}

void ledger_requeue(struct ledger *ledger, struct task *task)
{
    if (task->stage == TASK_DROPPED) {
        free_task(task);
        return;
    }
    task->stage = TASK_QUEUED;
    DL_PREPEND(ledger->queue, task);
    ledger->queued++;
}

void ledger_answer(struct ledger *ledger, struct task *task, enum vagus_outcome outcome,
                   struct answer answer, struct parcel *parcel)
{
    if (task->stage == TASK_DROPPED) {
        free_task(task);
        return;
    }
    task->stage = TASK_ANSWERED;
    task->outcome = outcome;
    task->status = outcome == VAGUS_TASK_RAN ? answer.status : -1;
    task->output_size = answer.size;
    task->has_short_output =
        outcome == VAGUS_TASK_RAN && task->block && answer.size <= sizeof task->short_output;
    if (task->has_short_output) {
        memcpy(task->short_output, answer.bytes, answer.size);
    } else {
        task->output.bytes = answer.bytes;
        task->output.parcel = parcel;
        if (parcel)
            parcel->users++;
    }
    DL_APPEND(ledger->results, task);

    /* What a function returns is its result, and only its caller knows what that means. */
    ledger->succeeded += outcome == VAGUS_TASK_RAN;
    ledger->failed += outcome != VAGUS_TASK_RAN;
}

void ledger_cancel(struct ledger *ledger, struct task *task)
{
    close_task(ledger, task);
    if (task->stage != TASK_ANSWERED)
        ledger->cancelled++;
    if (task->stage == TASK_SENT) {
        task->stage = TASK_DROPPED;
        return;
    }
    if (task->stage == TASK_QUEUED) {
        DL_DELETE(ledger->queue, task);
        ledger->queued--;
    } else {
        DL_DELETE(ledger->results, task);
    }
    free_task(task);
}

const struct task *ledger_take(struct ledger *ledger)
{
    struct task *task = ledger->results;

    free_task(ledger->taken);
    ledger->taken = task;
    if (task) {
        DL_DELETE(ledger->results, task);
        close_task(ledger, task);
    }
    return task;
}
