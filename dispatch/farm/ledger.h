/* The leader's record of its tasks, which does no I/O. Each task is in one list: the queue, a batch
 * that a worker has, or the results. */
#pragma once

#include "base/array.h"
#include "farm/messages.h"
#include "vagus/pool.h"

/* Memory that is freed with its last user: a message, which tasks' inputs or outputs point into, or
 * a block of tasks. */
struct parcel {
    size_t users;         /* in the farm's thread */
    _Atomic size_t holds; /* one for all of those, and each vagus_hold */
    void *memory;
};

enum task_stage { TASK_QUEUED, TASK_SENT, TASK_DROPPED, TASK_ANSWERED };

/* A farm may hold millions, and spends much of its time on touching their memory. */
struct task {
    struct task *prev, *next;
    struct parcel *block; /* that it was cut from, or NULL for a large one */
    int64_t number;
    uint32_t input_size;
    int peer;
    int parts; /* if not 0, `input` has so many struct iovec */
    uint16_t function;
    uint8_t deaths; /* of workers, while it may have been running there */
    enum task_stage stage : 2;

    enum vagus_outcome outcome : 4;
    bool has_short_output : 1;
    int status;
    uint32_t output_size;
    union {
        double time_limit; /* or 0; until it is answered */
        struct {
            const uint8_t *bytes;
            struct parcel *parcel; /* that they lie in, or NULL */
        } output;
        uint8_t short_output[16]; /* a copy, which lets the worker's message be freed */
    };

    _Alignas(8) uint8_t input[];
};

/* For a task that is answered: its output, and the memory that holds it or NULL. */
const uint8_t *task_output(const struct task *task);
struct parcel *task_output_parcel(const struct task *task);

/* Small enough to be passed in registers. */
struct answer {
    const uint8_t *bytes;
    uint32_t size;
    int32_t status;
};

static inline struct answer answer_of(struct entry entry)
{
    return (struct answer){entry.bytes, entry.size, entry.value};
}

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

    struct parcel *block; /* that new tasks are cut from */
    uint8_t *block_next;
    size_t block_left;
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
                   struct answer answer, struct parcel *parcel);

/* A task that is sent stays in its run until it comes back, and then vanishes. */
void ledger_cancel(struct ledger *ledger, struct task *task);

/* The oldest result, which lasts until the next call; or NULL. */
const struct task *ledger_take(struct ledger *ledger);

/* A parcel starts with one user, its maker. The first takes over `memory`, even when it fails. */
struct parcel *parcel_create(void *memory);
void parcel_drop(struct parcel *parcel);
struct vagus_hold *parcel_hold(struct parcel *parcel);
