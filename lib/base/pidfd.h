/* Descriptors of processes. glibc has these calls only from 2.36 on. */
#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* For waitid(): the kernel's P_PIDFD. */
#define PIDFD_ID_TYPE ((idtype_t)3)

/* It is readable once the process has ended. */
static inline int pidfd_of(pid_t process)
{
    return (int)syscall(SYS_pidfd_open, process, 0);
}

static inline int pidfd_signal(int process, int signal)
{
    return (int)syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
}
