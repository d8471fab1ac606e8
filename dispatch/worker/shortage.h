/* When the node runs short of memory, a task gives way: one that the worker chooses if it sees the
 * shortage coming, and otherwise the one that the kernel has hit. */
#pragma once

#include "worker/process.h"

struct shortage *shortage_create(struct worker *worker);
void shortage_destroy(struct shortage *shortage);

/* Call it when a task starts. The watch ends by itself with the last task. */
void shortage_watch(struct shortage *shortage);

/* For a task without a cgroup, which has just lost a process of that many bytes: whether that was
 * the kernel's doing. `by_sigkill` is set if the process is known to have died of that signal. One
 * kill explains only one loss. */
bool shortage_explains(struct shortage *shortage, const struct process *process, double bytes,
                       bool by_sigkill);
