/* The memory of one process, in bytes. What a file on a disk backs is left out, since the kernel
 * can take it back. `proc_root` is "/proc", or what stands in for it. */
#pragma once

#include <sys/types.h>

struct process_memory {
    double anonymous;
    double shared; /* the pages that it has touched of /dev/shm, memfds and the like */
};

/* Every resident page counts whole, so a sum over processes counts a page once for each that has
 * it. This is cheap, and open to every user. */
int process_memory_resident(const char *proc_root, pid_t process, struct process_memory *memory);

/* The proportional set size: a page is divided among the processes that have it, so sums are right.
 * The kernel walks the page tables for it, some 10 ms a gigabyte, and may wait for the process:
 * keep it off an event loop. Fails with EACCES for a process that we may not trace, such as another
 * user's, with ENOENT or ESRCH for one that has ended, and with ENODATA before Linux 5.3. */
int process_memory_proportional(const char *proc_root, pid_t process,
                                struct process_memory *memory);
