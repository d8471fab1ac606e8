/* A pool's tasks may be of any length, and a batch that was cut for short ones would wait behind a
 * long one while other workers are idle. So a thread of the worker's watches the task that runs,
 * and sends MESSAGE_HANDED_BACK once that has taken a batch's time. */
#pragma once

#include "farm/farm.h"

struct handback;

/* `results` is the message that the worker is filling. Every other call accepts NULL. */
struct handback *handback_create(struct vagus_farm *farm, const struct pack *results);
void handback_destroy(struct handback *handback);

/* Around a task, whose entry is at `start`, after so many others. The second returns whether those
 * have been sent. */
void handback_begin_task(struct handback *handback, size_t start, uint32_t entries);
bool handback_end_task(struct handback *handback);

/* Between those two, around a change to `results`. */
void handback_lock(struct handback *handback);
void handback_unlock(struct handback *handback);
