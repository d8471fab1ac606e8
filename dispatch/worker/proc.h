/* What /proc says of a process or thread. These files never make a reader wait for the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Fails for one that has ended. A zombie with further threads has not. */
int proc_parent(pid_t pid, pid_t *parent);

/* See tree.h. 0 if it has none, or is gone. */
uint64_t proc_mark(pid_t pid);

/* The kernel keeps the first 15 bytes of a program's name. */
bool proc_is_named(pid_t pid, const char *name);

/* Whether it is runnable, or has been woken several times since `*wakes` was stored here. Once is
 * not enough, since a call to a dead NFS server wakes now and then to try again. */
bool proc_is_busy(pid_t pid, uint64_t *wakes);
