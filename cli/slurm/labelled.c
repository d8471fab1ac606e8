/* `srun --label` in a job of one task: the program stays in the job's own task, and its lines pass
 * through this process. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "slurm/slurm.h"

enum { STREAMS = 2, SIGNALLED = 128 };

static pid_t program;

/* The worker signals the whole process group, so the program already has any signal from it. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (getpgid(info->si_pid) == getpgrp())
        kill(program, number);
}

/* Returns false at the end of the input. */
static bool copy_with_labels(int from, FILE *to, bool *is_in_line)
{
    char bytes[BUFSIZ];
    ssize_t count = read(from, bytes, sizeof bytes);

    for (ssize_t i = 0; i < count; i++) {
        if (!*is_in_line)
            fputs("0: ", to);
        fputc(bytes[i], to);
        *is_in_line = bytes[i] != '\n';
    }
    fflush(to);
    return count > 0;
}

static int relay(int output, int errors)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    struct pollfd inputs[STREAMS] = {{output, POLLIN, 0}, {errors, POLLIN, 0}};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    bool is_in_line[STREAMS] = {0};
    int status = 0;

    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        sigaction(passed_on[i], &action, NULL);
    setvbuf(stderr, NULL, _IOFBF, 0);
    while (inputs[0].fd >= 0 || inputs[1].fd >= 0) {
        if (poll(inputs, STREAMS, -1) < 0)
            continue;
        for (int i = 0; i < STREAMS; i++)
            if (inputs[i].revents &&
                !copy_with_labels(inputs[i].fd, i ? stderr : stdout, &is_in_line[i]))
                inputs[i].fd = -1;
    }
    waitpid(program, &status, 0);
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int slurm_label_output(void)
{
    int output[2], errors[2];

    if (pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 || (program = fork()) < 0)
        return -1;
    if (program > 0) {
        close(output[1]);
        close(errors[1]);
        _exit(relay(output[0], errors[0]));
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return dup2(output[1], STDOUT_FILENO) < 0 || dup2(errors[1], STDERR_FILENO) < 0 ? -1 : 0;
}
