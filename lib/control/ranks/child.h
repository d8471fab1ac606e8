/* A child process that is handed a socket, as a rank or a pool's worker is without a cluster. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "control/job/outcome.h"

struct child_settings {
    const char *program; /* looked up on PATH */
    char *const *argv;
    const char *variable; /* is set to DESCRIPTOR:INODE of the socket */
    int socket;
    const char *assignment; /* a further NAME=VALUE, or NULL */
    bool reads_input;
    bool leads_group; /* a process group of its own */
};

/* Returns a pidfd, which the program's own wait() or SIGCHLD handler cannot confuse. */
int child_spawn(const struct child_settings *settings, pid_t *pid, struct error *error);

struct child_end {
    enum task_outcome outcome;
    uint32_t code;
};

/* Waits for it. */
struct child_end child_reap(int process);

/* In the child: the socket that the variable's value names, or -1 if that is no longer open. */
int child_inherit_socket(const char *value);
