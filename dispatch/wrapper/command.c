#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "control/control.h"
#include "control/job/files.h"
#include "wrapper/wrapper.h"

enum { EXIT_NOT_FOUND = 127 };

/* Closed on exec. */
struct ends {
    int input;    /* the far end of a pipe or terminal; or -1 */
    int files[2]; /* by control_stream; or -1 */
};

static int open_file(const struct wrapper *wrapper, const char *path, struct error *error)
{
    char tidy[PATH_MAX];

    if (wrapper->copies && path[0] != '/' && !files_tidy_path(path, tidy))
        return error_set(error, EINVAL, "cannot return %s: it is not below the job's folder", path);
    if (folder_create_above(path, 0777, error) < 0)
        return -1;

    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (wrapper->appends ? 0 : O_TRUNC);
    int file = open(path, flags, 0666);
    return file < 0 ? error_system(error, "cannot write %s", path) : file;
}

static int open_files(const struct wrapper *wrapper, struct ends *ends, struct error *error)
{
    for (int stream = 0; stream < 2; stream++) {
        const char *path = wrapper->stream_paths[stream];

        if (path && (ends->files[stream] = open_file(wrapper, path, error)) < 0)
            return -1;
    }
    return 0;
}

static int open_input(const struct wrapper *wrapper, struct streams *streams, struct ends *ends)
{
    struct winsize window = {.ws_row = wrapper->rows, .ws_col = wrapper->columns};
    int pair[2];

    if (!wrapper->reads_input)
        return 0;
    if ((wrapper->has_terminal ? openpty(&pair[1], &pair[0], NULL, NULL, &window) : pipe(pair)) < 0)
        return -1;
    ends->input = pair[0];
    streams->near = pair[1];
    fcntl(pair[0], F_SETFD, FD_CLOEXEC);
    fcntl(pair[1], F_SETFD, FD_CLOEXEC);
    return fcntl(streams->near, F_SETFL, O_NONBLOCK);
}

static _Noreturn void become_command(const struct wrapper *wrapper, const struct ends *ends)
{
    sigset_t none;

    if (wrapper->has_terminal)
        login_tty(ends->input);
    else if (ends->input >= 0)
        dup2(ends->input, STDIN_FILENO);
    for (int stream = 0; stream < 2; stream++)
        if (ends->files[stream] >= 0)
            dup2(ends->files[stream], stream == STREAM_OUTPUT ? STDOUT_FILENO : STDERR_FILENO);
    if (wrapper->ignored_signal)
        signal(wrapper->ignored_signal, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* If that fails the shell knows the message, and scripts without a #! line. */
    if (wrapper->direct)
        execvp(wrapper->direct[0], wrapper->direct);
    execv(wrapper->shell[0], wrapper->shell);
    log_error("on %s the task cannot run its interpreter %s: %s", getenv("VAGUS_NODE"),
              wrapper->shell[0], strerror(errno));
    _exit(EXIT_NOT_FOUND);
}

/* The worker signals our process group, which has the command too unless it has a terminal. What is
 * meant for the command alone it queues. */
static void pass_signal(const struct wrapper *wrapper, pid_t command,
                        const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;

    if (number == SIGCHLD || signal->ssi_pid == (uint32_t)getpid())
        return;
    if (signal->ssi_code == SI_QUEUE)
        kill(command, number);
    else if (wrapper->has_terminal)
        kill(-command, number);
}

/* An end of input that is not the real one must not look like success. Ranks that were left to go
 * on alone are the exception. */
static void give_up_input(const struct wrapper *wrapper, struct streams *streams, pid_t command,
                          const struct error *why)
{
    bool was_left = errno == ENXIO;

    if (!was_left || streams->received > 0)
        log_error("standard input is cut short: %s", why->text);
    if (!was_left || wrapper->hangs_up)
        kill(wrapper->has_terminal ? -command : 0, SIGHUP);
    streams_end_input(streams);
}

static int supervise(struct wrapper *wrapper, struct streams *streams, int signals, pid_t command)
{
    struct signalfd_siginfo signal;
    struct error why;
    int status = 0;

    while (waitpid(command, &status, WNOHANG) == 0) {
        if (streams_pass(streams, &wrapper->channel, signals, &why) < 0)
            give_up_input(wrapper, streams, command, &why);
        while (read(signals, &signal, sizeof signal) > 0)
            pass_signal(wrapper, command, &signal);
    }
    return status;
}

int command_run(struct wrapper *wrapper, struct error *error)
{
    struct ends ends = {-1, {-1, -1}};
    struct streams streams = {.near = -1, .is_terminal = wrapper->has_terminal};
    sigset_t all;

    if (open_files(wrapper, &ends, error) < 0)
        return -1;
    if (!wrapper->copies && !wrapper->reads_input)
        become_command(wrapper, &ends);

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    pid_t command = signals < 0 || open_input(wrapper, &streams, &ends) < 0 ? -1 : fork();
    if (command < 0)
        return error_system(error, "cannot start the task");
    if (command == 0)
        become_command(wrapper, &ends);
    file_close(ends.input);

    int status = supervise(wrapper, &streams, signals, command);
    streams_close(&streams);
    return status;
}
