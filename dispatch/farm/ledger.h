/* A leader's tasks. Each is in one list: the queue, a worker's run, or the results. It does no I/O.
 */
#pragma once

#include "base/array.h"
#include "farm/messages.h"
#include "vagus/pool.h"

/* A message, which tasks' outputs or a task's input point into. */
struct parcel {
    size_t users;         /* in the farm's thread */
    _Atomic size_t holds; /* one for all of those, and each vagus_hold */
    void *memory;
};

struct task {
    struct task *prev, *next;
    int64_t number;
    uint32_t input_size;
    uint16_t function;
    uint8_t deaths; /* of workers, while it may have been running there */
    enum __attribute__((packed)) { TASK_QUEUED, TASK_SENT, TASK_DROPPED, TASK_ANSWERED } stage;
    int peer;
    int parts;         /* if not 0, `input` has so many struct iovec */
    double time_limit; /* or 0 */

    enum vagus_outcome outcome;
    int status;
    uint32_t output_size;
    const uint8_t *output;
    struct parcel *parcel;

    _Alignas(8) uint8_t input[];
};

/* Start it zeroed. */
struct ledger {
    struct task *queue, *results;
    struct task *taken; /* the latest result, which the caller may still be reading */
    size_t queued;
    size_t open; /* tasks whose results are still to be taken */
    uint64_t submitted, succeeded, failed, cancelled, repeated;

    ARRAY(struct task *) window; /* the open tasks, or NULL, by number less `first_number` */
    int64_t first_number;
    size_t window_start; /* all before it are NULL */
};

/* Tasks that are sent must have come back. */
void ledger_release(struct ledger *ledger);

/* NULL for lack of memory. */
struct task *ledger_add(struct ledger *ledger, uint16_t function, const void *input, size_t size);

/* NULL unless it is open. */
struct task *ledger_find(const struct ledger *ledger, int64_t number);

/* Takes the first task off the queue, as sent to that peer. */
struct task *ledger_send(struct ledger *ledger, int peer);

/* A task that was sent, and is in no list, comes back in one of these two ways. The first puts it
 * at the head of the queue. `parcel` may be NULL. */
void ledger_requeue(struct ledger *ledger, struct task *task);
void ledger_answer(struct ledger *ledger, struct task *task, enum vagus_outcome outcome,
                   struct entry answer, struct parcel *parcel);

/* A task that is sent stays in its run until it comes back, and then vanishes. */
void ledger_cancel(struct ledger *ledger, struct task *task);

/* The oldest result, which lasts until the next call; or NULL. */
const struct task *ledger_take(struct ledger *ledger);

/* A parcel starts with one user, its maker. The first takes over `memory`, even when it fails. */
struct parcel *parcel_create(void *memory);
void parcel_drop(struct parcel *parcel);
struct vagus_hold *parcel_hold(struct parcel *parcel);
