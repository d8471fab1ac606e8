/* A pool is a farm (vagus/dispatch.h) whose leader is an ordinary program. It starts workers while
 * tasks wait, and stops those that are idle. On a cluster they are the tasks of a job, so they wait
 * their turn in the queue; without one they are child processes. The leader never runs a task.
 *
 * A worker's program makes its farm with vagus_farm_create. If its leader goes away it ends itself,
 * and its process group, with SIGKILL. */
#pragma once

#include <sys/uio.h>

#include "vagus/dispatch.h"
#include "vagus/jobs.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- The leader ---- */

enum { VAGUS_POOL_LOCAL = 1 }; /* on this machine's cores, even if there is a cluster */

/* `folder` is as for vagus_connect. `argv` is the workers' command, up to a NULL. `options` are
 * those of their job, or NULL; "jobs" limits their count. Without a cluster only that and "cpus"
 * count. Then register the functions and call vagus_farm_start, which waits for no worker. */
struct vagus_farm *vagus_pool_create(const char *folder, const char *const *argv,
                                     const struct vagus_options *options, unsigned flags);

/* How long a worker may be idle. The default is 10 s. */
int vagus_pool_set_idle_time(struct vagus_farm *pool, double seconds);

/* `stream` is a vagus_stream, or VAGUS_NOTICE for a sentence from Vagus itself. */
enum { VAGUS_NOTICE = 2 };
typedef void vagus_output_handler(int stream, const void *data, size_t size, void *context);

/* It is called during the leader's calls, and must make none. Without one, output is dropped. Child
 * processes write to this process's own streams. */
int vagus_pool_set_output(struct vagus_farm *pool, vagus_output_handler *handler, void *context);

/* For an event loop: it is readable when vagus_farm_next has something to do, which may be to stop
 * an idle worker. Any thread may wait on it, also during another's call. */
int vagus_pool_descriptor(struct vagus_farm *pool);

/* vagus_farm_submit without a copy. The input is the parts, end to end, and their memory must stay
 * as it is until the task has a result or is withdrawn. The result has no `input`. */
int64_t vagus_pool_submit_parts(struct vagus_farm *pool, const char *function,
                                const struct iovec *parts, int count);

/* 1 while the task has not gone to a worker, else 0. The second then cancels it too. */
int vagus_pool_is_waiting(struct vagus_farm *pool, int64_t task);
int vagus_pool_withdraw(struct vagus_farm *pool, int64_t task);

/* Kills the workers, whatever they run, and destroys the farm. */
void vagus_pool_abort(struct vagus_farm *pool);

/* ---- A worker ---- */

/* Sends text to the leader's handler, ahead of the result of the task that runs. Any thread may. */
int vagus_pool_print(struct vagus_farm *pool, enum vagus_stream stream, const void *data,
                     size_t size);

/* vagus_task_reply without a copy. It ends the task, whose function must then return 0. */
int vagus_task_reply_parts(struct vagus_task *task, const struct iovec *parts, int count);

/* ---- Keeping large data ---- */

/* These keep the latest result's output, and a task's input, in place and writable. Any thread may
 * release the hold, also after the farm's end. */
struct vagus_hold;
struct vagus_hold *vagus_pool_hold_output(struct vagus_farm *pool);
struct vagus_hold *vagus_task_hold_input(struct vagus_task *task);
void vagus_hold_release(struct vagus_hold *hold);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
