/* Measures the memory of our tasks with each page counted once: by a task's cgroup if it has one to
 * itself, else by proportional set size. gmond may read the second only for its own user's tasks.
 *
 * That is slow and may block, so it runs on a thread, within an allowance of CPU. The results go to
 * `task_memory`, some time later. */
#pragma once

#include "collect/processes.h"
#include "config/config.h"

struct event_base;
struct task_meter;

struct task_meter *task_meter_create(struct event_base *base, const struct roots *roots,
                                     struct processes *processes);
void task_meter_destroy(struct task_meter *meter);

/* Call it after the tasks have been estimated, with the seconds since the last call. */
void task_meter_run(struct task_meter *meter, double elapsed);
